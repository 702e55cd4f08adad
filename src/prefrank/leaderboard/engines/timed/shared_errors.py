"""The errors that a filter's players share, though the filter takes them as independent.

Two groups that rarely meet can both be off as a whole, and no player's own variance shows that. So a sample
of possible errors goes through the games beside the filter, and moves as its estimates do. Directions in
which that sample spreads more than chance allows are added to the covariance.
"""

import math

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Floats, Singles
from prefrank.leaderboard.engines.timed.schedule import Moments
from prefrank.leaderboard.engines.timed.state import LAST, MOMENTS, SLOW_VARIANCE, FilterState
from prefrank.leaderboard.engines.timed.strength_kernels import Dynamics
from prefrank.numerics.kernel import kernel

SAMPLES = 128
"""They measure a shared standard error to about 6%."""
_BEYOND_CHANCE = 1.25
"""A margin over the largest eigenvalue that independent errors give (Marchenko and Pastur 1967)."""


def carried_errors(
    errors: NDArray[np.float16], rows: Moments, noise: Floats, before: FilterState, settings: Dynamics
) -> NDArray[np.float16]:
    """Return the sample of each player's standardised error after these rows, given each row's noise."""
    players = before.columns[: before.player_count]
    variance = np.where(players[:, MOMENTS] > 0, players[:, SLOW_VARIANCE], 0)
    sample = (errors * np.sqrt(variance)[:, None]).astype(np.float32)
    _carry(rows, noise, sample, variance, players[:, LAST].copy(), settings)
    return (sample / np.sqrt(np.maximum(variance, 1e-300))[:, None]).astype(np.float16)


def shared_factor(errors: NDArray[np.float16], sd: Floats) -> Floats:
    """Return a thin factor of the covariance beyond each player's own, where their levels have these SDs."""
    sample = errors.astype(np.float64) / np.sqrt(SAMPLES)
    values, vectors = np.linalg.eigh(sample.T @ sample)
    edge = _BEYOND_CHANCE * (1 + np.sqrt(len(sample) / SAMPLES)) ** 2
    kept = values > edge
    return np.asarray(sd[:, None] * (sample @ (vectors[:, kept] * np.sqrt(1 - edge / values[kept]))))


@kernel
def _add_noise(target: Singles, sd: float, key: np.uint64) -> None:
    """Add random signs, which are the bits of a hash (SplitMix64), so that they belong to the game."""
    for word in range(SAMPLES // 64):
        bits = (key * np.uint64(2) + np.uint64(word + 1)) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        for at in range(64):
            target[64 * word + at] += np.float32(sd if (bits >> np.uint64(at)) & np.uint64(1) else -sd)


@kernel
def _carry(
    rows: Moments, noise: Floats, sample: Singles, variance: Floats, last: Floats, settings: Dynamics
) -> None:
    surprise, clock = np.empty(SAMPLES, np.float32), rows.time.view(np.uint64)
    for moment in range(len(rows.time)):
        time = rows.time[moment]
        key = (clock[moment] ^ (clock[moment] >> np.uint64(32))) * np.uint64(0x2545F4914F6CDD1D)
        for row in range(rows.moments[moment], rows.moments[moment + 1]):
            first, end, total = rows.starts[row], rows.starts[row + 1], noise[row]
            # A row lists its players first, and the effects after them.
            while rows.column[end - 1] >= len(sample):
                end -= 1
            surprise[:] = 0
            _add_noise(surprise, math.sqrt(total + (end - first) * settings.form_variance), key)
            for entry in range(first, end):
                player, side = rows.column[entry], rows.value[entry]
                added = (
                    settings.drift * (time - last[player]) if variance[player] else settings.newcomer_variance
                )
                key += np.uint64(1)
                if added > 0:
                    _add_noise(sample[player], math.sqrt(added), key)
                variance[player] += added
                last[player] = time
                total += variance[player] + settings.form_variance
                for at in range(SAMPLES):
                    surprise[at] += side * sample[player, at]
            key += np.uint64(1)
            for entry in range(first, end):
                moved = rows.column[entry]
                gain = variance[moved] / total
                step = np.float32(gain * rows.value[entry])
                for at in range(SAMPLES):
                    sample[moved, at] -= step * surprise[at]
                variance[moved] *= 1 - gain
