"""The full tournament, a tile of pairs at a time.

A tile is 256 or 512 items, and a plane holds one bit for each of them. A user's levels in a tile are a few
planes, one for each binary digit, with 0 for "not rated". To play one item against a tile, the kernel walks
that item's voters in order of agreement, and keeps the votes left and the vote sum of all the pairs as binary
counters whose digits are planes too.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Offsets, Words
from prefrank.numerics.kernel import inlined_kernel, inner_kernel, kernel
from prefrank.numerics.vectors import flipped, prefetch
from prefrank.personal.methods.multirank.planes import (
    TILE,
    WORDS,
    Digits,
    Plane,
    add,
    add_lanes,
    count,
    digit,
    fill,
    has_any,
    new_counter,
    plane_at,
    put_plane,
    set_bit,
    spread,
    step,
)

LOOK_AHEAD = 6
TALLY_DIGITS = (0,) * 20


class Field(NamedTuple):
    """One user's tournament among ``lanes``, which are in rising order.

    Lane ``l``'s raters are ``voters[starts[l]:ends[l]]``, and LOOK_AHEAD more entries follow the last.
    """

    planes: Words
    voters: NDArray[Any]
    starts: Offsets
    ends: Offsets
    weights: Offsets
    lanes: Codes
    own_level: Codes
    neighbors: int
    level_digits: Digits
    left_digits: Digits
    sum_digits: Digits
    slack_digits: int


@inlined_kernel
def compared(planes: Words, first: int, level: int | np.int64, digits: Digits) -> tuple[Plane, Plane, Plane]:
    """Return the lanes that a voter rated, those not at this level, and those above it."""
    rated = differs = higher = spread(0)
    for place in range(len(digits)):
        theirs = plane_at(planes, first + place)
        unequal = theirs ^ digit(level, place)
        rated, differs = rated | theirs, differs | unequal
        higher = (unequal & theirs) | (flipped(unequal) & higher)
    return rated, differs, higher


@inlined_kernel
def count_votes(
    field: Field, lane: int, tile: int, polling: Plane, left: Plane, total: Plane
) -> tuple[Plane, Plane, Plane]:
    """Walk a lane's voters, and add their votes on the polled lanes of a tile to the counter ``total``.

    Return the lanes that still lack votes, one more than ``left`` says, and those with any vote for this lane
    and any vote against it.
    """
    planes, voters, weights = field.planes, field.voters, field.weights
    level_digits, left_digits, sum_digits = (
        len(field.level_digits),
        len(field.left_digits),
        len(field.sum_digits),
    )
    tile_start, any_for, any_against = tile * (planes.shape[1] // WORDS), spread(0), spread(0)
    fill(left, field.left_digits, field.neighbors - 1)
    for position in range(np.uint64(field.starts[lane]), np.uint64(field.ends[lane])):
        entry = np.int64(voters[position])
        voter, coming = (
            entry >> level_digits,
            np.int64(voters[position + np.uint64(LOOK_AHEAD)]) >> level_digits,
        )
        for place in range(level_digits):
            prefetch(planes, (tile_start + coming * level_digits + place) * WORDS)
        rated, differs, higher = compared(
            planes, tile_start + voter * level_digits, entry, field.level_digits
        )
        borrow = rated & polling
        voting = borrow & differs
        any_for, any_against = any_for | (voting & flipped(higher)), any_against | (voting & higher)
        for place in range(left_digits):
            left[place] = left[place] ^ borrow
            borrow = borrow & left[place]
        polling = polling ^ borrow
        if sum_digits == left_digits + 2:
            step(total, field.sum_digits, voting, higher)
        elif has_any(voting):
            add(total, field.sum_digits, voting, higher, weights[voter])
        if position & 3 == 0 and not has_any(polling):
            break
    return polling, any_for, any_against


@inner_kernel
def _poll(field: Field, lane: int, tile: int, open_lanes: Plane) -> tuple[Plane, Plane]:
    """Return the open lanes of a tile that this lane beats by its raters' votes, and those that beat it."""
    total, digits, beyond_slack = new_counter(), len(field.sum_digits), spread(0)
    fill(total, field.sum_digits, (1 << field.slack_digits) >> 1)
    count_votes(field, lane, tile, open_lanes, new_counter(), total)
    for place in range(digits):
        beyond_slack = beyond_slack | (total[place] & spread(-np.int64(place >= field.slack_digits)))
    return beyond_slack & flipped(total[digits - 1]), total[digits - 1]


@inner_kernel
def _settled_by_the_user(own_level: Codes, lane: int, tile: int, scratch: Words) -> tuple[Plane, Plane]:
    """Return the lanes of a tile that the user rated below this one, and those rated above it."""
    put_plane(scratch, 0, spread(0))
    put_plane(scratch, 1, spread(0))
    for other in range(tile * TILE, min((tile + 1) * TILE, len(own_level))):
        if own_level[other] >= 0 and own_level[other] != own_level[lane]:
            set_bit(scratch, other % TILE + TILE * (own_level[other] > own_level[lane]))
    return plane_at(scratch, 0), plane_at(scratch, 1)


@inner_kernel
def play(field: Field, lane: int, tile: int, rivals: Plane, scratch: Words) -> tuple[Plane, Plane]:
    """Return the rivals in a tile that this lane beats, and those that beat it."""
    won, lost = spread(0), spread(0)
    if field.own_level[lane] >= 0:
        won, lost = _settled_by_the_user(field.own_level, lane, tile, scratch)
    polled_won, polled_lost = _poll(field, lane, tile, rivals & flipped(won | lost))
    return (won & rivals) | polled_won, (lost & rivals) | polled_lost


@kernel
def play_all(field: Field, margin: Offsets, undecided: Words) -> None:
    """Add up each lane's wins less losses, playing each pair from its later lane.

    If ``undecided`` is not empty, its row for each of the lanes gets a bit for each earlier lane that
    neither the user nor the vote could tell from it.
    """
    scratch, earlier = np.zeros(2 * WORDS, np.uint64), np.zeros(WORDS, np.uint64)
    lanes, tally, none, first = field.lanes, new_counter(), spread(0), 0
    for tile in range(len(field.planes)):
        joined = first
        put_plane(earlier, 0, none)
        fill(tally, TALLY_DIGITS, 0)
        for position in range(first, len(lanes)):
            lane, rivals = lanes[position], plane_at(earlier, 0)
            won, lost = play(field, lane, tile, rivals, scratch)
            margin[lane] += count(won) - count(lost)
            step(tally, TALLY_DIGITS, won | lost, won)
            if len(undecided):
                put_plane(undecided[position], tile, rivals & flipped(won | lost))
            if lane < (tile + 1) * TILE:
                set_bit(earlier, lane % TILE)
                joined += 1
        add_lanes(tally, TALLY_DIGITS, scratch, margin[tile * TILE : (tile + 1) * TILE])
        first = joined
