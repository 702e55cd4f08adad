"""The likelihood of games: a design for their log-odds, and a paired observation for each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Comparisons
from prefrank.leaderboard.inference.design import Design, Marginals, PairDesign
from prefrank.leaderboard.inference.effects import TIE, scaled_columns
from prefrank.leaderboard.inference.likelihood import ClusterGradients, Expansion, Likelihood, summed_by
from prefrank.leaderboard.observations.paired import Derivatives, davidson, half_wins
from prefrank.leaderboard.observations.propagation import Sites
from prefrank.numerics.threads import spans

_LARGEST_WEIGHT = 1e30
_BLOCK_ROWS = 32_768


@dataclass(eq=False)
class GameLikelihood(Likelihood):
    """A row stands for ``weight`` games in which side a took the share ``outcome``.

    The design's last columns are the effects, each divided by its entry of ``scales``. The tie effect, if
    there is one, has no column and is the last parameter. Without it a tie is half a win. Each of up to two
    ``clusterings`` groups the rows that share their errors; a row in cluster -1 shares them with none.
    """

    design: Design
    item_count: int
    outcome: Floats
    weight: Floats
    clusterings: tuple[Codes, ...]
    scales: Floats
    effect_names: tuple[str, ...]

    damps_itself = True

    def __post_init__(self) -> None:
        self.size = self.design.size + (TIE in self.effect_names)
        self.games_each = 2 * float(self.weight.sum()) / self.size
        counts = (np.count_nonzero(np.bincount(self.units(cluster)[0])) for cluster in self.clusterings)
        self.clusters = min(map(int, counts), default=None)

    @classmethod
    def of(cls, games: Comparisons, effect_names: tuple[str, ...] = ()) -> Self:
        """Bind the model with these effects to plain pairs."""
        columns, scales = scaled_columns(games, effect_names)
        design = PairDesign(games.a, games.b, len(games.items), columns)
        return cls(
            design,
            len(games.items),
            games.outcome,
            games.weight,
            tuple(games.clusterings().values()),
            scales,
            effect_names,
        )

    def at(self, parameters: Floats) -> "GameExpansion":
        linear = parameters[: self.design.size]
        return GameExpansion(
            self, lambda rows: self._observe(self.design.predictors(linear, rows), parameters, rows)
        )

    def moment_matcher(self) -> Callable[[Floats, Marginals | None], Expansion]:
        sites = Sites(self.design, self.weight, self._observe)
        return lambda parameters, marginals: GameExpansion(
            self, lambda rows: sites.updated(parameters, marginals, rows)
        )

    def _observe(self, log_odds: Floats, parameters: Floats, rows: slice) -> Derivatives:
        if TIE in self.effect_names:
            return davidson(log_odds, self.outcome[rows], parameters[-1])
        return half_wins(log_odds, self.outcome[rows])

    def units(self, cluster: Codes) -> tuple[Codes, Floats]:
        """Give each row that stands alone a cluster of its own. Also return each cluster's copies."""
        alone, count = np.flatnonzero(cluster < 0), cluster.max() + 1
        unit = cluster.copy()
        unit[alone] = count + np.arange(len(alone))
        return unit, np.concatenate((np.ones(count), self.weight[alone]))

    def widest_gap(self, parameters: Floats) -> float:
        latent = np.arange(self.design.size) < self.size - len(self.effect_names)
        return float(np.abs(self.design.predictors(parameters[: self.design.size] * latent)).max())

    def redrawn(self, random: np.random.Generator) -> Self:
        if self.clusterings:
            weight = self.weight
            for unit, copies in map(self.units, self.clusterings):
                weight = weight * (random.gamma(np.maximum(copies, 1)) / np.maximum(copies, 1))[unit]
            return replace(self, weight=weight)
        # A row of weight w is w games, each with a draw of its own; a lighter row is still one game.
        games = np.maximum(self.weight, 1)
        return replace(self, weight=self.weight / games * random.gamma(games))

    def effect_scales(self) -> Floats:
        return np.concatenate((self.scales, np.ones(len(self.effect_names) - len(self.scales))))


