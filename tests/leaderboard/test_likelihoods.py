from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

import prefrank as pr
from experiments.simulated.games import simulate_games
from experiments.simulated.jury import simulate_jury
from prefrank.leaderboard.observations.games import Games
from prefrank.leaderboard.observations.listed_pairs import ListedPairs
from prefrank.leaderboard.observations.marks import LevelledMarks
from prefrank.leaderboard.observations.picks import RankedPicks, TaskPicks

TRUTH = np.linspace(-1, 1, 6)
GAMES = simulate_games(TRUTH, 200, ties=0.3)
MARKS = simulate_jury(TRUTH, 15, 5, marks=4)
DATED = replace(MARKS, time=np.linspace(0, 10, len(MARKS)))
BEST_AND_WORST = pr.Choices.from_codes(
    MARKS.user,
    np.tile([0, 1, 0, -1, 0], 15),
    items=MARKS.items,
    item=MARKS.item,
    attributes={"size": pl.Series(MARKS.value)},
)
MODELS = [
    Games(GAMES).likelihood(("advantage",)),
    Games(GAMES).likelihood(("advantage", "tie")),
    ListedPairs(DATED, False, 10).likelihood(()),
    ListedPairs(DATED, True, 10).likelihood(()),
    RankedPicks(pr.Rankings(DATED), 10).likelihood(()),
    LevelledMarks(DATED, False, 10, np.full(15, 0.5)).likelihood(()),
    TaskPicks(BEST_AND_WORST, None).likelihood(("size",)),
]


@pytest.mark.parametrize("model", MODELS)
def test_derivatives_match_differences(model):
    point = np.random.default_rng(0).standard_normal(model.size)
    here = model.at(point)
    assert here.diagonal[:6] == pytest.approx(
        here.hessian().diagonal()[:6], rel=0.1 * (model is MODELS[-2]) + 1e-6
    )
    for k, unit in enumerate(np.eye(len(point))):
        up, down = model.at(point + 1e-5 * unit), model.at(point - 1e-5 * unit)
        assert here.gradient[k] == pytest.approx((up.loss - down.loss) / 2e-5, abs=1e-5)
        assert here.hessian()[k] == pytest.approx((up.gradient - down.gradient) / 2e-5, abs=1e-5)
        assert here.hessian_times(unit) == pytest.approx(here.hessian()[k], abs=1e-9)


@pytest.mark.parametrize("ties", ["half", "davidson"])
def test_blocks_of_games_give_the_whole_on_any_number_of_threads(ties, monkeypatch):
    method = pr.BradleyTerry(ties=ties, advantage=True)
    whole = method.fit(GAMES).table()["score", "se"].to_numpy()
    monkeypatch.setattr("prefrank.leaderboard.observations.games._BLOCK_ROWS", 7)
    monkeypatch.setattr("prefrank.leaderboard.terms.design._MAX_UNTHREADED_ROWS", 0)
    one, three = (method.fit(GAMES, threads=threads).table() for threads in (1, 3))
    assert one.equals(three)
    assert one["score", "se"].to_numpy() == pytest.approx(whole)


@pytest.mark.parametrize("ties", ["half", "drop"])
def test_ratings_equal_their_listed_pairs(ties):
    rows = np.array([pair for user in range(15) for pair in combinations(range(5 * user, 5 * user + 5), 2)]).T
    outcome = (1 + np.sign(MARKS.value[rows[0]] - MARKS.value[rows[1]])) / 2
    weight, rater = np.full(len(outcome), 2 / 5), MARKS.user[rows[0]]
    games = pr.Comparisons.from_codes(MARKS.items, *MARKS.item[rows], outcome, weight=weight, cluster=rater)
    fast, listed = (
        pr.BradleyTerry(ties=ties, prior="none", advantage=False).fit(each).table() for each in (MARKS, games)
    )
    assert fast["score", "se", "low"].to_numpy() == pytest.approx(listed["score", "se", "low"].to_numpy())


@pytest.mark.parametrize("budget", [1.0, 4.0, 100.0])
@pytest.mark.may_warn("level in last place")
def test_constrained_is_optimal_and_agrees_with_a_general_solver(budget):
    model = Games(GAMES).likelihood(())
    scores = pr.Constrained(budget=budget).fit(GAMES).table().sort("item")["score"].to_numpy()
    scores = scores - scores.min()
    gradient = model.at(scores).gradient
    assert gradient[scores > 0] == pytest.approx(gradient.min(), abs=1e-6)
    assert gradient.min() * (budget - scores.sum()) == pytest.approx(0, abs=1e-4)
    within = {"type": "ineq", "fun": lambda x: budget - x.sum()}
    general = minimize(
        lambda x: model.at(x).loss, np.zeros(6), bounds=[(0, None)] * 6, constraints=within, tol=1e-12
    )
    assert scores == pytest.approx(general.x - general.x.min(), abs=1e-4)
