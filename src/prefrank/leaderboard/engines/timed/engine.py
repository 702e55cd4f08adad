"""The timed engine: a filter and some games in, a posterior out. Updates use the same code."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.core.stored import require, seal
from prefrank.evidence import Comparisons, Evidence, Ids
from prefrank.evidence.origin import origin_of
from prefrank.evidence.rows import as_dates
from prefrank.leaderboard.engines.timed.schedule import Schedule, dated_games
from prefrank.leaderboard.engines.timed.state import LAST, LOG_BAND, MOMENTS, WIDTH, FilterState
from prefrank.leaderboard.observations.graph import Graph, Remark, games_played, largest_first
from prefrank.leaderboard.observations.lists import Lists
from prefrank.leaderboard.observations.outcomes import Ties
from prefrank.leaderboard.posterior.assembly import centred
from prefrank.leaderboard.posterior.covariance import Covariance
from prefrank.leaderboard.posterior.pair_totals import PairTotals
from prefrank.leaderboard.posterior.posterior import CellEvidence, Posterior, Timeline
from prefrank.leaderboard.posterior.record import Record, games_of_both, latest_games
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.leaderboard.terms.terms import Terms
from prefrank.numerics.components import components

_IDLE_SHARE, _IDLE_DAYS = 0.25, 365
"""An item has no recent games after a whole season away, or after this share of a shorter record."""
_MIN_IDLE_MOMENTS = 10
"""Where events are rare, such as one a year, missing a few does not mean that an item has stopped."""
_MIN_CHANCE = 1e-12
"""A conventional floor that keeps the log loss finite."""


@dataclass(frozen=True, eq=False)
class Filter(Timeline):
    """``values`` are the learnt settings, by ``names``.

    ``columns`` has a row for each player and then each effect, and ``offsets`` one for each of the terms'
    cells. ``errors`` is a sample of each player's error, if the filter keeps one. The trail has a row for
    each moment of each player, in order of time.
    """

    names: tuple[str, ...]
    values: Floats
    columns: Floats
    errors: NDArray[np.float16]
    offsets: Floats = field(default_factory=lambda: np.zeros((0, WIDTH)))
    pool: Floats = field(default_factory=lambda: np.zeros(2))
    last_time: float | None = None
    trail_player: Codes = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    trail_time: Floats = field(default_factory=lambda: np.zeros(0))
    trail: Floats = field(default_factory=lambda: np.zeros((0, 2)))

    def __post_init__(self) -> None:
        count = len(self.terms.items)
        seal(self.values, "values", np.float64, (len(self.names),))
        seal(self.columns, "columns", np.float64, (count + len(self.terms.effects), WIDTH))
        seal(self.errors, "errors", np.float16, (count, None))
        seal(self.offsets, "offsets", np.float64, (len(self.terms.cells), WIDTH))
        seal(self.pool, "pool", np.float64, (2,))
        seal(self.trail_player, "trail_player", np.int32, (None,), below=count)
        seal(self.trail_time, "trail_time", np.float64, self.trail_player.shape)
        seal(self.trail, "trail", np.float64, (len(self.trail_player), 2))
        require("band" in self.names and not self.terms.attributes, "a filter is incomplete")

    @classmethod
    def blank(cls, settings: dict[str, float], effects: dict[str, float], samples: int = 0) -> Self:
        """Return the filter before any game. ``effects`` has the scale of each."""
        values, scales = (np.array(list(each.values()), dtype=np.float64) for each in (settings, effects))
        terms = Terms(Ids(pl.Series("id", [], pl.String)), tuple(effects), scales)
        columns, errors = np.zeros((len(effects), WIDTH)), np.zeros((0, samples), np.float16)
        return cls(terms, tuple(settings), values, columns, errors)

    @abstractmethod
    def run(
        self, games: Comparisons, schedule: Schedule, state: FilterState, trail: Floats
    ) -> tuple[Floats, int]:
        """Update the state. Return each row's chances of a win and a loss, and the trail's length."""

    def errors_after(self, schedule: Schedule, found: Floats) -> NDArray[np.float16]:
        """Return the sample of errors after the rows for which ``run`` found these chances."""
        return self.errors

    @abstractmethod
    def standing(self) -> tuple[Floats, Floats | None, Floats]:
        """Return every parameter's mean and any variance now, and a factor of what is shared."""

    @cached_property
    def settings(self) -> dict[str, float]:
        """The learnt settings."""
        return dict(zip(self.names, self.values.tolist(), strict=True))

    @property
    def level(self) -> float:
        """The mean strength now of all who have played, from which the scores are measured."""
        count = len(self.terms.items)
        return float(self.standing()[0][:count][self.columns[:count, MOMENTS] > 0].mean())

    @property
    def ties(self) -> Ties:
        """The band of a draw, as it is now."""
        band = self.settings["band"] * float(np.exp(self.pool[LOG_BAND]))
        return Ties("band", band) if band else Ties()

    def state(self) -> FilterState:
        """Return a copy of the state that a kernel may write to."""
        return FilterState(len(self.terms.items), self.columns.copy(), self.offsets.copy(), self.pool.copy())

    def widened(self, rows: TermRows) -> tuple[Terms, FilterState]:
        """Return the terms and the state with a blank for each new player and offset in these rows."""
        if "offset_variance" not in self.names:
            rows = replace(rows, categories=None, category=None)
        terms = self.terms.joined(Terms.of(rows))
        (players, cells), count = terms.places_of(self.terms), len(terms.items)
        columns, offsets = np.zeros((count + len(terms.effects), WIDTH)), np.zeros((len(terms.cells), WIDTH))
        columns[np.append(players, np.arange(count, len(columns)))] = self.columns
        offsets[cells] = self.offsets
        return terms, FilterState(count, columns, offsets, self.pool.copy())

    def prepared(self, games: Comparisons) -> tuple[Self, Schedule]:
        """Return the filter with room for these games, and their schedule. None is earlier than its last."""
        assert games.time is not None
        time = games.time if self.last_time is None else np.maximum(games.time, self.last_time)
        rows = replace(TermRows.of_games(games), time=time)
        terms, state = self.widened(rows)
        players = terms.places_of(self.terms)[0]
        errors = np.zeros((len(terms.items), self.errors.shape[1]), np.float16)
        errors[players] = self.errors
        grown = replace(
            self,
            terms=terms,
            columns=state.columns,
            errors=errors,
            offsets=state.offsets,
            last_time=float(time.max()),
            trail_player=players[self.trail_player],
        )
        return grown, Schedule.of(terms, rows, games.outcome, games.weight)

    def after(self, games: Comparisons) -> tuple[Self, Floats]:
        """Return the filter after these games, and its chances of a win and a loss before each."""
        grown, schedule = self.prepared(games)
        state = grown.state()
        trail = np.empty((np.count_nonzero(schedule.rows.column < state.player_count), 4))
        found, filled = grown.run(games, schedule, state, trail)
        after = replace(
            grown,
            columns=state.columns,
            errors=grown.errors_after(schedule, found),
            offsets=state.offsets,
            pool=state.pool,
            trail_player=np.append(grown.trail_player, trail[:filled, 0].astype(np.int32)),
            trail_time=np.append(grown.trail_time, trail[:filled, 1]),
            trail=np.concatenate((grown.trail, trail[:filled, 2:])),
        )
        return after, schedule.in_order_of_games(found[:, :2])

    def advanced(self, posterior: Posterior, evidence: Evidence) -> Posterior:
        """Pass newer games through the filter. A late result may be from its last day."""
        games, record = dated_games(evidence, posterior.method.name), posterior.record
        assert games.time is not None
        last_time, first_time = self.last_time or 0.0, float(games.time.min())
        knows_the_day = record.has_every_game_since(np.floor(last_time))
        if first_time <= last_time and not (knows_the_day and first_time >= np.floor(last_time)):
            last, first = (as_dates(np.array([time]))[0] for time in (last_time, first_time))
            raise PrefrankError(
                f"The model has the games up to {last}, and the new ones start at {first}. Give only later "
                "games, or fit all of them again."
            )
        if first_time <= last_time and record.recent is not None:
            old, new = (
                each.table().select(pl.col("a", "b").cast(pl.String), "outcome", "time")
                for each in (record.recent, games)
            )
            for a, b, _, time in new.join(old, on=new.columns, how="semi").head(1).rows():
                raise PrefrankError(
                    f"The model already has {quoted(a)} against {quoted(b)} on {time:%Y-%m-%d}, with the "
                    "same result. Give only new games or, if they did meet twice, fit all the games again."
                )
        return filtered(posterior.method, self, evidence, games, posterior)


