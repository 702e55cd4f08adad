"""How one user's order agrees with every other user's, in one pass over the raters of their items."""

import numpy as np

from prefrank.core.arrays import Codes, Flags, Offsets
from prefrank.numerics.kernel import kernel


@kernel
def index_raters(
    starts: Offsets, item: Codes, levels: Codes, item_starts: Offsets
) -> tuple[Codes, Codes, Codes, Codes]:
    """Regroup ratings by item. Return each one's user, level, slot and first slot above.

    Slots number the ratings in order of user and then level, so the ratings that a user put above a given
    one are exactly the slots from its "first slot above" to the end of that user's slots.
    """
    rater, level = np.empty(len(item), np.int32), np.empty(len(item), np.int32)
    slot, slot_above = np.empty(len(item), np.int32), np.empty(len(item), np.int32)
    cursor = item_starts.copy()
    level_end = np.zeros(len(item_starts), np.int64)
    next_slot = np.zeros(len(item_starts), np.int64)
    for user in range(len(starts) - 1):
        first, end = starts[user], starts[user + 1]
        for rung in range(end - first):
            level_end[rung] = 0
        for row in range(first, end):
            level_end[levels[row]] += 1
        filled = first
        for rung in range(end - first):
            next_slot[rung] = filled
            filled += level_end[rung]
            level_end[rung] = filled
        for row in range(first, end):
            at, rung = cursor[item[row]], levels[row]
            rater[at], level[at], slot[at], slot_above[at] = user, rung, next_slot[rung], level_end[rung]
            cursor[item[row]] += 1
            next_slot[rung] += 1
    return rater, level, slot, slot_above


@kernel
def count_bits(word: np.uint64) -> np.int64:
    """LLVM recognises this sequence, and emits the processor's own instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def clashes_over_all_pairs(
    own_items: Codes,
    own_levels: Codes,
    starts: Offsets,
    item_starts: Offsets,
    rater: Codes,
    slot: Codes,
    slot_above: Codes,
) -> tuple[Offsets, Offsets]:
    """Return, for every user, the items in common and the pairs of them ordered in opposite ways.

    The user's items come in order of rising level. ``passed`` has a bit for each rating of an item that the
    user put lower than the current one; a clash is such a rating that its owner put higher.
    """
    overlap, clashes = np.zeros(len(starts) - 1, np.int64), np.zeros(len(starts) - 1, np.int64)
    passed = np.zeros(len(rater) // 64 + 1, np.uint64)
    one, marked = np.uint64(1), 0
    for position in range(len(own_items)):
        while own_levels[marked] < own_levels[position]:
            for at in range(item_starts[own_items[marked]], item_starts[own_items[marked] + 1]):
                passed[slot[at] >> 6] |= one << np.uint64(slot[at] & 63)
            marked += 1
        for at in range(item_starts[own_items[position]], item_starts[own_items[position] + 1]):
            other, low = rater[at], slot_above[at]
            high = starts[other + 1]
            found = count_bits(passed[high >> 6] & ((one << np.uint64(high & 63)) - one))
            found -= count_bits(passed[low >> 6] & ((one << np.uint64(low & 63)) - one))
            for word in range(low >> 6, high >> 6):
                found += count_bits(passed[word])
            overlap[other] += 1
            clashes[other] += found
    return overlap, clashes


@kernel
def clashes_among_few_levels(
    own_items: Codes, own_levels: Codes, item_starts: Offsets, rater: Codes, level: Codes, tables: Codes
) -> tuple[Offsets, Offsets]:
    """Count as above, in two zeroed tables of levels by users: for the current own level and lower ones."""
    current, lower = tables[0], tables[1]
    overlap, clashes = np.zeros(current.shape[1], np.int64), np.zeros(current.shape[1], np.int64)
    for position in range(len(own_items)):
        item = own_items[position]
        for at in range(np.uint64(item_starts[item]), np.uint64(item_starts[item + 1])):
            current[np.uint64(level[at]), np.uint64(rater[at])] += 1
        if position + 1 == len(own_items) or own_levels[position + 1] != own_levels[position]:
            for user in range(len(overlap)):
                overlap[user] = 0
            for rung in range(len(current) - 1, -1, -1):
                # On the way down, ``overlap`` holds the lower items that the other user put above this rung.
                now, before = current[rung], lower[rung]
                for user in range(len(overlap)):
                    clashes[user] += now[user] * overlap[user]
                    overlap[user] += before[user]
                    before[user] += now[user]
                    now[user] = 0
    for user in range(len(overlap)):
        overlap[user] = 0
        for rung in range(len(lower)):
            overlap[user] += lower[rung, user]
    return overlap, clashes


@kernel
def clashes_over_disjoint_pairs(
    own_items: Codes, own_levels: Codes, user_count: int, item_starts: Offsets, rater: Codes, level: Codes
) -> tuple[Offsets, Offsets]:
    """Count as above, over the first and second common item, the third and fourth, and so on."""
    overlap, clashes = np.zeros(user_count, np.int64), np.zeros(user_count, np.int64)
    mine_before, theirs_before = np.zeros(user_count, np.int64), np.zeros(user_count, np.int64)
    for position in range(len(own_items)):
        mine = own_levels[position]
        for at in range(item_starts[own_items[position]], item_starts[own_items[position] + 1]):
            other = rater[at]
            opposed = (mine - mine_before[other]) * (level[at] - theirs_before[other]) < 0
            clashes[other] += opposed & (overlap[other] & 1)
            mine_before[other], theirs_before[other] = mine, level[at]
            overlap[other] += 1
    return overlap, clashes


@kernel
def _has_neighbour(
    own_items: Codes, self_code: int, item_starts: Offsets, rater: Codes, min_overlap: int, overlap: Codes
) -> bool:
    for item in own_items:
        for at in range(item_starts[item], item_starts[item + 1]):
            overlap[rater[at]] += 1
            if overlap[rater[at]] >= min_overlap and rater[at] != self_code:
                return True
    return False


@kernel
def without_neighbours(
    users: Codes,
    starts: Offsets,
    item: Codes,
    self_codes: Codes,
    user_count: int,
    item_starts: Offsets,
    rater: Codes,
    min_overlap: int,
) -> Flags:
    """Flag the users who share fewer than ``min_overlap`` items with everybody else."""
    alone = np.ones(len(users), np.bool_)
    for position, user in enumerate(users):
        own_items = item[starts[user] : starts[user + 1]]
        if len(own_items) >= min_overlap:
            overlap = np.zeros(user_count, np.int32)
            found = _has_neighbour(own_items, self_codes[user], item_starts, rater, min_overlap, overlap)
            alone[position] = not found
    return alone
