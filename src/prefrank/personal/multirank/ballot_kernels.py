"""Lays out the crowd's ratings of a set of items for voting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefrank.arrays import Codes, Offsets, Words
from prefrank.numerics.kernel import kernel


@kernel
def regroup_by_user(
    items: Codes,
    item_starts: Offsets,
    rater: Codes,
    level: Codes,
    user_count: int,
    digits: int,
    out: NDArray[Any],
) -> Offsets:
    """Fill ``out`` with each user's marks, as lane and level + 1 in one number, and return their starts."""
    starts = np.zeros(user_count + 2, np.int64)
    for item in items:
        for at in range(item_starts[item], item_starts[item + 1]):
            starts[rater[at] + 2] += 1
    for user in range(user_count):
        starts[user + 2] += starts[user + 1]
    for lane, item in enumerate(items):
        for at in range(item_starts[item], item_starts[item + 1]):
            out[starts[rater[at] + 1]] = (lane << digits) | (level[at] + 1)
            starts[rater[at] + 1] += 1
    return starts[:-1]


@kernel
def fill_planes(mark_starts: Offsets, marks: NDArray[Any], digits: int, tile: int, planes: Words) -> None:
    """Set the bits of ``planes``, which is indexed by tile and then by user, digit and word."""
    for user in range(len(mark_starts) - 1):
        for at in range(mark_starts[user], mark_starts[user + 1]):
            mark = np.int64(marks[at])
            which, lane = divmod(mark >> digits, tile)
            for place in range(digits):
                word = (user * digits + place) * (tile // 64) + (lane >> 6)
                planes[which, word] |= np.uint64((mark >> place) & 1) << np.uint64(lane & 63)


@kernel
def queue_voters(
    neighbours: Codes,
    mark_starts: Offsets,
    marks: NDArray[Any],
    digits: int,
    voter_starts: Offsets,
    out: NDArray[Any],
) -> Offsets:
    """Fill ``out`` with each lane's raters in the neighbours' order, as user and level + 1 in one number.

    Return where each lane's queue ends.
    """
    ends = voter_starts.copy()
    # Unsigned indices spare the hottest loop Numba's test for negative ones.
    shift = np.uint64(digits)
    level_bits = (np.uint64(1) << shift) - np.uint64(1)
    for user in neighbours:
        tagged = np.uint64(user) << shift
        for at in range(np.uint64(mark_starts[user]), np.uint64(mark_starts[user + 1])):
            mark = np.uint64(marks[at])
            end = ends[mark >> shift]
            out[np.uint64(end)] = tagged | (mark & level_bits)
            ends[mark >> shift] = end + 1
    return ends
