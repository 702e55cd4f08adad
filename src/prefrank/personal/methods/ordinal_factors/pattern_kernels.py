"""Products with the 0/1 matrix of users by items."""

import numpy as np

from prefrank.core.arrays import Codes, Singles
from prefrank.numerics.kernel import inner_kernel
from prefrank.numerics.vectors import VectorType, store

PANEL = 16
"""So many columns are multiplied at once: one cache line for each item, so that most items stay cached."""

_VECTOR = VectorType("f32", PANEL)
_load, _spread = _VECTOR.loader(), _VECTOR.spreader()


@inner_kernel
def add_gram_product(starts: Codes, item: Codes, panel: Singles, means: Singles, product: Singles) -> None:
    """Set ``means`` to the mean of each user's rows of ``panel``, and add it to their rows of ``product``."""
    for user in range(len(starts) - 1):
        total = _spread(np.float32(0))
        for cell in range(starts[user], starts[user + 1]):
            total = total + _load(panel, item[np.uint64(cell)] * PANEL)
        store(means, user * PANEL, total / _spread(np.float32(max(starts[user + 1] - starts[user], 1))))
    for user in range(len(starts) - 1):
        mean = _load(means, user * PANEL)
        for cell in range(starts[user], starts[user + 1]):
            at = item[np.uint64(cell)] * PANEL
            store(product, at, _load(product, at) + mean)
