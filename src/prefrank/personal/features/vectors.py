"""A column whose cells are lists of numbers, such as the embeddings of a sentence encoder."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array, eye_array

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.messages import PrefrankError, counted, quoted
from prefrank.core.stored import Stored, require, seal

# Every item keeps this many numbers, and the dense features that the models regress on are fewer still.
_MAX_COMPONENTS = 64
# These make a vector weigh as much as a title does: about four words, each in one row of fifty.
_MEAN_SQUARED_LENGTH = 4.0
_RARITY = 4.0


@dataclass(frozen=True, eq=False)
class VectorColumn(Stored, tag="features/vectors"):
    """A vector becomes its leading principal components: less the ``centre``, times the ``axes``."""

    name: str
    centre: Floats
    axes: Floats

    def __post_init__(self) -> None:
        seal(self.centre, "centre", np.float64, (None,))
        seal(self.axes, "axes", np.float64, (len(self.centre), None))
        require(self.width > 0, "a feature has no values")

    @staticmethod
    def suits(cells: pl.Series) -> bool:
        """Say whether the cells are vectors. Lists of whole numbers that differ in length are tags."""
        if not isinstance(cells.dtype, pl.List) or not cells.dtype.inner.is_numeric():
            return False
        lengths = cells.list.len().drop_nulls()
        is_even = lengths.filter(lengths > 0).n_unique() == 1 and (lengths > 1).any()
        return is_even or (cells.explode() % 1 != 0).any()

    @classmethod
    def learnt(cls, cells: pl.Series, source: str) -> "VectorColumn | None":
        """Find the axes. Return None if all the vectors are equal."""
        lengths = cells.list.len().drop_nulls()
        rows = _matrix(cells, int(lengths.filter(lengths > 0).mode().sort()[0]), source)[1]
        if not np.ptp(rows, axis=0).any():
            return None
        centre = rows.mean(axis=0)
        rows = rows - centre
        variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        count = min(_MAX_COMPONENTS, int(np.count_nonzero(variances > 1e-9 * variances[-1])))
        scale = np.sqrt(_MEAN_SQUARED_LENGTH / variances[-count:].sum())
        return cls(cells.name, centre, axes[:, -count:] * scale)

    @property
    def width(self) -> int:
        """How many columns of numbers it gives."""
        return int(self.axes.shape[1])

    def describe(self) -> str:
        """Say how the column is read."""
        return f"{self.name}: a vector of {counted(len(self.centre), 'number')}"

    def encode(self, cells: pl.Series, source: str) -> csr_array:
        """Return a row for each cell. A blank gives zeros."""
        at, rows = _matrix(cells, len(self.centre), source)
        components = np.zeros((len(cells), self.width))
        components[at] = np.einsum("id,dk->ik", rows - self.centre, self.axes)
        return csr_array(components)

    def rarity(self, block: csr_array) -> Floats:
        """Return the weight of each of its columns in a cosine."""
        return np.full(self.width, _RARITY)

    def mixing(self, block: csr_array) -> csr_array:
        """Return the matrix that readies its columns for the principal components of the whole table."""
        return csr_array(eye_array(self.width))


def _matrix(cells: pl.Series, length: int, source: str) -> tuple[Offsets, Floats]:
    """Return the positions of the cells that are not blank, and their vectors."""
    where = f"In {source}, the column {quoted(cells.name)} holds vectors of {counted(length, 'number')}"
    if cells.null_count() == len(cells):
        return np.empty(0, np.int64), np.empty((0, length))
    if not isinstance(cells.dtype, pl.List) or not cells.dtype.inner.is_numeric():
        raise PrefrankError(f"{where}, so give each cell as a list such as [0.1, 0.2].")
    lengths = cells.list.len().fill_null(0).to_numpy()
    if (odd := lengths[(lengths > 0) & (lengths != length)]).size:
        raise PrefrankError(f"{where}, but one has {odd[0]:,}. Give all the same length.")
    rows = cells.filter(lengths > 0).explode().cast(pl.Float64).to_numpy().reshape(-1, length)
    if not (np.abs(rows) < 1e100).all():
        raise PrefrankError(f"{where}, and one has a missing or huge number. Leave that whole cell blank.")
    return np.flatnonzero(lengths), rows
