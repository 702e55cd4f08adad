"""The design: a sparse linear map X from the parameters to each row's predictor.

A row may be a pair, a pair of teams or one entry of a list, with or without category offsets and
covariates. The solver sees only products with X, so it never needs to know which.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import coo_array, csr_array, hstack

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.numerics.groups import pairs_within_groups
from prefrank.numerics.threads import map_blocks

_MAX_UNTHREADED_ROWS = 1_500_000
_MIN_CAVITY_SHARE = 0.02
"""The least share of a precision that is left when one game is taken out, so that it stays positive."""

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")


class Marginals(NamedTuple):
    """A Gaussian posterior's precision: its diagonal, and its inverse if that is small enough to form."""

    diagonal: Floats
    inverse: Floats | None
    dispersion: float
    """What the inverse is multiplied by to give true variances."""
    share: float = 1.0
    """How much of the way to its new approximation the next sweep should go."""


class Gram:
    """Xᵀ·diag(weight)·X, which is the Hessian when the weights are the rows' second derivatives."""

    def __init__(self, design: "Design", weight: Floats) -> None:
        self._design, self._weight = design, weight
        self.diagonal = design.gather(weight, 2)

    def times(self, vector: Floats) -> Floats:
        """Multiply a vector by it."""
        return self._design.gather(self._weight * self._design.predictors(vector))

    def sparse(self) -> csr_array:
        """Return it as a sparse matrix."""
        return weighted_gram(self._design.sparse(), self._weight)

    def matrix(self) -> Floats:
        """Return it as a dense matrix."""
        return self.sparse().toarray()


class Design:
    """Any X, with ``rows`` rows and a column for each of ``size`` parameters. Subclasses are fast paths."""

    def __init__(self, matrix: csr_array) -> None:
        self._matrix = matrix
        self.rows, self.size = matrix.shape

    def predictors(self, parameters: Floats, rows: slice = slice(None)) -> Floats:
        """Return X·parameters for these rows."""
        return np.asarray((self._matrix if rows == slice(None) else self._matrix[rows]) @ parameters)

    def gather(self, values: Floats, power: Literal[1, 2] = 1) -> Floats:
        """Return Xᵀ·values, with the entries of X raised to this power."""
        return np.asarray(values @ (self._matrix if power == 1 else self._matrix.power(power)))

    def sparse(self) -> csr_array:
        """Return X itself."""
        return self._matrix

    def gram(self, weight: Floats) -> Gram:
        """Return Xᵀ·diag(weight)·X."""
        return Gram(self, weight)

    def cavity_variances(self, marginals: Marginals, site: Floats, rows: slice) -> Floats:
        """Return the variance of these rows' predictors, with the precision ``site`` of each taken out."""
        matrix = self.sparse()[rows]
        if marginals.inverse is not None:
            return _without(quadratic_forms(matrix, marginals.inverse), site)
        row, squares = row_of_entries(matrix), matrix.data**2
        left = _rest(marginals.diagonal[matrix.indices], site[row] * squares)
        return np.bincount(row, squares / left, len(site)).astype(np.float64, copy=False)

    def differences(self, first: Offsets, second: Offsets) -> "Design":
        """Return the design whose rows are the gaps between these rows."""
        matrix = self.sparse()
        return Design(matrix[first] - matrix[second])

    def for_each(self, work: Callable[[_Part], _Result], parts: Sequence[_Part]) -> list[_Result]:
        """Do the parts of one pass over the rows, in threads if there are enough rows to repay them."""
        return list(map_blocks(work, parts) if self.rows > _MAX_UNTHREADED_ROWS else map(work, parts))


class ItemDesign(Design):
    """Each row's predictor is the score of one item."""

    def __init__(self, item: Codes, item_count: int) -> None:
        self._item, self.rows, self.size = item, len(item), item_count

    def predictors(self, parameters: Floats, rows: slice = slice(None)) -> Floats:
        return parameters.take(self._item[rows])

    def gather(self, values: Floats, power: Literal[1, 2] = 1) -> Floats:
        return _sums(self._item, values, self.size)

    def sparse(self) -> csr_array:
        return csr_array((np.ones(self.rows), self._item, np.arange(self.rows + 1)), (self.rows, self.size))

    def differences(self, first: Offsets, second: Offsets) -> Design:
        return PairDesign(self._item[first], self._item[second], self.size, np.empty((0, len(first))))


