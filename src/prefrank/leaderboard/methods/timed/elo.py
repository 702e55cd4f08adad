"""Elo's ratings, with their step tuned on the past: the baseline for strength through time."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.core.messages import note, warn
from prefrank.core.settings import documented, setting
from prefrank.core.stored import require
from prefrank.evidence import Comparisons
from prefrank.leaderboard.inference.effects import ADVANTAGE
from prefrank.leaderboard.methods.timed.boards import TimedMethod, game_losses
from prefrank.leaderboard.methods.timed.elo_kernels import rate_rows
from prefrank.leaderboard.methods.timed.filter import Filter
from prefrank.leaderboard.methods.timed.schedule import Schedule, first_side_matters
from prefrank.leaderboard.methods.timed.state import MOMENTS, SLOW, State
from prefrank.leaderboard.methods.timed.tuning import Knob, Losses, recency_weights, tuned_within_budget
from prefrank.leaderboard.result.timeline import Track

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
    takes_teams = True

    k: Literal["auto"] | float = setting(
        "auto", "The step, in Elo points. auto: tuned on the games.", above=0, at_most=1000
    )

    def _learn(self, games: Comparisons) -> Filter:
        if games.covariate_names:
            warn("elo ignores covariates. Use dynamic.")
        fixed = {"k": 20.0 if self.k == "auto" else self.k, "advantage": 0.0, "band": 0.0, "sharpness": 1.0}
        knobs = {"sharpness": Knob(1, 0.3)} | ({"k": Knob(24, 1.5)} if self.k == "auto" else {})
        effects = {ADVANTAGE: 1.0} if first_side_matters(games) else {}
        if effects:
            knobs["advantage"] = Knob(0, 0.5, positive=False)
        if draws := float(np.average(games.outcome == 0.5, weights=games.weight)):
            knobs["band"] = Knob(2.3 * draws, 1)
        blank, schedule = EloFilter.blank(fixed, effects).prepared(games)

        def losses_over(part: Schedule) -> Losses:
            weight, outcome = recency_weights(part), part.rows.outcome[: len(part.order)]
            return lambda learnt: [
                weight
                * game_losses(outcome, _rate(part, blank.state(), fixed | learnt, np.empty((0, 4)), True)[0])
            ]

        settings = fixed | tuned_within_budget(losses_over, schedule, knobs, (1.0,))
        if self.k == "auto":
            note(f"elo: k is tuned to {settings['k']:.3g}.")
        return EloFilter.blank(settings, effects)


@dataclass(frozen=True, eq=False)
class EloFilter(Filter, tag="elo/filter"):
    """The trail holds each player's rating after each of their moments."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.names) >= set(_SETTINGS), "a setting is missing")

    def run(self, schedule: Schedule, state: State, trail: Floats) -> tuple[Floats, int]:
        return _rate(schedule, state, self.settings, trail, True)

    def chances(self, schedule: Schedule, state: State) -> Floats:
        return _rate(schedule, state, self.settings, np.empty((0, 4)), False)[0]

    def standing(self) -> tuple[Floats, Floats]:
        means = np.append(
            self.columns[: self.item_count, SLOW], [self.settings["advantage"]] * len(self.effects)
        )
        return np.column_stack((means, np.full(len(means), np.nan))), np.zeros((0, 2))

    def track(self, wanted: Flags) -> Track:
        order = np.argsort(self.trail_player, kind="stable")
        players = self.columns[: self.item_count]
        level, unknown = float(players[players[:, MOMENTS] > 0, SLOW].mean()), np.full(len(order), np.nan)
        return Track.centred(
            self.trail_player[order], self.trail_time[order], self.trail[order, 0], unknown, level, wanted
        )


def _rate(
    schedule: Schedule, state: State, settings: dict[str, float], trail: Floats, learns: bool
) -> tuple[Floats, int]:
    found = np.empty((len(schedule.order), 2))
    k, advantage, band, sharpness = (float(settings[name]) for name in _SETTINGS)
    return found, rate_rows(
        schedule.rows, state, k * _LOG_ODDS_IN_A_POINT * learns, advantage, band, sharpness, found, trail
    )
