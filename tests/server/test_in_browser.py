"""The pages, in Chromium."""

import io
import os
import re
import signal
import sys

import polars as pl
import pytest
from PIL import Image

import prefrank as pr
from tests.server.browsing import PHONE, button, centre, expect, fits, names_on
from tests.server.launching import until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it pauses or limits another process")
PLANTED = ["oak", "ash", "yew", "elm", "fir"]
SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def test_a_whole_study(launch, visit, tmp_path):
    (tmp_path / "essays").mkdir()
    for name in PLANTED:
        (tmp_path / f"essays/{name}.txt").write_text(f"The {name}. " + "Word " * 150 + "x" * 200)
    site = launch("collect study.db --items essays --judges ann,bo,cy --question 'Which tree is finer?'")
    organiser = visit(site.links["organiser"], PHONE)

    def choose(page, side):
        if width < 500:
            button(page, f"Choose {side.upper()}").tap()
        else:
            page.keyboard.press("ArrowLeft" if side == "a" else "ArrowRight")

    for judge, width in (("ann", PHONE), ("bo", 1280)):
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

    site["cy"].judge_all(prefer=lambda *names: min(names, key=PLANTED.index))
    expect(organiser.locator("#board bdi")).to_have_text(PLANTED)
    expect(organiser.get_by_text("10 of 10 votes · 100% agreement")).to_have_count(3)
    expect(organiser.locator("#verdict")).to_have_text(re.compile("stop|Enough"))
    assert fits(organiser, PHONE)
    button(organiser, "Close the study").click()
    expect(organiser.locator("#verdict")).to_have_text("The study is closed")
    expect(page.get_by_text("This study is closed")).to_be_visible()
    for what, name in (("report", "report.html"), ("votes", "votes.csv")):
        with organiser.expect_download(timeout=90_000) as download:
            button(organiser, f"Download the {what}").click()
        download.value.save_as(tmp_path / name)
    page.goto("about:blank")
    page.set_content((tmp_path / "report.html").read_text("utf-8"))
    expect(page.locator("#ranking tbody th")).to_have_text([re.compile(f"^{name}") for name in PLANTED])
    votes = pl.read_csv(tmp_path / "votes.csv").rows(named=True)
    assert len(votes) == 30
    assert all(vote[vote["outcome"]] == min(vote["a"], vote["b"], key=PLANTED.index) for vote in votes)


def test_the_crowd_ties_and_skips_and_a_revoked_visitor_is_told_so(study, visit):
    site = study(6, "--open")
    # A link that has gained a slash must lead to the same host and prefix, whatever a proxy calls them.
    assert site.http.get("/j/x/?y=1", headers={"Host": "proxy"}).headers["location"] == "../x?y=1"
    first, second = visit(site.links["crowd"] + "/"), visit(site.links["crowd"], PHONE)
    skipped = names_on(first)
    for key, said in (("s", "Skipped."), ("u", "Undone. Here is that pair again."), ("t", "Saved: a tie.")):
        first.keyboard.press(key)
        expect(first.locator("#status")).to_have_text(said)
        assert (names_on(first) == skipped) == (key == "u")
    first.reload()
    expect(first.locator("#count")).to_have_text("1 of 15 votes")
    button(second, "Choose B").tap()
    expect(second.locator("#status")).to_have_text("Saved: you chose B.")
    organiser = site["organiser"]
    organiser.patch(organiser.judge_path(second.locator("#who").inner_text()), json={"revoked": True})
    button(second, "Tie").tap()
    expect(second.get_by_role("alert")).to_have_text(
        "The organiser has stopped the voting from this browser."
    )
    expect(second.locator("#choices")).to_be_hidden()
    votes = pl.read_csv(organiser.get("/api/votes.csv").content).sort("time")
    assert votes.select("judge", "outcome").rows() == [("visitor 1", "tie"), ("visitor 2", "b")]


