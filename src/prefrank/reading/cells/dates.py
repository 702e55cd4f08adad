"""A column of times, as days since 1970."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags, Floats, Offsets
from prefrank.core.messages import PrefrankError, note, quoted, silenced
from prefrank.evidence.rows import as_datetimes
from prefrank.reading.schema.forms import DateOrder
from prefrank.reading.schema.numbers import Numbers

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
_NUMERIC["year-first"] = tuple(mark.join(("%y", "%m", "%d")) for mark in "-/.")
# Only with hyphens is a short year often written first. Doubting 14/08/21 too would refuse most league files.
_UNASKED = _NUMERIC | {"year-first": ("%y-%m-%d",)}
_YEAR, _MONTH, _DAY = r"((?:1[89]|20)\d\d)", "(0[1-9]|1[0-2])", r"([0-2]\d|3[01])"
_PACKED = (
    (rf"^{_YEAR}{_MONTH}{_DAY}$", "${1}-${2}-${3}"),
    (rf"^{_DAY}{_DAY}{_YEAR}$", "${1}/${2}/${3}"),
    (rf"^{_YEAR}{_MONTH}{_DAY}([0-2]\d)$", "${1}-${2}-${3} ${4}:00"),
    (rf"^{_YEAR}{_MONTH}{_DAY}([0-2]\d)([0-5]\d)$", "${1}-${2}-${3} ${4}:${5}"),
    (rf"^{_YEAR}{_MONTH}{_DAY}([0-2]\d)([0-5]\d)([0-5]\d)$", "${1}-${2}-${3} ${4}:${5}:${6}"),
)
_CLOCKS = (
    "",
    *(f"{gap}%H:%M{rest}" for gap in " T" for rest in (":%S%.f", ":%S%.f%#z", "", "%#z")),
    " %H:%M:%S%.f UTC",
    " %I:%M %p",
    " %I:%M:%S %p",
)
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
ZONE = (
    r"(\d:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])?) ?(?:Z|[A-Z]{3,4}|(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?)(?: \(.*\))?$"
)
_TWO_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 1)
_SUSPECT_GAP_DAYS = 730
LARGEST_POSITION = 5_000
"""Smaller numbers are likelier to be positions in a history than days in the 1970s."""
_MAX_FAILURES = 100
_SPREADSHEET_DAYS_BEFORE_1970 = 25_569
_EARLIEST_DAY = -354_285
"""The start of the year 1000. Anything earlier is a two-digit year that was read as four."""


class AmbiguousDateError(ValueError):
    """Every date in a column makes sense in each of several ``orders``, which differ on this ``row``."""

    def __init__(self, row: int, orders: list[str]) -> None:
        self.row, self.orders = row, orders


def days_since_1970(column: Numbers, order: DateOrder | None, is_past: Flags, subject: str) -> Floats:
    """Return the times, with NaN where a cell is blank or cannot be read. ``is_past`` flags the results."""
    if column.are_days:
        return column.plain
    values = column.plain
    if len(column.odd_rows):
        days = _written_dates(column.odd_text, column.odd_rows, len(values), order)
        if not np.isnan(days).all():
            return _in_their_century(days, column, is_past)
        values = column.parsed()[0]
    values = np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
    packed = _packed_dates(values, order)
    return _counted_time(values, subject) if packed is None else packed


def day_of(value: object, what: str) -> float:
    """Return one date that a user typed, in days since 1970. A bare year is its first day."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if re.fullmatch(r"(1[89]|2[01])\d\d|\d{4}-\d\d", text):
        text = f"{text}-01-01"[:10]
    column = Numbers.of(pl.Series([text]))
    with suppress(AmbiguousDateError), silenced():
        if np.isfinite(day := days_since_1970(column, None, np.zeros(1, np.bool_), what)[0]):
            return float(day)
    raise PrefrankError(f"{what} takes a date such as 2024-01-31, not {quoted(value)}.")


def by_the_local_clock(column: pl.Series) -> pl.Series:
    """Return times without their zones, so that an evening stays on its own day."""
    if column.dtype == pl.Datetime:
        return column.dt.replace_time_zone(None)
    return column.str.strip_chars().str.replace(ZONE, "${1}") if column.dtype == pl.String else column


