"""A table of options that nobody has chosen among, such as products whose shares are wanted."""

from typing import NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.core.spelling import columns
from prefrank.evidence import Ids
from prefrank.evidence.choices import NONE, Attribute, are_blank
from prefrank.numerics.groups import group_starts
from prefrank.reading.builders.choices import attribute_of
from prefrank.reading.builders.groups import combined, kept_ids, owners
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.sample import claimed
from prefrank.reading.schema.vocabulary import columns_for, is_id


class OptionTable(NamedTuple):
    """A row for each option, in the table's own order. ``task`` numbers its sets, if it has several."""

    own: pl.DataFrame
    covariates: Floats
    item: Codes | None
    task: Codes | None
    user: pl.Series | None

    def sets(self) -> tuple[Offsets, Offsets]:
        """Return the rows sorted into sets, and where each set starts. Without tasks, a user has one set."""
        key = np.zeros(len(self.own), dtype=np.int32) if self.task is None else self.task
        if self.task is None and self.user is not None:
            key = Ids.encode(self.user)[1][0]
        if (np.bincount(key) == 1).any():
            raise PrefrankError(
                "A line-up has only one option, whose share can only be 1. Give each task, or each user, "
                "two or more."
            )
        return np.argsort(key, kind="stable"), group_starts(key, 0)

    def with_shares(self, order: Offsets, shares: Floats) -> pl.DataFrame:
        """Return the table's own columns and ``share``, from shares in the order that ``sets`` gave."""
        own = self.own.rename({"share": "option_share"}, strict=False)
        return own.with_columns(share=shares[np.argsort(order)])


def options_from(rows: Rows, attributes: tuple[Attribute, ...], items: Ids | None) -> OptionTable:
    """Code the options as a model knows them. An item or a level that it does not know is a fault."""
    given = [each for each in attributes if each != NONE]
    cells = [attribute_of(rows, each.name, nth, is_text=bool(each.levels)) for nth, each in enumerate(given)]
    if cells:
        is_none = are_blank(cells)
        if items is None and NONE not in attributes:
            rows.flag(is_none.to_numpy(), 'the option is blank, and the survey had no "none" option')
        gaps = [each.name for each, x in zip(given, cells, strict=True) if (x.is_null() & ~is_none).any()]
        if gaps:
            warn(f"{rows.name} has a blank {some_of(gaps)}, which is taken as 0 or the first level.")
        cells += [is_none] * (NONE in attributes)
    for attribute, column in zip(attributes, cells, strict=True):
        unknown = column.filter(~column.is_in(attribute.levels)) if attribute.levels else column[:0]
        if len(unknown):
            raise PrefrankError(
                f"{rows.where(int(column.index_of(unknown[0]) or 0))}: the model knows no {attribute.name} "
                f"{quoted(unknown[0])}. It knows {some_of(attribute.levels, most=20)}."
            )
    own, item, found_item = rows.own_columns(), None, []
    if items is not None:
        if rows.has("item"):
            named = rows.labels("item").column()
        else:
            named = _column_of(items, own.drop(list(rows.roles.covariates), strict=False), rows.name)
            found_item = [named.name]
        item = items.find(named)
        rows.flag(item < 0, lambda row: f"the model knows no item {quoted(named[row] or '')}")
    users = rows.optional_ids("user")
    taken = [*found_item, *(rows.roles.table.shown(at) for at in claimed(rows.roles.columns))]
    keys = [x.name for x in own if is_id(x.name) and x.name not in taken and x.is_duplicated().all()]
    if keys and not (rows.has("task") and users):
        warn(
            f"{rows.name} has {some_of(keys)}, which is not used. For several line-ups, or for a "
            f"user's own shares, pass {columns(task='NAME')} or {columns(user='NAME')}."
        )
    tasks = combined([*filter(None, [users]), owners(rows, "task")]) if rows.has("task") else None
    keep = rows.standing()
    rows.settle()
    said = [rows.roles.describe(), *(f"item={name}" for name in found_item)]
    note(f"Read {counted(int(keep.sum()), 'option')} from {rows.name} ({', '.join(filter(None, said))}).")
    matrix = np.hstack([np.empty((len(keep), 0)), *map(Attribute.columns, attributes, cells)])
    return OptionTable(
        own.filter(keep),
        matrix[keep],
        None if item is None else item[keep],
        None if tasks is None else kept_ids(rows, tasks)[1],
        None if users is None else users[0].take(users[1][keep]),
    )


def _column_of(items: Ids, own: pl.DataFrame, where: str) -> pl.Series:
    """Return the column that names the most known items. Of equals, the one that is headed as an item."""
    known = {name: int((items.find(own[name]) >= 0).sum()) for name in own.columns}
    best = [name for name, count in known.items() if count == max(known.values()) > 0]
    best = [best[at] for at in columns_for("item", best)] or best
    if len(best) != 1:
        raise PrefrankError(
            f"{where} must have one column of the model's items, such as {items.name_some(np.arange(1))}. "
            f"Name it with {columns(item='NAME')}."
        )
    return own[best[0]]
