"""Judging leaderboards by their chances for held-out games."""

from dataclasses import replace
from typing import cast

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.core.settings import Method
from prefrank.evaluation.holdout import Holdout, Measures, accuracy, too_little
from prefrank.evaluation.paired import PairedSample
from prefrank.evaluation.splits import Kind
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.answers.forecasts import chances
from prefrank.leaderboard.methods.ballots import with_unlisted_last
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.observations.lists import orders_of
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.groups import group_of_rows

_PAIRS_AIMED_AT = 2_000_000
MIN_CHANCE = 1e-12
METRICS = {
    "log_loss": "Mean of −ln(the chance given to the result), a tie being half a win. "
    "Lower is better, and a coin scores 0.693.",
    "accuracy": "Share of the decided games won by the favourite.",
}


class GameHoldout(Holdout):
    """Held-out comparisons are games already. Held-out ratings and rankings give the pairs within a list."""

    def __init__(self, train: Evidence, test: Evidence, random: np.random.Generator) -> None:
        games = test if isinstance(test, Comparisons) else _pairs_of(test, random)
        seen = _items_with_evidence(train)
        if isinstance(train, Rankings) and train.unlisted == "unsure":
            train = replace(train, unlisted="absent")
        self._train, self._games = train, games.subset(seen[games.a] & seen[games.b])
        if (self._games.outcome == 0.5).all():
            raise too_little("no held-out game has a winner and two items that were fitted")
        judged = float(self._games.weight.sum())
        self.counts = {"games": judged, "left_out": float(games.weight.sum()) - judged}
        self.metrics = METRICS
        self.remarks = "A game is left out if one of its items is absent from the training part."
        self._noun = "games" if games.cluster is None else "clusters of games"
        if not isinstance(test, Comparisons):
            self._noun = "lists" if test.kind == "rankings" else "users"
            self.remarks += " The pairs among one person's m held-out items count as m − 1 games."

    def measure(self, method: Method) -> Measures:
        assert isinstance(method, LeaderboardMethod)
        games = self._games
        win, tie, _ = chances(
            method.fit(as_the_method_takes(self._train, method)).posterior, TermRows.of_games(games)
        )
        chance = win + tie / 2
        losses = log_losses(games, chance)
        values = {
            "log_loss": float(np.average(losses, weights=games.weight)),
            "accuracy": accuracy(games, (chance - 0.5).round(9)),
        }
        return Measures(values, PairedSample(losses, games.weight, games.cluster, self._noun))


def as_the_method_takes(evidence: Kind, method: LeaderboardMethod) -> Kind:
    """Drop the categories for a method that fits none, so that it can stand beside those that do."""
    if "categories" in method.honours or not isinstance(evidence, Comparisons | Rankings):
        return evidence
    return cast(Kind, replace(evidence, categories=None, category=None))


def log_losses(games: Comparisons, chance: Floats) -> Floats:
    """Return the cross-entropy between side a's share of each game and its chance."""
    chance = chance.clip(MIN_CHANCE, 1 - MIN_CHANCE)
    return np.asarray(-games.outcome * np.log(chance) - (1 - games.outcome) * np.log1p(-chance))


def _pairs_of(lists: Evidence, random: np.random.Generator) -> Comparisons:
    games = pairs_as_games(
        orders_of(with_unlisted_last(lists) if isinstance(lists, Rankings) else lists), random
    )
    if not isinstance(lists, Rankings):
        return games
    weight = games.weight * (1 if lists.counts is None else lists.counts[games.cluster])
    category = None if lists.category is None else lists.category[games.cluster]
    return replace(games, weight=weight, roster=lists.roster, categories=lists.categories, category=category)


def pairs_as_games(orders: Ratings, random: np.random.Generator) -> Comparisons:
    """Return the pairs within each list, weighted so that m items make m − 1 games.

    A list is shuffled into a ring, where each item meets those that follow it: all of them or, if that would
    be too many pairs, the first few.
    """
    sizes = np.diff(orders.starts)[orders.user]
    ring = np.lexsort((random.random(len(orders)), orders.user))
    reach = np.minimum(sizes - 1, max(1, _PAIRS_AIMED_AT // max(len(orders), 1)))
    starts = np.concatenate(([0], np.cumsum(reach)))
    seat = group_of_rows(starts)
    origin, step = orders.starts[orders.user[seat]], 1 + np.arange(len(seat)) - starts[seat]
    first, second = ring[seat], ring[origin + (seat - origin + step) % sizes[seat]]
    mine, theirs = orders.value[first], orders.value[second]
    return Comparisons.from_codes(
        orders.items,
        orders.item[first],
        orders.item[second],
        (mine > theirs) + (mine == theirs) / 2,
        weight=(1 - 1 / sizes[seat]) / reach[seat],
        sided=False,
        cluster=orders.user[first],
    )


def _items_with_evidence(evidence: Evidence) -> Flags:
    seen = np.zeros(len(evidence.items), dtype=np.bool_)
    if isinstance(evidence, Comparisons):
        seen[evidence.a] = seen[evidence.b] = True
    else:
        seen[orders_of(evidence).item] = True
    if (roster := getattr(evidence, "roster", None)) is None:
        return seen
    # A new line-up of known players can be forecast.
    teams = roster.matrix()
    return np.asarray(teams @ (seen @ teams == 0) == 0)
