"""The pages, in Chromium."""

import re
import sys

import polars as pl
import pytest

import prefrank as pr

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)
PLANTED = ["oak", "ash", "yew", "elm", "fir"]
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture
def visit(browser):
    """Open a link in a fresh browser. The test fails on any error, dialog, referrer or foreign request."""
    contexts, faults = [], []

    def opened(link, width=1280):
        def watch(request):
            if not request.url.removeprefix("blob:").startswith((site, "data:")) or request.headers.get(
                "referer"
            ):
                faults.append(request)

        site, is_phone = link.rsplit("/", 1)[0].removesuffix("/j"), width < 500
        viewport = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=viewport, is_mobile=is_phone, has_touch=is_phone))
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


def names_on(page):
    expect(page.locator("#a")).to_be_enabled()
    return page.locator("article bdi").all_inner_texts()


def fits(page, width):
    return page.evaluate("document.documentElement.scrollWidth") <= width


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tap(page, name):
    """Pause first, since the page ignores the second half of a double tap."""
    page.wait_for_timeout(500)
    button(page, name).tap()


@pytest.mark.parametrize("width", [390, 1280])
def test_a_whole_study(launch, visit, tmp_path, width):
    (tmp_path / "essays").mkdir()
    for name in PLANTED:
        (tmp_path / f"essays/{name}.txt").write_text(f"The {name}. " + "Word " * 150 + "x" * 200)
    site = launch("collect study.db --items essays --judges ann,bo,cy --question 'Which tree is finer?'")
    organiser = visit(site.links["organiser"], width)

    def choose(page, side):
        if width < 500:
            tap(page, f"Choose {side.upper()}")
        else:
            page.keyboard.press("ArrowLeft" if side == "a" else "ArrowRight")

    for judge in ("ann", "bo", "cy"):
        page = visit(site.links[judge], width)
        expect(page.get_by_role("heading", name="Which tree is finer?")).to_be_visible()
        expect(button(page, "Choose A")).to_be_in_viewport()
        assert fits(page, width)
        for count in range(10):
            a, b = names_on(page)
            right, wrong = "ab" if PLANTED.index(a) < PLANTED.index(b) else "ba"
            if (judge, count) == ("bo", 3):
                choose(page, wrong)
                expect(page.locator("#count")).to_have_text("4 of 10 votes")
                following = names_on(page)
                page.reload()
                assert names_on(page) == following
                button(page, "Undo").click()
                expect(page.locator("#count")).to_have_text("3 of 10 votes")
                assert names_on(page) == [a, b]
            choose(page, right)
            expect(page.locator("#count")).to_have_text(f"{count + 1} of 10 votes")
        expect(page.get_by_text("You have seen every pair")).to_be_visible()

    expect(organiser.locator("#board bdi")).to_have_text(PLANTED)
    expect(organiser.get_by_text("10 of 10 votes · 100% agreement")).to_have_count(3)
    expect(organiser.locator("#verdict")).to_have_text(re.compile("stop|Enough"))
    assert fits(organiser, width)
    button(organiser, "Close the study").click()
    expect(organiser.locator("#verdict")).to_have_text("The study is closed")
    page.reload()
    expect(page.get_by_text("This study is closed")).to_be_visible()
    for what, name in (("report", "report.html"), ("votes", "votes.csv")):
        with organiser.expect_download(timeout=90_000) as download:
            button(organiser, f"Download the {what}").click()
        download.value.save_as(tmp_path / name)
    page.set_content((tmp_path / "report.html").read_text("utf-8"))
    expect(page.locator("#ranking tbody th")).to_have_text([re.compile(f"^{name}") for name in PLANTED])
    votes = pl.read_csv(tmp_path / "votes.csv").rows(named=True)
    assert len(votes) == 30
    assert all(vote[vote["outcome"]] == min(vote["a"], vote["b"], key=PLANTED.index) for vote in votes)


