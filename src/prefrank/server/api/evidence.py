"""The evidence in a request. The usual rows go straight to arrays, since a data frame costs far more."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from prefrank.core.messages import PrefrankError

if TYPE_CHECKING:
    from prefrank.personal.ranking.lookup import Lookup
    from prefrank.personal.ranking.merging import ByUser
    from prefrank.personal.ranking.ranker import Ranker

Row = dict[str, Any]
Coded = tuple["ByUser", list[str]]
"""The rows whose items the model knows, and the items that it does not."""

_SHARES = {"a": 1.0, "b": 0.0, "tie": 0.5, 1: 1.0, 0: 0.0, 0.5: 0.5}
_SECONDS_IN_A_DAY = 86_400
_UNIX_SECONDS = 1e8, 1e11
_LARGEST_NUMBER = 1e9


class _UnusualError(Exception):
    """The rows need the full reader, if only to say what is wrong with them."""


def plain_rows(rows: list[Row], lookup: "Lookup") -> Coded | None:
    """Code rows that have the roles' own names and sound values. Return None for any others."""
    keys = rows[0].keys()
    if any(row.keys() != keys or row.get("user") != rows[0].get("user") for row in rows):
        return None
    roles = keys - {"user"}
    sides = next((names for names in (("item",), ("a", "b"), ("winner", "loser")) if roles >= set(names)), ())
    try:
        names = [[_id(row[side]) for row in rows] for side in sides]
        unknown = [name for column in names for name in column if name not in lookup.item_code]
        if unknown:
            is_known = [all(name in lookup.item_code for name in own) for own in zip(*names, strict=True)]
            rows = [row for row, known in zip(rows, is_known, strict=True) if known]
        codes = [[lookup.item_code[str(row[side])] for row in rows] for side in sides]
        return _evidence(rows, roles - set(sides), sides, codes, lookup), unknown
    except _UnusualError:
        return None


def _evidence(
    rows: list[Row], others: set[str], sides: tuple[str, ...], codes: list[list[int]], lookup: "Lookup"
) -> "ByUser":
    if sides == ("item",) and (others - {"time"}) in ({"rating"}, {"weight"}, set()):
        time = [_days(row["time"]) for row in rows] if "time" in others else None
        if "rating" in others:
            return lookup.ratings(codes[0], [_number(row["rating"]) for row in rows], time)
        weight = [_number(row["weight"], above=0) for row in rows] if "weight" in others else None
        return lookup.events(codes[0], time, weight)
    if len(sides) == 2 and others == ({"outcome"} if sides[0] == "a" else set()):
        outcomes = [row.get("outcome", "a") for row in rows]
        is_sound = all(type(x) in (str, int, float) and x in _SHARES for x in outcomes)
        if is_sound and all(a != b for a, b in zip(*codes, strict=True)):
            return lookup.comparisons(codes[0], codes[1], [_SHARES[outcome] for outcome in outcomes])
    raise _UnusualError


def _id(value: object) -> str:
    if type(value) not in (str, int) or value == "":
        raise _UnusualError
    return str(value)


def _number(value: Any, above: float = -_LARGEST_NUMBER) -> float:
    if type(value) not in (int, float) or not above < value < _LARGEST_NUMBER:
        raise _UnusualError
    return float(value)


def _days(value: Any) -> float:
    if type(value) in (int, float) and _UNIX_SECONDS[0] <= value < _UNIX_SECONDS[1]:
        return float(value / _SECONDS_IN_A_DAY)
    try:
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_IN_A_DAY
    except (TypeError, ValueError):
        raise _UnusualError from None


def any_rows(rows: list[Row], ranker: "Ranker", *, of_a_known_user: bool) -> Coded:
    """Code rows in whatever form ``read`` takes."""
    from prefrank.reading import Reader

    if any(row.get("user") != rows[0].get("user") for row in rows):
        raise PrefrankError("The evidence is that of several users. Send a request for each.")
    evidence = Reader(duplicates="last").evidence([row | {"user": "visitor"} for row in rows])
    if evidence.kind == "rankings" and of_a_known_user:
        raise PrefrankError("The places of two lists do not compare. Send the whole list, without the user.")
    given, items = ranker.method._by_user(evidence), ranker._history.items
    unknown = given.items.text.filter(items.find(given.items.values) < 0).to_list()
    return ranker.method._as_kept(given.over_items(items)), unknown
