"""Conjugate gradients, for systems too large to factorise."""

from collections.abc import Callable

import numpy as np

from prefrank.arrays import Floats


def conjugate_gradients(
    times: Callable[[Floats], Floats], diagonal: Floats, target: Floats, tolerance: float, most_steps: int
) -> tuple[Floats, bool]:
    """Solve A·x = target with the diagonal of A as preconditioner, and say whether that succeeded.

    A is positive semidefinite and ``target`` lies in its range. ``tolerance`` bounds the preconditioned
    norm of the residual, relative to that of the target.
    """
    solution = np.zeros_like(target)
    residual = target.copy()
    direction = residual / diagonal
    size = float(residual @ direction)
    goal = tolerance**2 * size
    for _ in range(most_steps):
        if size <= goal:
            break
        image = times(direction)
        bend = float(direction @ image)
        if not bend > 0:
            break
        solution += size / bend * direction
        residual -= size / bend * image
        scaled = residual / diagonal
        size, previous = float(residual @ scaled), size
        direction = scaled + size / previous * direction
    return solution, size <= goal