@dataclass(eq=False)
class PairDesign(Design):
    """The fast path: a row's predictor is x_a − x_b + z·β. ``columns`` has a row for each z."""

    a: Codes
    b: Codes
    item_count: int
    columns: Floats

    def __post_init__(self) -> None:
        self.rows, self.size = len(self.a), self.item_count + len(self.columns)

    def predictors(self, parameters: Floats, rows: slice = slice(None)) -> Floats:
        gaps = parameters.take(self.a[rows]) - parameters.take(self.b[rows])
        if len(self.columns):
            gaps += parameters[self.item_count : self.size] @ self.columns[:, rows]
        return gaps

    def gather(self, values: Floats, power: Literal[1, 2] = 1) -> Floats:
        a, b = self.for_each(lambda side: _sums(side, values, self.item_count), (self.a, self.b))
        dense = (
            np.einsum("kr,kr,r->k", self.columns, self.columns, values)
            if power == 2
            else self.columns @ values
        )
        return np.concatenate((a + b if power == 2 else a - b, dense))

    def sparse(self) -> csr_array:
        sides = np.column_stack((self.a, self.b)).ravel()
        parts = np.tile([1.0, -1.0], self.rows), sides, np.arange(0, len(sides) + 1, 2)
        pairs = csr_array(parts, (self.rows, self.item_count))
        return hstack((pairs, csr_array(self.columns.T)), format="csr") if len(self.columns) else pairs

    def gram(self, weight: Floats) -> Gram:
        return _PairGram(self, weight)

    def cavity_variances(self, marginals: Marginals, site: Floats, rows: slice) -> Floats:
        a, b, inverse = self.a[rows], self.b[rows], marginals.inverse
        if inverse is not None:
            return _without(inverse[a, a] + inverse[b, b] - 2 * inverse[a, b], site)
        return 1 / _rest(marginals.diagonal.take(a), site) + 1 / _rest(marginals.diagonal.take(b), site)


def row_of_entries(matrix: csr_array) -> Offsets:
    """Return the row of each entry of a sparse matrix."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def weighted_gram(rows: csr_array, weight: Floats) -> csr_array:
    """Return rowsᵀ·diag(weight)·rows."""
    return csr_array(rows.T @ (rows * weight[:, None]))


def quadratic_forms(rows: csr_array, matrix: Floats) -> Floats:
    """Return xᵀ·matrix·x for each sparse row x."""
    row = row_of_entries(rows)
    first, second = pairs_within_groups(rows.indptr.astype(np.int64))
    crossed = 2 * rows.data[first] * rows.data[second] * matrix[rows.indices[first], rows.indices[second]]
    own = np.bincount(row, rows.data**2 * matrix.diagonal()[rows.indices], rows.shape[0])
    return np.asarray(own + np.bincount(row[first], crossed, rows.shape[0]), dtype=np.float64)


def _without(variance: Floats, precision: Floats) -> Floats:
    return np.maximum(variance, 0) / np.maximum(1 - precision * variance, _MIN_CAVITY_SHARE)


def _rest(total: Floats, part: Floats) -> Floats:
    return np.maximum(total - part, _MIN_CAVITY_SHARE * total)


class _PairGram(Gram):
    """The scores' block is the Laplacian of the graph of games."""

    _design: PairDesign

    def times(self, vector: Floats) -> Floats:
        count = self._design.item_count
        scores = vector[:count]
        forward, reverse = self._design.for_each(lambda links: links @ scores, self._links)
        image = self.diagonal[:count] * scores - forward - reverse
        if count == len(vector):
            return np.asarray(image)
        return np.concatenate((image + vector[count:] @ self._border[:, :count], self._border @ vector))

    def matrix(self) -> Floats:
        design, count = self._design, self._design.item_count
        cells = design.a.astype(np.int64) * count + design.b
        links = np.bincount(cells, self._weight, count**2).reshape(count, count)
        matrix = np.diag(self.diagonal)
        matrix[:count, :count] -= links + links.T
        matrix[count:], matrix[:, count:] = self._border, self._border.T
        return matrix

    @cached_property
    def _links(self) -> tuple[coo_array, coo_array]:
        a, b, shape = self._design.a, self._design.b, (self._design.item_count,) * 2
        return coo_array((self._weight, (a, b)), shape), coo_array((self._weight, (b, a)), shape)

    @cached_property
    def _border(self) -> Floats:
        """The rows that belong to the dense columns."""
        rows = [self._design.gather(self._weight * column) for column in self._design.columns]
        return np.array(rows).reshape(len(rows), self._design.size)


def _sums(item: Codes, values: Floats, count: int) -> Floats:
    # np.bincount would first copy the codes into a wider type.
    sums = np.zeros(count)
    np.add.at(sums, item, values)
    return sums