def test_the_crowd_ties_skips_and_clicks_twice(study, visit, tmp_path):
    site = study(6, "--open")
    first, second = visit(site.links["crowd"]), visit(site.links["crowd"], 390)
    skipped = names_on(first)
    first.keyboard.press("s")
    expect(first.locator("article bdi")).not_to_have_text(skipped)
    first.keyboard.press("u")
    expect(first.locator("article bdi")).to_have_text(skipped)
    first.keyboard.press("t")
    expect(first.locator("#count")).to_have_text("1 of 15 votes")
    first.reload()
    expect(first.locator("#count")).to_have_text("1 of 15 votes")
    button(second, "Choose B").dblclick(delay=200)
    expect(second.locator("#count")).to_have_text("1 of 15 votes")
    names_on(second)
    assert sorted(pr.read(tmp_path / "study.db").table()["outcome"]) == [0, 0.5]
    assert pr.read(tmp_path / "study.db").table()["user"].n_unique() == 2


def test_text_stays_text_and_files_run_no_script(launch, visit, tmp_path):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(3)"><script>alert(4)</script></svg>'
    (tmp_path / "x.svg").write_text(drawing)
    (tmp_path / "x.html").write_text(f"<p>A page</p>{SCRIPT}")
    entries = {"item": [f"{SCRIPT}1", f"{SCRIPT}2"], "text": SCRIPT, "file": ["x.svg", "x.html"]}
    pl.DataFrame(entries).write_csv(tmp_path / "list.csv")
    site = launch(f"collect study.db --items list.csv --judges '{SCRIPT}' --question '{SCRIPT}'")
    page, organiser = visit(site.links[SCRIPT]), visit(site.links["organiser"])
    expect(page.get_by_text(SCRIPT)).to_have_count(6)
    expect(page.frame_locator("iframe").get_by_text("A page")).to_be_visible()
    expect(organiser.get_by_text(SCRIPT)).to_have_count(4)
    for address in page.eval_on_selector_all("article :is(img, iframe)", "all => all.map(x => x.src)"):
        page.goto(address)
        assert page.locator("script").count() == 1


def test_the_organiser_manages_judges_and_entries(study, visit, tmp_path):
    site = study(2)
    page = visit(site.links["organiser"], 390)
    page.get_by_label("Names of new judges").fill("dee, eve")
    button(page, "Add judges").click()
    judge = visit(page.get_by_label("The link of eve").input_value())
    (tmp_path / "late.txt").write_text("Handed in late")
    page.get_by_text("Add an entry").click()
    page.get_by_label("Name", exact=True).fill("e000")
    page.get_by_label("Files").set_input_files(tmp_path / "late.txt")
    button(page, "Add the entry").click()
    expect(page.get_by_role("alert")).to_contain_text("already an entry")
    page.get_by_label("Name", exact=True).fill("late")
    button(page, "Add the entry").click()
    expect(button(page, "Withdraw late")).to_be_visible()
    button(page, "Withdraw e000").click()
    expect(button(page, "Restore e000")).to_be_visible()
    judge.reload()
    assert sorted(names_on(judge)) == ["e001", "late"]
    expect(judge.get_by_text("Handed in late")).to_be_visible()

    page.get_by_role("listitem").filter(has_text="eve").get_by_text("Revoke").click()
    expect(page.get_by_text("link revoked")).to_be_visible()
    button(judge, "Tie").click()
    expect(judge.get_by_role("alert")).to_contain_text("Not saved. This link is not valid")
    page.goto(f"{site.address}/docs")
    expect(page.get_by_role("heading", name="POST /api/votes")).to_be_visible()


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the files of another process")
def test_a_vote_that_is_not_saved_stays_on_the_screen(study, launch, visit):
    import resource

    site = study()
    page = visit(site.links["ann"], 390)
    pair = names_on(page)
    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (2_000, 2_000))
    for cause in ("Not saved: the study's disk is full", "Not saved. The site does not answer"):
        tap(page, "Choose A")
        expect(page.get_by_role("alert")).to_contain_text(cause)
        assert names_on(page) == pair
        site.kill()
    launch(f"collect study.db --port {site.address.rpartition(':')[2]}")
    tap(page, "Choose A")
    expect(page.locator("#count")).to_have_text("1 of 15 votes")
    expect(page.get_by_role("alert")).to_be_hidden()
