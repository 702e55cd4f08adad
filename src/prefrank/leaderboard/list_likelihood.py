"""The Plackett-Luce likelihood of rankings that may be partial and have ties."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from prefrank.arrays import Floats
from prefrank.leaderboard.levels import Levels
from prefrank.leaderboard.likelihood import Expansion, Likelihood, Spread, spread_of_lists
from prefrank.numerics.groups import pairs_within_groups

_BLOCK_PAIRS = 2_000_000
_WEAKEST = -300.0


@dataclass(eq=False)
class ListLikelihood(Likelihood):
    """Each row is a pick from the items not yet placed, with the loss log(Σ their strengths) − x.

    The last level is no pick, since nothing else is left. The d picks of a tied level are made in an unknown
    order, so the k-th of them (from 0) faces 1 − k/d of that level's strength (Efron 1977).
    """

    levels: Levels
    list_weight: Floats

    def __post_init__(self) -> None:
        levels, level = self.levels, self.levels.level_of_row
        lengths = np.diff(levels.starts)
        self.item_count, self.clusters = len(levels.items), int(levels.cluster.max()) + 1
        self.matrix_cost = int(lengths @ (lengths - 1)) // 2
        self.pick_weight = self.list_weight[levels.list_of_row] * ~levels.is_last[level]
        self.still_in = (levels.level_starts[1:][level] - np.arange(len(level))) / np.diff(
            levels.level_starts
        )[level]

    def at(self, parameters: Floats) -> Expansion:
        return _ListExpansion(self, parameters)

    def widest_gap(self, scores: Floats) -> float:
        return self.levels.widest_gap(scores)

    def redrawn(self, random: np.random.Generator) -> Self:
        draws = random.exponential(size=self.levels.cluster.max() + 1)
        return replace(self, list_weight=self.list_weight * draws[self.levels.cluster])

    def over_rivals(self, values: Floats) -> Floats:
        """For each pick, add up a value over the rows that it is made from."""
        levels = self.levels
        sums = levels.level_sums(values)
        return np.asarray(
            levels.sums_below(sums)[levels.level_of_row] + self.still_in * sums[levels.level_of_row]
        )

    def over_picks(self, values: Floats, power: int = 1) -> Floats:
        """For each row, add up a value over the picks that it takes part in, by its share to this power."""
        levels = self.levels
        sums = levels.sums_above(levels.level_sums(values)) + levels.level_sums(values * self.still_in**power)
        return sums[levels.level_of_row]

    def by_item(self, values: Floats) -> Floats:
        """Add up a value of each row for its item."""
        return np.bincount(self.levels.item, values, self.item_count).astype(np.float64, copy=False)


class _ListExpansion(Expansion):
    def __init__(self, model: ListLikelihood, scores: Floats) -> None:
        levels = model.levels
        logs = scores[levels.item]
        logs -= np.maximum.reduceat(logs, levels.starts[:-1])[levels.list_of_row]
        self._model, self._strength = model, np.exp(np.maximum(logs, _WEAKEST))
        total = model.over_rivals(self._strength)
        self.loss = float(model.pick_weight @ (np.log(total) - logs))
        self._expected = self._strength * model.over_picks(model.pick_weight / total)
        self._per_square = model.pick_weight / total**2
        self._with_peer = self._strength * model.over_picks(self._per_square, 2)
        self._information = np.maximum(self._expected - self._strength * self._with_peer, 0)
        self.gradient = model.by_item(self._expected - model.pick_weight)
        self.diagonal = model.by_item(self._information)

    def times(self, vector: Floats) -> Floats:
        model, moved = self._model, vector[self._model.levels.item]
        shared = model.over_picks(self._per_square * model.over_rivals(self._strength * moved))
        return model.by_item(self._expected * moved - self._strength * shared)

    def matrix(self) -> Floats:
        levels, count = self._model.levels, self._model.item_count
        with_worse = self._strength * self._model.over_picks(self._per_square)
        block = np.cumsum(np.diff(levels.starts) ** 2) // (2 * _BLOCK_PAIRS)
        links = np.zeros(count * count)
        for begin, end in pairwise([0, *np.flatnonzero(np.diff(block)) + 1, len(block)]):
            starts = levels.starts[begin : end + 1]
            upper, lower = (rows + starts[0] for rows in pairs_within_groups(starts - starts[0]))
            peers = levels.level_of_row[upper] == levels.level_of_row[lower]
            bend = np.where(peers, self._with_peer[upper], with_worse[upper]) * self._strength[lower]
            links += np.bincount(
                levels.item[upper].astype(np.int64) * count + levels.item[lower], bend, count**2
            )
        both = links.reshape(count, count) + links.reshape(count, count).T
        matrix: Floats = np.diag(both.sum(axis=1)) - both
        return matrix

    def dispersion(self) -> float:
        return 1.0

    def spread(self) -> Spread:
        return self._spread

    def shake(self, random: np.random.Generator, dispersion: float) -> Floats:
        # The pieces of a few long lists are mostly fitted away, so they would understate the noise.
        pieces = self._spread.pieces
        shown = pieces.power(2).sum()
        scale = np.sqrt(dispersion * self.diagonal.sum() / shown) if shown else 0.0
        return scale * super().shake(random, dispersion)

    @cached_property
    def _spread(self) -> Spread:
        model = self._model
        return spread_of_lists(model.levels, self._expected - model.pick_weight, self._information)
