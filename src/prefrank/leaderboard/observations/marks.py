"""Marks whose height counts too, and not only their order: the recovery of inter-block information.

Order alone throws away how high a rater's marks are. That is right for a long list, and costly for a list of
three, whose level mostly reflects the entries. So a share of each short list's weight goes to the mixed model

    mark = score + rater's level + noise,

in which the levels are integrated out. Where the levels vary much, that model uses only the gaps within a
list. Where the raters also stretch their scales very differently, its share falls to nothing.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import note
from prefrank.core.spelling import set_to
from prefrank.evidence import Evidence, Rankings, Ratings
from prefrank.leaderboard.observations.graph import Remark
from prefrank.leaderboard.observations.likelihood import Expansion, Likelihood, MomentMatcher
from prefrank.leaderboard.observations.listed_pairs import ListedPairLikelihood, ListedPairs
from prefrank.leaderboard.observations.lists import ListLikelihood, Lists, orders_of
from prefrank.leaderboard.terms.design import weighted_gram

_MIN_RATERS = 10
"""Fewer raters cannot show how much their levels vary."""
_MAX_SHARE, _LONG_LIST = 0.9, 25
"""The mixed model's share falls from the first to nothing at the second length. See experiments/marks.py."""
_MIN_SHARE = 0.05
"""A round cut-off, below which the mixed model would add too little to be worth fitting."""
_MAX_UNEVENNESS = 2.0
"""The share is 0 once raters' spreads differ this much (``_unevenness``). Real panels show 0 to 0.4."""
_NOISE_SD = 1.7 / np.sqrt(2)
"""In log-odds. The logistic curve is closest to that of a normal gap with the SD 1.7."""
_BACKFITS = 12
"""A fixed, small number: these levels are only reported as harshness, and do not enter the scores."""


class Components(NamedTuple):
    """The marks in units of the noise's SD, and the variance of a level in them."""

    marks: Floats
    level_variance: float
    levels: Floats
    """Each list's level, in the marks' own units."""


def levelled(evidence: Evidence, drops_ties: bool, half_life: float | None) -> "LevelledMarks | None":
    """Return the marks with their raters' levels, or None if those could add next to nothing."""
    if not isinstance(evidence, Ratings) and not (isinstance(evidence, Rankings) and evidence.better_marks):
        return None
    orders = orders_of(evidence)
    lengths = np.diff(orders.starts)
    is_complete = (lengths[lengths > 0] == np.count_nonzero(np.bincount(orders.item))).all()
    if np.count_nonzero(lengths > 1) < _MIN_RATERS or is_complete or np.ptp(orders.value) == 0:
        return None
    share = _MAX_SHARE * np.maximum(1 - lengths / _LONG_LIST, 0)
    if share @ lengths < _MIN_SHARE * len(orders):
        return None
    share *= max(1 - _unevenness(orders) / _MAX_UNEVENNESS, 0)
    if share @ lengths < _MIN_SHARE * len(orders):
        return None
    note(
        "Each rater marked only a few items, so the height of their marks counts too, as far as the raters "
        f"are alike. {set_to('levels', False)} uses only each rater's order."
    )
    return LevelledMarks(evidence, drops_ties, half_life, share)


class LevelledMarks(ListedPairs):
    """Each list of the evidence gives a ``share`` of its weight to the mixed model."""

    def __init__(self, evidence: Evidence, drops_ties: bool, half_life: float | None, share: Floats) -> None:
        super().__init__(evidence, drops_ties, half_life, shortest=1)
        lists = self.lists
        self._share = share[lists.source_list]
        self._components = _components(lists, orders_of(evidence).value[lists.source_row])
        marks = self.counts @ self.rows.members()
        linked = self.graph.linked(marks > 0)
        # A mark bounds a score, so never to have lost is nothing special.
        kept = np.isin(linked.remarks, (Remark.IDLE, Remark.UNRANKED, Remark.INSEPARABLE))
        self.graph = replace(linked, games=marks, remarks=linked.remarks * kept, bounded=True)
        assert self.panel is not None
        judge, levels = self.panel.judge_of_row, self._components.levels[lists.list_of_row]
        self.panel = self.panel._replace(harshness=-np.bincount(judge, levels) / np.bincount(judge))

    def likelihood(self, effects: tuple[str, ...], slopes: Floats | None = None) -> Likelihood:
        trust, lengths = self.trust(slopes), np.diff(self.lists.starts)
        fading = np.add.reduceat(self.fading, self.lists.starts[:-1]) / lengths
        # The pairs of m items overlap, and are noisier than their loss says by 2(m + 1)/3m. Both parts match.
        weight = trust * self._share * fading * 2 * (lengths + 1) / (3 * lengths)
        pairs = self.pairs(effects, trust * (1 - self._share))
        return _BlendedLikelihood(pairs.terms, self.lists, weight, pairs.design, pairs, self._components)


