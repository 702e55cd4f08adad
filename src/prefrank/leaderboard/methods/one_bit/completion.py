"""One-bit completion of a skew-symmetric matrix, by the alternating direction method of multipliers.

X ↦ −Xᵀ leaves the loss and both constraints unchanged, so some optimum is skew-symmetric, and every step
here keeps that form. Each step alternates between the box, where the cells are separate problems, and the
nuclear norm, which costs one eigendecomposition.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import Advance
from prefrank.numerics.links import Link, derivatives_of, gap_of_chance, losses_of
from prefrank.numerics.pair_counts import PairCounts
from prefrank.numerics.projections import project_to_budget

_STEPS_PER_CHECK = 10
_RELAXATION = 1.6
"""Over-relaxation, within the range of 1.5 to 1.8 that is usual for ADMM."""
_MIN_NORM_TOLERANCE = 1e-3
"""Relative. It can be loose, since the least norm only chooses among equally good fits."""


@dataclass(frozen=True, eq=False)
class Completion:
    """A feasible matrix, whose loss is proved to be within ``gap`` of the least (see ``complete``)."""

    matrix: Floats
    gap: float
    steps: int


def complete(
    pairs: PairCounts,
    link: Link,
    bound: float,
    radius: float,
    tolerance: float,
    max_steps: int,
    advance: Advance,
) -> Completion:
    """Minimise the pairs' log-loss subject to |X_ij| ≤ ``bound`` and ‖X‖_* ≤ ``radius``.

    The duality gap is relative to the loss, or to the number of pairs if that is less, so that pairs with
    thousands of games do not loosen it. When the radius has room for every pair's own best fit, the loss
    says nothing about the other cells, and the optimum of least nuclear norm is returned.
    """
    own_best = np.clip(gap_of_chance(link, pairs.wins / pairs.games), -bound, bound)
    matrix, steps = _least_norm(pairs, own_best, bound, radius, max_steps // 2, advance)
    if np.linalg.norm(matrix, "nuc") <= radius:
        return Completion(matrix, 0.0, steps)

    cells = own_best
    curvature = derivatives_of(link, cells, pairs.wins, pairs.losses)[1]
    splitting = _Splitting(pairs, bound, max(0.1 * float(np.median(curvature)), 1e-6))

    def fit_cells(target: Floats) -> Floats:
        nonlocal cells
        cells = _nearest_fit(pairs, link, bound, target, splitting.penalty, cells)
        return cells

    while True:
        splitting.run(fit_cells, lambda values: project_to_budget(values, radius))
        steps += _STEPS_PER_CHECK
        advance(_STEPS_PER_CHECK)
        matrix = splitting.boxed * (radius / max(radius, float(np.linalg.norm(splitting.boxed, "nuc"))))
        loss = float(losses_of(link, matrix[pairs.first, pairs.second], pairs.wins, pairs.losses).sum())
        floor = _loss_floor(pairs, link, bound, radius, splitting)
        gap = max(loss - floor, 0) / max(min(loss, len(cells)), 1e-9)
        if gap <= tolerance or steps >= max_steps:
            return Completion(matrix, gap, steps)


class _Splitting:
    """Two copies of the matrix, one in the box and one with shrunken singular values, drawn together."""

    def __init__(self, pairs: PairCounts, bound: float, penalty: float) -> None:
        self._seen = pairs.first, pairs.second
        self._bound = bound
        self._shrunken = np.zeros((pairs.item_count, pairs.item_count))
        self._scaled_dual = np.zeros_like(self._shrunken)
        self._rescalings = 0
        self.penalty = penalty
        self.boxed = self.multiplier = self._shrunken

    def run(self, fit_cells: Callable[[Floats], Floats], shrink: Callable[[Floats], Floats]) -> None:
        for _ in range(_STEPS_PER_CHECK):
            previous = self._shrunken
            target = previous - self._scaled_dual
            self.boxed = np.clip(target, -self._bound, self._bound)
            cells = fit_cells(target[self._seen])
            self.boxed[self._seen], self.boxed[self._seen[::-1]] = cells, -cells
            mixed = _RELAXATION * self.boxed + (1 - _RELAXATION) * previous + self._scaled_dual
            self._shrunken = _with_singular_values(mixed, shrink)
            self._scaled_dual = mixed - self._shrunken
        self.multiplier = self.penalty * (self.boxed - target)
        self._balance(previous)

    def _balance(self, previous: Floats) -> None:
        """Keep the two relative residuals alike. Convergence needs the penalty to settle in the end."""
        apart = np.linalg.norm(self.boxed - self._shrunken) * np.linalg.norm(self._scaled_dual)
        moved = np.linalg.norm(self._shrunken - previous) * np.linalg.norm(self.boxed)
        if self._rescalings < 40 and apart > 0 and not moved / 3 < apart < moved * 3:
            factor = 2.0 if apart > moved else 0.5
            self.penalty *= factor
            self._scaled_dual /= factor
            self._rescalings += 1


def _least_norm(
    pairs: PairCounts, cells: Floats, bound: float, radius: float, max_steps: int, advance: Advance
) -> tuple[Floats, int]:
    """Fill in the unseen cells for the least nuclear norm, giving up once that is proved above the radius."""
    splitting = _Splitting(pairs, bound, 1 / bound)
    steps = 0
    while True:
        splitting.run(lambda target: cells, lambda values: np.maximum(values - 1 / splitting.penalty, 0))
        steps += _STEPS_PER_CHECK
        advance(_STEPS_PER_CHECK)
        multiplier = splitting.multiplier
        floor = float(np.vdot(multiplier, splitting.boxed)) / max(_spectral_norm(multiplier), 1e-300)
        settled = np.linalg.norm(splitting.boxed, "nuc") <= floor * (1 + _MIN_NORM_TOLERANCE)
        is_full = 2 * len(cells) + len(multiplier) == multiplier.size
        if settled or is_full or floor > radius or steps >= max_steps:
            return splitting.boxed, steps


def _loss_floor(pairs: PairCounts, link: Link, bound: float, radius: float, splitting: _Splitting) -> float:
    """Return the dual value, which no feasible matrix can beat. Sums over all cells count each pair twice."""
    multiplier, boxed = splitting.multiplier, splitting.boxed
    cells = boxed[pairs.first, pairs.second]
    # The tangent at the cells bounds the loss from below, even where they were not fitted exactly.
    slope = derivatives_of(link, cells, pairs.wins, pairs.losses)[0] + multiplier[pairs.first, pairs.second]
    inexact = slope @ cells + bound * np.abs(slope).sum()
    coupling = (np.vdot(multiplier, boxed) - radius * _spectral_norm(multiplier)) / 2
    return float(losses_of(link, cells, pairs.wins, pairs.losses).sum() + coupling - inexact)


def _nearest_fit(
    pairs: PairCounts, link: Link, bound: float, target: Floats, penalty: float, cells: Floats
) -> Floats:
    """Minimise each pair's loss + ½·penalty·(cell − target)² in the box, by bracketed Newton steps."""
    low, high = np.full_like(cells, -np.inf), np.full_like(cells, np.inf)
    for _ in range(60):
        slope, curvature = derivatives_of(link, cells, pairs.wins, pairs.losses)
        slope += penalty * (cells - target)
        low, high = np.where(slope <= 0, cells, low), np.where(slope >= 0, cells, high)
        moved = np.clip(cells - slope / (curvature + penalty), -bound, bound)
        if np.abs(moved - cells).max() < 1e-6:
            return moved
        overshot = ((moved <= low) | (moved >= high)) & (moved != cells)
        moved[overshot] = (low[overshot] + high[overshot]) / 2
        cells = moved
    return cells


def _with_singular_values(matrix: Floats, shrink: Callable[[Floats], Floats]) -> Floats:
    # The Gram matrix's eigenvectors cost less than half an SVD, and only the large values are kept.
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    values = np.sqrt(np.maximum(squares, 0))
    shrunken = shrink(values)
    kept = shrunken > 0
    basis = vectors[:, kept]
    result: Floats = (matrix @ basis) * (shrunken[kept] / values[kept]) @ basis.T
    return (result - result.T) / 2


def _spectral_norm(matrix: Floats) -> float:
    return float(np.sqrt(max(np.linalg.eigvalsh(matrix.T @ matrix)[-1], 0)))
