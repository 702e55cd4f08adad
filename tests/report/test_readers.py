"""What a reader meets on a leaderboard's page: on a phone, on paper, and in their own words."""

import itertools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from experiments.simulated.games import simulate_games
from prefrank.leaderboard.posterior import pair_totals
from prefrank.report import leaderboard_page, pairs

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES, PAIRS = "#ranking tbody th", "#pairs [data-page] tbody th"
pytestmark = pytest.mark.may_warn("no finite maximum", "never meet")


def round_robin(names):
    rows = [(a, b, 3 + i, 2) for i, a in enumerate(names) for b in names[:i]]
    return pr.BradleyTerry(prior="none").fit(pl.DataFrame(rows, ["a", "b", "wins_a", "wins_b"], orient="row"))


@pytest.fixture(scope="module")
def arena():
    return pr.BradleyTerry(ties="davidson").fit(EXAMPLES / "arena.csv")


@pytest.fixture(scope="module")
def long_board():
    return pr.BradleyTerry().fit(simulate_games(np.linspace(-1, 1, 120), 3_000))


def test_every_cell_and_the_axis_are_on_a_phones_screen(show, arena):
    page = show(leaderboard_page(arena, chance_of_top=3), width=390)
    cells = page.locator("#ranking tr > *, #pairs [data-page] tr > *, #ranking .axis span")
    boxes = cells.evaluate_all("all => all.map(cell => cell.getBoundingClientRect().toJSON())")
    assert all(box["width"] > 0 and box["left"] >= 0 and box["right"] <= 390 for box in boxes)
    ticks = [tick.bounding_box() for tick in page.locator("#ranking .axis span").all()]
    assert len(ticks) >= 2
    assert all(a["x"] + a["width"] < b["x"] for a, b in itertools.pairwise(ticks))


@pytest.mark.parametrize(("scale", "lead"), [("logit", 1), ("elo", np.log(10) / 4), ("share", np.log(2))])
def test_the_legend_is_worked_out_from_the_model(show, arena, scale, lead):
    tie = np.exp(arena.effects().filter(name="tie")["estimate"].item())
    win, tie, loss = np.array([np.exp(lead / 2), tie, np.exp(-lead / 2)]) / (2 * np.cosh(lead / 2) + tie)
    said = show(leaderboard_page(arena, scale=scale)).inner_text("#ranking p")
    assert f"{win:.1%} of the time, ties {tie:.1%} and loses {loss:.1%}" in said


@pytest.mark.parametrize("method", [pr.BradleyTerry(), pr.Borda()], ids=repr)
def test_level_items_share_the_lead_and_their_rank(show, method):
    rows = [("oak", "elm", 50, 50), ("oak", "ash", 90, 10), ("elm", "ash", 90, 10)]
    page = show(
        leaderboard_page(method.fit(pl.DataFrame(rows, ["a", "b", "wins_a", "wins_b"], orient="row")))
    )
    assert page.inner_text(".lead h2") == "elm and oak are level at the top"
    assert page.locator("#ranking tbody td:first-child").all_text_contents() == ["1=", "1=", "3"]


def test_an_interval_past_the_axis_has_arrows(show):
    rows = [(a, b, 5_000, 4_000) for a, b in zip("abcde", "bcdef", strict=True)] + [("new", "c", 1, 1)]
    page = show(
        leaderboard_page(
            pr.BradleyTerry(prior="none").fit(
                pl.DataFrame(rows, ["a", "b", "wins_a", "wins_b"], orient="row")
            )
        )
    )
    assert page.locator("#ranking tbody tr:has(.cut) th").all_text_contents() == ["new"]
    assert [cut.is_visible() for cut in page.locator(".cut").all()] == [True, True]
    assert "An arrow marks" in page.inner_text("#ranking p")


def test_show_all_and_printing_give_every_row(show, long_board):
    page = show(leaderboard_page(long_board))
    if shutil.which("pdftotext"):
        printed = subprocess.run(
            ["pdftotext", "-", "-"], input=page.pdf(), capture_output=True, check=True
        ).stdout.decode()
        assert all(item in printed for item in long_board.table()["item"])
        assert "Showing 10 of" in printed
        assert "Score" in printed.split("\f")[2]
    page.emulate_media(media="print")
    page.locator(NAMES).nth(119).wait_for()
    page.emulate_media(media="screen")
    page.locator("#ranking").get_by_role("button", name="Show all").click()
    assert page.locator(NAMES).count() == 120


def test_right_to_left_names_keep_their_order_everywhere(show):
    """Read from the right, the name is its first word, then "FC", then its last word."""
    names = ['צה"ל FC חיפה', "oak", "elm"]
    board = pr.BradleyTerry().fit([(names[0], "oak"), ("oak", "elm"), ("elm", "oak")])
    page = show(leaderboard_page(board))
    places = """(root, words) => {
        const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
        while (walker.nextNode() && !walker.currentNode.data.includes("FC"));
        return words.map(word => {
            const [range, at] = [document.createRange(), walker.currentNode.data.indexOf(word)];
            range.setStart(walker.currentNode, at);
            range.setEnd(walker.currentNode, at + word.length);
            return range.getBoundingClientRect().left;
        });
    }"""
    for part in (".lead h2", "#warnings", "#ranking tbody", ".grid tbody", "#pairs [data-page] tbody"):
        first, middle, last = page.locator(part).evaluate(places, names[0].split())
        assert first > middle > last, part


def test_search_forgives_letters_and_apostrophes(show):
    page = show(leaderboard_page(round_robin(["Frøya", "Łódź", "St John’s", "O'Neil", "Straße"])))
    for typed, name in {
        "froya": "Frøya",
        "lodz": "Łódź",
        "john's": "St John’s",
        "o’neil": "O'Neil",
        "STRASSE": "Straße",
    }.items():
        page.get_by_label("Search items").fill(typed)
        assert page.locator(NAMES).all_text_contents() == [name]


