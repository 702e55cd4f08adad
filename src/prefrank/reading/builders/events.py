"""Events: a user and an item, perhaps with a time and a count."""

import numpy as np

from prefrank.evidence import Events
from prefrank.reading.builders.marks import owners
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.rows import Rows


def events_from(rows: Rows) -> Events:
    """Build events. A shop's log also has guests and returns, which say nothing of what a user takes next."""
    if rows.has("user"):
        rows.leave_out(rows.blanks("user"), "no user")
    users, user = owners(rows, "user")
    items, (item,) = rows.ids("item")
    weight = None
    if rows.has("weight"):
        weight = rows.numbers(rows.cells("weight"), "weight")
        rows.leave_out(np.nan_to_num(weight) <= 0, f"a {rows.roles.name('weight')} of 0 or less")
    time = rows.time()
    rows.settle()
    users, (user,) = only_used(users, rows.kept(user))
    items, (item,) = only_used(items, rows.kept(item))
    time, weight = (None if column is None else rows.kept(column) for column in (time, weight))
    return Events.from_codes(users, items, user, item, time, weight)
