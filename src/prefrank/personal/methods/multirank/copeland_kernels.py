"""The full tournament, 512 pairs at a time.

A tile is 512 items, and a plane holds one bit for each of them. A user's levels in a tile are a few planes,
one for each binary digit, with 0 for "not rated". To play one item against a tile, the kernel walks that
item's voters in order of agreement, and keeps the votes left and the vote sum of all 512 pairs as binary
counters whose digits are planes too. A plane is an LLVM vector, which becomes one AVX-512 register, two
AVX2 registers or four of Arm's.

The number of digits of each counter arrives as the length of a tuple. That makes it a constant, so that
LLVM unrolls the loops over digits and keeps the counters in registers.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Offsets, Words
from prefrank.numerics.kernel import inner_kernel, kernel

TILE = 512
WORDS = TILE // 64
LOOK_AHEAD = 6
Digits = tuple[int, ...]
Plane = Any

_MOST_DIGITS = 72
_TALLY_DIGITS = 20
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, WORDS)


class Field(NamedTuple):
    """One user's tournament among ``lanes``, which are in rising order.

    Lane ``l``'s raters are ``voters[starts[l]:starts[l + 1]]``, and LOOK_AHEAD more entries follow the last.
    """

    planes: Words
    voters: NDArray[Any]
    starts: Offsets
    weights: Offsets
    lanes: Codes
    own_level: Codes
    neighbors: int
    level_digits: Digits
    left_digits: Digits
    sum_digits: Digits
    slack_digits: int


class _PlaneType(types.Type):  # type: ignore[misc]
    pass


class _PlaneModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_PLANE = _PlaneType("Plane")
register_model(_PlaneType)(_PlaneModel)


def _instruction(returns: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn a function that emits LLVM instructions into one that kernels can call."""

    def wrap(emit: Callable[..., Any]) -> Callable[..., Any]:
        def typed(typing_context: Any, *arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                operands = [
                    context.make_array(kind)(context, builder, value).data
                    if isinstance(kind, types.Array)
                    else value
                    for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True)
                ]
                return emit(builder, *operands)

            return returns(types.StarArgTuple.from_types(arguments)), generate

        return intrinsic(typed)  # type: ignore[no-any-return]

    return wrap


def _address(builder: Any, words: Any, plane: Any) -> Any:
    return builder.bitcast(builder.gep(words, [builder.mul(plane, _WORD(WORDS))]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, returns: Any, vector: Any) -> Any:
    kind = ir.FunctionType(returns, [_VECTOR])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{WORDS}i64"), [vector])


@_instruction(_PLANE)
def _load(builder: Any, words: Any, plane: Any) -> Any:
    return builder.load(_address(builder, words, plane), align=8, typ=_VECTOR)


@_instruction(types.none)
def _store(builder: Any, words: Any, plane: Any, value: Any) -> Any:
    builder.store(value, _address(builder, words, plane), align=8)
    return cgutils.voidptr_t(None)


@_instruction(types.none)
def _prefetch(builder: Any, words: Any, plane: Any) -> Any:
    number = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    address = builder.bitcast(_address(builder, words, plane), cgutils.voidptr_t)
    to_read, into_the_nearest_cache, as_data = number(0), number(3), number(1)
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(prefetch, [address, to_read, into_the_nearest_cache, as_data])
    return cgutils.voidptr_t(None)


@_instruction(_PLANE)
def _spread(builder: Any, word: Any) -> Any:
    first_lane = builder.insert_element(_VECTOR(None), word, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), WORDS)(None))


@_instruction(types.boolean)
def _any(builder: Any, plane: Any) -> Any:
    return builder.icmp_unsigned("!=", _call(builder, "llvm.vector.reduce.or", _WORD, plane), _WORD(0))


