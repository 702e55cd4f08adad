"""Keeping only the rows that meet some conditions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import option
from prefrank.reading.formats.table import Block, Layout, Table
from prefrank.reading.schema.forms import find_column
from prefrank.reading.schema.sample import number

Where = Mapping[str, object] | Sequence[str] | str


class Condition(NamedTuple):
    """A column's cell must be one of ``values`` or, if ``negated``, none of them."""

    column: str
    negated: bool
    values: list[str]


def conditions_of(where: Where | None) -> list[Condition]:
    """Check the conditions. Several values for one column are alternatives."""
    values: dict[tuple[str, bool], list[str]] = {}
    if isinstance(where, Mapping):
        for name, wanted in where.items():
            listed = wanted if isinstance(wanted, list | tuple | set) else [wanted]
            values[str(name), False] = ["" if value is None else str(value) for value in listed]
    else:
        for text in [where] if isinstance(where, str) else where or ():
            if not (found := re.fullmatch(r"([^=]+?)(!?)==?(.*)", str(text), re.DOTALL)):
                raise PrefrankError(f"{option('where')} takes NAME=VALUE or NAME!=VALUE, not {quoted(text)}.")
            values.setdefault((found[1].strip(), bool(found[2])), []).append(found[3].strip())
    return [Condition(*key, wanted) for key, wanted in values.items()]


class FilteredTable(Table):
    """The rows of a table that meet every condition."""

    def __init__(
        self, table: Table, layout: Layout, conditions: list[Condition], seen: dict[str, set[str]]
    ) -> None:
        """``seen`` collects the values that were matched and some that were not, to explain a misspelling."""
        vars(self).update(
            vars(table), unit=table.unit, handwritten=table.handwritten, names_first=table.names_first
        )
        self.positions = [find_column(condition.column, layout, table.name) for condition in conditions]
        self._table, self._conditions, self._seen = table, conditions, seen

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        for block in self._table.blocks(layout, [*positions, *self.positions]):
            keep = pl.repeat(True, len(block.places), eager=True)
            for condition, cells in zip(self._conditions, block.columns[len(positions) :], strict=True):
                text, seen = (
                    cells.cast(pl.String).fill_null("").str.strip_chars(),
                    self._seen[condition.column],
                )
                matches = [_equals(text, value) for value in condition.values]
                seen.update(
                    value for value, match in zip(condition.values, matches, strict=True) if match.any()
                )
                seen.update(text.unique(maintain_order=True).head(20) if len(seen) < 20 else ())
                keep &= pl.select(pl.any_horizontal(False, *matches)).to_series() != condition.negated
            columns = [column.filter(keep) for column in block.columns[: len(positions)]]
            yield Block(columns, block.places[keep.to_numpy()], block.faults)


def _equals(text: pl.Series, value: str) -> pl.Series:
    """Programs write 7 as 7.0 and true as TRUE. Nothing else is taken for equal: 007 is not 7."""
    if value.lower() in ("true", "false"):
        return text.str.to_lowercase() == value.lower()
    return text.is_in(
        [value, value.removesuffix(".0"), f"{value}.0"] if number(value) is not None else [value]
    )
