"""What every format is turned into before its columns are given a meaning."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from prefrank.core.arrays import Offsets

TOP_ROWS = 200
INDEX = "__index_level_0__"
"""What pandas calls an index without a name when it writes one as a column."""


@dataclass(frozen=True)
class Layout:
    """The names of the columns, and the row of ``Table.top`` at which the data starts."""

    names: list[str]
    start: int
    has_header: bool = True

    def shown(self, position: int) -> str:
        """Return what ``-c ROLE=`` takes for this column: its name if that is unique, or its number."""
        name = self.names[position]
        return name if name and self.names.count(name) == 1 else str(position + 1)


@dataclass(frozen=True)
class Block:
    """Consecutive rows: the wanted columns, where each row is, and the rows that could not be split."""

    columns: list[pl.Series]
    places: Offsets
    faults: Sequence[tuple[int, str]] = ()


class Table(ABC):
    """Rows and columns from any source."""

    unit = "row"
    """What a place is called in a message."""

    name: str
    top: list[list[str]]
    """The first rows as text, without padding."""
    names_first = False
    """Whether the first of ``top`` is sure to be the header."""
    handwritten = True
    """Whether the cells are text from a file, in which padding and repeated headers mean nothing."""
    numbers_its_rows = False
    """Whether its users or lists are only numbered, so that those of two files are not the same."""
    description = ""
    """How a table that was reshaped was understood."""

    @abstractmethod
    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        """Yield the data in these columns. A table can be read only once."""
