"""Rows cut into consecutive groups, such as the ratings of each user."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats, Offsets


def group_starts(group: Codes | Offsets, group_count: int) -> Offsets:
    """Return where each group begins, and the last one ends, once the rows are sorted by group."""
    return starts_of_sizes(np.bincount(group, minlength=group_count))


def starts_of_sizes(sizes: NDArray[np.integer | np.bool_]) -> Offsets:
    """Return where groups of these sizes begin, and the last one ends. A flag is a size of 0 or 1."""
    starts = np.zeros(len(sizes) + 1, dtype=np.int64)
    sizes.cumsum(dtype=np.int64, out=starts[1:])
    return starts


def group_of_rows(starts: Offsets) -> Codes:
    """Return the group of each row."""
    return np.arange(len(starts) - 1, dtype=np.int32).repeat(starts[1:] - starts[:-1])


def rows_of_groups(starts: Offsets, groups: Codes | Offsets) -> tuple[Codes, Offsets]:
    """Return the rows of the chosen groups, each beside the position of its group among the chosen."""
    packed = starts_of_sizes(starts[groups + 1] - starts[groups])
    position = group_of_rows(packed)
    return position, np.arange(packed[-1]) + (starts[groups] - packed[:-1])[position]


def shares_within(logs: Floats, starts: Offsets) -> Floats:
    """Return exp(logs), scaled so that in each column the rows of a group sum to 1. No group may be empty."""
    sizes = np.diff(starts)
    strength = np.exp(logs - np.repeat(np.maximum.reduceat(logs, starts[:-1]), sizes, axis=0))
    return np.asarray(strength / np.repeat(np.add.reduceat(strength, starts[:-1]), sizes, axis=0))


def pairs_within_groups(starts: Offsets) -> tuple[Offsets, Offsets]:
    """Return the earlier and the later row of every pair of rows that share a group."""
    rows = np.arange(starts[-1])
    later_rows = starts[1:][group_of_rows(starts)] - rows - 1
    first = np.repeat(rows, later_rows)
    return first, first + 1 + np.arange(len(first)) - (np.cumsum(later_rows) - later_rows)[first]


def ring_pairs(starts: Offsets, order: NDArray[Any], most: int) -> tuple[Offsets, Offsets, Floats]:
    """Return pairs of rows within each group, and weights under which m rows make m − 1 pairs.

    A group's rows stand in a ring, sorted by ``order``. Each meets those that follow it: all of them or, if
    that would make more than about ``most`` pairs, the first few.
    """
    group = group_of_rows(starts)
    sizes, ring = np.diff(starts)[group], np.lexsort((order, group))
    reach = np.minimum(sizes - 1, max(1, most // max(len(group), 1)))
    firsts = starts_of_sizes(reach)
    seat = group_of_rows(firsts)
    origin, step = starts[group[seat]], 1 + np.arange(len(seat)) - firsts[seat]
    return (
        ring[seat],
        ring[origin + (seat - origin + step) % sizes[seat]],
        (1 - 1 / sizes[seat]) / reach[seat],
    )
