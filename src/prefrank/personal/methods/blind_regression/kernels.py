"""Blind regression's sums. A term's weight exp(−λ·min(s, t)) is taken as max(exp(−λs), exp(−λt))."""

from typing import TypeAlias

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.kernel import kernel

Grouped: TypeAlias = tuple[Offsets, Codes, Floats]
"""Ratings by user or by item: where each group starts, the other side's code, and the rating."""

# Single precision would round smaller weights to 0, which here means too little overlap.
_MIN_WEIGHT = 1e-25


@kernel
def _weight(count: float, total: float, squares: float, decay: float) -> float:
    variance = max(squares - total * total / count, 0.0) / (count - 1)
    return float(max(np.exp(-decay * variance), _MIN_WEIGHT))


@kernel
def fill_item_weights(
    items: Codes, table: Singles, by_user: Grouped, by_item: Grouped, min_overlap: int, decay: float
) -> None:
    """Fill these rows with exp(−λ·s²(i,j)), leaving 0 on the diagonal and where too few rated both."""
    starts, item, value = by_user
    item_starts, rater, given = by_item
    for own in items:
        sums = np.zeros((len(table), 3))
        for at in range(item_starts[own], item_starts[own + 1]):
            for row in range(starts[rater[at]], starts[rater[at] + 1]):
                other, difference = item[row], value[row] - given[at]
                sums[other, 0] += 1
                sums[other, 1] += difference
                sums[other, 2] += difference * difference
        for other in range(len(table)):
            if other != own and sums[other, 0] >= min_overlap:
                table[own, other] = _weight(sums[other, 0], sums[other, 1], sums[other, 2], decay)


@kernel
def _differences(
    own_items: Codes, own_values: Floats, starts: Offsets, by_item: Grouped
) -> tuple[Offsets, Offsets, Floats]:
    """Group by v each shared item j's position and r(u,j) − r(v,j)."""
    item_starts, rater, given = by_item
    first = np.zeros(len(starts) + 1, np.int64)
    for own in own_items:
        for at in range(item_starts[own], item_starts[own + 1]):
            first[rater[at] + 2] += 1
    for user in range(1, len(first)):
        first[user] += first[user - 1]
    position, difference = np.empty(first[-1], np.int64), np.empty(first[-1])
    for mine in range(len(own_items)):
        for at in range(item_starts[own_items[mine]], item_starts[own_items[mine] + 1]):
            slot = first[rater[at] + 1]
            position[slot], difference[slot] = mine, own_values[mine] - given[at]
            first[rater[at] + 1] += 1
    return first, position, difference


@kernel
def _add_terms(
    item_weights: Singles, floor: float, difference: float, weights: Singles, sums: Singles
) -> None:
    for lane in range(len(weights)):
        weight = max(item_weights[lane], floor) if item_weights[lane] > 0 else item_weights[lane]
        weights[lane] += weight
        sums[lane] += weight * difference


@kernel
def predict_offsets(
    own_items: Codes,
    own_values: Floats,
    self_code: int,
    wanted: Offsets,
    table: Singles,
    by_user: Grouped,
    by_item: Grouped,
    min_overlap: int,
    decay: float,
) -> Floats:
    """Return the weighted mean of r(u,j) + r(v,i) − r(v,j) for each wanted item i, or 0 if it has no term.

    For each v the sums over j run along all the wanted items at once, in vector lanes, and those of the
    items that v rated are kept.
    """
    starts, item, value = by_user
    lanes = -(-len(wanted) // 32) * 32
    lane_of = np.zeros(len(table), np.int64)
    item_weights = np.zeros((len(own_items), lanes), np.float32)
    for lane in range(len(wanted)):
        lane_of[wanted[lane]] = lane + 1
    for mine in range(len(own_items)):
        for lane in range(len(wanted)):
            item_weights[mine, lane] = table[own_items[mine], wanted[lane]]

    first, position, difference = _differences(own_items, own_values, starts, by_item)
    all_weights, all_sums = np.zeros(len(wanted)), np.zeros(len(wanted))
    weights, sums = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    for other in range(len(starts) - 1):
        low, high = first[other], first[other + 1]
        if other == self_code or high - low < min_overlap:
            continue
        total, squares = 0.0, 0.0
        for slot in range(low, high):
            total += difference[slot]
            squares += difference[slot] ** 2
        floor = np.float32(_weight(float(high - low), total, squares, decay))
        for lane in range(lanes):
            weights[lane], sums[lane] = 0, 0
        for slot in range(low, high):
            _add_terms(item_weights[position[slot]], floor, np.float32(difference[slot]), weights, sums)  # type: ignore[arg-type]
        for row in range(starts[other], starts[other + 1]):
            kept = lane_of[item[row]] - 1
            if kept >= 0:
                all_weights[kept] += weights[kept]
                all_sums[kept] += sums[kept] + weights[kept] * value[row]
    for lane in range(len(wanted)):
        if all_weights[lane] > 0:
            all_sums[lane] /= all_weights[lane]
    return all_sums
