"""The Bradley-Terry likelihood of every pair within each list, without listing the pairs."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array, triu

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.evidence import Evidence
from prefrank.leaderboard.observations.likelihood import Expansion, Likelihood
from prefrank.leaderboard.observations.lists import ListLikelihood, ListObservations, Lists
from prefrank.leaderboard.observations.outcomes import game_information
from prefrank.leaderboard.terms.design import Design, row_of_entries, weighted_gram
from prefrank.leaderboard.terms.terms import Terms
from prefrank.numerics.threads import map_blocks, spans

_BLOCK_ROWS = 500_000
_DENSE_SPEEDUP = 100
_DIGITS = 13
"""The accuracy of the interpolation, a little short of the 16 digits of a float."""


class ListedPairs(ListObservations):
    """Ratings or rankings as the pairs within each person's own list, so that their scale cancels."""

    def __init__(
        self, evidence: Evidence, drops_ties: bool, half_life: float | None, shortest: int = 2
    ) -> None:
        super().__init__(evidence, Lists.of(evidence, shortest), not drops_ties, half_life)
        self.needs_sandwich, self._drops_ties = True, drops_ties

    def likelihood(self, effects: tuple[str, ...], slopes: Floats | None = None) -> Likelihood:
        return self.pairs(effects, self.trust(slopes))

    def pairs(self, effects: tuple[str, ...], list_weight: Floats) -> "ListedPairLikelihood":
        """Return the likelihood of the pairs. A side is an item or a team in one category."""
        terms, rows, side = Terms.of(self.rows, effects), self.rows, self.lists.item
        sides = replace(rows, count=len(rows.sides), a=np.arange(len(rows.sides), dtype=np.int32))
        if rows.category is not None:
            cells = rows.category.astype(np.int64) * sides.count + side
            keys, inverse = np.unique(cells, return_inverse=True)
            category, team = (part.astype(np.int32) for part in np.divmod(keys, sides.count))
            sides, side = replace(rows, count=len(keys), a=team, category=category), inverse.astype(np.int32)
        designs = terms.design(rows), terms.design(sides)
        return ListedPairLikelihood(
            terms, self.lists, list_weight, *designs, side, np.sqrt(self.fading), self._drops_ties
        )


@dataclass(frozen=True, eq=False)
class _PairBlock:
    """Sets of rows whose pairs all count, each with the ``weight`` of its set."""

    rows: slice
    members: csr_array
    weight: Floats


