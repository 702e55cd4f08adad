"""Events: a user and an item, perhaps with a time, a count, a type and a basket."""

from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags
from prefrank.core.messages import counted, note
from prefrank.evidence import Events, Ids
from prefrank.evidence.rows import as_dates
from prefrank.reading.builders.groups import Coded, combined, kept_ids, owners
from prefrank.reading.cells.dates import LARGEST_POSITION
from prefrank.reading.cells.labels import encode
from prefrank.reading.cells.rows import Rows


def events_from(rows: Rows) -> Events:
    """Build events. A shop's log also has guests, who are left out, and returns, which get a type."""
    owner = "basket" if rows.has("basket") and not rows.has("user") else "user"
    if rows.has(owner):
        rows.leave_out(rows.blanks(owner), f"no {owner}")
    users, items = owners(rows, owner), owners(rows, "item")
    types, baskets = _types(rows), _baskets(rows, users)
    weight = None
    if rows.has("weight"):
        weight = rows.numbers(rows.cells("weight"), "weight")
        rows.leave_out(weight == 0, f"a {rows.roles.name('weight')} of 0")
        if (returned := (weight < 0) & rows.standing()).any():
            types, weight = _with_returns(rows, types, returned), np.abs(weight)
    time = rows.time()
    rows.settle()
    time, weight = rows.kept(time), rows.kept(weight)
    (user_ids, user), (item_ids, item) = kept_ids(rows, users), kept_ids(rows, items)
    who = user_ids.name_some(user[:1]) if rows.has(owner) else "the user"
    day = 0 if time is None else time[0]
    when = f", on {as_dates(np.floor([day]))[0]}" if LARGEST_POSITION < abs(day) < 1e5 else ""
    rows.put_in_words(f"{who} took {item_ids.name_some(item[:1])}{when}", 0)
    more: dict[str, Any] = {"basket": kept_ids(rows, baskets)[1] if baskets else None}
    if types:
        more["types"], more["type"] = kept_ids(rows, types)
    return Events.from_codes(user_ids, item_ids, user, item, time, weight, **more)


def _types(rows: Rows) -> Coded | None:
    """A blank type is a fault, since without the column a dislike would count for its item."""
    if not rows.has("event") or rows.blanks("event").all():
        return rows.optional_ids("event")
    if (rows.blanks("event") & rows.standing()).any():
        rows.offer_to_switch_off("event")
    return owners(rows, "event")


def _baskets(rows: Rows, users: Coded) -> Coded | None:
    """A basket is keyed within its user, since some logs number each user's orders from 1."""
    if not rows.has("basket"):
        return None
    if not rows.has("user"):
        return users
    ids, (code,) = encode(rows.labels("basket"))
    if (blank := (code < 0) & rows.standing()).any():
        # A log of views and purchases has an order only beside a purchase, so each other row stands alone.
        code = np.where(blank, len(ids) + np.cumsum(blank) - 1, code).astype(np.int32)
        ids = Ids.numbered(len(ids) + int(blank.sum()), "")
    return combined([users, (ids, code)])


def _with_returns(rows: Rows, types: Coded | None, returned: Flags) -> Coded:
    note(
        f"A negative {rows.roles.name('weight')} is read as a return: {counted(int(returned.sum()), 'row')}, "
        f"the first at {rows.where(int(returned.argmax()))}."
    )
    names = pl.Series(["purchase"]) if types is None else types[0].text
    ids, (code, (of_return,)) = Ids.encode(names, pl.Series(["return"]))
    return ids, np.where(returned, of_return, code[0] if types is None else code[types[1]]).astype(np.int32)
