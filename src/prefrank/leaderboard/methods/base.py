"""The base of the leaderboard methods."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import some_of, warn
from prefrank.core.methods import check_evidence
from prefrank.core.settings import Method
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.leaderboard.inference.connectivity import Graph
from prefrank.leaderboard.inference.covariance import Covariance
from prefrank.leaderboard.inference.effects import Effects
from prefrank.leaderboard.observations.levels import Levels, orders_of
from prefrank.leaderboard.observations.paired import half_wins
from prefrank.leaderboard.result.board import Leaderboard
from prefrank.leaderboard.result.pair_odds import PairOdds
from prefrank.leaderboard.result.pair_totals import PairTotals
from prefrank.numerics.groups import pairs_within_groups
from prefrank.numerics.threads import computing
from prefrank.reading import as_evidence

_MOST_POOLED_ROWS = 250_000
_POOLED_LEADERS = 2_000
_MOST_POOLED_PAIRS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class LeaderboardMethod(Method, ABC):
    """A method that learns one ranking for everybody."""

    family = "leaderboard"

    def fit(self, evidence: Any, *, threads: int | None = None) -> Leaderboard:
        """Fit the leaderboard.

        Args:
            evidence: What ``read`` returned, or anything that it reads without options: a path, a data frame,
                records, or a list of ``(winner, loser)`` pairs.
            threads: How many threads to use; every core by default. It changes only the speed.

        Returns:
            The scores with their intervals, as an immutable ``Leaderboard``.
        """
        evidence = as_evidence(evidence, self.family)
        check_evidence(self, evidence)
        with computing(threads):
            board = self._train(evidence)
        for text in board.warnings:
            warn(text)
        return board

    @abstractmethod
    def _train(self, evidence: Evidence) -> Leaderboard:
        """Fit evidence of a kind that ``takes`` lists, and end with ``_board``."""

    def _board(
        self,
        evidence: Evidence,
        scores: Floats,
        *,
        warnings: Iterable[str] = (),
        odds: PairOdds | None = None,
        graph: Graph | None = None,
        covariance: Covariance | None = None,
        effects: Effects | None = None,
        converged: bool = True,
        log_likelihood: float | None = None,
    ) -> Leaderboard:
        """Centre the scores, and add what every leaderboard has: games, groups, notes and pair totals."""
        if graph is None:
            graph = (
                Graph.of_games(evidence) if isinstance(evidence, Comparisons) else Levels.of(evidence).graph()
            )
        found = [*graph.warnings(), *warnings]
        if effects is None and isinstance(evidence, Comparisons) and (names := evidence.covariate_names):
            found.append(f"{self.name} ignores covariates ({some_of(names, len(names))}). Use bradley-terry.")
        ranked = graph.group >= 0
        scores = np.where(ranked, scores - scores[ranked].mean(), 0.0)
        effects = effects or Effects()
        if log_likelihood is None and isinstance(evidence, Comparisons):
            log_likelihood = _log_likelihood(evidence, scores, odds)
        return Leaderboard(
            self,
            tuple(found),
            evidence.items,
            scores,
            graph.games,
            graph.group,
            graph.remarks,
            _pair_totals(evidence, scores, effects, odds),
            covariance,
            effects,
            odds,
            log_likelihood,
            converged,
        )


def _log_likelihood(games: Comparisons, scores: Floats, odds: PairOdds | None) -> float:
    log_odds = scores[games.a] - scores[games.b] if odds is None else odds.log_odds(games.a, games.b)
    return -float(games.weight @ half_wins(log_odds, games.outcome).loss)


def _pair_totals(evidence: Evidence, scores: Floats, effects: Effects, odds: PairOdds | None) -> PairTotals:
    """Pool the games of each pair or, where those are too many to keep, of each pair of leading items."""
    place = np.empty(len(scores), dtype=np.int64)
    place[np.argsort(-scores)] = np.arange(len(scores))
    shift: Floats | float = 0.0
    if isinstance(evidence, Comparisons):
        complete = len(evidence) <= _MOST_POOLED_ROWS or len(scores) <= _POOLED_LEADERS
        leading = place < _POOLED_LEADERS
        games = evidence if complete else evidence.subset(leading[evidence.a] & leading[evidence.b])
        a, b, outcome, weight, shift = games.a, games.b, games.outcome, games.weight, effects.shift(games)
    else:
        orders, leaders = orders_of(evidence), len(scores)
        while (lengths := np.diff(orders.starts)) @ (lengths - 1) > 2 * _MOST_POOLED_PAIRS:
            leaders //= 2
            orders = orders.subset(place[orders.item] < leaders)
        first, second = pairs_within_groups(orders.starts)
        a, b, complete = orders.item[first], orders.item[second], leaders == len(scores)
        mine, theirs = orders.value[first], orders.value[second]
        outcome, weight = (mine > theirs) + (mine == theirs) / 2, np.ones(len(first))
        if isinstance(evidence, Rankings) and evidence.counts is not None:
            weight = evidence.counts[orders.user[first]]
    log_odds = scores[a] - scores[b] if odds is None else odds.log_odds(a, b)
    return PairTotals.pool(a, b, outcome, weight, effects.chances(log_odds + shift)[0], complete=complete)
