"""A shortcut past the reader for one person's plain rows, which otherwise doubles the time of their list."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from prefrank.evidence import Events, Ids, Ratings
from prefrank.personal.event_types import type_ids
from prefrank.personal.history import Crowd
from prefrank.personal.merging import ByUser, packed

_MAX_RATING = 1e9


@cache
def one_visitor() -> Ids:
    """Return a table with the one name that the reader gives to a person without an id."""
    return Ids(pl.Series("id", ["new"]))


def plain_rows(rows: Any, crowd: Crowd) -> ByUser | None:
    """Code records of a known ``item`` and perhaps a ``rating`` or an ``event``, and an ISO ``time``.

    Return None for anything else, which is then for the reader to read or to refuse.
    """
    if not (isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)):
        return None
    keys = rows[0].keys()
    is_plain = keys - {"time"} in ({"item"}, {"item", "rating"}, {"item", "event"})
    if not is_plain or any(row.keys() != keys for row in rows):
        return None
    own = {key: [row[key] for row in rows] for key in keys}
    try:
        columns: dict[str, Any] = {"item": np.array([crowd.item_code[str(x)] for x in own["item"]], np.int32)}
        if "time" in own:
            columns["time"] = np.array([_days(text) for text in own["time"]])
    except (KeyError, TypeError, ValueError):
        return None
    user, nothing = np.zeros(len(rows), np.int32), (np.zeros(2, np.int64), columns["item"][:0], np.empty(0))
    if "rating" in own:
        are_numbers = all(type(x) in (int, float) and abs(x) < _MAX_RATING for x in own["rating"])
        if not are_numbers or len(set(columns["item"])) < len(rows):
            return None
        like: ByUser = Ratings(one_visitor(), crowd.items, *nothing)
        return packed(like, user, columns | {"value": np.array(own["rating"], dtype=np.float64)})
    like = Events(one_visitor(), crowd.items, *nothing)
    if "event" in own:
        if not all(isinstance(name, str) and name.isidentifier() for name in own["event"]):
            return None
        names = tuple(sorted(set(own["event"])))
        like = Events(one_visitor(), crowd.items, *nothing, types=type_ids(names), type=user[:0])
        columns["type"] = np.array([names.index(name) for name in own["event"]], dtype=np.int32)
    return packed(like, user, columns | {"weight": np.ones(len(rows))})


def _days(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400