@dataclass(eq=False)
class _BlendedLikelihood(ListLikelihood):
    """The pairs' loss plus ½·eᵀWe, where e is the predictors less the marks, and W takes the levels out."""

    pairs: ListedPairLikelihood
    components: Components

    def __post_init__(self) -> None:
        self.size, self.matrix_cost, lists = self.pairs.size, self.pairs.matrix_cost, self.lists
        lengths, variance = np.diff(lists.starts), self.components.level_variance
        self.own = (self.list_weight / _NOISE_SD**2)[lists.list_of_row]
        self.shared = self.list_weight / _NOISE_SD**2 * variance / (1 + lengths * variance)
        # The mean of all the marks is free too, which takes one more direction out of W.
        self.overall = self.own - (self.shared * lengths)[lists.list_of_row]
        self.overall /= np.sqrt(self.overall.sum())

    def at(self, parameters: Floats) -> Expansion:
        return _BlendedExpansion(self, self.pairs.at(parameters), parameters)

    def moment_matcher(self) -> MomentMatcher:
        expand = self.pairs.moment_matcher()
        return lambda point, marginals: _BlendedExpansion(self, expand(point, marginals), point)

    def reweighted(self, factors: Floats) -> Self:
        return replace(self, pairs=self.pairs.reweighted(factors), list_weight=self.list_weight * factors)

    def weighted(self, values: Floats) -> Floats:
        """Multiply a value for each row by W."""
        of_lists = (self.shared * np.add.reduceat(values, self.lists.starts[:-1]))[self.lists.list_of_row]
        return np.asarray(self.own * values - of_lists - self.overall * (self.overall @ values))

    @cached_property
    def matrix(self) -> Floats:
        """XᵀWX, which is the same at every point."""
        design, starts = self.design, self.lists.starts
        sums = csr_array((np.ones(design.rows), np.arange(design.rows), starts)) @ design.sparse()
        overall, shared = design.gather(self.overall), weighted_gram(sums, self.shared).toarray()
        return np.asarray(design.gram(self.own).matrix() - shared - np.outer(overall, overall))


class _BlendedExpansion(Expansion):
    def __init__(self, model: _BlendedLikelihood, pairs: Expansion, parameters: Floats) -> None:
        self._model, self._pairs, self.design = model, pairs, model.design
        errors = self.design.predictors(parameters) - _NOISE_SD * model.components.marks
        self._first = model.weighted(errors)
        self._second = model.own - model.shared[model.lists.list_of_row] - model.overall**2
        self.loss = pairs.loss + float(errors @ self._first) / 2
        self.gradient = pairs.gradient + self.design.gather(self._first)
        self.diagonal = pairs.diagonal + self.design.gather(self._second, 2)

    def hessian_times(self, vector: Floats) -> Floats:
        own = self.design.gather(self._model.weighted(self.design.predictors(vector)))
        return self._pairs.hessian_times(vector) + own

    def hessian(self) -> Floats:
        return self._pairs.hessian() + self._model.matrix

    @property
    def row_derivatives(self) -> tuple[Floats, Floats]:
        first, second = self._pairs.row_derivatives
        return first + self._first, second + self._second


def _within(group: Codes, values: Floats) -> tuple[Floats, Floats]:
    """Return each group's sum of squares about its own mean, and that sum's degrees of freedom."""
    sizes = np.bincount(group).astype(np.float64)
    means = np.bincount(group, values) / np.maximum(sizes, 1)
    return np.bincount(group, (values - means[group]) ** 2).astype(np.float64), np.maximum(sizes - 1, 0)


def _unevenness(orders: Ratings) -> float:
    """Return how much more the raters' variances vary than chance explains, relative to their mean."""
    squares, degrees = _within(orders.user, orders.value / np.abs(orders.value).max())
    if not squares.any():
        return 0.0
    # With one variance v for all, a sum of squares with f degrees of freedom has the mean square f(f + 2)v².
    expected = (degrees @ (degrees + 2)) * (squares.sum() / degrees.sum()) ** 2
    return max(float(squares @ squares / expected) - 1, 0.0)


def _components(lists: Lists, marks: Floats) -> Components:
    """Estimate the three variances from sums of squares (Henderson 1953), and then each rater's level."""
    owner, item, count = lists.list_of_row, lists.item, len(marks)
    unit = np.abs(marks - marks.mean()).max()
    marks = (marks - marks.mean()) / unit
    sizes = [np.bincount(group).astype(np.float64) for group in (item, owner)]
    total = marks @ marks / (count - 1)
    in_lists, in_items = (
        squares.sum() / degrees.sum() if degrees.any() else total
        for squares, degrees in (_within(owner, marks), _within(item, marks))
    )
    # The items and the noise vary within lists, the levels and the noise within items, and all three overall.
    of_items, of_levels = (1 - size @ (size - 1) / (count * (count - 1)) for size in sizes)
    noise = (of_items * in_lists + of_levels * in_items - total) / max(of_items + of_levels - 1, 0.1)
    noise = float(np.clip(noise, 0.05 * in_lists + 1e-4 * total, max(in_lists, 1e-4 * total)))
    quality, level = (max(within / noise - 1, 0.05) for within in (in_lists, in_items))
    marks, levels = marks / np.sqrt(noise), np.zeros(len(lists.count))
    for _ in range(_BACKFITS):
        scores = np.bincount(item, marks - levels[owner]) / (sizes[0] + 1 / quality)
        levels = np.bincount(owner, marks - scores[item]) / (sizes[1] + 1 / level)
    return Components(marks, level, levels * unit * np.sqrt(noise))
