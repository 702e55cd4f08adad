"""Star ratings of a catalogue with long-tailed popularity, at any scale."""

import numpy as np

from prefrank.evidence import Ids, Ratings
from prefrank.numerics.threads import spans

_TASTES = 8
_SHARE_FROM_OWN_GENRE = 0.4
_ROWS_AT_ONCE = 1_000_000


def simulate_shop(users: int, items: int, ratings: int, *, seed: int = 0) -> Ratings:
    """Return this many ratings from 1 to 5, by users who differ in taste, activity and harshness.

    An item's popularity falls as a power of its rank, and users lean toward a genre of their own.
    """
    if ratings > users * items // 2:
        raise ValueError("At most half of the cells can be rated.")
    rng = np.random.default_rng(seed)
    activity = np.cumsum(rng.lognormal(0, 1, users))
    popularity = np.cumsum((np.arange(items) + 30.0) ** -1.2)
    genre = rng.integers(_TASTES, size=users)
    cells = np.empty(0, dtype=np.int64)
    while len(cells) < ratings:
        count = (ratings - len(cells)) * 5 // 4 + 100
        user = np.searchsorted(activity, np.sort(rng.random(count)) * activity[-1])
        item = np.searchsorted(popularity, rng.random(count) * popularity[-1])
        in_genre = np.minimum(item - item % _TASTES + genre[user], items - 1)
        item = np.where(rng.random(count) < _SHARE_FROM_OWN_GENRE, in_genre, item)
        cells = np.sort(np.concatenate((cells, user * items + item)))
        cells = cells[np.diff(cells, prepend=-1) > 0]
    cells = np.delete(cells, rng.choice(len(cells), len(cells) - ratings, replace=False))
    user, item = np.divmod(cells, items)

    genres = np.eye(_TASTES)
    tastes = rng.normal(0, 0.45, (users, _TASTES)) + 0.4 * genres[genre]
    traits = rng.normal(0, 0.45, (items, _TASTES)) + genres[np.arange(items) % _TASTES]
    liking = rng.normal(0, 0.5, items)[item] + rng.normal(0, 0.4, users)[user] + rng.normal(0, 0.6, ratings)
    for rows in spans(ratings, _ROWS_AT_ONCE):
        liking[rows] += np.einsum("rk,rk->r", tastes[user[rows]], traits[item[rows]])
    stars = np.clip(np.rint(3.3 + liking), 1, 5)
    item_code = rng.permutation(items)[item]
    return Ratings.from_codes(Ids.numbered(users, "u"), Ids.numbered(items, "i"), user, item_code, stars)
