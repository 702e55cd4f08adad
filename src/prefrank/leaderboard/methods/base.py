"""The base of the leaderboard methods."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, note, some_of, warn
from prefrank.core.methods import check_evidence
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Evidence
from prefrank.evidence.origin import origin_of
from prefrank.evidence.roster import Roster
from prefrank.leaderboard.inference.connectivity import Graph
from prefrank.leaderboard.inference.covariance import Covariance
from prefrank.leaderboard.inference.effects import Effects
from prefrank.leaderboard.observations.levels import Levels, orders_of
from prefrank.leaderboard.observations.paired import half_wins
from prefrank.leaderboard.result.board import Leaderboard
from prefrank.leaderboard.result.display import findings
from prefrank.leaderboard.result.pair_odds import PairOdds
from prefrank.leaderboard.result.pair_totals import PairTotals, pair_totals
from prefrank.numerics.threads import computing
from prefrank.reading import as_evidence


@dataclass(frozen=True, kw_only=True)
class LeaderboardMethod(Method, ABC):
    """A method that learns one ranking for everybody."""

    family = "leaderboard"
    takes_teams: ClassVar[bool] = False
    takes_categories: ClassVar[bool] = False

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
        if getattr(evidence, "categories", None) and not self.takes_categories:
            raise PrefrankError(
                f"{self.name} fits no categories. Leave out {option('by')}, or use bradley-terry."
            )
        with computing(threads):
            board = replace(self._train(evidence), _origin=origin_of(evidence))
        for text in board.warnings:
            warn(text)
        for text in findings(board):
            note(text)
        return board

    @abstractmethod
    def _train(self, evidence: Evidence) -> Leaderboard:
        """Fit evidence of a kind that ``takes`` lists, and end with ``_board``."""

    def _updated(self, board: Leaderboard, evidence: Evidence) -> Leaderboard:
        """Return a board of this method after newer games."""
        raise PrefrankError(
            f"{self.name} cannot take newer games without a refit. Fit all the games again, or use dynamic."
        )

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
        **more: Any,
    ) -> Leaderboard:
        """Centre the scores, and add what every leaderboard has: games, groups, notes and pair totals."""
        if graph is None:
            graph = (
                Graph.of_games(evidence) if isinstance(evidence, Comparisons) else Levels.of(evidence).graph()
            )
        found = [*graph.warnings(), *warnings]
        if effects is None and isinstance(evidence, Comparisons) and (names := evidence.covariate_names):
            found.append(f"{self.name} ignores covariates ({some_of(names, len(names))}). Use bradley-terry.")
        roster = getattr(evidence, "roster", None)
        if roster and not self.takes_teams:
            found.append(
                f"{self.name} ranks each line-up as a whole. To rate the players, use bradley-terry."
            )
            roster = None
        ranked, effects = graph.group >= 0, effects or Effects()
        level = float(scores[ranked].mean())
        scores = np.where(ranked, scores - level, 0.0)
        if log_likelihood is None and isinstance(evidence, Comparisons):
            log_likelihood = _log_likelihood(evidence, scores, odds)
        # Head to head is between items, and the pairs of teams are no such thing.
        totals = pair_totals(evidence, scores if roster is None else roster.matrix() @ scores, effects, odds)
        return Leaderboard(
            self,
            tuple(found),
            graph.items,
            scores,
            graph.games,
            graph.group,
            graph.remarks,
            totals if roster is None else PairTotals.none(),
            covariance,
            effects.with_level(level),
            odds,
            log_likelihood,
            converged,
            _tie_rate=totals.tie_rate(),
            _last_played=_last_played(evidence, roster),
            **more,
        )


def _log_likelihood(games: Comparisons, scores: Floats, odds: PairOdds | None) -> float:
    log_odds = scores[games.a] - scores[games.b] if odds is None else odds.log_odds(games.a, games.b)
    return -float(games.weight @ half_wins(log_odds, games.outcome).loss)


def _last_played(evidence: Evidence, roster: Roster | None) -> Floats | None:
    rows = evidence if isinstance(evidence, Comparisons) else orders_of(evidence)
    if rows.time is None:
        return None
    last = np.full(len(rows.items), rows.time.min())
    for side in (rows.a, rows.b) if isinstance(rows, Comparisons) else (rows.item,):
        np.maximum.at(last, side, rows.time)
    if roster is None:
        return last
    of_players = np.full(len(roster.players), rows.time.min())
    np.maximum.at(of_players, roster.member, np.repeat(last, np.diff(roster.starts)))
    return of_players
