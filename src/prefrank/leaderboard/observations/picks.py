"""Choices from a set (Luce 1959). A ranking is a sequence of them, and so is a pick of a best and a worst."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats
from prefrank.core.messages import counted, note
from prefrank.core.methods import method_option
from prefrank.evidence import Choices, Rankings
from prefrank.leaderboard.observations.likelihood import Expansion
from prefrank.leaderboard.observations.lists import ListLikelihood, ListObservations, Lists
from prefrank.leaderboard.terms.design import Design
from prefrank.leaderboard.terms.terms import Terms
from prefrank.numerics.groups import pairs_within_groups

_BLOCK_PAIRS = 500_000
_MIN_LOG_STRENGTH = -300.0
"""The Hessian divides by squared strengths, and e⁻⁶⁰⁰ still fits in a float."""


class RankedPicks(ListObservations):
    """Rankings, each made by picking the best of the items that are left, again and again."""

    def __init__(self, rankings: Rankings, half_life: float | None) -> None:
        lists = Lists.of(rankings)
        super().__init__(rankings, lists, ~lists.is_last, half_life)
        if drawn := int(lists.count[np.bincount(lists.list_of_tier) == 1].sum()):
            note(
                f"plackett-luce learns nothing from a list in which all tie, as in {counted(drawn, 'list')} "
                f"here. Use {method_option('bradley-terry')} to count them as draws."
            )

    def likelihood(self, effects: tuple[str, ...], slopes: Floats | None = None) -> "PickLikelihood":
        terms, lists = Terms.of(self.rows, effects), self.lists
        weight = np.maximum.reduceat(self.fading, lists.starts[:-1]) * self.trust(slopes)
        return PickLikelihood(terms, lists, weight, terms.design(self.rows))


class TaskPicks(ListObservations):
    """Tasks: a pick of the best option, then any pick of the worst of the rest, with the signs reversed."""

    def __init__(self, choices: Choices, half_life: float | None) -> None:
        chosen, task = choices.chosen, choices.task
        rest = np.flatnonzero((np.bincount(task, chosen < 0) > 0)[task] & (chosen <= 0))
        lists = Lists.sorted(
            choices,
            np.append(np.arange(len(task)), rest),
            np.append(2 * task.astype(np.int64), 2 * task[rest].astype(np.int64) + 1),
            np.append(chosen > 0, chosen[rest] < 0),
            np.repeat(choices.weight, 2),
        )
        self._sign = (1.0 - 2 * (lists.source_list % 2))[lists.list_of_row]
        super().__init__(choices, replace(lists, source_list=lists.source_list // 2), False, half_life)
        self.graph, self.counts = Lists.of(choices).graph(False), self.counts * (self._sign > 0)
        self.effects, self._attributes = choices.covariate_names, choices.attributes
        # Only differences within a task matter. Taking off its lowest value leaves exact zeros where an
        # attribute does not vary, and keeps dummies sparse.
        lowest = np.minimum.reduceat(choices.covariates, choices.starts[:-1])
        columns = (choices.covariates - lowest[task])[lists.source_row].T
        self.rows = replace(self.rows, covariates=dict(zip(self.effects, columns, strict=True)))

    def likelihood(self, effects: tuple[str, ...], slopes: Floats | None = None) -> "PickLikelihood":
        terms = Terms.of(self.rows, effects, self._attributes)
        design = terms.design(self.rows)
        if (self._sign < 0).any():
            design = Design(csr_array(design.sparse() * self._sign[:, None]))
        return PickLikelihood(terms, self.lists, self.lists.count, design)


@dataclass(eq=False)
class PickLikelihood(ListLikelihood):
    """Each row is a pick from the items not yet placed, with the loss log(Σ their strengths) − x.

    The last tier is no pick, since nothing else is left. The d picks of a tied tier are made in an unknown
    order, so the k-th of them (from 0) faces 1 − k/d of that tier's strength (Efron 1977).
    """

    def __post_init__(self) -> None:
        lists, tier = self.lists, self.lists.tier_of_row
        lengths = np.diff(lists.starts)
        self.size, self.matrix_cost = self.design.size, int(lengths @ (lengths - 1)) // 2
        self.pick_weight = self.list_weight[lists.list_of_row] * ~lists.is_last[tier]
        left_in_tier = lists.tier_starts[1:][tier] - np.arange(len(tier))
        self.still_in = left_in_tier / np.diff(lists.tier_starts)[tier]

    def at(self, parameters: Floats) -> Expansion:
        return _PickExpansion(self, parameters)

    def over_rivals(self, values: Floats) -> Floats:
        """For each pick, add up a value over the rows that it is made from."""
        lists = self.lists
        sums = lists.tier_sums(values)
        return np.asarray(lists.sums_below(sums)[lists.tier_of_row] + self.still_in * sums[lists.tier_of_row])

    def over_picks(self, values: Floats, power: int = 1) -> Floats:
        """For each row, add up a value over the picks that it takes part in, by its share to this power."""
        lists = self.lists
        sums = lists.sums_above(lists.tier_sums(values)) + lists.tier_sums(values * self.still_in**power)
        return sums[lists.tier_of_row]


class _PickExpansion(Expansion):
    def __init__(self, model: PickLikelihood, parameters: Floats) -> None:
        self.design, lists = model.design, model.lists
        logs = model.design.predictors(parameters)
        logs -= np.maximum.reduceat(logs, lists.starts[:-1])[lists.list_of_row]
        self._model, self._strength = model, np.exp(np.maximum(logs, _MIN_LOG_STRENGTH))
        total = model.over_rivals(self._strength)
        self.loss = float(model.pick_weight @ (np.log(total) - logs))
        self._expected = self._strength * model.over_picks(model.pick_weight / total)
        self._per_square = model.pick_weight / total**2
        self._with_peer = self._strength * model.over_picks(self._per_square, 2)
        self._information = np.maximum(self._expected - self._strength * self._with_peer, 0)
        self.gradient = model.design.gather(self._expected - model.pick_weight)
        self.diagonal = model.design.gather(self._information, 2)

    def hessian_times(self, vector: Floats) -> Floats:
        model, moved = self._model, self._model.design.predictors(vector)
        shared = model.over_picks(self._per_square * model.over_rivals(self._strength * moved))
        return model.design.gather(self._expected * moved - self._strength * shared)

    def hessian(self) -> Floats:
        lists, design = self._model.lists, self._model.design
        with_worse = self._strength * self._model.over_picks(self._per_square)
        block = np.cumsum(np.diff(lists.starts) ** 2) // (2 * _BLOCK_PAIRS)
        matrix = np.zeros((design.size, design.size))
        for begin, end in pairwise([0, *np.flatnonzero(np.diff(block)) + 1, len(block)]):
            starts = lists.starts[begin : end + 1]
            upper, lower = (rows + starts[0] for rows in pairs_within_groups(starts - starts[0]))
            peers = lists.tier_of_row[upper] == lists.tier_of_row[lower]
            weight = np.where(peers, self._with_peer[upper], with_worse[upper]) * self._strength[lower]
            matrix += design.differences(upper, lower).gram(weight).matrix()
        return matrix

    def dispersion(self, fitted: float | None = None) -> float:
        return 1.0

    @property
    def row_derivatives(self) -> tuple[Floats, Floats]:
        return self._expected - self._model.pick_weight, self._information
