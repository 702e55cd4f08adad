"""Bayesian linear regression of each user on their items, or of each item on its users."""

import math

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.kernel import summing_kernel

_CHUNK = 256
_LANES = 16


@summing_kernel
def _add_products(chunk: Singles, count: int, gram: Floats) -> None:
    """Add chunk·chunkᵀ to the lower triangle of ``gram``, 4 by 4, so that the sums stay in registers."""
    for i in range(0, len(chunk), 4):
        for j in range(0, i + 1, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = np.float32(0)
            row, column = np.uint64(i), np.uint64(j)
            one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
            for t in range(count):
                a, b, c, d = chunk[row, t], chunk[row + one, t], chunk[row + two, t], chunk[row + three, t]
                w, x = chunk[column, t], chunk[column + one, t]
                y, z = chunk[column + two, t], chunk[column + three, t]
                a0, a1, a2, a3 = a0 + a * w, a1 + a * x, a2 + a * y, a3 + a * z
                b0, b1, b2, b3 = b0 + b * w, b1 + b * x, b2 + b * y, b3 + b * z
                c0, c1, c2, c3 = c0 + c * w, c1 + c * x, c2 + c * y, c3 + c * z
                d0, d1, d2, d3 = d0 + d * w, d1 + d * x, d2 + d * y, d3 + d * z
            sums = (a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3, d0, d1, d2, d3)
            for cell in range(16):
                gram[row + np.uint64(cell // 4), column + np.uint64(cell % 4)] += sums[cell]


@summing_kernel
def _gather_gram(other: Codes, value: Singles, table: Singles, chunk: Singles, gram: Floats) -> None:
    """Set ``gram`` to the products of the design's columns: 1, the factors, and the value less the bias."""
    size = table.shape[1]
    for i in range(len(gram)):
        for j in range(len(gram)):
            gram[i, j] = 0
    for first in range(0, len(other), _CHUNK):
        others, values = other[first : first + _CHUNK], value[first : first + _CHUNK]
        for t in range(len(others)):
            source = np.uint64(others[t])
            for factor in range(size):
                chunk[factor, t] = table[source, factor]
            chunk[0, t], chunk[size, t] = 1, values[t] - table[source, 0]
        padded = -(-len(others) // _LANES) * _LANES
        for factor in range(size + 1):
            for t in range(len(others), padded):
                chunk[factor, np.uint64(t)] = 0
        _add_products(chunk, padded, gram)


@summing_kernel
def _factorise(matrix: Floats, size: int) -> None:
    """Overwrite the lower triangle with its Cholesky factor L, the diagonal holding reciprocals.

    Row ``size`` holds a right-hand side b, and becomes L⁻¹b.
    """
    for j in range(size):
        square = matrix[j, j]
        for k in range(j):
            square -= matrix[j, k] * matrix[j, k]
        # Rounding in the single-precision sums must not make a pivot negative.
        reciprocal = matrix[j, j] = 1 / math.sqrt(max(square, 1e-7 * matrix[j, j]))
        for start in range(j + 1, size + 1, 4):
            i = np.uint64(start)
            second, third, fourth = i + np.uint64(1), i + np.uint64(2), i + np.uint64(3)
            a, b, c, d = matrix[i, j], matrix[second, j], matrix[third, j], matrix[fourth, j]
            for k in range(j):
                a, b = a - matrix[i, k] * matrix[j, k], b - matrix[second, k] * matrix[j, k]
                c, d = c - matrix[third, k] * matrix[j, k], d - matrix[fourth, k] * matrix[j, k]
            matrix[i, j], matrix[second, j] = a * reciprocal, b * reciprocal
            matrix[third, j], matrix[fourth, j] = c * reciprocal, d * reciprocal


@summing_kernel
def regress_rows(
    starts: Offsets,
    other: Codes,
    value: Singles,
    table: Singles,
    noise_precision: float,
    prior_precision: Floats,
    means: Floats,
    deviations: Floats,
) -> None:
    """Replace each row's prior mean by its posterior mean, and its standard normals by a posterior deviation.

    Row r's values are at ``starts[r]:starts[r + 1]``. Each is modelled as the row's bias, plus the bias of
    ``other``, plus the product of their factors; a bias is column 0 of ``means`` and of ``table``.
    """
    size = table.shape[1]
    width = (size + 4) // 4 * 4
    # The extra lanes keep the chunk's rows from competing for the same cache sets.
    chunk = np.zeros((width, _CHUNK + _LANES), np.float32)
    gram, work = np.zeros((width, width)), np.zeros((size + 4, width))
    for row in range(len(means)):
        cells = slice(starts[row], starts[row + 1])
        _gather_gram(other[cells], value[cells], table, chunk, gram)
        for i in range(size):
            target = noise_precision * gram[size, i]
            for j in range(size):
                work[i, j] = noise_precision * gram[i, j] + prior_precision[i, j]
                target += prior_precision[i, j] * means[row, j]
            work[size, i] = target
        _factorise(work, size)
        for backward in range(size):
            last = np.uint64(size - 1 - backward)
            mean, deviation = work[size, last] * work[last, last], deviations[row, last] * work[last, last]
            means[row, last], deviations[row, last] = mean, deviation
            for j in range(size - 1 - backward):
                work[size, j] -= work[last, j] * mean
                deviations[row, j] -= work[last, j] * deviation


@summing_kernel
def squared_error(starts: Offsets, item: Codes, value: Singles, users: Singles, items: Singles) -> float:
    """Return the sum of the squared residuals of these users' cells."""
    total = 0.0
    for user in range(len(users)):
        for cell in range(starts[user], starts[user + 1]):
            source = np.uint64(item[cell])
            product = np.float32(0)
            for factor in range(users.shape[1]):
                product += users[user, factor] * items[source, factor]
            user_bias, item_bias = users[user, 0], items[source, 0]
            total += (value[cell] - (user_bias + item_bias + product - user_bias * item_bias)) ** 2
    return total
