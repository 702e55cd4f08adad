"""Damped Newton steps on a likelihood plus a Gaussian prior on the scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prefrank.arrays import Codes, Floats
from prefrank.leaderboard.likelihood import Expansion, Likelihood
from prefrank.numerics.conjugate import conjugate_gradients

_MOST_FACTORISED = 400
_CHEAP_MATRIX = 2_000_000
_MOST_RESCUED = 3_000
_MOST_STEPS = 100
_MOST_INNER_STEPS = 5_000
_MOST_HALVINGS = 40
_LAST_STEP = 1e-6
_LARGEST_MOVE = 8.0


@dataclass(frozen=True, eq=False)
class Objective:
    """The loss plus ½·``precision``·Σ score², over scores that have mean zero within each ``group``.

    The prior's own optimum has that mean too, so holding it there changes nothing, and it lets the same
    solver run with a precision of 0. An item without games is a group of its own.
    """

    model: Likelihood
    group: Codes
    precision: float

    @cached_property
    def sizes(self) -> Floats:
        """How many items each group has."""
        return np.bincount(self.group).astype(np.float64)

    def centred(self, vector: Floats) -> Floats:
        """Return parameters whose scores have mean zero within each group."""
        centred = vector.copy()
        scores = centred[: len(self.group)]
        scores -= (
            scores.mean()
            if len(self.sizes) == 1
            else (np.bincount(self.group, scores) / self.sizes)[self.group]
        )
        return centred


class Curvature:
    """The Hessian of an objective at one point, and its inverse on the centred parameters."""

    def __init__(self, objective: Objective, expansion: Expansion) -> None:
        self.objective, self.expansion = objective, expansion
        self._count = len(objective.group)
        diagonal = expansion.diagonal.copy()
        diagonal[: self._count] += objective.precision
        self.diagonal = np.where(diagonal > 1e-200, diagonal, 1.0)

    def solve(self, target: Floats, tolerance: float) -> tuple[Floats, bool]:
        """Apply the inverse, and say whether that worked."""
        size, cheap = len(target), self.objective.model.matrix_cost <= _CHEAP_MATRIX
        if size > _MOST_FACTORISED or not cheap:
            rescued = cheap and size <= _MOST_RESCUED
            steps = size // 4 if rescued else _MOST_INNER_STEPS
            solution, solved = conjugate_gradients(
                self._times, self.diagonal, self._balanced(target), tolerance, steps
            )
            if solved or not rescued:
                return self.objective.centred(solution), solved
        root = np.sqrt(self.diagonal)
        return self.objective.centred(np.linalg.solve(self._scaled_matrix, target / root) / root), True

    def inverse(self) -> Floats:
        """Return the inverse as a matrix."""
        root, count, group = np.sqrt(self.diagonal), self._count, self.objective.group
        inverse: Floats = np.linalg.inv(self._scaled_matrix) / root[:, None] / root
        order, firsts = np.argsort(group), np.cumsum(self.objective.sizes).astype(int)[:-1]
        for _ in range(2):
            sums = np.add.reduceat(inverse[order], np.concatenate(([0], firsts)))
            inverse[:count] -= (sums / self.objective.sizes[:, None])[group]
            inverse = np.ascontiguousarray(inverse.T)
        return (inverse + inverse.T) / 2

    @cached_property
    def _scaled_matrix(self) -> Floats:
        """The Hessian with a diagonal near 1, and with the level of each group pinned so that it inverts."""
        objective, count, group = self.objective, self._count, self.objective.group
        root = np.sqrt(self.diagonal)
        matrix = self.expansion.matrix()
        together = group[:, None] == group
        matrix[:count, :count] += objective.precision * (np.eye(count) - together / objective.sizes[group])
        matrix /= root[:, None] * root
        pin = root[:count] / np.sqrt(np.bincount(group, self.diagonal[:count]))[group]
        matrix[:count, :count] += together * np.outer(pin, pin)
        # Where an estimate runs off to infinity the matrix turns singular; the caller finds that out.
        matrix[np.diag_indices_from(matrix)] += 1e-14
        return matrix

    def _times(self, vector: Floats) -> Floats:
        image = self.expansion.times(vector)
        if self.objective.precision:
            image[: self._count] += self.objective.precision * self.objective.centred(vector[: self._count])
        return image

    def _balanced(self, target: Floats) -> Floats:
        """Remove the rounding by which a group's entries fail to sum to 0, for no step could answer it."""
        group, own = self.objective.group, self.diagonal[: self._count]
        balanced = target.copy()
        balanced[: self._count] -= (
            own * (np.bincount(group, target[: self._count]) / np.bincount(group, own))[group]
        )
        return balanced


class Optimum(NamedTuple):
    """Where Newton's method ended."""

    parameters: Floats
    curvature: Curvature
    converged: bool


def minimise(objective: Objective, start: Floats | None = None) -> Optimum:
    """Take Newton steps until one moves no parameter by more than 10⁻⁶, which leaves far less than that.

    The test is on the gradient times the inverse Hessian, so it means the same for any size of weight.
    """
    model, count = objective.model, len(objective.group)
    point = np.zeros(count + len(model.effect_names)) if start is None else start

    def expand(parameters: Floats) -> tuple[float, Expansion]:
        expansion, scores = model.at(parameters), parameters[:count]
        return expansion.loss + objective.precision / 2 * float(scores @ scores), expansion

    value, expansion = expand(point)
    length = 1.0
    for _ in range(_MOST_STEPS):
        curvature = Curvature(objective, expansion)
        gradient = expansion.gradient.copy()
        gradient[:count] += objective.precision * point[:count]
        tolerance = min(max(length / 10, 1e-4), 0.03)
        step, solved = curvature.solve(-gradient, tolerance)
        length = float(np.abs(step).max())
        if length <= _LAST_STEP and tolerance <= 1e-3:
            return Optimum(point + step, curvature, solved)
        if not np.isfinite(length):
            break
        # A light item could be thrown far out, where its curvature is 0, while the total still falls.
        if 2 * length > _LARGEST_MOVE:
            step *= _LARGEST_MOVE / max(model.widest_gap(step[:count]), _LARGEST_MOVE)
        for _ in range(_MOST_HALVINGS):
            next_value, expansion = expand(point + step)
            if next_value <= value + 1e-4 * (gradient @ step) + 1e-11 * abs(value):
                break
            step /= 2
        else:
            return Optimum(point, curvature, False)
        point, value = point + step, next_value
    return Optimum(point, Curvature(objective, expansion), False)
