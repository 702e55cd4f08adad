"""The Bradley-Terry likelihood of every pair within each rater's ratings, without listing the pairs."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats, Offsets
from prefrank.leaderboard.inference.design import ItemDesign
from prefrank.leaderboard.inference.likelihood import Expansion, Likelihood
from prefrank.leaderboard.observations.chebyshev import logistic_basis
from prefrank.leaderboard.observations.levels import Levels, ListExpansion
from prefrank.numerics.groups import group_of_rows
from prefrank.numerics.threads import map_blocks, spans

_BLOCK_ROWS = 500_000
_DENSE_SPEEDUP = 100


@dataclass(frozen=True, eq=False)
class _Block:
    """Sets of rows whose pairs all count, each with the ``weight`` of its set."""

    rows: slice
    members: csr_array
    weight: Floats


@dataclass(eq=False)
class RaterLikelihood(Likelihood):
    """Each pair of a rater's m items is a game of weight 2/m, so that they count as m − 1 games in all.

    The loss of a pair is g(x_i − x_j) − (y − ½)(x_i − x_j), with g(d) = log(2·cosh(d/2)). The second term
    needs only each item's rank within its list. The first does not depend on the ratings, and is summed
    through ``logistic_basis`` in time linear in the rows. To drop ties, each level is taken off again as a
    set of negative weight. A pair is weighted by the product of the ``row_weight`` of its two rows.
    """

    levels: Levels
    row_weight: Floats
    list_weight: Floats
    drop_ties: bool

    def __post_init__(self) -> None:
        levels = self.levels
        lengths = np.diff(levels.starts)
        self.item_count, self.clusters = len(levels.items), round(levels.copies.sum())
        self.size = self.item_count
        self.matrix_cost = min(int(lengths @ lengths), len(lengths) * self.item_count**2 // _DENSE_SPEEDUP)
        weight = self.list_weight * 2 / lengths
        self.blocks = self._blocks(levels.starts, weight)
        if self.drop_ties:
            self.blocks += self._blocks(levels.level_starts, -weight[levels.list_of_level])
        sizes = levels.level_sums(self.row_weight)
        balance = (levels.sums_below(sizes) - levels.sums_above(sizes)) * weight[levels.list_of_level]
        self.row_lead = self.row_weight * balance[levels.level_of_row] / 2
        self.lead = np.bincount(levels.item, self.row_lead, self.item_count)
        # The sums pair each item with itself too, at this weight, which has to come off again.
        self.with_itself = np.bincount(
            levels.item, self.row_weight**2 * weight[levels.list_of_row], self.item_count
        )

    def at(self, parameters: Floats) -> Expansion:
        return _RaterExpansion(self, parameters)

    def widest_gap(self, parameters: Floats) -> float:
        return self.levels.widest_gap(parameters[self.levels.item])

    def redrawn(self, random: np.random.Generator) -> Self:
        return replace(self, list_weight=self.list_weight * self.levels.random_weights(random))

    @cached_property
    def meetings(self) -> Floats:
        """The weight of the games between each two items, as a matrix."""
        total = np.zeros((self.item_count, self.item_count))
        for block in self.blocks:
            # SciPy may sort a matrix in place, and the rows have to stay in the order of the lists.
            members, lengths = block.members.copy(), np.diff(block.members.indptr).astype(np.int64)
            if _DENSE_SPEEDUP * (lengths @ lengths) < len(lengths) * self.item_count**2:
                total += (members.T @ (members * block.weight[:, None])).toarray()
            else:
                dense = members.toarray()
                total += dense.T @ (dense * block.weight[:, None])
        np.fill_diagonal(total, 0)
        return total

    def met_sums(self, columns: Floats) -> Floats:
        """Multiply by the matrix of meetings, each item's with itself included, without forming it."""

        def through(block: _Block) -> Floats:
            return np.asarray(block.members.T @ (block.members @ columns * block.weight[:, None]))

        return sum(map_blocks(through, self.blocks), np.zeros_like(columns))

    def _blocks(self, starts: Offsets, weight: Floats) -> list[_Block]:
        cuts = np.unique(np.searchsorted(starts, [*range(0, starts[-1], _BLOCK_ROWS), starts[-1]]))
        blocks = []
        for first, last in pairwise(cuts):
            rows = slice(starts[first], starts[last])
            parts = (
                self.row_weight[rows],
                self.levels.item[rows],
                (starts[first : last + 1] - rows.start).astype(np.int32),
            )
            blocks.append(_Block(rows, csr_array(parts, (last - first, self.item_count)), weight[first:last]))
        return blocks


class _RaterExpansion(ListExpansion):
    def __init__(self, model: RaterLikelihood, scores: Floats) -> None:
        self._model, self._scores = model, scores
        self.levels, self.design = model.levels, ItemDesign(model.levels.item, model.item_count)
        self._basis, gaps = logistic_basis(scores)
        self._first, self._second = (
            self._basis @ (np.tanh(gaps / 2) / 2),
            self._basis @ _logistic_variance(gaps),
        )
        met_sums, itself = model.met_sums(self._basis), model.with_itself * (not model.drop_ties)
        pairs = np.vdot(self._basis @ np.logaddexp(gaps / 2, -gaps / 2), met_sums)
        self.loss = float((pairs - np.log(2) * itself.sum()) / 2 - model.lead @ scores)
        self.gradient = _row_products(self._first, met_sums) - model.lead
        self._own = _row_products(self._second, met_sums)
        self.diagonal = np.maximum(self._own - itself / 4, 0)
        # An item that is only ever tied, and whose ties are dropped, is left with nothing but rounding.
        self.diagonal[self.diagonal < 1e-11 * model.with_itself] = 0

    def hessian_times(self, vector: Floats) -> Floats:
        met_sums = self._model.met_sums(self._basis * vector[:, None])
        return self._own * vector - _row_products(self._second, met_sums)

    def hessian(self) -> Floats:
        links = self._model.meetings * _logistic_variance(self._scores[:, None] - self._scores)
        matrix: Floats = np.diag(links.sum(axis=1)) - links
        return matrix

    def dispersion(self, fitted: float | None = None) -> None:
        return None

    @cached_property
    def row_derivatives(self) -> tuple[Floats, Floats]:
        model = self._model
        gradient, information = -model.row_lead, np.zeros(len(model.row_lead))
        for block in model.blocks:
            members = block.members
            sums, owner = members @ self._basis, group_of_rows(members.indptr.astype(np.int64))
            for part in spans(members.nnz, 8192):
                item, theirs, row_weight = members.indices[part], sums[owner[part]], members.data[part]
                weight = row_weight * block.weight[owner[part]]
                gradient[block.rows][part] += weight * _row_products(self._first[item], theirs)
                information[block.rows][part] += weight * (
                    _row_products(self._second[item], theirs) - row_weight / 4
                )
        counts = self.diagonal[model.levels.item] > 0
        return gradient * counts, information * counts


def _logistic_variance(gaps: Floats) -> Floats:
    odds = np.exp(-np.abs(gaps))
    return np.asarray(odds / (1 + odds) ** 2)


def _row_products(left: Floats, right: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", left, right)
    return products
