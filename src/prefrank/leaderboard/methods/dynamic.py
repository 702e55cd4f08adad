"""Strength through time: the settings that ``dynamic`` learns, and its filter."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, note
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import set_to
from prefrank.core.stored import require
from prefrank.evidence import Comparisons
from prefrank.leaderboard.engines.timed import dynamic_kernels as kernels
from prefrank.leaderboard.engines.timed.engine import Filter, game_losses
from prefrank.leaderboard.engines.timed.schedule import Schedule
from prefrank.leaderboard.engines.timed.shared_errors import SAMPLES, carried_errors, shared_factor
from prefrank.leaderboard.engines.timed.state import FIRST_MEAN, SLOW_VARIANCE, FilterState
from prefrank.leaderboard.engines.timed.strength_kernels import Dynamics, smooth_tracks, standing_at
from prefrank.leaderboard.engines.timed.tuning import Hyperparameter, tuned
from prefrank.leaderboard.methods.timed import TimedMethod
from prefrank.leaderboard.posterior.posterior import Track
from prefrank.leaderboard.posterior.record import score_differences
from prefrank.leaderboard.terms.effects import effects_of
from prefrank.leaderboard.terms.rows import ADVANTAGE, EXTRA_PLAYER, TermRows
from prefrank.leaderboard.terms.terms import Terms

_YEAR = 365.25
_MARGIN_SHARE = 0.03
"""The margins' own likelihood calibrates the variances. More of it costs accuracy on the results."""
_EFFECT_SCALES = {ADVANTAGE: 1.0, EXTRA_PLAYER: 0.3}
"""With the variance of 0.1 that every effect starts with, these have the SDs 0.3 and 1."""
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
    the items as independent, which keeps it linear; the errors that they share are measured beside it.
    """

    name = "dynamic"
    honours = TimedMethod.honours | {"categories", "covariates", "margins"}

    margins: Literal["auto"] | bool = setting(
        "auto", "Learn from the scores too. auto: if the games have any."
    )
    advantage: Literal["auto"] | bool = setting(
        "auto",
        "Fit an advantage for side a, except in neutral rows. auto: unless the side tells of strength.",
    )

    def learn(self, games: Comparisons) -> tuple["DynamicFilter", list[str]]:
        margins = _Margins(games) if self.margins and np.nan_to_num(score_differences(games)).any() else None
        if self.margins is True and margins is None:
            raise PrefrankError(
                f"{set_to('margins', True)} needs both sides' scores, and these games have none. Name their "
                f"columns, or leave margins out."
            )
        names, warnings = effects_of(games, self.advantage)
        scales = dict(zip(names, Terms.of(TermRows.of_games(games), names).scales.tolist(), strict=True))
        effects = {name: _EFFECT_SCALES.get(name, scale) for name, scale in scales.items()}
        if ADVANTAGE in effects:
            # The kernel lets the first effect drift.
            effects = {ADVANTAGE: effects[ADVANTAGE]} | effects
        hyperparameters = _hyperparameters(games, margins is not None, ADVANTAGE in effects)
        named = _UNLEARNT | dict.fromkeys(hyperparameters, 1.0)
        blank, schedule = DynamicFilter.blank(named, effects, SAMPLES).prepared(games)

        def settings_of(learnt: dict[str, float]) -> dict[str, float]:
            return _UNLEARNT | learnt | ({} if margins is None else margins.slopes(learnt))

        def losses(part: Schedule, learnt: dict[str, float]) -> list[Floats]:
            found, _ = _filter(part, blank.state(), settings_of(learnt), margins, np.empty((0, 4)))
            parts = [game_losses(part.rows.outcome, found)]
            if margins is not None:
                error, variance, scale = found[:, 2], found[:, 3], learnt["margin_scale"]
                parts.append(np.nan_to_num((error**2 / variance + np.log(variance / scale**2)) / 2))
            return parts

        shares = (1.0,) if margins is None else (1.0, _MARGIN_SHARE)
        settings = settings_of(tuned(losses, schedule, hyperparameters, shares))
        note(_in_words(settings))
        return DynamicFilter.blank(settings, effects, SAMPLES), warnings


def _hyperparameters(games: Comparisons, margins: bool, advantage: bool) -> dict[str, Hyperparameter]:
    """The priors are wide, and are in seasons: a year, or a third of a shorter record."""
    assert games.time is not None
    season = float(np.clip(np.ptp(games.time) / 3, 1e-3, _YEAR))
    hyperparameters = {
        "newcomer_variance": Hyperparameter(0.5, 1.5),
        "newcomer_gap": Hyperparameter(0, 0.5, positive=False),
        "drift": Hyperparameter(0.03 / season, 2),
        "form_variance": Hyperparameter(0.03, 2),
        "form_days": Hyperparameter(season / 2, 1.5),
        "rust": Hyperparameter(0, 0.2, positive=False),
        "rust_days": Hyperparameter(season, 1),
        "practice": Hyperparameter(0, 0.3, positive=False),
        "level_games": Hyperparameter(2000, 1.5),
    }
    if games.category is not None:
        hyperparameters["offset_variance"] = Hyperparameter(0.05, 1.5)
    if advantage:
        hyperparameters["effect_drift"] = Hyperparameter(2e-4 / season, 2)
    if draws := float(np.average(games.outcome == 0.5, weights=games.weight)):
        hyperparameters |= {"band": Hyperparameter(2.3 * draws, 1), "band_rate": Hyperparameter(1e-3, 1.5)}
    if margins:
        hyperparameters |= {
            "margin_variance": Hyperparameter(2.5, 1),
            "margin_scale": Hyperparameter(1.8, 1),
            "margin_power": Hyperparameter(0.75, 0.4),
            "margin_bonus": Hyperparameter(0, 0.5, positive=False),
        }
    return hyperparameters


class _Margins:
    """The distinct margins d with their results, observed as slope·sign(d)·|d|^power + a winner's bonus."""

    def __init__(self, games: Comparisons) -> None:
        margins, of_margin = np.unique(score_differences(games), return_inverse=True)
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
        powered = self._powered(settings["margin_power"])
        return settings["margin_slope"] * powered + settings["win_bonus"] * self._result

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
        require(self.errors.shape[1] == SAMPLES, "the sample of errors has the wrong size")

    def run(
        self, games: Comparisons, schedule: Schedule, state: FilterState, trail: Floats
    ) -> tuple[Floats, int]:
        margins = _Margins(games) if "margin_slope" in self.settings else None
        return _filter(schedule, state, self.settings, margins, trail)

    def errors_after(self, schedule: Schedule, found: Floats) -> NDArray[np.float16]:
        win, loss, margin_error, _ = found.T
        # What an ordered logit's result tells of the gap, on average.
        information = np.maximum((1 - win) * (1 - loss) * (win + loss), 1e-6)
        noise = np.where(np.isnan(margin_error), 1 / information, self.settings["margin_variance"])
        rows = schedule.rows
        return carried_errors(self.errors, rows, noise / rows.weight, self.state(), _dynamics(self.settings))

    def gaps(self, rows: TermRows) -> tuple[Floats, Floats]:
        rows = rows if rows.time is not None else replace(rows, time=np.full(rows.count, self.last_time))
        (terms, state), found = self.widened(rows), np.empty((rows.count, 2))
        schedule = Schedule.of(terms, rows, np.zeros(rows.count), np.zeros(rows.count))
        kernels.forecast_rows(schedule.rows, state, _dynamics(self.settings), found)
        mean, variance = schedule.in_order_of_games(found).T
        return mean, variance

    def variances_at(self, time: float) -> Floats:
        return standing_at(self.state(), time, _dynamics(self.settings))[0][: len(self.terms.items), 1]

    def standing(self) -> tuple[Floats, Floats, Floats]:
        columns, offsets = standing_at(self.state(), self.last_time or 0.0, _dynamics(self.settings))
        count = len(self.terms.items)
        mean, variance = np.concatenate((columns[:count], offsets, columns[count:])).T
        return mean, variance, shared_factor(self.errors, np.sqrt(self.columns[:count, SLOW_VARIANCE]))

    def track(self) -> Track:
        order = np.argsort(self.trail_player, kind="stable")
        player, time = self.trail_player[order], self.trail_time[order]
        precision, shift = (self.trail[order, part] for part in (0, 1))
        first_mean = self.columns[:, FIRST_MEAN].copy()
        mean, variance = smooth_tracks(player, time, precision, shift, first_mean, _dynamics(self.settings)).T
        return Track(player, time, mean - self.level, np.sqrt(np.maximum(variance, 0)))


def _filter(
    schedule: Schedule,
    state: FilterState,
    settings: dict[str, float],
    margins: _Margins | None,
    trail: Floats,
) -> tuple[Floats, int]:
    found, observed = np.empty((len(schedule.order), 4)), np.full(len(schedule.order), np.nan)
    if margins is not None:
        observed = margins.observed(settings)[margins.kind[schedule.order]]
    return found, kernels.filter_rows(schedule.rows, observed, state, _dynamics(settings), found, trail)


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
        one_point = settings["margin_slope"] + settings["win_bonus"]
        text += f"; a win by one point suggests a gap of {one_point:.2f}"
    return text + "."
