"""Who beat whom: the groups that never meet, and the items whose scores the data leaves unbounded."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import PrefrankError, counted
from prefrank.evidence import Comparisons, Ids
from prefrank.evidence.roster import Roster
from prefrank.numerics.components import components

_GROUPS_NAMED = 3
_IDLE_SHARE = 0.05
"""A little over four half-lives."""


class Remark(IntEnum):
    """What is special about an item. The numbers are part of the file format."""

    NONE = 0
    NEVER_LOST = 1
    NEVER_WON = 2
    SET_NEVER_LOST = 3
    SET_NEVER_WON = 4
    BETWEEN = 5
    IDLE = 6
    UNRANKED = 7
    INSEPARABLE = 8
    STRONGER_HERE = 9
    WEAKER_HERE = 10
    PREDICTED = 11
    MAJORITY_WINNER = 12


NOTES = {
    Remark.NONE: "",
    Remark.NEVER_LOST: "never lost",
    Remark.NEVER_WON: "never won",
    Remark.SET_NEVER_LOST: "in a set that never lost to the rest",
    Remark.SET_NEVER_WON: "in a set that never beat the rest",
    Remark.BETWEEN: "linked by one-sided results only",
    Remark.IDLE: "no recent games",
    Remark.UNRANKED: "unranked: no game that counts",
    Remark.INSEPARABLE: "always with the same team-mate",
    Remark.STRONGER_HERE: "stronger here than overall",
    Remark.WEAKER_HERE: "weaker here than overall",
    Remark.PREDICTED: "no games: predicted from its features or the proxy",
    Remark.MAJORITY_WINNER: "beats every other head to head",
}


@dataclass(frozen=True, eq=False)
class Graph:
    """What the graph of wins says about each item.

    ``group`` numbers the sets of items that are linked by games, largest first, and is -1 for an item
    with no game. ``bounded`` is whether the graph is strongly connected, which is when a finite maximum
    of the likelihood exists (Ford 1957).
    """

    items: Ids
    games: Floats
    group: Codes
    remarks: NDArray[np.int8]
    bounded: bool

    @classmethod
    def of_games(cls, games: Comparisons) -> Self:
        """Check comparisons, in which a tie or a fractional outcome is a win for both sides."""
        shared = np.flatnonzero((games.outcome > 0) & (games.outcome < 1))
        # Arithmetic swaps the sides far faster than a mask that the processor cannot predict.
        swap = (games.b - games.a) * (games.outcome == 0)
        winner = np.concatenate((games.a + swap, games.b[shared]))
        loser = np.concatenate((games.b - swap, games.a[shared]))
        return cls.of_wins(games.items, games_played(games), winner, loser, len(games.items))

    @classmethod
    def of_wins(cls, items: Ids, games: Floats, winner: Codes, loser: Codes, nodes: int) -> Self:
        """Check a graph whose first nodes are the items. Any further nodes only pass wins along."""
        count, played = len(items), games > 0
        if not played.any():
            raise PrefrankError("No comparisons: the evidence never sets one item against another.")
        wins = _adjacency(winner, loser, nodes)
        part_count, part = components(wins, "strong")
        remarks = np.where(played, Remark.NONE, Remark.UNRANKED).astype(np.int8)
        if np.ptp(part[:count][played]) == 0:
            return cls(items, games, played.astype(np.int32) - 1, remarks, True)

        # Nearly every win lies inside the largest part, and flags for that fit the cache.
        is_outside = part != np.bincount(part).argmax()
        crosses = np.flatnonzero(is_outside.take(winner) | is_outside.take(loser))
        crosses = crosses[part[winner[crosses]] != part[loser[crosses]]]
        upper, lower = part[winner[crosses]], part[loser[crosses]]
        links = csr_array((np.ones(len(upper), dtype=np.bool_), (upper, lower)), shape=(part_count,) * 2)
        part = part[:count]
        group = largest_first(components(links, "weak")[1][part], played)
        size = np.bincount(part, minlength=part_count)[part]
        lost = (np.bincount(lower, minlength=part_count) > 0)[part]
        won = (np.bincount(upper, minlength=part_count) > 0)[part]
        # The part that holds most of its group is "the rest", which the others are measured against.
        odd = played & (2 * size <= np.bincount(group + 1)[group + 1])
        remarks[odd] = Remark.BETWEEN
        remarks[odd & ~lost] = np.where(size == 1, Remark.NEVER_LOST, Remark.SET_NEVER_LOST)[odd & ~lost]
        remarks[odd & ~won] = np.where(size == 1, Remark.NEVER_WON, Remark.SET_NEVER_WON)[odd & ~won]
        return cls(items, games, group, remarks, False)

    def of_players(self, roster: Roster) -> "Graph":
        """Return what a graph of teams says about their players."""
        teams, played = roster.matrix(), self.group >= 0
        games, count = self.games @ teams, len(roster.players)
        team, player = teams[played].nonzero()
        nodes = count + self.group.max() + 1
        links = csr_array((np.ones(len(team)), (player, count + self.group[played][team])), (nodes, nodes))
        group = largest_first(components(links, "weak")[1][:count], games > 0)
        remarks = np.where(games > 0, Remark.NONE, Remark.UNRANKED).astype(np.int8)
        for remark in (Remark.NEVER_LOST, Remark.NEVER_WON):
            remarks[(games > 0) & ((played & (self.remarks != remark)) @ teams == 0)] = remark
        bounded = group.max() == 0 and not np.isin(remarks, (Remark.NEVER_LOST, Remark.NEVER_WON)).any()
        # Players with the same sum of random numbers over their teams have the same teams.
        signature = (played * np.random.default_rng(0).integers(2**32, size=len(played))) @ teams
        _, alike, sizes = np.unique(signature, return_inverse=True, return_counts=True)
        remarks[(sizes[alike] > 1) & (games > 0)] = Remark.INSEPARABLE
        return Graph(roster.players, games, group, remarks, bool(bounded))

    def with_idle_items(self, games_left: Floats) -> Self:
        """Mark the items that a half-life leaves with under one game, and with little of what they had."""
        is_idle = (games_left < 1) & (games_left < _IDLE_SHARE * self.games) & (self.remarks == Remark.NONE)
        return replace(self, remarks=np.where(is_idle, Remark.IDLE, self.remarks).astype(np.int8))

    def linked(self, ranked: Flags) -> Self:
        """Return the graph with these items in one group, for a model that needs no games to link them."""
        remarks = np.where(ranked & (self.group < 0), Remark.PREDICTED, self.remarks).astype(np.int8)
        return replace(self, group=ranked.astype(np.int32) - 1, remarks=remarks)

    def marked(self, remark: Remark) -> Offsets:
        """Return the items that carry this remark."""
        return np.flatnonzero(self.remarks == remark)

    def causes(self) -> list[str]:
        """Name whatever keeps the likelihood from having one finite maximum."""
        templates = {
            Remark.NEVER_LOST: "{} never lost",
            Remark.NEVER_WON: "{} never won",
            Remark.SET_NEVER_LOST: "{} lost only among themselves",
            Remark.SET_NEVER_WON: "{} won only among themselves",
        }
        causes = [
            template.format(self.items.name_some(named))
            for remark, template in templates.items()
            if (named := self.marked(remark)).size
        ]
        return (
            [*causes, f"{self._groups_named()} never meet"]
            if self.group.max() > 0
            else causes or ["some results are all one way"]
        )

    def warnings(self) -> list[str]:
        """Say which items cannot be compared at all, whatever the method."""
        found = []
        if self.group.max(initial=0) > 0:
            found.append(
                f"The items form {self._groups_named()} that never meet. The evidence says nothing about how "
                "one group stands to another: compare scores and ranks only within a group."
            )
        if (inseparable := self.marked(Remark.INSEPARABLE)).size:
            found.append(
                f"Some players only ever play together, and cannot be told apart: "
                f"{self.items.name_some(inseparable)}. They share their team's strength equally, with wide "
                f"intervals."
            )
        if (unranked := self.marked(Remark.UNRANKED)).size:
            found.append(
                f"Unranked, for want of any game that counts: {self.items.name_some(unranked)}. "
                "They are listed last, without a score."
            )
        return found

    def _groups_named(self) -> str:
        count = int(self.group.max()) + 1
        shown = [
            f"group {number + 1}: {self.items.name_some(np.flatnonzero(self.group == number), 3)}"
            for number in range(min(count, _GROUPS_NAMED))
        ]
        return f"{counted(count, 'group')} ({'; '.join(shown)}{'; …' if count > _GROUPS_NAMED else ''})"


def _adjacency(winner: Codes, loser: Codes, nodes: int) -> csr_array:
    """One vectorised sort is quicker than SciPy's way, which scatters the wins and then sorts each row."""
    packed = winner.astype(np.int64)
    packed <<= 32
    packed |= loser
    packed.sort()
    starts = np.searchsorted(packed, np.arange(nodes + 1) << 32).astype(np.int32)
    wins = csr_array((np.ones(len(packed)), packed.astype(np.int32), starts), shape=(nodes, nodes))
    wins.sum_duplicates()
    return wins


def games_played(games: Comparisons) -> Floats:
    """Return how many games each item has."""
    count = len(games.items)
    played = np.bincount(games.a, games.weight, count) + np.bincount(games.b, games.weight, count)
    return played.astype(np.float64, copy=False)


def largest_first(label: NDArray[np.integer], played: Flags) -> Codes:
    """Number the groups by falling size, and give -1 to an item that has not played."""
    _, first, inverse, sizes = np.unique(
        label[played], return_index=True, return_inverse=True, return_counts=True
    )
    group = np.full(len(label), -1, dtype=np.int32)
    group[played] = np.argsort(np.lexsort((first, -sizes)))[inverse]
    return group
