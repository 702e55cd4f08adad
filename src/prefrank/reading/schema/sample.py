"""The first rows of a table, and what their cells show about each column."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from prefrank.reading.formats.table import Layout, Table
from prefrank.reading.schema.vocabulary import is_bookkeeping

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n")

_EARLIEST_TIMESTAMP = 1e8
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}\b|\b\d{1,2}:\d\d:\d\d")


@dataclass(frozen=True)
class Sample:
    """``rows`` are text, and each is as wide as the layout."""

    layout: Layout
    rows: list[list[str]]

    @classmethod
    def of(cls, table: Table, layout: Layout) -> Self:
        """Take the rows below the header."""
        width = len(layout.names)
        return cls(layout, [(row + [""] * width)[:width] for row in table.top[layout.start :] if any(row)])

    @cached_property
    def columns(self) -> list[list[str]]:
        """The filled cells of each column."""
        every = range(len(self.layout.names))
        return [[row[at] for row in self.rows if row[at].lower() not in MISSING_WORDS] for at in every]

    def numbers(self, at: int) -> list[float]:
        """Return a column's numbers, or nothing unless every filled cell is one."""
        found = [number(cell) for cell in self.columns[at]]
        return [] if None in found else [value for value in found if value is not None]

    def holds_times(self, at: int) -> bool:
        """Whether a column holds dates, or numbers as large as seconds since 1970."""
        cells, values = self.columns[at], self.numbers(at)
        return bool(cells) and (
            min(values) >= _EARLIEST_TIMESTAMP if values else all(map(_DATE.search, cells))
        )

    def could_be_rivals(self, first: int, second: int) -> bool:
        """Whether two columns draw on one pool of names, and hardly ever hold the same one in a row."""
        mine, theirs = set(self.columns[first]), set(self.columns[second])
        same = sum(row[first] == row[second] != "" for row in self.rows)
        return 0 < min(len(mine), len(theirs)) <= 4 * len(mine & theirs) and 50 * same <= len(self.rows)

    def is_bookkeeping(self, at: int) -> bool:
        """Whether a column only identifies or describes its row. pandas leaves its index without a header."""
        name = self.layout.names[at]
        return is_bookkeeping(name) or (self.layout.has_header and not name)

    def is_key(self, *positions: int) -> bool:
        """Whether nearly no two rows agree in all of these columns."""
        return len({tuple(row[at] for at in positions) for row in self.rows}) >= 0.95 * len(self.rows)


def number(cell: str) -> float | None:
    """Return a cell's number, which may have a decimal point or comma."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number."""
    return number(cell) is not None
