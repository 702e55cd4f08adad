"""Surveys whose respondents' true weights are known."""

from typing import NamedTuple

import numpy as np
import polars as pl

from prefrank import Choices
from prefrank.evidence import Ids


class Survey(NamedTuple):
    """The answers, and a row of true weights for each respondent in the order of ``utilities``."""

    choices: Choices
    weights: np.ndarray


def simulate_conjoint(users=300, tasks=12, options=3, levels=(3, 3, 4), spread=1.0, tastes="normal", seed=0):
    """Each respondent picks among random products, which have a price and some attributes with levels."""
    random, rows = np.random.default_rng(seed), users * tasks * options
    cells = {
        f"a{at}": pl.Series(random.choice([f"l{level}" for level in range(count)], rows))
        for at, count in enumerate(levels)
    }
    cells["price"] = pl.Series(random.choice([10.0, 15, 20, 25, 30], rows))
    worths = np.split(_tastes(random, users, sum(levels) + 1, spread, tastes), np.cumsum(levels), axis=1)
    weights = np.hstack([*(own[:, 1:] - own[:, :1] for own in worths[:-1]), worths[-1] / 15 - 0.1])
    x = np.hstack([*(cells[name].to_dummies().to_numpy()[:, 1:] for name in list(cells)[:-1])])
    x, task = np.column_stack((x, cells["price"])), np.arange(rows) // options
    utility = (x * weights[task // tasks]).sum(axis=1) + random.gumbel(size=rows)
    chosen = np.eye(options)[utility.reshape(-1, options).argmax(axis=1)].ravel()
    who = {"users": Ids.numbered(users, "r"), "user": task // tasks}
    return Survey(Choices.from_codes(task, chosen, attributes=cells, **who), weights)


def simulate_best_worst(users=300, tasks=10, options=4, items=12, spread=1.0, tastes="normal", seed=0):
    """Each respondent picks the best of some random items, and then the worst of the rest."""
    random, count = np.random.default_rng(seed), users * tasks
    weights, user = _tastes(random, users, items, spread, tastes), np.arange(count) // tasks
    shown = random.random((count, items)).argsort(axis=1)[:, :options]
    utility = weights[user[:, None], shown]
    best = np.eye(options)[(utility + random.gumbel(size=shown.shape)).argmax(axis=1)]
    worst = np.where(best, -np.inf, random.gumbel(size=shown.shape) - utility).argmax(axis=1)
    choices = Choices.from_codes(
        np.repeat(np.arange(count), options),
        (best - np.eye(options)[worst]).ravel(),
        items=Ids.numbered(items, "i"),
        item=shown.ravel(),
        users=Ids.numbered(users, "r"),
        user=np.repeat(user, options),
    )
    return Survey(choices, weights - weights.mean(axis=1, keepdims=True))


def _tastes(random, users, size, spread, kind):
    """Correlated tastes of unequal spreads: "normal", in three "segments", or "heavy" in their tails."""
    own = random.normal(size=(users, size)) * random.uniform(0.4, 1.0, size)
    shared = random.normal(size=(users, 2))
    if kind == "segments":
        shared = 1.5 * random.normal(size=(3, 2))[random.integers(3, size=users)]
    deviation = own + shared @ random.normal(0, 0.5, (2, size))
    if kind == "heavy":
        deviation /= np.sqrt(random.chisquare(5, (users, 1)) / 3)
    return random.normal(0, 0.8, size) + spread * deviation
