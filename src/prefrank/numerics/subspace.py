"""The leading eigenvectors of a matrix that is known only by its products."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prefrank.core.arrays import Floats, Singles


def leading_directions(
    multiply: Callable[[Any], Any], start: Floats | Singles, wanted: int, steps: int
) -> tuple[Floats, Floats, float]:
    """Return eigenvectors of a positive semidefinite matrix, their values, and the first value left out.

    Subspace iteration from the columns of ``start`` costs a fixed number of passes, however flat the spectrum
    is.
    """
    image = start
    for step in range(steps):
        basis = np.linalg.qr(image)[0] if step == steps - 1 else _nearly_orthonormal(image)
        image = multiply(basis)
    rising, rotation = np.linalg.eigh((basis.T @ image).astype(np.float64))
    # Directions that are only rounding error would be blown up by standardising.
    values = np.append(np.where(rising > 1e-5 * rising[-1], rising, 0)[::-1], 0)
    count = min(wanted, int(np.count_nonzero(values)))
    vectors = basis @ rotation[:, ::-1][:, :count]
    vectors[~image.any(axis=1)] = 0
    return vectors, values[:count], float(values[count])


def _nearly_orthonormal(columns: Any) -> Any:
    """Shifted Cholesky QR keeps the columns apart between two steps, at a tenth of the cost of a full QR."""
    doubles = columns.astype(np.float64, copy=False)
    gram = doubles.T @ doubles
    shift = (1e-12 * np.trace(gram) or 1.0) * np.eye(len(gram))
    return (doubles @ np.linalg.inv(np.linalg.cholesky(gram + shift)).T).astype(columns.dtype, copy=False)
