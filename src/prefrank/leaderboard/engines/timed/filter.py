"""The state of a filter after some games, which can take more. A first fit starts from a blank one."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats
from prefrank.core.stored import require, seal
from prefrank.evidence import Comparisons, Ids
from prefrank.leaderboard.engines.timed.schedule import Schedule
from prefrank.leaderboard.engines.timed.state import LOG_BAND, MOMENTS, WIDTH, FilterState
from prefrank.leaderboard.observations.outcomes import Ties
from prefrank.leaderboard.posterior.posterior import Timeline
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.leaderboard.terms.terms import Terms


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
        return cls(
            terms,
            tuple(settings),
            values,
            np.zeros((len(effects), WIDTH)),
            np.zeros((0, samples), np.float16),
        )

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
        has_offsets = "offset_variance" in self.names
        terms = self.terms.joined(
            Terms.of(rows if has_offsets else replace(rows, categories=None, category=None))
        )
        (players, cells), count = terms.places_of(self.terms), len(terms.items)
        columns, offsets = np.zeros((count + len(terms.effects), WIDTH)), np.zeros((len(terms.cells), WIDTH))
        columns[np.append(players, np.arange(count, len(columns)))], offsets[cells] = (
            self.columns,
            self.offsets,
        )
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
        parts = {
            "columns": state.columns,
            "offsets": state.offsets,
            "trail_player": players[self.trail_player],
        }
        grown = replace(self, terms=terms, errors=errors, last_time=float(time.max()), **parts)  # type: ignore[arg-type]
        return grown, Schedule.of(terms, rows, games.outcome, games.weight)

    def after(self, games: Comparisons) -> tuple[Self, Floats]:
        """Return the filter after these games, and its chances of a win and a loss before each."""
        grown, schedule = self.prepared(games)
        state, trail = (
            grown.state(),
            np.empty((int((schedule.rows.column < len(grown.terms.items)).sum()), 4)),
        )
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
