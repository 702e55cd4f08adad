"""How far each judge follows the others.

Judge j prefers a with the chance σ(k_j·(x_a − x_b)): a slope k of 0 is noise, and a negative one is contrary.
Each vote is set against the gap that the other judges alone would give, or it would vouch for itself.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Floats
from prefrank.evidence import Comparisons
from prefrank.evidence.rows import run_starts
from prefrank.leaderboard.engines.static.newton import Optimum
from prefrank.leaderboard.observations.likelihood import Observations, Panel
from prefrank.leaderboard.observations.outcomes import attenuation
from prefrank.leaderboard.posterior.judges import Conduct, Judges
from prefrank.leaderboard.terms.design import row_of_entries
from prefrank.leaderboard.terms.effects import sides_tell_of_strength

# These were set on the simulated panels of experiments/judges.py, where they blame 1% of sound judges.
_SLOPES = np.array([-1.6, -1.0, -0.5, 0.0, 0.3, 0.6, 1.0, 1.4, 1.8, 2.3])
_MIN_TYPICAL_SLOPE = 0.8
_USUAL_MIX = np.array([0.1, 0.1, 0.1, 0.5, 0.5, 1.5, 4, 1.5, 0.5, 0.2])
"""The prior on the mix of slopes, as pseudo-counts of judges."""
_STRONG_LOG_ODDS = 2.0
"""A judge is flagged only at a likelihood ratio of at least e², or about 7 to 1."""
_ONE_SIDED = 0.93
"""How often a one-sided judge is taken to pick that side. It is below 1 to allow a few exceptions."""

_EM_STEPS = 50
"""A fixed, round number of steps, since each is cheap."""
_MIN_PRECISION = 0.01
"""Keeps the variance finite for an item that no other judge saw."""


def judges_of(observed: Observations, optimum: Optimum, slopes: Floats | None) -> Judges | None:
    """Return each judge's record. ``slopes`` are those with which the scores were fitted, if any."""
    if (panel := observed.panel) is None:
        return None
    votes, games = Votes.of(observed, optimum, slopes), observed.evidence
    conduct, had = votes.conduct(), None
    if np.count_nonzero(panel.amounts) < 2:
        conduct[:] = Conduct.NONE
    if isinstance(games, Comparisons):
        # Where the weaker item always comes first, a judge is right to favour the second.
        if (conduct >= Conduct.FIRST_SIDE).any() and sides_tell_of_strength(games):
            conduct[conduct >= Conduct.FIRST_SIDE] = Conduct.NONE
        # Pairs are dealt between single items, so the games of teams hold none that could come again.
        had = np.zeros((3, 0), np.int32)
        if games.roster is None:
            triples = [panel.judge_of_row, games.a, games.b]
            had = np.ascontiguousarray(np.stack(triples)[:, run_starts(triples)])
    agreement, weights = votes.agreement(), votes.slopes() if slopes is None else slopes
    return Judges(
        panel.names, panel.amounts, agreement, weights, votes.first_side(), conduct, panel.harshness, had
    )


