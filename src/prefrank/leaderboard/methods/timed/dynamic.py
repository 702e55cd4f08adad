"""Strength through time: the settings that ``dynamic`` learns, and its filter."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.core.messages import PrefrankError, note
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import set_to
from prefrank.core.stored import require
from prefrank.evidence import Comparisons
from prefrank.leaderboard.inference.effects import (
    ADVANTAGE,
    DRAW,
    EXTRA_PLAYER,
    effect_column,
    scaled_columns,
)
from prefrank.leaderboard.methods.timed import dynamic_kernels as kernels
from prefrank.leaderboard.methods.timed.boards import TimedMethod, game_losses
from prefrank.leaderboard.methods.timed.filter import Filter
from prefrank.leaderboard.methods.timed.schedule import Schedule, first_side_matters
from prefrank.leaderboard.methods.timed.state import FIRST_MEAN, MOMENTS, State
from prefrank.leaderboard.methods.timed.strength_kernels import Dynamics, smooth_tracks, standing_at
from prefrank.leaderboard.methods.timed.tuning import Knob, Losses, recency_weights, tuned_within_budget
from prefrank.leaderboard.result.timeline import Track

_YEAR = 365.25
_MARGIN_SHARE = 0.03
"""The margins' own likelihood calibrates the variances. More of it costs accuracy on the results."""
_UNLEARNT = {
    "effect_variance": 0.1,
    "effect_drift": 0.0,
    "band": 0.0,
    "band_rate": 0.0,
    "margin_variance": 1.0,
    "practice_start": 10.0,
}


@documented
@dataclass(frozen=True, kw_only=True)
class Dynamic(TimedMethod):
    """Each item's strength now, from a filter whose settings are learnt from its own forecasts.

    Strength is a slow random walk plus a form that reverts to zero, plus an offset in each category, and a
    side's is the sum over its players. A newcomer starts below the level of play, and gains with practice; a
    long absence costs a little. The result is an ordered logit of the gap, with a draw as its middle band,
    and a margin is a Gaussian observation of the gap. The games of one moment are taken together.

    A pass over the games is linear in them, and learning takes one or two hundred passes. The filter treats
    the items as independent, which is what keeps it linear.
    """

    name = "dynamic"
    takes_teams = takes_categories = True

    margins: Literal["auto"] | bool = setting(
        "auto", "Learn from the scores too. auto: if the games have any."
    )
    advantage: Literal["auto"] | bool = setting(
        "auto", "Fit an advantage for side a, except in neutral rows. auto: if the sides mean anything."
    )

    def _learn(self, games: Comparisons) -> Filter:
        margins = _Margins(games) if self._uses_margins(games) else None
        effects = self._effect_units(games)
        knobs = _knobs(games, margins is not None, ADVANTAGE in effects)
        blank, schedule = DynamicFilter.blank(_UNLEARNT | dict.fromkeys(knobs, 1.0), effects).prepared(games)

        def settings_of(learnt: dict[str, float]) -> dict[str, float]:
            return _UNLEARNT | learnt | ({} if margins is None else margins.slopes(learnt))

        def losses_over(part: Schedule) -> Losses:
            weight, outcome = recency_weights(part), part.rows.outcome[: len(part.order)]
            kind = None if margins is None else margins.kind[part.order]

            def losses(learnt: dict[str, float]) -> list[Floats]:
                settings, found = settings_of(learnt), np.empty((len(weight), 4))
                observed = (
                    np.full(len(weight), np.nan) if margins is None else margins.observed(settings)[kind]
                )
                kernels.filter_rows(
                    part.rows, observed, blank.state(), _dynamics(settings), found, np.empty((0, 4))
                )
                parts = [weight * game_losses(outcome, found)]
                if margins is not None:
                    error, variance = found[:, 2], found[:, 3]
                    parts.append(
                        np.nan_to_num(
                            weight
                            / 2
                            * (error**2 / variance + np.log(variance / learnt["margin_scale"] ** 2))
                        )
                    )
                return parts

            return losses

        settings = settings_of(
            tuned_within_budget(losses_over, schedule, knobs, (1.0, _MARGIN_SHARE)[: 1 + bool(margins)])
        )
        note(_in_words(settings))
        return DynamicFilter.blank(settings, effects)

    def _uses_margins(self, games: Comparisons) -> bool:
        has_some = (
            games.score_a is not None
            and games.score_b is not None
            and np.nan_to_num(games.score_a - games.score_b).any()
        )
        if self.margins is True and not has_some:
            raise PrefrankError(
                f"{set_to('margins', True)} needs both sides' scores, and these games have none. Name their "
                f"columns, or leave margins out."
            )
        return bool(self.margins and has_some)

    def _effect_units(self, games: Comparisons) -> dict[str, float]:
        if self.advantage is True and not games.sided:
            raise PrefrankError(
                "advantage needs to know which side came first or was at home, and this has only who did "
                "better. Give the columns a, b and an outcome, or leave advantage out."
            )
        if {ADVANTAGE, DRAW, EXTRA_PLAYER}.intersection(games.covariate_names):
            raise PrefrankError("A covariate has the name of a built-in effect. Rename its column.")
        units = (
            {ADVANTAGE: 1.0}
            if self.advantage is True or (self.advantage and first_side_matters(games))
            else {}
        )
        if games.roster is not None and effect_column(games, EXTRA_PLAYER).any():
            units[EXTRA_PLAYER] = 0.3
        return units | dict(
            zip(games.covariate_names, scaled_columns(games, games.covariate_names)[1].tolist(), strict=True)
        )


