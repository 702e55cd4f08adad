"""The joint uncertainty of the parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from statistics import NormalDist

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.stored import Stored, require, seal
from prefrank.leaderboard.terms.design import quadratic_forms
from prefrank.numerics.threads import spans

_BLOCK_VALUES = 500_000
_MIN_SCALE_ERROR = 0.2
"""Below this, 2.5 errors of the scale take off less than half of a gap, and the Gaussian is good enough."""


@dataclass(frozen=True, eq=False)
class Covariance(Stored, tag="covariance"):
    """A covariance matrix, as the sum of three parts.

    ``own`` is a diagonal. ``shared`` is the rest of the matrix when ``exact``, and otherwise a thin factor
    F that stands for F·Fᵀ. Last, the level of each ``group`` of items has the variance ``between_groups``,
    since no game ties it to the others. Without ``degrees_of_freedom``, intervals are normal.
    """

    own: Floats
    shared: Floats
    exact: bool
    group: Codes
    between_groups: float = 0.0
    degrees_of_freedom: float | None = None

    def __post_init__(self) -> None:
        seal(self.own, "own", np.float64, (None,))
        count = len(self.own)
        seal(self.shared, "shared", np.float64, (count, count if self.exact else None))
        seal(self.group, "group", np.int32, (count,), below=count)
        require(0 <= self.between_groups < np.inf and (self.own >= 0).all(), "a variance is out of range")
        require(self.degrees_of_freedom is None or self.degrees_of_freedom >= 1, "too few degrees of freedom")

    @cached_property
    def within_group(self) -> Floats:
        """The variance of each parameter, a score's being about the mean of its group."""
        shared = self.shared.diagonal() if self.exact else np.einsum("ij,ij->i", self.shared, self.shared)
        return self.own + np.maximum(shared, 0)

    def about(self, weights: Floats) -> Floats:
        """Return the variance of each score's gap to a weighted mean of the scores."""
        shared = self.shared @ (weights if self.exact else weights @ self.shared)
        with_mean = self.own * weights + shared
        share = np.bincount(self.group, weights)
        level = self.between_groups * (1 - 2 * share[self.group] + share @ share)
        variance: Floats = np.maximum(self.within_group - 2 * with_mean + weights @ with_mean + level, 0)
        return variance

    def among(self, codes: Codes | Offsets) -> Floats:
        """Return the covariance matrix of a few distinct items."""
        together = self.group[codes, None] == self.group[codes]
        matrix: Floats = self.within(codes) + self.between_groups * together
        return matrix

    def of_combination(self, weights: Floats) -> float:
        """Return the variance of a weighted sum of the parameters, leaving out the groups' levels."""
        shared = weights @ self.shared
        return float(self.own @ weights**2 + shared @ (weights if self.exact else shared))

    def of_rows(self, rows: csr_array) -> Floats:
        """Return the variance of each sparse combination of the parameters, without the groups' levels."""
        shared = (
            quadratic_forms(rows, self.shared) if self.exact else np.square(rows @ self.shared).sum(axis=1)
        )
        return np.asarray(np.maximum(rows.power(2) @ self.own + shared, 0))

    def apart_from_scale(self, scores: Floats) -> tuple["Covariance", float]:
        """Return the covariance without the error that stretches all the scores, and that relative error.

        A learnt prior leaves the scale in doubt where nearly every vote agrees, but no stretch reverses a
        gap. Where that error is small, or no larger than in other directions, it stays.
        """
        count, length = np.count_nonzero(self.within_group), float(scores @ scores)
        if not self.exact or count < 3 or length < 1e-18:
            return self, 0.0
        along = self.of_combination(scores) / length
        across = max(self.within_group.sum() - along, 0) / (count - 2)
        if along - across < _MIN_SCALE_ERROR**2 * length:
            return self, 0.0
        matrix = self.shared + np.diag(self.own)
        precision = float(scores @ np.linalg.pinv(matrix, 1e-10, hermitian=True) @ scores)
        variance = max(1 / precision - float(across) / length, 0.0)
        rest = replace(self, own=np.zeros(len(scores)), shared=matrix - variance * np.outer(scores, scores))
        return rest, float(np.sqrt(variance))

    def of_first(self, count: int) -> "Covariance":
        """Return the covariance of the first few parameters alone."""
        if count == len(self.own):
            return self
        shared = self.shared[:count, :count] if self.exact else self.shared[:count]
        return replace(self, own=self.own[:count], shared=shared.copy(), group=self.group[:count])

    def mapped(self, rows: csr_array, added: Floats, group: Codes | None = None) -> "Covariance":
        """Return the covariance of combinations that share no parameter, plus independent variances."""
        shared = np.ascontiguousarray(rows @ (rows @ self.shared).T if self.exact else rows @ self.shared)
        group = np.zeros(len(added), np.int32) if group is None else group
        return replace(self, own=rows.power(2) @ self.own + added, shared=shared, group=group)

    def draws(self, codes: Offsets, count: int, random: np.random.Generator) -> Iterator[Floats]:
        """Yield draws of these parameters' errors as the rows of a few matrices, without the groups' levels.

        Each draw comes with its negative, which halves the random numbers and keeps the mean at zero.
        """
        factor = _quick_root(self.within(codes)) if self.exact else self.shared[codes]
        for rows in spans((count + 1) // 2, max(1, _BLOCK_VALUES // len(codes))):
            size = rows.stop - rows.start
            errors = random.standard_normal((size, factor.shape[1])) @ factor.T
            if not self.exact:
                errors += random.standard_normal(errors.shape) * np.sqrt(self.own[codes])
            if self.degrees_of_freedom is not None:
                errors *= np.sqrt(
                    self.degrees_of_freedom / random.chisquare(self.degrees_of_freedom, (size, 1))
                )
            yield np.concatenate((errors, -errors))[: count - 2 * rows.start]

    def within(self, codes: Codes | Offsets) -> Floats:
        """Return the covariance matrix of a few distinct parameters, leaving out the groups' levels."""
        shared = (
            self.shared[np.ix_(codes, codes)] if self.exact else self.shared[codes] @ self.shared[codes].T
        )
        return np.asarray(shared + np.diag(self.own[codes]))


def multiplier(level: float, degrees_of_freedom: float | None = None) -> float:
    """Return how many standard errors an interval of this level reaches to each side."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise PrefrankError(f"level must lie between 0 and 1, such as 0.95, not {quoted(level)}.")
    if degrees_of_freedom is None:
        return -NormalDist().inv_cdf((1 - level) / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(degrees_of_freedom, (1 - level) / 2))


def matrix_root(matrix: Floats) -> Floats:
    """Return R with R·Rᵀ equal to a symmetric matrix, once any negative eigenvalue is set to zero."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))


def _quick_root(matrix: Floats) -> Floats:
    """Cholesky's factor is faster. Centred scores make a covariance singular, hence the nudge."""
    try:
        return np.asarray(np.linalg.cholesky(matrix + np.diag(1e-7 * matrix.diagonal() + 1e-300)), np.float64)
    except np.linalg.LinAlgError:
        return matrix_root(matrix)
