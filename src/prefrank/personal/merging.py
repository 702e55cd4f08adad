"""Adding rows, users and items to the evidence that a ranker keeps. Only ids need a data frame."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Offsets
from prefrank.evidence import Choices, Comparisons, Events, Ids, Ratings
from prefrank.evidence.rows import run_starts
from prefrank.numerics.groups import group_of_rows, group_starts, rows_of_groups
from prefrank.personal.event_types import over_types
from prefrank.personal.features.encoding import Encoded

ByUser: TypeAlias = Ratings | Comparisons | Events | Choices
"""Evidence that names its users."""
RowArrays: TypeAlias = dict[str, NDArray[Any]]
Array = TypeVar("Array", bound=NDArray[Any])

_COLUMNS = {
    "ratings": ("item", "value", "time"),
    "events": ("time", "basket", "item", "type", "weight"),
    "comparisons": ("a", "b", "outcome", "weight"),
}


@dataclass(frozen=True, eq=False)
class Update:
    """``whole`` is all the evidence now, and ``changed`` that of the users who have new rows or are new.

    ``before`` is what those users had. Each user of the whole is at ``source`` in a list of the earlier
    users followed by the changed ones.
    """

    whole: ByUser
    changed: ByUser
    before: ByUser
    source: Offsets
    features: Encoded | None
    changed_features: Encoded | None

    @property
    def changed_count(self) -> int:
        """How many users are changed."""
        return len(users_of(self.changed))

    def spliced(self, earlier: Array, changed: Array) -> Array:
        """Return a row for each user of the whole, from one for each earlier and each changed user."""
        return np.concatenate((earlier, changed))[self.source]  # type: ignore[return-value]


def users_of(evidence: ByUser) -> Ids:
    """Return the table of users."""
    assert evidence.users is not None
    return evidence.users


def joined(known: pl.Series, more: pl.Series) -> pl.Series:
    """Put two columns of ids end to end: in the type of the first if that loses nothing, or else as text."""
    same_type = more.cast(known.dtype, strict=False)
    if same_type.cast(more.dtype, strict=False).equals(more):
        return pl.concat([known, same_type], rechunk=True)
    return pl.concat([known.cast(pl.String), more.cast(pl.String)], rechunk=True)


def extended(known: Ids, more: Ids) -> tuple[Ids, Codes, Codes]:
    """Return a table of the ids of both tables, and where those of each are in it."""
    code = known.find(more.values).copy()
    if (code >= 0).all():
        return known, np.arange(len(known), dtype=np.int32), code
    ids, (position,) = Ids.encode(joined(known.values, more.values.filter(code < 0)))
    code[code < 0] = len(known) + np.arange(np.count_nonzero(code < 0))
    return ids, position[: len(known)], position[code]


def spliced_groups(
    first: tuple[Offsets, RowArrays], second: tuple[Offsets, RowArrays], source: Offsets
) -> tuple[Offsets, RowArrays]:
    """Put two lists of groups end to end, each as its starts and its columns, and take some of the groups."""
    starts = np.concatenate((first[0], first[0][-1] + second[0][1:]))
    group, rows = rows_of_groups(starts, source)
    columns = {name: np.concatenate((column, second[1][name]))[rows] for name, column in first[1].items()}
    return group_starts(group, len(source)), columns


def of_users(evidence: ByUser, codes: Codes, users: Ids) -> ByUser:
    """Return the rows of some users under another table of ids. The code −1 gives a user without rows."""
    starts, columns = _unpacked(evidence)
    user, rows = rows_of_groups(np.append(starts, starts[-1]), np.where(codes < 0, len(starts) - 1, codes))
    return _packed(evidence, users, group_starts(user, len(users)), {n: x[rows] for n, x in columns.items()})


def spliced(earlier: ByUser, changed: ByUser, source: Offsets, users: Ids) -> ByUser:
    """Return the evidence of the users at ``source``, as ``Update`` has it."""
    groups = _unpacked(_typed_like(earlier, changed)), _unpacked(changed)
    return _packed(changed, users, *spliced_groups(*groups, source))


def merged(earlier: ByUser, later: ByUser, now: float) -> ByUser:
    """Merge evidence of one kind with the same tables of ids, in the columns of the earlier.

    Of two ratings, the later counts. Later rows without times happen ``now``, and their baskets are new ones.
    """
    (first_starts, first), (second_starts, second) = _unpacked(_typed_like(earlier, later)), _unpacked(later)
    second.setdefault("time", np.full(len(later), now))
    if "basket" in first:
        own = second.get("basket", np.zeros(len(later), dtype=np.int32))
        second["basket"] = own + first["basket"].max(initial=-1) + 1
    user = np.concatenate((group_of_rows(first_starts), group_of_rows(second_starts)))
    return packed(later, user, {name: np.concatenate((first[name], second[name])) for name in first})


def count_earlier(rows: Ratings | Events, known: Ratings | Events) -> int:
    """Count the rows that come before their user's latest known one. Both have times, and the same users."""
    assert rows.time is not None
    assert known.time is not None
    latest = np.full(len(known.users), -np.inf)
    np.maximum.at(latest, known.user, known.time)
    return int((rows.time < latest[rows.user]).sum())


