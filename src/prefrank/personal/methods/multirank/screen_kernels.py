"""Bounds on each lane's deficit (2 for a loss, 1 for a tie), and the games that make them exact."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Offsets, Words
from prefrank.numerics.kernel import inlined_kernel, kernel
from prefrank.numerics.vectors import flipped
from prefrank.personal.methods.multirank.agreement_kernels import count_bits
from prefrank.personal.methods.multirank.copeland_kernels import (
    TALLY_DIGITS,
    Field,
    compared,
    count_votes,
    play,
)
from prefrank.personal.methods.multirank.planes import (
    WORDS,
    Digits,
    Plane,
    add,
    add_lanes,
    count,
    fill,
    has_any,
    new_counter,
    plane_at,
    put_plane,
    set_bit,
    spread,
    step,
)

_MIN_BOUNDED_WEIGHT = 2**36


class Bounds(NamedTuple):
    """What is known so far, by lane. ``slot`` is a lane's place among the rivals, or -1.

    ``settled`` has a plane for each lane, of the rivals whose pair with it is decided, and
    ``settled_deficits`` has each rival's deficit over those pairs.
    """

    slot: Codes
    winnable: Words
    deficits: Offsets
    settled: Words
    settled_deficits: Offsets


@kernel
def find_winnable(
    planes: Words, starts: Offsets, marks: NDArray[Any], digits: Digits, winnable: Words
) -> None:
    """Give each lane a bit for each lane that some rater put below it."""
    for tile in range(len(planes)):
        for lane in range(len(winnable)):
            below = spread(0)
            for mark in marks[starts[lane] : starts[lane + 1]]:
                first = tile * (planes.shape[1] // WORDS) + (np.int64(mark) >> len(digits)) * len(digits)
                rated, differs, higher = compared(planes, first, np.int64(mark), digits)
                below = below | (rated & differs & flipped(higher))
            put_plane(winnable[lane], tile, below)


@kernel
def _entered(lanes: Codes, tiles: int) -> Words:
    entered = np.zeros(tiles * WORDS, np.uint64)
    for lane in lanes:
        set_bit(entered, lane)
    return entered


@inlined_kernel
def _signs(total: Plane, digits: Digits) -> tuple[Plane, Plane]:
    """Return the lanes of a counter that are above zero, and those below."""
    is_set = spread(0)
    for place in range(len(digits)):
        is_set = is_set | total[place]
    return is_set & flipped(total[len(digits) - 1]), total[len(digits) - 1]


@inlined_kernel
def _moved(
    total: Plane, digits: Digits, left: Plane, lacking: Plane, doubt: int, down: Plane
) -> tuple[Plane, Plane]:
    """Return the signs of the sums if the lacking votes and ``doubt`` more all went one way."""
    moved, carry = new_counter(), lacking
    for place in range(len(digits)):
        before, addend = total[place], left[place] & lacking if place < len(digits) - 2 else spread(0)
        moved[place] = before ^ addend ^ carry
        carry = (addend & carry) | ((before ^ down) & (addend | carry))
    if doubt:
        add(moved, digits, spread(-1), down, doubt)
    return _signs(moved, digits)


@inlined_kernel
def _doubt(heads: Field, lane: int) -> int:
    """Return how many votes the unequal weights of a lane's voters could be worth."""
    first, end, shift = heads.starts[lane], heads.ends[lane], len(heads.level_digits)
    if end == first:
        return 0
    most, least = heads.weights[heads.voters[first] >> shift], heads.weights[heads.voters[end - 1] >> shift]
    share = (most - least) / (most + least) if least >= _MIN_BOUNDED_WEIGHT else 1.0
    return int(heads.neighbors * share + 1e-6)


