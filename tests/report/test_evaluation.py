"""The page of an evaluation, in Chromium."""

from pathlib import Path

import polars as pl
import pytest

import prefrank as pr
from prefrank.report import evaluation_page

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_real_lead_is_called_real_and_the_methods_can_be_sorted(show):
    evaluation = pr.evaluate(EXAMPLES / "duels.csv", [pr.Borda(), pr.BradleyTerry(), pr.LowRank()])
    page = show(evaluation_page(evaluation), width=360)
    assert page.inner_text("#verdict h2") == "low-rank is the best of these methods, and its lead is real"
    assert page.locator("#leads tbody td:last-child").all_inner_texts() == ["real", "real"]
    assert evaluation.protocol.strip() in page.inner_text("#protocol")
    page.locator("#methods").get_by_role("button", name="log_loss").click()
    names = page.locator("#methods tbody th").all_text_contents()
    assert names == evaluation.table()["method"].reverse().to_list()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_level_methods_are_called_level(show):
    evaluation = pr.evaluate(EXAMPLES / "arena.csv", [pr.BradleyTerry(), pr.BradleyTerry(intervals="model")])
    page = show(evaluation_page(evaluation))
    assert page.inner_text("#verdict h2").endswith("are level")
    assert page.locator("#leads tbody td:last-child").all_inner_texts() == ["level"]


@pytest.mark.parametrize("width", [390, 1280])
def test_the_chart_keeps_its_width_beside_many_metrics(show, width):
    evaluation = pr.evaluate(EXAMPLES / "ratings.csv", "item-mean", top=10, repeats=2)
    page = show(evaluation_page(evaluation), width=width)
    assert page.locator("#methods .axis").bounding_box()["width"] > 0.3 * width
    assert page.locator("#methods .axis span").count() >= 2
    assert set(evaluation.metrics) <= set(page.locator("#figures thead th").all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.may_warn("Skipped", "skipped")
def test_a_back_test_shows_its_calibration_beside_elo_and_the_warnings_of_reading(show):
    league = pl.read_csv(EXAMPLES / "league.csv")
    games = pr.read(
        pl.concat([league, league.tail(1).with_columns(away_team="home_team")]), skip_bad_rows=True
    )
    evaluation = pr.evaluate(games, "dynamic", split="rolling", since="2023")
    page = show(evaluation_page(evaluation), width=390)
    assert page.locator("#calibration th[colspan]").all_inner_texts() == ["dynamic", "elo"]
    for column in (2, 5):
        counts = page.locator(f"#calibration tbody td:nth-child({column})").all_inner_texts()
        assert sum(map(float, counts)) == evaluation.table()["games"][0]
    assert page.locator("#calibration circle.hollow").count() > 1
    assert "skipped" in page.inner_text("#warnings").lower()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
