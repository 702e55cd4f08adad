"""Rough costs of the methods that an evaluation may leave out.

They follow from the sizes alone, not from a clock, so the same evidence always gets the same methods.
"""

import numpy as np

from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings


def estimated_seconds(name: str, evidence: Evidence, with_lists: bool) -> float:
    """Estimate one fit and its measuring, on one ordinary core."""
    if isinstance(evidence, Rankings):
        lengths = np.diff(evidence.orders.starts).astype(np.float64)
        rows = float(lengths @ lengths) / 2
    else:
        rows = len(evidence)
    users, items = len(evidence.users or ()), len(evidence.items)
    lists = users * items * with_lists
    if name == "multirank":
        assert isinstance(evidence, Ratings)
        lengths, raters = (
            np.diff(evidence.starts).astype(np.float64),
            np.bincount(evidence.item).astype(np.float64),
        )
        return float(
            3e-8 * (raters @ raters)
            + 4e-9 * users * rows * (1 + with_lists * min(items, 5000) / 1000)
            + 1e-8 * lengths @ lengths
        )
    if name == "sequence":
        return 1.5e-5 * rows + 4e-4 * items + 5e-8 * (lists + min(users, 3000) * items)
    assert name in ("altsvm", "retargeted")
    return (
        (1e-5 if isinstance(evidence, Comparisons) else 3e-5) * rows + 2e-4 * (users + items) + 3e-9 * lists
    )
