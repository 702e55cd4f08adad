"""Products with the 0/1 matrix of users by items."""

import numpy as np

from prefrank.core.arrays import Codes, Singles
from prefrank.numerics.kernel import inner_kernel
from prefrank.numerics.vectors import VectorType, plus_product, store

WIDTH = 112
"""So many columns are multiplied at once. A user's sums of them stay in registers."""

_VECTOR = VectorType("f32", WIDTH)
_load, _spread = _VECTOR.loader(), _VECTOR.spreader()


@inner_kernel
def add_gram_product(starts: Codes, item: Codes, columns: Singles, product: Singles) -> None:
    """Add Mᵀ·D⁻¹·M·columns to ``product``, where D has the number of items of each of these users."""
    for user in range(len(starts) - 1):
        first, end, total = starts[user], starts[user + 1], _spread(np.float32(0))
        for cell in range(first, end):
            total = total + _load(columns, item[np.uint64(cell)] * WIDTH)
        share = _spread(np.float32(1 / max(end - first, 1)))
        for cell in range(first, end):
            at = item[np.uint64(cell)] * WIDTH
            store(product, at, plus_product(_load(product, at), share, total))
