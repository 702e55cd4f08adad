"""The first rows of a table, and what their cells show about each column."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Offsets
from prefrank.reading.formats.table import Table, as_text, blocks_of
from prefrank.reading.schema.vocabulary import ROLE_WORDS, bare, is_bookkeeping, words_of

MISSING_WORDS = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "\\n"))
SAMPLE_ROWS = 2_000
"""Enough to hold several seasons of races or dozens of respondents, and profiled in milliseconds."""

_EARLIEST_TIMESTAMP = 1e8
_IN_THOUSANDS = re.compile(r"([+-]?[1-9]\d{0,2}([.,\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_MONTH = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b"
_DAY = r"\d\d?\w*"
_DATE = re.compile(
    rf"(\w+,? )?(\d{{1,4}}([-/.])\d\d?\3\d{{2,4}}(?!\d)|{_DAY}[- ]{_MONTH}[-, ]+\d\d"
    rf"|{_MONTH} {_DAY},? \d{{4}})",
    re.IGNORECASE,
)


class Column:
    """The profile of one column. ``cells`` has a text for every row, and ``filled`` leaves out the blanks."""

    def __init__(self, name: str, cells: list[str]) -> None:
        self.name, self.cells = name, cells
        self.values = {cell for cell in set(cells) if cell.lower() not in MISSING_WORDS}
        self.filled = [cell for cell in cells if cell in self.values]

    def suggests(self, *roles: str) -> bool:
        """Whether its header is a name of one of these roles, or has one among its words."""
        words = {bare(self.name), *words_of(self.name)}
        return any(not words.isdisjoint(ROLE_WORDS[role]) for role in roles)

    @cached_property
    def text(self) -> NDArray[np.object_]:
        """Its cells, for comparing whole columns."""
        return np.array(self.cells, dtype=np.object_)

    @cached_property
    def code(self) -> Offsets:
        """Its cells, numbered in order of appearance."""
        return numbered(self.cells)

    @cached_property
    def numbers(self) -> list[float]:
        """Its numbers, or nothing unless nearly every filled cell is one."""
        read = {
            cell: value for cell in self.values if (value := number(cell)) is not None and abs(value) < 1e300
        }
        found = [read[cell] for cell in self.filled if cell in read]
        return found if len(found) >= 0.98 * len(self.filled) else []

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers."""
        return bool(self.numbers) and all(value % 1 == 0 for value in self.numbers)

    @cached_property
    def holds_dates(self) -> bool:
        """Whether it holds written dates."""
        return sum(bool(_DATE.match(cell)) for cell in self.filled[:100]) > 0.9 * len(self.filled[:100])

    @cached_property
    def holds_times(self) -> bool:
        """Whether it holds dates, or numbers as large as seconds since 1970."""
        return min(self.numbers) >= _EARLIEST_TIMESTAMP if self.numbers else self.holds_dates

    @cached_property
    def numbers_the_rows(self) -> bool:
        """Whether it counts up, for longer than marks would by chance. A filter may have left gaps."""
        values = self.numbers
        rises = len(values) > 7 and self.is_whole and all(x < y for x, y in pairwise(values))
        return rises and values[-1] - values[0] < 2 * len(values)

    @cached_property
    def repeats(self) -> bool:
        """Whether it could name users, lists or items: names or whole numbers, some of which come again."""
        is_full = len(self.filled) >= 0.7 * len(self.cells)
        return is_full and 1 < len(self.values) < len(self.filled) and (self.is_whole or not self.numbers)

    @cached_property
    def is_in_runs(self) -> bool:
        """Whether equal cells stand together, as those of one list or one user mostly do."""
        return sum(x != y for x, y in pairwise(self.cells)) < 1.2 * len(self.values)


