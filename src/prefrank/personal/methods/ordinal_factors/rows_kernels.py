"""Bayesian linear regressions, solved side by side in the lanes of vectors.

A matrix is its lower triangle, row after row, and each entry is a vector with a lane for each regression.
"""

import math

import numpy as np

from prefrank.core.arrays import Floats, Singles
from prefrank.numerics.kernel import inner_kernel
from prefrank.numerics.vectors import VectorType, larger, less_product, plus_product, square_root, store
from prefrank.personal.methods.ordinal_factors.gram_kernels import GROUP

SPARE_ROWS = 3
"""The factor is made four rows at a time, so its space ends with rows of zeros."""

# Rounding in the single-precision sums must not make a pivot negative.
_MIN_PIVOT = 1e-6
_VECTOR = VectorType("f32", GROUP)
_load, _load_one, _spread = _VECTOR.loader(), _VECTOR.spreading_loader(), _VECTOR.spreader()


@inner_kernel
def _multiply(grams: Singles, group: int, vector: Singles, product: Singles) -> None:
    """Set ``product`` to one group's symmetric matrices times ``vector``."""
    at = group * grams.shape[1] * GROUP
    for i in range(0, len(vector) * GROUP, GROUP):
        own, total = _load(vector, i), _spread(np.float32(0))
        for j in range(0, i, GROUP):
            entry = _load(grams, at + j)
            total = plus_product(total, entry, _load(vector, j))
            store(product, j, plus_product(_load(product, j), entry, own))
        store(product, i, plus_product(total, _load(grams, at + i), own))
        at += i + GROUP


@inner_kernel
def _solve(factor: Singles, size: int, solution: Singles, deviation: Singles) -> None:
    """Turn a matrix A = LLᵀ, whose row ``size`` is b, into L. Give A⁻¹b, and turn ``deviation`` z into L⁻ᵀz.

    The diagonal of L is kept as reciprocals.
    """
    for j in range(size):
        own, end = j * (j + 1) // 2 * GROUP, j * GROUP
        diagonal = square = _load(factor, own + end)
        for k in range(0, end, GROUP):
            square = less_product(square, _load(factor, own + k), _load(factor, own + k))
        pivot = square_root(larger(square, _spread(np.float32(_MIN_PIVOT)) * diagonal))
        reciprocal = _spread(np.float32(1)) / pivot
        store(factor, own + end, reciprocal)
        for i in range(j + 1, size + 1, 4):
            p = i * (i + 1) // 2 * GROUP
            q, r, s = p + (i + 1) * GROUP, p + (2 * i + 3) * GROUP, p + (3 * i + 6) * GROUP
            a, b = _load(factor, p + end), _load(factor, q + end)
            c, d = _load(factor, r + end), _load(factor, s + end)
            for k in range(0, end, GROUP):
                x = _load(factor, own + k)
                a, b = less_product(a, x, _load(factor, p + k)), less_product(b, x, _load(factor, q + k))
                c, d = less_product(c, x, _load(factor, r + k)), less_product(d, x, _load(factor, s + k))
            store(factor, p + end, a * reciprocal)
            store(factor, q + end, b * reciprocal)
            store(factor, r + end, c * reciprocal)
            store(factor, s + end, d * reciprocal)

    last = size * (size + 1) // 2 * GROUP
    for j in range(size - 1, -1, -1):
        own, end = j * (j + 1) // 2 * GROUP, j * GROUP
        reciprocal = _load(factor, own + end)
        x, z = _load(factor, last + end) * reciprocal, _load(deviation, end) * reciprocal
        store(solution, end, x)
        store(deviation, end, z)
        for k in range(0, end, GROUP):
            entry = _load(factor, own + k)
            store(factor, last + k, less_product(_load(factor, last + k), entry, x))
            store(deviation, k, less_product(_load(deviation, k), entry, z))


@inner_kernel
def regress_rows(
    grams: Singles,
    noise_precision: float,
    prior_precision: Singles,
    overshoot: float,
    means: Floats,
    normals: Floats,
    draws: Floats,
    factor: Singles,
    point: Singles,
    product: Singles,
    deviation: Singles,
) -> float:
    """Replace each row's prior mean by its posterior mean, and move its draw, if ``draws`` has any rows.

    ``grams`` holds the products of each row's predictors and, last, its target. With v = (x, −1), G·v is half
    the gradient of the squared error at x, and v·G·v is that error. Its sum at the new draws is returned.
    The last four arrays are scratch space.
    """
    size, error = means.shape[1], 0.0
    weight, spread = _spread(np.float32(noise_precision)), math.sqrt(1 - overshoot * overshoot)
    for group in range((len(means) + GROUP - 1) // GROUP):
        first = group * GROUP
        count = min(GROUP, len(means) - first)
        for lane in range(count):
            for k in range(size):
                point[k, lane] = means[first + lane, k]
                deviation[k, lane] = normals[first + lane, k] if len(draws) else 0.0
        store(point, size * GROUP, _spread(np.float32(-1)))
        _multiply(grams, group, point, product)

        # Solving for the step from the prior mean leaves a row without cells exactly there.
        entries = len(prior_precision)
        for entry in range(entries):
            own = _load(grams, (group * grams.shape[1] + entry) * GROUP)
            store(factor, entry * GROUP, plus_product(_load_one(prior_precision, entry), weight, own))
        for k in range(size):
            descent = less_product(_spread(np.float32(0)), weight, _load(product, k * GROUP))
            store(factor, (entries + k) * GROUP, descent)
        _solve(factor, size, product, deviation)

        for lane in range(count):
            row = first + lane
            for k in range(size):
                mean = means[row, k] = means[row, k] + product[k, lane]
                if len(draws):
                    draw = mean - overshoot * (draws[row, k] - mean) + spread * deviation[k, lane]
                    draws[row, k] = point[k, lane] = draw
        if len(draws):
            _multiply(grams, group, point, product)
            for k in range(size + 1):
                for lane in range(count):
                    error += point[k, lane] * product[k, lane]
    return error
