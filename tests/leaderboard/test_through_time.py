"""dynamic and Elo: against literal filters, and what they promise about time."""

import logging
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit

import prefrank as pr
from experiments.simulated.games import simulate_rankings, simulate_seasons
from prefrank.leaderboard.engines.timed.engine import filtered
from prefrank.leaderboard.engines.timed.shared_errors import SAMPLES
from prefrank.leaderboard.engines.timed.strength_kernels import Dynamics, smooth_tracks
from prefrank.leaderboard.methods.dynamic import Dynamic, DynamicFilter
from prefrank.leaderboard.methods.elo import Elo

LEAGUE = pl.read_csv(Path(__file__).parents[2] / "examples/league.csv")
SAMPLED = pl.selectors.matches("^(se|low|high)$")
SETTINGS = (
    dict.fromkeys(Dynamics._fields, 0.0)
    | {"newcomer_variance": 0.8, "drift": 0.01, "form_variance": 0.2, "form_days": 5.0}
    | {"margin_variance": 2.0, "margin_slope": 1.0, "margin_power": 1.0, "win_bonus": 0.0}
    | {"rust_days": 1.0, "practice_start": 10.0, "level_games": 1e18}
)


def test_the_filter_and_the_smoother_equal_gaussian_conditioning_against_fresh_opponents():
    """With margins and a new opponent each time, the model is exactly linear and Gaussian."""
    time, margin = np.array([0.0, 1, 4, 5, 11, 20]), np.array([2.0, -1, 3, 1, -2, 4])
    rows = {"a": "hero", "b": list("pqrstu"), "score_a": margin, "score_b": 0, "date": time}
    after, _ = DynamicFilter.blank(SETTINGS, {}, SAMPLES).after(pr.read(rows))
    prior = 0.8 + 0.01 * np.minimum.outer(time, time) + 0.2 * np.exp(-np.abs(time[:, None] - time) / 5)
    gain = prior @ np.linalg.inv(prior + np.eye(6) * (2.0 + 0.8 + 0.2))
    settings = Dynamics(*map(SETTINGS.get, Dynamics._fields))
    shown = after.trail[after.trail_player == 0].T.copy()
    mean, variance = smooth_tracks(np.zeros(6, np.int32), time, *shown, np.zeros(1), settings).T
    assert mean == pytest.approx(gain @ margin)
    assert variance == pytest.approx((prior - gain @ prior).diagonal())
    assert [part[0] for part in after.standing()[:2]] == pytest.approx(
        [(gain @ margin)[-1], (prior - gain @ prior)[-1, -1]]
    )


def test_elo_equals_the_usual_loop():
    games, _ = simulate_seasons(6, 80, 1, drift=0.02)
    ratings = np.zeros(6)
    for row in np.argsort(games.time):
        a, b = games.a[row], games.b[row]
        move = 32 * (games.outcome[row] - 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400)))
        ratings[[a, b]] += move, -move
    table = Elo(k=32).fit(replace(games, sided=False)).table(scale="elo").sort("item")
    assert table["score"].to_numpy() == pytest.approx(1000 + ratings)


@pytest.mark.parametrize("margins", [False, True])
def test_intervals_cover_drifting_strengths_now_and_in_the_past(margins):
    games, truth = simulate_seasons(150, 300, 40, drift=0.04, margins=margins)
    truth = truth - truth.mean(axis=1, keepdims=True)
    board = Dynamic().fit(games)
    now, past = board.table().sort("item"), board.history()
    then = truth[past["time"].cast(int), games.items.find(past["item"])]
    assert 0.9 < ((now["low"] < truth[-1]) & (now["high"] > truth[-1])).mean() < 0.99
    assert 0.92 < ((past["low"] < then) & (past["high"] > then)).mean() < 0.98
    static = pr.BradleyTerry().fit(games).table().sort("item")
    assert (now["score"] - truth[-1]).std() < 0.95 * (static["score"] - truth[-1]).std()


