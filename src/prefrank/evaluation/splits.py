"""Holding out a share of the evidence. Both parts keep the tables of users and items."""

from typing import Literal, TypeVar

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import columns, option
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Rankings, Ratings
from prefrank.evidence.rows import as_datetimes, run_starts
from prefrank.numerics.groups import group_starts

Split = Literal["random", "user", "time", "last", "user-time", "rolling"]
Kind = TypeVar("Kind", bound=Evidence)

_MAX_DRAWN_FROM = 10**9 - 1
"""NumPy's limit on the total of a multivariate hypergeometric draw."""


def cut_at(evidence: Kind, day: float) -> tuple[Kind, Kind]:
    """Return the evidence from before a moment, and that from then on."""
    dated = evidence.orders if isinstance(evidence, Rankings) else evidence
    time = require_times(getattr(dated, "time", None))
    is_late = time >= day
    if is_late.all() or not is_late.any():
        first, last = np.datetime_as_string(as_datetimes(np.array([time.min(), time.max()])), "D")
        raise PrefrankError(
            f"{option('since')} leaves nothing to {'fit' if is_late.any() else 'judge'}, because the "
            f"evidence runs from {first} to {last}. Give a date between those."
        )
    return evidence.subset(~is_late), evidence.subset(is_late)  # type: ignore[return-value]


def hold_out(evidence: Kind, split: Split, share: float, random: np.random.Generator) -> tuple[Kind, Kind]:
    """Return the part to fit and the part to judge by.

    The unit that is held out is a rating, an event, a whole list, a task or a game. One user's games about
    one pair stay together, because one answer gives away the others. Without users, a cluster's games do.
    """
    if isinstance(evidence, Ratings | Events):
        held = _held(np.arange(len(evidence)), evidence.user, evidence.time, split, share, random)
    elif isinstance(evidence, Choices):
        held = _held(np.arange(len(evidence)), evidence.user, None, split, share, random)
    elif isinstance(evidence, Rankings):
        orders = evidence.orders
        user = None if evidence.user is None else evidence.user[orders.user]
        held = _held(_renumbered(orders.user), user, orders.time, split, share, random)
    else:
        weight = _held_games(evidence, split, share, random)
        return evidence.reweighted(evidence.weight - weight), evidence.reweighted(weight)
    return evidence.subset(~held), evidence.subset(held)  # type: ignore[return-value]


def _held_games(games: Comparisons, split: Split, share: float, random: np.random.Generator) -> Floats:
    if games.user is not None:
        pair = np.minimum(games.a, games.b).astype(np.int64) * len(games.items) + np.maximum(games.a, games.b)
        unit = _renumbered(games.user.astype(np.int64) * len(games) + _renumbered(pair))
    elif games.cluster is not None and split == "random":
        unit = _renumbered(games.cluster)
    elif split == "random":
        # A row that stands for many games is dealt out game by game, up to NumPy's limit on their total.
        counts = np.ceil(games.weight).clip(max=max(1, _MAX_DRAWN_FROM // len(games))).astype(np.int64)
        drawn = random.multivariate_hypergeometric(counts, _held_count(int(counts.sum()), share))
        return np.where(drawn == counts, games.weight, games.weight / counts * drawn)
    else:
        unit = np.arange(len(games))
    return games.weight * _held(unit, games.user, games.time, split, share, random, games.weight)


def _held(
    unit: Offsets,
    user: Codes | None,
    time: Floats | None,
    split: Split,
    share: float,
    random: np.random.Generator,
    weight: Floats | None = None,
) -> Flags:
    """Flag the rows to hold out. The rows of a unit, numbered from 0, stay together."""
    count = int(unit.max()) + 1
    began = np.full(count, np.inf)
    if split in ("time", "last", "user-time"):
        np.minimum.at(began, unit, require_times(time))
        if split == "time":
            return np.asarray(began[unit] >= first_of_the_latest(began[unit], share, weight))

    draw = random.permutation(count)
    if split == "random":
        return np.asarray(draw[unit] < _held_count(count, share))

    if user is None:
        raise PrefrankError(
            "A split by user needs evidence that names its users. Name the column with "
            f"{columns(user='NAME')}, or use the random split."
        )
    owner = np.empty(count, dtype=np.int32)
    owner[unit] = user
    if split != "user":
        return _latest_of_each(owner, began, share if split == "user-time" else None)[unit]
    starts = group_starts(owner, int(owner.max()) + 1)
    place = np.empty(count, dtype=np.int64)
    place[np.argsort(owner.astype(np.int64) * count + draw)] = np.arange(count)
    sizes = np.diff(starts)
    quota = np.minimum(np.floor(share * sizes + 0.5), sizes - 1)
    return np.asarray((place < (starts[:-1] + quota)[owner])[unit])


def require_times(time: Floats | None) -> Floats:
    """Refuse to split by time evidence that has none."""
    if time is None:
        raise PrefrankError(
            "A split by time needs times that differ, and this evidence has none. Name their column "
            f"with {columns(time='NAME')}, or use the random split."
        )
    return time


def first_of_the_latest(time: Floats, share: float, weight: Floats | None) -> float:
    """Return the moment from which the rows are as near to a share of the whole as their times allow."""
    moments, moment = np.unique(time, return_inverse=True)
    amounts = np.bincount(moment, weight)
    if len(amounts) < 2:
        raise PrefrankError(
            "Every row has the same time, so none is later than another. Use the random split."
        )
    later = 1 - np.cumsum(amounts)[:-1] / amounts.sum()
    return float(moments[1 + np.argmin(np.abs(later - share))])


def _latest_of_each(owner: Codes, time: Floats, share: float | None) -> Flags:
    """Cut each user's units between two moments, nearest to the share or else before the last."""
    order = np.lexsort((time, owner))
    starts, opens = group_starts(owner, int(owner.max()) + 1), run_starts([owner[order], time[order]])
    user = owner[order][opens]
    is_later = opens > starts[user]
    opens, user = opens[is_later], user[is_later]
    if not len(opens):
        raise PrefrankError(
            "No user has rows at two different times, so none is later. Use the random split."
        )
    later = starts[user + 1] - opens
    miss = np.abs(later - (share or 0) * np.diff(starts)[user])
    best = np.lexsort((later, miss.round(6), user))[run_starts([user])]
    cut = starts[1:].copy()
    cut[user[best]] = opens[best]
    held = np.empty(len(owner), dtype=np.bool_)
    held[order] = np.arange(len(owner)) >= cut[owner[order]]
    return held


def _held_count(count: int, share: float) -> int:
    return min(max(1, round(share * count)), count - 1)


def _renumbered(values: Codes | Offsets | Floats) -> Offsets:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)
