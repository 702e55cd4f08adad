"""The forward filter of ``dynamic``: it forecasts the games of a moment, and then learns from them."""

import math

import numpy as np

from prefrank.core.arrays import Floats, Offsets, Singles
from prefrank.leaderboard.engines.timed.schedule import Moments
from prefrank.leaderboard.engines.timed.state import (
    FIRST_MEAN,
    LAST,
    LEVEL,
    LOG_BAND,
    MOMENTS,
    SLOW,
    SLOW_VARIANCE,
    FilterState,
    band_chances,
)
from prefrank.leaderboard.engines.timed.strength_kernels import (
    Dynamics,
    Gaussian,
    column_at,
    gaussian_in,
    observed,
    offset_at,
    store,
)
from prefrank.numerics.kernel import inlined_kernel, kernel

_SLOT_WIDTH = 9
_MEAN, _VARIANCE, _OFFSET, _OFFSET_VARIANCE, _GAMES = range(5)
_PRECISION, _SHIFT, _NEXT_PRECISION, _NEXT_SHIFT = range(5, _SLOT_WIDTH)
"""The columns of a slot. A shift is measured from the slot's mean before the moment."""
_MIN_CAVITY_SHARE = 0.05
"""A floor that keeps one game's message finite when it holds nearly all that is known of a player."""


@inlined_kernel
def _derivatives(outcome: float, win: float, loss: float, kappa: float, band: float) -> tuple[float, float]:
    """Return the first derivative of the result's log chance by the gap, and minus the second."""
    if outcome == 0.5 and band > 0:
        return kappa * (loss - win), kappa * kappa * (win * (1 - win) + loss * (1 - loss))
    first = outcome * (1 - win) - (1 - outcome) * (1 - loss)
    return kappa * first, kappa * kappa * (outcome * win * (1 - win) + (1 - outcome) * loss * (1 - loss))


@kernel
def forecast_rows(rows: Moments, state: FilterState, settings: Dynamics, found: Floats) -> None:
    """Fill in the mean and variance of each row's gap, from a state that stays as it is."""
    for moment in range(len(rows.time)):
        for row in range(rows.moments[moment], rows.moments[moment + 1]):
            gap, variance = 0.0, 0.0
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                own = column_at(state, rows.column[entry], rows.time[moment], settings)
                offset, offset_variance = offset_at(state, rows.cell[entry], settings)
                gap += rows.value[entry] * (own[0] + own[1] + offset)
                variance += rows.value[entry] ** 2 * (own[2] + 2 * own[3] + own[4] + offset_variance)
            found[row, 0], found[row, 1] = gap, variance


@kernel
def filter_rows(
    rows: Moments, margin: Floats, state: FilterState, settings: Dynamics, found: Floats, trail: Floats
) -> int:
    """Forecast each moment from the state, and then update the state by all of its rows together.

    ``found`` gets each row's chances of a win and a loss, and its margin's error and that error's variance.
    ``trail``, unless empty, gets a player, a time, and the precision and shift of what was learnt of them
    then. The number of its rows is returned.

    A slot is one player or effect in one moment. Each entry sends its slot a Gaussian message; where a slot
    has several games, the messages are refined together by expectation propagation.
    """
    widest, logged = 0, 0
    for moment in range(len(rows.time)):
        widest = max(widest, rows.starts[rows.moments[moment + 1]] - rows.starts[rows.moments[moment]])
    slot_of_key = np.full(len(state.columns) + len(state.offsets), -1)
    slot_of_entry, first_entry = np.empty(widest, np.int64), np.empty(widest, np.int64)
    slots, messages = np.empty((widest, _SLOT_WIDTH)), np.empty((widest, 2))
    for moment in range(len(rows.time)):
        time, begin, end = rows.time[moment], rows.moments[moment], rows.moments[moment + 1]
        base, band = rows.starts[begin], settings.band * math.exp(state.pool[LOG_BAND])
        count, busiest, largest_side = 0, 0.0, 2
        for row in range(begin, end):
            largest_side = max(largest_side, rows.starts[row + 1] - rows.starts[row])
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                column, cell = rows.column[entry], rows.cell[entry]
                key = column if cell < 0 else len(state.columns) + cell
                if slot_of_key[key] < 0:
                    slot_of_key[key], first_entry[count] = count, entry
                    own = column_at(state, column, time, settings)
                    _open_slot(slots[count], own, offset_at(state, cell, settings))
                    count += 1
                slot = slot_of_entry[entry - base] = slot_of_key[key]
                slots[slot, _GAMES] += rows.weight[row]
                if column < state.player_count:
                    busiest = max(busiest, slots[slot, _GAMES])
        sweeps = 1 if busiest <= 1 else 2 if busiest <= 8 else int(min(largest_side * math.log2(busiest), 60))
        band_slope, band_games = 0.0, 0.0
        for sweep in range(sweeps):
            for row in range(begin, end):
                first, last, weight = rows.starts[row] - base, rows.starts[row + 1] - base, rows.weight[row]
                values = rows.value[base + first : base + last]
                slot_of, sent = slot_of_entry[first:last], messages[first:last]
                gap, variance = _row_moments(values, slot_of, slots, sent, min(weight, 1.0), sweep)
                kappa = 1 / math.sqrt(1 + math.pi / 8 * variance)
                win, loss = band_chances(gap, band, kappa)
                error, spread = margin[row] - gap, variance + settings.margin_variance
                if sweep == 0:
                    found[row, 0], found[row, 1], found[row, 2], found[row, 3] = win, loss, error, spread
                    band_slope += weight * ((rows.outcome[row] == 0.5) - (1 - win - loss))
                    band_games += weight
                slope, curvature = error / spread, 1 / spread
                if math.isnan(error):
                    slope, curvature = _derivatives(rows.outcome[row], win, loss, kappa, band)
                damping = 1.0 if sweep == 0 else 0.7 if sweeps == 2 else 1 / largest_side
                _send(values, slot_of, slots, sent, slope, curvature, weight, sweep, damping)
            for slot in range(count):
                slots[slot, _PRECISION] = slots[slot, _NEXT_PRECISION]
                slots[slot, _SHIFT] = slots[slot, _NEXT_SHIFT]
                slots[slot, _NEXT_PRECISION] = slots[slot, _NEXT_SHIFT] = 0
        level, playing = 0.0, 0.0
        for slot in range(count):
            column, cell = rows.column[first_entry[slot]], rows.cell[first_entry[slot]]
            slot_of_key[column if cell < 0 else len(state.columns) + cell] = -1
            precision, shift = _close_slot(slots[slot], state, column, cell, time, settings)
            if column < state.player_count:
                level += slots[slot, _GAMES] * state.columns[column, SLOW]
                playing += slots[slot, _GAMES]
                if len(trail):
                    trail[logged, 0], trail[logged, 1] = column, time
                    trail[logged, 2], trail[logged, 3] = precision, shift
                    logged += 1
        state.pool[LEVEL] += (level - playing * state.pool[LEVEL]) / (playing + settings.level_games)
        if band > 0:
            rate = settings.band_rate / (1 + settings.band_rate * band_games)
            change = rate * band_slope / math.tanh(band / 2 + 0.02)
            state.pool[LOG_BAND] += max(-1.0, min(change, 1.0))
    return logged


