"""The two places where Multi-Rank draws at random: the coin for an undecided pair, and FAS-Pivot.

Each draw is a hash of the seed and the ids concerned, so it is the same whatever else is ranked.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Offsets, Words
from prefrank.numerics.kernel import kernel


@kernel
def scramble(key: np.uint64, salt: np.uint64) -> np.uint64:
    """Mix two numbers into 64 well-spread bits, with the constants of SplitMix64."""
    bits = key * np.uint64(0x9E3779B97F4A7C15) + salt
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def wins_toss(user_key: np.uint64, first: np.uint64, second: np.uint64) -> bool:
    """Say whether the first of two items wins this user's coin."""
    heads = scramble(scramble(user_key, min(first, second)), max(first, second)) >> np.uint64(63) == 1
    return bool(heads == (first < second))


@kernel
def toss_coins(undecided: Words, lanes: Codes, keys: Words, user_key: np.uint64, margin: Offsets) -> None:
    """Add a win and a loss to ``margin`` for each undecided pair."""
    for position, lane in enumerate(lanes):
        for other in lanes[:position]:
            if (np.int64(undecided[position, other >> 6]) >> (other & 63)) & 1:
                result = 1 if wins_toss(user_key, keys[lane], keys[other]) else -1
                margin[lane] += result
                margin[other] -= result


@kernel
def _vote(voters: NDArray[Any], digits: int, rival_level: Codes, weights: Offsets, neighbors: int) -> int:
    total = 0
    for entry in voters:
        voter, level = np.int64(entry) >> digits, np.int64(entry) & ((1 << digits) - 1)
        if rival_level[voter]:
            total += weights[voter] * np.sign(level - rival_level[voter])
            neighbors -= 1
            if neighbors == 0:
                break
    return total


@kernel
def order_by_pivots(
    voters: NDArray[Any],
    voter_starts: Offsets,
    digits: int,
    weights: Offsets,
    slack: int,
    neighbors: int,
    lanes: Codes,
    own_level: Codes,
    crowd_place: Codes,
    keys: Words,
    user_key: np.uint64,
    uses_coin: bool,
    top: int,
) -> Codes:
    """Return ``lanes`` in the order of FAS-Pivot, which is final only in the first ``top`` places."""
    order = lanes.copy()
    pivot_level = np.zeros(len(weights), np.int32)
    is_placed = np.zeros(len(lanes) + 1, np.bool_)
    is_placed[-1] = True
    for first in range(min(top, len(lanes))):
        while not is_placed[first]:
            # The item with the lowest hash is a uniform draw that does not depend on the order so far.
            end, chosen = first, first
            while not is_placed[end]:
                if scramble(user_key, keys[order[end]]) < scramble(user_key, keys[order[chosen]]):
                    chosen = end
                end += 1
            pivot, order[chosen] = order[chosen], order[end - 1]
            pivot_voters = voters[voter_starts[pivot] : voter_starts[pivot + 1]]
            for entry in pivot_voters:
                pivot_level[np.int64(entry) >> digits] = np.int64(entry) & ((1 << digits) - 1)
            ahead = first
            for position in range(first, end - 1):
                lane = order[position]
                if min(own_level[lane], own_level[pivot]) >= 0 and own_level[lane] != own_level[pivot]:
                    wins = own_level[lane] > own_level[pivot]
                else:
                    queue = voters[voter_starts[lane] : voter_starts[lane + 1]]
                    total = _vote(queue, digits, pivot_level, weights, neighbors) + slack // 2
                    if not 0 <= total < slack:
                        wins = total > 0
                    elif uses_coin:
                        wins = wins_toss(user_key, keys[lane], keys[pivot])
                    else:
                        wins = crowd_place[lane] < crowd_place[pivot]
                if wins:
                    order[position], order[ahead] = order[ahead], lane
                    ahead += 1
            order[end - 1] = order[ahead]
            order[ahead], is_placed[ahead] = pivot, True
            for entry in pivot_voters:
                pivot_level[np.int64(entry) >> digits] = 0
    return order
