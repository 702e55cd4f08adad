"""The likelihood of games: a design for their log-odds, and a paired observation for each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Comparisons
from prefrank.leaderboard.inference.design import Design, PairDesign
from prefrank.leaderboard.inference.effects import TIE, scaled_columns
from prefrank.leaderboard.inference.likelihood import ClusterGradients, Expansion, Likelihood, summed_by
from prefrank.leaderboard.observations.paired import Derivatives, davidson, half_wins
from prefrank.numerics.threads import spans

_LARGEST_WEIGHT = 1e30
_BLOCK_ROWS = 32_768


@dataclass(eq=False)
class GameLikelihood(Likelihood):
    """A row stands for ``weight`` games in which side a took the share ``outcome``.

    The design's last columns are the effects, each divided by its entry of ``scales``. The tie effect, if
    there is one, has no column and is the last parameter. Without it a tie is half a win.
    """

    design: Design
    item_count: int
    outcome: Floats
    weight: Floats
    cluster: Codes | None
    scales: Floats
    effect_names: tuple[str, ...]

    def __post_init__(self) -> None:
        self.size = self.design.size + (TIE in self.effect_names)
        self.clusters = None if self.cluster is None else int(np.count_nonzero(np.bincount(self.cluster)))

    @classmethod
    def of(cls, games: Comparisons, effect_names: tuple[str, ...] = ()) -> Self:
        """Bind the model with these effects to plain pairs."""
        columns, scales = scaled_columns(games, effect_names)
        design = PairDesign(games.a, games.b, len(games.items), columns)
        return cls(design, len(games.items), games.outcome, games.weight, games.cluster, scales, effect_names)

    def at(self, parameters: Floats) -> "GameExpansion":
        return GameExpansion(self, parameters)

    def observe(self, parameters: Floats, rows: slice) -> Derivatives:
        """Return the loss of one game of each of these rows, and its derivatives."""
        log_odds, outcome = self.design.predictors(parameters[: self.design.size], rows), self.outcome[rows]
        if TIE in self.effect_names:
            return davidson(log_odds, outcome, parameters[-1])
        return half_wins(log_odds, outcome)

    def widest_gap(self, parameters: Floats) -> float:
        latent = np.arange(self.design.size) < self.size - len(self.effect_names)
        return float(np.abs(self.design.predictors(parameters[: self.design.size] * latent)).max())

    def redrawn(self, random: np.random.Generator) -> Self:
        if self.cluster is not None:
            draws = random.exponential(size=self.cluster.max() + 1)
            return replace(self, weight=self.weight * draws[self.cluster])
        # A row of weight w is w games, each with a draw of its own; a lighter row is still one game.
        games = np.maximum(self.weight, 1)
        return replace(self, weight=self.weight / games * random.gamma(games))

    def effect_scales(self) -> Floats:
        return np.concatenate((self.scales, np.ones(len(self.effect_names) - len(self.scales))))


class GameExpansion(Expansion):
    """``residual`` is one game's first derivative by η, and ``information`` its whole row's second."""

    def __init__(self, model: GameLikelihood, parameters: Floats) -> None:
        design, weight = model.design, model.weight
        self._model = model
        self.residual, self.information = np.empty((2, design.rows))
        self._by_tie = np.empty((3 * (TIE in model.effect_names), design.rows))

        def fill(rows: slice) -> float:
            found = model.observe(parameters, rows)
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

    def dispersion(self) -> float:
        """Half wins vary less than a coin does, by the ratio Σ(y − p)² / Σp(1 − p).

        Each parameter adds the variance that fitting it takes out of the residuals, so that a handful of
        ties cannot pass for certainty.
        """
        model, outcome = self._model, self._model.outcome
        if TIE in model.effect_names or not ((outcome > 0) & (outcome < 1)).any():
            return 1.0
        fitted = np.count_nonzero(self.diagonal) / model.weight.sum()
        return min(1.0, float(model.weight @ self.residual**2 / self.information.sum() + fitted))

    def cluster_gradients(self) -> ClusterGradients:
        model, matrix = self._model, self._model.design.sparse()
        if model.cluster is None:
            piece, weight = np.arange(len(model.weight), dtype=np.int32), np.sqrt(model.weight)
        else:
            piece, weight = model.cluster, model.weight
        pieces = summed_by(piece, weight * self.residual, matrix)
        if len(self._by_tie):
            by_tie = csr_array(np.bincount(piece, weight * self._by_tie[0])[:, None])
            pieces = hstack((pieces, by_tie), format="csr")
        latent = model.size - len(model.effect_names)
        if model.cluster is not None:
            return ClusterGradients.of(
                pieces, summed_by(piece, self.information, matrix[:, :latent].power(2))
            )
        squares = model.design.gather(self.information**2 / model.weight, 4)[:latent]
        units = self.diagonal[:latent] ** 2 / np.where(squares > 0, squares, 1)
        return ClusterGradients(pieces, units, float(model.weight.sum()))

    def random_gradient(self, random: np.random.Generator, dispersion: float) -> Floats:
        noise = np.sqrt(dispersion * self.information) * random.standard_normal(len(self.information))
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
