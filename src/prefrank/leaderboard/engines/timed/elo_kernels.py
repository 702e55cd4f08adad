"""Elo's update."""

import math

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.engines.timed.schedule import Moments
from prefrank.leaderboard.engines.timed.state import LAST, MOMENTS, SLOW, FilterState, band_chances
from prefrank.numerics.kernel import kernel


@kernel
def rate_rows(
    rows: Moments,
    state: FilterState,
    step: float,
    advantage: float,
    band: float,
    sharpness: float,
    found: Floats,
    trail: Floats,
) -> int:
    """Fill in each row's chances of a win and a loss, and move the ratings after each moment.

    ``trail``, unless empty, gets a player, a time and their new rating. The number of its rows is returned.
    """
    moves, moved_at, logged = np.zeros(state.player_count), np.full(state.player_count, -1), 0
    for moment in range(len(rows.time)):
        begin, end = rows.moments[moment], rows.moments[moment + 1]
        for row in range(begin, end):
            first, second, first_size, second_size, gap = 0.0, 0.0, 0, 0, 0.0
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                if rows.column[entry] >= state.player_count:
                    gap += advantage * rows.value[entry]
                elif rows.value[entry] > 0:
                    first, first_size = first + state.columns[rows.column[entry], SLOW], first_size + 1
                else:
                    second, second_size = second + state.columns[rows.column[entry], SLOW], second_size + 1
            gap += first / first_size - second / second_size
            found[row, 0], found[row, 1] = band_chances(sharpness * gap, band, 1.0)
            # A row of very many games would overshoot, so its step stops where the gap would fit its result.
            move = min(step * rows.weight[row], 2.0) * (rows.outcome[row] - 1 / (1 + math.exp(-gap)))
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                if rows.column[entry] < state.player_count:
                    moves[rows.column[entry]] += move * rows.value[entry]
        for entry in range(rows.starts[begin], rows.starts[end]):
            player = rows.column[entry]
            if player < state.player_count and moved_at[player] < moment:
                own = state.columns[player]
                own[SLOW] += moves[player]
                own[LAST], own[MOMENTS] = rows.time[moment], own[MOMENTS] + 1
                moves[player], moved_at[player] = 0, moment
                if len(trail):
                    trail[logged, 0], trail[logged, 1] = player, own[LAST]
                    trail[logged, 2], trail[logged, 3] = own[SLOW], 0.0
                    logged += 1
    return logged
