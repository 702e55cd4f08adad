"""A table of options that nobody has chosen among, such as products whose shares are wanted."""

from typing import NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError, quoted, some_of
from prefrank.evidence import Ids
from prefrank.evidence.choices import Attribute
from prefrank.reading.builders.choices import attribute_of
from prefrank.reading.builders.groups import combined, kept_ids, owners
from prefrank.reading.cells.rows import Rows


class OptionTable(NamedTuple):
    """A row for each option, in the table's own order. ``task`` numbers its sets, if it has several."""

    own: pl.DataFrame
    covariates: Floats
    item: Codes | None
    task: Codes | None
    user: pl.Series | None


def options_from(rows: Rows, attributes: tuple[Attribute, ...], items: Ids | None) -> OptionTable:
    """Code the options as a model knows them. An item or a level that it does not know is a fault."""
    cells = [
        attribute_of(rows, each.name, nth, is_text=bool(each.levels)) for nth, each in enumerate(attributes)
    ]
    for attribute, column in zip(attributes, cells, strict=True):
        unknown = column.filter(~column.is_in(attribute.levels)) if attribute.levels else column[:0]
        if len(unknown):
            raise PrefrankError(
                f"{rows.where(int(column.index_of(unknown[0]) or 0))}: the model knows no {attribute.name} "
                f"{quoted(unknown[0])}. It knows {some_of(attribute.levels, len(attribute.levels), 20)}."
            )
    item = None
    if items is not None:
        named, code = owners(rows, "item")
        item = np.append(items.find(named.values), -1).astype(np.int32)[code]
        rows.flag(item < 0, lambda row: f"the model knows no item {named.name_some(code[[row]])}")
    users = rows.optional_ids("user")
    tasks = combined([*filter(None, [users]), owners(rows, "task")]) if rows.has("task") else None
    own, keep = rows.own_columns(), rows.standing()
    rows.settle()
    matrix = np.hstack([np.empty((len(keep), 0)), *map(Attribute.columns, attributes, cells)])
    return OptionTable(
        own.filter(keep),
        matrix[keep],
        None if item is None else item[keep],
        None if tasks is None else kept_ids(rows, tasks)[1],
        None if users is None else users[0].take(users[1][keep]),
    )