@pytest.mark.parametrize("method", [Dynamic(), Elo()], ids=repr)
class TestBothMethods:
    def test_row_order_threads_and_names_change_nothing(self, method):
        plain = method.fit(LEAGUE, threads=1).table()
        assert method.fit(LEAGUE.sample(fraction=1, shuffle=True, seed=1), threads=3).table().equals(plain)
        renamed = method.fit(LEAGUE.with_columns(pl.col("home_team", "away_team").str.reverse())).table()
        assert renamed["score"].to_numpy() == pytest.approx(plain["score"].to_numpy(), abs=1e-4)

    def test_newer_games_give_what_one_pass_with_the_same_settings_gives(self, method):
        day = LEAGUE["date"][300]
        late = LEAGUE.filter(pl.col("date") >= day).with_columns(
            pl.col("home_team").replace("Brindlemouth", "Aardvark")
        )
        early = LEAGUE.filter(pl.col("date") < day)
        board = method.fit(early)
        whole = pr.read(pl.concat([early, late]))
        at_once = pr.Leaderboard(filtered(method, method.learn(pr.read(early))[0], whole, whole))
        for part in ("table", "history", "effects", "head_to_head"):
            # The errors that players share are a random sample, and so are the ends of a range of ranks.
            found, wanted = (
                getattr(each, part)().drop(pl.selectors.ends_with("_rank"))
                for each in (board.updated(late), at_once)
            )
            assert_frame_equal(found.drop(SAMPLED), wanted.drop(SAMPLED))
            assert_frame_equal(found, wanted, abs_tol=0.01)
        with pytest.raises(pr.PrefrankError, match="only later games"):
            board.updated(LEAGUE)

    def test_a_file_of_winners_gives_the_first_side_nothing(self, method):
        games = simulate_seasons(8, 100, 4, drift=0.02)[0].table()
        won = pl.col("outcome") == 1
        winners = games.select(
            "time",
            "weight",
            winner=pl.when(won).then("a").otherwise("b"),
            loser=pl.when(won).then("b").otherwise("a"),
        )
        for source in (winners, winners.rename({"winner": "a", "loser": "b"}).with_columns(outcome=1)):
            board = method.fit(source)
            there, back = board.predict([("item1", "item2"), ("item2", "item1")]).select("win", "loss").rows()
            assert board.effects().is_empty()
            assert there == pytest.approx(back[::-1])

    def test_a_forecast_has_draws_a_home_side_and_newcomers(self, method):
        board = method.fit(LEAGUE)
        fixtures = {
            "home": "Brindlemouth",
            "away": ["Juniper Quay", "Juniper Quay", "Newtown"],
            "neutral": [0, 1, 1],
            "note": "x",
        }
        with pytest.warns(pr.PrefrankWarning, match='"Newtown"'):
            found = board.predict(fixtures)
        assert found.columns == ["home", "away", "neutral", "fixture_note", "win", "tie", "loss", "note"]
        assert found.select(pl.sum_horizontal("win", "tie", "loss")).to_series().to_list() == pytest.approx(
            [1] * 3
        )
        assert found["win"][0] > found["win"][1] + 0.03
        assert 0.15 < found["tie"][0] < 0.35
        assert [bool(text) for text in found["note"]] == [False, False, True]

    def test_dated_races_and_teams(self, method):
        lists = simulate_rankings(np.linspace(-2, 2, 8), 150, 6).table()
        lists = lists.with_columns(date=pl.col("list").str.tail(3).cast(int))
        table = method.fit(lists).table()
        assert table["item"][[0, -1]].to_list() == ["item8", "item1"]
        assert table["games"].sum() == 900
        place = (pl.col("place") + 1) // 2
        assert method.fit(lists.with_columns(team=place, place=place)).table()["item"][0] in (
            "item8",
            "item7",
        )

    def test_undated_games_are_refused(self, method):
        with pytest.raises(pr.PrefrankError, match="time of each game"):
            method.fit(LEAGUE.drop("date"))


def test_many_games_at_one_moment_give_about_the_static_board():
    games, _ = simulate_seasons(10, 1, 3_000, drift=0)
    found, static = (
        method.fit(games).table().sort("item") for method in (Dynamic(advantage=False), pr.BradleyTerry())
    )
    assert found["score"].to_numpy() == pytest.approx(static["score"].to_numpy(), abs=0.1)


