"""What makes up the strength of a side: its players' scores, and their offsets in the row's category."""

import numpy as np
from scipy.sparse import csr_array, hstack

from prefrank.core.arrays import Codes, Offsets
from prefrank.evidence.roster import Roster


def members(side: Codes, roster: Roster | None, item_count: int) -> csr_array:
    """Return the 0/1 matrix of rows by players. Without a roster, a side is one item."""
    if roster is not None:
        return roster.matrix()[side]
    return csr_array((np.ones(len(side)), side, np.arange(len(side) + 1)), (len(side), item_count))


def cells_of(players: csr_array, category: Codes) -> Offsets:
    """Return category × players + player for each entry of a matrix of rows by players."""
    return np.repeat(category.astype(np.int64), np.diff(players.indptr)) * players.shape[1] + players.indices


def with_offsets(players: csr_array, category: Codes, cells: Offsets) -> csr_array:
    """Add a column for the offset of each of these sorted cells. An entry in any other cell has none."""
    wanted = cells_of(players, category)
    column = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
    offsets = players.data * (cells[column] == wanted), column, players.indptr
    return hstack((players, csr_array(offsets, (players.shape[0], len(cells)))), format="csr")
