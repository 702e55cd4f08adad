import shlex

import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.server.launching import Server

_HURRY = """{
    const set = setTimeout;
    setTimeout = (call, ms, ...more) => set(call, ms < 1000 ? 0 : ms / 5, ...more);
}"""


@pytest.fixture
def visit(browser):
    """Open a link as a new visitor. The test fails on any error, dialog, referrer or foreign request.

    The page's pauses are cut short, unless the test is about them.
    """
    contexts, faults = [], []

    def opened(link, width=1280, *, hurry=True, **options):
        def watch(request):
            is_own = request.url.removeprefix("blob:").startswith((site, "data:"))
            if not is_own or request.headers.get("referer"):
                faults.append(request)

        site, is_phone = "/".join(link.split("/")[:3]), width < 500
        options |= {"viewport": {"width": width, "height": 700}, "is_mobile": is_phone, "has_touch": is_phone}
        contexts.append(browser.new_context(**options))
        if hurry:
            contexts[-1].add_init_script(_HURRY)
        contexts[-1].on("request", watch)
        contexts[-1].on("weberror", lambda fault: faults.append(fault.error))
        contexts[-1].on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page = contexts[-1].new_page()
        page.goto(link)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def launch(tmp_path):
    """Start a command line that serves. The test fails if the server logged a crash or a token."""
    servers = []

    def launched(line, **environment):
        servers.append(Server(shlex.split(line), tmp_path, **environment))
        return servers[-1]

    yield launched
    for server in servers:
        server.stop()
    for server in servers:
        assert "Traceback" not in server.err, server.err
        assert not any(link.rpartition("/")[2] in server.err for link in server.links.values())


@pytest.fixture
def study(launch, tmp_path):
    """Start a study of numbered entries, or of the given list."""

    def started(entries=6, options="--judges ann,bo,cy"):
        if isinstance(entries, int):
            entries = "item,text\n" + "".join(f"e{at:03},Text {at}\n" for at in range(entries))
        (tmp_path / "entries.csv").write_text(entries)
        return launch(f"collect study.db --items entries.csv {options}")

    return started
