"""The sheet with a row for each rater and a column for each item, as a long table."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from prefrank.arrays import Offsets
from prefrank.evidence.ids import as_column
from prefrank.messages import PrefrankError, quoted, some_of, warn
from prefrank.reading.table import Block, Layout, Table
from prefrank.reading.vocabulary import squashed

_SUMMARIES = {"total", "totals", "sum", "mean", "average", "avg", "median"}


class WideTable(Table):
    """The filled cells of a wide sheet, in the columns ``user, item, rating``."""

    names_first = True

    def __init__(self, sheet: Table, layout: Layout, rater: int) -> None:
        self.name, self.unit, self.handwritten = sheet.name, sheet.unit, sheet.handwritten
        self.top = [["user", "item", "rating"]]
        self._sheet, self._layout, self._rater = sheet, layout, rater
        self._items = [at for at in range(len(layout.names)) if at != rater]
        if not self._items:
            raise PrefrankError(f"{self.name} has one column. A wide sheet needs a column for each item too.")
        raters = [row[rater] for row in sheet.top[layout.start :] if len(row) > rater]
        if summaries := [name for name in layout.names + raters if squashed(name) in _SUMMARIES]:
            warn(
                f"{self.name}: {some_of(summaries, len(summaries))} is read as an item or a rater. If it is "
                "a summary of the others, remove it."
            )

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        labels = getattr(self._sheet, "labels", self._layout.names)
        items = as_column(labels[at] for at in self._items)
        for block in self._sheet.blocks(self._layout, [self._rater, *self._items]):
            raters, *marks = block.columns
            kind = pl.Float64 if all(column.dtype.is_numeric() for column in marks) else pl.String
            filled = [self._filled(column) for column in marks]
            row = np.concatenate(filled)
            columns = [
                raters.gather(row),
                items.gather(np.repeat(np.arange(len(items)), [len(rows) for rows in filled])),
                pl.concat([mark.gather(rows).cast(kind) for mark, rows in zip(marks, filled, strict=True)]),
            ]
            yield Block([columns[at] for at in positions], block.places[row], block.faults)

    def _filled(self, marks: pl.Series) -> Offsets:
        if marks.dtype.is_temporal():
            raise PrefrankError(f"{self.name}: the column {quoted(marks.name)} holds dates. Remove it.")
        if marks.dtype == pl.String:
            present = marks.str.strip_chars() != ""
        else:
            present = marks.is_not_nan() if marks.dtype.is_float() else marks.is_not_null()
        return np.flatnonzero(present.fill_null(False).to_numpy())
