"""Runs the regressions of many users, or many items, on threads.

A value is modelled as its row's bias, plus the other side's bias, plus the product of their factors. On both
sides the bias is column 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats, Offsets, Singles, read_only
from prefrank.numerics.threads import map_blocks, spans
from prefrank.numerics.vectors import aligned_zeros
from prefrank.personal.methods.ordinal_factors.gram_kernels import (
    GROUP,
    LANES,
    PASS_SIZE,
    REGISTER_SIZES,
    TILE_ROWS,
    fill_grams,
    fill_grams_in_passes,
    fill_grams_in_registers,
    places_in_registers,
)
from prefrank.personal.methods.ordinal_factors.rows_kernels import SPARE_ROWS, regress_rows

_CELLS_IN_A_BLOCK = 200_000
_CELLS_THAT_A_ROW_COSTS = 50
_CELLS_IN_A_CHUNK = 96
_ENTRIES_IN_THE_CACHE = 2**16


@dataclass(frozen=True)
class Regression:
    """What the rows of one side share, and the ``overshoot`` of their draws.

    A draw steps past the mean by that share (Adler's over-relaxation), which explores the same distribution
    in fewer sweeps.
    """

    noise_precision: float
    prior_precision: Floats
    overshoot: float = 0.0


class CellRows:
    """Row r has the values ``starts[r]:starts[r + 1]``, each beside a row ``other`` of the other side."""

    def __init__(self, starts: Offsets, other: Codes, value: Singles, other_side: Floats | Singles) -> None:
        self._starts, self._other, self._value = read_only(starts), read_only(other), read_only(value)
        self._size = size = other_side.shape[1]
        self._design = aligned_zeros(len(other_side), _rounded_up(size + 1, LANES))
        self._design[:, :size] = other_side
        self._design[:, size], self._design[:, 0] = -other_side[:, 0], 1

    def grams(self) -> Singles:
        """Return each row's sums of products. Those of separate sets of cells add up."""
        rows = len(self._starts) - 1
        return self._gram_maker(rows)(slice(0, rows))

    def regress(
        self,
        regression: Regression,
        means: Floats,
        draws: Floats | None = None,
        normals: Floats | None = None,
    ) -> float:
        """Do as ``regress_grams``, on threads, and never hold the sums of all the rows."""
        step = GROUP * max(1, _ENTRIES_IN_THE_CACHE // (GROUP * _entries(self._size + 1)))

        def run(block: slice) -> float:
            count = block.stop - block.start
            grams_of, solve = self._gram_maker(min(step, count)), _solver(regression, means, draws, normals)
            parts = [slice(block.start + part.start, block.start + part.stop) for part in spans(count, step)]
            return sum(solve(grams_of(part), part) for part in parts)

        blocks = row_blocks(self._starts)
        return sum(map_blocks(run, blocks, 1 if len(blocks) == 1 else None))

    def _gram_maker(self, most_rows: int) -> Callable[[slice], Singles]:
        size, width = self._size, self._design.shape[1]
        # Rows that are a multiple of 256 bytes apart would compete for a few of the cache's sets.
        chunk = aligned_zeros(_CELLS_IN_A_CHUNK, width + LANES * (width % 64 == 0))
        gram = aligned_zeros(_rounded_up(size + 1, TILE_ROWS) * width)
        grams = aligned_zeros(-(-most_rows // GROUP), _entries(size + 1), GROUP)
        if size in REGISTER_SIZES:
            fill, triangle = fill_grams_in_registers, places_in_registers(size)
        elif size == PASS_SIZE:
            fill, triangle = fill_grams_in_passes, _triangle(size + 1, width)
        else:
            fill, triangle = fill_grams, _triangle(size + 1, width)

        def grams_of(rows: slice) -> Singles:
            cells = self._starts[rows.start : rows.stop + 1], self._other, self._value
            fill(*cells, self._design, size, triangle, chunk, gram, grams)
            return grams

        return grams_of


def regress_grams(
    grams: Singles, regression: Regression, means: Floats, draws: Floats, normals: Floats
) -> float:
    """Replace prior means by posterior means, move the draws, and return the squared error of those."""
    return _solver(regression, means, draws, normals)(grams, slice(None))


def posterior_means(
    starts: Offsets,
    other: Codes,
    value: Singles,
    other_side: Floats | Singles,
    noise_precision: float,
    prior_means: Floats,
    prior_precision: Floats,
) -> Floats:
    """Return each row's posterior mean."""
    means = np.array(prior_means, order="C")
    CellRows(starts, other, value, other_side).regress(Regression(noise_precision, prior_precision), means)
    return means


def row_blocks(starts: Offsets) -> list[slice]:
    """Cut rows into blocks of about equal work."""
    work = starts + _CELLS_THAT_A_ROW_COSTS * np.arange(len(starts))
    edges = np.searchsorted(work, np.arange(0, work[-1], _CELLS_IN_A_BLOCK))
    return [slice(first, end) for first, end in pairwise(sorted({*edges.tolist(), len(starts) - 1}))]


def _solver(
    regression: Regression, means: Floats, draws: Floats | None, normals: Floats | None
) -> Callable[[Singles, slice], float]:
    size = means.shape[1]
    if draws is None or normals is None:
        draws = normals = np.empty((0, size))
    precision = regression.prior_precision.ravel()[_triangle(size, size)].astype(np.float32)
    shared = float(regression.noise_precision), precision, float(regression.overshoot)
    factor = aligned_zeros(_entries(size + 1 + SPARE_ROWS), GROUP)
    point, product, deviation = aligned_zeros(3, size + 1, GROUP)

    def solve(grams: Singles, rows: slice) -> float:
        own = means[rows], normals[rows], draws[rows]
        return regress_rows(read_only(grams), *shared, *own, factor, point, product, deviation)

    return solve


@cache
def _triangle(size: int, width: int) -> NDArray[np.uint32]:
    """Return the places of a lower triangle's entries, in a matrix of this width."""
    row, column = np.tril_indices(size)
    return (row * width + column).astype(np.uint32)


def _entries(size: int) -> int:
    return size * (size + 1) // 2


def _rounded_up(count: int, step: int) -> int:
    return -(-count // step) * step