def _without_own_votes(
    observed: Observations, panel: Panel, optimum: Optimum, slopes: Floats | None
) -> tuple[Floats, Floats]:
    """Return the mean and variance of each row's scores and offsets, with the row's judge taken out.

    It is one Newton step along each parameter alone.
    """
    hessian, terms = optimum.hessian, optimum.hessian.model.terms
    design = terms.design(observed.rows).sparse()[:, : terms.first_effect]
    row = row_of_entries(design)
    first, second = (derivative / panel.copies for derivative in hessian.expansion.row_derivatives)
    if slopes is not None and observed.rows.b is not None:
        first, second = first * slopes[panel.judge_of_row], second * slopes[panel.judge_of_row] ** 2
    judge_and_column = panel.judge_of_row[row].astype(np.int64) * design.shape[1] + design.indices
    cell = np.unique(judge_and_column, return_inverse=True)[1]
    gradient = np.bincount(cell, design.data * first[row])[cell]
    information = np.bincount(cell, design.data**2 * second[row])[cell]
    shown = hessian.expansion.diagonal[design.indices]
    others = np.maximum(shown + hessian.precision[design.indices] - information, 0)
    mean = (others * optimum.parameters[design.indices] + gradient) / (others + _MIN_PRECISION)
    mean[shown - information < 1e-6 * shown] = 0
    variance = hessian.prior.dispersion / (others + _MIN_PRECISION)
    means = np.bincount(row, design.data * mean, design.shape[0]).astype(np.float64)
    return means, np.bincount(row, design.data**2 * variance, design.shape[0]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Votes:
    """Each vote beside the mean and variance of the gap that the other judges give its pair.

    ``shift`` is what the effects add. ``sided`` says whether side a was shown first.
    """

    judge_count: int
    judge: Codes
    outcome: Floats
    weight: Floats
    gap: Floats
    variance: Floats
    shift: Floats | float = 0.0
    sided: bool = False
    models_ties: bool = False
    """If so, the gap is the log-odds among decided votes, and the ties are left out of a slope."""

    @classmethod
    def of(cls, observed: Observations, optimum: Optimum, slopes: Floats | None) -> Self:
        """Set each vote against the scores of the other judges."""
        panel, model, rows = observed.panel, optimum.hessian.model, observed.rows
        assert panel is not None
        mean, variance = _without_own_votes(observed, panel, optimum, slopes)
        first, second, outcome, weight = observed.verdicts()
        votes = len(panel.names), panel.judge_of_row[first], outcome, weight
        if second is not None:
            return cls(*votes, mean[first] - mean[second], variance[first] + variance[second])
        shift = optimum.parameters[model.terms.first_effect : model.terms.size] @ model.terms.columns(rows)
        sided, models_ties = bool(np.any(rows.has_first_side)), model.size > model.terms.size
        return cls(*votes, mean, variance, shift, sided, models_ties)

    def agreement(self) -> Floats:
        """Return the share of each judge's decided votes that went to the others' favourite, or NaN."""
        decided = self.weight * (self.outcome != 0.5) * (self.gap != 0)
        return self._mean((self.outcome > 0.5) == (self.gap > 0), decided)

    def first_side(self) -> Floats:
        """Return the share of each judge's decided votes that went to the first side, or NaN."""
        return self._mean(self.outcome > 0.5, self.weight * (self.outcome != 0.5) * self.sided)

    def slopes(self) -> Floats:
        """Return each judge's posterior mean slope, on a scale where a typical judge has 1."""
        slopes, votes = self._posterior @ _SLOPES, self._total(self.weight)
        return np.asarray(slopes * (votes @ np.abs(slopes)) / (votes @ slopes**2))

    def conduct(self) -> Codes:
        """Name what is odd about a judge only where it is far likelier than that they are typical."""
        table = self._log_likelihood
        typical = max(float(np.median(self._posterior @ _SLOPES)), _MIN_TYPICAL_SLOPE)
        sound = table @ [np.interp(typical, _SLOPES, unit) for unit in np.eye(len(_SLOPES))]
        contrary = table[:, _SLOPES < 0].max(axis=1)
        noise, best = table[:, _SLOPES == 0][:, 0], table.max(axis=1)
        # Among very many judges, some look odd by chance.
        strong = _STRONG_LOG_ODDS + np.log(max(self.judge_count / 12, 1))
        conduct = np.zeros(self.judge_count, dtype=np.int32)
        conduct[(noise - sound > strong) & (table[:, _SLOPES > 0].max(axis=1) - noise < 2.5)] = Conduct.RANDOM
        conduct[(contrary - sound > strong) & (contrary - noise > _STRONG_LOG_ODDS + 1)] = Conduct.CONTRARY
        for side, share in ((Conduct.FIRST_SIDE, self.outcome), (Conduct.SECOND_SIDE, 1 - self.outcome)):
            always = self._total(
                self._telling * (share * np.log(_ONE_SIDED) + (1 - share) * np.log1p(-_ONE_SIDED))
            )
            mostly = self._mean(share, self.weight) >= 0.85
            conduct[self.sided & mostly & (always - best > strong + 2)] = side
        return conduct

    @cached_property
    def _posterior(self) -> Floats:
        """Each judge's chance of each slope, with the mix of slopes among all judges learnt by EM."""
        likelihood = np.exp(self._log_likelihood - self._log_likelihood.max(axis=1, keepdims=True))
        mix = _USUAL_MIX
        for _ in range(_EM_STEPS):
            posterior: Floats = likelihood * mix
            posterior /= posterior.sum(axis=1, keepdims=True)
            mix = _USUAL_MIX + posterior.sum(axis=0)
        return posterior

    @cached_property
    def _log_likelihood(self) -> Floats:
        """A row for each judge, and a column for each slope."""
        table = np.empty((self.judge_count, len(_SLOPES)))
        for at, slope in enumerate(_SLOPES):
            log_odds = (slope * self.gap + self.shift) * attenuation(slope**2 * self.variance)
            distance = np.abs(log_odds)
            loss = np.log1p(np.exp(-distance)) + distance / 2 - (self.outcome - 0.5) * log_odds
            table[:, at] = -self._total(self._telling * loss)
        return table

    @cached_property
    def _telling(self) -> Floats:
        return self.weight * (self.outcome != 0.5) if self.models_ties else self.weight

    def _total(self, values: Floats) -> Floats:
        return np.bincount(self.judge, values, self.judge_count).astype(np.float64, copy=False)

    def _mean(self, values: np.ndarray, weight: Floats) -> Floats:
        total = self._total(weight)
        return self._total(weight * values) / np.where(total > 0, total, np.nan)
