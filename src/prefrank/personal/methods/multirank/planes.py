"""Planes, which hold one bit for each of the items of a tile, and binary counters made of them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from prefrank.core.arrays import Offsets, Words
from prefrank.numerics.kernel import inlined_kernel, kernel
from prefrank.numerics.vectors import HAS_WIDE_REGISTERS, VectorType, call, instruction, store

TILE = 512 if HAS_WIDE_REGISTERS else 256
"""A plane is one register. With two for each, the counters would not fit in the registers."""
WORDS = TILE // 64
Plane = Any
Digits = tuple[int, ...]
"""A number of binary digits, as a tuple's length. That is a constant, so LLVM unrolls the loops over it."""

_MAX_DIGITS = 72
_PLANE = VectorType("i64", WORDS)
_load = _PLANE.loader()

spread = _PLANE.spreader()


@inlined_kernel
def plane_at(words: Words, plane: int) -> Plane:
    """Read one of an array's planes."""
    return _load(words, plane * WORDS)


@inlined_kernel
def put_plane(words: Words, plane: int, value: Plane) -> None:
    """Write one of an array's planes."""
    store(words, plane * WORDS, value)


@inlined_kernel
def set_bit(words: Words, lane: int) -> None:
    """Set one lane of an array's planes."""
    words[lane >> 6] |= np.uint64(1) << np.uint64(lane & 63)


@instruction(types.boolean)
def has_any(builder: Any, plane: Any) -> Any:
    """Say whether any lane is set."""
    return builder.icmp_unsigned(
        "!=", call(builder, "vector.reduce.or", plane, reduces=True), ir.IntType(64)(0)
    )


@instruction(types.int64)
def count(builder: Any, plane: Any) -> Any:
    """Count the lanes that are set."""
    return call(builder, "vector.reduce.add", call(builder, "ctpop", plane), reduces=True)


@instruction(types.CPointer(_PLANE))
def new_counter(builder: Any) -> Any:
    """Return room for a plane for each binary digit, which LLVM keeps in registers where it can."""
    room = cgutils.alloca_once(builder, ir.ArrayType(_PLANE.llvm, _MAX_DIGITS))
    return builder.bitcast(room, _PLANE.llvm.as_pointer())


@kernel
def digit(number: int | np.int64, place: int) -> Plane:
    """Return a plane that is all ones where this binary digit of the number is 1, and else all zeros."""
    return spread(-((np.int64(number) >> place) & 1))


@kernel
def fill(counter: Plane, digits: Digits, number: int) -> None:
    """Set every lane of a counter to one number."""
    for place in range(len(digits)):
        counter[place] = digit(number, min(place, 63))


@kernel
def add_lanes(counter: Plane, digits: Digits, scratch: Words, numbers: Offsets) -> None:
    """Add the signed number in each lane of a counter to an array."""
    for place in range(len(digits)):
        put_plane(scratch, 0, counter[place])
        worth = -(1 << place) if place == len(digits) - 1 else 1 << place
        for lane in range(len(numbers)):
            numbers[lane] += worth * ((np.int64(scratch[lane >> 6]) >> (lane & 63)) & 1)


@kernel
def step(counter: Plane, digits: Digits, moving: Plane, down: Plane) -> None:
    """Add 1 to a counter in the moving lanes, or take 1 away in those of them that are down."""
    for place in range(len(digits)):
        before = counter[place]
        counter[place] = before ^ moving
        moving = moving & (before ^ down)


@kernel
def add(counter: Plane, digits: Digits, moving: Plane, down: Plane, amount: int) -> None:
    """Like ``step``, by any amount."""
    carry = spread(0)
    for place in range(len(digits)):
        before, addend = counter[place], moving & digit(amount, place)
        counter[place] = before ^ addend ^ carry
        carry = (addend & carry) | ((before ^ down) & (addend | carry))
