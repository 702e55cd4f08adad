"""Runs the regressions of many users, or many items, on threads."""

from itertools import pairwise

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.threads import run_blocks
from prefrank.personal.methods.ordinal_factors.rows_kernels import regress_rows

_CELLS_IN_A_BLOCK = 100_000
_CELLS_THAT_A_ROW_COSTS = 100


def row_blocks(starts: Offsets) -> list[slice]:
    """Cut rows into blocks of about equal work."""
    work = starts + _CELLS_THAT_A_ROW_COSTS * np.arange(len(starts))
    edges = np.searchsorted(work, np.arange(0, work[-1], _CELLS_IN_A_BLOCK))
    return [slice(first, end) for first, end in pairwise(np.union1d(edges, [len(starts) - 1]).tolist())]


def posterior(
    starts: Offsets,
    other: Codes,
    value: Singles,
    table: Floats | Singles,
    noise_precision: float,
    prior_means: Floats,
    prior_precision: Floats,
    rng: np.random.Generator | None = None,
) -> tuple[Floats, Floats]:
    """Return each row's posterior mean and, given ``rng``, a random deviation from that mean."""
    means = np.array(prior_means, order="C")
    deviations = np.zeros(means.shape) if rng is None else rng.standard_normal(means.shape)
    # Fresh copies are writable whatever the caller's are, so the kernel is compiled only once.
    singles, precision = np.array(table, dtype=np.float32, order="C"), np.array(prior_precision, order="C")

    def regress(block: slice) -> None:
        own_starts = starts[block.start : block.stop + 1]
        regress_rows(
            own_starts, other, value, singles, noise_precision, precision, means[block], deviations[block]
        )

    run_blocks(regress, row_blocks(starts))
    return means, deviations