@dataclass(eq=False)
class ListedPairLikelihood(ListLikelihood):
    """Each pair of a rater's m items is a game of weight 2/m, so that they count as m − 1 games in all.

    The loss of a pair is g(x_i − x_j) − (y − ½)(x_i − x_j), with g(d) = log(2·cosh(d/2)). The second term
    needs only each item's rank within its list. The first does not depend on the ratings, and is summed
    through ``_logistic_basis`` in time linear in the rows. To drop ties, each tier is taken off again as a
    set of negative weight. A pair is weighted by the product of the ``row_weight`` of its two rows.

    The sums run over the distinct sides, whose predictors come from the design ``of_sides``.
    """

    of_sides: Design
    side: Codes
    row_weight: Floats
    drop_ties: bool

    def __post_init__(self) -> None:
        lists = self.lists
        lengths = np.diff(lists.starts)
        self.size, self.side_count = self.design.size, self.of_sides.rows
        self.matrix_cost = min(int(lengths @ lengths), len(lengths) * self.side_count**2 // _DENSE_SPEEDUP)
        weight = self.list_weight * 2 / lengths
        self.blocks = self._blocks(lists.starts, weight)
        if self.drop_ties:
            self.blocks += self._blocks(lists.tier_starts, -weight[lists.list_of_tier])
        sizes = lists.tier_sums(self.row_weight)
        balance = (lists.sums_below(sizes) - lists.sums_above(sizes)) * weight[lists.list_of_tier]
        self.row_lead = self.row_weight * balance[lists.tier_of_row] / 2
        self.lead = np.bincount(self.side, self.row_lead, self.side_count)
        # The sums pair each item with itself too, at this weight, which has to come off again.
        squares = self.row_weight**2 * weight[lists.list_of_row]
        self.with_itself = np.bincount(self.side, squares, self.side_count)

    def at(self, parameters: Floats) -> Expansion:
        return _ListedPairExpansion(self, parameters)

    @cached_property
    def meetings(self) -> tuple[Design, Floats]:
        """The design of the gap between each two sides that meet, and the weight of their games."""
        total = csr_array((self.side_count, self.side_count))
        for block in self.blocks:
            # SciPy may sort a matrix in place, and the rows have to stay in the order of the lists.
            members, lengths = block.members.copy(), np.diff(block.members.indptr).astype(np.int64)
            if _DENSE_SPEEDUP * (lengths @ lengths) < len(lengths) * self.side_count**2:
                total = total + weighted_gram(members, block.weight)
            else:
                dense = members.toarray()
                total = total + csr_array(dense.T @ (dense * block.weight[:, None]))
        pairs: coo_array = triu(total, 1)
        return self.of_sides.differences(pairs.row.astype(np.int64), pairs.col.astype(np.int64)), pairs.data

    def met_sums(self, columns: Floats) -> Floats:
        """Multiply by the matrix of meetings, each item's with itself included, without forming it."""

        def through(block: _PairBlock) -> Floats:
            return np.asarray(block.members.T @ (block.members @ columns * block.weight[:, None]))

        return sum(map_blocks(through, self.blocks), np.zeros_like(columns))

    def _blocks(self, starts: Offsets, weight: Floats) -> list[_PairBlock]:
        cuts = np.unique(np.searchsorted(starts, [*range(0, starts[-1], _BLOCK_ROWS), starts[-1]]))
        blocks = []
        for first, last in pairwise(cuts):
            rows = slice(starts[first], starts[last])
            bounds = (starts[first : last + 1] - rows.start).astype(np.int32)
            entries = self.row_weight[rows], self.side[rows], bounds
            members = csr_array(entries, (last - first, self.side_count))
            blocks.append(_PairBlock(rows, members, weight[first:last]))
        return blocks


class _ListedPairExpansion(Expansion):
    def __init__(self, model: ListedPairLikelihood, parameters: Floats) -> None:
        self._model, self._parameters, self.design = model, parameters, model.design
        scores = model.of_sides.predictors(parameters)
        self._basis, gaps = _logistic_basis(scores)
        self._first = self._basis @ (np.tanh(gaps / 2) / 2)
        self._second = self._basis @ game_information(gaps)
        met_sums, itself = model.met_sums(self._basis), model.with_itself * (not model.drop_ties)
        pairs = np.vdot(self._basis @ np.logaddexp(gaps / 2, -gaps / 2), met_sums)
        self.loss = float((pairs - np.log(2) * itself.sum()) / 2 - model.lead @ scores)
        self.gradient = model.of_sides.gather(_row_products(self._first, met_sums) - model.lead)
        self._own = _row_products(self._second, met_sums)
        self._information = np.maximum(self._own - itself / 4, 0)
        # An item that is only ever tied, and whose ties are dropped, is left with nothing but rounding.
        self._information[self._information < 1e-11 * model.with_itself] = 0
        self.diagonal = model.of_sides.gather(self._information, 2)

    def hessian_times(self, vector: Floats) -> Floats:
        moved = self._model.of_sides.predictors(vector)
        met_sums = self._model.met_sums(self._basis * moved[:, None])
        return self._model.of_sides.gather(self._own * moved - _row_products(self._second, met_sums))

    def hessian(self) -> Floats:
        gaps, weight = self._model.meetings
        return gaps.gram(weight * game_information(gaps.predictors(self._parameters))).matrix()

    @cached_property
    def row_derivatives(self) -> tuple[Floats, Floats]:
        model = self._model
        gradient, information = -model.row_lead, np.zeros(len(model.row_lead))
        for block in model.blocks:
            members = block.members
            sums, owner = members @ self._basis, row_of_entries(members)
            for part in spans(members.nnz, 8192):
                item, theirs, row_weight = members.indices[part], sums[owner[part]], members.data[part]
                weight = row_weight * block.weight[owner[part]]
                gradient[block.rows][part] += weight * _row_products(self._first[item], theirs)
                information[block.rows][part] += weight * (
                    _row_products(self._second[item], theirs) - row_weight / 4
                )
        counts = self._information[model.side] > 0
        return gradient * counts, information * counts


def _row_products(left: Floats, right: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", left, right)
    return products


def _logistic_basis(points: Floats) -> tuple[Floats, Floats]:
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
