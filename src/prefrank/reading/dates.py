"""A column of times, as days since 1970."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import polars as pl

from prefrank.arrays import Floats
from prefrank.messages import note
from prefrank.reading.numbers import Numbers

DateOrder = Literal["day-first", "month-first"]

_EITHER_ORDER = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
)
_NUMERIC = {
    order: tuple(mark.join((*parts, year)) for mark in "/.-" for year in ("%Y", "%y"))
    for order, parts in (("day-first", ("%d", "%m")), ("month-first", ("%m", "%d")))
}
_CLOCKS = (
    "",
    *(f"{gap}%H:%M{rest}" for gap in " T" for rest in (":%S%.f", ":%S%.f%#z", "", "%#z")),
    " %H:%M:%S%.f UTC",
    " %I:%M %p",
    " %I:%M:%S %p",
)
_SPREADSHEET_DAYS_BEFORE_1970 = 25_569
_EARLIEST_DAY = -354_285
"""The start of the year 1000. Anything earlier is a two-digit year that was read as four."""


class AmbiguousDateError(ValueError):
    """Every date in a column makes sense with the day first and with the month first."""

    def __init__(self, row: int) -> None:
        self.row = row


def days_since_1970(column: Numbers, order: DateOrder | None, describe: Callable[[str], str]) -> Floats:
    """Return the times, with NaN where a cell is blank or cannot be read."""
    if column.are_days:
        return column.plain
    values = column.plain
    if len(column.odd_rows):
        distinct = column.odd_text.unique(maintain_order=True)
        code = column.odd_text.cast(pl.Enum(distinct)).to_physical().to_numpy()
        days, other = _written_dates(distinct.str.strip_chars(), order)
        if other is not None:
            raise AmbiguousDateError(int(column.odd_rows[(days != other)[code].argmax()]))
        if not np.isnan(days).all():
            values = np.full(len(values), np.nan)
            values[column.odd_rows] = days[code]
            return values
        values = column.parsed()[0]
    return _counted_time(
        np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values, describe
    )


def _written_dates(text: pl.Series, order: DateOrder | None) -> tuple[Floats, Floats | None]:
    """Return the reading that explains most dates, and another if it differs and explains as many."""
    days = _parsed(text, _EITHER_ORDER, np.full(len(text), np.nan))
    readings = [_parsed(text, formats, days) for name, formats in _NUMERIC.items() if order in (None, name)]
    best, *others = sorted(readings, key=lambda reading: int(np.isnan(reading).sum()))
    for other in others:
        if np.array_equal(np.isnan(best), np.isnan(other)) and not np.array_equal(
            best, other, equal_nan=True
        ):
            return np.nan_to_num(best), np.nan_to_num(other)
    return best, None


def _parsed(text: pl.Series, dates: tuple[str, ...], known: Floats) -> Floats:
    """Fill in what these formats can read. Only a format that reads one of a few cells is tried on all."""
    days = known.copy()
    for spelling in (date + clock for clock in _CLOCKS for date in dates):
        if not len(left := np.flatnonzero(np.isnan(days))):
            break
        if not np.isnan(_in_format(text.gather(left[:: 1 + len(left) // 100]), spelling)).all():
            days[left] = _in_format(text.gather(left), spelling)
    return days


def _in_format(text: pl.Series, spelling: str) -> Floats:
    moments = text.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
    days: Floats = (moments.dt.epoch("ms") / 86_400_000).to_numpy()
    return np.where(days >= _EARLIEST_DAY, days, np.nan)


def _counted_time(values: Floats, describe: Callable[[str], str]) -> Floats:
    """Tell the unit of plain numbers from their size."""
    if np.isnan(values).all():
        return values
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    for smallest, in_a_second in ((1e17, 1e9), (1e14, 1e6), (1e11, 1e3)):
        if max(high, -low) >= smallest:
            return values / (86_400 * in_a_second)
    if low >= 1000_01_01 and high <= 2999_12_31:
        digits = pl.Series(values, nan_to_null=True).cast(pl.Int64).cast(pl.String)
        return _in_format(digits, "%Y%m%d")
    if max(high, -low) >= 1e6:
        return values / 86_400
    if low >= 1800 and high <= 2200:
        note(describe("years"))
        return (values - 1970) * 365.2425
    note(describe("days"))
    return values - _SPREADSHEET_DAYS_BEFORE_1970 if low >= 20_000 else values
