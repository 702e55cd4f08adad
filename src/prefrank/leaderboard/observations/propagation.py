"""Expectation propagation for games (Minka 2001), which gives the posterior mean where Newton gives the mode.

Each game's loss is replaced by a quadratic, its site, chosen so that the posterior has the moments that it
would have with that one game exact. Those moments use E σ(η) ≈ σ(κ·mean), κ = 1/√(1 + π·variance/8).
"""

from collections.abc import Callable

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.observations.outcomes import Derivatives, attenuation
from prefrank.leaderboard.terms.design import Design, Marginals


class Sites:
    """One game's site in each row: its ``precision``, and its derivative where the predictor is zero."""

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
