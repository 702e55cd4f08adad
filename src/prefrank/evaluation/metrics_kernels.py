"""Counting the pairs that a ranking puts in the wrong order."""

import numpy as np

from prefrank.core.arrays import Codes, Offsets
from prefrank.numerics.kernel import kernel


@kernel
def rising_pairs(starts: Offsets, levels: Codes) -> Offsets:
    """Count, in each group, the pairs of rows in which the later has the higher level.

    A group's levels lie below its size. A Fenwick tree makes the cost m log m for m rows.
    """
    counts = np.zeros(len(starts) - 1, dtype=np.int64)
    for group in range(len(counts)):
        tree = np.zeros(starts[group + 1] - starts[group] + 1, dtype=np.int64)
        for row in range(starts[group], starts[group + 1]):
            node = levels[row] + 0
            while node > 0:
                counts[group] += tree[node]
                node -= node & -node
            node = levels[row] + 1
            while node < len(tree):
                tree[node] += 1
                node += node & -node
    return counts
