"""What most people take: lately, where the times are a real clock."""

from typing import Literal

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.evidence import Events, Ratings
from prefrank.personal.timeline import has_clock, ratings_below_and_equal

_LATEST_SHARE = 0.1
_HALVINGS_OF_THE_SPAN = 9
_FEWEST_LATEST_ROWS = 30
_MOST_ROWS_TO_CHOOSE_BY = 200_000
_LEADERS = 50

HalfLife = Literal["auto"] | float | None


def liked_rows(evidence: Events | Ratings, liked: float | None = None) -> Flags:
    """Flag every event or, of ratings, those from ``liked`` up or else in the upper half of their user's."""
    if isinstance(evidence, Events):
        return np.ones(len(evidence), dtype=np.bool_)
    if liked is not None:
        return evidence.value >= liked
    return evidence.by_blocks(_in_upper_half)


def _in_upper_half(ratings: Ratings) -> Flags:
    below, equal = ratings_below_and_equal(ratings)
    return np.asarray(2 * below + equal >= np.diff(ratings.starts)[ratings.user])


def popularity(
    evidence: Events | Ratings, half_life: HalfLife = "auto", liked: float | None = None
) -> Floats:
    """Return each item's share of the liked rows, where a row's weight halves every ``half_life`` days."""
    keep, count = liked_rows(evidence, liked), len(evidence.items)
    item, weight = evidence.item[keep], None
    if half_life is not None and len(item) and has_clock(evidence):
        assert evidence.time is not None
        time = evidence.time[keep]
        days = best_half_life(item, time, count) if half_life == "auto" else half_life
        weight = np.exp2((time - time.max()) / days)
    totals = np.bincount(item, weight, count)
    return np.asarray(totals / max(totals.sum(), 1e-300), dtype=np.float64)


def best_half_life(item: Codes, time: Floats, count: int) -> float:
    """Return the half-life whose leading items best foretell the latest rows. Of equals, the longest."""
    if (stride := 1 + len(item) // _MOST_ROWS_TO_CHOOSE_BY) > 1:
        sample = np.argsort(time, kind="stable")[::stride]
        item, time = item[sample], time[sample]
    start, cut = np.quantile(time, [0.01, 1 - _LATEST_SHARE])
    is_late = time > cut
    if is_late.sum() < _FEWEST_LATEST_ROWS or start == cut:
        return np.inf
    later, earlier, age = np.bincount(item[is_late], minlength=count), item[~is_late], cut - time[~is_late]
    discount = 1 / np.log2(np.arange(min(_LEADERS, count)) + 2)

    def gain(days: float) -> float:
        leaders = np.argsort(-np.bincount(earlier, np.exp2(-age / days), count), kind="stable")[:_LEADERS]
        return float(later[leaders] @ discount)

    return float(max([np.inf, *(cut - start) / 2 ** np.arange(_HALVINGS_OF_THE_SPAN)], key=gain))
