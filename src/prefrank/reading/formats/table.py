"""What every format is turned into before its columns are given a meaning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Flags, Offsets

TOP_ROWS = 200
INDEX = "__index_level_0__"
"""What pandas calls an index without a name when it writes one as a column."""

Faults = Sequence[tuple[int, str]]


class Block(NamedTuple):
    """Consecutive rows: the wanted columns, where each row is, and the rows that could not be split."""

    columns: list[pl.Series]
    places: NDArray[np.integer]
    faults: Faults = ()

    def where(self, keep: Flags) -> "Block":
        """Return the flagged rows."""
        return Block([column.filter(keep) for column in self.columns], self.places[keep], self.faults)


Blocks = Callable[[Sequence[int], int | None], Iterator[Block]]
"""Yields the columns at these positions. A number asks for about that many rows in the first block."""


@dataclass(frozen=True)
class Table:
    """Named columns from any source. It can be read any number of times."""

    name: str
    names: list[str]
    blocks: Blocks
    unit: str = "row index"
    """What a place is called in a message."""
    has_header: bool = True
    is_text: bool = False
    """Whether the cells are text from a file, in which padding and repeated headers mean nothing."""
    labels: list[Any] | None = None
    """What the columns are called as the items of a sheet, where that is not their names."""
    numbered: str = ""
    """The role, if any, whose ids are numbers that we gave, and so are not shared with another file."""
    description: str = ""
    """How it was understood, where its columns are ours and not the user's."""
    machines: tuple[str, ...] = ()
    """The judges that a study knows to be programs, if people have voted too."""
    consumed: frozenset[int] = frozenset()
    """The columns that chose the rows, or from which others were worked out."""
    left_behind: Sequence[str] = ()
    """The unused columns of the table that this one was made from."""

    def unused(self, used: Iterable[int]) -> list[int]:
        """Return the other columns, except any without a name under a header."""
        taken = {*used, *self.consumed}
        return [at for at, name in enumerate(self.names) if at not in taken and (name or not self.has_header)]

    def shown(self, position: int) -> str:
        """Return what ``-c ROLE=`` takes for this column: its name if that is unique, or its number."""
        name = self.names[position]
        return name if name and self.names.count(name) == 1 else str(position + 1)

    def read(self, positions: Sequence[int], size: int | None = None) -> Iterator[Block]:
        """Yield the data, without blank rows and the headers that joining files leaves among it."""
        names = [self.names[at] for at in positions]
        for block in self.blocks(positions, size):
            filler = _text_filler(block, names) if self.is_text else _null_rows(block)
            yield block.where(~np.isin(np.arange(len(block.places)), filler)) if len(filler) else block

    def head(self, positions: Sequence[int], rows: int | None = None) -> Block:
        """Return the first rows, or all of them, as one block."""
        blocks = []
        for block in self.read(positions, rows):
            blocks.append(block)
            if rows is not None and sum(len(each.places) for each in blocks) >= rows:
                break
        blocks = blocks or [Block([pl.Series(dtype=pl.String) for _ in positions], np.empty(0, np.int64))]
        columns = zip(*(each.columns for each in blocks), strict=True)
        return Block(
            [pl.concat(x if len({y.dtype for y in x}) == 1 else map(as_text, x))[:rows] for x in columns],
            np.concatenate([each.places for each in blocks])[:rows],
            list(chain(*(each.faults for each in blocks))),
        )

    def with_column(self, name: str, sources: list[int], derive: Callable[..., pl.Series]) -> Self:
        """Return the table with one more column, which is worked out from those at ``sources``."""

        def blocks(positions: Sequence[int], size: int | None) -> Iterator[Block]:
            stored = sorted({*positions, *sources} - {len(self.names)})
            for block in self.blocks(stored, size):
                found = dict(zip(stored, block.columns, strict=True))
                found[len(self.names)] = derive(*(found[at] for at in sources))
                yield block._replace(columns=[found[at] for at in positions])

        names, labels = [*self.names, name], self.labels and [*self.labels, name]
        return replace(self, names=names, blocks=blocks, labels=labels, consumed=self.consumed | set(sources))


class Grid(NamedTuple):
    """Text or a sheet whose header is still to be found. ``top`` is its first rows, without padding."""

    name: str
    unit: str
    top: list[list[str]]
    below: Callable[[int, int], Blocks]
    """Takes the row of ``top`` at which the data starts, and its width."""


def blocks_of(whole: Block) -> Blocks:
    """Serve rows that are in memory."""

    def blocks(positions: Sequence[int], size: int | None) -> Iterator[Block]:
        for rows in growing_slices(len(whole.places), size):
            faults = () if rows.start else whole.faults
            yield Block([whole.columns[at][rows] for at in positions], whole.places[rows], faults)

    return blocks


def growing_slices(length: int, size: int | None) -> Iterator[slice]:
    """Cut rows into blocks that double, since a filter may have to go far to fill a sample."""
    start, end = 0, min(size or length, length)
    yield slice(start, end)
    while end < length:
        start, end = end, min(2 * end, length)
        yield slice(start, end)


def as_text(column: pl.Series) -> pl.Series:
    """Return cells of any type as text, with lists as JSON."""
    if column.dtype.is_nested():
        text = pl.DataFrame({"x": column}).to_struct().struct.json_encode().str.slice(5).str.head(-1)
        return text.set(column.is_null(), None)
    if column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.Series([None if cell is None else str(cell) for cell in column], dtype=pl.String)
    return column.cast(pl.String)


def _text_filler(block: Block, names: list[str]) -> Offsets:
    def trimmed(column: pl.Series) -> pl.Series:
        return column.cast(pl.String).str.strip_chars(" \t\xa0\ufeff").fill_null("")

    rows = np.flatnonzero(trimmed(block.columns[0]).is_in(["", names[0]]).to_numpy())
    if not len(rows):
        return rows
    cells = [trimmed(column.gather(rows)) for column in block.columns]
    blank = np.logical_and.reduce([(cell == "").to_numpy() for cell in cells])
    header = np.logical_and.reduce([(c == name).to_numpy() for c, name in zip(cells, names, strict=True)])
    return np.compress(blank | header, rows)


def _null_rows(block: Block) -> Offsets:
    if not all(column.has_nulls() for column in block.columns):
        return np.empty(0, dtype=np.int64)
    return np.flatnonzero(np.logical_and.reduce([column.is_null().to_numpy() for column in block.columns]))
