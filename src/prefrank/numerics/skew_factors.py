"""Fit the gaps x_i − x_j + (UVᵀ − VUᵀ)_ij to counts of wins, with ridges on x and on U and V.

The parameters are one array with a row for each item: x, then the columns of U, then those of V.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.numerics.groups import group_starts
from prefrank.numerics.links import Link, derivatives_of, losses_of
from prefrank.numerics.pair_counts import PairCounts
from prefrank.numerics.threads import computing

PRIOR_PRECISION = 0.25
"""A prior with SD 2 on x: weak, but enough to keep the score of an unbeaten item finite."""
_POWER_STEPS = 20
"""Power iteration only finds where a fit starts and the first penalty, so a rough answer will do."""
_MAX_STEPS = 5000
"""A generous cap. The gradient decides whether the fit converged."""


def halves(parameters: Floats) -> tuple[Floats, Floats]:
    """Return U and V."""
    rank = parameters.shape[1] // 2
    return parameters[:, 1 : 1 + rank], parameters[:, 1 + rank :]


def gaps_between(parameters: Floats, a: Codes | Offsets, b: Codes | Offsets) -> Floats:
    """Return the gap of each item of ``a`` over the item beside it in ``b``."""
    left, right = halves(parameters)
    own = np.column_stack((parameters[:, 0], np.ones(len(parameters)), left, right))
    other = np.column_stack((own[:, 1], -own[:, 0], right, -left))
    gaps: Floats = np.einsum("ij,ij->i", own.take(a, axis=0), other.take(b, axis=0))
    return gaps


@dataclass(frozen=True, eq=False)
class SkewFit:
    """Fitted parameters, and whether the gradient vanished."""

    parameters: Floats
    converged: bool


class SkewProblem:
    """The log-loss of some pairs + ½·precision·‖x‖² + ½·penalty·(‖U‖² + ‖V‖²).

    The penalty is one number, or one for each item's row.
    """

    def __init__(self, pairs: PairCounts, link: Link, precision: float) -> None:
        self._pairs, self._link, self._precision = pairs, link, precision
        count, entries = pairs.item_count, len(pairs.first)
        # One matrix with both triangles, whose values are replaced at every step.
        rows, columns = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
        order = np.argsort(rows, kind="stable")
        self._pair_of_entry, self._sign = order % max(entries, 1), np.where(order < entries, 1.0, -1.0)
        self._matrix: Any = csr_array(
            (self._sign.copy(), columns[order], group_starts(rows, count)), shape=(count, count)
        )

    def objective(self, parameters: Floats, penalty: float | Floats) -> tuple[float, Floats]:
        """Return the value and its gradient."""
        pairs = self._pairs
        gaps = gaps_between(parameters, pairs.first, pairs.second)
        slopes = derivatives_of(self._link, gaps, pairs.wins, pairs.losses)[0]
        ridge_gradient = self._ridges(parameters, penalty) * parameters
        value = (
            losses_of(self._link, gaps, pairs.wins, pairs.losses).sum()
            + np.vdot(ridge_gradient, parameters) / 2
        )
        return float(value), self._filled(slopes, self._sign) @ _partners(parameters) + ridge_gradient

    def fit(self, start: Floats, penalty: float | Floats, tolerance: float) -> SkewFit:
        """Descend by L-BFGS until no parameter is more than ``tolerance`` standard errors from its best."""
        from scipy.optimize import minimize

        # Items may differ a thousandfold in their games, so each parameter is measured in its own error.
        weights = self._filled(self._pairs.games / 5, 1.0)
        unit = (weights @ _partners(start) ** 2 + self._ridges(start, penalty)) ** -0.5

        def scaled(flat: Floats) -> tuple[float, Floats]:
            value, gradient = self.objective(flat.reshape(start.shape) * unit, penalty)
            return value, (gradient * unit).ravel()

        with computing():
            found = minimize(
                scaled,
                (start / unit).ravel(),
                jac=True,
                method="L-BFGS-B",
                options={"gtol": tolerance, "ftol": 0.0, "maxiter": _MAX_STEPS},
            )
        # With millions of games, rounding in the value ends the line search just short of the tolerance.
        converged = bool(np.abs(found.jac).max() <= max(tolerance, 1e-2))
        return SkewFit(found.x.reshape(start.shape) * unit, converged)

    def steepest_planes(self, plain: Floats, rank: int, random: np.random.Generator) -> tuple[Floats, float]:
        """Return the unit columns of U and V along which a fit of x alone improves fastest.

        Also return the largest singular value of its residuals: any higher penalty keeps U and V at zero.
        """
        pairs = self._pairs
        gaps = gaps_between(plain, pairs.first, pairs.second)
        residuals = self._filled(-derivatives_of(self._link, gaps, pairs.wins, pairs.losses)[0], self._sign)
        left, right = np.zeros((2, pairs.item_count, rank))
        values = np.zeros(rank)
        for column in range(rank):
            u = v = random.normal(size=pairs.item_count)
            for _ in range(2 * _POWER_STEPS):
                u, v = residuals @ u, u
                u -= left @ (u @ left) + right @ (u @ right)
                values[column] = np.linalg.norm(u)
                u /= max(values[column], 1e-12)
            left[:, column], right[:, column] = u, v
        return np.hstack((left, right)), float(values.max())

    def _ridges(self, parameters: Floats, penalty: float | Floats) -> Floats:
        ridges = np.full_like(parameters, self._precision)
        ridges[:, 1:] = np.reshape(penalty, (-1, 1))
        return ridges

    def _filled(self, values: Floats, sign: Floats | float) -> Any:
        self._matrix.data = values.take(self._pair_of_entry) * sign
        return self._matrix


def _partners(parameters: Floats) -> Floats:
    """Row j is the derivative of the gap of i over j by the parameters of i."""
    left, right = halves(parameters)
    return np.column_stack((np.ones(len(parameters)), right, -left))