@_instruction(types.int64)
def _count(builder: Any, plane: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.add", _WORD, _call(builder, "llvm.ctpop", _VECTOR, plane))


@_instruction(types.CPointer(_PLANE))
def _new_counter(builder: Any) -> Any:
    return builder.bitcast(
        cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, _MOST_DIGITS)), _VECTOR.as_pointer()
    )


def _teach_operator(python_operator: Any, llvm_name: str) -> None:
    apply = _instruction(_PLANE)(lambda builder, *planes: getattr(builder, llvm_name)(*planes))
    overload(python_operator)(lambda x, y: (lambda x, y: apply(x, y)) if x == y == _PLANE else None)


_teach_operator(operator.and_, "and_")
_teach_operator(operator.or_, "or_")
_teach_operator(operator.xor, "xor")
_not = _instruction(_PLANE)(lambda builder, plane: builder.not_(plane))


@kernel
def _digit(number: int | np.int64, place: int) -> Plane:
    """Return a plane that is all ones where this binary digit of the number is 1, and else all zeros."""
    return _spread(-((np.int64(number) >> place) & 1))


@kernel
def _step(counter: Plane, digits: int, moving: Plane, down: Plane) -> None:
    """Add 1 to a counter in the moving lanes, or take 1 away in those of them that are down."""
    for place in range(digits):
        before = counter[place]
        counter[place] = before ^ moving
        moving = moving & (before ^ down)


@kernel
def _add(counter: Plane, digits: int, moving: Plane, down: Plane, amount: int) -> None:
    """Like ``_step``, by any amount."""
    carry = _spread(0)
    for place in range(digits):
        before, addend = counter[place], moving & _digit(amount, place)
        counter[place] = before ^ addend ^ carry
        carry = (addend & carry) | ((before ^ down) & (addend | carry))