def filtered(
    method: Method, before: Filter, evidence: Evidence, games: Comparisons, earlier: Posterior | None = None
) -> Posterior:
    """Pass games through a filter, which is blank unless it is that of the ``earlier`` posterior."""
    after, chances = before.after(games)
    terms, graph = after.terms, _graph(after, evidence, games, earlier)
    mean, variance, shared = after.standing()
    mean, covariance, cells = centred(terms, mean, graph.group >= 0), None, None
    if variance is not None:
        covariance = _covariance(after, graph, mean, variance, shared)
    if variance is not None and len(terms.cells):
        offsets, played = terms.offsets, terms.games_in_cells(TermRows.of_games(games), games.weight)
        if earlier is not None and earlier.cells is not None:
            played[terms.places_of(earlier.terms)[1]] += earlier.cells.games
        information = np.maximum(1 / variance[offsets] - 1 / after.settings["offset_variance"], 1e-9)
        unshrunk = mean[offsets] / variance[offsets] / information
        cells = CellEvidence(after.settings["offset_variance"] ** 0.5, played, unshrunk, information)
    log_likelihood = -float(games.weight @ game_losses(games.outcome, chances))
    return Posterior(
        method,
        terms,
        mean,
        _record(after, graph, mean, evidence, games, chances, earlier),
        tuple(graph.warnings()),
        after.ties,
        covariance,
        prior_is_learnt=True,
        cells=cells,
        timeline=after,
        log_likelihood=log_likelihood + ((earlier and earlier.log_likelihood) or 0),
        converged=True,
    )


