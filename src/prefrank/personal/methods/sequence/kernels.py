"""The loops of the choice model. Lag weights are running sums, so that a moment shares its lags evenly."""

import math

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.kernel import inner_kernel, kernel, summing_kernel

_HALVINGS = 30


@inner_kernel
def _sum_up_to(running_sum: Floats, lag: int) -> float:
    return float(running_sum[min(lag, len(running_sum) - 1)])


@inner_kernel
def _mean_weight(running_sum: Floats, nearest: int, size: int) -> float:
    return (_sum_up_to(running_sum, nearest + size) - _sum_up_to(running_sum, nearest)) / size


@inner_kernel
def _cutoff(merit: Singles, size: int, most: int) -> float:
    """Return a value that at most ``most`` merits exceed. Equal ones stay together, whatever their ids."""
    low, high = 0.0, 0.0
    if size > most:
        for at in range(size):
            high = max(high, merit[at])
        for _ in range(_HALVINGS):
            middle, above = np.float32((low + high) / 2), 0
            for at in range(size):
                above += merit[at] > middle
            low, high = (float(middle), high) if above > most else (low, float(middle))
            if above == most:
                break
    return high


@kernel
def strongest_links(
    item_starts: Offsets,
    rows: Offsets,
    user: Codes,
    starts: Offsets,
    item: Codes,
    interest: Singles,
    opens: Offsets,
    closes: Offsets,
    weights: Floats,
    both_ways: bool,
    largest_moment: int,
    discount: Floats,
    most: int,
) -> tuple[Offsets, Codes, Floats]:
    """Count what comes after each of some items or, with ``both_ways``, before, with and after it.

    An item keeps the links whose count times ``discount`` is highest. Return how many each item keeps,
    where they lead, and their counts.
    """
    sizes = np.zeros(len(item_starts) - 1, np.int64)
    linked, counts = np.empty(len(sizes) * most, np.int32), np.empty(len(sizes) * most)
    total, touched = np.zeros(len(discount)), np.empty(len(discount) + 1, np.int32)
    merit, kept, reach = np.empty(len(discount), np.float32), 0, len(weights) - 1
    for source in range(len(sizes)):
        size = 0
        for at in range(item_starts[source], item_starts[source + 1]):
            row = rows[at]
            first, end = opens[row], closes[row]
            if end - first > largest_moment or interest[row] == 0:
                continue
            # Seen from the middle of its moment, half of the moment lies on each side of a row.
            skipped = (end - first) // 2 if both_ways else 0
            left = max(reach - skipped, 0)
            other = opens[max(first - left, starts[user[row]])] if both_ways else end
            stop = closes[min(end + left, starts[user[row] + 1]) - 1]
            while other < stop:
                width = closes[other] - other
                if other == first:
                    weight = _sum_up_to(weights, skipped) / max(skipped, 1)
                else:
                    weight = _mean_weight(weights, skipped + max(other - end, first - other - width), width)
                if width <= largest_moment:
                    for target in range(other, other + width):
                        amount = weight * interest[row] * interest[target] * (target != row)
                        touched[size] = item[target]
                        size += (total[item[target]] == 0) & (amount > 0)
                        total[item[target]] += amount
                other += width
        for at in range(size):
            merit[at] = total[touched[at]] * discount[touched[at]]
        cutoff = _cutoff(merit, size, most)
        for at in range(size):
            if merit[at] > cutoff:
                linked[kept], counts[kept] = touched[at], total[touched[at]]
                kept += 1
                sizes[source] += 1
            total[touched[at]] = 0
    return sizes, linked[:kept], counts[:kept]


@kernel
def add_links(
    row: Offsets,
    item: Codes,
    weight: Floats,
    starts: Offsets,
    linked: Codes,
    strength: Singles,
    strongest: bool,
    signal: Singles,
) -> None:
    """Add each item's links, times its weight, to its row of the signal, or keep only the ``strongest``."""
    for at in range(len(item)):
        if weight[at] > 0:
            own, factor = signal[row[at]], np.float32(weight[at])
            for link in range(starts[item[at]], starts[item[at] + 1]):
                column, amount = np.uint32(linked[link]), factor * strength[link]
                own[column] = max(own[column], amount) if strongest else own[column] + amount


@kernel
def add_continuations(
    context: Codes,
    context_weight: Floats,
    anchor: Codes,
    anchor_weight: Floats,
    visits: Offsets,
    item_starts: Offsets,
    passages: Codes,
    item: Codes,
    interest: Singles,
    size_of_moment: Codes,
    behind: Floats,
    ahead: Floats,
    power: int,
    signal: Singles,
) -> None:
    """Add what came after other occurrences of one user's last items, the anchors, to that user's signal.

    An occurrence counts by a power of how well the rows up to it match the user's ``context``. Its passage is
    its context's first row, the first row after its moment, the row after the last one that follows, and
    whether no two rows of the context share a moment.
    """
    wanted = np.zeros(len(signal), np.float32)
    for at in range(len(context)):
        wanted[context[at]] += context_weight[at]
    back = (behind[1:] - behind[:-1]).astype(np.float32)
    for at in range(len(anchor)):
        count = item_starts[anchor[at] + 1] - item_starts[anchor[at]]
        taken = min(count, visits[at])
        for visit in range(taken):
            place = item_starts[anchor[at]] + visit * count // taken
            first, middle, end = passages[place, 0], passages[place, 1], passages[place, 2]
            match = 0.0
            if passages[place, 3]:
                for lag in range(middle - first):
                    match += back[lag] * wanted[np.uint32(item[np.uint32(middle - 1 - lag)])]
            else:
                stop = middle
                while stop > first:
                    width, found = size_of_moment[stop - 1], 0.0
                    for row in range(stop - width, stop):
                        found += wanted[np.uint32(item[row])]
                    match += found * _mean_weight(behind, middle - stop, width)
                    stop -= width
            amount = anchor_weight[at] * count / taken
            for _ in range(power):
                amount *= match
            start = middle
            while start < end:
                width = size_of_moment[start]
                weight = amount * _mean_weight(ahead, start - middle, width)
                for row in range(start, start + width):
                    signal[np.uint32(item[row])] += weight * interest[row]
                start += width


@summing_kernel
def add_terms(signal: Singles, of_signal: float, of_root: float, utility: Singles) -> None:
    """Add a signal and its root, each times its weight. A negative signal counts as none."""
    first, second = np.float32(of_signal), np.float32(of_root)
    for row in range(len(signal)):
        values, sums = signal[row], utility[row]
        for column in range(len(values)):
            value = max(values[column], np.float32(0))
            sums[column] += first * value + second * math.sqrt(value)
