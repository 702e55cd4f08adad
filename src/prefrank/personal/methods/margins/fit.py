"""Minimising loss(PQᵀ) + (λ/2)(‖P‖² + ‖Q‖²), over both factors or over new users' rows of P."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats
from prefrank.core.messages import progress, warn
from prefrank.numerics.groups import group_of_rows
from prefrank.numerics.threads import map_blocks, run_blocks, spans
from prefrank.personal.methods.margins.kernels import cell_products
from prefrank.personal.methods.margins.losses import USERS_IN_A_BLOCK, Loss

# The fit ends when a step gains less than this share of the objective.
_TOLERANCE = 4e-6
_CURVATURE_SHARE = 0.02
_POWER_STEPS = 12


def penalty_unit(loss: Loss) -> float:
    """Return the λ that would just silence noise, so that one setting suits data of any size.

    λ cancels every singular value of the slopes at 0 that is smaller than itself. Noise alone would give
    one near the length of a typical row plus that of a typical column. On very little data that passes
    the largest there is, which is then the unit.
    """
    slopes = loss.at(np.zeros(len(loss.item)))[1]
    if not slopes.any():
        return 1.0
    energies = [np.bincount(side, slopes**2) for side in (group_of_rows(loss.starts), loss.item)]
    noise = sum(np.sqrt(energy @ energy / energy.sum()) for energy in energies)
    matrix, vector = _as_matrix(loss, slopes), np.random.default_rng(0).normal(size=loss.item_count)
    for _ in range(_POWER_STEPS):
        vector = np.asarray(matrix.T @ (matrix @ (vector / np.linalg.norm(vector))))
    return float(min(noise, np.sqrt(np.linalg.norm(vector))))


def fit_factors(loss: Loss, factors: int, ridge: float, steps: int, seed: int) -> tuple[Floats, Floats]:
    """Return P and Q. A user or an item with no ordered pair has a row of zeros."""
    count = len(loss.starts) - 1
    curvature = np.concatenate(
        (
            np.bincount(group_of_rows(loss.starts), loss.curvature, count),
            np.bincount(loss.item, loss.curvature, loss.item_count),
        )
    )[:, None]
    start = np.random.default_rng(seed).normal(size=(len(curvature), factors)) * (curvature > 0)
    if not curvature.any():
        return start[:count], start[count:]

    # In these units every row has about the same curvature, so L-BFGS needs far fewer steps.
    unit = (ridge + _CURVATURE_SHARE * curvature) ** -0.5

    def objective(scaled: Floats) -> tuple[float, Floats]:
        point = unit * scaled.reshape(start.shape)
        users, items = point[:count], point[count:]
        value, slopes = loss.at(_scores(loss, users, items))
        matrix = _as_matrix(loss, slopes)
        parts = map_blocks(lambda pair: pair[0] @ pair[1], ((matrix, items), (matrix.T, users)))
        gradient = np.concatenate(list(parts)) + ridge * point
        return value + ridge / 2 * float(np.vdot(point, point)), (unit * gradient).ravel()

    with progress("Fitting", steps) as advance:
        found = minimize(
            objective,
            (0.1 * start / unit).ravel(),
            jac=True,
            method="L-BFGS-B",
            callback=lambda _: advance(1),
            options={"maxiter": steps, "maxcor": 6, "ftol": _TOLERANCE, "gtol": 0},
        )
    point = unit * found.x.reshape(start.shape)
    if found.nit >= steps:
        warn(f"The fit was still improving after {steps:,} steps. Raise the steps setting.")
    return point[:count], point[count:]


def fit_new_users(loss: Loss, items: Floats, ridge: float, steps: int) -> Floats:
    """Return P for a fixed Q. Each user takes accelerated steps under a bound on their own Hessian."""
    count, factors = len(loss.starts) - 1, items.shape[1]
    bounds = np.tile(ridge * np.eye(factors), (count, 1, 1))
    for user in range(count):
        cells = slice(loss.starts[user], loss.starts[user + 1])
        if (curvature := loss.curvature[cells]).any():
            met = items[loss.item[cells]]
            centred = met - curvature @ met / curvature.sum()
            bounds[user] += (centred.T * curvature) @ centred
    inverses = np.linalg.inv(bounds)

    users = ahead = np.zeros((count, factors))
    run = np.zeros((count, 1))
    for _ in range(steps):
        gradient = _as_matrix(loss, loss.at(_scores(loss, ahead, items))[1]) @ items + ridge * ahead
        moved = ahead - np.einsum("uij,uj->ui", inverses, gradient)
        run = np.where((gradient * (moved - users)).sum(axis=1, keepdims=True) > 0, 0, run + 1)
        users, ahead = moved, moved + run / (run + 3) * (moved - users)
    return users


def _scores(loss: Loss, users: Floats, items: Floats) -> Floats:
    scores = np.empty(len(loss.item))

    def fill(block: slice) -> None:
        cell_products(loss.starts[block.start : block.stop + 1], loss.item, users[block], items, scores)

    run_blocks(fill, spans(len(users), USERS_IN_A_BLOCK))
    return scores


def _as_matrix(loss: Loss, cells: Floats) -> "csr_array[np.float64]":
    # Row starts of the same type as the items save SciPy from copying the items on every call.
    starts = loss.starts.astype(np.int32) if len(cells) < 2**31 else loss.starts
    return csr_array((cells, loss.item, starts), shape=(len(starts) - 1, loss.item_count))