def game_losses(outcome: Floats, chances: Floats) -> Floats:
    """Return each game's log loss from the chances of a win and a loss. Without draws, a tie is half."""
    win, loss = chances[:, 0], chances[:, 1]
    drawn = 1 - win - loss
    given = np.where(outcome == 1, win, np.where(outcome == 0, loss, drawn))
    losses: Floats = -np.log(np.maximum(given, _MIN_CHANCE))
    if (shared := np.flatnonzero((outcome % 1 > 0) & ((outcome != 0.5) | (drawn < 1e-9)))).size:
        share, logs = outcome[shared], np.log(np.maximum(chances[shared, :2], _MIN_CHANCE))
        losses[shared] = -share * logs[:, 0] - (1 - share) * logs[:, 1]
    return losses


def _graph(after: Filter, evidence: Evidence, games: Comparisons, earlier: Posterior | None) -> Graph:
    """Find the groups, and mark who has been idle and who has only ever played with one team-mate."""
    terms, count, rows = after.terms, len(after.terms.items), TermRows.of_games(games)
    members, new = terms.members(rows), terms.items.find(rows.players.values)
    of_sides = games_played(games) if isinstance(evidence, Comparisons) else Lists.of(evidence).graph().games
    played, together = np.zeros(count), np.zeros(count, np.bool_)
    played[new] = of_sides if games.roster is None else of_sides @ games.roster.matrix()
    first, second = np.repeat(members.indices[members.indptr[:-1]], np.diff(members.indptr)), members.indices
    if games.roster is not None:
        together[new] = Graph.of_games(games).of_players(games.roster).remarks == Remark.INSEPARABLE
    if earlier is not None:
        old, record = terms.places_of(earlier.terms)[0], earlier.record
        played[old] += record.games
        together[old] = record.remarks == Remark.INSEPARABLE
        linked = record.group >= 0
        first, second = np.append(first, count + record.group[linked]), np.append(second, old[linked])
    links = csr_array((np.ones(len(first)), (first, second)), (2 * count, 2 * count))
    group = largest_first(components(links, "weak")[1][:count], after.columns[:count, MOMENTS] > 0)
    remarks = np.where(group >= 0, Remark.NONE, Remark.UNRANKED).astype(np.int8)
    moments = np.unique(after.trail_time)
    idle = min(_IDLE_SHARE * np.ptp(moments), _IDLE_DAYS)
    recent = min(moments[-1] - idle, moments[-min(_MIN_IDLE_MOMENTS, len(moments))])
    if together.any():
        # Those who entered together and have had the same games ever since are in the same state.
        states = after.columns[:count].round(11)
        _, alike, sizes = np.unique(states, axis=0, return_inverse=True, return_counts=True)
        remarks[together & (sizes[alike.ravel()] > 1)] = Remark.INSEPARABLE
    remarks[(group >= 0) & (after.columns[:count, LAST] < recent)] = Remark.IDLE
    if gone := int((remarks == Remark.IDLE).sum()):
        note(
            f"{counted(gone, 'item')} had no recent games. Whoever has been away for over a year is listed "
            f"last, without a rank; {option('active_since')} chooses another date."
        )
    return Graph(terms.items, played, group, remarks, True)


