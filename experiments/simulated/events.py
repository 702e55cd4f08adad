"""A log of what users take, one item after another, at any scale."""

from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Offsets
from prefrank.evidence import Events, Ids

GENRES = 8

_DAYS = 200
_FIRST_DAY = 19_000


class SimulatedLog(NamedTuple):
    """The events, and for each item the one that follows it in its series, and its genre."""

    events: Events
    sequel: Offsets
    genre: Offsets


def simulate_events(
    users: int,
    items: int,
    length: int,
    *,
    sequels: float = 0.5,
    repeats: float = 0.0,
    seed: int = 0,
    items_seed: int | None = None,
) -> SimulatedLog:
    """Give each user about ``length`` events, on days of a real clock.

    A step takes the sequel of the last item with the chance ``sequels``, and an earlier item again with the
    chance ``repeats``. Otherwise it takes an item of the user's genre, by long-tailed popularity. The ids
    of the items are shuffled, so they say nothing of any of this. One ``items_seed`` gives one shuffle.
    """
    rng = np.random.default_rng(seed)
    in_genre = items // GENRES
    popularity = np.cumsum((np.arange(in_genre) + 10.0) ** -0.8)
    genre, everybody = rng.integers(GENRES, size=users), np.arange(users)
    taken = np.zeros((2 * length, users), dtype=np.int64)
    for step, draw in enumerate(rng.random(taken.shape)):
        taken[step] = genre + GENRES * np.searchsorted(popularity, rng.random(users) * popularity[-1])
        if step:
            taken[step] = np.where(
                draw < sequels, (taken[step - 1] + GENRES) % (GENRES * in_genre), taken[step]
            )
            taken[step] = np.where(
                draw > 1 - repeats, taken[rng.integers(step, size=users), everybody], taken[step]
            )
    turn, user = np.nonzero(np.arange(len(taken))[:, None] < rng.integers(2, 2 * length - 1, size=users))
    if not repeats:
        firsts = np.unique(user * items + taken[turn, user], return_index=True)[1]
        turn, user = turn[firsts], user[firsts]
    day = _FIRST_DAY + np.sort(rng.random(taken.shape), axis=0) * _DAYS
    code = (rng if items_seed is None else np.random.default_rng(items_seed)).permutation(items)
    ids = Ids.numbered(users, "u"), Ids.numbered(items, "i")
    events = Events.from_codes(*ids, user, code[taken[turn, user]], day[turn, user])
    place = np.argsort(code)
    return SimulatedLog(events, code[(place + GENRES) % (GENRES * in_genre)], place % GENRES)
