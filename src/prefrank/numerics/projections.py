"""Projection onto a budget, and minimisation over any convex set that can be projected onto."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Floats

_LINE_SEARCH_MEMORY = 10
_SUFFICIENT_DECREASE = 1e-4
"""The conventional values for a non-monotone Armijo line search."""
_ROUNDING = 1e-14
"""A relative rise this small is rounding error, and must not stall the line search."""
_MIN_STEP, _MAX_STEP = 1e-10, 1e10
"""Wide safeguards, since the curvature along a step can be zero."""


class Descent(NamedTuple):
    """Where a descent ended, and whether it met its tolerance there."""

    point: Floats
    converged: bool


def project_to_budget(scores: Floats, budget: float) -> Floats:
    """Return the nearest point with non-negative entries that sum to at most ``budget``."""
    clipped = np.maximum(scores, 0.0)
    if clipped.sum() <= budget:
        return clipped
    # Measuring from the largest entry keeps a small budget from being rounded away beside large entries.
    below_top = clipped - clipped.max()
    descending = np.sort(below_top)[::-1]
    thresholds = (np.cumsum(descending) - budget) / np.arange(1, len(scores) + 1)
    projected: Floats = np.maximum(below_top - thresholds[descending >= thresholds][-1], 0.0)
    return projected


def projected_descent(
    objective: Callable[[Floats], tuple[float, Floats]],
    project: Callable[[Floats], Floats],
    start: Floats,
    *,
    tolerance: float,
    max_steps: int,
) -> Descent:
    """Minimise a smooth convex function over a convex set by spectral projected gradient.

    ``objective`` returns a value and its gradient g, for points of any shape. The descent has converged
    when no entry of Π(x − g) − x exceeds ``tolerance``, so scale the objective to a curvature near 1.
    """
    point = project(start)
    value, gradient = objective(point)
    recent = deque([value], maxlen=_LINE_SEARCH_MEMORY)
    length = 1.0
    for _ in range(max_steps):
        if np.abs(project(point - gradient) - point).max() <= tolerance:
            return Descent(point, True)
        step = project(point - length * gradient) - point
        ceiling = max(recent) + _ROUNDING * abs(value)
        value, next_gradient = objective(point + step)
        while not value <= ceiling + _SUFFICIENT_DECREASE * np.vdot(gradient, step):
            step /= 2
            if not step.any():
                return Descent(point, False)
            value, next_gradient = objective(point + step)
        curvature = float(np.vdot(step, next_gradient - gradient))
        length = float(np.vdot(step, step)) / curvature if curvature > 0 else _MAX_STEP
        length = min(max(length, _MIN_STEP), _MAX_STEP)
        point, gradient = point + step, next_gradient
        recent.append(value)
    return Descent(point, False)