def _knobs(games: Comparisons, margins: bool, advantage: bool) -> dict[str, Knob]:
    """The priors are wide, and are in seasons: a year, or a third of a shorter record."""
    assert games.time is not None
    season = float(np.clip(np.ptp(games.time) / 3, 1e-3, _YEAR))
    knobs = {
        "newcomer_variance": Knob(0.5, 1.5),
        "newcomer_gap": Knob(0, 0.5, positive=False),
        "drift": Knob(0.03 / season, 2),
        "form_variance": Knob(0.03, 2),
        "form_days": Knob(season / 2, 1.5),
        "rust": Knob(0, 0.2, positive=False),
        "rust_days": Knob(season, 1),
        "practice": Knob(0, 0.3, positive=False),
        "level_games": Knob(2000, 1.5),
    }
    if games.category is not None:
        knobs["offset_variance"] = Knob(0.05, 1.5)
    if advantage:
        knobs["effect_drift"] = Knob(2e-4 / season, 2)
    if draws := float(np.average(games.outcome == 0.5, weights=games.weight)):
        knobs |= {"band": Knob(2.3 * draws, 1), "band_rate": Knob(1e-3, 1.5)}
    if margins:
        knobs |= {
            "margin_variance": Knob(2.5, 1),
            "margin_scale": Knob(1.8, 1),
            "margin_power": Knob(0.75, 0.4),
        }
        knobs["margin_bonus"] = Knob(0, 0.5, positive=False)
    return knobs


class _Margins:
    """The distinct margins d with their results, observed as slope·sign(d)·|d|^power + a winner's bonus."""

    def __init__(self, games: Comparisons) -> None:
        unknown = np.full(len(games), np.nan)
        margin = unknown if games.score_a is None or games.score_b is None else games.score_a - games.score_b
        margins, of_margin = np.unique(margin, return_inverse=True)
        results, of_result = np.unique(games.outcome, return_inverse=True)
        kinds, self.kind = np.unique(of_margin * len(results) + of_result, return_inverse=True)
        self._margin, self._result = margins[kinds // len(results)], 2 * results[kinds % len(results)] - 1
        self._count = np.bincount(self.kind, games.weight) * ~np.isnan(self._margin)

    def slopes(self, learnt: dict[str, float]) -> dict[str, float]:
        """Return the slope and the bonus under which the observations have the learnt scale."""
        powered = self._powered(learnt["margin_power"])
        unit = self._size(powered)
        factor = learnt["margin_scale"] / self._size(powered / unit + learnt["margin_bonus"] * self._result)
        return {"margin_slope": factor / unit, "win_bonus": factor * learnt["margin_bonus"]}

    def observed(self, settings: dict[str, float]) -> Floats:
        """Return each kind's observation of the gap, which is NaN without scores."""
        return (
            settings["margin_slope"] * self._powered(settings["margin_power"])
            + settings["win_bonus"] * self._result
        )

    def _powered(self, power: float) -> Floats:
        return np.asarray(np.sign(self._margin) * np.abs(self._margin) ** power)

    def _size(self, values: Floats) -> float:
        return float(np.sqrt(np.average(np.nan_to_num(values) ** 2, weights=self._count))) or 1.0


@dataclass(frozen=True, eq=False)
class DynamicFilter(Filter, tag="dynamic/filter"):
    """The trail holds the precision and the shift of what each moment showed of a player."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.names) | {"offset_variance"} >= set(Dynamics._fields), "a setting is missing")

    def run(self, schedule: Schedule, state: State, trail: Floats) -> tuple[Floats, int]:
        found, observed = np.empty((len(schedule.order), 4)), np.full(len(schedule.order), np.nan)
        if "margin_slope" in self.settings:
            margins = _Margins(schedule.games)
            observed = margins.observed(self.settings)[margins.kind[schedule.order]]
        return found, kernels.filter_rows(
            schedule.rows, observed, state, _dynamics(self.settings), found, trail
        )

    def chances(self, schedule: Schedule, state: State) -> Floats:
        found = np.empty((len(schedule.order), 2))
        kernels.forecast_rows(schedule.rows, state, _dynamics(self.settings), found)
        return found

    def standing(self) -> tuple[Floats, Floats]:
        return standing_at(self.state(), float(self.last_time or 0), _dynamics(self.settings))

    def track(self, wanted: Flags) -> Track:
        order = np.argsort(self.trail_player, kind="stable")
        player, time = self.trail_player[order], self.trail_time[order]
        precision, shift = (self.trail[order, part] for part in (0, 1))
        first_mean = self.columns[:, FIRST_MEAN].copy()
        mean, variance = smooth_tracks(player, time, precision, shift, first_mean, _dynamics(self.settings)).T
        now = self.standing()[0][: self.item_count, 0][self.columns[: self.item_count, MOMENTS] > 0]
        return Track.centred(player, time, mean, np.sqrt(np.maximum(variance, 0)), float(now.mean()), wanted)


def _dynamics(settings: dict[str, float]) -> Dynamics:
    return Dynamics(*(float(settings.get(name, 0)) for name in Dynamics._fields))


def _in_words(settings: dict[str, float]) -> str:
    gap = settings["newcomer_gap"]
    start = "at" if abs(gap) < 0.005 else f"{abs(gap):.2f} {'below' if gap > 0 else 'above'}"
    text = (
        f"Learnt, in log-odds: strength drifts by about {(settings['drift'] * _YEAR) ** 0.5:.2f} a year; "
        f"form varies by {settings['form_variance'] ** 0.5:.2f} and lasts about {settings['form_days']:.3g} "
        f"days; a newcomer starts {start} the level of play"
    )
    if "margin_slope" in settings:
        text += (
            f"; a win by one point suggests a gap of {settings['margin_slope'] + settings['win_bonus']:.2f}"
        )
    return text + "."
