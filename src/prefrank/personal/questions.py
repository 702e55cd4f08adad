"""What to ask one user: the items or pairs whose answers would most narrow what we expect them to think."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit

from prefrank.core.arrays import Codes, Flags, Floats, Offsets

MAX_QUESTIONS = 1000

# These bound the work. Few users could answer about an item that is less well known than so many others.
_ITEMS_CONSIDERED = 2000
_ITEMS_PAIRED = 60


@dataclass(frozen=True)
class Uncertainty:
    """An item's value to a user is its row of ``design`` times a vector with this posterior ``precision``.

    An answer adds ``noise`` to it, as a variance. If the user is asked about pairs, ``log_odds`` has their
    expected values on that scale, and ``slope`` is the log-odds of one unit of value.
    """

    design: Floats
    precision: Floats
    noise: float
    log_odds: Floats | None = None
    slope: float = 1.0


def best_items(state: Uncertainty, known: Floats, allowed: Flags, count: int) -> tuple[Offsets, Floats]:
    """Return the items to ask about, and their gains. ``known`` is the chance that a user knows each."""
    items = np.flatnonzero(allowed)
    pool = items[np.argsort(-known[items], kind="stable")[: max(_ITEMS_CONSIDERED, count)]]
    noise = np.full(len(pool), state.noise)
    chosen, gains = _greedy(state, known, state.design[pool], noise, known[pool], count)
    return pool[chosen], gains


def best_pairs(
    state: Uncertainty, known: Floats, allowed: Flags, asked: tuple[Codes, Codes], count: int
) -> tuple[Offsets, Offsets, Floats]:
    """Return both sides of the pairs to ask about, without those already ``asked``, and their gains."""
    assert state.log_odds is not None
    pool = np.sort(best_items(state, known, allowed, _ITEMS_PAIRED)[0])
    a, b = np.array(list(combinations(pool, 2)), dtype=np.int64).reshape(-1, 2).T
    fresh = ~np.isin(a << 32 | b, np.minimum(*asked).astype(np.int64) << 32 | np.maximum(*asked))
    a, b = a[fresh], b[fresh]
    chance = expit(state.log_odds[a] - state.log_odds[b])
    noise = 2 * state.noise + 1 / (state.slope**2 * np.maximum(chance * (1 - chance), 1e-6))
    contrasts = state.design[a] - state.design[b]
    chosen, gains = _greedy(state, known, contrasts, noise, np.sqrt(known[a] * known[b]), count)
    return a[chosen], b[chosen], gains


def _greedy(
    state: Uncertainty, weight: Floats, questions: Floats, noise: Floats, answered: Floats, count: int
) -> tuple[Offsets, Floats]:
    """Take the question that is expected to remove the largest share of the variance in the user's order.

    Then go on as if it were answered, so that the next one asks about something else.
    """
    weight = weight / weight.sum()
    centred = state.design - weight @ state.design
    spread, covariance = centred.T @ (weight[:, None] * centred), np.linalg.inv(state.precision)
    whole = max(float(np.sum(spread * covariance)), 1e-300)
    moved, chosen, gains = questions @ covariance, [], []
    weighted, left = moved @ spread, np.ones(len(questions), dtype=np.bool_)
    for _ in range(min(count, len(questions))):
        variance = noise + np.einsum("qk,qk->q", moved, questions)
        gain = answered * np.einsum("qk,qk->q", weighted, moved) / (variance * whole)
        best = int(np.argmax(np.where(left, gain, -1)))
        left[best] = False
        chosen.append(best)
        gains.append(gain[best])
        shared = questions @ moved[best] / variance[best]
        moved, weighted = moved - np.outer(shared, moved[best]), weighted - np.outer(shared, weighted[best])
    return np.array(chosen, dtype=np.int64), np.array(gains, dtype=np.float64)
