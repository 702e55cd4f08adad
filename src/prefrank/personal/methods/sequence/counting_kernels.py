"""The loops that count a log. Their sums lie on a grid, so they are exact in any order."""

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles
from prefrank.numerics.kernel import inner_kernel, kernel

_HALVINGS = 30
_PAIR_GRID = 2.0**20
_IMAGE_GRID = 2.0**28


@inner_kernel
def mean_weight(curve: Floats, nearest: int, size: int) -> float:
    """Return the mean weight of the lags that a moment spans."""
    last = len(curve) - 1
    return float(curve[min(nearest + size, last)] - curve[min(nearest, last)]) / size


@kernel
def count_pairs(
    item_starts: Offsets,
    rows: Codes,
    user: Codes,
    starts: Offsets,
    item: Codes,
    interest: Singles,
    opens: Codes,
    closes: Codes,
    new_before: Codes,
    curve: Floats,
    both_ways: bool,
    max_moment: int,
    item_count: int,
) -> tuple[Floats, Codes, Offsets]:
    """Count what comes after each of some items or, with ``both_ways``, before, with and after it.

    A pair counts only if one of its rows is new, and ``new_before[r]`` of the first r rows are. Return the
    arrays of a sparse matrix with a row for each of the items.
    """
    ends, reach, size = np.zeros(len(item_starts), np.int64), len(curve) - 1, 0
    total, linked, counts = np.zeros(item_count), np.empty(0, np.int32), np.empty(0)
    for source in range(len(ends) - 1):
        if size + item_count >= len(linked):
            linked = np.concatenate((linked, np.empty(size + item_count + 1, np.int32)))
            counts = np.concatenate((counts, np.empty(size + item_count + 1)))
        for row in rows[item_starts[source] : item_starts[source + 1]]:
            first, end, is_new = opens[row], closes[row], new_before[row + 1] > new_before[row]
            # Seen from the middle of its moment, half of the moment lies on each side of a row.
            skipped = (end - first) // 2 if both_ways else 0
            left = max(reach - skipped, 0)
            begin = opens[max(first - left, starts[user[row]])] if both_ways else end
            stop = closes[min(end + left, starts[user[row] + 1]) - 1]
            if end - first > max_moment or not (is_new or new_before[stop] > new_before[begin]):
                continue
            own, weight = interest[row] * _PAIR_GRID, 0.0
            for other in range(begin, stop):
                if opens[other] == other:
                    width = closes[other] - other
                    if other == first:
                        weight = own * mean_weight(curve, 0, max(skipped, 1))
                    else:
                        gap = skipped + max(other - end, first - other - width)
                        weight = own * mean_weight(curve, gap, width) * (width <= max_moment)
                if other != row and (is_new or new_before[other + 1] > new_before[other]):
                    amount, target = np.rint(weight * interest[other]), np.uint32(item[other])
                    linked[size] = target
                    size += (total[target] == 0) & (amount > 0)
                    total[target] += amount
        for at in range(ends[source], size):
            counts[at], total[linked[at]] = total[linked[at]] / _PAIR_GRID, 0
        ends[source + 1] = size
    return counts[:size], linked[:size], ends


@kernel
def among_strongest(starts: Offsets, merit: Singles, most: int) -> Flags:
    """Flag up to the ``most`` highest merits of each group. Equal ones stay together, whatever their ids."""
    keep = np.empty(len(merit), np.bool_)
    for group in range(len(starts) - 1):
        own, low, high = merit[starts[group] : starts[group + 1]], 0.0, 0.0
        if len(own) > most:
            high = float(own.max())
            for _ in range(_HALVINGS):
                middle, above = np.float32((low + high) / 2), 0
                for at in range(len(own)):
                    above += own[at] > middle
                low, high = (float(middle), high) if above > most else (low, float(middle))
                if above == most:
                    break
        for at in range(len(own)):
            keep[starts[group] + at] = own[at] > high
    return keep


@kernel
def gram_image(starts: Offsets, item: Codes, is_new: Flags, basis: Singles) -> Floats:
    """Multiply a basis by Σ_u x·xᵀ/|x|, where x flags user u's items, over the pairs that have a new row."""
    image, sums = np.zeros(basis.shape), np.empty((2, basis.shape[1]))
    for user in range(len(starts) - 1):
        sums[:] = 0
        for row in range(starts[user], starts[user + 1]):
            side, own = sums[int(is_new[row])], basis[item[row]]
            for column in range(len(own)):
                side[column] += own[column]
        scale = _IMAGE_GRID / max(starts[user + 1] - starts[user], 1)
        for column in range(basis.shape[1]):
            earlier, later = sums[0, column], sums[1, column]
            sums[0, column] = np.rint(later * scale) / _IMAGE_GRID
            sums[1, column] = np.rint((earlier + later) * scale) / _IMAGE_GRID
        for row in range(starts[user], starts[user + 1]):
            side, total = sums[int(is_new[row])], image[item[row]]
            for column in range(len(total)):
                total[column] += side[column]
    return image
