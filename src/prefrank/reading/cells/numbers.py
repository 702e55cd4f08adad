"""Columns of numbers, however they are spelled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags, Floats, Offsets
from prefrank.reading.schema.sample import MISSING_WORDS

_POINT_OR_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_COMMA_OR_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}([. ]\d{3})+),\d+([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?$"


@dataclass(frozen=True)
class Numbers:
    """A column's plain numbers, with NaN in the other rows. ``odd_rows`` of those hold ``odd_text``."""

    plain: Floats
    odd_rows: Offsets
    odd_text: pl.Series
    are_days: bool = False
    """Whether the column held dates, which are now days since 1970."""

    @staticmethod
    def of(column: pl.Series) -> "Numbers":
        """Read a column that is in one piece."""
        collector = NumberCollector()
        collector.add(column)
        return collector.finish()

    def text(self, row: int) -> str:
        """Return one cell, for a message."""
        at = int(np.searchsorted(self.odd_rows, row))
        if at < len(self.odd_rows) and self.odd_rows[at] == row:
            return str(self.odd_text[at]).strip()
        return "" if np.isnan(self.plain[row]) else f"{self.plain[row]:g}"

    def respelled(self, read: Callable[[str], float | None]) -> "Numbers":
        """Return the column with a number for each odd cell that ``read`` makes one of."""
        found = {text: value for text in self.odd_text.unique() if (value := read(text)) is not None}
        values = self.odd_text.replace_strict(found, default=None, return_dtype=pl.Float64)
        is_read, plain = values.is_not_null().to_numpy(), self.plain.copy()
        plain[self.odd_rows[is_read]] = values.drop_nulls().to_numpy()
        return Numbers(plain, self.odd_rows[~is_read], self.odd_text.filter(~is_read))

    def parsed(self) -> tuple[Floats, Flags, Flags]:
        """Return the values, which rows are no number, and which could be either of two. A blank is NaN."""
        unreadable, doubtful = np.zeros((2, len(self.plain)), dtype=np.bool_)
        if not len(self.odd_rows):
            return self.plain, unreadable, doubtful
        distinct = self.odd_text.unique()
        code = self.odd_text.cast(pl.Enum(distinct)).to_physical().to_numpy()
        value, missing, either = (column.to_numpy()[code] for column in _spelled_numbers(distinct))
        values = self.plain.copy()
        values[self.odd_rows] = value
        unreadable[self.odd_rows], doubtful[self.odd_rows] = np.isnan(value) & ~missing & ~either, either
        return values, unreadable, doubtful


class NumberCollector:
    """Gathers a column of numbers block by block, and keeps as text only what needs a second look."""

    def __init__(self) -> None:
        self._plain: list[Floats] = [np.empty(0)]
        self._odd_rows: list[Offsets] = [np.empty(0, dtype=np.int64)]
        self._odd_text = [pl.Series(dtype=pl.String)]
        self._rows = 0
        self._are_days = False

    def add(self, column: pl.Series) -> None:
        """Take the next block."""
        if column.dtype in (pl.Date, pl.Datetime):
            self._are_days = True
            plain = column.dt.epoch("ms") / 86_400_000
        elif column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            plain = column.cast(pl.Float64)
        else:
            column = column.dt.to_string() if column.dtype.is_temporal() else column.cast(pl.String)
            plain = column.cast(pl.Float64, strict=False)
            odd = (plain.is_null() | column.str.contains(_POINT_OR_THOUSANDS)) & column.is_not_null()
            if odd.any():
                self._odd_rows.append(self._rows + np.flatnonzero(odd.to_numpy()))
                self._odd_text.append(column.filter(odd))
        self._plain.append(plain.to_numpy())
        self._rows += len(column)

    def finish(self) -> Numbers:
        """Return the whole column."""
        plain, self._plain = np.concatenate(self._plain), []
        return Numbers(plain, np.concatenate(self._odd_rows), pl.concat(self._odd_text), self._are_days)


def _spelled_numbers(cells: pl.Series) -> list[pl.Series]:
    """Read each cell by the convention that the column as a whole shows: 1,234 alone shows none."""
    text = cells.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    either_comma = text.str.contains(_COMMA_OR_THOUSANDS)
    comma = text.str.contains(_DECIMAL_COMMA) & ~either_comma
    grouped = text.str.contains(_GROUPED) & ~either_comma
    if comma.any():
        comma, doubtful = comma | either_comma, text.str.contains(_POINT_OR_THOUSANDS)
    elif (grouped & text.str.contains(",", literal=True)).any():
        grouped, doubtful = grouped | either_comma, either_comma & False
    else:
        doubtful = either_comma
    plain = (
        pl.when(doubtful)
        .then(None)
        .when(comma)
        .then(text.str.replace_all("[. ]", "").str.replace(",", "."))
        .when(grouped)
        .then(text.str.replace_all("[, ]", ""))
        .otherwise(text)
    )
    value = pl.select(plain.cast(pl.Float64, strict=False)).to_series()
    return [value, text.str.to_lowercase().is_in(MISSING_WORDS), doubtful]
