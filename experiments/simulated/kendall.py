"""The Kendall distance between two ways of scoring the same items."""

import numpy as np
from numpy.typing import ArrayLike

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError


def kendall_distance(truth: ArrayLike, estimate: ArrayLike, *, tie_cost: float = 0.0) -> float:
    """Return the share of pairs that two vectors of scores put in opposite orders, in O(n log n).

    This is equation 5.1 of Massimino and Davenport, by which a pair that ``truth`` orders and ``estimate``
    ties is no error, so that a constant estimate is perfect. ``tie_cost=0.5`` charges such a pair what a
    coin would cost.
    """
    from scipy.stats import kendalltau

    first, second = np.asarray(truth, dtype=np.float64), np.asarray(estimate, dtype=np.float64)
    if first.ndim != 1 or first.shape != second.shape or len(first) < 2:
        raise PrefrankError(
            f"The Kendall distance needs two vectors of the same length, at least 2, and these have shapes "
            f"{first.shape} and {second.shape}. Give each item one score in each."
        )
    if np.isnan(first).any() or np.isnan(second).any():
        raise PrefrankError("A score is NaN, which has no order. Leave that item out of both vectors.")
    count = len(first)
    true_level, level = (np.unique(scores, return_inverse=True)[1] for scores in (first, second))
    pairs = count * (count - 1) // 2
    in_truth, in_estimate = pairs - _tied_pairs(true_level), pairs - _tied_pairs(level)
    in_both = in_truth + in_estimate - pairs + _tied_pairs(true_level * count + level)
    opposite = 0
    if in_both:
        # Tau-b is (alike − opposite)/√(in_truth·in_estimate), and alike + opposite = in_both.
        lead = float(kendalltau(true_level, level, method="exact" if count == 2 else "asymptotic").statistic)
        opposite = round((in_both - lead * (in_truth * in_estimate) ** 0.5) / 2)
    return (opposite + tie_cost * (in_truth - in_both)) / pairs


def _tied_pairs(level: Offsets) -> int:
    sizes = np.unique(level, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2
