"""What one user's own evidence says of them, in a few rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Floats
from prefrank.evidence import Choices, Comparisons, Events, Ids, Ratings
from prefrank.evidence.rows import as_datetimes
from prefrank.personal.event_types import roles_of_rows
from prefrank.personal.history import History, wins_and_games
from prefrank.personal.merging import of_users
from prefrank.personal.popularity import has_clock

MAX_FAVOURITES = 8
MAX_OTHERS = 3


class Group(NamedTuple):
    """Some of a user's items under a heading, each with a few words on what the user did with it."""

    heading: str
    rows: list[tuple[int, str]]


Described = tuple[list[Group], dict[int, str]]
"""Some groups, and the words for every item of the user's."""


class Favourites:
    """Picks out the rows of a history that tell a reader most about a user."""

    def __init__(self, history: History) -> None:
        self._history, evidence = history, history.evidence
        self._is_dated = isinstance(evidence, Events) and has_clock(evidence)
        # The places of a ranking are kept as negative ratings, which would puzzle a reader.
        self._has_marks = isinstance(evidence, Ratings) and bool((evidence.value >= 0).any())

    def of(self, user: int, reasons: Iterable[int] = ()) -> list[Group]:
        """Return the groups that have rows. The last holds those of the ``reasons`` that no other shows."""
        evidence, users = self._history.evidence, self._history.users
        if user >= len(users):
            return []
        own = of_users(evidence, np.array([user], np.int32), Ids(users.values[user : user + 1]))
        if isinstance(own, Ratings):
            groups, words = self._rated(own)
        else:
            groups, words = self._taken(own) if isinstance(own, Events) else self._compared(own)
        shown = {item for group in groups for item, _ in group.rows}
        others = [(item, words.get(item, "")) for item in dict.fromkeys(reasons) if item not in shown]
        return [group for group in (*groups, Group("Others behind the list", others)) if group.rows]

    def _rated(self, own: Ratings) -> Described:
        ratings = dict(zip(own.item.tolist(), own.value.tolist(), strict=True))
        words = {item: f"rated {rating:g}" * self._has_marks for item, rating in ratings.items()}
        lately = 0 * own.value if own.time is None else own.time
        groups = self._both_ends(own.item, own.value, lately, words)
        if len(own) > MAX_FAVOURITES and np.ptp(lately) > 0:
            latest = self._by(own.item, lately)[:MAX_OTHERS].tolist()
            groups.append(Group("Rated last", [(item, words[item]) for item in latest]))
        return groups, words

    def _compared(self, own: Comparisons | Choices) -> Described:
        wins, games = wins_and_games(own)
        items = np.flatnonzero(games).astype(np.int32)
        words = {int(item): f"chosen {wins[item]:g} of {games[item]:g}" for item in items}
        return self._both_ends(items, (wins[items] + 1) / (games[items] + 2), games[items], words), words

    def _taken(self, own: Events) -> Described:
        roles = roles_of_rows(own)
        others = {"Looked at": ~roles.is_target & ~roles.is_against, "Turned down": roles.is_against}
        last = {
            heading: list(dict.fromkeys(own.item[rows][::-1].tolist())) for heading, rows in others.items()
        }
        groups = [Group(heading, [(item, "") for item in last[heading][:MAX_OTHERS]]) for heading in last]
        taken, words = self._counted(own.subset(roles.is_target))
        return taken + groups, {item: heading.lower() for heading in last for item in last[heading]} | words

    def _counted(self, own: Events) -> Described:
        items, row = np.unique(own.item, return_inverse=True)
        counts, latest = np.bincount(row, own.weight, len(items)).astype(np.float64), np.zeros(len(items))
        if own.time is not None:
            latest[row] = own.time  # The rows are in order of time, so an item's last one stays.
        days = np.datetime_as_string(as_datetimes(latest), "D") if self._is_dated else [""] * len(items)
        words = {
            int(item): ", ".join(filter(None, (f"×{count:,g}" * bool(count != 1), day)))
            for item, count, day in zip(items, counts, days, strict=True)
        }
        shown = self._by(items, counts, latest)[:MAX_FAVOURITES].tolist()
        undated = "Took most" if (counts > 1).any() else "Some of their items"
        groups = [Group(undated if own.time is None else "Took last", [(i, words[i]) for i in shown])]
        if len(items) > MAX_FAVOURITES:
            occasions = np.bincount(row).astype(np.float64)
            habits = self._by(items[occasions > 1], occasions[occasions > 1])[:MAX_OTHERS].tolist()
            groups.append(Group("Came back to most often", [(item, words[item]) for item in habits]))
        return groups, words

    def _both_ends(self, items: Codes, merit: Floats, weight: Floats, words: dict[int, str]) -> list[Group]:
        """Split at the middle of the user's own range, so that no item is at both ends."""
        if not len(items):
            return []
        high = merit >= merit.min() / 2 + merit.max() / 2
        best = self._by(items[high], weight[high], merit[high])[:MAX_FAVOURITES]
        worst = self._by(items[~high], weight[~high], -merit[~high])[:MAX_OTHERS]
        ends = ("Their items, all level" if high.all() else "Liked most", best), ("Liked least", worst)
        return [Group(heading, [(item, words[item]) for item in end.tolist()]) for heading, end in ends]

    def _by(self, items: Codes, *keys: Floats) -> Codes:
        """Put the highest first, by the last key first. Of equals, a reader will know the popular ones."""
        return items[np.lexsort([-key for key in (self._history.user_counts[items], *keys)])]
