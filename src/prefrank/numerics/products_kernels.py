"""Inner products of users' and items' factors."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from prefrank.core.arrays import Floats, Singles
from prefrank.numerics.kernel import kernel

_TILE = 256


def item_columns(item_factors: Floats | Singles) -> Singles:
    """Lay out a matrix with a row for each item as ``inner_products`` reads it: tiles, factors, items."""
    count, factors = item_factors.shape
    padded = np.zeros((-(-count // _TILE) * _TILE, -(-factors // 4) * 4), dtype=np.float32)
    padded[:count, :factors] = item_factors
    return np.ascontiguousarray(padded.reshape(-1, _TILE, padded.shape[1]).transpose(0, 2, 1))


def inner_products(
    user_factors: Floats | Singles, columns: Singles, width: int, dtype: DTypeLike = np.float64
) -> NDArray[Any]:
    """Return ``width`` scores for each user; those past the last item are 0.

    Unlike BLAS, this rounds a user's scores the same way whoever else is in the block.
    """
    users = np.zeros((len(user_factors), columns.shape[1]), dtype=np.float32)
    users[:, : user_factors.shape[1]] = user_factors
    scores = np.empty((len(users), width), dtype)
    scores[:, len(columns) * _TILE :] = 0
    _fill_products(users, columns, scores)
    return scores


@kernel
def _fill_products(users: Singles, columns: Singles, scores: Floats | Singles) -> None:
    sums = np.empty(_TILE, dtype=np.float32)
    for tile in range(len(columns)):
        items, first = columns[tile], tile * _TILE
        for user in range(len(users)):
            for lane in range(_TILE):
                sums[lane] = 0
            for factor in range(0, users.shape[1], 4):
                p, q, r, s = items[factor], items[factor + 1], items[factor + 2], items[factor + 3]
                w, x = users[user, factor], users[user, factor + 1]
                y, z = users[user, factor + 2], users[user, factor + 3]
                for lane in range(_TILE):
                    sums[lane] += (w * p[lane] + x * q[lane]) + (y * r[lane] + z * s[lane])
            row = scores[user, first:]
            for lane in range(min(_TILE, len(row))):
                row[lane] = sums[lane]
