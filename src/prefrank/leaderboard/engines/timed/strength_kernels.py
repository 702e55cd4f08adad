"""How one strength moves through time in ``dynamic``, and its backward smoother.

A player's strength is a slow random walk, plus a fast part that reverts to zero, plus an offset in the game's
category. The first two have a joint Gaussian; players, offsets and effects are taken as independent.
"""

import math
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Floats
from prefrank.leaderboard.engines.timed.state import (
    COVARIANCE,
    FAST,
    FAST_VARIANCE,
    LAST,
    LEVEL,
    MOMENTS,
    SLOW,
    SLOW_VARIANCE,
    FilterState,
)
from prefrank.numerics.kernel import inlined_kernel, kernel

Gaussian = tuple[float, float, float, float, float]


class Dynamics(NamedTuple):
    """The learnt settings. Variances are in squared log-odds, and times in days.

    Of the effects, only the first drifts, and only if it is the advantage.
    """

    newcomer_variance: float
    newcomer_gap: float
    drift: float
    form_variance: float
    form_days: float
    offset_variance: float
    effect_variance: float
    effect_drift: float
    rust: float
    rust_days: float
    practice: float
    practice_start: float
    level_games: float
    band: float
    band_rate: float
    margin_variance: float


@inlined_kernel
def gaussian_in(row: Floats) -> Gaussian:
    """Return the Gaussian with which a row of the state begins."""
    return row[SLOW], row[FAST], row[SLOW_VARIANCE], row[COVARIANCE], row[FAST_VARIANCE]


@inlined_kernel
def store(own: Gaussian, row: Floats) -> None:
    """Write it back."""
    row[SLOW], row[FAST], row[SLOW_VARIANCE], row[COVARIANCE], row[FAST_VARIANCE] = own


@inlined_kernel
def _carried(before: Gaussian, days: float, played: float, settings: Dynamics) -> Gaussian:
    """Let time pass for a player who has played at this many moments."""
    slow, fast, slow_variance, covariance, fast_variance = before
    kept = math.exp(-days / settings.form_days)
    return (
        slow
        + settings.practice / (played + settings.practice_start)
        - settings.rust * days / (days + settings.rust_days),
        fast * kept,
        slow_variance + settings.drift * days,
        covariance * kept,
        settings.form_variance + (fast_variance - settings.form_variance) * kept * kept,
    )


@inlined_kernel
def column_at(state: FilterState, column: int, time: float, settings: Dynamics) -> Gaussian:
    """Return a player's or an effect's state, carried to a time."""
    row, is_player = state.columns[column], column < state.player_count
    if row[MOMENTS] == 0 and is_player:
        level = state.pool[LEVEL] - settings.newcomer_gap
        return level, 0.0, settings.newcomer_variance, 0.0, settings.form_variance
    if row[MOMENTS] == 0:
        return 0.0, 0.0, settings.effect_variance, 0.0, 0.0
    days = max(time - row[LAST], 0.0)
    if is_player:
        return _carried(gaussian_in(row), days, row[MOMENTS], settings)
    drift = settings.effect_drift * days * (column == state.player_count)
    return row[SLOW], 0.0, row[SLOW_VARIANCE] + drift, 0.0, 0.0


@inlined_kernel
def offset_at(state: FilterState, cell: int, settings: Dynamics) -> tuple[float, float]:
    """Return the mean and variance of an offset. A cell below 0 is none."""
    if cell < 0:
        return 0.0, 0.0
    if state.offsets[cell, MOMENTS] == 0:
        return 0.0, settings.offset_variance
    return state.offsets[cell, SLOW], state.offsets[cell, SLOW_VARIANCE]


@inlined_kernel
def observed(before: Gaussian, precision: float, shift: float) -> Gaussian:
    """Multiply by exp(shift·s − ½·precision·s²), where s is the slow part plus the fast."""
    slow, fast, slow_variance, covariance, fast_variance = before
    with_slow, with_fast = slow_variance + covariance, covariance + fast_variance
    scale = 1 / (1 + precision * (with_slow + with_fast))
    move, gain = (shift - precision * (slow + fast)) * scale, precision * scale
    return (
        slow + with_slow * move,
        fast + with_fast * move,
        slow_variance - with_slow * with_slow * gain,
        covariance - with_slow * with_fast * gain,
        fast_variance - with_fast * with_fast * gain,
    )


@kernel
def standing_at(state: FilterState, time: float, settings: Dynamics) -> tuple[Floats, Floats]:
    """Return the mean and variance of every column, and of every offset."""
    columns, offsets = np.empty((len(state.columns), 2)), np.empty((len(state.offsets), 2))
    for column in range(len(columns)):
        own = column_at(state, column, time, settings)
        columns[column, 0], columns[column, 1] = own[0] + own[1], own[2] + 2 * own[3] + own[4]
    for cell in range(len(offsets)):
        offsets[cell, 0], offsets[cell, 1] = offset_at(state, cell, settings)
    return columns, offsets


@kernel
def smooth_tracks(
    player: Codes, time: Floats, precision: Floats, shift: Floats, first_mean: Floats, settings: Dynamics
) -> Floats:
    """Return the mean and variance of each player's strength at each of their moments, given all of them.

    The rows are sorted by player and then time. This is the smoother of Rauch, Tung and Striebel.
    """
    ahead, after, found = np.empty((len(player), 5)), np.empty((len(player), 5)), np.empty((len(player), 2))
    own, played = (0.0, 0.0, 0.0, 0.0, 0.0), 0.0
    for row in range(len(player)):
        if row == 0 or player[row] != player[row - 1]:
            own = first_mean[player[row]], 0.0, settings.newcomer_variance, 0.0, settings.form_variance
            played = 0.0
        else:
            own = _carried(own, time[row] - time[row - 1], played, settings)
        store(own, ahead[row])
        own, played = observed(own, precision[row], shift[row]), played + 1
        store(own, after[row])
    for row in range(len(player) - 1, -1, -1):
        now = after[row]
        if row + 1 < len(player) and player[row + 1] == player[row]:
            kept = math.exp((time[row] - time[row + 1]) / settings.form_days)
            guess, known = ahead[row + 1], after[row + 1]
            scale = 1 / (guess[2] * guess[4] - guess[3] ** 2)
            # The gain [[a, b], [c, d]] is this covariance, carried forward, over the next before its games.
            a = (now[2] * guess[4] - kept * now[3] * guess[3]) * scale
            b = (kept * now[3] * guess[2] - now[2] * guess[3]) * scale
            c = (now[3] * guess[4] - kept * now[4] * guess[3]) * scale
            d = (kept * now[4] * guess[2] - now[3] * guess[3]) * scale
            slow, fast = known[0] - guess[0], known[1] - guess[1]
            p, q, r = known[2] - guess[2], known[3] - guess[3], known[4] - guess[4]
            now[0], now[1] = now[0] + a * slow + b * fast, now[1] + c * slow + d * fast
            now[2] += a * a * p + 2 * a * b * q + b * b * r
            now[3] += a * c * p + (a * d + b * c) * q + b * d * r
            now[4] += c * c * p + 2 * c * d * q + d * d * r
        found[row, 0], found[row, 1] = now[0] + now[1], now[2] + 2 * now[3] + now[4]
    return found
