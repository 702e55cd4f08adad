"""Effects that cannot be estimated: those that repeat other columns, and those that diverge."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import quoted
from prefrank.leaderboard.inference.effects import ADVANTAGE, EXTRA_PLAYER, TIE
from prefrank.leaderboard.inference.likelihood import Likelihood
from prefrank.leaderboard.inference.newton import Hessian, Optimum
from prefrank.leaderboard.inference.priors import Prior

_UNIDENTIFIED = 1e-8
_VANISHED = 1e-11

ModelWith = Callable[[tuple[str, ...]], Likelihood]
"""Binds a model to its evidence, given the names of its effects."""


def unidentified_effects(model_with: ModelWith, effects: tuple[str, ...], prior: Prior) -> list[str]:
    """Name each effect whose column is a mix of the scores' columns and those of earlier effects."""
    linear = tuple(name for name in effects if name != TIE)
    if not linear:
        return []
    plain = model_with(())
    count, size = plain.size, plain.size + len(linear)
    expansion = model_with(linear).at(np.zeros(size))
    rows = np.array([expansion.hessian_times(_unit(size, k)) for k in range(count, size)])
    # Teams and categories always have a prior, without which their own columns would repeat each other.
    free = prior if plain.has_collinear_columns else replace(prior, sd=np.inf)
    scores_only = Hessian(plain, free, plain.at(np.zeros(count)))
    explained = np.array([scores_only.solve(row[:count], 1e-7)[0] for row in rows])
    left = rows[:, count:] - rows[:, :count] @ explained.T
    lost = []
    for k, name in enumerate(linear):
        if left[k, k] <= _UNIDENTIFIED * rows[k, count + k] or not rows[k, count + k]:
            lost.append(name)
        else:
            left = left - np.outer(left[k], left[k] / left[k, k])
    return lost


def diverging_effect(optimum: Optimum) -> str | None:
    """Name the effect that is heading for infinity, if one is.

    Newton's method then either keeps going, or stops once the games that drive it are certain to within
    rounding, where the curvature along the effect has all but vanished.
    """
    model = optimum.hessian.model
    names, count, size = model.effect_names, model.size - len(model.effect_names), model.size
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


def effect_title(effect: str) -> str:
    """Name an effect at the start of a sentence."""
    return (
        f"The {effect} effect"
        if effect in (ADVANTAGE, TIE, EXTRA_PLAYER)
        else f"The covariate {quoted(effect)}"
    )


def why_it_diverges(effect: str) -> str:
    """Say why an effect has no finite estimate."""
    if effect == TIE:
        return "it needs some games that are ties and some that are not"
    if effect == ADVANTAGE:
        return "the same side wins every game in which it plays a part"
    return "it predicts the winner without fail wherever it plays a part"
