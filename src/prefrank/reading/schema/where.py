"""Keeping only the rows that meet some conditions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted, some_of
from prefrank.core.spelling import option
from prefrank.reading.formats.table import Block, Table, as_text
from prefrank.reading.schema.forms import column_named, find_column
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


def filtered(table: Table, conditions: list[Condition]) -> Table:
    """Return the rows of a table that meet every condition."""
    tested = [find_column(condition.column, table) for condition in conditions]

    def blocks(positions: Sequence[int], size: int | None) -> Iterator[Block]:
        for block in table.blocks([*positions, *tested], size):
            keep = pl.repeat(True, len(block.places), eager=True)
            for condition, cells in zip(conditions, block.columns[len(positions) :], strict=True):
                keep &= _is_among(cells, condition.values) != condition.negated
            yield block._replace(columns=block.columns[: len(positions)]).where(keep.to_numpy())

    return replace(table, blocks=blocks, consumed=table.consumed | set(tested)) if conditions else table


def check_values(tables: list[Table], condition: Condition, name: str, *, needs_all: bool) -> None:
    """Say if no row has a value that was asked for, which is usually a misspelling.

    Once an earlier file has shown that all the values exist, any one of them will do.
    """
    absent, seen = condition.values, set[str]()
    for table in tables:
        at = column_named(condition.column, table)
        for block in () if at is None else table.blocks([at], 1000):
            cells = as_text(block.columns[0]).unique()
            absent = [value for value in absent if not _is_among(cells, [value]).any()]
            seen.update(cells.drop_nulls().sort().head(10))
            if len(absent) < (1 if needs_all else len(condition.values)):
                return
    fault = f"No row of {name} has {some_of(absent[:1])} in the column {quoted(condition.column)}."
    if seen and not condition.negated:
        raise PrefrankError(f"{fault} Its values include {some_of(sorted(seen)[:10], most=10)}.")
    if seen:
        note(fault)


def _is_among(cells: pl.Series, values: list[str]) -> pl.Series:
    """Programs write 7 as 7.0 and true as TRUE. Nothing else is taken for equal: 007 is not 7."""
    spellings = [*values]
    for value in values:
        spellings += [value.removesuffix(".0"), f"{value}.0"] * (number(value) is not None)
        spellings += [value.lower(), value.upper(), value.title()] * (value.lower() in ("true", "false"))
    return as_text(cells).fill_null("").str.strip_chars().is_in(spellings)
