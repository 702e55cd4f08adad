"""Elo's ratings, with their step tuned on the past: the baseline for strength through time."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import note
from prefrank.core.settings import documented, setting
from prefrank.core.stored import require
from prefrank.evidence import Comparisons
from prefrank.leaderboard.engines.timed.elo_kernels import rate_rows
from prefrank.leaderboard.engines.timed.engine import Filter, game_losses
from prefrank.leaderboard.engines.timed.schedule import Schedule
from prefrank.leaderboard.engines.timed.state import SLOW, FilterState
from prefrank.leaderboard.engines.timed.tuning import Hyperparameter, tuned
from prefrank.leaderboard.methods.timed import TimedMethod
from prefrank.leaderboard.posterior.posterior import Track
from prefrank.leaderboard.terms.effects import has_an_advantage
from prefrank.leaderboard.terms.rows import ADVANTAGE, TermRows

_LOG_ODDS_IN_A_POINT = math.log(10) / 400
_SETTINGS = ("k", "advantage", "band", "sharpness")


@documented
@dataclass(frozen=True, kw_only=True)
class Elo(TimedMethod):
    """After each moment, every rating moves by k times its side's result less its expected result (Elo 1978).

    A team's rating is the mean of its players'. The first side's advantage is tuned with k, and so are the
    forecasts: an ordered logit of the gap, with a slope of its own and a band for draws. It has no intervals.
    """

    name = "elo"

    k: Literal["auto"] | float = setting(
        "auto", "The step, in Elo points. auto: tuned on the games.", above=0, at_most=1000
    )

    def learn(self, games: Comparisons) -> tuple["EloFilter", list[str]]:
        fixed = {"k": 20.0 if self.k == "auto" else self.k, "advantage": 0.0, "band": 0.0, "sharpness": 1.0}
        hyperparameters = {"sharpness": Hyperparameter(1, 0.3)}
        if self.k == "auto":
            hyperparameters["k"] = Hyperparameter(24, 1.5)
        effects = {ADVANTAGE: 1.0} if has_an_advantage(games) else {}
        if effects:
            hyperparameters["advantage"] = Hyperparameter(0, 0.5, positive=False)
        if draws := float(np.average(games.outcome == 0.5, weights=games.weight)):
            hyperparameters["band"] = Hyperparameter(2.3 * draws, 1)
        blank, schedule = EloFilter.blank(fixed, effects).prepared(games)

        def losses(part: Schedule, learnt: dict[str, float]) -> list[Floats]:
            found, _ = _rate(part, blank.state(), fixed | learnt, np.empty((0, 4)))
            return [game_losses(part.rows.outcome, found)]

        settings = fixed | tuned(losses, schedule, hyperparameters)
        if self.k == "auto":
            note(f"elo: k is tuned to {settings['k']:.3g}.")
        return EloFilter.blank(settings, effects), []


@dataclass(frozen=True, eq=False)
class EloFilter(Filter, tag="elo/filter"):
    """The trail holds each player's rating after each of their moments."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.names) >= set(_SETTINGS), "a setting is missing")

    def run(
        self, games: Comparisons, schedule: Schedule, state: FilterState, trail: Floats
    ) -> tuple[Floats, int]:
        return _rate(schedule, state, self.settings, trail)

    def gaps(self, rows: TermRows) -> tuple[Floats, Floats]:
        terms, state = self.widened(rows)
        members, ratings = terms.members(rows), state.columns[: len(terms.items), SLOW]
        first, second = ((side @ ratings) / side.sum(axis=1) for side in (members > 0, members < 0))
        gap = first - second + self.settings["advantage"] * terms.columns(rows).sum(axis=0)
        return self.settings["sharpness"] * gap, np.zeros(rows.count)

    def variances_at(self, time: float) -> Floats:
        return np.zeros(len(self.terms.items))

    def standing(self) -> tuple[Floats, None, Floats]:
        ratings, effects = self.columns[: len(self.terms.items), SLOW], len(self.terms.effects)
        return np.append(ratings, [self.settings["advantage"]] * effects), None, np.zeros((0, 0))

    def track(self) -> Track:
        order = np.argsort(self.trail_player, kind="stable")
        ratings, unknown = self.trail[order, 0] - self.level, np.full(len(order), np.nan)
        return Track(self.trail_player[order], self.trail_time[order], ratings, unknown)


def _rate(
    schedule: Schedule, state: FilterState, settings: dict[str, float], trail: Floats
) -> tuple[Floats, int]:
    found = np.empty((len(schedule.order), 2))
    k, advantage, band, sharpness = (float(settings[name]) for name in _SETTINGS)
    step = k * _LOG_ODDS_IN_A_POINT
    return found, rate_rows(schedule.rows, state, step, advantage, band, sharpness, found, trail)
