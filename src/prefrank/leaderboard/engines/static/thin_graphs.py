"""A sparse factor for graphs of games that are long and thin, such as chains and ladders.

Conjugate gradients need about as many steps as such a graph is long, while its factor has little fill-in.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from prefrank.core.arrays import Floats

_MAX_OPERATIONS = 3e9
_RIDGE = 1e-12
"""Without a prior the matrix is singular. This lets it be factored, and is too small to matter otherwise."""


def sparse_inverse(links: csr_array, diagonal: Floats) -> Callable[[Floats], Floats] | None:
    """Invert the matrix with this diagonal and these other entries, once scaled, unless it is not thin."""
    scale = diags_array(diagonal**-0.5)
    others = scale @ (links - diags_array(links.diagonal())) @ scale
    matrix = csr_array(others + (1 + _RIDGE) * eye_array(len(diagonal)))
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    matrix = matrix[order][:, order]
    # In this order, a row of the factor fills in only from its first entry to the diagonal.
    widths = np.arange(len(order)) - np.minimum.reduceat(matrix.indices, matrix.indptr[:-1])
    if np.square(widths, dtype=np.float64).sum() > _MAX_OPERATIONS:
        return None
    factor, back = splu(matrix.tocsc(), "NATURAL", diag_pivot_thresh=0), np.argsort(order)
    return lambda vector: factor.solve(vector[order])[back]