def _covariance(after: Filter, graph: Graph, mean: Floats, variance: Floats, shared: Floats) -> Covariance:
    count, settings, group = len(graph.items), after.settings, np.maximum(graph.group, 0)
    # The filter takes team-mates as independent, but no game says how they share their team's strength.
    spread = max(settings["newcomer_variance"], float(mean[:count][graph.group >= 0].var()))
    own = variance.copy()
    own[np.flatnonzero(graph.remarks == Remark.INSEPARABLE)] += spread + settings["form_variance"]
    sums = np.asarray(csr_array((np.ones(count), (group, np.arange(count)))) @ shared)
    factor = np.pad(shared - (sums / np.bincount(group)[:, None])[group], ((0, len(own) - count), (0, 0)))
    between = settings["newcomer_variance"] if group.max() > 0 else 0.0
    return Covariance(own, factor, False, np.pad(group, (0, len(own) - count)), between)


def _record(
    after: Filter,
    graph: Graph,
    mean: Floats,
    evidence: Evidence,
    games: Comparisons,
    chances: Floats,
    earlier: Posterior | None,
) -> Record:
    """What a pair was expected to score is the sum of the forecasts before its games."""
    terms = after.terms
    totals, origin, recent = PairTotals.none(), origin_of(evidence), latest_games(games, None)
    if games.roster is None:
        code, expected = terms.items.find(games.items.values), (1 + chances[:, 0] - chances[:, 1]) / 2
        recoded = replace(games, items=terms.items, a=code[games.a], b=code[games.b])
        totals = PairTotals.of_games(recoded, mean[: len(terms.items)], expected.__getitem__)
    if earlier is not None:
        record, origin, recent = earlier.record, earlier.record.origin.followed_by(origin), {}
        totals = record.pairs.followed_by(totals, terms.places_of(earlier.terms)[0])
        if record.recent is not None:
            recent = latest_games(games_of_both(record.recent, games), record.recent_since)
    last_played = after.columns[: len(terms.items), LAST].copy()
    return Record(graph.games, graph.group, graph.remarks, totals, origin, last_played, **recent)
