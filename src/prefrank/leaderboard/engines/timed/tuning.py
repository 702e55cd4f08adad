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

MAX_STEPS = 25
_MAX_BATCHES = 20_000
"""Games are summed into this many batches, which estimate a Hessian of 16 settings well enough."""
_NUDGE = 1e-5
_LAST_GAIN = 0.05
_LAST_SHARE = 1e-5
"""A gain below these, in nats and as a share of the loss, is far inside the settings' doubt."""
_MAX_ROWS_AT_FIRST = 200_000
_MAX_ROWS_PASSED = 120_000_000

Losses = Callable[[dict[str, float]], list[Floats]]
"""From settings to each game's loss in each part of the objective."""


class Hyperparameter(NamedTuple):
    """A setting's usual value and the SD of its Gaussian prior, on the log scale if ``positive``."""

    usual: float
    spread: float
    positive: bool = True


def recency_weights(schedule: Schedule) -> Floats:
    """Count the later games more, since the settings are for the games to come. A moment has one weight."""
    moments = schedule.rows.moments
    middle = np.repeat((moments[1:] + moments[:-1]) / 2, np.diff(moments))
    return np.asarray(schedule.rows.weight[: moments[-1]] * (0.3 + 1.4 * middle / moments[-1]))


def tuned_within_budget(
    losses_over: Callable[[Schedule], Losses],
    schedule: Schedule,
    hyperparameters: Mapping[str, Hyperparameter],
    shares: tuple[float, ...],
) -> dict[str, float]:
    """Tune on all the games or, if they are very many, on the first and then for a few steps on all."""
    rows = len(schedule.order)
    if rows <= 2 * _MAX_ROWS_AT_FIRST:
        return tuned(losses_over(schedule), hyperparameters, shares=shares)
    start = tuned(losses_over(schedule.head(_MAX_ROWS_AT_FIRST)), hyperparameters, shares=shares)
    steps = min(max(_MAX_ROWS_PASSED // (rows * (len(hyperparameters) + 3)), 1), MAX_STEPS)
    return tuned(losses_over(schedule), hyperparameters, shares=shares, start=start, steps=steps)


def tuned(
    losses: Losses,
    hyperparameters: Mapping[str, Hyperparameter],
    *,
    shares: tuple[float, ...] = (1.0,),
    start: Mapping[str, float] | None = None,
    steps: int = MAX_STEPS,
) -> dict[str, float]:
    """Return the most probable settings. The parts of the objective count by their ``shares``."""
    usual, spread, positive = (np.array(column) for column in zip(*hyperparameters.values(), strict=True))
    weights = np.array(shares)

    # A point is in SDs of the prior, whose own Hessian is then the identity.
    def settings(point: Floats) -> dict[str, float]:
        values = np.where(positive, usual * np.exp(spread * point * positive), usual + spread * point)
        return dict(zip(hyperparameters, values.tolist(), strict=True))

    def batches(point: Floats) -> Floats:
        parts = losses(settings(point))
        firsts = np.arange(0, len(parts[0]), 1 + len(parts[0]) // _MAX_BATCHES)
        return np.array([np.add.reduceat(part, firsts) for part in parts])

    def objective(point: Floats, found: Floats) -> float:
        return float(weights @ found.sum(axis=1) + point @ point / 2)

    values = usual if start is None else np.array([start[name] for name in hyperparameters])
    ratios = np.where(positive, values, 1) / np.where(positive, usual, 1)
    point = np.where(positive, np.log(ratios), values - usual) / spread
    here = batches(point)
    with progress("Learning the settings", steps) as advance:
        for _ in range(steps):
            scores = (
                np.array(list(map_blocks(batches, point + _NUDGE * np.eye(len(point))))) - here
            ) / _NUDGE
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
            if before - best < _LAST_GAIN + _LAST_SHARE * abs(here[0].sum()):
                break
    return settings(point)
