"""EigenRank's table of preferences, and its greedy order."""

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.kernel import kernel


@kernel
def preferences(
    neighbours: Codes,
    similarity: Floats,
    lane: Offsets,
    count: int,
    starts: Offsets,
    item: Codes,
    value: Floats,
) -> Singles:
    """Return Ψ between the ``count`` items that have a lane. It is 0 where no neighbour rated both."""
    # Regrouped by item, the work on one row of the table stays in the cache.
    first = np.zeros(count + 2, np.int64)
    for user in neighbours:
        for row in range(starts[user], starts[user + 1]):
            first[lane[item[row]] + 2] += lane[item[row]] >= 0
    for position in range(1, len(first)):
        first[position] += first[position - 1]
    ends = np.zeros(len(neighbours) + 1, np.int64)
    lanes, values = np.empty(first[-1], np.uint32), np.empty(first[-1])
    raters, given = np.empty(first[-1], np.int64), np.empty(first[-1])
    for near, user in enumerate(neighbours):
        ends[near + 1] = ends[near]
        for row in range(starts[user], starts[user + 1]):
            own = lane[item[row]]
            if own >= 0:
                lanes[ends[near + 1]], values[ends[near + 1]] = own, value[row]
                raters[first[own + 1]], given[first[own + 1]] = near, value[row]
                ends[near + 1] += 1
                first[own + 1] += 1

    table = np.zeros((count, count), np.float32)
    for own in range(count):
        sums, weights = np.zeros(count), np.zeros(count)
        for at in range(first[own], first[own + 1]):
            weight, mine = similarity[raters[at]], given[at]
            for slot in range(ends[raters[at]], ends[raters[at] + 1]):
                sums[lanes[slot]] += weight * (mine - values[slot])
                weights[lanes[slot]] += weight
        for other in range(count):
            table[own, other] = sums[other] / max(weights[other], 1e-300)
    return table


@kernel
def greedy_places(table: Singles) -> Offsets:
    """Return each item's place, 0 first. Of items with equal sums, the earliest is taken."""
    sums, places = np.zeros(len(table)), np.zeros(len(table), np.int64)
    for item in range(len(table)):
        for other in range(len(table)):
            sums[other] -= table[item, other]
    for place in range(len(table)):
        best, bar = 0, -np.inf
        for item in range(len(table)):
            if sums[item] > bar:
                # Sums that differ only by rounding are equal.
                best, bar = item, sums[item] + 1e-6
        places[best], sums[best] = place, -np.inf
        for other in range(len(table)):
            sums[other] += table[best, other]
    return places
