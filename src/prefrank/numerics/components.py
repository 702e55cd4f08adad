"""The connected components of a graph."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes

_MAX_DENSE = 200
"""Importing SciPy's graph routines takes longer than a whole fit of this many items."""


def components(links: csr_array, connection: Literal["weak", "strong"]) -> tuple[int, Codes]:
    """Return the number of components, and the component of each node."""
    nodes = links.shape[0]
    if nodes > _MAX_DENSE:
        from scipy.sparse.csgraph import connected_components

        count, labels = connected_components(links, connection=connection)
        return int(count), labels
    reaches = (links.toarray() != 0) | np.eye(nodes, dtype=np.bool_)
    if connection == "weak":
        reaches |= reaches.T
    # Each product doubles the length of the paths.
    while ((further := reaches.astype(np.float32) @ reaches > 0) != reaches).any():
        reaches = further
    firsts, places = np.unique((reaches & reaches.T).argmax(axis=1), return_inverse=True)
    return len(firsts), places.astype(np.int32)