def test_no_stray_key_or_second_tap_votes(study, visit):
    site = study("item,text\n" + "".join(f"e{at},{'Word ' * 1500}\n" for at in range(4)))
    page = visit(site.links["ann"])
    button(page, "Choose A").click()
    expect(page.locator("#count")).to_have_text("1 of 6 votes")
    names_on(page)
    page.keyboard.press("Space")
    expect(page.locator("#pinned")).to_have_class("stuck")
    page.keyboard.press("Shift+ArrowRight")
    page.locator("article .prose").first.select_text()
    page.keyboard.press("ArrowLeft")

    # The page's clock stands still, and so the second tap comes just 400 ms after the next pair.
    phone = visit(site.links["bo"], PHONE, hurry=False)
    names_on(phone)
    phone.clock.install(time=0)
    phone.clock.pause_at(3_600)
    place = centre(button(phone, "Choose B"))
    phone.touchscreen.tap(*place)
    expect(phone.locator("#count")).to_have_text("1 of 6 votes")
    phone.clock.run_for(400)
    phone.touchscreen.tap(*place)
    phone.clock.resume()
    names_on(phone)
    assert [site[judge].pair(details=True)["votes"] for judge in ("ann", "bo")] == [1, 1]


def test_the_page_follows_the_organiser(study, visit):
    site = study(3)
    organiser, page = site["organiser"], visit(site.links["ann"])
    gone, _ = names_on(page)
    organiser.patch("/api/entries", json={"name": gone, "withdrawn": True})
    button(page, "Choose A").click()
    expect(page.get_by_role("alert")).to_contain_text("your last answer does not count")
    assert gone not in names_on(page)
    expect(page.locator("#count")).to_have_text("0 of 1 vote")

    organiser.patch("/api/study", json={"closed": True})
    button(page, "Tie").click()
    expect(page.get_by_text("This study is closed")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    organiser.patch("/api/study", json={"closed": False})
    button(page, "Tie").click()
    expect(page.get_by_text("You have seen every pair")).to_be_visible()
    organiser.post("/api/entries", json={"name": "late"})
    assert "late" in names_on(page)


def test_answers_are_formatted_and_easy_to_reach_on_a_phone(study, visit):
    answer = (
        f"# Head\n\n**bold** {SCRIPT} ![far](https://example.org/x.png) [run](javascript:alert(5))\n\n"
        f"| n | m |\n|--:|---|\n| 1 | {'wide' * 30} |\n\n```\nx < 1\n```\n\n" + "- Point\n" * 200
    )
    site = study(pl.DataFrame({"model": list("xy"), "prompt": "Why so?", "text": answer}).write_csv())
    page = visit(site.links["ann"], PHONE)
    first, second = page.locator("article").first, page.locator("article").last
    expect(first.locator(".markdown :is(h1, strong, pre)")).to_have_text(["Head", "bold", "x < 1"])
    expect(first.locator(".markdown")).to_contain_text(SCRIPT)
    assert (
        page.eval_on_selector_all("article :is(a, img)", "all => all.map(x => x.href)")
        == ["https://example.org/x.png"] * 2
    )
    assert fits(page, PHONE)
    button(page, "Go to B").tap()
    expect(second.locator("h1")).to_be_in_viewport()
    page.evaluate("scrollBy(0, 1500)")
    expect(button(page, "Go to B")).to_have_attribute("aria-current", "true")
    for pinned in (button(page, "Go to B"), page.locator("#reminder", has_text="Why so?")):
        expect(pinned).to_be_in_viewport()
        expect(pinned).to_be_visible()
    button(second, "Show as typed").tap()
    expect(second.get_by_text("**bold**")).to_be_visible()


def test_pictures_and_right_to_left_text_can_be_read(launch, visit, tmp_path):
    Image.new("RGBA", (700, 1000)).save(tmp_path / "page.png")
    text = "    An *essay* is not Markdown.\nשלום עולם!"
    pl.DataFrame({"item": list("xy"), "file": "page.png", "text": text}).write_csv(tmp_path / "list.csv")
    site = launch("collect study.db --items list.csv --judges ann --question 'מה עדיף?'")
    page = visit(site.links["ann"], PHONE, color_scheme="dark")
    names_on(page)
    essay, picture = page.locator("article .prose").first, page.locator("article img").first
    assert essay.text_content() == text
    is_last_on_the_left = """(element) => {
        const [node, range] = [element.firstChild, new Range()];
        const left = (at) => {
            range.setStart(node, at);
            range.setEnd(node, at + 1);
            return range.getBoundingClientRect().left;
        };
        return left(node.length - 1) < left(node.length - 2);
    }"""
    assert [part.evaluate(is_last_on_the_left) for part in (page.locator("h1"), essay)] == [True, True]
    assert picture.bounding_box()["width"] > 0.8 * PHONE
    assert Image.open(io.BytesIO(picture.screenshot())).convert("L").getpixel((150, 150)) > 150
    picture.tap()
    assert page.locator("#zoom img").bounding_box()["width"] > 2 * PHONE
    button(page, "Close").tap()
    expect(page.locator("#zoom")).to_be_hidden()


def test_text_stays_text_and_files_run_no_script(launch, visit, tmp_path):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(3)"><script>alert(4)</script></svg>'
    (tmp_path / "x.svg").write_text(drawing)
    (tmp_path / "x.html").write_text(f"<p>A page</p>{SCRIPT}")
    entries = {"item": [f"{SCRIPT}1", f"{SCRIPT}2"], "text": SCRIPT, "file": ["x.svg", "x.html"]}
    pl.DataFrame(entries).write_csv(tmp_path / "list.csv")
    site = launch(f"collect study.db --items list.csv --judges '{SCRIPT}' --question '{SCRIPT}'")
    page, organiser = visit(site.links[SCRIPT]), visit(site.links["organiser"])
    expect(page.get_by_text(SCRIPT)).to_have_count(7)
    expect(page.frame_locator("iframe").get_by_text("A page")).to_be_visible()
    expect(organiser.get_by_text(SCRIPT)).to_have_count(4)
    for address in page.eval_on_selector_all("article :is(img, iframe)", "all => all.map(x => x.src)"):
        page.goto(address)
        assert page.locator("script").count() == 1


def test_the_organiser_manages_judges_and_entries(study, visit, tmp_path):
    site = study(2)
    page = visit(site.links["organiser"], PHONE)

    def submit(label):
        page.get_by_label(label, exact=True).evaluate("(field) => field.form.requestSubmit()")

    for names, said in ((",", "Give at least one name."), ("dee, eve", 'Added "dee", "eve".')):
        page.get_by_label("Names of new judges").fill(names)
        submit("Names of new judges")
        expect(page.locator(".floating")).to_contain_text(said)
        expect(page.locator("#status")).not_to_have_text("Working…")
    judge = visit(page.get_by_label("The link of eve").input_value())
    page.get_by_text("Add an entry").click()
    for name, file, said in (
        ("late", "late.png", "late.png is damaged"),
        ("e000", "late.txt", "already an entry"),
        ("late", "late.txt", 'Added "late".'),
    ):
        (tmp_path / file).write_text("Handed in late")
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Files").set_input_files(tmp_path / file)
        submit("Name")
        expect(page.locator(".floating")).to_contain_text(said)
        expect(page.locator("#status")).not_to_have_text("Working…")
    assert page.locator("#board th").first.bounding_box()["width"] > 0.7 * PHONE

    def click_twice(name, said):
        """The second click comes once the page has changed under the pointer."""
        button(page, name).scroll_into_view_if_needed()
        place = centre(button(page, name))
        page.mouse.click(*place)
        expect(page.locator("#status")).to_contain_text(said)
        page.mouse.click(*place)

    # However slow this machine is, the page then takes the clicks to be close together.
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', { value: 0 })")
    click_twice("Withdraw e000", 'Withdrew "e000"')
    click_twice("Close the study", "Closed the study")
    expect(page.locator("#advice")).not_to_contain_text(re.compile("Go on|Send each"))
    button(page, "Undo").click()
    expect(page.locator("#status")).to_have_text("The study is open again.")
    judge.reload()
    assert sorted(names_on(judge)) == ["e001", "late"]
    expect(judge.get_by_text("Handed in late")).to_be_visible()

    page.get_by_role("listitem").filter(has_text="eve").get_by_text("Revoke").click()
    expect(page.get_by_text("link revoked")).to_be_visible()
    button(judge, "Tie").click()
    expect(judge.get_by_role("alert")).to_contain_text("This link is not valid")
    page.goto(f"{site.address}/docs")
    expect(page.get_by_role("heading", name="POST /api/votes")).to_be_visible()


def test_the_organiser_is_offered_the_prompts_and_told_what_is_not_on_the_board(study, visit, tmp_path):
    site = study("model,prompt,text\nx,Why so?,x\ny,Why so?,y\n")
    organiser, ann, page = site["organiser"], site["ann"], visit(site.links["organiser"], PHONE)
    expect(page.locator("#verdict")).to_have_text("No votes yet")
    page.get_by_text("Add an entry").click()
    page.locator("#prompts").select_option(label="Why so?")
    page.get_by_label("Name", exact=True).fill("z")
    page.get_by_label("Text").fill("z")
    button(page, "Add the entry").click()
    expect(page.locator("#status")).to_have_text('Added the answer of "z".')
    typed = {"name": "w", "prompt": "why  so?", "text": "w"}
    assert organiser.post("/api/entries", json=typed).json()["rivals"] == 3
    while (pair := ann.pair(details=True))["pair"]:
        is_skipped = "z" in (entry["text"] for entry in pair["entries"].values())
        ann.post("/api/skips", json=pair) if is_skipped else ann.vote(pair)
    assert organiser.get("/api/study").json()["advice"]["verdict"] != "No votes yet"
    expect(page.locator("#board tr", has_text="no vote, and skipped 3 times").locator("bdi")).to_have_text(
        "z"
    )
    expect(page.locator("#reason")).to_contain_text('Judges only skip "z"')
    with pytest.warns(pr.PrefrankWarning, match='"z", which the judges only skipped'):
        pr.read(tmp_path / "study.db")
    organiser.patch(organiser.judge_path("ann"), json={"excluded": True})
    expect(page.locator("#verdict")).to_have_text("No votes count")


@on_linux
def test_the_page_tells_the_truth_through_a_pause_a_full_disk_and_a_restart(study, launch, visit):
    import resource

    site = study()
    page = visit(site.links["ann"], PHONE)
    alert, count = page.get_by_role("alert"), page.locator("#count")
    button(page, "Choose A").tap()
    expect(count).to_have_text("1 of 15 votes")
    pair = names_on(page)
    page.evaluate(
        "const wait = AbortSignal.timeout; AbortSignal.timeout = () => wait(300 * ++tries); tries = 0"
    )
    os.kill(site.process.pid, signal.SIGSTOP)
    try:
        button(page, "Choose B").tap()
        expect(alert).to_contain_text("Still saving")
        until(lambda: page.evaluate("tries") > 1)
        expect(button(page, "Undo")).to_be_disabled()
    finally:
        os.kill(site.process.pid, signal.SIGCONT)
    expect(count).to_have_text("2 of 15 votes")
    expect(alert).to_be_hidden()
    page.reload()
    button(page, "Undo").tap()
    expect(count).to_have_text("1 of 15 votes")
    assert names_on(page) == pair

    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (2_000, 2_000))
    button(page, "Choose A").tap()
    expect(alert).to_contain_text("Not saved: the study's disk is full")
    assert names_on(page) == pair
    site.kill()
    button(page, "Choose A").tap()
    expect(alert).to_contain_text("Still saving")
    launch(f"collect study.db --port {site.address.rpartition(':')[2]}")
    expect(count).to_have_text("2 of 15 votes")
    expect(alert).to_be_hidden()
