"""Ratings: one number for an item from each rater."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError, counted, note
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Ids, Rankings, Ratings, RepeatedItemError
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.vocabulary import squashed

SOLE_USER = "new"

_CONFLICTS_SHOWN = 10


def ratings_from(rows: Rows) -> Ratings | Comparisons:
    """Build ratings, in which a blank means "not rated". With categories, build the pairs within each."""
    users, user = owners(rows, "user")
    items, (item,) = rows.ids("item")
    value = rows.numbers(rows.cells("rating"), "rating", blanks=True)
    rows.leave_out(np.isnan(value), "no rating")
    if squashed(rows.roles.name("rating")) == "myrating":
        rows.leave_out(value == 0, 'a "My Rating" of 0, which reading lists write for "not rated"')
    time, category = rows.time(), rows.optional_ids("category")
    rows.settle()
    users, (user,) = only_used(users, rows.kept(user))
    items, (item,) = only_used(items, rows.kept(item))
    value, time = rows.kept(value), None if time is None else rows.kept(time)
    if category is None:
        return one_mark_each(rows, users, items, user, item, value, time)
    names, (code,) = only_used(category[0], rows.kept(category[1]))
    lists, (owner,) = Ids.encode(users.text.gather(user) + "\x1f" + names.text.gather(code))
    first = np.unique(owner, return_index=True)[1]
    marks = one_mark_each(rows, lists, items, owner, item, value, time)
    return Rankings(
        marks, users, user[first], None, None, named_after_its_column(names, rows), code[first]
    ).as_comparisons(per_list=True)


def named_after_its_column(categories: Ids, rows: Rows) -> Ids:
    """A model remembers the column of its categories, to find it again in fixtures and newer games."""
    return Ids(categories.values.alias(rows.roles.name("category")))


def owners(rows: Rows, role: str) -> tuple[Ids, Codes]:
    """Return who each row belongs to. A person's own export has no such column, and is all one user's."""
    if not rows.has(role):
        return Ids(pl.Series("id", [SOLE_USER])), np.zeros(len(rows.standing()), dtype=np.int32)
    ids, (code,) = rows.ids(role)
    return ids, code


def one_mark_each(
    rows: Rows, owners: Ids, items: Ids, owner: Codes, item: Codes, value: Floats, time: Floats | None
) -> Ratings:
    """Count rows that agree once, and settle those that conflict as the user said."""
    try:
        return Ratings.from_codes(owners, items, owner, item, value, time)
    except RepeatedItemError:
        # Leave the handler first: its traceback holds arrays as large as the evidence.
        pass
    repeated = pl.Series(owner.astype(np.int64) * len(items) + item).is_duplicated().arg_true().to_numpy()
    rule = rows.options.duplicates
    row, mark = pl.col("row"), pl.col("mark")
    table = pl.DataFrame(
        {"row": repeated, "owner": owner[repeated], "item": item[repeated], "mark": value[repeated]}
    )
    table = table.with_columns(time=0.0 if time is None else pl.Series(time[repeated]))
    # With times, the first and the last are the earliest and the latest.
    table = table if rule is None else table.sort("time", "row")
    chosen = mark.first() if rule == "first" else mark.last()
    cells = (
        table.group_by("owner", "item")
        .agg(
            row=row.first(),
            rival=row.filter(mark != mark.first()).first(),
            mark=mark.sort().mean() if rule == "mean" else chosen,
            time=(pl.col("time") if rule == "mean" else pl.col("time").filter(mark == chosen)).max(),
        )
        .sort("row")
    )
    conflicts = cells.drop_nulls("rival")
    if rule is None and conflicts.height:
        lines = [
            f"{rows.where(first, rival)}: {owners.name_some(owner[[first]])} gives "
            f"{items.name_some(item[[first]])} both {value[first]:g} and {value[rival]:g}."
            for first, rival in conflicts.select("row", "rival").head(_CONFLICTS_SHOWN).iter_rows()
        ]
        if conflicts.height > len(lines):
            lines.append(f"That is {len(lines)} of {conflicts.height:,} conflicts.")
        raise PrefrankError(
            "\n".join([*lines, f"Remove one of each, or pass {option('duplicates', 'last')}, first or mean."])
        )
    settled = (
        f", with {counted(conflicts.height, 'conflict')} settled by the {rule}" if conflicts.height else ""
    )
    note(f"Merged {counted(len(repeated) - cells.height, 'repeated row')}{settled}.")

    keep, firsts = np.ones(len(value), dtype=np.bool_), cells["row"].to_numpy()
    keep[repeated], keep[firsts] = False, True
    merged = np.searchsorted(np.flatnonzero(keep), firsts)
    value = value[keep]
    value[merged] = np.where(cells["rival"].is_null().to_numpy(), value[merged], cells["mark"].to_numpy())
    if time is not None:
        time = time[keep]
        time[merged] = cells["time"].to_numpy()
    return Ratings.from_codes(owners, items, owner[keep], item[keep], value, time)
