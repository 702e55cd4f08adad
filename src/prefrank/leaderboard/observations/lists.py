"""Ratings, rankings and choices in the one form that a leaderboard needs: lists of tiers, best first."""

from abc import ABC
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Choices, Evidence, Ids, Rankings, Ratings
from prefrank.leaderboard.observations.clusters import Clusters
from prefrank.leaderboard.observations.graph import Graph
from prefrank.leaderboard.observations.likelihood import Likelihood, Observations, Panel, Verdicts, fading
from prefrank.leaderboard.terms.design import Design
from prefrank.leaderboard.terms.rows import EXTRA_PLAYER, TermRows
from prefrank.leaderboard.terms.terms import Terms
from prefrank.numerics.groups import group_of_rows, group_starts, ring_pairs

_MAX_JUDGED_PAIRS = 400_000
"""A round budget for time. Past it, the judges are compared on a sample of their pairs."""
_MIN_TRUST = 0.02
"""A contrary judge's list cannot be reversed, so it keeps just enough weight to stay in the graph."""


def orders_of(evidence: Evidence) -> Ratings:
    """Return the evidence as ratings, in which each list of a ranking is one rater."""
    assert isinstance(evidence, Ratings | Rankings)
    return evidence.orders if isinstance(evidence, Rankings) else evidence


def counts_of(evidence: Evidence) -> Floats:
    """Return how many identical lists each list of ratings or rankings stands for."""
    counts = evidence.counts if isinstance(evidence, Rankings) else None
    return np.ones(len(orders_of(evidence).users)) if counts is None else counts


@dataclass(frozen=True, eq=False)
class Lists:
    """A rater's ratings are one list, and so is a task of choices. A tier is a list's items that tie.

    ``starts`` cuts the rows into lists and ``tier_starts`` into tiers. ``count`` is how many identical lists
    each stands for. ``source_row`` and ``source_list`` say where each row and list is in the evidence.
    """

    items: Ids
    item: Codes
    starts: Offsets
    tier_starts: Offsets
    count: Floats
    source_row: Offsets
    source_list: Offsets

    @classmethod
    def of(cls, evidence: Evidence, shortest: int = 2) -> Self:
        """Sort each list from best to worst, and leave out those that are too short to say anything."""
        if isinstance(evidence, Choices):
            rows = np.arange(len(evidence.chosen))
            return cls.sorted(evidence, rows, evidence.task, evidence.chosen, evidence.weight)
        orders = orders_of(evidence)
        lengths = np.diff(orders.starts)
        if lengths.max(initial=0) < 2:
            cause = "no list holds two items" if isinstance(evidence, Rankings) else "nobody rated two items"
            raise PrefrankError(
                f"No comparisons: {cause}. Only by setting items against each other can a person's own scale "
                "be told from their quality, so a leaderboard needs people who judged several items."
            )
        rows = np.flatnonzero(lengths[orders.user] >= shortest)
        return cls.sorted(orders, rows, orders.user[rows], orders.levels[rows], counts_of(evidence))

    @classmethod
    def sorted(
        cls,
        source: Ratings | Choices,
        rows: Offsets,
        owner: NDArray[Any],
        height: NDArray[Any],
        count: Floats,
    ) -> Self:
        """Make lists of these rows of the evidence, from each one's list and whole-number height."""
        key = owner.astype(np.int64) << 32 | (2**31 - height.astype(np.int64))
        order = np.argsort(key, kind="stable")
        rows, key = rows[order], key[order]
        starts, tier_starts = (np.flatnonzero(np.diff(x, prepend=-1, append=-1)) for x in (key >> 32, key))
        kept = key[starts[:-1]] >> 32
        item = np.zeros(len(rows), np.int32) if source.item is None else source.item[rows]
        return cls(source.items, item, starts, tier_starts, count[kept], rows, kept)

    @cached_property
    def list_of_row(self) -> Codes:
        """The list of each row."""
        return group_of_rows(self.starts)

    @cached_property
    def tier_of_row(self) -> Codes:
        """The tier of each row, counted through all the lists."""
        return group_of_rows(self.tier_starts)

    @cached_property
    def list_of_tier(self) -> Codes:
        """The list of each tier."""
        return self.list_of_row[self.tier_starts[:-1]]

    @cached_property
    def is_last(self) -> Flags:
        """Whether each tier is the lowest of its list."""
        last: Flags = self.tier_starts[1:] == self.starts[1:][self.list_of_tier]
        return last

    def tier_sums(self, values: Floats) -> Floats:
        """Add up a value of each row within its tier."""
        return np.add.reduceat(values, self.tier_starts[:-1])

    def sums_above(self, values: Floats) -> Floats:
        """Add up a value of each tier over the better tiers of the same list."""
        sums = np.zeros_like(values)
        for tiers in self._lists_by_depth:
            sums[tiers[:, 1:]] = np.cumsum(values[tiers[:, :-1]], axis=1)
        return sums

    def sums_below(self, values: Floats) -> Floats:
        """Add up a value of each tier over the worse tiers of the same list."""
        sums = np.zeros_like(values)
        for tiers in self._lists_by_depth:
            sums[tiers[:, -2::-1]] = np.cumsum(values[tiers[:, :0:-1]], axis=1)
        return sums

    def widest_gap(self, listed: Floats) -> float:
        """Return the largest difference between the values of two rows of one list."""
        firsts = self.starts[:-1]
        return float((np.maximum.reduceat(listed, firsts) - np.minimum.reduceat(listed, firsts)).max())

    def graph(self, tied: Flags | bool = True) -> Graph:
        """Check who beat whom. ``tied`` flags the tiers in which a tie is a win for both sides.

        Each tier is a node that beats its own items and the next tier, so that a list of m items takes
        O(m) edges. An item's games are the lists in which it counts.
        """
        count, tier = len(self.items), self.tier_of_row
        if not count:
            return Graph(self.items, np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int8), True)
        node = count + np.arange(len(self.is_last), dtype=np.int32)
        is_first = np.roll(self.is_last, 1)
        mutual = (tied & (np.diff(self.tier_starts) > 1))[tier]
        wins, loses = mutual | ~self.is_last[tier], mutual | ~is_first[tier]
        if not wins.any():
            raise PrefrankError("No comparisons: every list is one tie. Use bradley-terry with ties=half.")
        # A first tier that nothing reaches would pass for a rival that beat its items.
        passes_on = ~self.is_last & (~is_first | mutual[self.tier_starts[:-1]])
        winner = np.concatenate((self.item[wins], node[tier[loses]], node[passes_on]))
        loser = np.concatenate((node[(tier + ~mutual)[wins]], self.item[loses], node[passes_on] + 1))
        games = np.bincount(self.item, (wins | loses) * self.count[self.list_of_row], count)
        return Graph.of_wins(self.items, games.astype(np.float64), winner, loser, count + len(node))

    @cached_property
    def _lists_by_depth(self) -> list[Offsets]:
        """The tiers of the lists of each depth, as a matrix: one running sum over all would lose digits."""
        starts = group_starts(self.list_of_tier, len(self.count))
        depth = np.diff(starts)
        return [starts[:-1][depth == size, None] + np.arange(size) for size in np.unique(depth[depth > 1])]


