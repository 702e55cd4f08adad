"""Ratings and rankings: a number for an item, from a rater or in a list."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted, warn
from prefrank.evidence import Ids, Rankings, Ratings, RepeatedItemError
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.rows import Rows

_CONFLICTS_SHOWN = 10


def ratings_from(rows: Rows) -> Ratings:
    """Build ratings. A blank rating means "not rated"."""
    users, (user,) = rows.ids("user")
    items, (item,) = rows.ids("item")
    value = _marks(rows, "rating")
    time = rows.time()
    rows.settle()
    users, (user,) = only_used(users, rows.kept(user))
    items, (item,) = only_used(items, rows.kept(item))
    value, time = rows.kept(value), None if time is None else rows.kept(time)
    return _one_mark_each(rows, users, items, user, item, value, time)


def rankings_from(rows: Rows) -> Rankings:
    """Build rankings. A blank place means "not ranked"."""
    lists, (owner,) = rows.ids("list" if rows.has("list") else "user")
    items, (item,) = rows.ids("item")
    place = _marks(rows, "place")
    if (place < 1).any():
        warn(
            f"{rows.where(int((place < 1).argmax()))}: a place below 1 counts as better than first. If it "
            'means "did not finish", leave it blank or give the last place.'
        )
    makers = rows.optional_ids("user") if rows.has("list") else None
    time = rows.time()
    rows.settle()
    lists, (owner,) = only_used(lists, rows.kept(owner))
    items, (item,) = only_used(items, rows.kept(item))
    users = user = None
    if makers is not None:
        users, (maker,) = only_used(makers[0], rows.kept(makers[1]))
        lists, owner, user = _lists_of_one_user(rows, lists, owner, users, maker)
    time = None if time is None else rows.kept(time)
    places = _one_mark_each(rows, lists, items, owner, item, rows.kept(place), time)
    orders = Ratings(lists, items, places.starts, places.item, -places.value, places.time)
    return Rankings(orders, users, user)


def _marks(rows: Rows, role: str) -> Floats:
    values = rows.numbers(rows.roles.columns[role][0], role, blanks=True)
    rows.leave_out(np.isnan(values), f"no {role}")
    return values


def _lists_of_one_user(
    rows: Rows, lists: Ids, owner: Codes, users: Ids, maker: Codes
) -> tuple[Ids, Codes, Codes]:
    """Return the lists, each row's list and each list's user. A shared list id is split by user."""
    both, split = np.unique(owner.astype(np.int64) * len(users) + maker, return_inverse=True)
    list_code, user = np.divmod(both, len(users))
    if len(both) == len(lists):
        return lists, owner, user.astype(np.int32)
    if len(both) == len(owner):
        raise PrefrankError(
            f"{rows.name}: each row of a list has another user in {quoted(rows.roles.name('user'))}, so "
            "nobody put two items in order. If that column is not who made the list, pass -c user=."
        )
    note("Several users share a list id, so each user's rows under it are a list of their own.")
    names = lists.text.gather(list_code) + " by " + users.text.gather(user)
    if names.n_unique() < len(names):
        names = names + " #" + pl.int_range(len(names), eager=True).cast(pl.String)
    lists, (code,) = Ids.encode(names)
    return lists, code[split], user[np.argsort(code)].astype(np.int32)


def _one_mark_each(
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
            "\n".join([*lines, "Remove one of each, or pass --duplicates last, first or mean."])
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
