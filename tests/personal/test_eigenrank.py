import numpy as np
import pytest
from scipy.special import softmax

import prefrank as pr
from prefrank.personal.methods.eigenrank.method import visits
from tests.oracles.completion_baselines import (
    eigenrank_preferences,
    ratings_of,
    score_matrix,
    spread,
    star_matrix,
)

STARS = star_matrix(16, 9)


def fitted(**settings):
    return score_matrix(pr.EigenRank(neighbors=6, min_overlap=3, **settings).fit(ratings_of(STARS)))


def test_greedy_always_takes_the_largest_sum_among_the_items_left():
    for user, scores in enumerate(fitted()):
        table, order = eigenrank_preferences(STARS, user, 6, 3, 20), np.argsort(-scores)
        assert sorted(scores) == list(range(9))
        for place in range(9):
            sums = table[np.ix_(order[place:], order[place:])].sum(axis=1)
            assert sums[0] > sums.max() - 1e-5


def test_the_walk_scores_its_stationary_distribution():
    for user, scores in enumerate(fitted(order="walk", restart=0.2, damping=0)):
        steps = softmax(eigenrank_preferences(STARS, user, 6, 3, 0).T / spread(STARS), axis=1)
        np.testing.assert_allclose(
            scores, np.linalg.solve(np.eye(9) - 0.8 * steps.T, np.full(9, 0.2)), atol=1e-5
        )


def test_a_walk_on_plain_differences_ends_at_their_softmax():
    worth = np.array([0.3, -1, 2, 0.5], dtype=np.float32)
    np.testing.assert_allclose(visits(worth[:, None] - worth, 0.0), softmax(worth), atol=1e-6)


@pytest.mark.may_warn("does not mention", "Too little links")
def test_too_many_candidates_are_refused_with_the_limit():
    with pytest.raises(pr.PrefrankError, match="limit is 10,000"):
        pr.EigenRank().fit(ratings_of(STARS)).recommend(candidates=range(10_001))