class GameExpansion(Expansion):
    """``residual`` is one game's first derivative by η, and ``information`` its whole row's second."""

    def __init__(self, model: GameLikelihood, observe: Callable[[slice], Derivatives]) -> None:
        design, weight = model.design, model.weight
        self._model = model
        self.residual, self.information = np.empty((2, design.rows))
        self._by_tie = np.empty((3 * (TIE in model.effect_names), design.rows))

        def fill(rows: slice) -> float:
            found = observe(rows)
            self.residual[rows], self.information[rows] = found.first, weight[rows] * found.second
            for stored, derivative in zip(self._by_tie, found.by_tie, strict=True):
                stored[rows] = derivative
            return float(weight[rows] @ found.loss)

        # Blocks keep the temporary arrays in the cache.
        self.loss = sum(design.for_each(fill, spans(design.rows, _BLOCK_ROWS)), 0.0)
        self._gram = design.gram(self.information)
        self.gradient = np.append(design.gather(weight * self.residual), self._by_tie[:1] @ weight)
        self.diagonal = np.append(self._gram.diagonal, self._by_tie[2:] @ weight)

    def hessian_times(self, vector: Floats) -> Floats:
        if not len(self._by_tie):
            return self._gram.times(vector)
        return np.append(
            self._gram.times(vector[:-1]) + vector[-1] * self._tie_row[:-1], self._tie_row @ vector
        )

    def hessian(self) -> Floats:
        if not len(self._by_tie):
            return self._gram.matrix()
        matrix = np.pad(self._gram.matrix(), (0, 1))
        matrix[-1] = matrix[:, -1] = self._tie_row
        return matrix

    def links(self) -> csr_array:
        design = self._model.design.sparse()[:, : self._model.item_count]
        return csr_array(design.T @ (design * self.information[:, None]))

    def dispersion(self, fitted: float | None = None) -> float:
        """Half wins vary less than a coin does, by the ratio Σ(y − p)² / Σp(1 − p).

        Each parameter adds the variance that fitting it takes out of the residuals, so that a handful of
        ties cannot pass for certainty.
        """
        model, outcome = self._model, self._model.outcome
        if TIE in model.effect_names or not ((outcome > 0) & (outcome < 1)).any():
            return 1.0
        share = (np.count_nonzero(self.diagonal) if fitted is None else fitted) / model.weight.sum()
        return min(1.0, float(model.weight @ self.residual**2 / self.information.sum() + share))

    def cluster_gradients(self) -> ClusterGradients:
        return self._cluster_gradients

    @cached_property
    def _cluster_gradients(self) -> ClusterGradients:
        """With two clusterings, the variance is V(first) + V(second) − V(both)."""
        model, matrix = self._model, self._model.design.sparse()
        squares = matrix[:, : model.size - len(model.effect_names)].power(2)

        def by(cluster: Codes) -> ClusterGradients:
            unit, copies = model.units(cluster)
            weight = model.weight / np.sqrt(copies)[unit]
            pieces = summed_by(unit, weight * self.residual, matrix)
            if len(self._by_tie):
                pieces = hstack(
                    (pieces, csr_array(np.bincount(unit, weight * self._by_tie[0])[:, None])), format="csr"
                )
            found = ClusterGradients.of(pieces, summed_by(unit, self.information, squares), copies)
            return found if model.clusterings else found._replace(all_units=float(model.weight.sum()))

        if len(model.clusterings) < 2:
            return by(model.clusterings[0] if model.clusterings else np.full(len(model.weight), -1, np.int32))
        first, second = model.clusterings
        both = np.unique(first.astype(np.int64) * (second.max() + 1) + second, return_inverse=True)[1]
        parts = by(first), by(second), by(np.where((first < 0) | (second < 0), -1, both).astype(np.int32))
        return ClusterGradients(
            vstack([part.pieces for part in parts], format="csr"),
            np.minimum(parts[0].units, parts[1].units),
            min(parts[0].all_units, parts[1].all_units),
            np.repeat([1.0, 1.0, -1.0], [part.pieces.shape[0] for part in parts]),
        )

    def random_gradient(self, random: np.random.Generator, dispersion: float) -> Floats:
        # Only the variances matter, and random signs cost far less than normal draws.
        signs = np.unpackbits(random.integers(256, size=len(self.information) // 8 + 1, dtype=np.uint8))
        noise = np.sqrt(dispersion * self.information)
        noise *= 2 * signs[: len(noise)].view(np.int8) - 1
        return np.append(self._model.design.gather(noise), np.zeros(len(self._by_tie[:1])))

    @cached_property
    def _tie_row(self) -> Floats:
        """The row of the Hessian that belongs to log ν."""
        return np.append(self._model.design.gather(self._model.weight * self._by_tie[1]), self.diagonal[-1])


def check_weights(games: Comparisons) -> None:
    """Refuse weights so far from a count of games that sums of their squares would overflow."""
    if len(games) and not 1 / _LARGEST_WEIGHT <= games.weight.min() <= games.weight.max() <= _LARGEST_WEIGHT:
        raise PrefrankError(
            f"A weight counts games, and must lie between {1 / _LARGEST_WEIGHT:g} and {_LARGEST_WEIGHT:g}. "
            f"These run from {games.weight.min():g} to {games.weight.max():g}: rescale them."
        )
