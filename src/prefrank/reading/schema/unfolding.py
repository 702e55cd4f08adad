"""Giving a row to each entry of a table that holds a whole list or task in one row."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.table import Block, Table, as_text, blocks_of
from prefrank.reading.schema.forms import Claims, Roles, forms_with
from prefrank.reading.schema.sample import Sample, claimed, number
from prefrank.reading.schema.vocabulary import columns_for

_OWN_ROLES = ("user", "item", "list", "rating", "place", "task", "chosen")
Entries = tuple[Offsets, dict[str, pl.Series]]
"""The row that each entry comes from, and the entries' own columns, by role or by attribute."""


def unfolded(
    table: Table,
    sources: Sequence[int],
    unfold: Callable[[list[pl.Series]], Entries],
    carried: Claims,
    numbered: str,
    shape: str,
    description: str,
) -> Roles:
    """``unfold`` takes the columns at ``sources``. The rows' numbers get any role in ``numbered``."""
    carried = {role: found for role, found in carried.items() if found}
    beside = list(dict.fromkeys(claimed(carried)))
    whole = table.head([*sources, *beside])
    row, own = unfold(whole.columns[: len(sources)])
    if numbered:
        own[numbered] = pl.Series(whole.places[row]).cast(pl.String if table.is_text else pl.Int64)
    order = np.argsort(row, kind="stable")
    columns = [cells.gather(row[order]) for cells in whole.columns[len(sources) :]]
    columns += [cells.gather(order) for cells in own.values()]
    names = [table.shown(at) for at in beside] + list(own)
    claims = {role: [beside.index(at) for at in found] for role, found in carried.items()}
    claims |= {role: [len(beside) + nth] for nth, role in enumerate(own) if role in _OWN_ROLES}
    forms = [form for form in forms_with(claims) if set(form.needed) <= claims.keys()]
    if not forms:
        raise PrefrankError(
            f"{table.name} is read as {description}, which cannot also have {', '.join(carried)}."
        )
    description += "".join(f", {role}={table.shown(at)}" for role, found in carried.items() for at in found)
    blocks = blocks_of(Block(columns, whole.places[row[order]], whole.faults))
    unused = [table.shown(at) for at in table.unused([*sources, *beside])]
    long = Table(table.name, names, blocks, table.unit, is_text=table.is_text, numbered=numbered)
    return Roles(forms[0], replace(long, description=description, left_behind=unused), claims, shape=shape)


def filled_rows(cells: pl.Series, blanks: Sequence[str] = ("",)) -> Offsets:
    """Return the rows whose cell is none of these words."""
    if cells.dtype.is_numeric():
        return np.flatnonzero(cells.cast(pl.Float64).is_not_nan().fill_null(False).to_numpy())
    return np.flatnonzero(
        ~as_text(cells).fill_null("").str.strip_chars().str.to_lowercase().is_in(blanks).to_numpy()
    )


def stacked(columns: Sequence[pl.Series], rows: Sequence[Offsets]) -> pl.Series:
    """Return these rows of each column, one column after another, in a type that suits them all."""
    parts = [cells.gather(own) for cells, own in zip(columns, rows, strict=True)]
    kinds = {part.dtype for part in parts if part.null_count() < len(part)}
    if all(kind.is_numeric() for kind in kinds):
        kind = pl.Int64 if all(kind.is_integer() for kind in kinds) else pl.Float64
        return pl.concat([part.cast(kind) for part in parts])
    return pl.concat(map(as_text, parts))


def column_of_entries(rows: Sequence[Offsets]) -> Offsets:
    """Return which column each of the ``stacked`` cells came from."""
    return np.repeat(np.arange(len(rows)), [len(each) for each in rows])


def count_column(sample: Sample, fixed: Claims) -> list[int]:
    """Return the column that says how many people gave each row. A slip in it is then a bad row."""
    named = columns_for("weight", sample.names)
    counts = [
        at
        for at in named
        if 2 * sum(number(x) is not None for x in sample[at].filled) > len(sample[at].filled)
    ]
    return fixed.get("weight", counts[:1])
