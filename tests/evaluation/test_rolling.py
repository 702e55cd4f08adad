"""The back-test: it sees no future, leaves nothing out, and its figures follow from its forecasts."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from prefrank.evaluation.rolling import _refits

LEAGUE = pl.read_csv(Path(__file__).parents[2] / "examples/league.csv", try_parse_dates=True)
SINCE = date(2024, 1, 1)
METHODS = ["dynamic", "bradley-terry"]
pytestmark = pytest.mark.may_warn("judges few")


def back_test(games, methods=METHODS, **options):
    return pr.evaluate(games, methods, **{"split": "rolling", "since": SINCE} | options)


@pytest.fixture(scope="module")
def result():
    return back_test(LEAGUE)


def test_every_later_game_is_forecast_and_a_tuned_elo_stands_beside(result):
    later, forecasts = LEAGUE.filter(pl.col("date") >= SINCE), result.predictions()
    assert forecasts.columns == ["method", "time", "a", "b", "outcome", "win", "tie", "loss"]
    assert set(result.table()["method"]) == {*METHODS, "elo"}
    for own in forecasts.partition_by("method"):
        assert sorted(own.select("time", "a", "b").rows()) == sorted(later[:, :3].rows())
    assert result.table().select("games", "left_out").unique().rows() == [(len(later), 0)]
    assert "refitted every 7 days" in result.protocol


def test_the_figures_follow_from_the_forecasts(result):
    outcome, share = pl.col("outcome"), pl.col("win") + pl.col("tie") / 2
    given = pl.when(outcome == 1).then("win").when(outcome == 0).then("loss").otherwise("tie")
    expected = (
        result.predictions()
        .group_by("method", maintain_order=True)
        .agg(
            log_loss=-(outcome * share.log() + (1 - outcome) * (1 - share).log()).mean(),
            log_loss_3way=-given.log().mean(),
        )
    )
    assert_frame_equal(result.table().select(expected.columns), expected)


@pytest.mark.parametrize("day", LEAGUE.filter(pl.col("date") >= SINCE)["date"].unique().sort()[[0, 20]])
def test_the_results_of_a_day_and_of_later_days_do_not_change_its_forecasts(result, day):
    changed = LEAGUE.with_columns(
        home_score=pl.when(pl.col("date") >= day).then(0).otherwise("home_score"),
        away_score=pl.when(pl.col("date") >= day).then(7).otherwise("away_score"),
    )
    before, after = (
        each.predictions().drop("outcome").sort("method", "time", "a", "b")
        for each in (result, back_test(changed))
    )
    so_far = pl.col("time") <= day
    assert_frame_equal(before.filter(so_far), after.filter(so_far), check_exact=True)
    assert not before.filter(~so_far).equals(after.filter(~so_far))


def test_a_static_forecast_is_that_of_predict_on_the_earlier_games(result):
    first = result.predictions().filter(method="bradley-terry").head(1)
    board = pr.BradleyTerry().fit(LEAGUE.filter(pl.col("date") < SINCE))
    assert_frame_equal(board.predict(first["a", "b"])["win", "tie", "loss"], first["win", "tie", "loss"])


def test_newcomers_and_repeated_games_are_all_forecast():
    extra = LEAGUE.tail(1).with_columns(home_team=pl.lit("Newtown"))
    forecasts = back_test(pl.concat([LEAGUE, extra, extra])).predictions().filter(a="Newtown")
    assert len(forecasts) == 6
    assert forecasts.select(pl.sum_horizontal("win", "tie", "loss")).to_series().to_numpy() == pytest.approx(
        1
    )


def test_which_side_is_named_first_is_not_seen_in_a_file_of_winners():
    home_won = pl.col("home_score") > pl.col("away_score")
    wins = LEAGUE.filter(pl.col("home_score") != pl.col("away_score")).select(
        "date",
        winner=pl.when(home_won).then("home_team").otherwise("away_team"),
        loser=pl.when(home_won).then("away_team").otherwise("home_team"),
    )
    assert back_test(wins, since="2023").table()["log_loss"].min() > 0.6


def test_categories_races_and_tuning_work_in_a_back_test():
    by_ground = pr.read(LEAGUE.with_columns(ground=pl.int_range(pl.len()) % 2), by="ground")
    assert not back_test(by_ground, ["dynamic", "borda"], since="2024-04-01").table()["log_loss"].has_nulls()
    random = np.random.default_rng(0)
    places = (np.arange(6) + random.gumbel(size=(40, 6))).argsort(axis=1).argsort(axis=1) + 1
    race = np.repeat(np.arange(40), 6)
    rows = {"race": race, "driver": [*"uvwxyz"] * 40, "position": places.ravel()}
    races = pl.DataFrame(rows).with_columns(date=pl.date(2020, 1, 1) + pl.duration(weeks="race"))
    table = back_test(races, None, since=None).table()
    assert set(table["method"]) == {"dynamic", "plackett-luce", "elo"}
    assert table["log_loss"].max() < 0.55
    tuned = back_test(LEAGUE.tail(200), "bradley-terry", since="2024-05-01", test=0.02, tune=True)
    assert len(tuned.table()) == 2


@pytest.mark.parametrize(
    ("time", "words", "count"),
    [
        (np.arange(10.0), "before each moment", 10),
        (np.arange(100.0), "every 7 days", 15),
        (np.arange(30 * 365.0), "every 730 days", 15),
        (np.linspace(0, 1, 100), "every 5 moments", 20),
    ],
)
def test_refits_are_few_and_at_the_stated_intervals(time, words, count):
    times, said = _refits(time)
    assert (said, len(times), times[0]) == (words, count, 0)


@pytest.mark.parametrize(
    ("games", "options", "message"),
    [
        (LEAGUE, {"since": "1990"}, "run from 2021-08-14 to"),
        (LEAGUE, {"since": "2090"}, "between the two"),
        (LEAGUE, {"since": "soon"}, "since"),
        (LEAGUE, {"split": "random"}, 'split="rolling"'),
        (LEAGUE.drop("date"), {}, "needs the time"),
        (pl.DataFrame({"user": [1, 1], "item": [1, 2], "rating": [1, 2]}), {}, "dated games"),
    ],
)
def test_bad_back_tests_name_their_cause(games, options, message):
    with pytest.raises(pr.PrefrankError, match=message):
        back_test(games, None, **options)


def test_football_is_forecast_better_than_by_a_tuned_elo(data):
    result = back_test(data / "football/results.csv", "dynamic", since=2010)
    losses = dict(result.table().select("method", "log_loss_3way").rows())
    assert losses["dynamic"] < 0.871 < 0.89 < losses["elo"] < 0.893
    assert result.leads()["real"].all()
