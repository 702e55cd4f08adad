"""The base of the methods that follow time, and the leaderboard that a filter's state makes."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import counted, note
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.evidence.origin import origin_of
from prefrank.leaderboard.inference.connectivity import Graph, Remark, games_played, largest_first
from prefrank.leaderboard.inference.covariance import Covariance
from prefrank.leaderboard.inference.effects import DRAW, Effects
from prefrank.leaderboard.inference.sides import cells_of, members
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.timed.filter import Filter
from prefrank.leaderboard.methods.timed.schedule import dated_games, players_in, players_of
from prefrank.leaderboard.methods.timed.state import LAST, LOG_BAND, MOMENTS
from prefrank.leaderboard.observations.levels import Levels
from prefrank.leaderboard.result.board import Leaderboard
from prefrank.leaderboard.result.categories import Categories
from prefrank.leaderboard.result.pair_totals import PairTotals, totals_of_forecasts
from prefrank.numerics.components import components

_IDLE_SHARE, _IDLE_DAYS = 0.25, 730
"""An item has no recent games after this share of the whole period, or these days if that is less."""
_LEAST_IDLE_MOMENTS = 10
_LEAST_CHANCE = 1e-12


@dataclass(frozen=True, kw_only=True)
class TimedMethod(LeaderboardMethod):
    """A method that filters dated games, one moment after another."""

    takes: ClassVar[tuple[type, ...]] = (Comparisons, Rankings)

    @abstractmethod
    def _learn(self, games: Comparisons) -> Filter:
        """Learn the settings from these games, and return a blank filter that has them."""

    def _train(self, evidence: Evidence) -> Leaderboard:
        games = dated_games(evidence, self.name)
        return self._advanced(self._learn(games), None, evidence, games)

    def _updated(self, board: Leaderboard, evidence: Evidence) -> Leaderboard:
        assert isinstance(board._timeline, Filter)
        after = self._advanced(board._timeline, board, evidence, dated_games(evidence, self.name))
        return replace(after, _origin=board._origin.followed_by(origin_of(evidence)))

    def _advanced(
        self, before: Filter, board: Leaderboard | None, evidence: Evidence, games: Comparisons
    ) -> Leaderboard:
        after, chances = before.advanced(games)
        players, count = after.players, len(after.players)
        old, new = players.find(before.players.values), players.find(players_in(games).values)
        teams = members(np.arange(len(games.items), dtype=np.int32), games.roster, len(games.items))
        of_items = (
            games_played(games) if isinstance(evidence, Comparisons) else Levels.of(evidence).graph().games
        )
        played = np.zeros(count)
        played[new] = of_items @ teams
        if board is not None:
            played[old] += board._games
        columns, offsets = after.standing()
        graph = _graph(after, played, games, new, board, old)
        ranked = graph.group >= 0
        level = float(columns[:count, 0][ranked].mean())
        scores, variance = np.where(ranked, columns[:count, 0] - level, 0), columns[:count, 1].copy()
        covariance = categories = None
        if not np.isnan(variance).any():
            # The filter takes team-mates as independent, but no game says how they share their team's
            # strength.
            spread = max(after.settings["newcomer_variance"], float(scores[ranked].var()))
            variance[graph.remarks == Remark.INSEPARABLE] += spread + after.settings["form_variance"]
            between = after.settings["newcomer_variance"] if graph.group.max() > 0 else 0.0
            covariance = Covariance(
                variance, np.zeros((count, 0)), False, np.maximum(graph.group, 0), between, None
            )
            categories = _categories(after, offsets, covariance, games, new, board, old)
        totals = (
            PairTotals.none()
            if games.roster
            else totals_of_forecasts(
                games, new, chances, scores, None if board is None else board._pairs, old
            )
        )
        return Leaderboard(
            self,
            tuple(graph.warnings()),
            players,
            scores,
            played,
            graph.group,
            graph.remarks,
            totals,
            covariance,
            _effects(after, columns[count:]).with_level(level),
            log_likelihood=((board and board.log_likelihood) or 0)
            - float(games.weight @ game_losses(games.outcome, chances)),
            converged=True,
            _prior_is_learnt=True,
            _categories=categories,
            _last_played=after.columns[:count, LAST].copy(),
            _timeline=after,
        )


def game_losses(outcome: Floats, chances: Floats) -> Floats:
    """Return each game's log loss from the chances of a win and a loss. Without draws, a tie is half."""
    win, loss = chances[:, 0], chances[:, 1]
    drawn = 1 - win - loss
    given = np.where(outcome == 1, win, np.where(outcome == 0, loss, drawn))
    losses: Floats = -np.log(np.maximum(given, _LEAST_CHANCE))
    if (shared := np.flatnonzero((outcome % 1 > 0) & ((outcome != 0.5) | (drawn < 1e-9)))).size:
        share, logs = outcome[shared], np.log(np.maximum(chances[shared, :2], _LEAST_CHANCE))
        losses[shared] = -share * logs[:, 0] - (1 - share) * logs[:, 1]
    return losses


