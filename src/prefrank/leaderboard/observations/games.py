"""Games: a row's predictor is the log-odds that side a wins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Comparisons
from prefrank.leaderboard.observations.clusters import Clusters
from prefrank.leaderboard.observations.graph import Graph, games_played
from prefrank.leaderboard.observations.likelihood import (
    Expansion,
    Likelihood,
    MomentMatcher,
    Observations,
    Panel,
    Verdicts,
    fading,
)
from prefrank.leaderboard.observations.outcomes import Derivatives, attenuation, davidson, half_wins
from prefrank.leaderboard.terms.design import Design, Marginals, PairDesign
from prefrank.leaderboard.terms.rows import TIE, TermRows
from prefrank.leaderboard.terms.terms import Terms
from prefrank.numerics.threads import spans

_MAX_WEIGHT = 1e30
_BLOCK_ROWS = 32_768
_CACHED_ITEMS = 32_768
_MAX_ROWS_FITTED_FROM_ZERO = 30_000


class Games(Observations):
    """Comparisons. The effect "tie" makes a tie an outcome of its own, where otherwise it is half a win."""

    def __init__(
        self,
        games: Comparisons,
        effects: tuple[str, ...] = (),
        half_life: float | None = None,
        warnings: tuple[str, ...] = (),
    ) -> None:
        if len(games) and not 1 / _MAX_WEIGHT <= games.weight.min() <= games.weight.max() <= _MAX_WEIGHT:
            # Sums of their squares would overflow.
            raise PrefrankError(
                f"A weight counts games, and must lie between {1 / _MAX_WEIGHT:g} and {_MAX_WEIGHT:g}. "
                f"These run from {games.weight.min():g} to {games.weight.max():g}: rescale them."
            )
        self.evidence, self.effects, self.warnings = games, effects, warnings
        self.graph = Graph.of_games(games)
        if games.users is not None and games.user is not None:
            amounts = np.bincount(games.user, games.weight, len(games.users)).astype(np.float64)
            self.panel = Panel(games.users, games.user, amounts, "judges")
        if games.roster is not None:
            self.graph = self.graph.of_players(games.roster)
        if half_life is not None:
            games = games.reweighted(games.weight * fading(games.time, half_life))
            left = games_played(games)
            left = left if games.roster is None else left @ games.roster.matrix()
            self.graph = self.graph.with_idle_items(left)
        if len(games.items) > 2 * _CACHED_ITEMS and games.users is None:
            # A pass then meets the second sides in tiles whose scores fit the processor's cache.
            games = games.in_order(np.argsort((games.b // _CACHED_ITEMS).astype(np.uint16), kind="stable"))
        self.rows, self.counts, self._outcome = TermRows.of_games(games), games.weight, games.outcome
        self.clusters = Clusters.of(games.weight, games.clusterings().values(), games.category)
        self.needs_sandwich = bool(self.clusters.clusterings)

    def likelihood(self, effects: tuple[str, ...], slopes: Floats | None = None) -> "GameLikelihood":
        terms = Terms.of(self.rows, tuple(effect for effect in effects if effect != TIE))
        of_rows = None if slopes is None or self.panel is None else slopes[self.panel.judge_of_row]
        design = terms.design(self.rows, of_rows)
        return GameLikelihood(terms, design, self._outcome, self.counts, TIE in effects)

    def verdicts(self) -> Verdicts:
        return Verdicts(slice(None), None, self._outcome, self.counts)


@dataclass(eq=False)
class GameLikelihood(Likelihood):
    """A row stands for ``weight`` games in which side a took the share ``outcome``.

    With ``has_tie_effect``, Davidson's log ν is the last parameter, and has no column.
    """

    terms: Terms
    design: Design
    outcome: Floats
    weight: Floats
    has_tie_effect: bool = False

    damps_itself = True

    def __post_init__(self) -> None:
        self.size = self.design.size + self.has_tie_effect
        self.games_each = 2 * float(self.weight.sum()) / self.size

    def at(self, parameters: Floats) -> Expansion:
        linear, predictors = parameters[: self.design.size], self.design.predictors
        return _GameExpansion(self, lambda rows: self._observe(predictors(linear, rows), parameters, rows))

    def moment_matcher(self) -> MomentMatcher:
        sites = _Sites(self.design, self.weight, self._observe)
        return lambda point, marginals: _GameExpansion(self, partial(sites.updated, point, marginals))

    def first_guess(self) -> Floats:
        """With many games, the log-odds of each item's record save two passes over the games."""
        guess, count = super().first_guess(), len(self.terms.items)
        if self.design.rows > _MAX_ROWS_FITTED_FROM_ZERO and isinstance(self.design, PairDesign):
            lead = self.design.gather(self.weight * (self.outcome - 0.5))[:count]
            played = self.design.gather(self.weight, 2)[:count]
            # A record understates a score by about a sixth, since the opponents vary.
            guess[:count] = 2.4 * np.arctanh(np.clip(2 * lead / (played + 2), -0.99, 0.99))
        return guess

    def widest_gap(self, parameters: Floats) -> float:
        return float(np.abs(self.design.predictors(parameters[: self.design.size])).max())

    def reweighted(self, factors: Floats) -> Self:
        return replace(self, weight=self.weight * factors)

    def _observe(self, log_odds: Floats, parameters: Floats, rows: slice) -> Derivatives:
        if self.has_tie_effect:
            return davidson(log_odds, self.outcome[rows], parameters[-1])
        return half_wins(log_odds, self.outcome[rows])


