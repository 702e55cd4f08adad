"""The two losses and their slopes, found by sorting each user's scores rather than by listing pairs.

``starts`` covers a block of users, and points into arrays that cover all of them. ``order`` holds each
user's rows, and stays sorted between calls: scores move little in a step, so sorting again is cheap.
"""

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.numerics.kernel import kernel, summing_kernel


@summing_kernel
def cell_products(starts: Offsets, item: Codes, users: Floats, items: Floats, scores: Floats) -> None:
    """Fill in the inner product of each row's user and item. ``users`` has the block's own rows."""
    for user in range(len(starts) - 1):
        for row in range(starts[user], starts[user + 1]):
            total, other = 0.0, item[row]
            for factor in range(users.shape[1]):
                total += users[user, factor] * items[other, factor]
            scores[row] = total


@kernel
def _sort(order: Offsets, scores: Floats) -> None:
    """Shell's sort, which does little work on rows that are nearly in order."""
    gap = 1
    while 9 * gap < len(order):
        gap = 3 * gap + 1
    while gap > 0:
        for last in range(gap, len(order)):
            row, hole = order[last], last
            while hole >= gap and scores[order[hole - gap]] > scores[row]:
                order[hole] = order[hole - gap]
                hole -= gap
            order[hole] = row
        gap //= 3


@kernel
def _add_shortfalls(
    order: Offsets, levels: Codes, top: int, sign: int, scores: Floats, slopes: Floats
) -> float:
    """Sum each row's shortfalls 1 − margin against lower levels (sign 1) or higher ones (sign −1).

    Rivals enter a Fenwick tree over the levels as they come within the margin.
    """
    tree = np.zeros((top + 2, 2))
    first, offset = (len(order) - 1, 0) if sign > 0 else (0, top)
    entered, total = 0, 0.0
    for step in range(len(order)):
        row = order[first - sign * step]
        bar = sign * scores[row] - 1
        while entered < len(order) and sign * scores[order[first - sign * entered]] > bar:
            rival = order[first - sign * entered]
            node = offset + sign * levels[rival] + 1
            while node <= top:
                tree[node, 0] += 1
                tree[node, 1] += sign * scores[rival]
                node += node & -node
            entered += 1
        node, shortfall = offset + sign * levels[row], 0.0
        while node > 0:
            shortfall += tree[node, 1] - tree[node, 0] * bar
            node -= node & -node
        slopes[row] -= 2 * sign * shortfall
        total += shortfall * (0.5 - sign * scores[row])
    return total


@kernel
def squared_hinge(starts: Offsets, levels: Codes, order: Offsets, scores: Floats, slopes: Floats) -> float:
    """Return Σ max(0, 1 − margin)² over each user's pairs of unequal levels, and fill in its slopes."""
    loss = 0.0
    for user in range(len(starts) - 1):
        rows, top = order[starts[user] : starts[user + 1]], 0
        for row in rows:
            slopes[row], top = 0, max(top, levels[row])
        _sort(rows, scores)
        for sign in range(-1, 2, 2):
            loss += _add_shortfalls(rows, levels, top, sign, scores, slopes)
    return loss


@kernel
def distance_to_order(
    starts: Offsets, levels: Codes, order: Offsets, scores: Floats, slopes: Floats
) -> float:
    """Return ½‖x − z‖² for the nearest z whose levels lie 1 or more apart, and fill in x − z.

    ``order`` must run through each user's levels from the lowest. With the level taken off each score,
    z is the isotonic regression along that order, once each level is sorted by score.
    """
    loss = 0.0
    for user in range(len(starts) - 1):
        rows, first = order[starts[user] : starts[user + 1]], 0
        for stop in range(1, len(rows) + 1):
            if stop == len(rows) or levels[rows[stop]] != levels[rows[first]]:
                _sort(rows[first:stop], scores)
                first = stop
        sums, sizes, pools = np.empty(len(rows)), np.empty(len(rows)), 0
        for row in rows:
            total, size = scores[row] - levels[row], 1.0
            while pools > 0 and sums[pools - 1] * size > total * sizes[pools - 1]:
                pools -= 1
                total, size = total + sums[pools], size + sizes[pools]
            sums[pools], sizes[pools] = total, size
            pools += 1
        first = 0
        for pool in range(pools):
            for row in rows[first : first + int(sizes[pool])]:
                slopes[row] = scores[row] - levels[row] - sums[pool] / sizes[pool]
                loss += slopes[row] ** 2 / 2
            first += int(sizes[pool])
    return loss
