"""A column of text as its distinct values, and each row's place among them."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes
from prefrank.numerics.threads import spans

SAMPLE_ROWS = 20_000
_MIN_SORTED_ROWS = 500_000
_CACHED_ROWS = 32_768


def is_varied(sample: int, distinct: int, rows: int) -> bool:
    """Whether a sample shows so many values that a hash table of them would miss the cache in every row."""
    return rows >= _MIN_SORTED_ROWS and distinct > 0.9 * sample


def has_varied_text(column: pl.Series) -> bool:
    """Whether ``factorised`` would sort this column."""
    sample = column.gather_every(len(column) // SAMPLE_ROWS + 1)
    return (
        column.dtype == pl.String
        and not column.has_nulls()
        and is_varied(len(sample), sample.n_unique(), len(column))
    )


def factorised(column: pl.Series) -> tuple[pl.Series, Codes]:
    """Take text or categories. The values come in no order, and the place of a null is past their end."""
    if has_varied_text(column):
        return _by_sorted_hashes(column)
    if column.dtype == pl.String:
        column = column.cast(pl.Categorical(pl.Categories.random()))
    physical = column.to_physical()
    end = 1 + int(physical.max() or 0)  # type: ignore[arg-type]
    code, is_used = physical.fill_null(end).to_numpy().view(np.int32), np.zeros(end + 1, dtype=np.bool_)
    for rows in (code[:SAMPLE_ROWS], code[SAMPLE_ROWS:]):
        if not is_used[:end].all():
            is_used[rows] = True
    used, is_used[end] = np.flatnonzero(is_used[:end]), True
    values = pl.Series(used).cast(physical.dtype).cat.to(column.dtype).cast(pl.String)
    return values, code if len(used) == end else (np.cumsum(is_used, dtype=np.int32) - 1)[code]


def looked_up(table: NDArray[Any], code: Codes) -> NDArray[Any]:
    """Return ``table[code]``. NumPy first copies the codes into a wider type, which a block does in cache."""
    found = np.empty(len(code), table.dtype)
    for rows in spans(len(code), _CACHED_ROWS):
        table.take(code[rows], out=found[rows], mode="clip")
    return found


def _by_sorted_hashes(column: pl.Series) -> tuple[pl.Series, Codes]:
    """Sort each row's number packed below the top of its hash, then part the few whose full hashes differ."""
    hashes, bits = column.hash().to_numpy(), len(column).bit_length()
    low = np.uint64((1 << bits) - 1)
    packed = hashes & ~low
    packed |= np.arange(len(column), dtype=np.uint32)
    packed.sort()
    order = (packed & low).view(np.int64)
    packed >>= np.uint64(bits)
    is_first, code = np.append(True, packed[1:] != packed[:-1]), np.empty(len(column), dtype=np.int32)
    code[order] = np.cumsum(is_first, dtype=np.int32) - 1
    firsts, rest = order[is_first], hashes.astype(np.uint32)
    clashes = np.flatnonzero(rest[firsts].take(code) != rest)
    _, more, which = np.unique(hashes[clashes], return_index=True, return_inverse=True)
    code[clashes] = len(firsts) + which
    return column.gather(np.append(firsts, clashes[more])), code
