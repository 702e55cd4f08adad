"""Judging methods of either family by their chances for the picks of held-out tasks."""

from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.settings import Method
from prefrank.evaluation.counts import Counts
from prefrank.evaluation.game_holdout import MIN_CHANCE
from prefrank.evaluation.holdout import Holdout, Measures
from prefrank.evaluation.paired import PairedSample
from prefrank.evidence import Choices
from prefrank.leaderboard.answers.shares import pooled_shares
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.utilities import chances_of_picks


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
        is_pick, is_favourite = (
            test.chosen > 0,
            chance == np.maximum.reduceat(chance, test.starts[:-1])[test.task],
        )
        losses = -np.log(chance[is_pick].clip(MIN_CHANCE))
        hits = is_favourite[is_pick] / np.bincount(test.task, is_favourite)
        values = {
            name: float(np.average(x, weights=test.weight))
            for name, x in (("log_loss", losses), ("hits", hits))
        }
        return Measures(
            values, PairedSample(losses, test.weight, test.user, "users" if test.users else "tasks")
        )

    def _chances(self, method: Method) -> Floats:
        train, test = self._train, self._test
        if isinstance(method, Counts):
            return method.chances(train, test)
        if "categories" not in method.honours:
            train = replace(train, categories=None, category=None)
        if isinstance(method, PersonalMethod):
            return chances_of_picks(method.fit(train), test)
        assert isinstance(method, LeaderboardMethod)
        category = None if test.category is None else test.category[test.task]
        posterior = method.fit(train).posterior
        return pooled_shares(posterior, test.starts, test.item, test.covariates, test.categories, category)
