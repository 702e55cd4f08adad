"""The best few of each row of scores."""

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.numerics.kernel import kernel


@kernel
def _is_worse(first: int, second: int, scores: Floats, tie_place: Codes) -> bool:
    if scores[first] == scores[second]:
        return bool(tie_place[first] > tie_place[second])
    return bool(scores[first] < scores[second])


@kernel
def _sink(heap: Codes, size: int, hole: int, item: int, scores: Floats, tie_place: Codes) -> None:
    """Put the item at or below the hole, in a heap that has its worst item on top."""
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _is_worse(heap[child + 1], heap[child], scores, tie_place):
            child += 1
        if not _is_worse(heap[child], item, scores, tie_place):
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = item


@kernel
def _best_of_row(scores: Floats, wanted: Flags, tie_place: Codes, heap: Codes) -> int:
    """Fill the heap with the best wanted items, best first, and return how many there are."""
    size, column = 0, 0
    while column < len(wanted) and size < len(heap):
        if wanted[column]:
            heap[size] = column
            size += 1
        column += 1
    for hole in range(size // 2 - 1, -1, -1):
        _sink(heap, size, hole, heap[hole], scores, tie_place)
    floor = scores[heap[0]] if size else 0.0
    for item in range(column, len(wanted)):
        if scores[item] >= floor and wanted[item] and _is_worse(heap[0], item, scores, tie_place):
            _sink(heap, size, 0, np.int32(item), scores, tie_place)  # type: ignore[arg-type]
            floor = scores[heap[0]]
    for last in range(size - 1, 0, -1):
        displaced, heap[last] = heap[last], heap[0]
        _sink(heap, last, 0, displaced, scores, tie_place)
    return size


@kernel
def best_of_each_row(
    scores: Floats, wanted: Flags, items: Codes, tie_place: Codes, top: int
) -> tuple[Codes, Codes, Floats]:
    """Return the row, item and score of the best ``top`` wanted cells of each row.

    ``items`` has the item of each cell, or is empty if that is the cell's column.
    """
    heap = np.empty(top, dtype=np.int32)
    place = np.empty(items.shape[1], dtype=np.int32) if len(items) else tie_place.copy()
    found, values = np.empty((2, len(scores) * top), dtype=np.int32), np.empty(len(scores) * top)
    count = 0
    for row in range(len(scores) if top else 0):
        for column in range(items.shape[1]):
            place[column] = tie_place[items[row, column]] if wanted[row, column] else 0
        for at in range(_best_of_row(scores[row], wanted[row], place, heap)):
            found[0, count], values[count] = row, scores[row, heap[at]]
            found[1, count] = items[row, heap[at]] if len(items) else heap[at]
            count += 1
    return found[0, :count], found[1, :count], values[:count]


@kernel
def within_caps(row: Codes, item: Codes, starts: Offsets, group: Codes, limit: Offsets, top: int) -> Flags:
    """Go down each list, and flag the first ``top`` items whose groups all have room."""
    keep, kept = np.zeros(len(row), dtype=np.bool_), 0
    used, used_by = np.zeros(len(limit), dtype=np.int64), np.zeros(len(limit), dtype=np.int32)
    for at in range(len(row)):
        if at > 0 and row[at] != row[at - 1]:
            kept = 0
        groups, fits = group[starts[item[at]] : starts[item[at] + 1]], kept < top
        for each in groups:
            if used_by[each] != row[at]:
                used[each], used_by[each] = 0, row[at]
            fits = fits and used[each] < limit[each]
        if fits:
            keep[at], kept = True, kept + 1
            for each in groups:
                used[each] += 1
    return keep