def test_search_finds_a_pair_however_it_is_typed(show):
    page = show(
        leaderboard_page(round_robin(["Guinea", "Guinea-Bissau", "Equatorial Guinea", "Korea, North"]))
    )
    for typed in (
        "Guinea v Guinea-Bissau",
        "guinea-bissau vs. guinea",
        "Guinea, Guinea Bissau",
        "guinea guinea-bissau",
    ):
        page.get_by_label("Search pairs").fill(typed)
        assert page.locator(PAIRS).all_text_contents() == ["Guinea-Bissau v Guinea"]
    page.get_by_label("Search pairs").fill("korea, north")
    assert page.locator(PAIRS).count() == 3


def test_a_search_that_finds_nothing_names_the_limit(show, long_board, monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 30)
    page = show(leaderboard_page(long_board))
    page.get_by_label("Search pairs").fill("nobody")
    assert page.inner_text("#pairs output").startswith("Nothing matches. This page lists only 30 of the 2,")


def test_after_back_the_box_and_the_list_agree(show, long_board):
    page = show(leaderboard_page(long_board))
    page.get_by_label("Search items").fill("item11")
    page.goto("about:blank")
    page.go_back()
    typed = page.get_by_label("Search items").input_value()
    assert all(typed in name for name in page.locator(NAMES).all_text_contents())
    assert typed or page.locator(NAMES).count() == 50


def test_calibration_says_when_it_covers_only_the_leaders(show, long_board, monkeypatch):
    assert "leading items" not in show(leaderboard_page(long_board)).inner_text("#calibration")
    monkeypatch.setattr(pair_totals, "_MAX_POOLED_ROWS", 100)
    monkeypatch.setattr(pair_totals, "_POOLED_LEADERS", 40)
    page = show(leaderboard_page(pr.BradleyTerry().fit(simulate_games(np.linspace(-1, 1, 120), 3_000))))
    assert "only the games among 40 leading items" in page.inner_text("#calibration")


def test_warnings_from_reading_reach_the_page_also_through_a_saved_model(show, tmp_path):
    with pytest.warns(pr.PrefrankWarning, match="oak") as caught:
        games = pr.read([("oak", "elm"), ("elm", "oak"), ("Oak", "elm"), ("elm", "Oak")])
    pr.save(pr.BradleyTerry().fit(games), tmp_path / "board")
    assert str(caught[0].message) in show(leaderboard_page(pr.load(tmp_path / "board"))).inner_text(
        "#warnings"
    )


def test_the_page_uses_the_files_own_words_and_keeps_log_odds_for_the_method(show, arena):
    league = show(leaderboard_page(pr.BradleyTerry(advantage=True).fit(EXAMPLES / "league.csv")))
    assert "The home side wins" in league.inner_text("#effects")
    jury = pr.BradleyTerry().fit(pr.read(EXAMPLES / "jury.csv"))
    for page, unit in (
        (league, "games"),
        (show(leaderboard_page(arena)), "votes"),
        (show(leaderboard_page(jury)), "marks"),
    ):
        text = page.inner_text("body")
        assert unit in page.inner_text("header")
        assert unit == "games" or "game" not in text.lower()
        assert "odds" not in text.removesuffix("Made with prefrank.").split("\nMethod\n")[0]


def test_the_history_has_bands_and_a_choice_of_items(show):
    board = pr.Dynamic().fit(EXAMPLES / "league.csv")
    page, last = show(leaderboard_page(board), width=390), board.table()["item"][-1]
    assert page.locator("#history polyline").count() == page.locator("#history polygon").count() == 4
    page.get_by_label("Add an item to the chart").select_option(label=last)
    for _ in range(4):
        page.locator("#history .chosen button").first.click()
    assert page.locator("#history .chosen button").all_text_contents() == [last]
    drawn = np.array(
        [point.split(",") for point in page.get_attribute("#history polyline", "points").split()], float
    )
    assert np.corrcoef(drawn[:-1, 1], board.history([last])["score"])[0, 1] < -0.98


def test_categories_judges_labels_and_top(show):
    random, rows = np.random.default_rng(0), []
    for _ in range(3_000):
        (a, b), judge, topic = (
            random.choice(6, 2, replace=False),
            random.integers(8),
            random.choice(["code", "prose"]),
        )
        strength = np.arange(6) * 0.6 + 2 * (np.arange(6) == 2) * (topic == "code")
        rows.append(
            (
                f"j{judge}",
                a,
                b,
                topic,
                ((strength[a] - strength[b]) * (1 if judge else -1) > random.logistic()) * 1,
            )
        )
    frame = pl.DataFrame(rows, ["judge", "a", "b", "topic", "outcome"], orient="row")
    with pytest.warns(pr.PrefrankWarning, match="contrary|rest on only"):
        board = pr.BradleyTerry().fit(pr.read(frame, by="topic"))
    page = show(leaderboard_page(board, labels={2: "<b>Coder</b>"}, top=5), width=390)
    assert page.locator("#categories tr:has(.stronger) th").first.inner_text() == "<b>Coder</b>"
    assert "<b>Coder</b> is stronger in code" in page.inner_text("#categories")
    assert page.locator("#judges tbody th").first.inner_text().split() == ["j0", "contrary"]
    assert "contrary" in page.inner_text("#warnings")
    assert "weighted" not in page.inner_text("#warnings")
    assert f"reliability is {board.reliability:.2f}" in page.inner_text("#reliability")
    assert page.locator(NAMES).count() == 5
    assert page.evaluate("document.documentElement.scrollWidth") == 390