class _GameExpansion(Expansion):
    def __init__(self, model: GameLikelihood, observe: Callable[[slice], Derivatives]) -> None:
        design, weight = model.design, model.weight
        self._model, self.design = model, design
        self._first, self._second = np.empty((2, design.rows))
        self._by_tie = np.empty((3 * model.has_tie_effect, design.rows))

        def fill(rows: slice) -> float:
            found = observe(rows)
            np.multiply(weight[rows], found.first, out=self._first[rows])
            np.multiply(weight[rows], found.second, out=self._second[rows])
            for stored, derivative in zip(self._by_tie, found.by_tie, strict=True):
                stored[rows] = weight[rows] * derivative
            return float(weight[rows] @ found.loss)

        # Blocks keep the temporary arrays in the cache.
        self.loss = sum(design.for_each(fill, spans(design.rows, _BLOCK_ROWS)), 0.0)
        self._gram = design.gram(self._second)
        self.gradient = np.append(design.gather(self._first), self._by_tie[:1].sum(axis=1))
        self.diagonal = np.append(self._gram.diagonal, self._by_tie[2:].sum(axis=1))

    def hessian_times(self, vector: Floats) -> Floats:
        if not len(self._by_tie):
            return self._gram.times(vector)
        linear = self._gram.times(vector[:-1]) + vector[-1] * self._tie_row[:-1]
        return np.append(linear, self._tie_row @ vector)

    def hessian(self) -> Floats:
        if not len(self._by_tie):
            return self._gram.matrix()
        matrix = np.pad(self._gram.matrix(), (0, 1))
        matrix[-1] = matrix[:, -1] = self._tie_row
        return matrix

    @property
    def row_derivatives(self) -> tuple[Floats, Floats]:
        return self._first, self._second

    def row_gradients(self) -> csr_array:
        return hstack((super().row_gradients(), csr_array(self._by_tie[:1].T)), format="csr")

    def sparse_hessian(self) -> csr_array:
        return self._gram.sparse()

    def dispersion(self, fitted: float | None = None) -> float:
        """Half wins vary less than a coin does, by the ratio Σ(y − p)² / Σp(1 − p).

        Each parameter adds the variance that fitting it takes out of the residuals, so that a handful of
        ties cannot pass for certainty.
        """
        model, outcome = self._model, self._model.outcome
        if model.has_tie_effect or not ((outcome > 0) & (outcome < 1)).any():
            return 1.0
        share = (np.count_nonzero(self.diagonal) if fitted is None else fitted) / model.weight.sum()
        return min(1.0, float((self._first / model.weight) @ self._first / self._second.sum() + share))

    def random_gradient(self, random: np.random.Generator) -> Floats:
        # Only the variances matter, and random signs cost far less than normal draws.
        signs = np.unpackbits(random.integers(256, size=len(self._second) // 8 + 1, dtype=np.uint8))
        noise = np.sqrt(self._second)
        noise *= 2 * signs[: len(noise)].view(np.int8) - 1
        return np.append(self.design.gather(noise), np.zeros(len(self._by_tie[:1])))

    @cached_property
    def _tie_row(self) -> Floats:
        """The row of the Hessian that belongs to log ν."""
        return np.append(self.design.gather(self._by_tie[1]), self.diagonal[-1])


class _Sites:
    """Expectation propagation (Minka 2001), which gives the posterior mean where Newton gives the mode.

    Each game's loss is replaced by a quadratic, its site, chosen so that the posterior has the moments that
    it would have with that one game exact. Those moments use E σ(η) ≈ σ(κ·mean), κ = 1/√(1 + π·variance/8).
    A site is held as its precision, and its derivative where the predictor is zero.
    """

    def __init__(
        self, design: Design, weight: Floats, observe: Callable[[Floats, Floats, slice], Derivatives]
    ) -> None:
        self._design, self._observe = design, observe
        # A row lighter than one game is taken out whole.
        self._taken_out = None if weight.min() >= 1 else np.minimum(weight, 1)
        self._precision, self._intercept = np.zeros((2, design.rows))

    def updated(self, parameters: Floats, marginals: Marginals | None, rows: slice) -> Derivatives:
        """Match the moments of these rows, and return their sites' derivatives at the parameters."""
        mean = self._design.predictors(parameters[: self._design.size], rows)
        precision, intercept = self._precision[rows], self._intercept[rows]
        if marginals is None:
            found = self._observe(mean, parameters, rows)
            first, precision[:] = found.first, found.second
        else:
            share = 1.0 if self._taken_out is None else self._taken_out[rows]
            variance = self._design.cavity_variances(marginals, share * precision, rows)
            kappa, reach = attenuation(marginals.dispersion * variance), share * variance
            cavity = mean + reach * (intercept + precision * mean)
            found = self._observe(kappa * cavity, parameters, rows)
            first, second = kappa * found.first, kappa * kappa * found.second
            if found.by_tie:
                found.by_tie[1][:] *= kappa
            second /= np.maximum(1 - reach * second, 0.2)
            first += second * (mean - cavity + reach * first)
            if marginals.share < 1:
                first += (1 - marginals.share) * (intercept + precision * mean - first)
                second += (1 - marginals.share) * (precision - second)
            precision[:] = second
        intercept[:] = first - precision * mean
        return found._replace(first=first, second=precision)
