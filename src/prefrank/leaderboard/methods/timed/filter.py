"""The state of a filter after some games, which can take more. A first fit starts from a blank one."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.core.stored import require, seal
from prefrank.evidence import Comparisons, Ids
from prefrank.evidence.rows import as_datetimes
from prefrank.leaderboard.inference.sides import cells_of
from prefrank.leaderboard.methods.timed.schedule import Schedule, players_in, players_of
from prefrank.leaderboard.methods.timed.state import MOMENTS, WIDTH, State
from prefrank.leaderboard.result.forecast import Forecast
from prefrank.leaderboard.result.timeline import Timeline


def _nobody() -> Ids:
    return Ids(pl.Series("id", [], pl.String))


@dataclass(frozen=True, eq=False)
class Filter(Timeline):
    """``values`` are the learnt settings, by ``names``. ``units`` divide the columns of the ``effects``.

    ``columns`` has a row for each player and then each effect, and ``offsets`` one for each of ``cells``,
    which are category × players + player. The trail has a row for each moment of each player, in order of
    time.
    """

    names: tuple[str, ...]
    values: Floats
    effects: tuple[str, ...]
    units: Floats
    columns: Floats
    players: Ids = field(default_factory=_nobody)
    categories: Ids | None = None
    cells: Offsets = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    offsets: Floats = field(default_factory=lambda: np.zeros((0, WIDTH)))
    pool: Floats = field(default_factory=lambda: np.zeros(2))
    last_time: float | None = None
    trail_player: Codes = field(default_factory=lambda: np.zeros(0, dtype=np.int32))
    trail_time: Floats = field(default_factory=lambda: np.zeros(0))
    trail: Floats = field(default_factory=lambda: np.zeros((0, 2)))

    def __post_init__(self) -> None:
        seal(self.values, "values", np.float64, (len(self.names),))
        seal(self.units, "units", np.float64, (len(self.effects),))
        seal(self.columns, "columns", np.float64, (len(self.players) + len(self.effects), WIDTH))
        seal(self.cells, "cells", np.int64, (None,), below=len(self.players) * len(self.categories or ()))
        seal(self.offsets, "offsets", np.float64, (len(self.cells), WIDTH))
        seal(self.pool, "pool", np.float64, (2,))
        seal(self.trail_player, "trail_player", np.int32, (None,), below=len(self.players))
        seal(self.trail_time, "trail_time", np.float64, self.trail_player.shape)
        seal(self.trail, "trail", np.float64, (len(self.trail_player), 2))
        require(
            (self.units > 0).all() and (self.last_time is None) == (not len(self.players)),
            "a filter is incomplete",
        )

    @classmethod
    def blank(cls, settings: dict[str, float], effects: dict[str, float]) -> Self:
        """Return the filter before any game."""
        values, units = (np.array(list(each.values()), dtype=np.float64) for each in (settings, effects))
        return cls(tuple(settings), values, tuple(effects), units, np.zeros((len(effects), WIDTH)))

    @abstractmethod
    def run(self, schedule: Schedule, state: State, trail: Floats) -> tuple[Floats, int]:
        """Update the state. Return each row's chances of a win and a loss, and the trail's length."""

    @abstractmethod
    def chances(self, schedule: Schedule, state: State) -> Floats:
        """Return each row's chances of a win and a loss, from a state that stays as it is."""

    @abstractmethod
    def standing(self) -> tuple[Floats, Floats]:
        """Return the mean and variance of every column and of every offset, at the last moment."""

    @property
    def item_count(self) -> int:
        return len(self.players)

    @cached_property
    def settings(self) -> dict[str, float]:
        """The learnt settings."""
        return dict(zip(self.names, self.values.tolist(), strict=True))

    def state(self) -> State:
        """Return a copy of the state that a kernel may write to."""
        return State(len(self.players), self.columns.copy(), self.offsets.copy(), self.pool.copy())

    def prepared(self, games: Comparisons) -> tuple[Self, Schedule]:
        """Return the filter with room for these games' players and categories, and their schedule."""
        assert games.time is not None
        if self.last_time is not None and games.time.min() <= self.last_time:
            last, first = (
                str(as_datetimes(np.array([t]))[0]).removesuffix("T00:00:00.000")
                for t in (self.last_time, games.time.min())
            )
            raise PrefrankError(
                f"The model has the games up to {last}, and the new ones start at {first}. Give only later "
                "games, or fit all of them again."
            )
        players, old, new = _union(self.players, players_in(games))
        columns = np.zeros((len(players) + len(self.effects), WIDTH))
        columns[np.append(old, len(players) + np.arange(len(self.effects)))] = self.columns
        categories, category = self.categories, None
        kept_category, kept_player = np.divmod(self.cells, max(len(self.players), 1))
        added = np.zeros(0, dtype=np.int64)
        if "offset_variance" in self.names and games.categories is not None and games.category is not None:
            categories, before, now = _union(self.categories or _nobody(), games.categories)
            categories = Ids(categories.values.alias(games.categories.values.name))
            kept_category, category = before[kept_category].astype(np.int64), now[games.category]
            added = cells_of(players_of(games, new, len(players)), category)
        cells = np.union1d(kept := kept_category * len(players) + old[kept_player], added)
        offsets = np.zeros((len(cells), WIDTH))
        offsets[np.searchsorted(cells, kept)] = self.offsets
        grown = replace(
            self,
            players=players,
            columns=columns,
            categories=categories,
            cells=cells,
            offsets=offsets,
            last_time=float(games.time.max()),
            trail_player=old[self.trail_player],
        )
        return grown, Schedule.of(games, new, len(players), grown._effect_units, cells, category)

    def advanced(self, games: Comparisons) -> tuple[Self, Floats]:
        """Return the filter after these games, and its chances of a win and a loss before each."""
        grown, schedule = self.prepared(games)
        state, trail = grown.state(), np.empty((int((schedule.rows.column < len(grown.players)).sum()), 4))
        chances, filled = grown.run(schedule, state, trail)
        after = replace(
            grown,
            columns=state.columns,
            offsets=state.offsets,
            pool=state.pool,
            trail_player=np.append(grown.trail_player, trail[:filled, 0].astype(np.int32)),
            trail_time=np.append(grown.trail_time, trail[:filled, 1]),
            trail=np.concatenate((grown.trail, trail[:filled, 2:])),
        )
        return after, schedule.in_order_of_games(chances[:, :2])

    def forecast(self, games: Comparisons) -> Forecast:
        """A newcomer gets a blank row after the players, and a game without a time is played now."""
        assert self.last_time is not None
        if games.time is None:
            games = replace(games, time=np.full(len(games), self.last_time))
        known, count = self.players.find(players_in(games).values), len(self.players)
        code = np.where(known >= 0, known, count + np.cumsum(known < 0) - 1).astype(np.int32)
        width = count + int((known < 0).sum())
        columns = np.insert(self.columns, [count] * (width - count), 0, axis=0)
        category, cells = None, self.cells // count * width + self.cells % count
        if self.categories is not None:
            category = np.full(len(games), -1, np.int32)
            if games.categories is not None and games.category is not None:
                category = self.categories.find(games.categories.values)[games.category]
        schedule = Schedule.of(games, code, width, self._effect_units, cells, category)
        state = State(width, columns, self.offsets.copy(), self.pool.copy())
        win, loss = schedule.in_order_of_games(self.chances(schedule, state)).T
        unknown = abs(players_of(games, code, width)) @ (columns[:width, MOMENTS] == 0) > 0
        return Forecast(win, np.maximum(1 - win - loss, 0), loss, unknown, np.zeros(len(games), np.bool_))

    @property
    def _effect_units(self) -> dict[str, float]:
        return dict(zip(self.effects, self.units.tolist(), strict=True))


def _union(old: Ids, new: Ids) -> tuple[Ids, Codes, Codes]:
    """Return the ids of both, and the code there of each old one and of each new one."""
    if not len(old):
        return new, np.zeros(0, np.int32), np.arange(len(new), dtype=np.int32)
    same_type = old.values.dtype == new.values.dtype
    ids, (before, now) = Ids.encode(*((old.values, new.values) if same_type else (old.text, new.text)))
    return ids, before, now
