"""A leaderboard's log-odds for every pair of items."""

from typing import TYPE_CHECKING

import numpy as np

from prefrank.arrays import Floats
from prefrank.messages import PrefrankError

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard

MOST_ITEMS = 5_000


def log_odds_matrix(board: "Leaderboard") -> Floats:
    """Return the log-odds of each row's item over each column's, in the order of the table."""
    order = board._order.astype(np.int32)
    if len(order) > MOST_ITEMS:
        raise PrefrankError(
            f"This leaderboard has {len(order):,} items, and the limit for a full matrix is {MOST_ITEMS:,}. "
            "Ask probability(a, b) for the pairs that you need."
        )
    matrix = np.full((len(order), len(order)), np.nan)
    group = board._group[order]
    for row in np.flatnonzero(group >= 0):
        rivals = order[group == group[row]]
        matrix[row, group == group[row]] = board._log_odds(np.full_like(rivals, order[row]), rivals)
    return matrix
