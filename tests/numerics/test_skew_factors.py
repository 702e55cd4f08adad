import numpy as np
import pytest
from scipy.special import expit, ndtr

from experiments.simulated.matchups import random_matchups
from prefrank.numerics.links import derivatives_of, losses_of
from prefrank.numerics.pair_counts import PairCounts
from prefrank.numerics.skew_factors import SkewProblem

CURVES = {"logistic": expit, "probit": ndtr}


@pytest.mark.parametrize("link", CURVES)
def test_derivatives_hold_far_into_the_tails(link):
    gap, wins, losses, step = np.array([-60, -3, 0, 0.4, 60.0]), np.full(5, 2.0), np.full(5, 0.5), 1e-4
    slope, curvature = derivatives_of(link, gap, wins, losses)
    below, above = (losses_of(link, gap + shift, wins, losses) for shift in (-step, step))
    assert slope == pytest.approx((above - below) / (2 * step), rel=1e-6)
    below, above = (derivatives_of(link, gap + shift, wins, losses)[0] for shift in (-step, step))
    assert curvature == pytest.approx((above - below) / (2 * step), rel=1e-4, abs=1e-9)


@pytest.mark.parametrize("link", CURVES)
def test_objective_and_gradient_match_the_formula_game_by_game(link):
    random = np.random.default_rng(0)
    games = random_matchups(np.zeros((6, 6)), 25, random)
    penalty, point = random.uniform(1, 2, 6), random.normal(0, 0.5, (6, 5))

    def literal(point):
        x, u, v = point[:, 0], point[:, 1:3], point[:, 3:]
        chance = CURVES[link](x[:, None] - x + u @ v.T - v @ u.T)[games.a, games.b]
        loss = -games.weight @ np.log(np.where(games.outcome == 1, chance, 1 - chance))
        return loss + 0.3 * x @ x / 2 + penalty @ (u**2 + v**2).sum(axis=1) / 2

    pairs, _, _ = PairCounts.of_games(6, games.b, games.a, 1 - games.outcome, games.weight)
    value, gradient = SkewProblem(pairs, link, 0.3).objective(point, penalty)
    assert value == pytest.approx(literal(point))
    steps = 1e-6 * np.eye(30).reshape(30, 6, 5)
    numeric = [(literal(point + step) - literal(point - step)) / 2e-6 for step in steps]
    assert gradient.ravel() == pytest.approx(numeric, abs=1e-6)
