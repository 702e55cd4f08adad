"""Which games or lists share their errors, for the sandwich and for the bootstrap."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from prefrank.core.arrays import Codes, Floats
from prefrank.leaderboard.terms.design import weighted_gram
from prefrank.numerics.threads import spans


class ClusterGradients(NamedTuple):
    """The gradient, taken apart into the pieces that are independent of one another."""

    pieces: csr_array
    """A row for each cluster, so that piecesᵀ·diag(signs)·pieces is the middle of the sandwich."""
    signs: Floats
    """-1 for the pieces of the intersection of two clusterings, which both have counted."""
    effective: Floats
    """For each parameter, how many equal pieces would carry its information as evenly (Kish's count)."""
    effective_in_all: float
    """The same number for the evidence as a whole."""

    def matrix(self) -> Floats:
        """Return the middle of the sandwich."""
        rows, size = self.pieces.shape
        if self.pieces.nnz < rows * size / 20:
            return weighted_gram(self.pieces, self.signs).toarray()
        matrix = np.zeros((size, size))
        for part in spans(rows, 4096):
            block = self.pieces[part].toarray()
            matrix += block.T @ (block * self.signs[part, None])
        return matrix

    def squares(self) -> Floats:
        """Return the diagonal of the middle of the sandwich."""
        return np.asarray(np.maximum(self.signs @ self.pieces.power(2), 0))


@dataclass(frozen=True, eq=False)
class Clusters:
    """A unit is a game or, with ``unit_of_row``, a list. It stands for ``copies`` independent ones.

    Each of up to two ``clusterings`` has a code for every unit. A unit with the code -1 stands alone.
    """

    copies: Floats
    clusterings: tuple[Codes, ...] = ()
    unit_of_row: Codes | None = None

    @classmethod
    def of(
        cls,
        copies: Floats,
        clusterings: Iterable[Codes],
        category: Codes | None,
        unit_of_row: Codes | None = None,
    ) -> Self:
        """A cluster that is a whole category has no residual of its own, so its units stand alone."""
        found = []
        for cluster in clusterings:
            if category is not None:
                one_cluster = np.zeros(category.max() + 1, np.int32)
                one_cluster[category] = cluster
                has_several = np.bincount(category, cluster != one_cluster[category]) > 0
                cluster = np.where(has_several[category], cluster, -1).astype(np.int32)
            found += [cluster] if cluster.max() >= 0 else []
        return cls(copies, tuple(found), unit_of_row)

    @cached_property
    def count(self) -> int | None:
        """How many clusters or lists there are, or None for games that all stand alone."""
        if not self.clusterings:
            return None if self.unit_of_row is None else round(self.copies.sum())
        return min(int(np.count_nonzero(np.bincount(self._completed(each)[0]))) for each in self.clusterings)

    def gradients(self, gradients: csr_array, information: csr_array) -> ClusterGradients:
        """Add up each row's gradient and information. Two clusterings give V(first) + V(second) − V(both)."""
        if len(self.clusterings) < 2:
            found = self._summed(self._or_alone[0], gradients, information)
            return found if self.count else found._replace(effective_in_all=float(self.copies.sum()))
        first, second = self.clusterings
        pair = np.unique(first.astype(np.int64) * (second.max() + 1) + second, return_inverse=True)[1]
        both = np.where((first < 0) | (second < 0), -1, pair).astype(np.int32)
        one, other, shared = (self._summed(each, gradients, information) for each in (first, second, both))
        return ClusterGradients(
            vstack((one.pieces, other.pieces, shared.pieces), format="csr"),
            np.concatenate((one.signs, other.signs, -shared.signs)),
            np.minimum(one.effective, other.effective),
            min(one.effective_in_all, other.effective_in_all),
        )

    def random_weights(self, random: np.random.Generator) -> Floats:
        """Draw each unit's weight in one round of the bootstrap. None is 0, so no item drops out."""
        weights = np.ones(len(self.copies))
        for cluster, copies in map(self._completed, self._or_alone):
            weights *= (random.gamma(np.maximum(copies, 1)) / np.maximum(copies, 1))[cluster]
        return weights

    @property
    def _or_alone(self) -> tuple[Codes, ...]:
        return self.clusterings or (np.full(len(self.copies), -1, np.int32),)

    def _completed(self, cluster: Codes) -> tuple[Codes, Floats]:
        """Give each unit that stands alone a cluster of its own. Also return each cluster's copies."""
        alone, count = np.flatnonzero(cluster < 0), cluster.max() + 1
        completed = cluster.copy()
        completed[alone] = count + np.arange(len(alone))
        return completed, np.concatenate((np.ones(count), self.copies[alone]))

    def _summed(self, cluster: Codes, gradients: csr_array, information: csr_array) -> ClusterGradients:
        cluster, copies = self._completed(cluster)
        of_row = cluster if self.unit_of_row is None else cluster[self.unit_of_row]
        sums = csr_array((np.ones(len(of_row)), (of_row, np.arange(len(of_row)))), (len(copies), len(of_row)))
        pieces, known = csr_array((sums @ gradients) / np.sqrt(copies)[:, None]), sums @ information
        squares, totals = (1 / copies) @ known.power(2), known.sum(axis=1)
        effective = known.sum(axis=0) ** 2 / np.where(squares > 0, squares, 1)
        in_all = float(totals.sum() ** 2 / (totals**2 / copies).sum()) if totals.any() else 1.0
        return ClusterGradients(pieces, np.ones(len(copies)), effective, in_all)