class Sample(Sequence[Column]):
    """The profiles of a table's columns. ``head`` is a table of the same rows, for trying readings."""

    def __init__(self, table: Table, size: int = SAMPLE_ROWS) -> None:
        size = max(size // (1 + len(table.names) // 40), 200)
        block = table.head(range(len(table.names)), size)
        self.table, self.names, self.length = table, table.names, len(block.places)
        self.head = replace(table, blocks=blocks_of(block._replace(faults=())))
        self.is_whole_table = self.length < size
        self._distinct: dict[frozenset[int], int] = {}
        self._columns = [
            Column(name, as_text(cells).fill_null("").str.strip_chars().to_list())
            for name, cells in zip(table.names, block.columns, strict=True)
        ]

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, at: int) -> Column:  # type: ignore[override]
        return self._columns[at]

    def rows(self, *positions: int) -> list[tuple[str, ...]]:
        """Return these columns, row by row."""
        return list(zip(*(self[at].cells for at in positions), strict=True))

    def others(self, *taken: int) -> list[int]:
        """Return the other columns that hold anything."""
        return [at for at in range(len(self)) if at not in taken and self[at].values]

    def groups(self, keys: Sequence[int], at: int) -> list[list[str]]:
        """Return a column's cells for each value of the key."""
        found = defaultdict(list)
        for key, cell in zip(self.rows(*keys), self[at].cells, strict=True):
            found[key].append(cell)
        return list(found.values())

    def distinct(self, *positions: int) -> int:
        """Count the different rows of these columns."""
        key = frozenset(positions)
        if key not in self._distinct:
            # The codes wrap round in a key of very many columns, which makes it a hash.
            code = np.zeros(self.length, np.int64)
            for at in key:
                code = code * (self.length + 1) + self[at].code
            self._distinct[key] = len(set(code.tolist()))
        return self._distinct[key]

    def is_key(self, *positions: int) -> bool:
        """Whether nearly no two rows agree in all of these columns."""
        return self.distinct(*positions) >= 0.95 * self.length

    def is_fixed(self, at: int, keys: Sequence[int]) -> bool:
        """Whether the key comes again, and always with the same cell in this column."""
        return self.distinct(*keys, at) == self.distinct(*keys) < self.length

    def are_rivals(self, first: int, second: int) -> bool:
        """Whether two columns draw on one pool of names, and hardly ever hold the same one in a row."""
        mine, theirs = self[first].values, self[second].values
        if not 0 < min(len(mine), len(theirs)) <= 4 * len(mine & theirs):
            return False
        same = self[first].text[self[first].text == self[second].text]
        return 50 * sum(cell in mine for cell in same) <= self.length

    def has_more_names(self, columns: Sequence[int], beside: Sequence[int] = ()) -> bool:
        """Whether yet another column holds the names that these do, and so may belong with them."""
        pool = {cell for at in columns for cell in self[at].values}
        return any(
            not self[at].numbers
            and len(self[at].values) > 1
            and 4 * len(self[at].values & pool) >= 3 * len(self[at].values)
            for at in self.others(*columns, *beside)
        )

    def overlap(self, columns: Sequence[int]) -> bool:
        """Whether some columns of numbers could be on one scale."""
        ranges = [(min(x), max(x)) for at in columns if (x := self[at].numbers)]
        return not ranges or max(low for low, _ in ranges) <= 2 * max(min(high for _, high in ranges), 2)

    def share_naming(self, at: int, among: Sequence[int]) -> float:
        """Return the share of a column's filled cells that repeat a cell of these columns in their row."""
        own = self[at].text
        repeats = np.logical_or.reduce([own == self[other].text for other in among], initial=False)
        return float((repeats & (own != "")).sum() / max((own != "").sum(), 1))

    def is_bookkeeping(self, at: int) -> bool:
        """Whether a column only identifies or describes its row. pandas leaves its index without a header."""
        name = self.names[at]
        return is_bookkeeping(name) or (self.table.has_header and not name) or self[at].numbers_the_rows


def claimed(roles: Mapping[str, Sequence[int]], *but: str) -> list[int]:
    """Return the columns of all the roles but these."""
    return [at for role, found in roles.items() if role not in but for at in found]


def numbered(names: Sequence[object]) -> Offsets:
    """Number some names in order of appearance."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(name, len(seen)) for name in names], dtype=np.int64)


def number(cell: str) -> float | None:
    """Return a cell's number, which may have a decimal point or comma, or marks between its thousands."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        found = _IN_THOUSANDS.fullmatch(cell)
        return float(f"{found[1].replace(found[2], '')}.{found[3] or 0}") if found else None
