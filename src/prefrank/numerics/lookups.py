"""Looking up millions of values, where NumPy's plain ways spend most of their time waiting for memory."""

from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.numerics.threads import spans

Table = TypeVar("Table", bound=NDArray[Any])

_ROWS_IN_THE_CACHE = 32_768


def looked_up(table: Table, codes: Codes) -> Table:
    """Return ``table[codes]`` for valid codes, without first copying them all into a wider type."""
    found = np.empty(len(codes), dtype=table.dtype)
    for rows in spans(len(codes), _ROWS_IN_THE_CACHE):
        table.take(codes[rows], out=found[rows], mode="wrap")
    return found  # type: ignore[return-value]


class SortedValues:
    """Counts the values below each of many keys. A key whose cell of a grid is empty needs no search."""

    def __init__(self, values: Floats, cells: int) -> None:
        self._values, self._cells = values, cells
        self._scale = cells / max(values[-1] - values[0], 1e-100)
        held = np.bincount(self._cell(values), minlength=cells + 3)
        self._before = np.cumsum(held, dtype=np.int32)
        self._before[held > 0] = -1

    def _cell(self, keys: Floats) -> Offsets:
        place: Floats = (keys - self._values[0]) * self._scale + 1
        return place.clip(0, self._cells + 2, out=place).astype(np.int64)

    def search(self, keys: Floats, side: Literal["left", "right"] = "left") -> Codes:
        """Do as ``np.searchsorted``."""
        counts = self._before.take(self._cell(keys))
        doubtful = np.flatnonzero(counts < 0)
        counts[doubtful] = np.searchsorted(self._values, keys[doubtful], side)
        return counts