@dataclass(eq=False)
class ListLikelihood(Likelihood, ABC):
    """A loss over lists, each with a weight. The ``design`` has a row for each entry."""

    terms: Terms
    lists: Lists
    list_weight: Floats
    design: Design

    def widest_gap(self, parameters: Floats) -> float:
        return self.lists.widest_gap(self.design.predictors(parameters))

    def reweighted(self, factors: Floats) -> Self:
        return replace(self, list_weight=self.list_weight * factors)


class ListObservations(Observations, ABC):
    """Lists, whose rows are their entries. ``tied`` flags the tiers in which a tie is a win for both."""

    def __init__(self, evidence: Evidence, lists: Lists, tied: Flags | bool, half_life: float | None) -> None:
        self.evidence, self.lists, self.counts = evidence, lists, lists.count[lists.list_of_row]
        self.graph, self.fading = lists.graph(tied), np.ones(len(lists.item))
        item, roster = lists.item if len(lists.items) else None, getattr(evidence, "roster", None)
        self.rows = TermRows(len(lists.item), lists.items, item, None, roster)
        category, clusterings = None, []
        if isinstance(evidence, Rankings | Choices):
            clusterings = [codes[lists.source_list] for codes in evidence.clusterings().values()]
            if evidence.category is not None:
                category = evidence.category[lists.source_list]
                of_rows = category[lists.list_of_row]
                self.rows = replace(self.rows, categories=evidence.categories, category=of_rows)
        if roster is not None:
            self.graph = self.graph.of_players(roster)
            self.effects = (EXTRA_PLAYER,) * (lists.widest_gap(self.rows.column(EXTRA_PLAYER)) > 0)
        if half_life is not None:
            time = None if isinstance(evidence, Choices) else orders_of(evidence).time
            self.fading = fading(None if time is None else time[lists.source_row], half_life)
            self.graph = self.graph.with_idle_items((self.fading * self.counts) @ self.rows.members())
        shared = [cluster for cluster in clusterings if np.bincount(cluster).max() > 1]
        self.clusters = Clusters.of(np.maximum(lists.count, 1), shared, category, lists.list_of_row)
        self.needs_sandwich = bool(self.clusters.clusterings)
        self.panel = self._panel()

    def trust(self, slopes: Floats | None) -> Floats:
        """Return each list's weight: its count, times its judge's slope."""
        if slopes is None or self.panel is None:
            return self.lists.count
        judge = self.panel.judge_of_row[self.lists.starts[:-1]]
        return self.lists.count * np.maximum(slopes, _MIN_TRUST)[judge]

    def verdicts(self) -> Verdicts:
        lists = self.lists
        # Rows are in the judge's own order, so the ring is shuffled by the items' hashes.
        a, b, weight = ring_pairs(lists.starts, lists.items.keys[lists.item], _MAX_JUDGED_PAIRS)
        return Verdicts(a, b, (1 + np.sign(lists.tier_of_row[b] - lists.tier_of_row[a])) / 2, weight)

    def _panel(self) -> Panel | None:
        """A list that names no user is its own judge."""
        evidence, lists, called = self.evidence, self.lists, "judges"
        if isinstance(evidence, Choices):
            return None
        names, maker = orders_of(evidence).users, lists.source_list
        if isinstance(evidence, Rankings) and evidence.users is not None and evidence.user is not None:
            names, maker = evidence.users, evidence.user[maker].astype(np.int64)
        elif isinstance(evidence, Rankings):
            is_race_or_ballot = evidence.orders.time is not None or evidence.counts is not None
            called = "" if is_race_or_ballot or evidence.prompt is not None else "judges or lists"
        if isinstance(evidence, Rankings) and evidence.unlisted == "last":
            called = ""
        makers, judge = np.unique(maker, return_inverse=True)
        copies = np.where(np.bincount(judge)[judge] == 1, self.clusters.copies, 1.0)[lists.list_of_row]
        of_row = judge[lists.list_of_row].astype(np.int32)
        amounts = np.bincount(of_row, self.counts).astype(np.float64)
        return Panel(Ids(names.take(makers)), of_row, amounts, called or None, copies)
