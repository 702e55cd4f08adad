"""The best few of each row of scores."""

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.numerics.kernel import kernel


@kernel
def _is_worse(first: int, second: int, scores: Floats, crowd_place: Codes) -> bool:
    if scores[first] == scores[second]:
        return bool(crowd_place[first] > crowd_place[second])
    return bool(scores[first] < scores[second])


@kernel
def _sink(heap: Codes, size: int, hole: int, item: int, scores: Floats, crowd_place: Codes) -> None:
    """Put the item at or below the hole, in a heap that has its worst item on top."""
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _is_worse(heap[child + 1], heap[child], scores, crowd_place):
            child += 1
        if not _is_worse(heap[child], item, scores, crowd_place):
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = item


@kernel
def _best_of_row(scores: Floats, wanted: Flags, crowd_place: Codes, heap: Codes) -> int:
    """Fill the heap with the best wanted items, best first, and return how many there are."""
    size, column = 0, 0
    while column < len(wanted) and size < len(heap):
        if wanted[column]:
            heap[size] = column
            size += 1
        column += 1
    for hole in range(size // 2 - 1, -1, -1):
        _sink(heap, size, hole, heap[hole], scores, crowd_place)
    floor = scores[heap[0]] if size else 0.0
    for item in range(column, len(wanted)):
        if scores[item] >= floor and wanted[item] and _is_worse(heap[0], item, scores, crowd_place):
            _sink(heap, size, 0, np.int32(item), scores, crowd_place)  # type: ignore[arg-type]
            floor = scores[heap[0]]
    for last in range(size - 1, 0, -1):
        displaced, heap[last] = heap[last], heap[0]
        _sink(heap, last, 0, displaced, scores, crowd_place)
    return size


@kernel
def best_of_each_row(
    scores: Floats, wanted: Flags, crowd_place: Codes, top: int
) -> tuple[Codes, Codes, Codes]:
    """Return the row, the place and the column of the best ``top`` wanted cells of each row."""
    heap = np.empty(top, dtype=np.int32)
    found = np.empty((3, len(scores) * top), dtype=np.int32)
    count = 0
    for row in range(len(scores)):
        for place in range(_best_of_row(scores[row], wanted[row], crowd_place, heap)):
            found[0, count], found[1, count], found[2, count] = row, place, heap[place]
            count += 1
    return found[0, :count], found[1, :count], found[2, :count]
