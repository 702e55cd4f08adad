from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.simulated.kendall import kendall_distance
from prefrank import PrefrankError


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=2, max_size=30))
def test_matches_the_count_over_all_pairs(rows):
    pairs = list(combinations(rows, 2))
    opposite = sum((r - s) * (x - y) < 0 for (r, x), (s, y) in pairs)
    tied = sum(r != s and x == y for (r, x), (s, y) in pairs)
    truth, estimate = zip(*rows, strict=True)
    assert kendall_distance(truth, estimate) == opposite / len(pairs)
    assert kendall_distance(truth, estimate, tie_cost=0.5) == (opposite + tied / 2) / len(pairs)


def test_counts_one_swap_among_two_hundred_thousand_items():
    truth = list(range(200_000))
    assert kendall_distance(truth, [1, 0, *truth[2:]]) == 2 / (200_000 * 199_999)
    assert kendall_distance(truth, truth[::-1]) == 1


@pytest.mark.parametrize(
    ("truth", "estimate"), [([1], [1]), ([1, 2], [1, 2, 3]), ([1, 2], [1, float("nan")])]
)
def test_refuses_what_has_no_distance(truth, estimate):
    with pytest.raises(PrefrankError):
        kendall_distance(truth, estimate)
