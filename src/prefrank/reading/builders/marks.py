"""Ratings: one number for an item from each rater."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted, warn
from prefrank.core.spelling import option
from prefrank.evidence import Ids, Rankings, Ratings, RepeatedItemError
from prefrank.reading.builders.groups import (
    Coded,
    as_fields,
    combined,
    describing_ids,
    kept_ids,
    owners,
    varies_within,
)
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.forms import MisreadError, option_for
from prefrank.reading.schema.vocabulary import squashed

_CONFLICTS_SHOWN = 10
_ROWS_SEARCHED = 20_000
_CODES_FOR_NO_MARK = (-1, -9, -99, -999)


def ratings_from(rows: Rows) -> Ratings | Rankings:
    """Build ratings, in which a blank means "not rated". Marks for several questions make a list for each."""
    users, items = owners(rows, "user"), owners(rows, "item")
    value = _marks(rows)
    described = describing_ids(rows, users if rows.has("user") else None)
    keys = {role: coded for role, coded in described.items() if role != "user"}
    if rows.has("list"):
        is_optional = rows.width("list") == 1 and "list" not in rows.roles.form.needed
        lists = rows.optional_ids("list") if is_optional else owners(rows, "list")
        keys |= {"list": lists} if lists else {}
    if rows.has("user") and keys.keys() <= rows.roles.guessed and not _needs_keys(rows, users, items, keys):
        keys = {}
    time = rows.time()
    rows.settle()
    list_ids, owner = kept_ids(rows, combined([users] * (rows.has("user") or not keys) + [*keys.values()]))
    item_ids, item = kept_ids(rows, items)
    value = rows.kept(value)
    marks = one_mark_each(rows, list_ids, item_ids, owner, item, value, rows.kept(time))
    put_order_in_words(rows, list_ids, item_ids, owner, item, value, "higher")
    rows.other_way = rows.example and f"If lower is better, use {_for_lower(rows)}."
    return Rankings(marks, better_marks="higher", **as_fields(rows, described, owner)) if keys else marks


def _for_lower(rows: Rows) -> str:
    roles = rows.roles
    if roles.shape:
        return option("places", True) if roles.shape == "sheet" else "the role place for the scores"
    as_places = option_for(roles.table, place=roles.columns["rating"])
    return as_places if "rating" in roles.guessed else f"{as_places} instead"


def _marks(rows: Rows) -> Floats:
    """Return the marks, and leave out the numbers that only stand for "no mark"."""
    value = rows.total("rating")
    if squashed(rows.roles.name("rating")) == "myrating":
        rows.leave_out(value == 0, 'a "My Rating" of 0, which reading lists write for "not rated"')
    lowest = np.fmin.reduce(value, initial=0)
    if lowest in _CODES_FOR_NO_MARK and not ((value > lowest) & (value < 0)).any() and np.nanmax(value) >= 4:
        # With a 0 beside it, the scale may really start at −1.
        is_apart = lowest < -1 or not (value == 0).any()
        remedy = option("where", f"{rows.roles.name('rating')}!=-1")
        fate = "are left out" if is_apart else f"count as the lowest, unless you pass {remedy}"
        warn(
            f"{rows.where(int((value == lowest).argmax()))}: {lowest:g} is the only negative mark, as a code "
            f"for a failed one would be. Such rows ({(value == lowest).sum():,}) {fate}."
        )
        rows.spoil((value == lowest) & is_apart)
    return value


def put_order_in_words(
    rows: Rows, lists: Ids, items: Ids, owner: Codes, item: Codes, value: Floats, better: str
) -> None:
    """Describe the best and the worst of the first list that has an order."""
    for code in list(dict.fromkeys(owner[:_ROWS_SEARCHED].tolist()))[:50]:
        own = np.flatnonzero(owner[:_ROWS_SEARCHED] == code)
        high, low = int(own[value[own].argmax()]), int(own[value[own].argmin()])
        ends = (high, low) if better == "higher" else (low, high)
        if high != low:
            best, worst = (f"{items.name_some(item[[row]])} ({value[row]:g})" for row in ends)
            role = next((role for role in ("list", "user", "prompt") if rows.has(role)), "")
            is_named = role and role != rows.roles.table.numbered
            whose = f"{'in' if role == 'list' else 'for'} {quoted(lists.text[code])}, " if is_named else ""
            reason = "" if rows.roles.shape == "ballots" else f", as {better} is better"
            rows.put_in_words(f"{whose}{best} is ahead of {worst}{reason}", *ends)
            return


def _needs_keys(rows: Rows, users: Coded, items: Coded, keys: dict[str, Coded]) -> bool:
    """Whether guessed columns split the marks. Personal methods are better served by whole ratings."""
    standing, family = rows.standing(), rows.request.family
    if not any(varies_within(items[1], code, standing).any() for _, code in keys.values()):
        return False
    cell = users[1][standing].astype(np.int64) * len(items[0]) + items[1][standing]
    splits_a_user = any(varies_within(users[1], code, standing).any() for _, code in keys.values())
    return family == "leaderboard" or len(np.unique(cell)) < len(cell) or not (family or splits_a_user)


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
    rule = rows.request.duplicates
    rows.may_lack_a_key = rule is None and len(repeated) > max(_CONFLICTS_SHOWN, len(value) / 100)
    row, mark = pl.col("row"), pl.col("mark")
    cell = {"owner": owner[repeated], "item": item[repeated], "mark": value[repeated]}
    table = pl.DataFrame(cell | {"row": repeated, "time": 0.0 if time is None else time[repeated]})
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
        if key := rows.roles.missing_key:
            raise PrefrankError(
                f"{lines[0]} Those rows are in different lists. Add {option_for(rows.roles.table, list=key)}."
            )
        remedy = f"Remove one of each, or pass {option('duplicates', 'last')}, first or mean."
        if rows.has("place") and 10 * conflicts.height > max(len(value), 10):
            raise MisreadError(f"{lines[0]} That is one of {conflicts.height:,} conflicts.", remedy)
        raise PrefrankError("\n".join([*lines, remedy]))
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
