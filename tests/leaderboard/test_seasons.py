"""Seasons and brackets, against exact enumeration."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import prefrank as pr
from experiments.simulated.games import simulate_league
from prefrank.report import simulation_page

LEAGUE = simulate_league(6, 2, np.random.default_rng(0))
PLAYED, TO_COME = LEAGUE.head(42), LEAGUE.tail(18).select("time", "a", "b")
START = "2022-08-01"
STRENGTHS = {"ash": 0.0, "elm": 0.5, "oak": 1.2, "yew": -0.4}


@pytest.fixture(scope="module")
def board():
    return pr.Dynamic().fit(PLAYED)


@pytest.fixture(scope="module")
def known():
    """So many games that the strengths are all but known."""
    rows = [
        (a, b, 1e6 * expit(x - y), 1e6 * expit(y - x))
        for (a, x), (b, y) in product(STRENGTHS.items(), repeat=2)
        if a < b
    ]
    return pr.BradleyTerry().fit(pl.DataFrame(rows, ["a", "b", "wins_a", "wins_b"], orient="row"))


def test_a_tiny_league_equals_an_enumeration_over_its_results_and_strengths():
    games = {
        "a": ["ash", "elm", "oak", "ash"],
        "b": ["elm", "oak", "ash", "oak"],
        "score_a": [1, 0, 3, 2],
        "date": "2024-01-01",
        "score_b": [0, 0, 0, 1],
    }
    board, fixtures = (
        pr.BradleyTerry(prior=1, advantage=False).fit(games),
        [("elm", "ash"), ("oak", "elm"), ("oak", "ash")],
    )
    table = board.table()
    draws = np.random.default_rng(0).multivariate_normal(table["score"], board.covariance(), 200_000)
    strength = dict(zip(table["item"], draws.T, strict=True))
    chances = [board.posterior.ties.chances(strength[a] - strength[b]) for a, b in fixtures]
    first, expected = dict.fromkeys(strength, 0.0), dict.fromkeys(strength, 0.0)
    for results in product(range(3), repeat=3):
        chance = np.prod([each[result] for each, result in zip(chances, results, strict=True)], axis=0).mean()
        points, lead = {"ash": 6, "elm": 1, "oak": 4}, {"ash": -1, "elm": -1, "oak": 2}
        for (a, b), result in zip(fixtures, results, strict=True):
            points[a], points[b] = points[a] + (3, 1, 0)[result], points[b] + (0, 1, 3)[result]
        best = max((points[club], lead[club]) for club in points)
        winners = [club for club in points if (points[club], lead[club]) == best]
        for club in points:
            first[club] += chance * (club in winners) / len(winners)
            expected[club] += chance * points[club]
    found = board.simulate(fixtures, runs=100_000).sort("item")
    assert found["points"].to_list() == [6, 1, 4]
    assert found["first"].to_list() == pytest.approx([first[club] for club in found["item"]], abs=0.006)
    assert found["expected"].to_list() == pytest.approx([expected[club] for club in found["item"]], abs=0.03)


@pytest.mark.parametrize("bye", ["bye", None])
def test_a_bracket_equals_its_enumeration(known, bye):
    def beats(a, b):
        return expit(STRENGTHS[a] - STRENGTHS[b])

    table = known.simulate({"a": ["ash", "oak"], "b": ["elm", bye]}, knockout=True, runs=100_000).sort("item")
    assert table.columns == ["item", "final", "first"]
    ash, elm = beats("ash", "elm"), beats("elm", "ash")
    assert table["final"].to_list() == pytest.approx([ash, elm, 1], abs=0.005)
    wanted = [
        ash * beats("ash", "oak"),
        elm * beats("elm", "oak"),
        ash * beats("oak", "ash") + elm * beats("oak", "elm"),
    ]
    assert table["first"].to_list() == pytest.approx(wanted, abs=0.005)


def test_a_replay_favours_the_stronger_side_more_than_a_toss():
    board = pr.BradleyTerry(ties="davidson").fit(
        {"a": "p", "b": "q", "wins_a": 3000, "wins_b": 1000, "ties": 4000}
    )
    found = [board.simulate([("p", "q")], knockout=True, draws=way)["first"][0] for way in ("toss", "replay")]
    assert found == pytest.approx([0.625, 0.75], abs=0.015)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("ash", "elm"), ("oak", "yew"), ("ash", "bye")], "has 3"),
        ([("ash", "elm"), ("ash", "yew")], 'these have more: "ash"'),
    ],
)
def test_what_is_no_bracket_is_refused(known, rows, message):
    with pytest.raises(pr.PrefrankError, match=message):
        known.simulate(rows, knockout=True)


def test_a_season_is_the_same_from_a_saved_model_in_any_order_and_with_its_played_games(board, tmp_path):
    options = {"since": START, "chance_of_top": 2, "chance_of_bottom": 1, "places": True}
    table = board.simulate(TO_COME, **options)
    pr.save(board, tmp_path / "model")
    assert pr.load(tmp_path / "model").simulate(LEAGUE.reverse(), **options).equals(table)
    assert not board.simulate(TO_COME, seed=1, **options).equals(table)
    assert table["played"].to_list() == [4] * 6
    assert table.select(pl.col("first", "chance", "chance_bottom").sum()).row(0) == pytest.approx((1, 2, 1))
    assert simulation_page(table, labels={"club1": "<b>"}).count("&lt;b&gt;") >= 2


def test_the_expected_points_are_those_of_the_forecasts_and_later_games_are_less_sure(board):
    forecasts, table = board.predict(TO_COME), board.simulate(TO_COME, since=START, runs=40_000).sort("item")
    sides = [
        forecasts.select(item=side, more=3 * pl.col(won) + pl.col("tie"))
        for side, won in (("a", "win"), ("b", "loss"))
    ]
    more = pl.concat(sides).group_by("item").sum().sort("item")["more"]
    assert (table["expected"] - table["points"]).to_numpy() == pytest.approx(more.to_numpy(), abs=0.15)
    many = pl.concat([TO_COME] * 20)
    with pytest.warns(pr.PrefrankWarning, match="all count as one season"):
        later = board.simulate(many.with_columns(pl.col("time").dt.offset_by("50y")), since=START, runs=1_000)
    soon = board.simulate(many, since=START, runs=1_000)
    assert (later["high"] - later["low"]).mean() > 1.2 * (soon["high"] - soon["low"]).mean()


def test_several_seasons_need_a_start_and_an_unknown_side_is_named():
    board = pr.BradleyTerry().fit(LEAGUE)
    with pytest.raises(pr.PrefrankError, match="when this season began"):
        board.simulate([("club1", "club2")])
    with pytest.warns(pr.PrefrankWarning, match='"Club1" a misspelling of "club1"'):
        assert "Club1" in board.simulate([("Club1", "club2")], since=START)["item"]
