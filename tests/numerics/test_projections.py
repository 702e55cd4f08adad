import numpy as np
import pytest

from prefrank.numerics.projections import project_to_budget


@pytest.mark.parametrize(
    ("point", "budget", "nearest"),
    [([1, -2, 0.5], 4, [1, 0, 0.5]), ([3, 2, 0.1, -1], 3, [2, 1, 0, 0]), ([1e20, 1e20, 0], 1, [0.5, 0.5, 0])],
)
def test_projection_onto_a_budget(point, budget, nearest):
    assert project_to_budget(np.array(point, dtype=float), budget) == pytest.approx(nearest)