def _graph(
    after: Filter, played: Floats, games: Comparisons, new: Codes, board: Leaderboard | None, old: Codes
) -> Graph:
    """Find the groups, and mark who has been idle and who has only ever played with one team-mate."""
    count, rows = len(played), players_of(games, new, len(played))
    first, second = np.repeat(rows.indices[rows.indptr[:-1]], np.diff(rows.indptr)), rows.indices
    if board is not None:
        linked = board._group >= 0
        first, second = np.append(first, count + board._group[linked]), np.append(second, old[linked])
    links = csr_array((np.ones(len(first)), (first, second)), (2 * count, 2 * count))
    group = largest_first(components(links, "weak")[1][:count], after.columns[:count, MOMENTS] > 0)
    remarks = np.where(group >= 0, Remark.NONE, Remark.UNRANKED).astype(np.int8)
    moments = np.unique(after.trail_time)
    idle = min(_IDLE_SHARE * np.ptp(moments), _IDLE_DAYS)
    recent = min(moments[-1] - idle, moments[-min(_LEAST_IDLE_MOMENTS, len(moments))])
    remarks[(group >= 0) & (after.columns[:count, LAST] < recent)] = Remark.FADED
    if gone := int((remarks == Remark.FADED).sum()):
        note(
            f"{counted(gone, 'item')} had no recent games. A leaderboard marks such items, or hides them "
            f"with {option('active_since')}."
        )
    if games.roster is not None:
        # Those who entered together and have had the same games ever since are in the same state.
        _, alike, sizes = np.unique(
            after.columns[:count].round(11), axis=0, return_inverse=True, return_counts=True
        )
        together = np.zeros(count, np.bool_)
        together[new] = Graph.of_games(games).of_players(games.roster).remarks == Remark.INSEPARABLE
        if board is not None:
            together[old] = board._remarks == Remark.INSEPARABLE
        remarks[together & (sizes[alike.ravel()] > 1)] = Remark.INSEPARABLE
    return Graph(after.players, played, group, remarks, True)


def _effects(after: Filter, states: Floats) -> Effects:
    estimate, se = states[:, 0] / after.units, np.sqrt(states[:, 1]) / after.units
    if band := after.settings["band"] * float(np.exp(after.pool[LOG_BAND])):
        return Effects((*after.effects, DRAW), np.append(estimate, band), np.append(se, np.nan), None, True)
    return Effects(after.effects, estimate, se)


def _categories(
    after: Filter,
    offsets: Floats,
    covariance: Covariance,
    games: Comparisons,
    new: Codes,
    board: Leaderboard | None,
    old: Codes,
) -> Categories | None:
    if after.categories is None:
        return None
    count, played = len(after.players), np.zeros(len(after.cells))
    if games.categories is not None and games.category is not None:
        rows = players_of(games, new, count)
        cells = cells_of(rows, after.categories.find(games.categories.values)[games.category])
        np.add.at(played, np.searchsorted(after.cells, cells), np.repeat(games.weight, np.diff(rows.indptr)))
    if board is not None and (earlier := board._categories) is not None:
        category, player = np.divmod(earlier.cells, earlier.item_count)
        cells = after.categories.find(earlier.names.values)[category].astype(np.int64) * count + old[player]
        played[np.searchsorted(after.cells, cells)] += earlier.games
    own, group = np.append(covariance.own, offsets[:, 1]), np.pad(covariance.group, (0, len(offsets)))
    joint = replace(covariance, own=own, shared=np.zeros((len(own), 0)), group=group)
    information = np.maximum(1 / offsets[:, 1] - 1 / after.settings["offset_variance"], 1e-9)
    return Categories(
        after.categories,
        after.cells,
        offsets[:, 0].copy(),
        played,
        after.settings["offset_variance"] ** 0.5,
        joint,
        offsets[:, 0] / offsets[:, 1] / information,
        information,
    )
