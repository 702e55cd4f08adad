"""What most people take: lately, where the times are a real clock."""

from typing import Literal, NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.evidence import Events, Ratings
from prefrank.numerics.groups import group_of_rows, starts_of_sizes
from prefrank.personal.blocks import UserBlocks
from prefrank.personal.event_types import roles_of_rows

# A half-life is judged as a list would be: by how well its leading items foretell the latest rows. The
# candidates run from the log's span down to a 256th of it, and a sample is enough to tell them apart.
_LATEST_SHARE = 0.1
_MIN_LATEST_ROWS = 30
_LEADERS = 50
_HALVINGS_OF_THE_SPAN = 9
_SAMPLED_ROWS = 200_000

HalfLife = Literal["auto"] | float | None


class Period(NamedTuple):
    """The number of rows, their latest time, and whether the times compare between users."""

    rows: int
    latest: float
    has_clock: bool

    @classmethod
    def of(cls, blocks: UserBlocks) -> "Period":
        """Survey blocks of events or ratings."""
        rows, latest, clocks = zip(*blocks.each(_period), strict=True)
        return cls(sum(rows), max(latest), any(clocks))


def has_clock(evidence: Events | Ratings) -> bool:
    """Say whether the times compare between users, as opposed to counting the steps of each user's history.

    Positions are whole numbers that start at 0 or 1 for most users, and mostly rise by one.
    """
    time = evidence.time
    if time is None or not len(time) or time.min() == time.max():
        return False
    if time.min() not in (0, 1) or (time != np.floor(time)).any():
        return True
    firsts = evidence.starts[:-1][np.diff(evidence.starts) > 0]
    earliest, latest = np.minimum.reduceat(time, firsts), np.maximum.reduceat(time, firsts)
    steps = latest - earliest + 1
    return bool(np.median(earliest) > 1 or np.median(steps / np.diff(firsts, append=len(time))) > 2)


def ratings_below_and_equal(ratings: Ratings) -> tuple[Offsets, Offsets]:
    """For each row, count its user's lower ratings, and the equal ones with itself."""
    first_level = starts_of_sizes(ratings.level_counts)
    level = first_level[ratings.user] + ratings.levels
    sizes = np.bincount(level, minlength=first_level[-1])
    lower = np.cumsum(sizes) - sizes - ratings.starts[group_of_rows(first_level)]
    return lower[level], sizes[level]


def damped(count: Floats) -> Floats:
    """Return what a row with a count is worth: 1 for one, 1.25 for ten, and 1.5 for a hundred.

    One bulk order must not make an item popular. On Online Retail, steeper curves did worse.
    """
    return np.asarray(np.maximum(1 + np.log10(count) / 4, np.minimum(count, 0.25)))


def liked_amounts(evidence: Events | Ratings, liked: float | None = None) -> Floats:
    """Return what each row counts for its item.

    An event counts if it is of the type that is predicted. A rating counts from ``liked`` up, or else in
    the upper half of its user's.
    """
    if isinstance(evidence, Events):
        return damped(evidence.weight) * roles_of_rows(evidence).is_target
    is_liked = evidence.by_blocks(_in_upper_half) if liked is None else evidence.value >= liked
    return is_liked.astype(np.float64)


def popularity(blocks: UserBlocks, half_life: HalfLife = "auto", liked: float | None = None) -> Floats:
    """Return each item's share of the liked rows, where a row's weight halves every ``half_life`` days."""
    period, rows, days = Period.of(blocks), blocks.mapped(_liked_rows, liked), np.inf
    if period.has_clock and half_life == "auto":
        samples = rows.each(_sample, 1 + period.rows // _SAMPLED_ROWS)
        days = _best_half_life(*map(np.concatenate, zip(*samples, strict=True)))
    elif period.has_clock and isinstance(half_life, float):
        days = half_life
    totals = rows.total(_decayed_totals, max(rows.each(_latest)), days)
    # Shares that are equal in exact arithmetic must be equal here too, so that the id decides.
    return np.asarray(np.round(totals / max(totals.sum(), 1e-300), 12))


class _LikedRows(NamedTuple):
    item_count: int
    item: Codes
    amount: Floats
    time: Floats


def _period(evidence: Events | Ratings) -> Period:
    latest = 0.0 if evidence.time is None else float(evidence.time.max(initial=-np.inf))
    return Period(len(evidence), latest, has_clock(evidence))


def _in_upper_half(ratings: Ratings) -> Flags:
    below, equal = ratings_below_and_equal(ratings)
    return np.asarray(2 * below + equal >= np.diff(ratings.starts)[ratings.user])


def _liked_rows(evidence: Events | Ratings, liked: float | None) -> _LikedRows:
    amount = liked_amounts(evidence, liked)
    keep = slice(None) if amount.all() else amount > 0
    time = np.empty(0) if evidence.time is None else evidence.time[keep]
    return _LikedRows(len(evidence.items), evidence.item[keep], amount[keep], time)


def _latest(rows: _LikedRows) -> float:
    return float(rows.time.max(initial=-np.inf))


def _sample(rows: _LikedRows, stride: int) -> tuple[Codes, Floats]:
    """Draw by a hash of the row, so that the sample does not depend on how the users are split."""
    mixed = (rows.time.view(np.uint64) + rows.item.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    keep = (mixed >> np.uint64(32)) % np.uint64(stride) == 0
    return rows.item[keep], rows.time[keep]


def _decayed_totals(rows: _LikedRows, now: float, days: float) -> Floats:
    weight = rows.amount if days == np.inf else rows.amount * np.exp2((rows.time - now) / days)
    return np.bincount(rows.item, weight, rows.item_count).astype(np.float64)


def _best_half_life(item: Codes, time: Floats) -> float:
    """Return the half-life whose leading items best foretell the latest rows. Of equals, the longest."""
    if len(time) <= _MIN_LATEST_ROWS:
        return np.inf
    start, cut = np.quantile(time, [0.01, 1 - _LATEST_SHARE])
    is_late, count = time > cut, item.max() + 1
    if is_late.sum() < _MIN_LATEST_ROWS or start == cut:
        return np.inf
    later, earlier, age = np.bincount(item[is_late], minlength=count), item[~is_late], cut - time[~is_late]
    discount = 1 / np.log2(np.arange(min(_LEADERS, count)) + 2)

    def gain(days: float) -> float:
        totals = np.bincount(earlier, np.exp2(-age / days), count).astype(np.float32)
        return float(later[np.argsort(-totals, kind="stable")[:_LEADERS]] @ discount)

    return float(max([np.inf, *(cut - start) / 2 ** np.arange(_HALVINGS_OF_THE_SPAN)], key=gain))
