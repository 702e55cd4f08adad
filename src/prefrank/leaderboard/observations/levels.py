"""Ratings and rankings in the one form that a leaderboard needs: lists of tied levels, best first."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Evidence, Ids, Rankings, Ratings
from prefrank.leaderboard.inference.connectivity import Graph
from prefrank.leaderboard.inference.design import Design
from prefrank.leaderboard.inference.likelihood import ClusterGradients, Expansion, summed_by
from prefrank.numerics.groups import group_of_rows, group_starts


def orders_of(evidence: Evidence) -> Ratings:
    """Return the evidence as ratings, in which each list of a ranking is one rater."""
    assert isinstance(evidence, Ratings | Rankings)
    return evidence.orders if isinstance(evidence, Rankings) else evidence


@dataclass(frozen=True, eq=False)
class Levels:
    """The lists that hold at least two items. A rater's ratings are one list.

    ``starts`` cuts the rows into lists and ``level_starts`` into levels. ``cluster`` says who made each list,
    and ``count`` how many identical lists it stands for.
    """

    items: Ids
    item: Codes
    starts: Offsets
    level_starts: Offsets
    cluster: Codes
    time: Floats | None
    count: Floats
    lists: Offsets
    """The code of each list in the evidence."""
    makers: Offsets
    """The code of each cluster among the evidence's users or, without any, its lists."""

    def __post_init__(self) -> None:
        self.item.flags.writeable = False

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        """Sort each list from best to worst."""
        orders = orders_of(evidence)
        lengths = np.diff(orders.starts)
        kept = np.flatnonzero(lengths > 1)
        if not kept.size:
            cause = "no list holds two items" if isinstance(evidence, Rankings) else "nobody rated two items"
            raise PrefrankError(
                f"No comparisons: {cause}. Only the order within one person's judgements counts, so a "
                "leaderboard needs people who judged several items."
            )
        rows = np.flatnonzero(lengths[orders.user] > 1)
        key = orders.user[rows].astype(np.int64) << 32 | (2**31 - orders.levels[rows].astype(np.int64))
        order = np.argsort(key, kind="stable")
        rows, key = rows[order], key[order]
        maker = evidence.user[kept] if isinstance(evidence, Rankings) and evidence.user is not None else kept
        counts = evidence.counts if isinstance(evidence, Rankings) else None
        makers, cluster = np.unique(maker, return_inverse=True)
        return cls(
            orders.items,
            orders.item[rows],
            np.concatenate(([0], np.cumsum(lengths[kept]))),
            np.flatnonzero(np.concatenate(([True], key[1:] != key[:-1], [True]))),
            cluster.astype(np.int32),
            None if orders.time is None else orders.time[rows],
            np.ones(len(kept)) if counts is None else counts[kept],
            kept,
            makers.astype(np.int64),
        )

    @cached_property
    def list_of_row(self) -> Codes:
        """The list of each row."""
        return group_of_rows(self.starts)

    @cached_property
    def copies(self) -> Floats:
        """How many independent people each cluster stands for: the count of its list, if it has only one."""
        lists = np.bincount(self.cluster)
        return np.where(lists == 1, np.maximum(np.bincount(self.cluster, self.count), 1), 1.0)

    def random_weights(self, random: np.random.Generator) -> Floats:
        """Draw the bootstrap's weight of each list, which is that of whoever made it."""
        return (random.gamma(self.copies) / self.copies)[self.cluster]

    def gradients(self, design: Design, gradient: Floats, information: Floats) -> ClusterGradients:
        """Gather the derivatives by each row's predictor into those of each cluster."""
        matrix, cluster = design.sparse(), self.cluster_of_row
        pieces = summed_by(cluster, gradient / np.sqrt(self.copies)[cluster], matrix)
        return ClusterGradients.of(pieces, summed_by(cluster, information, matrix.power(2)), self.copies)

    @property
    def cluster_of_row(self) -> Codes:
        """Who made each row's list."""
        return self.cluster[self.list_of_row]

    @cached_property
    def level_of_row(self) -> Codes:
        """The level of each row, counted through all the lists."""
        return group_of_rows(self.level_starts)

    @cached_property
    def list_of_level(self) -> Codes:
        """The list of each level."""
        return self.list_of_row[self.level_starts[:-1]]

    @cached_property
    def is_last(self) -> Flags:
        """Whether each level is the lowest of its list."""
        last: Flags = self.level_starts[1:] == self.starts[1:][self.list_of_level]
        return last

    def level_sums(self, values: Floats) -> Floats:
        """Add up a value of each row within its level."""
        return np.add.reduceat(values, self.level_starts[:-1])

    def sums_above(self, values: Floats) -> Floats:
        """Add up a value of each level over the better levels of the same list."""
        sums = np.zeros_like(values)
        for levels in self._lists_by_depth:
            sums[levels[:, 1:]] = np.cumsum(values[levels[:, :-1]], axis=1)
        return sums

    def sums_below(self, values: Floats) -> Floats:
        """Add up a value of each level over the worse levels of the same list."""
        sums = np.zeros_like(values)
        for levels in self._lists_by_depth:
            sums[levels[:, -2::-1]] = np.cumsum(values[levels[:, :0:-1]], axis=1)
        return sums

    def widest_gap(self, listed: Floats) -> float:
        """Return the largest difference between the values of two rows of one list."""
        firsts = self.starts[:-1]
        return float((np.maximum.reduceat(listed, firsts) - np.minimum.reduceat(listed, firsts)).max())

    def graph(self, tied: Flags | bool = True) -> Graph:
        """Check who beat whom. ``tied`` flags the levels in which a tie is a win for both sides.

        Each level is a node that beats its own items and the next level, so that a list of m items takes
        O(m) edges. An item's games are the lists in which it counts.
        """
        count, level = len(self.items), self.level_of_row
        node = count + np.arange(len(self.is_last), dtype=np.int32)
        is_first = np.roll(self.is_last, 1)
        mutual = (tied & (np.diff(self.level_starts) > 1))[level]
        wins, loses = mutual | ~self.is_last[level], mutual | ~is_first[level]
        if not wins.any():
            raise PrefrankError("No comparisons: every list is one tie. Use bradley-terry with ties=half.")
        # A first level that nothing reaches would pass for a rival that beat its items.
        passes_on = ~self.is_last & (~is_first | mutual[self.level_starts[:-1]])
        winner = np.concatenate((self.item[wins], node[level[loses]], node[passes_on]))
        loser = np.concatenate((node[(level + ~mutual)[wins]], self.item[loses], node[passes_on] + 1))
        games = np.bincount(self.item, (wins | loses) * self.count[self.list_of_row], count).astype(
            np.float64
        )
        return Graph.of_wins(self.items, games, winner, loser, count + len(node))

    @cached_property
    def _lists_by_depth(self) -> list[Offsets]:
        """The levels of the lists of each depth, as a matrix: one running sum over all would lose digits."""
        starts = group_starts(self.list_of_level, len(self.cluster))
        depth = np.diff(starts)
        return [starts[:-1][depth == size, None] + np.arange(size) for size in np.unique(depth[depth > 1])]


class ListExpansion(Expansion):
    """The expansion of a loss over lists, which can be taken apart by row."""

    levels: Levels
    design: Design

    @property
    @abstractmethod
    def row_derivatives(self) -> tuple[Floats, Floats]:
        """The first and second derivatives of the loss by each row's predictor."""

    def cluster_gradients(self) -> ClusterGradients:
        return self._cluster_gradients

    @cached_property
    def _cluster_gradients(self) -> ClusterGradients:
        return self.levels.gradients(self.design, *self.row_derivatives)
