"""The arrays that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.int32]
"""Positions in a table of ids."""
Offsets: TypeAlias = NDArray[np.int64]
"""Positions in, or counts of, the rows of the evidence."""
Words: TypeAlias = NDArray[np.uint64]
"""Hashes and bit sets."""


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view that cannot be changed. Numba compiles again for each mix of such and writable arrays."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view