@inner_kernel
def _poll(field: Field, lane: int, tile: int, open_lanes: Plane) -> tuple[Plane, Plane]:
    """Return the open lanes of a tile that this lane beats by its raters' votes, and those that beat it."""
    planes, voters, weights, slack_digits = field.planes, field.voters, field.weights, field.slack_digits
    level_digits, left_digits, sum_digits = field.level_digits, field.left_digits, field.sum_digits
    tile_start = tile * (planes.shape[1] // WORDS)
    left, total, none = _new_counter(), _new_counter(), _spread(0)
    for place in range(len(left_digits)):
        left[place] = _digit(field.neighbors - 1, place)
    for place in range(len(sum_digits)):
        total[place] = _digit((1 << slack_digits) >> 1, min(place, 63))
    polling, is_unweighted = open_lanes, len(sum_digits) == len(left_digits) + 2
    for position in range(np.uint64(field.starts[lane]), np.uint64(field.starts[lane + 1])):
        entry = np.int64(voters[position])
        voter = entry >> len(level_digits)
        coming = np.int64(voters[position + np.uint64(LOOK_AHEAD)]) >> len(level_digits)
        rated, differs, higher = none, none, none
        for place in range(len(level_digits)):
            _prefetch(planes, tile_start + coming * len(level_digits) + place)
            theirs = _load(planes, tile_start + voter * len(level_digits) + place)
            unequal = theirs ^ _digit(entry, place)
            rated, differs = rated | theirs, differs | unequal
            higher = (unequal & theirs) | (_not(unequal) & higher)
        borrow = rated & polling
        voting = borrow & differs
        for place in range(len(left_digits)):
            left[place] = left[place] ^ borrow
            borrow = borrow & left[place]
        polling = polling ^ borrow
        if is_unweighted:
            _step(total, len(sum_digits), voting, higher)
        elif _any(voting):
            _add(total, len(sum_digits), voting, higher, weights[voter])
        if not _any(polling):
            break
    lost, beyond_slack = total[len(sum_digits) - 1], none
    for place in range(len(sum_digits)):
        beyond_slack = beyond_slack | (total[place] & _spread(-np.int64(place >= slack_digits)))
    return beyond_slack & _not(lost), lost


@inner_kernel
def _set_bit(words: Words, lane: int) -> None:
    words[lane >> 6] |= np.uint64(1) << np.uint64(lane & 63)


@inner_kernel
def _settled_by_the_user(own_level: Codes, lane: int, tile: int, scratch: Words) -> tuple[Plane, Plane]:
    """Return the lanes of a tile that the user rated below this one, and those rated above it."""
    _store(scratch, 0, _spread(0))
    _store(scratch, 1, _spread(0))
    for other in range(tile * TILE, min((tile + 1) * TILE, len(own_level))):
        if own_level[other] >= 0 and own_level[other] != own_level[lane]:
            _set_bit(scratch, other % TILE + TILE * (own_level[other] > own_level[lane]))
    return _load(scratch, 0), _load(scratch, 1)


@inner_kernel
def _play(field: Field, lane: int, tile: int, rivals: Plane, scratch: Words) -> tuple[Plane, Plane]:
    """Return the rivals in a tile that this lane beats, and those that beat it."""
    won, lost = _spread(0), _spread(0)
    if field.own_level[lane] >= 0:
        won, lost = _settled_by_the_user(field.own_level, lane, tile, scratch)
    polled_won, polled_lost = _poll(field, lane, tile, rivals & _not(won | lost))
    return (won & rivals) | polled_won, (lost & rivals) | polled_lost


@kernel
def play_tiles(field: Field, first_tile: int, end_tile: int, margin: Offsets, undecided: Words) -> None:
    """Add to each lane's wins less losses the pairs whose earlier lane is in one of these tiles.

    If ``undecided`` is not empty, its row for each of the lanes gets a bit for each earlier lane that
    neither the user nor the vote could tell from it.
    """
    scratch, earlier = np.zeros(2 * WORDS, np.uint64), np.zeros(WORDS, np.uint64)
    lanes, tally, none, first = field.lanes, _new_counter(), _spread(0), 0
    while first < len(lanes) and lanes[first] < first_tile * TILE:
        first += 1
    for tile in range(first_tile, end_tile):
        joined = first
        _store(earlier, 0, none)
        for place in range(_TALLY_DIGITS):
            tally[place] = none
        for position in range(first, len(lanes)):
            lane, rivals = lanes[position], _load(earlier, 0)
            won, lost = _play(field, lane, tile, rivals, scratch)
            margin[lane] += _count(won) - _count(lost)
            _step(tally, _TALLY_DIGITS, won | lost, won)
            if len(undecided):
                _store(undecided[position], tile, rivals & _not(won | lost))
            if lane < (tile + 1) * TILE:
                _set_bit(earlier, lane % TILE)
                joined += 1
        for place in range(_TALLY_DIGITS):
            _store(scratch, 0, tally[place])
            worth = -(1 << place) if place == _TALLY_DIGITS - 1 else 1 << place
            for lane in lanes[first:joined]:
                margin[lane] += worth * ((np.int64(scratch[lane % TILE >> 6]) >> (lane & 63)) & 1)
        first = joined


@kernel
def play_out_contenders(field: Field, floor: int, best_margin: Offsets) -> None:
    """Play each lane past the first tile against the others, until it can no longer reach ``floor``.

    ``best_margin`` counts each of those pairs as a win until it is played, so it ends exact or below floor.
    """
    scratch, entered = np.zeros(2 * WORDS, np.uint64), np.zeros(len(field.planes) * WORDS, np.uint64)
    for lane in field.lanes:
        _set_bit(entered, lane)
    for tile in range(1, len(field.planes)):
        for lane in field.lanes:
            if lane >= TILE and best_margin[lane] >= floor:
                _store(scratch, 0, _spread(0))
                if lane // TILE == tile:
                    _set_bit(scratch, lane % TILE)
                rivals = _load(entered, tile) & _not(_load(scratch, 0))
                won, lost = _play(field, lane, tile, rivals, scratch)
                best_margin[lane] += _count(won) - _count(lost) - _count(rivals)
