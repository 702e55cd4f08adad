import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from prefrank.numerics.components import components


@pytest.mark.parametrize("connection", ["weak", "strong"])
@pytest.mark.parametrize("nodes", [1, 2, 30, 200, 201])
@pytest.mark.parametrize("degree", [0, 0.7, 1.5, 4])
def test_the_components_are_scipys(nodes, degree, connection):
    links = csr_array(np.random.default_rng(nodes).random((nodes, nodes)) < degree / nodes)
    count, labels = components(links, connection)
    expected_count, expected = connected_components(links, connection=connection)
    assert count == expected_count == labels.max() + 1
    assert np.array_equal(labels[:, None] == labels, expected[:, None] == expected)
