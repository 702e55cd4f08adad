"""Columns of numbers, however they are spelled."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags, Floats, Offsets
from prefrank.core.messages import quoted, warn
from prefrank.reading.schema.sample import MISSING_WORDS

EITHER_MARK = (
    "could have a decimal mark or a thousands mark (write it without one, or with another number of decimals)"
)

_POINT_OR_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_COMMA_OR_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}([. ]\d{3})+),\d+([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?$"
_GROUPED_BY_POINTS = r"^[+-]?[1-9]\d{0,2}((\.\d{3}){2,}|(\.\d{3})+,\d+)$"
_NEARER_TO_THOUSANDS = 1000**0.5
"""A whole number over this many times 2.400 is nearer, in ratio, to 2400 than to 2.4."""


@dataclass(frozen=True)
class Numbers:
    """A column's plain numbers, with NaN in the other rows. ``odd_rows`` of those hold ``odd_text``."""

    plain: Floats
    odd_rows: Offsets
    odd_text: pl.Series
    are_days: bool = False
    """Whether the column held dates, which are now days since 1970."""
    shows_point: bool = False
    """Whether a plain cell near the odd ones has a point, as 950.0 has."""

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
        distinct = self.odd_text.unique()
        # Beside other numbers, the column as a whole decides what a point or a comma means.
        if not np.isnan(self.plain).all():
            distinct = distinct.filter(~distinct.str.contains(r"^\s*[+-]?\d[\d.,\s]*\d\s*$"))
        found = {text: float(value) for text in distinct if (value := read(text)) is not None}
        values = self.odd_text.replace_strict(found, default=None, return_dtype=pl.Float64)
        is_read, plain = values.is_not_null().to_numpy(), self.plain.copy()
        plain[self.odd_rows[is_read]] = values.drop_nulls().to_numpy()
        return replace(
            self, plain=plain, odd_rows=self.odd_rows[~is_read], odd_text=self.odd_text.filter(~is_read)
        )

    def parsed(self, beside: "Numbers | None" = None) -> tuple[Floats, Flags, Flags]:
        """Return the values, which rows are no number, and which could be either of two. A blank is NaN.

        ``beside`` is a column on the same scale, such as the other side's scores.
        """
        unreadable, doubtful = np.zeros((2, len(self.plain)), dtype=np.bool_)
        if not len(self.odd_rows):
            return self.plain, unreadable, doubtful
        distinct = self.odd_text.unique()
        code = self.odd_text.cast(pl.Enum(distinct)).to_physical().to_numpy()
        spelled = _spelled_numbers(
            distinct, shows_point=self.shows_point, doubt_points=self._points_are_too_small(beside)
        )
        value, missing, either = (column.to_numpy()[code] for column in spelled)
        values = self.plain.copy()
        values[self.odd_rows] = value
        unreadable[self.odd_rows], doubtful[self.odd_rows] = np.isnan(value) & ~missing & ~either, either
        return values, unreadable, doubtful

    def warn_of_points(self, where: str, what: str) -> None:
        """Warn if 2.400 is read as 2.4, though all such cells end in 0 or all the others are whole."""
        pointed, whole = self._pointed_and_whole()
        if len(pointed) and (pointed.str.ends_with("0").all() or len(whole)):
            first = str(pointed[0])
            warn(
                f"In {where}, {what} {quoted(first)} is read as {float(first):g}. If its point marks "
                "thousands, write such numbers without one."
            )

    def _points_are_too_small(self, beside: "Numbers | None") -> bool:
        """Whether cells such as 2.400 stand among whole numbers such as 950."""
        pointed, whole = self._pointed_and_whole()
        if not len(pointed):
            return False
        if beside is not None:
            whole = np.append(whole, np.abs(beside.plain[beside.plain % 1 == 0]))
        least = np.abs(pointed.cast(pl.Float64).to_numpy()).min()
        return bool(((whole > _NEARER_TO_THOUSANDS * least) & (whole < 1000)).any())

    def _pointed_and_whole(self) -> tuple[pl.Series, Floats]:
        """Return the cells such as 2.400 and the sizes of the rest but 0, unless one shows a decimal mark."""
        text = self.odd_text.str.strip_chars()
        is_pointed = text.str.contains(_POINT_OR_THOUSANDS)
        if (
            self.shows_point
            or not is_pointed.any()
            or text.filter(~is_pointed).str.contains(r"\d[.,]\d").any()
        ):
            return text[:0], np.empty(0)
        padded = text.filter(~is_pointed).cast(pl.Float64, strict=False).to_numpy()
        rest = np.abs(np.append(np.delete(self.plain, self.odd_rows), padded))
        rest = rest[np.isfinite(rest) & (rest > 0)]
        return (text[:0] if (rest % 1).any() else text.filter(is_pointed)), rest


class NumberCollector:
    """Gathers a column of numbers block by block, and keeps as text only what needs a second look."""

    def __init__(self) -> None:
        self._plain: list[Floats] = [np.empty(0)]
        self._odd_rows: list[Offsets] = [np.empty(0, dtype=np.int64)]
        self._odd_text = [pl.Series(dtype=pl.String)]
        self._rows = 0
        self._are_days = self._shows_point = False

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
                self._shows_point |= (column.str.contains(".", literal=True) & ~odd).any()
        self._plain.append(plain.to_numpy())
        self._rows += len(column)

    def finish(self) -> Numbers:
        """Return the whole column."""
        plain, self._plain = np.concatenate(self._plain), []
        odd = np.concatenate(self._odd_rows), pl.concat(self._odd_text)
        return Numbers(plain, *odd, self._are_days, self._shows_point)


def _spelled_numbers(cells: pl.Series, *, shows_point: bool, doubt_points: bool) -> list[pl.Series]:
    """Read each cell by the convention that the column as a whole shows: 1,234 alone shows none."""
    text = cells.str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    either_comma = text.str.contains(_COMMA_OR_THOUSANDS)
    comma = text.str.contains(_DECIMAL_COMMA) & ~either_comma
    grouped = text.str.contains(_GROUPED) & ~either_comma
    either_point, by_points = text.str.contains(_POINT_OR_THOUSANDS), text.str.contains(_GROUPED_BY_POINTS)
    if by_points.any() and not shows_point:
        comma, doubtful = comma | either_comma | either_point | by_points, either_point & False
    elif comma.any():
        comma, doubtful = comma | either_comma, either_point
    elif (grouped & text.str.contains(",", literal=True)).any():
        grouped, doubtful = grouped | either_comma, either_comma & False
    else:
        doubtful = either_comma | (either_point & doubt_points)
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