@kernel
def bound_deficits(heads: Field, is_cut_short: Flags, weighted: bool, bounds: Bounds) -> None:
    """Play every lane against the rivals, by its first voters alone, with their votes counted alike."""
    tiles, digits, none = bounds.winnable.shape[1] // WORDS, heads.sum_digits, spread(0)
    others, rivals, scratch = (
        np.zeros(tiles * WORDS, np.uint64),
        np.zeros(WORDS, np.uint64),
        np.zeros(WORDS, np.uint64),
    )
    for lane in heads.lanes:
        if bounds.slot[lane] < 0:
            set_bit(others, lane)
        else:
            set_bit(rivals, bounds.slot[lane])
    left, total, tally = new_counter(), new_counter(), new_counter()
    fill(tally, TALLY_DIGITS, 0)
    for lane in heads.lanes:
        doubt = _doubt(heads, lane) if weighted else 0
        # The user's own ratings may settle a pair against all the raters.
        if heads.own_level[lane] >= 0 or doubt >= heads.neighbors:
            continue
        put_plane(scratch, 0, none)
        if bounds.slot[lane] >= 0:
            set_bit(scratch, bounds.slot[lane])
        polled = plane_at(rivals, 0) ^ plane_at(scratch, 0)
        fill(total, digits, 0)
        lacking, any_for, any_against = count_votes(heads, lane, 0, polled, left, total)
        lacking = lacking & spread(-np.int64(is_cut_short[lane]))
        could_win, lost = _moved(total, digits, left, lacking, doubt, none)
        won, could_lose = _moved(total, digits, left, lacking, doubt, spread(-1))
        is_over = polled & flipped(lacking)
        if weighted:
            won, lost = (
                won | (is_over & any_for & flipped(any_against)),
                lost | (is_over & any_against & flipped(any_for)),
            )
            tied = is_over & flipped(any_for | any_against)
        else:
            tied = is_over & flipped(could_win | could_lose)
        put_plane(bounds.settled[lane], 0, won | lost | tied)
        step(tally, TALLY_DIGITS, won | tied, none)
        step(tally, TALLY_DIGITS, won, none)
        # A lane cannot win against itself, and that is no tie.
        deficit = 2 * count(lost) + count(tied) - (bounds.slot[lane] < 0)
        for word in range(len(others)):
            deficit += count_bits(others[word] & ~bounds.winnable[lane, word])
        bounds.deficits[lane] = deficit
    add_lanes(tally, TALLY_DIGITS, scratch, bounds.settled_deficits)


@kernel
def play_contenders(field: Field, contenders: Codes, bounds: Bounds, best: Offsets) -> None:
    """Make each contender's deficit exact, or give up once it is sure to exceed the last of the ``best``.

    ``best`` holds the least deficits so far, in rising order.
    """
    tiles, scratch = len(field.planes), np.zeros(2 * WORDS, np.uint64)
    entered, waiting, sure = (
        _entered(field.lanes, tiles),
        np.zeros(tiles * WORDS, np.uint64),
        np.zeros(tiles, np.int64),
    )
    for lane in contenders:
        if bounds.deficits[lane] > best[-1]:
            continue
        for word in range(len(waiting)):
            waiting[word] = entered[word]
        waiting[lane >> 6] ^= np.uint64(1) << np.uint64(lane & 63)
        slot, deficit = bounds.slot[lane], 0
        if slot >= 0:
            deficit = bounds.settled_deficits[slot]
            for other in range(len(bounds.settled)):
                is_settled = bounds.settled[other, slot >> 6] >> np.uint64(slot & 63) & np.uint64(1)
                waiting[other >> 6] ^= is_settled << np.uint64(other & 63)
        for tile in range(tiles):
            unwinnable = plane_at(waiting, tile) & flipped(plane_at(bounds.winnable[lane], tile))
            sure[tile] = count(unwinnable) * (field.own_level[lane] < 0)
            deficit += sure[tile]
        for tile in range(tiles):
            rivals = plane_at(waiting, tile)
            if deficit <= best[-1] and has_any(rivals):
                won, lost = play(field, lane, tile, rivals, scratch)
                deficit += count(rivals) - count(won) + count(lost) - sure[tile]
        bounds.deficits[lane] = deficit
        for place in range(len(best)):
            if deficit < best[place]:
                best[place], deficit = deficit, best[place]
