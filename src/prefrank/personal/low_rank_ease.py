"""EASE (Steck 2019) within a few directions, which is all that a large catalogue has time for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Floats, Singles

# An item's own part in its regression is taken out, and this keeps the division by the rest bounded.
_MAX_OWN_SHARE = 0.9


def ease_outputs(vectors: NDArray[Any], values: Floats, floor: float, scale: NDArray[Any]) -> Singles:
    """Regress each item on the others. Return rows whose products with a history's vector are its scores.

    ``vectors`` and ``values`` are the leading eigenpairs of the Gram matrix of who met what, with each item
    multiplied by its ``scale``. ``floor``, the first value left out, acts as the ridge. A history's vector is
    the sum of its items' rows of ``vectors * scale``.
    """
    shares = np.sqrt(np.maximum(values - floor, 0) / np.maximum(values + floor, 1e-300)).astype(vectors.dtype)
    own_share = np.minimum(np.einsum("ik,ik,k->i", vectors, vectors, shares), _MAX_OWN_SHARE)[:, None]
    return np.asarray(vectors * shares / (scale * (1 - own_share)), dtype=np.float32)
