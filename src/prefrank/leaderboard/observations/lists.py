"""The Plackett-Luce likelihood of rankings that may be partial and have ties."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.inference.design import Design
from prefrank.leaderboard.inference.likelihood import Expansion, Likelihood
from prefrank.leaderboard.observations.levels import Levels, ListExpansion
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
    design: Design

    def __post_init__(self) -> None:
        levels, level = self.levels, self.levels.level_of_row
        lengths = np.diff(levels.starts)
        self.item_count, self.shares_errors = len(levels.items), len(levels.copies) < len(lengths)
        self.size, self.clusters = self.design.size, round(levels.copies.sum())
        self.matrix_cost = int(lengths @ (lengths - 1)) // 2
        self.pick_weight = self.list_weight[levels.list_of_row] * ~levels.is_last[level]
        self.still_in = (levels.level_starts[1:][level] - np.arange(len(level))) / np.diff(
            levels.level_starts
        )[level]

    def at(self, parameters: Floats) -> Expansion:
        return _PickExpansion(self, parameters)

    def widest_gap(self, parameters: Floats) -> float:
        return self.levels.widest_gap(self.design.predictors(parameters))

    def redrawn(self, random: np.random.Generator) -> Self:
        return replace(self, list_weight=self.list_weight * self.levels.random_weights(random))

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


class _PickExpansion(ListExpansion):
    def __init__(self, model: ListLikelihood, parameters: Floats) -> None:
        self.levels, self.design = model.levels, model.design
        levels = model.levels
        logs = model.design.predictors(parameters)
        logs -= np.maximum.reduceat(logs, levels.starts[:-1])[levels.list_of_row]
        self._model, self._strength = model, np.exp(np.maximum(logs, _WEAKEST))
        total = model.over_rivals(self._strength)
        self.loss = float(model.pick_weight @ (np.log(total) - logs))
        self._expected = self._strength * model.over_picks(model.pick_weight / total)
        self._per_square = model.pick_weight / total**2
        self._with_peer = self._strength * model.over_picks(self._per_square, 2)
        self._information = np.maximum(self._expected - self._strength * self._with_peer, 0)
        self.gradient = model.design.gather(self._expected - model.pick_weight)
        self.diagonal = model.design.gather(self._information, 2)

    def hessian_times(self, vector: Floats) -> Floats:
        model, moved = self._model, self._model.design.predictors(vector)
        shared = model.over_picks(self._per_square * model.over_rivals(self._strength * moved))
        return model.design.gather(self._expected * moved - self._strength * shared)

    def hessian(self) -> Floats:
        levels, design = self._model.levels, self._model.design
        with_worse = self._strength * self._model.over_picks(self._per_square)
        block = np.cumsum(np.diff(levels.starts) ** 2) // (2 * _BLOCK_PAIRS)
        matrix = np.zeros((design.size, design.size))
        for begin, end in pairwise([0, *np.flatnonzero(np.diff(block)) + 1, len(block)]):
            starts = levels.starts[begin : end + 1]
            upper, lower = (rows + starts[0] for rows in pairs_within_groups(starts - starts[0]))
            peers = levels.level_of_row[upper] == levels.level_of_row[lower]
            weight = np.where(peers, self._with_peer[upper], with_worse[upper]) * self._strength[lower]
            matrix += design.differences(upper, lower).gram(weight).matrix()
        return matrix

    def dispersion(self, fitted: float | None = None) -> float:
        return 1.0

    def random_gradient(self, random: np.random.Generator, dispersion: float) -> Floats:
        # The pieces of a few long lists are mostly fitted away, so they would understate the noise.
        pieces = self.cluster_gradients().pieces
        shown = pieces.power(2).sum()
        scale = np.sqrt(dispersion * self.diagonal.sum() / shown) if shown else 0.0
        return scale * super().random_gradient(random, dispersion)

    @property
    def row_derivatives(self) -> tuple[Floats, Floats]:
        return self._expected - self._model.pick_weight, self._information
