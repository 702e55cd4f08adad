"""A column of text as its distinct values, and each row's place among them."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes

SAMPLE_ROWS = 20_000
_LEAST_SORTED_ROWS = 500_000


def is_varied(sample: int, distinct: int, rows: int) -> bool:
    """Whether a sample shows so many values that a hash table of them would miss the cache in every row."""
    return rows >= _LEAST_SORTED_ROWS and distinct > 0.9 * sample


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


def _by_sorted_hashes(column: pl.Series) -> tuple[pl.Series, Codes]:
    """Sort each row's number packed below the top of its hash, and split any run whose full hashes differ."""
    hashes, bits = column.hash().to_numpy(), np.uint64(len(column).bit_length())
    packed = hashes >> bits << bits | np.arange(len(column), dtype=np.uint64)
    packed.sort()
    order = (packed & ((np.uint64(1) << bits) - np.uint64(1))).view(np.int64)
    in_order = hashes.take(order)
    clashes = np.flatnonzero(in_order[1:] < in_order[:-1])
    for top in np.unique(in_order[clashes] >> bits):
        run = slice(*np.searchsorted(packed, np.array([top, top + np.uint64(1)]) << bits))
        within = np.argsort(in_order[run])
        order[run], in_order[run] = order[run][within], in_order[run][within]
    is_first, code = np.append(True, in_order[1:] != in_order[:-1]), np.empty(len(column), dtype=np.int32)
    code[order] = np.cumsum(is_first, dtype=np.int32) - 1
    return column.gather(order[is_first]), code
