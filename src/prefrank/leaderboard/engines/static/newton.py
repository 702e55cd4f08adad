"""Damped Newton steps on a likelihood plus a prior."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.observations.likelihood import Expansion, Likelihood
from prefrank.leaderboard.terms.priors import Prior
from prefrank.numerics.threads import computing

# SciPy's solvers take longer to import than a small board takes to fit, so they are imported where used.
if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

_MAX_FACTORISED = 400
_MAX_RESCUED = 3_000
# Generous caps, since Newton's method usually needs only a few steps.
_MAX_STEPS = 100
_FIRST_INNER_STEPS, _MAX_INNER_STEPS = 150, 5_000
_MAX_HALVINGS = 40
_TOLERANCE = 1e-6
"""In log-odds, and far below any standard error."""
_LOOSE_TOLERANCE, _MANY_PARAMETERS = 2e-3, 100_000
"""The last step is still taken, so even this leaves errors of about 10⁻⁶, and it saves a pass or two."""
_MAX_MOVE = 8.0
"""The most that one step may change a gap. Beyond it a game has next to no curvature left."""


class Hessian:
    """The Hessian of the loss plus the prior at one point, and its inverse on the centred parameters."""

    def __init__(self, model: Likelihood, prior: Prior, expansion: Expansion) -> None:
        self.model, self.prior, self.expansion = model, prior, expansion
        self.precision = prior.precision
        diagonal = expansion.diagonal + self.precision
        self.diagonal = np.where(diagonal > 1e-200, diagonal, 1.0)

    def solve(self, target: Floats, tolerance: float) -> tuple[Floats, bool]:
        """Apply the inverse, and say whether that worked."""
        size, cheap, root = len(target), self.model.has_cheap_matrix, np.sqrt(self.diagonal)
        if size > _MAX_FACTORISED or not cheap:
            from scipy.sparse.linalg import LinearOperator, cg

            # Rounding leaves a part of the target along the groups' levels, which no step could answer.
            solution, balanced = np.zeros(size), self._without_levels(target / root)
            # Scaled to a unit diagonal, the tolerance means the same for light items as for heavy ones.
            scaled = LinearOperator((size, size), lambda x: self._times(x / root) / root, dtype=np.float64)
            rescued, failed = cheap and size <= _MAX_RESCUED, 1
            with computing(), np.errstate(all="ignore"):
                if not self.model.is_chain_like:
                    solution, failed = cg(scaled, balanced, rtol=tolerance, maxiter=_FIRST_INNER_STEPS)
                if failed:
                    steps = size // 4 if rescued else _MAX_INNER_STEPS
                    solution, failed = cg(
                        scaled, balanced, solution, rtol=tolerance, maxiter=steps, M=self._preconditioner
                    )
            if not failed or not rescued:
                return self.prior.centred(solution / root), not failed
        return self.prior.centred(np.linalg.solve(self._scaled_matrix, target / root) / root), True

    def effect_rows(self, tolerance: float) -> Floats:
        """Return the rows of the inverse that belong to the effects, which takes one solve for each."""
        size, first = len(self.diagonal), self.prior.first_effect
        return np.array([self.solve(unit, tolerance)[0] for unit in np.eye(size - first, size, first)])

    @cached_property
    def _preconditioner(self) -> "LinearOperator | None":
        from scipy.sparse.linalg import LinearOperator

        from prefrank.leaderboard.engines.static.thin_graphs import sparse_inverse

        count, size, links = len(self.prior.group), len(self.diagonal), self.expansion.sparse_hessian()
        inverse = None if links is None else sparse_inverse(links[:count, :count], self.diagonal[:count])
        self.model.is_chain_like = inverse is not None
        if inverse is None:
            return None

        def apply(vector: Floats) -> Floats:
            # The level of each group is free, so the factor would blow up any rounding along it.
            scores = inverse(self._without_levels(vector[:count]))
            return np.append(self._without_levels(scores), vector[count:])

        return LinearOperator((size, size), apply, dtype=np.float64)

    def inverse(self) -> Floats:
        """Return the inverse as a matrix."""
        root, group, sizes = np.sqrt(self.diagonal), self.prior.group, self.prior.sizes
        inverse: Floats = np.linalg.inv(self._scaled_matrix) / root[:, None] / root
        order, firsts = np.argsort(group), np.cumsum(sizes).astype(int)[:-1]
        for _ in range(2 * self.prior.pinned):
            sums = np.add.reduceat(inverse[order], np.concatenate(([0], firsts)))
            inverse[: len(group)] -= (sums / sizes[:, None])[group]
            inverse = np.ascontiguousarray(inverse.T)
        return (inverse + inverse.T) / 2

    @cached_property
    def _scaled_matrix(self) -> Floats:
        """The Hessian with a diagonal near 1, and with the level of each group pinned so that it inverts."""
        group, count, root = self.prior.group, len(self.prior.group), np.sqrt(self.diagonal)
        matrix = self.expansion.hessian() + self.prior.matrix()
        matrix /= root[:, None] * root
        matrix[:count, :count] += (group[:, None] == group) * np.outer(self._levels, self._levels)
        # Where an estimate runs off to infinity the matrix turns singular; the caller finds that out.
        matrix[np.diag_indices_from(matrix)] += 1e-14
        return matrix

    def _times(self, vector: Floats) -> Floats:
        image = self.expansion.hessian_times(vector)
        if self.precision.any():
            image += self.prior.times(vector)
        return image

    @cached_property
    def _levels(self) -> Floats:
        """For each pinned group, the unit vector that shifts all its scores alike, once they are scaled."""
        group, diagonal = self.prior.group, self.diagonal[: len(self.prior.group)]
        return np.asarray(self.prior.pinned * np.sqrt(diagonal / np.bincount(group, diagonal)[group]))

    def _without_levels(self, vector: Floats) -> Floats:
        group, levels, rest = self.prior.group, self._levels, vector.copy()
        rest[: len(group)] -= levels * np.bincount(group, levels * vector[: len(group)])[group]
        return rest


class Optimum(NamedTuple):
    """Where a fit ended. With a thin factor F in ``between_priors``, the doubt about the prior adds F·Fᵀ."""

    parameters: Floats
    hessian: Hessian
    converged: bool
    between_priors: Floats | None = None


def minimise(model: Likelihood, prior: Prior, point: Floats) -> Optimum:
    """Take Newton steps until one moves no parameter by more than 10⁻⁶, which leaves far less than that.

    The test is on the gradient times the inverse Hessian, so it means the same for any size of weight.
    """

    def expand(parameters: Floats) -> tuple[float, Expansion]:
        expansion = model.at(parameters)
        return expansion.loss + float(parameters @ prior.times(parameters)) / 2, expansion

    value, expansion = expand(point)
    length, step_tolerance = 1.0, _TOLERANCE if model.size < _MANY_PARAMETERS else _LOOSE_TOLERANCE
    for _ in range(_MAX_STEPS):
        hessian = Hessian(model, prior, expansion)
        gradient = expansion.gradient + prior.times(point)
        tolerance = min(max(length / 10, 1e-4), 0.03 if length**2 > 10 * step_tolerance else 1e-3)
        step, solved = hessian.solve(-gradient, tolerance)
        length = float(np.abs(step).max())
        if length <= step_tolerance and tolerance <= 1e-3:
            return Optimum(point + step, hessian, solved)
        if not np.isfinite(length):
            break
        # A light item could be thrown far out, where its curvature is 0, while the total still falls.
        if 2 * length > _MAX_MOVE:
            step *= _MAX_MOVE / max(model.widest_gap(step), _MAX_MOVE)
        for _ in range(_MAX_HALVINGS):
            next_value, expansion = expand(point + step)
            if next_value <= value + 1e-4 * (gradient @ step) + 1e-11 * abs(value):
                break
            step /= 2
        else:
            return Optimum(point, hessian, False)
        point, value = point + step, next_value
    return Optimum(point, Hessian(model, prior, expansion), False)
