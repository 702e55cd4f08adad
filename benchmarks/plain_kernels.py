"""The kernels that use LLVM's vectors, in plain Numba, with inner loops that it can vectorise by itself."""

import math

import numpy as np

from prefrank.numerics.kernel import summing_kernel

GROUP = 16
ITEMS_IN_A_PANEL = 64


@summing_kernel
def fill_grams(starts, other, value, design, size, triangle, chunk, gram, grams):
    """Gather each row's cells, and let BLAS multiply them."""
    cells = np.empty((512, size + 1), np.float32)
    for row in range(len(starts) - 1):
        total = np.zeros((size + 1, size + 1), np.float32)
        for first in range(starts[row], starts[row + 1], len(cells)):
            count = min(len(cells), starts[row + 1] - first)
            for cell in range(count):
                source, target = design[other[first + cell]], cells[cell]
                for column in range(len(target)):
                    target[column] = source[column]
                target[size] += value[first + cell]
            total += cells[:count].T @ cells[:count]
        entry = 0
        for i in range(size + 1):
            for j in range(i + 1):
                grams[row // GROUP, entry, row % GROUP] = total[i, j]
                entry += 1


@summing_kernel
def _times(gram, vector, product):
    for i in range(len(vector)):
        total = np.float32(0)
        for j in range(len(vector)):
            total += gram[i, j] * vector[j]
        product[i] = total


@summing_kernel
def regress_rows(grams, noise_precision, prior_precision, overshoot, means, normals, draws, _a, _b, _c, _d):
    size, error, spread = means.shape[1], 0.0, math.sqrt(1 - overshoot**2)
    gram, factor = np.empty((size + 1, size + 1), np.float32), np.empty((size + 1, size), np.float32)
    point, product, deviation = np.zeros((3, size + 1), np.float32)
    for row in range(len(means)):
        entry = 0
        for i in range(size + 1):
            for j in range(i + 1):
                gram[i, j] = gram[j, i] = grams[row // GROUP, entry, row % GROUP]
                if i < size:
                    factor[i, j] = prior_precision[entry] + noise_precision * gram[i, j]
                entry += 1
        for k in range(size):
            point[k], deviation[k] = means[row, k], normals[row, k] if len(draws) else 0.0
        point[size] = -1
        _times(gram, point, product)
        for k in range(size):
            factor[size, k] = -noise_precision * product[k]
        for j in range(size):
            for i in range(j, size + 1):
                total = factor[i, j]
                for k in range(j):
                    total -= factor[i, k] * factor[j, k]
                factor[i, j] = math.sqrt(max(total, 1e-6 * factor[j, j])) if i == j else total / factor[j, j]
        for j in range(size - 1, -1, -1):
            step, noise = factor[size, j] / factor[j, j], deviation[j] / factor[j, j]
            for k in range(j):
                factor[size, k] -= factor[j, k] * step
                deviation[k] -= factor[j, k] * noise
            mean = means[row, j] = means[row, j] + step
            if len(draws):
                draws[row, j] = point[j] = mean - overshoot * (draws[row, j] - mean) + spread * noise
        if len(draws):
            _times(gram, point, product)
            for k in range(size + 1):
                error += point[k] * product[k]
    return error


def item_columns(item_factors):
    """Return panels, factors and items, with the factors filled up to a multiple of four."""
    count, factors = item_factors.shape
    rows = np.pad(item_factors.astype(np.float32), ((0, -count % ITEMS_IN_A_PANEL), (0, -factors % 4)))
    return np.ascontiguousarray(rows.reshape(-1, ITEMS_IN_A_PANEL, rows.shape[1]).transpose(0, 2, 1))


def inner_products(user_factors, columns, width, dtype=np.float64):
    users = np.pad(user_factors.astype(np.float32), ((0, 0), (0, -user_factors.shape[1] % 4)))
    scores = np.zeros((len(users), width), dtype)
    _fill_products(users, columns, scores)
    return scores


@summing_kernel
def _fill_products(users, columns, scores):
    sums = np.empty(columns.shape[2], np.float32)
    for number, panel in enumerate(columns):
        first = number * len(sums)
        for user in range(len(users)):
            sums[:] = 0
            for k in range(0, users.shape[1], 4):
                a, b, c, d = users[user, k], users[user, k + 1], users[user, k + 2], users[user, k + 3]
                for at in range(len(sums)):
                    sums[at] += (
                        a * panel[k, at] + b * panel[k + 1, at] + c * panel[k + 2, at] + d * panel[k + 3, at]
                    )
            for at in range(min(len(sums), scores.shape[1] - first)):
                scores[user, np.uint64(first + at)] = sums[at]
