"""How far each judge follows the others.

Judge j prefers a with the chance σ(k_j·(x_a − x_b)): a slope k of 0 is noise, and a negative one is contrary.
Each vote is set against the gap that the other judges alone would give, or it would vouch for itself.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats
from prefrank.leaderboard.inference.effects import attenuation
from prefrank.leaderboard.inference.newton import Optimum

_SLOPES = np.array([-1.6, -1.0, -0.5, 0.0, 0.3, 0.6, 1.0, 1.4, 1.8, 2.3])
_LEAST_TYPICAL = 0.8
_USUAL_MIX = np.array([0.1, 0.1, 0.1, 0.5, 0.5, 1.5, 4, 1.5, 0.5, 0.2])
"""Judges' worth of belief about the slopes, before any is seen."""
_EM_STEPS = 50
_STRONG_LOG_ODDS = 2.0
_ONE_SIDED = 0.93
_VAGUEST = 0.01


class Conduct(IntEnum):
    """What the evidence strongly shows of a judge. The numbers are part of the file format."""

    NONE = 0
    RANDOM = 1
    CONTRARY = 2
    FIRST_SIDE = 3
    SECOND_SIDE = 4


def without_own_votes(
    optimum: Optimum, judge: Codes, design: csr_array, first: Floats, second: Floats
) -> tuple[Floats, Floats]:
    """Return the mean and variance of each entry's parameter, with its row's judge taken out.

    ``first`` and ``second`` are the rows' derivatives. It is one Newton step along each parameter alone.
    """
    hessian, lengths = optimum.hessian, np.diff(design.indptr)
    keys = np.repeat(judge.astype(np.int64), lengths) * design.shape[1] + design.indices
    cell = np.unique(keys, return_inverse=True)[1]
    gradient = np.bincount(cell, design.data * np.repeat(first, lengths))[cell]
    information = np.bincount(cell, design.data**2 * np.repeat(second, lengths))[cell]
    shown = hessian.expansion.diagonal[design.indices]
    is_alone = shown - information < 1e-6 * shown
    others = np.maximum(shown + hessian.precision[design.indices] - information, 0)
    mean = (others * optimum.parameters[design.indices] + gradient) / (others + _VAGUEST)
    return np.where(is_alone, 0, mean), hessian.prior.dispersion / (others + _VAGUEST)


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
        typical = max(float(np.median(self._posterior @ _SLOPES)), _LEAST_TYPICAL)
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
