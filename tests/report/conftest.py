import pytest


@pytest.fixture
def show(browser, tmp_path):
    """Open a page from a file. The test then fails on any console message, error, dialog or other request."""
    contexts, faults = [], []

    def opened(html, width=1100, javascript=True):
        path = tmp_path / f"page-{len(contexts)}.html"
        path.write_text(html, encoding="utf-8")
        viewport = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=viewport, offline=True, java_script_enabled=javascript))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []
