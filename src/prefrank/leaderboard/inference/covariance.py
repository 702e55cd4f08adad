"""The joint uncertainty of the scores, and the ranks that it leaves open."""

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
from prefrank.leaderboard.inference.design import quadratic_forms
from prefrank.numerics.lookups import SortedValues
from prefrank.numerics.threads import spans

_SCORES_IN_A_DRAW = 2_000_000
_MOST_BANDS = 40
_BAND_RATIO = 1.2
_BLOCK_ITEMS = 16_384
_LEAST_SCALE_ERROR = 0.2


@dataclass(frozen=True, eq=False)
class Covariance(Stored, tag="covariance"):
    """The covariance of the scores, as the sum of three parts.

    ``own`` is a diagonal. ``shared`` is the rest of the matrix when ``exact``, and otherwise a thin factor
    F that stands for F·Fᵀ. Last, the level of each ``group`` has the variance ``between_groups``, since
    no game ties it to the others.
    """

    own: Floats
    shared: Floats
    exact: bool
    group: Codes
    between_groups: float
    freedom: float | None
    """The degrees of freedom of the variances, or None for normal intervals."""

    def __post_init__(self) -> None:
        seal(self.own, "own", np.float64, (None,))
        count = len(self.own)
        seal(self.shared, "shared", np.float64, (count, count if self.exact else None))
        seal(self.group, "group", np.int32, (count,), below=count)
        require(0 <= self.between_groups < np.inf and (self.own >= 0).all(), "a variance is out of range")
        require(self.freedom is None or self.freedom >= 1, "too few degrees of freedom")

    @cached_property
    def within_group(self) -> Floats:
        """The variance of each score about the mean of its group."""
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
        shared = (
            self.shared[np.ix_(codes, codes)] if self.exact else self.shared[codes] @ self.shared[codes].T
        )
        together = self.group[codes, None] == self.group[codes]
        matrix: Floats = shared + np.diag(self.own[codes]) + self.between_groups * together
        return matrix

    def of_combination(self, weights: Floats) -> float:
        """Return the variance of a weighted sum of the scores, leaving out the groups' levels."""
        shared = weights @ self.shared
        return float(self.own @ weights**2 + shared @ (weights if self.exact else shared))

    def of_rows(self, rows: csr_array) -> Floats:
        """Return the variance of each sparse combination of the scores, leaving out the groups' levels."""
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
        if along - across < _LEAST_SCALE_ERROR**2 * length:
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

    def mapped(self, rows: csr_array, added: Floats, *, one_group: bool = False) -> "Covariance":
        """Return the covariance of combinations that share no parameter, plus independent variances."""
        shared = np.ascontiguousarray(rows @ (rows @ self.shared).T if self.exact else rows @ self.shared)
        group = self.group[: rows.shape[0]] * (not one_group)
        return replace(self, own=rows.power(2) @ self.own + added, shared=shared, group=group)

    def draws(self, codes: Offsets, count: int, random: np.random.Generator) -> Iterator[Floats]:
        """Yield draws of the errors of these items, as the rows of a few matrices."""
        factor = self.shared[codes]
        if self.exact:
            values, vectors = np.linalg.eigh(factor[:, codes])
            factor = vectors * np.sqrt(np.maximum(values, 0))
        for rows in spans(count, max(1, _SCORES_IN_A_DRAW // len(codes))):
            size = rows.stop - rows.start
            errors = random.standard_normal((size, factor.shape[1])) @ factor.T
            errors += random.standard_normal(errors.shape) * np.sqrt(self.own[codes])
            yield (
                errors
                if self.freedom is None
                else errors * np.sqrt(self.freedom / random.chisquare(self.freedom, (size, 1)))
            )

    def clearly_above_and_below(self, scores: Floats, level: float, group: Codes) -> tuple[Offsets, Offsets]:
        """Count, for each item, the items of its ``group`` whose gap to it has an interval clear of zero."""
        reach = multiplier(level, self.freedom)
        if not self.exact:
            return _count_in_bands(scores, reach**2 * self.within_group, group)
        variance = self.within_group[:, None] + self.within_group - 2 * self.shared
        leads = scores[:, None] - scores > reach * np.sqrt(np.maximum(variance, 0))
        leads &= group[:, None] == group
        return leads.sum(axis=0), leads.sum(axis=1)


def multiplier(level: float, freedom: float | None) -> float:
    """Return how many standard errors an interval of this level reaches to each side."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise PrefrankError(f"level must lie between 0 and 1, such as 0.95, not {quoted(level)}.")
    if freedom is None:
        return -NormalDist().inv_cdf((1 - level) / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, (1 - level) / 2))


def _count_in_bands(scores: Floats, spread: Floats, group: Codes) -> tuple[Offsets, Offsets]:
    """Count the gaps beyond √(spread + spread), in O(n log n).

    Rivals are put in bands of similar spread and given the largest of their band, so that each band is one
    search and the ranks can only come out too wide.
    """
    width = np.ptp(scores) + 1
    position = scores + 3 * width * group
    order = np.argsort(position)
    position, spread, group = position[order], spread[order], group[order]
    logs = np.log(np.maximum(spread, spread.max() * 1e-12 + 1e-300))
    band = ((logs - logs.min()) / max(np.log(_BAND_RATIO), np.ptp(logs) / _MOST_BANDS)).astype(np.int8)
    above, below = np.zeros((2, len(scores)), dtype=np.int64)
    for number in np.flatnonzero(np.bincount(band)):
        members = np.flatnonzero(band == number)
        rivals, widest = SortedValues(position[members], len(scores)), spread[members].max()
        sizes = np.bincount(group[members], minlength=group[-1] + 1)
        ends = np.cumsum(sizes)
        starts = ends - sizes
        for rows in spans(len(scores), _BLOCK_ITEMS):
            gap = np.minimum(np.sqrt(spread[rows] + widest), width)
            above[rows] += ends.take(group[rows]) - rivals.search(position[rows] + gap, "right")
            below[rows] += rivals.search(position[rows] - gap) - starts.take(group[rows])
    above[order], below[order] = above.copy(), below.copy()
    return above, below
