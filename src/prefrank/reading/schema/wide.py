"""The sheet with a row for each rater and a column for each item, or the other way round, as a long table."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError, quoted
from prefrank.evidence.ids import as_column
from prefrank.reading.formats.table import Block, Layout, Table
from prefrank.reading.schema.wide_roles import WideRoles


class WideTable(Table):
    """The filled cells of a wide sheet, in the columns ``user, item, rating``."""

    names_first = True

    def __init__(self, sheet: Table, layout: Layout, roles: WideRoles) -> None:
        self.name, self.unit, self.handwritten = sheet.name, sheet.unit, sheet.handwritten
        self.top = [["item", "user", "rating"] if roles.rows_are_items else ["user", "item", "rating"]]
        self.description = roles.describe(layout)
        self._sheet, self._layout, self._roles = sheet, layout, roles

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        labels, key = getattr(self._sheet, "labels", self._layout.names), self._roles.key
        headers = as_column(labels[at] for at in self._roles.marks)
        for block in self._sheet.blocks(self._layout, [*self._roles.marks, *([] if key is None else [key])]):
            marks = block.columns[: len(headers)]
            keys = pl.Series(block.places) if key is None else block.columns[-1]
            kind = pl.Float64 if all(column.dtype.is_numeric() for column in marks) else pl.String
            filled = [self._filled(column) for column in marks]
            row = np.concatenate(filled)
            columns = [
                keys.cast(pl.String).gather(row) if self.handwritten else keys.gather(row),
                headers.gather(np.repeat(np.arange(len(headers)), [len(rows) for rows in filled])),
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
