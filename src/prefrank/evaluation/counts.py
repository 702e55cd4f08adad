"""Counting, the baseline for choices: how often a level or an item was the best, less how often the worst."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.settings import Method
from prefrank.evidence import Choices
from prefrank.numerics.groups import shares_within

# A number with more values than this is cut into as many ranges, as for a table of counts.
_MAX_VALUES = 10


@dataclass(frozen=True, kw_only=True)
class Counts(Method):
    """Adds up the counts of an option's item and levels, everybody's and the respondent's own."""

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
