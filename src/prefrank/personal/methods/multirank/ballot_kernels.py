"""Lays out the crowd's ratings of a set of items for voting."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Offsets, Words
from prefrank.numerics.kernel import kernel
from prefrank.numerics.vectors import prefetch

SPARE_SEATS = 1024


@kernel
def gather_marks(
    items: Codes, item_starts: Offsets, rater: Codes, level: Codes, digits: int, out: NDArray[Any]
) -> None:
    """Fill ``out`` with the ratings of one item after another, as user and level + 1 in one number."""
    end = 0
    for item in items:
        for at in range(item_starts[item], item_starts[item + 1]):
            out[end] = (np.int64(rater[at]) << digits) | (level[at] + 1)
            end += 1


@kernel
def fill_planes(
    lanes: Codes, starts: Offsets, marks: NDArray[Any], digits: int, tile: int, planes: Words
) -> None:
    """Set the bits of ``planes``, which is indexed by tile and then by user, digit and word."""
    for position, source in enumerate(lanes):
        which, lane = divmod(position, tile)
        for at in range(starts[source], starts[source + 1]):
            mark = np.int64(marks[at])
            for place in range(digits):
                word = ((mark >> digits) * digits + place) * (tile // 64) + (lane >> 6)
                planes[which, word] |= np.uint64((mark >> place) & 1) << np.uint64(lane & 63)


@kernel
def queue_voters(
    seat: Codes,
    seats: int,
    lanes: Codes,
    starts: Offsets,
    marks: NDArray[Any],
    digits: int,
    out: NDArray[Any],
) -> Offsets:
    """Fill ``out`` with each of these lanes' marks in order of their users' seats, and return the starts.

    A user in one of the spare seats, from ``seats`` on, is left out. Marks are sorted by setting a bit for
    each seat and reading the bits back, which stays within the fastest cache.
    """
    queue_starts = np.zeros(len(starts), np.int64)
    taken, seated = (
        np.zeros((seats + SPARE_SEATS) // 64, np.uint64),
        np.empty(seats + SPARE_SEATS, marks.dtype),
    )
    # Unsigned indices spare the hottest loops Numba's test for negative ones.
    one, six, shift, end = np.uint64(1), np.uint64(6), np.uint64(digits), np.uint64(0)
    for position, lane in enumerate(lanes):
        for at in range(np.uint64(starts[lane]), np.uint64(starts[lane + 1])):
            place = np.uint64(seat[np.uint64(marks[at]) >> shift])
            seated[place] = marks[at]
            taken[place >> six] |= one << (place & np.uint64(63))
        for word in range(np.uint64(seats // 64)):
            bits, taken[word] = taken[word], 0
            while bits:
                out[end] = seated[(word << six) + np.uint64(trailing_zeros(bits))]
                bits &= bits - one
                end += one
        for later in range(lane + 1, lanes[position + 1] + 1 if position + 1 < len(lanes) else len(starts)):
            queue_starts[later] = end
    return queue_starts


@kernel
def queue_first_voters(
    neighbours: Codes,
    own_starts: Offsets,
    own: NDArray[Any],
    raters: Offsets,
    wanted: int,
    digits: int,
    starts: Offsets,
    ends: Offsets,
    out: NDArray[Any],
) -> int:
    """Let each neighbour in turn join the queues that have room, until a lane should have ``wanted`` voters.

    The lanes are in order of falling ``raters``, so those that are still open are always the last ones. The
    first that stays open to the end is returned.
    """
    seen, first_open, shift, level_mask = 0, 0, np.uint64(digits), np.uint64((1 << digits) - 1)
    for turn, user in enumerate(neighbours):
        prefetch(own, own_starts[neighbours[min(turn + 4, len(neighbours) - 1)]])
        while first_open < len(raters) and raters[first_open] * seen > wanted * len(own):
            first_open += 1
        limit, voter = np.uint64(first_open) << shift, np.uint64(user) << shift
        for at in range(np.uint64(own_starts[user]), np.uint64(own_starts[user + 1])):
            mark = np.uint64(own[at])
            if mark < limit:
                break
            lane = mark >> shift
            end = ends[lane]
            if end < starts[lane + np.uint64(1)]:
                out[np.uint64(end)], ends[lane] = voter | (mark & level_mask), end + 1
        seen += own_starts[user + 1] - own_starts[user]
    return first_open
