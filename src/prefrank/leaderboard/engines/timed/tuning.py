"""Learning a filter's settings from its own one-step forecasts.

The steps are those of Berndt, Hall, Hall and Hausman (1974): the outer products of the games' gradients
stand for the Hessian, so a step costs one pass of the filter for each setting.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import progress
from prefrank.leaderboard.engines.timed.schedule import Schedule
from prefrank.numerics.threads import map_blocks

_MAX_STEPS = 25
"""A round cap on the cost. The tolerances below can end the search sooner."""
_MAX_BATCHES = 20_000
"""Games are summed into this many batches, which estimate a Hessian of 16 settings well enough."""
_DIFFERENCE_STEP = 1e-5
"""For finite differences, in SDs of the prior: small, but well above rounding error."""
_ABSOLUTE_TOLERANCE = 0.05
_RELATIVE_TOLERANCE = 1e-5
"""A gain below these, in nats and as a share of the loss, is well within the settings' uncertainty."""
_MAX_ROWS_AT_FIRST = 200_000
_MAX_ROWS_PASSED = 120_000_000
"""Round budgets for time: the rows of the first tuning, and the rows filtered in all of the second."""

Losses = Callable[[Schedule, dict[str, float]], list[Floats]]
"""From games and settings to each game's loss in each part of the objective."""


class Hyperparameter(NamedTuple):
    """A setting's usual value and the SD of its Gaussian prior, on the log scale if ``positive``."""

    usual: float
    spread: float
    positive: bool = True


def tuned(
    losses: Losses,
    schedule: Schedule,
    priors: Mapping[str, Hyperparameter],
    shares: tuple[float, ...] = (1.0,),
) -> dict[str, float]:
    """Return the most probable settings. The parts of the objective count by their ``shares``.

    With very many games, the settings are tuned on the first of them, and then for a few steps on all.
    """
    usual, spread, positive = (np.array(column) for column in zip(*priors.values(), strict=True))

    # A point is in SDs of the prior, whose own Hessian is then the identity.
    def settings(point: Floats) -> dict[str, float]:
        values = np.where(positive, usual * np.exp(spread * point * positive), usual + spread * point)
        return dict(zip(priors, values.tolist(), strict=True))

    def improved(point: Floats, part: Schedule, steps: int) -> Floats:
        # Later games count more, since the settings are for the games to come. A moment has one weight.
        moments = part.rows.moments
        middle = np.repeat((moments[1:] + moments[:-1]) / 2, np.diff(moments))
        weight = part.rows.weight * (0.3 + 1.4 * middle / moments[-1])
        firsts = np.arange(0, len(weight), 1 + len(weight) // _MAX_BATCHES)

        def batches(at: Floats) -> Floats:
            return np.array([np.add.reduceat(weight * each, firsts) for each in losses(part, settings(at))])

        return _descended(batches, np.array(shares), point, steps)

    point, rows, steps = np.zeros(len(priors)), len(schedule.order), _MAX_STEPS
    if rows > 2 * _MAX_ROWS_AT_FIRST:
        point = improved(point, schedule.head(_MAX_ROWS_AT_FIRST), steps)
        steps = min(max(_MAX_ROWS_PASSED // (rows * (len(priors) + 3)), 1), steps)
    return settings(improved(point, schedule, steps))


def _descended(batches: Callable[[Floats], Floats], weights: Floats, point: Floats, steps: int) -> Floats:
    """Minimise ½·|point|² plus the losses, of which ``batches`` gives a row for each of the ``weights``."""

    def objective(point: Floats, found: Floats) -> float:
        return float(weights @ found.sum(axis=1) + point @ point / 2)

    here = batches(point)
    with progress("Learning the settings", steps) as advance:
        for _ in range(steps):
            nudged = map_blocks(batches, point + _DIFFERENCE_STEP * np.eye(len(point)))
            scores = (np.array(list(nudged)) - here) / _DIFFERENCE_STEP
            hessian = np.einsum("ipb,p,jpb->ij", scores, weights, scores, optimize=True) + np.eye(len(point))
            step = -np.linalg.solve(hessian, scores.sum(axis=2) @ weights + point)
            step /= max(1, np.abs(step).max())
            best = before = objective(point, here)
            found = point, here
            for length in (1, 0.4, 0.15, 0.04):
                moved = point + length * step
                trial = batches(moved)
                if (value := objective(moved, trial)) < best:
                    best, found = value, (moved, trial)
                elif best < before:
                    break
            point, here = found
            advance(1)
            if before - best < _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * abs(here[0].sum()):
                break
    return point
