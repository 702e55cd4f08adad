import numpy as np
import pytest

import prefrank as pr
from tests.oracles.completion_baselines import blind_regression, ratings_of, score_matrix, spread, star_matrix


@pytest.mark.parametrize(("decay", "min_overlap"), [(2.0, 2), (0.5, 4), (0.0, 6)])
@pytest.mark.may_warn("Too little links")
def test_predictions_equal_the_literal_sum(decay, min_overlap):
    matrix = star_matrix(14, 11, seen=0.6)
    ranker = pr.BlindRegression(decay=decay, min_overlap=min_overlap).fit(ratings_of(matrix))
    expected = blind_regression(matrix, decay / spread(matrix) ** 2, min_overlap)
    np.testing.assert_allclose(score_matrix(ranker), expected, atol=1e-4)


def test_a_shared_unit_does_not_matter_but_each_users_own_does():
    matrix = star_matrix(14, 11)
    plain, scaled, mixed = (
        score_matrix(pr.BlindRegression().fit(ratings_of(matrix * stretch)))
        for stretch in (1, 1e60, np.tile([1, 20], 7)[:, None])
    )
    np.testing.assert_allclose(scaled / 1e60, plain, atol=1e-4)
    assert (np.argsort(mixed) != np.argsort(plain)).any()


def test_too_many_items_are_refused_with_the_limit():
    with pytest.raises(pr.PrefrankError, match="limit is 15,000 items"):
        pr.BlindRegression().fit(ratings_of(np.ones((1, 15_001))))
