"""Effects that cannot be estimated: those that repeat other columns, and those that diverge."""

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.engines.static.newton import Hessian, Optimum
from prefrank.leaderboard.observations.likelihood import Likelihood
from prefrank.leaderboard.terms.priors import Prior

_UNIDENTIFIED = 1e-8
_VANISHED = 1e-11


def unidentified_effects(model: Likelihood, plain: Likelihood, prior: Prior) -> list[str]:
    """Name each effect whose column is a mix of the scores' columns and those of earlier effects.

    ``plain`` is the model without any effect, and ``prior`` is its prior.
    """
    first, size, count = model.terms.first_effect, model.terms.size, plain.size
    expansion = model.at(np.zeros(model.size))
    rows = np.array([expansion.hessian_times(_unit(model.size, k)) for k in range(first, size)])
    left = rows[:, first:size]
    if count and count == first:
        scores_only = Hessian(plain, prior, plain.at(np.zeros(count)))
        left = left - rows[:, :count] @ np.array([scores_only.solve(row[:count], 1e-7)[0] for row in rows]).T
    lost = []
    for k, name in enumerate(model.terms.effects):
        if left[k, k] <= _UNIDENTIFIED * rows[k, first + k] or rows[k, first + k] <= 0:
            lost.append(name)
        else:
            left = left - np.outer(left[k], left[k] / left[k, k])
    return lost


def diverging_effect(optimum: Optimum, names: tuple[str, ...]) -> str | None:
    """Name the effect that is heading for infinity, if one is.

    Newton's method then either keeps going, or stops once the games that drive it are certain to within
    rounding, where the curvature along the effect has all but vanished.
    """
    model = optimum.hessian.model
    count, size = model.terms.first_effect, model.size
    sizes = np.abs(optimum.parameters[count:])
    if not names or sizes.max() < 0.5:
        return None
    at_start = model.at(np.zeros(size)).diagonal[count:]
    now = optimum.hessian.expansion.diagonal[count:]
    variance = np.array([optimum.hessian.solve(_unit(size, k), 1e-6)[0][k] for k in range(count, size)])
    flat = (now < _VANISHED * at_start) | ~(np.abs(variance) * at_start < 1 / _VANISHED)
    if not flat.any() and (optimum.converged or sizes.max() < 20):
        return None
    return names[int(np.argmax(sizes * flat if flat.any() else sizes))]


def _unit(size: int, position: int) -> Floats:
    return np.asarray((np.arange(size) == position).astype(np.float64))