@inlined_kernel
def _open_slot(slot: Floats, own: Gaussian, offset: tuple[float, float]) -> None:
    slot[_OFFSET], slot[_OFFSET_VARIANCE] = offset
    slot[_MEAN], slot[_VARIANCE] = own[0] + own[1] + offset[0], own[2] + 2 * own[3] + own[4] + offset[1]
    for column in range(_GAMES, _SLOT_WIDTH):
        slot[column] = 0


@inlined_kernel
def _cavity(slot: Floats, message: Floats, share: float, sweep: int) -> tuple[float, float]:
    """Return how far a slot has moved in this moment, and its variance, without one game's message."""
    if sweep == 0:
        return 0.0, slot[_VARIANCE]
    variance = slot[_VARIANCE] / (1 + slot[_VARIANCE] * (slot[_PRECISION] - share * message[0]))
    return variance * (slot[_SHIFT] - share * message[1]), variance


@inlined_kernel
def _row_moments(
    values: Singles, slot_of: Offsets, slots: Floats, messages: Floats, share: float, sweep: int
) -> tuple[float, float]:
    gap, variance = 0.0, 0.0
    for entry in range(len(values)):
        moved, own = _cavity(slots[slot_of[entry]], messages[entry], share, sweep)
        gap += values[entry] * (slots[slot_of[entry], _MEAN] + moved)
        variance += values[entry] ** 2 * own
    return gap, variance


@inlined_kernel
def _send(
    values: Singles,
    slot_of: Offsets,
    slots: Floats,
    messages: Floats,
    slope: float,
    curvature: float,
    weight: float,
    sweep: int,
    damping: float,
) -> None:
    share = min(weight, 1.0)
    for entry in range(len(values)):
        slot, message = slots[slot_of[entry]], messages[entry]
        moved, variance = _cavity(slot, message, share, sweep)
        scale = 1 / max(1 - share * values[entry] ** 2 * variance * curvature, _MIN_CAVITY_SHARE)
        precision = values[entry] ** 2 * curvature * scale
        shift = values[entry] * slope * scale + precision * moved
        if sweep:
            precision = message[0] + damping * (precision - message[0])
            shift = message[1] + damping * (shift - message[1])
        message[0], message[1] = precision, shift
        slot[_NEXT_PRECISION] += weight * precision
        slot[_NEXT_SHIFT] += weight * shift


@inlined_kernel
def _close_slot(
    slot: Floats, state: FilterState, column: int, cell: int, time: float, settings: Dynamics
) -> tuple[float, float]:
    """Write a slot's messages into the state, and return what they say of the slow part plus the fast."""
    row, precision, shift = state.columns[column], slot[_PRECISION], slot[_SHIFT]
    if cell >= 0:
        offset, gain = state.offsets[cell], slot[_OFFSET_VARIANCE] / (1 + precision * slot[_VARIANCE])
        offset[SLOW] = slot[_OFFSET] + gain * shift
        offset[SLOW_VARIANCE] = slot[_OFFSET_VARIANCE] * (1 - gain * precision)
        offset[MOMENTS] += 1
    scale = 1 / (1 + precision * slot[_OFFSET_VARIANCE])
    precision, shift = precision * scale, (shift + precision * (slot[_MEAN] - slot[_OFFSET])) * scale
    own = gaussian_in(row)
    # A player who plays in two categories at one moment is carried to that moment only once.
    if row[MOMENTS] == 0 or row[LAST] < time:
        own = column_at(state, column, time, settings)
        row[FIRST_MEAN] = own[0] if row[MOMENTS] == 0 else row[FIRST_MEAN]
        row[LAST], row[MOMENTS] = time, row[MOMENTS] + 1
    store(observed(own, precision, shift), row)
    return precision, shift
