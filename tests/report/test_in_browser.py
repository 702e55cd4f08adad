from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from prefrank.evidence import Comparisons, Ids
from prefrank.report import leaderboard_page

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = "#ranking tbody th"


@pytest.fixture(scope="module")
def arena():
    return pr.BradleyTerry(ties="davidson").fit(pr.read(EXAMPLES / "arena.csv", covariates=["length"]))


def click(page, header, section="#ranking"):
    page.locator(section).get_by_role("button", name=header, exact=False).first.click()


def test_sorting(show, arena):
    page, table = show(leaderboard_page(arena, scale="elo")), arena.table()
    assert page.locator(NAMES).all_text_contents() == table["item"].to_list()
    click(page, "Score")
    assert page.locator(NAMES).all_text_contents() == table["item"].to_list()
    click(page, "Score")
    assert page.locator(NAMES).all_text_contents() == table["item"].reverse().to_list()
    assert page.locator("#ranking [aria-sort=ascending]").inner_text() == "Score"
    click(page, "Votes")
    by_games = table.sort("games", descending=True, maintain_order=True)
    assert page.locator(NAMES).all_text_contents() == by_games["item"].to_list()
    click(page, "Item")
    assert page.locator(NAMES).all_text_contents()[:3] == ["dabbet-3b", "fernwick-8b", "fernwick-70b"]


def test_search(show, arena):
    page = show(leaderboard_page(arena))
    page.get_by_label("Search items").fill("QUILLON")
    assert page.locator(NAMES).all_text_contents() == ["quillon-large", "quillon-small"]
    page.get_by_label("Search items").fill("nobody")
    assert page.locator("#ranking output").inner_text() == "Nothing matches"
    page.get_by_label("Search pairs").fill("dabbet tersely")
    assert page.locator("#pairs [data-page] tbody th").all_text_contents() == ["tersely-pro v dabbet-3b"]


def test_intervals_are_drawn_where_the_numbers_say(show, arena):
    page, table = show(leaderboard_page(arena)), arena.table()
    drawn = page.locator("#ranking i").evaluate_all(
        """marks => marks.map(mark => getComputedStyle(mark, "::before"))
                         .map(bar => [parseFloat(bar.left), parseFloat(bar.left) + parseFloat(bar.width)])"""
    )
    assert np.corrcoef(np.ravel(drawn), table.select("low", "high").to_numpy().ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("method", ["BradleyTerry", "LowRank"])
@pytest.mark.may_warn("does not use covariates", "go in circles")
def test_names_stay_text(show, method):
    names = [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(2)>",
        '</template>" onclick="{{ 7*7 }}&amp;',
    ]
    effect, title = "<b>long</b>", "</title><i>title"
    rows = {"a": names * 2, "b": (names[1:] + names[:1]) * 2, "outcome": [0.9] * 3 + [0.8] * 3}
    frame = pl.DataFrame(rows | {"weight": [99] * 6, effect: [1] * 3 + [-1] * 3})
    board = getattr(pr, method)().fit(pr.read(frame, covariates=[effect]))
    page = show(leaderboard_page(board, title=title, anchor=(names[0], 0)))
    click(page, "Item")
    assert sorted(page.locator(NAMES).all_text_contents()) == sorted(names)
    assert page.title() == title
    assert (effect if method == "BradleyTerry" else "does not use covariates") in page.inner_text("main")
    assert page.locator("script").count() == 1
    assert page.locator("img, b, h1 i, [onclick]").count() == 0


@pytest.mark.may_warn("intervals are approximate")
def test_ten_thousand_items_are_small_and_all_found(show):
    random, count = np.random.default_rng(0), 10_000
    a = random.integers(count, size=100_000)
    b = (a + random.integers(1, count, size=len(a))) % count
    items = Ids.numbered(count, "an-item-with-a-fairly-long-name-")
    board = pr.BradleyTerry().fit(Comparisons.from_codes(items, a, b, random.integers(2, size=len(a))))
    html, last = leaderboard_page(board), board.table()["item"][-1]
    assert len(html.encode()) < 5_000_000
    page = show(html)
    assert page.locator("#ranking output").inner_text() == "Showing 50 of 10,000"
    click(page, "Show more")
    assert page.locator(NAMES).count() == 150
    click(page, "Show all")
    page.locator("#ranking .block:nth-of-type(39) tr").last.scroll_into_view_if_needed()
    assert page.locator(NAMES).count() == count
    lefts = [page.locator(NAMES).nth(at).bounding_box()["x"] for at in (0, count - 1)]
    assert lefts[0] == pytest.approx(lefts[1], abs=2)
    click(page, "Rank")
    assert page.locator(NAMES).first.inner_text().startswith(last)
    page.get_by_label("Search items").fill(last)
    assert page.locator("#ranking tbody td").first.inner_text() == "10000"


def test_a_phone_needs_no_sideways_scrolling(show, arena):
    page = show(leaderboard_page(arena), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#ranking table").bounding_box()["width"] <= 360


def test_the_table_is_there_without_javascript(show, arena):
    page = show(leaderboard_page(arena), javascript=False)
    assert page.locator(NAMES).count() == 10
    assert not page.get_by_label("Search items").is_visible()


def test_the_axis_fits_the_rows_in_view_and_its_labels_stay_true(show, arena):
    page = show(leaderboard_page(arena, scale="elo"))
    page.get_by_label("Search items").fill("marrowby-2")
    row = arena.table(scale="elo").row(1, named=True)
    ticks = page.locator(".axis span").evaluate_all("all => all.map(t => [t.textContent, t.style.left])")
    assert len(ticks) > 1
    for value, left in ticks:
        place = 100 * (float(value) - row["low"]) / (row["high"] - row["low"])
        assert float(left.removesuffix("%")) == pytest.approx(place, abs=0.2)
