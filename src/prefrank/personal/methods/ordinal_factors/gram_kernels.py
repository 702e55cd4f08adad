"""The sums of products that the regression of each user, or each item, needs."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Offsets, Singles
from prefrank.numerics.kernel import inlined_kernel, inner_kernel
from prefrank.numerics.vectors import HAS_WIDE_REGISTERS, VectorType, cursor, plus_product, prefetch, store

GROUP = 16
"""So many rows have their matrices side by side, each in one lane of a vector."""
LANES = 16 if HAS_WIDE_REGISTERS else 8
TILE_ROWS = 8

REGISTER_SIZES = range(16, 24) if HAS_WIDE_REGISTERS else range(0)
"""With so many predictors, the default's among them, a row's whole matrix fits in the registers."""
REGISTERS = 28
PASS_SIZE = None if HAS_WIDE_REGISTERS else 23
"""Narrow registers hold the default's matrix a few columns at a time."""

_CELLS_AHEAD = 16
_CELLS_IN_A_SUM = 512
_CELLS_IN_A_PASS = 128
_VECTOR = VectorType("f32", LANES)
_load, _load_one, _spread = _VECTOR.loader(), _VECTOR.spreading_loader(), _VECTOR.spreader()
_load_pair = _VECTOR.arranging_loader([lane % 2 for lane in range(LANES)])
_load_doubled = _VECTOR.arranging_loader([lane // 2 for lane in range(LANES)])
_with_last = _VECTOR.blender([LANES - 1])
_new_sums = _VECTOR.allocator(REGISTERS)


@inner_kernel
def fill_grams(
    starts: Offsets,
    other: Codes,
    value: Singles,
    design: Singles,
    size: int,
    triangle: NDArray[np.uint32],
    chunk: Singles,
    gram: Singles,
    grams: Singles,
) -> None:
    """Set ``grams[r // GROUP, :, r % GROUP]`` to the lower triangle of Σ x·xᵀ over the cells of row r.

    A cell's x is the row ``other`` of ``design``, with its value added to column ``size``. ``chunk`` and
    ``gram`` are scratch space, and ``triangle`` says where the lower triangle lies in ``gram``.
    """
    width, stride, zero = design.shape[1], chunk.shape[1], _spread(np.float32(0))
    target = np.uint64(size)
    for row in range(len(starts) - 1):
        for at in range(0, len(gram), LANES):
            store(gram, at, zero)
        # Summing chunk by chunk also keeps the rounding error of a long row small.
        for first in range(starts[row], starts[row + 1], len(chunk)):
            count = min(len(chunk), starts[row + 1] - first)
            for left in range(0, width, LANES):
                for cell in range(count):
                    source = other[np.uint64(first + cell)]
                    store(chunk, cell * stride + left, _load(design, source * width + left))
            for cell in range(count):
                chunk[cell, target] += value[np.uint64(first + cell)]

            for left in range(0, size + 1, LANES):
                for top in range(left, size + 1, TILE_ROWS):
                    a = b = c = d = e = f = g = h = zero
                    for cell in range(count):
                        x, at = _load(chunk, cell * stride + left), cursor(chunk, cell * stride + top)
                        a = plus_product(a, x, _load_one(at, 0))
                        b = plus_product(b, x, _load_one(at, 1))
                        c = plus_product(c, x, _load_one(at, 2))
                        d = plus_product(d, x, _load_one(at, 3))
                        e = plus_product(e, x, _load_one(at, 4))
                        f = plus_product(f, x, _load_one(at, 5))
                        g = plus_product(g, x, _load_one(at, 6))
                        h = plus_product(h, x, _load_one(at, 7))
                    at = top * width + left
                    store(gram, at, a + _load(gram, at))
                    store(gram, at + width, b + _load(gram, at + width))
                    store(gram, at + 2 * width, c + _load(gram, at + 2 * width))
                    store(gram, at + 3 * width, d + _load(gram, at + 3 * width))
                    store(gram, at + 4 * width, e + _load(gram, at + 4 * width))
                    store(gram, at + 5 * width, f + _load(gram, at + 5 * width))
                    store(gram, at + 6 * width, g + _load(gram, at + 6 * width))
                    store(gram, at + 7 * width, h + _load(gram, at + 7 * width))
        for entry in range(len(triangle)):
            grams[row // GROUP, entry, row % GROUP] = gram[triangle[entry]]


@cache
def places_in_registers(size: int) -> NDArray[np.uint32]:
    """Return the ``triangle`` of ``fill_grams_in_registers``.

    Sum j < 23 is column j times the columns from 8 on, and sum 23 has the squares of those. The last four
    each have two of the first eight columns times all eight.
    """
    i, j = np.tril_indices(size + 1)
    places = np.where(i >= 8, np.where(j == size, 23, j) * 16 + i - 8, (24 + i // 2) * 16 + 2 * j + i % 2)
    return places.astype(np.uint32)


@inner_kernel
def fill_grams_in_registers(
    starts: Offsets,
    other: Codes,
    value: Singles,
    design: Singles,
    size: int,
    triangle: NDArray[np.uint32],
    chunk: Singles,
    gram: Singles,
    grams: Singles,
) -> None:
    """Do as ``fill_grams`` for ``REGISTER_SIZES``, in one pass over the cells and without copying them."""
    width, last_cell, zero = design.shape[1], len(other) - 1, _spread(np.float32(0))
    chunk[0, size] = 1
    target_lane, sums = _load(chunk, 8), _new_sums()
    for row in range(len(starts) - 1):
        for k in range(REGISTERS):
            store(gram, k * LANES, zero)
        for first in range(starts[row], starts[row + 1], _CELLS_IN_A_SUM):
            for k in range(REGISTERS):
                sums[k] = zero
            for cell in range(first, min(first + _CELLS_IN_A_SUM, starts[row + 1])):
                ahead = other[np.uint64(min(cell + _CELLS_AHEAD, last_cell))] * width
                prefetch(design, ahead)
                prefetch(design, ahead + LANES)
                at = cursor(design, other[np.uint64(cell)] * width)
                x = plus_product(_load(at, 8), target_lane, _load_one(value, cell))
                for k in range(23):
                    sums[k] = plus_product(sums[k], x, _load_one(at, k))
                sums[23] = plus_product(sums[23], x, x)
                doubled = _load_doubled(at, 0)
                for k in range(4):
                    sums[24 + k] = plus_product(sums[24 + k], doubled, _load_pair(at, 2 * k))
            for k in range(REGISTERS):
                store(gram, k * LANES, sums[k] + _load(gram, k * LANES))
        for entry in range(len(triangle)):
            grams[row // GROUP, entry, row % GROUP] = gram[triangle[entry]]


@inlined_kernel
def _add_rows(
    cells: range,
    other: Codes,
    value: Singles,
    design: Singles,
    top: int,
    rows: int,
    vectors: int,
    gram: Singles,
) -> None:
    """Add the cells' products to a few rows of ``gram``, as far as the first ``vectors`` reach."""
    sums, x, last_cell = _new_sums(), _new_sums(), len(other) - 1
    for k in range(rows * vectors):
        sums[k] = _spread(np.float32(0))
    for cell in cells:
        if top == 16:
            ahead = other[np.uint64(min(cell + _CELLS_AHEAD, last_cell))] * 24
            prefetch(design, ahead)
            prefetch(design, ahead + 23)
        at = cursor(design, other[np.uint64(cell)] * 24)
        for v in range(vectors):
            x[v] = _load(at, v * LANES)
        for r in range(rows):
            entry = _load_one(at, top + r)
            if top + r == 23:
                entry = entry + _load_one(value, cell)
                x[2] = _with_last(x[2], entry)
            for v in range(vectors):
                sums[r * vectors + v] = plus_product(sums[r * vectors + v], x[v], entry)
    for k in range(rows * vectors):
        place = (top + k // vectors) * 24 + k % vectors * LANES
        store(gram, place, sums[k] + _load(gram, place))


@inner_kernel
def fill_grams_in_passes(
    starts: Offsets,
    other: Codes,
    value: Singles,
    design: Singles,
    size: int,
    triangle: NDArray[np.uint32],
    chunk: Singles,
    gram: Singles,
    grams: Singles,
) -> None:
    """Do as ``fill_grams`` for ``PASS_SIZE``, without copying the cells."""
    for row in range(len(starts) - 1):
        for at in range(0, len(gram), LANES):
            store(gram, at, _spread(np.float32(0)))
        for first in range(starts[row], starts[row + 1], _CELLS_IN_A_PASS):
            cells = range(first, min(first + _CELLS_IN_A_PASS, starts[row + 1]))
            _add_rows(cells, other, value, design, 16, 4, 3, gram)
            _add_rows(cells, other, value, design, 20, 4, 3, gram)
            _add_rows(cells, other, value, design, 12, 4, 2, gram)
            _add_rows(cells, other, value, design, 8, 4, 2, gram)
            _add_rows(cells, other, value, design, 0, 8, 1, gram)
        for entry in range(len(triangle)):
            grams[row // GROUP, entry, row % GROUP] = gram[triangle[entry]]