def far_from_the_rest(days: Floats) -> Flags:
    """Flag the few times that a gap of years parts from all the others, as a mistyped year does."""
    if len(days) < 10 or np.ptp(days) < _SUSPECT_GAP_DAYS or days.max() < LARGEST_POSITION:
        return np.zeros(len(days), np.bool_)
    some = np.sort(days[:: 1 + len(days) // 10_000])
    low, high = some[1 + len(some) // 50], some[-2 - len(some) // 50]
    gap = max(_SUSPECT_GAP_DAYS, (high - low) / 4)
    late, early = np.unique(days[days >= high]), np.unique(days[days <= low])
    after, before = late[1:][np.diff(late) > gap], early[:-1][np.diff(early) > gap]
    far: Flags = (days >= after.min(initial=np.inf)) | (days <= before.max(initial=-np.inf))
    return far


def _written_dates(cells: pl.Series, rows: Offsets, length: int, order: DateOrder | None) -> Floats:
    """Return a column with these cells in these rows, by the reading that explains most of them."""
    distinct = cells.unique(maintain_order=True)
    code = cells.cast(pl.Enum(distinct)).to_physical().to_numpy()
    text = distinct.str.strip_chars()
    sure = _parsed(text, _EITHER_ORDER, np.full(len(text), np.nan))
    choices = _UNASKED if order is None else {order: _NUMERIC[order]}
    readings = {name: _parsed(text, formats, sure) for name, formats in choices.items()}
    if (unread := np.logical_and.reduce([np.isnan(days) for days in readings.values()])).any():
        loose = {name: _parsed_loosely(text.filter(unread), name, guess=order is None) for name in readings}
        for name, days in readings.items():
            days[unread] = loose[name]
    best = min(readings.values(), key=lambda days: int(np.isnan(days).sum()))
    rivals = {name: days for name, days in readings.items() if np.array_equal(np.isnan(days), np.isnan(best))}
    for days in rivals.values():
        if (differs := (days != best) & ~np.isnan(best)).any():
            raise AmbiguousDateError(int(rows[differs[code].argmax()]), list(rivals))
    column = np.full(length, np.nan)
    column[rows] = best[code]
    return column


def _packed_dates(values: Floats, order: DateOrder | None) -> Floats | None:
    """Read digits such as 202108141500 or 14082021 as dates, if every one of them is a date."""
    rows = np.flatnonzero(~np.isnan(values))
    if not rows.size or not 1e6 < values[rows[0]] < 1e14:
        return None
    width = max(len(str(int(values[rows[0]]))), 8)
    for pattern, spelled in _PACKED:
        # The first few rows rule out nearly every column of seconds, before all of it is turned into text.
        for part in (rows[:100], rows):
            digits = pl.Series(values[part]).cast(pl.Int64, strict=False).cast(pl.String).str.zfill(width)
            if not digits.str.contains(pattern).fill_null(False).all():
                break
        else:
            return _written_dates(digits.str.replace(pattern, spelled), rows, len(values), order)
    return None


def _parsed(text: pl.Series, dates: tuple[str, ...], known: Floats) -> Floats:
    """Fill in what these formats can read. Only a format that reads one of a few cells is tried on all."""
    days = known.copy()
    for spelling in (day + clock for clock in _CLOCKS for day in dates):
        if not len(left := np.flatnonzero(np.isnan(days))):
            break
        if not np.isnan(_in_format(text.gather(left[:: 1 + len(left) // 100]), spelling)).all():
            days[left] = _in_format(text.gather(left), spelling)
    return days


def _parsed_loosely(cells: pl.Series, order: str, guess: bool) -> Floats:
    """Hand dateutil what no plain format reads: weekdays, month names, AM and PM, and zones.

    It is far slower than Polars, so it stops at the first few cells that are no date.
    """
    from dateutil import parser

    days, failures = np.full(len(cells), np.nan), 0
    for at, cell in enumerate(cells):
        # dateutil takes GMT+1 in the POSIX way, as an hour behind, which is not what people's programs mean.
        cell = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$", "", cell)
        numeric = re.match(r"(?:[A-Za-z]+,? )?(\d{1,2})[-/.](\d{1,2})[-/.]\d", cell)
        try:
            first, second = (
                parser.parse(
                    cell,
                    default=default,
                    dayfirst=bool(numeric) and order == "day-first",
                    yearfirst=bool(numeric) and order == "year-first" and not guess,
                    tzinfos=lambda name, offset: offset or 3600 * _ZONE_HOURS.get(name, 0),
                )
                for default in _TWO_DEFAULTS
            )
            if first.date() != second.date() or not re.search(r"\d\D+\d|[A-Za-z]{3}", cell):
                raise ValueError("the year or the month is missing")
            # Where the order that was asked for gives no date, dateutil takes the other.
            parts = {"day-first": first.day, "month-first": first.month, "year-first": first.year % 100}
            if not numeric or (int(numeric[1]) == parts[order] and not (guess and order == "year-first")):
                days[at] = first.replace(tzinfo=first.tzinfo or UTC).timestamp() / 86_400
        except (ValueError, OverflowError):
            if (failures := failures + 1) > _MAX_FAILURES:
                break
    return np.where(days >= _EARLIEST_DAY, days, np.nan)


def _in_their_century(days: Floats, column: Numbers, is_past: Flags) -> Floats:
    """Move a result whose year has two digits out of the future."""
    rows = column.odd_rows
    short = ~column.odd_text.str.contains(r"(^|[^+\d.])\d{4}(\D|$)|\.\d{4}(\s|$)|^\d{8}").to_numpy()
    late = rows[short & is_past[rows] & (days[rows] > time.time() / 86_400 + 2)]
    moments = pl.Series(as_datetimes(days[late])).dt.offset_by("-100y")
    days[late] = (moments.dt.epoch("ms") / 86_400_000).to_numpy()
    return days


def _in_format(text: pl.Series, spelling: str) -> Floats:
    moments = text.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
    days: Floats = (moments.dt.epoch("ms") / 86_400_000).to_numpy()
    return np.where(days >= _EARLIEST_DAY, days, np.nan)


def _counted_time(values: Floats, subject: str) -> Floats:
    """Tell the unit of plain numbers from their size. A note calls them ``subject``."""
    if np.isnan(values).all():
        return values
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    # Past 1e10, seconds would lie three centuries away, so the unit is the next smaller one.
    for smallest, in_a_second in ((1e16, 1e9), (1e13, 1e6), (1e10, 1e3)):
        if max(high, -low) >= smallest:
            return values / (86_400 * in_a_second)
    if low >= 1000_01_01 and high <= 2999_12_31:
        digits = pl.Series(values, nan_to_null=True).cast(pl.Int64).cast(pl.String)
        return _in_format(digits, "%Y%m%d")
    if max(high, -low) >= 1e6:
        return values / 86_400
    if low >= 1800 and high <= 2200:
        note(f"{subject} are taken as years.")
        return (values - 1970) * 365.2425
    note(f"{subject} are taken as days, or as an order.")
    return values - _SPREADSHEET_DAYS_BEFORE_1970 if low >= 20_000 else values
