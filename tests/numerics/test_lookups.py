import numpy as np
import pytest

from prefrank.numerics.lookups import SortedValues, looked_up


@pytest.mark.parametrize("rows", [0, 5, 100_000])
def test_a_lookup_equals_indexing(rows):
    rng = np.random.default_rng(0)
    table, codes = rng.random(50), rng.integers(50, size=rows, dtype=np.int32)
    assert np.array_equal(looked_up(table, codes), table[codes])


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("count", "cells"), [(1, 10), (30, 1), (30, 1_000), (5_000, 300)])
def test_the_grid_counts_as_a_binary_search_does(count, cells, side):
    rng = np.random.default_rng(count)
    values = np.sort(rng.standard_normal(count).round(2))
    keys = np.concatenate((3 * rng.standard_normal(2_000), values, np.nextafter(values, 9), [-1e9, 1e9]))
    assert np.array_equal(SortedValues(values, cells).search(keys, side), np.searchsorted(values, keys, side))
