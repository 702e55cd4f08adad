"""Limited-memory BFGS with a preconditioner that may change from step to step."""

from collections import deque
from collections.abc import Callable

import numpy as np

from prefrank.core.arrays import Floats

_MEMORY = 6
_PATIENCE = 5
_HALVINGS = 40


def minimize(
    objective: Callable[[Floats], tuple[float, Floats]],
    precondition: Callable[[Floats, Floats], Floats],
    point: Floats,
    *,
    steps: int,
    tolerance: float,
    after_step: Callable[[int], None],
) -> tuple[Floats, bool]:
    """Return the last point, and whether the value had stopped falling before the steps ran out.

    ``objective`` gives the value and the gradient. ``precondition(point, vector)`` applies a rough inverse
    of the Hessian. The value has stopped falling when five steps gain less than ``tolerance`` of it.
    """
    value, gradient = objective(point)
    moves: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    values = deque([value], maxlen=_PATIENCE + 1)
    for _ in range(steps):
        direction = _direction(gradient, moves, precondition, point)
        slope = np.vdot(gradient, direction)
        if not slope < 0:
            return point, True
        for _ in range(_HALVINGS):
            new_value, new_gradient = objective(point + direction)
            if new_value <= value + 1e-4 * slope:
                break
            direction, slope = direction / 2, slope / 2
        else:
            return point, True
        change = new_gradient - gradient
        if (curvature := float(np.vdot(direction, change))) > 0:
            moves.append((direction, change, curvature))
        else:
            moves.clear()
        point, value, gradient = point + direction, new_value, new_gradient
        values.append(value)
        after_step(1)
        if len(values) > _PATIENCE and values[0] - value <= tolerance * abs(value):
            return point, True
    return point, False


def _direction(
    gradient: Floats,
    moves: deque[tuple[Floats, Floats, float]],
    precondition: Callable[[Floats, Floats], Floats],
    point: Floats,
) -> Floats:
    """Nocedal's two loops."""
    direction, shares = -gradient, []
    for move, change, curvature in reversed(moves):
        shares.append(np.vdot(move, direction) / curvature)
        direction -= shares[-1] * change
    direction = precondition(point, direction)
    if moves:
        _, change, curvature = moves[-1]
        direction *= curvature / np.vdot(change, precondition(point, change))
    for (move, change, curvature), share in zip(moves, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / curvature) * move
    return direction
