"""Judging leaderboards by their chances for held-out games."""

from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.core.settings import Method
from prefrank.evaluation.holdout import (
    MIN_CHANCE,
    Holdout,
    Measures,
    accuracy,
    as_the_method_takes,
    too_little,
)
from prefrank.evaluation.paired import PairedSample
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.answers.forecasts import chances
from prefrank.leaderboard.methods.ballots import with_unlisted_last
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.observations.lists import orders_of
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.groups import ring_pairs

_PAIRS_AIMED_AT = 2_000_000
"""A round budget for time and memory. Past it, the pairs within long lists are sampled."""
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
        self._noun = "clusters of games"
        if not isinstance(test, Comparisons):
            self._noun = "lists" if test.kind == "rankings" else "users"
            self.remarks += " The pairs among one person's m held-out items count as m − 1 games."

    def measure(self, method: Method) -> Measures:
        assert isinstance(method, LeaderboardMethod)
        posterior = method.fit(as_the_method_takes(self._train, method)).posterior
        return game_measures(self._games, *chances(posterior, TermRows.of_games(self._games)), self._noun)


def game_measures(games: Comparisons, win: Floats, tie: Floats, loss: Floats, noun: str) -> Measures:
    """Judge side a's chances. ``noun`` is what the clusters of games are called."""
    chance = (win + tie / 2).clip(MIN_CHANCE, 1 - MIN_CHANCE)
    losses = -games.outcome * np.log(chance) - (1 - games.outcome) * np.log1p(-chance)
    values = {
        "log_loss": float(np.average(losses, weights=games.weight)),
        "accuracy": accuracy(games, (win - loss).round(9)),
    }
    return Measures(
        values, PairedSample(losses, games.weight, games.cluster, "games" if games.cluster is None else noun)
    )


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
    """Return the pairs within each list, weighted so that m items make m − 1 games."""
    first, second, weight = ring_pairs(orders.starts, random.random(len(orders)), _PAIRS_AIMED_AT)
    mine, theirs = orders.value[first], orders.value[second]
    games = orders.item[first], orders.item[second], (mine > theirs) + (mine == theirs) / 2
    return Comparisons.from_codes(
        orders.items, *games, weight=weight, sided=False, cluster=orders.user[first]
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