def test_the_history_ends_at_the_board_and_the_past_is_a_board_of_its_own():
    board, last = Dynamic().fit(LEAGUE), date.fromisoformat(LEAGUE["date"].max())
    both = board.history().filter(time=last).join(board.table(), on="item")
    assert both["score", "se"].to_numpy() == pytest.approx(
        both["score_right", "se_right"].to_numpy(), abs=0.005
    )
    day = LEAGUE["date"][200]
    assert (
        Dynamic()
        .fit(pr.read(LEAGUE, at=day))
        .table()
        .equals(Dynamic().fit(LEAGUE.filter(pl.col("date") <= day)).table())
    )
    assert len(board.plot_history(["Brindlemouth"]).lines) == 1


@pytest.mark.parametrize("method", [Dynamic(), pr.BradleyTerry()], ids=repr)
def test_those_who_have_stopped_playing_can_be_hidden(method):
    sides = pl.col("home_team", "away_team")
    board = method.fit(
        LEAGUE.with_columns(
            pl.when(pl.int_range(pl.len()) < 100)
            .then(sides.replace("Brindlemouth", "Old"))
            .otherwise(sides)
            .name.keep()
        )
    )
    assert set(board.table()["item"]) - set(board.table(active_since=LEAGUE["date"][150])["item"]) == {"Old"}
    assert (board.table().filter(item="Old")["note"].item() == "no recent games") == (
        method.name == "dynamic"
    )


def test_a_surface_and_a_covariate():
    random = np.random.default_rng(0)
    games = simulate_seasons(6, 600, 5, drift=0)[0].table()
    clay, rest = random.random(len(games)) < 0.5, random.standard_normal(len(games))
    lead = (
        2 * clay * ((games["a"] == "item1").to_numpy() * 1.0 - (games["b"] == "item1").to_numpy())
        + 0.5 * rest
    )
    games = games.with_columns(
        outcome=random.random(len(games)) < expit(lead),
        surface=np.where(clay, "clay", "grass"),
        rest=100 * rest,
    )
    board = Dynamic(advantage=False).fit(pr.read(games, by="surface", covariates=["rest"]))
    assert board.effects()["estimate"].item() == pytest.approx(0.005, rel=0.2)
    forecast = board.predict({"a": "item1", "b": "item2", "surface": ["clay", "grass"], "rest": 0})["win"]
    assert forecast.to_list() == pytest.approx([expit(2), 0.5], abs=0.1)


def test_inseparable_partners_are_less_sure_than_their_team():
    games = simulate_seasons(6, 600, 5, drift=0)[0].table()
    pairs = games.select(
        "time", "outcome", a1="a", a2=pl.col("a") + "'s twin", b1="b", b2=pl.col("b") + "'s twin"
    )
    with pytest.warns(pr.PrefrankWarning, match="only ever play together"):
        table = Dynamic().fit(pairs).table()
    assert table["se"].min() > max(table["score"].std(ddof=0), 2 * Dynamic().fit(games).table()["se"].max())


def test_the_default_names_dynamic_when_the_games_span_years(caplog):
    with caplog.at_level(logging.INFO, "prefrank"):
        pr.BradleyTerry().fit(LEAGUE)
    assert "use Dynamic" in caplog.text


def test_a_static_forecast_allows_for_the_error_of_the_gap_and_shares_out_the_ties():
    board = pr.BradleyTerry().fit({"a": "p", "b": "q", "wins_a": 7, "wins_b": 1, "ties": 2})
    gap, (win, tie, loss) = (
        board.compare("p", "q"),
        board.predict([("p", "q")]).select("win", "tie", "loss").row(0),
    )
    assert win + tie / 2 == pytest.approx(
        expit(gap.gap + gap.se * np.random.default_rng(0).standard_normal(10**5)).mean(), abs=0.01
    )
    assert win + tie / 2 == pytest.approx(gap.probability)
    assert (tie, win + tie + loss) == (pytest.approx(0.2, abs=0.03), pytest.approx(1))


def test_forecasts_of_games_that_the_board_has_seen_are_flagged():
    board = Dynamic().fit(LEAGUE)
    with pytest.warns(pr.PrefrankWarning, match="came after 3 fixtures.*hindsight"):
        board.predict(LEAGUE.head(3))
    assert board.compare(*board.table()["item"][:2]).more_votes is None
