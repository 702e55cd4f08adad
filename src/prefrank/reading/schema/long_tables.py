"""Sheets and ballots as long tables, with a row for each filled cell."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.evidence.ids import as_column
from prefrank.reading.formats.table import Block, Layout, Table
from prefrank.reading.schema.sample import MISSING_WORDS
from prefrank.reading.schema.sheet_roles import SheetRoles

_NO_CHOICE = (*MISSING_WORDS, "skipped", "undervote", "overvote", "blank")


class _LongTable(Table):
    names_first = True

    def __init__(self, sheet: Table, layout: Layout, roles: SheetRoles, names: list[str]) -> None:
        self.name, self.unit, self.handwritten = sheet.name, sheet.unit, sheet.handwritten
        self.top = [names + ["weight"] * (roles.count is not None)]
        self.numbers_its_rows = roles.key is None
        self._sheet, self._layout, self._roles = sheet, layout, roles

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        roles = self._roles
        beside = [at for at in (roles.key, roles.count) if at is not None]
        for block in self._sheet.blocks(self._layout, [*roles.cells, *beside]):
            cells = block.columns[: len(roles.cells)]
            keys = pl.Series(block.places) if roles.key is None else block.columns[len(cells)]
            filled = self._each_once(cells, [self._filled(column) for column in cells])
            row = np.concatenate(filled)
            values = [column.gather(rows) for column, rows in zip(cells, filled, strict=True)]
            columns = [
                keys.cast(pl.String).gather(row) if self.handwritten else keys.gather(row),
                *self._item_and_value(
                    np.repeat(np.arange(len(cells)), [len(rows) for rows in filled]), values
                ),
                block.columns[-1].gather(row),
            ]
            yield Block([columns[at] for at in positions], block.places[row], block.faults)

    def _each_once(self, cells: list[pl.Series], filled: list[Offsets]) -> list[Offsets]:
        return filled

    @abstractmethod
    def _item_and_value(self, column: Offsets, values: list[pl.Series]) -> tuple[pl.Series, pl.Series]:
        """Return the two columns that the filled cells make, given the column that each stood in."""

    def _filled(self, cells: pl.Series) -> Offsets:
        if cells.dtype.is_temporal():
            raise PrefrankError(f"{self.name}: the column {quoted(cells.name)} holds dates. Remove it.")
        if cells.dtype == pl.String:
            present = cells.str.strip_chars() != ""
        else:
            present = cells.is_not_nan() if cells.dtype.is_float() else cells.is_not_null()
        return np.flatnonzero(present.fill_null(False).to_numpy())


class WideTable(_LongTable):
    """A sheet with a row for each rater and a column for each item, or the other way round."""

    def __init__(self, sheet: Table, layout: Layout, roles: SheetRoles, *, places: bool) -> None:
        owner, value = ("list", "place") if places else ("user", "rating")
        super().__init__(
            sheet, layout, roles, [*(("item", owner) if roles.rows_are_items else (owner, "item")), value]
        )
        key = ("item=" if roles.rows_are_items else "user=") + (
            "" if roles.key is None else layout.shown(roles.key)
        )
        self.description = f"wide, {key}; {'1 is best' if places else 'higher is better'}"
        self._places = places

    def _item_and_value(self, column: Offsets, values: list[pl.Series]) -> tuple[pl.Series, pl.Series]:
        labels = getattr(self._sheet, "labels", self._layout.names)
        headers = as_column(self._roles.titles or [labels[at] for at in self._roles.cells])
        kind = pl.Float64 if all(cells.dtype.is_numeric() for cells in values) else pl.String
        return headers.gather(column), pl.concat([cells.cast(kind) for cells in values])

    def _filled(self, cells: pl.Series) -> Offsets:
        rows = super()._filled(cells)
        if not self._places:
            return rows
        is_zero = (cells.gather(rows).cast(pl.String).str.contains(r"^\s*0([.,]0*)?\s*$")).to_numpy()
        if is_zero.any():
            note(f'In {self.name}, a place of 0 is read as "not ranked".')
        return np.compress(~is_zero, rows)


class BallotTable(_LongTable):
    """Ballots with a column for the first choice, one for the second, and so on."""

    def __init__(self, sheet: Table, layout: Layout, roles: SheetRoles) -> None:
        super().__init__(sheet, layout, roles, ["list", "item", "place"])
        self.description = f"ballots, best first: {', '.join(map(layout.shown, roles.cells))}"

    def _each_once(self, cells: list[pl.Series], filled: list[Offsets]) -> list[Offsets]:
        """A name that a voter ranks twice counts at its higher place."""
        names = [column.cast(pl.String).str.strip_chars() for column in cells]
        for at, mine in enumerate(names):
            for earlier in names[:at]:
                filled[at] = filled[at][~(mine == earlier).fill_null(False).to_numpy()[filled[at]]]
        return filled

    def _item_and_value(self, column: Offsets, values: list[pl.Series]) -> tuple[pl.Series, pl.Series]:
        as_text = len({cells.dtype for cells in values if len(cells)}) > 1 or self.handwritten
        items = pl.concat([cells.cast(pl.String if as_text else values[0].dtype) for cells in values])
        return items, pl.Series(column + 1.0)

    def _filled(self, cells: pl.Series) -> Offsets:
        rows = super()._filled(cells)
        words = cells.gather(rows).cast(pl.String).str.strip_chars().str.to_lowercase()
        return np.compress(~words.is_in(_NO_CHOICE).to_numpy(), rows)
