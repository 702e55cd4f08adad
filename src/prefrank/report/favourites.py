"""What one user's own evidence says of them, in a few rows."""

from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Floats
from prefrank.evidence import Comparisons, Events, Ids, Ratings
from prefrank.evidence.rows import as_datetimes
from prefrank.personal.ranking.history import History, wins_and_games
from prefrank.personal.ranking.merging import ByUser, of_users
from prefrank.personal.timeline import has_clock

MOST_FAVOURITES = 8
MOST_OTHERS = 3


class Group(NamedTuple):
    """Some of a user's items under a heading, each with a few words on what the user did with it."""

    heading: str
    rows: list[tuple[int, str]]


class Favourites:
    """A model that an earlier release saved has no ``evidence``, and knows only who met which items."""

    def __init__(self, evidence: ByUser | None, history: History) -> None:
        self._evidence, self._history = evidence, history
        self._is_dated = isinstance(evidence, Events) and has_clock(evidence)
        # The places of a ranking are kept as negative ratings, which would puzzle a reader.
        self._has_marks = isinstance(evidence, Ratings) and bool((evidence.value >= 0).any())

    def of(self, user: int) -> list[Group]:
        """Return the groups that have rows. A user whom the model does not know has none."""
        evidence, users = self._evidence, self._history.users
        if user >= len(users):
            return []
        if evidence is None:
            items = self._by(self._history.items_of(user))[:MOST_FAVOURITES]
            groups = [Group("Some of their items", [(int(item), "") for item in items])]
        else:
            own = of_users(evidence, np.array([user], np.int32), Ids(users.values[user : user + 1]))
            if isinstance(own, Ratings):
                groups = self._rated(own)
            else:
                groups = self._taken(own) if isinstance(own, Events) else self._compared(own)
        return [group for group in groups if group.rows]

    def _rated(self, own: Ratings) -> list[Group]:
        ratings = dict(zip(own.item.tolist(), own.value.tolist(), strict=True))
        words = {item: f"rated {rating:g}" * self._has_marks for item, rating in ratings.items()}
        lately = 0 * own.value if own.time is None else own.time
        groups = self._both_ends(own.item, own.value, lately, words)
        if len(own) > MOST_FAVOURITES and np.ptp(lately) > 0:
            latest = self._by(own.item, lately)[:MOST_OTHERS].tolist()
            groups.append(Group("Rated last", [(item, words[item]) for item in latest]))
        return groups

    def _compared(self, own: Comparisons) -> list[Group]:
        wins, games = wins_and_games(own)
        items = np.flatnonzero(games).astype(np.int32)
        words = {int(item): f"chosen {wins[item]:g} of {games[item]:g}" for item in items}
        return self._both_ends(items, (wins[items] + 1) / (games[items] + 2), games[items], words)

    def _taken(self, own: Events) -> list[Group]:
        items, row = np.unique(own.item, return_inverse=True)
        counts, latest = np.bincount(row, own.weight, len(items)).astype(np.float64), np.zeros(len(items))
        if own.time is not None:
            latest[row] = own.time  # The rows are in order of time, so an item's last one stays.
        days = np.datetime_as_string(as_datetimes(latest), "D") if self._is_dated else [""] * len(items)
        words = {
            int(item): ", ".join(filter(None, (f"×{count:,g}" * bool(count != 1), day)))
            for item, count, day in zip(items, counts, days, strict=True)
        }
        shown = self._by(items, counts, latest)[:MOST_FAVOURITES].tolist()
        groups = [Group("Took most" if own.time is None else "Took last", [(i, words[i]) for i in shown])]
        if len(items) > MOST_FAVOURITES:
            occasions = np.bincount(row).astype(np.float64)
            habits = self._by(items[occasions > 1], occasions[occasions > 1])[:MOST_OTHERS].tolist()
            groups.append(Group("Came back to most often", [(item, words[item]) for item in habits]))
        return groups

    def _both_ends(self, items: Codes, merit: Floats, weight: Floats, words: dict[int, str]) -> list[Group]:
        """Split at the middle of the user's own range, so that no item is at both ends."""
        if not len(items):
            return []
        high = merit >= merit.min() / 2 + merit.max() / 2
        best = self._by(items[high], weight[high], merit[high])[:MOST_FAVOURITES]
        worst = self._by(items[~high], weight[~high], -merit[~high])[:MOST_OTHERS]
        ends = ("Their items, all level" if high.all() else "Liked most", best), ("Liked least", worst)
        return [Group(heading, [(item, words[item]) for item in end.tolist()]) for heading, end in ends]

    def _by(self, items: Codes, *keys: Floats) -> Codes:
        """Put the highest first, by the last key first. Of equals, a reader will know the popular ones."""
        return items[np.lexsort([-key for key in (self._history.user_counts[items], *keys)])]
