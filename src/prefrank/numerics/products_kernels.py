"""Inner products of users' and items' factors."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from prefrank.core.arrays import Floats, Singles
from prefrank.numerics.kernel import inner_kernel
from prefrank.numerics.vectors import (
    HAS_WIDE_REGISTERS,
    VectorType,
    aligned_zeros,
    cursor,
    plus_product,
    store,
)

# The sums of eight users over one tile of items take half of the processor's vector registers.
_USERS = 8
_TILE = 32 if HAS_WIDE_REGISTERS else 8
# Every user passes over this many items before the next are read, so that they stay in the cache.
_PANEL = 512

_VECTOR = VectorType("f32", _TILE)
_load, _load_one, _spread = _VECTOR.loader(), _VECTOR.spreading_loader(), _VECTOR.spreader()


def item_columns(item_factors: Floats | Singles) -> Singles:
    """Lay out a matrix with a row for each item as ``inner_products`` reads it: tiles, factors, items."""
    return _in_tiles(item_factors, _TILE)


def inner_products(
    user_factors: Floats | Singles, columns: Singles, width: int, dtype: DTypeLike = np.float64
) -> NDArray[Any]:
    """Return ``width`` scores for each user; those past the last item are 0.

    Unlike BLAS, this rounds a user's scores the same way whoever else is in the block.
    """
    scores = np.empty((len(user_factors), width), dtype)
    scores[:, len(columns) * _TILE :] = 0
    _fill_products(_in_tiles(user_factors, _USERS), columns, aligned_zeros(_USERS, _PANEL), scores)
    return scores


def _in_tiles(rows: Floats | Singles, size: int) -> Singles:
    count, factors = rows.shape
    whole, rest = divmod(count, size)
    tiles = aligned_zeros(whole + (rest > 0), factors, size)
    tiles[:whole] = rows[: count - rest].reshape(whole, size, factors).transpose(0, 2, 1)
    tiles[whole:, :, :rest] = rows[count - rest :].T
    return tiles


@inner_kernel
def _fill_products(users: Singles, columns: Singles, sums: Singles, scores: Floats | Singles) -> None:
    factors, width = min(users.shape[1], columns.shape[1]), min(scores.shape[1], len(columns) * _TILE)
    for first in range(0, width, _PANEL):
        count = min(_PANEL, width - first)
        for group in range(len(users)):
            for place in range(0, count, _TILE):
                a = b = c = d = e = f = g = h = _spread(np.float32(0))
                own, other = group * users.shape[1] * _USERS, (first + place) * columns.shape[1]
                for factor in range(factors):
                    items, at = _load(columns, other + factor * _TILE), cursor(users, own + factor * _USERS)
                    a = plus_product(a, items, _load_one(at, 0))
                    b = plus_product(b, items, _load_one(at, 1))
                    c = plus_product(c, items, _load_one(at, 2))
                    d = plus_product(d, items, _load_one(at, 3))
                    e = plus_product(e, items, _load_one(at, 4))
                    f = plus_product(f, items, _load_one(at, 5))
                    g = plus_product(g, items, _load_one(at, 6))
                    h = plus_product(h, items, _load_one(at, 7))
                store(sums, place, a)
                store(sums, place + _PANEL, b)
                store(sums, place + 2 * _PANEL, c)
                store(sums, place + 3 * _PANEL, d)
                store(sums, place + 4 * _PANEL, e)
                store(sums, place + 5 * _PANEL, f)
                store(sums, place + 6 * _PANEL, g)
                store(sums, place + 7 * _PANEL, h)
            for user in range(min(_USERS, len(scores) - group * _USERS)):
                for item in range(count):
                    scores[group * _USERS + user, np.uint64(first + item)] = sums[user, item]