def packed(like: ByUser, user: Codes, columns: RowArrays) -> ByUser:
    """Return rows in any order as evidence with the kind and ids of ``like``, sorted as ``read`` does."""
    users = users_of(like)
    if isinstance(like, Choices):
        order = np.argsort(user, kind="stable")
        return _packed(like, users, group_starts(user, len(users)), {n: x[order] for n, x in columns.items()})
    if isinstance(like, Ratings):
        keys, tie_breaks = [user, columns["item"]], [columns["time"]] if "time" in columns else []
    else:
        keys = [user, *(columns[name] for name in _COLUMNS[like.kind][:-1] if name in columns)]
        tie_breaks = [columns["weight"]]
    order = np.lexsort([*keys, *tie_breaks][::-1])
    firsts = run_starts([key[order] for key in keys])
    lasts = order[np.append(firsts[1:], len(order))[: len(firsts)] - 1]
    rows = {name: column[lasts] for name, column in columns.items()}
    if "weight" in rows:
        rows["weight"] = np.add.reduceat(columns["weight"][order], firsts)
    return _packed(like, users, group_starts(user[lasts], len(users)), rows)


def _typed_like(evidence: ByUser, other: ByUser) -> ByUser:
    if isinstance(evidence, Events) and isinstance(other, Events):
        return over_types(evidence, other)
    return evidence


def row_arrays(evidence: ByUser) -> RowArrays:
    """Return the columns that the evidence has, apart from its users."""
    columns = {name: getattr(evidence, name) for name in _COLUMNS[evidence.kind]}
    return {name: column for name, column in columns.items() if column is not None}


def _unpacked(evidence: ByUser) -> tuple[Offsets, RowArrays]:
    if isinstance(evidence, Choices):
        return _options_by_user(evidence)
    columns = row_arrays(evidence)
    if isinstance(evidence, Comparisons):
        assert evidence.user is not None
        return group_starts(evidence.user, len(users_of(evidence))), columns
    return evidence.starts, columns


def _options_by_user(choices: Choices) -> tuple[Offsets, RowArrays]:
    """A row is an option, and ``opens`` flags the first of each task."""
    assert choices.user is not None
    task = choices.task
    columns: RowArrays = {"chosen": choices.chosen, "covariates": choices.covariates}
    columns |= {"weight": choices.weight[task], "opens": np.diff(task, prepend=-1) > 0}
    columns |= {} if choices.item is None else {"item": choices.item}
    return group_starts(choices.user[task], len(users_of(choices))), columns


def _packed(like: ByUser, users: Ids, starts: Offsets, columns: dict[str, Any]) -> ByUser:
    if isinstance(like, Choices):
        opens = np.flatnonzero(columns.pop("opens"))
        columns |= {"weight": columns["weight"][opens], "user": group_of_rows(starts)[opens]}
        return replace(like, users=users, starts=np.append(opens, starts[-1]), **columns)
    if isinstance(like, Comparisons):
        none = np.empty((starts[-1], 0))
        return Comparisons(like.items, covariates=none, users=users, user=group_of_rows(starts), **columns)
    if isinstance(like, Events):
        return Events(users, like.items, starts, types=like.types, target=like.target, **columns)
    return Ratings(users, like.items, starts, **columns)
