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
