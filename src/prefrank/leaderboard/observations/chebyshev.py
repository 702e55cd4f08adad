"""A smooth function of x − y as a product of thin matrices, so that sums over all pairs take linear time."""

import numpy as np

from prefrank.core.arrays import Floats

_DIGITS = 13


def logistic_basis(points: Floats) -> tuple[Floats, Floats]:
    """Return weights L, one row for each point, and the gaps D between Chebyshev nodes that span them.

    f(x_i − x_j) equals (L·f(D)·Lᵀ)_ij to about 13 digits, for the logistic function, its derivative and
    its integral. These have their nearest singularities at ±iπ, which sets how many nodes a span needs.
    """
    middle, half = (points.max() + points.min()) / 2, max(np.ptp(points) / 2, 0.01)
    count = 2 + int(_DIGITS * np.log(10) / np.arcsinh(np.pi / half))
    angles = np.pi * np.arange(count) / (count - 1)
    nodes = middle + half * np.cos(angles)
    signs = (-1.0) ** np.arange(count)
    signs[[0, -1]] /= 2
    # The barycentric formula; a point on a node gets all but 1e-200 of its weight from that node.
    distance = points[:, None] - nodes
    distance[np.abs(distance) < 1e-250] = 1e-250
    weights = signs / distance
    return weights / weights.sum(axis=1, keepdims=True), nodes[:, None] - nodes
