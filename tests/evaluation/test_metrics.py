import numpy as np
import pytest
from scipy.stats import kendalltau, spearmanr
from sklearn.metrics import ndcg_score

from prefrank.evaluation.metrics import list_metrics, order_metrics
from tests.oracles.completion_baselines import ratings_of


def measure(test, scores, k=3, seed=0):
    return order_metrics(test, scores, gain=2**test.value - 1, hit=test.value >= 4, k=k, seed=seed)


@pytest.mark.parametrize("steps", [1, 1000], ids=["stars", "continuous"])
def test_each_user_matches_scipy_and_scikit_learn(steps):
    random = np.random.default_rng(1)
    matrix = np.round(random.uniform(1, 5, (60, 25)) * steps) / steps
    matrix[random.random(matrix.shape) > np.linspace(0, 1, 60)[:, None]] = np.nan
    matrix[30, ~np.isnan(matrix[30])] = 4
    test = ratings_of(matrix)
    scores = test.value + 2 * random.normal(size=len(test))

    expected = []
    for start, stop in zip(test.starts, test.starts[1:], strict=False):
        truth, found = test.value[start:stop], scores[start:stop]
        if len(set(truth)) > 1:
            ndcg = ndcg_score([2**truth - 1], [found], k=3)
            precision = np.mean(truth[np.argsort(-found)[:3]] >= 4)
            expected.append((kendalltau(truth, found)[0], spearmanr(truth, found)[0], ndcg, precision))
    assert 40 < len(expected) < 59
    np.testing.assert_allclose(np.column_stack(list(measure(test, scores).values())), expected, atol=1e-12)


def test_equal_scores_gain_nothing_from_the_order_of_the_rows():
    test = ratings_of(np.tile(np.linspace(5, 1, 20), (400, 1)))
    first, again, other = (measure(test, np.zeros(len(test)), seed=seed)["tau"] for seed in (0, 0, 1))
    assert abs(first.mean()) < 0.03
    assert (first == again).all()
    assert (first != other).any()


def test_lists_match_scikit_learn():
    random = np.random.default_rng(2)
    liked = random.random((30, 12)) < 0.2
    scores = random.random(liked.shape)
    best = np.argsort(-scores, axis=1)[:, :4]
    user, place = np.indices(best.shape).reshape(2, -1)
    found = list_metrics(ratings_of(np.where(liked, 1.0, np.nan)), user, place, best.ravel(), 4)

    judged = np.flatnonzero(liked.any(axis=1))
    assert len(judged) < 30
    np.testing.assert_allclose(found["top4_ndcg"], [ndcg_score(liked[[u]], scores[[u]], k=4) for u in judged])
    np.testing.assert_allclose(
        found["top4_recall"], [liked[u, best[u]].sum() / liked[u].sum() for u in judged]
    )
