import numpy as np
import pytest
from scipy.optimize import minimize

import prefrank as pr
from prefrank.personal.methods.margins.losses import hinge_loss, retargeting_loss
from tests.oracles.completion_baselines import ratings_of, score_matrix, squared_hinge, star_matrix, triples

STARS = star_matrix(10, 8)


@pytest.mark.parametrize("jitter", [0, 0.3], ids=["stars", "continuous"])
def test_the_sorted_hinge_equals_the_sum_over_triples(jitter):
    random = np.random.default_rng(0)
    matrix = star_matrix(4, 70) + jitter * random.normal(size=(4, 70))
    seen, loss = ~np.isnan(matrix), hinge_loss(ratings_of(matrix))
    for scores in (random.normal(size=matrix.shape), np.round(random.normal(size=matrix.shape))):
        value, slopes = loss.at(scores[seen])
        expected, expected_slopes = squared_hinge(matrix, scores)
        assert value == pytest.approx(expected)
        np.testing.assert_allclose(slopes, expected_slopes[seen], atol=1e-9)


def test_retargeting_leaves_tied_items_free():
    scores = np.array([2, 0, 0.4, 6])
    _, slopes = retargeting_loss(ratings_of(np.array([[1.0, 1, 2, 5]]))).at(scores)
    np.testing.assert_allclose(scores - slopes, [0.7, 0, 1.7, 6])


def test_altsvm_reaches_the_minimum_that_scipy_finds_on_the_listed_triples():
    ranker = pr.AltSVM(factors=4, penalty=0.4).fit(ratings_of(STARS))
    ridge, (u, i, j) = ranker.scorer.ridge, np.transpose(triples(STARS))

    def objective(flat):
        users, items = np.split(flat.reshape(-1, 4), [len(STARS)])
        margins = (users[u] * (items[i] - items[j])).sum(axis=1)
        return (np.maximum(1 - margins, 0) ** 2).sum() + ridge / 2 * flat @ flat

    best = minimize(objective, np.random.default_rng(1).normal(size=18 * 4), method="L-BFGS-B")
    ours = np.concatenate((ranker.scorer.user_factors, ranker.scorer.item_factors)).ravel()
    assert best.fun < 0.9 * len(u)
    assert objective(ours.astype(float)) == pytest.approx(best.fun, rel=1e-3)


@pytest.mark.may_warn("Too little links")
def test_retargeted_solves_the_convex_problem():
    cvxpy = pytest.importorskip("cvxpy")
    ranker = pr.Retargeted(penalty=0.5).fit(ratings_of(STARS))
    completed, targets = cvxpy.Variable(STARS.shape), cvxpy.Variable(STARS.shape)
    u, i, j = np.transpose(triples(STARS))
    misfit = cvxpy.sum_squares(cvxpy.multiply(~np.isnan(STARS), targets - completed)) / 2
    goal = cvxpy.Minimize(misfit + ranker.scorer.ridge * cvxpy.normNuc(completed))
    cvxpy.Problem(goal, [targets[u, i] >= targets[u, j] + 1]).solve()
    assert np.abs(completed.value).max() > 0.5
    np.testing.assert_allclose(score_matrix(ranker), completed.value, atol=0.02)


@pytest.mark.may_warn("Too little links")
def test_altsvm_learns_the_same_from_ratings_as_from_their_pairs():
    ratings = ratings_of(STARS)
    games = pr.Rankings(ratings).as_comparisons()
    first, second = (score_matrix(pr.AltSVM().fit(evidence)) for evidence in (ratings, games))
    np.testing.assert_allclose(first, second, atol=0.03)


@pytest.mark.parametrize("method", [pr.AltSVM(), pr.Retargeted()], ids=lambda method: method.name)
@pytest.mark.may_warn("already knows")
def test_folding_in_a_fitted_user_finds_their_factors_again(method):
    ratings = ratings_of(star_matrix(60, 40))
    ranker = method.fit(ratings)
    np.testing.assert_allclose(score_matrix(ranker.for_new_users(ratings)), score_matrix(ranker), atol=0.02)


def test_running_out_of_steps_is_said():
    with pytest.warns(pr.PrefrankWarning, match="still improving after 2 steps"):
        pr.AltSVM(steps=2).fit(ratings_of(STARS))
