"""Judging methods of either family by their chances for the picks of held-out tasks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.settings import Method
from prefrank.evaluation.holdout import MIN_CHANCE, Holdout, Measures, as_the_method_takes
from prefrank.evaluation.paired import PairedSample
from prefrank.evidence import Choices
from prefrank.leaderboard.answers.forecasts import pooled_shares
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.numerics.groups import shares_within
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.utilities import chances_of_picks

# A number with more values than this is cut into as many ranges, as for a table of counts.
_MAX_VALUES = 10


class TaskHoldout(Holdout):
    """Only the pick of the best is judged, so that best-worst tasks and plain ones have the same metrics."""

    def __init__(self, train: Choices, test: Choices) -> None:
        self._train, self._test = train, test
        sizes, weight = np.diff(test.starts), test.weight
        self.counts = {"tasks": len(self._test), "left_out": 0}
        self.metrics = {
            "log_loss": "Mean of −ln(the chance given to the option that was picked as the best). Lower is "
            f"better, and a guess scores {np.average(np.log(sizes), weights=weight):.3f}.",
            "hits": "Share of the tasks in which the favourite was picked. A guess scores "
            f"{np.average(1 / sizes, weights=weight):.3f}.",
        }
        own = "" if test.user is None else ", by the respondent and by everybody"
        self.remarks = (
            "plackett-luce is one model for everybody. counts is how often each item or level was "
            f"picked{own}, less how often it was the worst."
        )

    def measure(self, method: Method) -> Measures:
        test, chance = self._test, self._chances(method).round(12)
        is_pick = test.chosen > 0
        is_favourite = chance == np.maximum.reduceat(chance, test.starts[:-1])[test.task]
        losses = -np.log(chance[is_pick].clip(MIN_CHANCE))
        hits = is_favourite[is_pick] / np.bincount(test.task, is_favourite)
        log_loss, hit_rate = (float(np.average(x, weights=test.weight)) for x in (losses, hits))
        sample = PairedSample(losses, test.weight, test.user, "users" if test.users else "tasks")
        return Measures({"log_loss": log_loss, "hits": hit_rate}, sample)

    def _chances(self, method: Method) -> Floats:
        train, test = as_the_method_takes(self._train, method), self._test
        if isinstance(method, Counts):
            return method.chances(train, test)
        if isinstance(method, PersonalMethod):
            return chances_of_picks(method.fit(train), test)
        assert isinstance(method, LeaderboardMethod)
        category = None if test.category is None else test.category[test.task]
        posterior = method.fit(train).posterior
        return pooled_shares(posterior, test.starts, test.item, test.covariates, test.categories, category)


@dataclass(frozen=True, kw_only=True)
class Counts(Method):
    """The baseline for choices: how often an option's item and levels were the best, less the worst.

    It adds up everybody's counts and the respondent's own.
    """

    name = "counts"
    family = "leaderboard"
    takes = (Choices,)

    def chances(self, train: Choices, test: Choices) -> Floats:
        """Return each test option's chance of being the pick.

        Counts are not chances, so the two kinds get the slopes that best predict each fitted task from
        the others.
        """
        task, is_pick, fitted = train.task, train.chosen > 0, len(train.chosen)
        weight = (train.weight / train.weight.mean())[task]
        net = train.chosen - (np.bincount(task, train.chosen) / np.diff(train.starts))[task]
        amounts = np.pad((net * weight, weight), ((0, 0), (0, len(test.chosen))))
        tasks = np.append(task, test.task + len(train)).astype(np.int64)
        owners = [0 * tasks]
        if train.user is not None and test.user is not None:
            owners.append(np.append(train.user, test.user).astype(np.int64)[tasks])
        counted = np.zeros((len(tasks), len(owners)))
        for level in _levels(train, test):
            width = int(level.max()) + 1
            here = _totals(tasks * width + level, amounts)
            for column, owner in enumerate(owners):
                won, shown = _totals(owner * width + level, amounts) - here
                counted[:, column] += won / (shown + 1)

        def loss(slopes: Floats) -> tuple[float, Floats]:
            # A slight penalty keeps the slopes finite where the counts are never wrong.
            share = shares_within(counted[:fitted] @ slopes, train.starts)
            value = slopes @ slopes / 200 - weight[is_pick] @ np.log(share[is_pick].clip(1e-300))
            return float(value), slopes / 100 + (weight * (share - is_pick)) @ counted[:fitted]

        slopes = minimize(loss, np.zeros(len(owners)), jac=True).x
        return shares_within(counted[fitted:] @ slopes, test.starts)


def _levels(train: Choices, test: Choices) -> Iterator[Offsets]:
    """Yield a code for each fitted and then each test option: that of its item, and of each of its levels."""
    if train.item is not None and test.item is not None:
        yield np.append(train.item, test.item).astype(np.int64)
    widths = np.cumsum([len(each.effect_names) for each in train.attributes], dtype=int)
    blocks = np.split(np.vstack((train.covariates, test.covariates)), widths, axis=1)
    for attribute, block in zip(train.attributes, blocks, strict=False):
        values = block @ np.arange(1, block.shape[1] + 1)
        edges = np.unique(values)
        if len(edges) > _MAX_VALUES and not attribute.levels:
            edges = np.quantile(values, np.arange(1, _MAX_VALUES) / _MAX_VALUES)
        yield np.searchsorted(edges, values)


def _totals(key: Offsets, amounts: Floats) -> Floats:
    """Return two rows: for each option, the net picks and the showings of all the options with its key."""
    group = np.unique(key, return_inverse=True)[1]
    return np.stack([np.bincount(group, amount)[group] for amount in amounts])
