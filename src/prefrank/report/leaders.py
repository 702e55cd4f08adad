"""Who leads, and which of the leading items cannot yet be told apart."""

from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from prefrank.leaderboard.result.board import Leaderboard
from prefrank.leaderboard.result.display import overall

_MOST_GROUPS = 3
_LEADING = 10


@dataclass(frozen=True)
class Lead:
    """The top of one group.

    ``rivals`` are all the items whose gap to the leader has an interval that holds zero, and ``close`` the
    later neighbours among the leading items of which the same is true.
    """

    group: int
    leader: object
    explanation: str
    rivals: list[object]
    close: list[tuple[object, object]]


def leads(board: Leaderboard, table: pl.DataFrame, level: float) -> list[Lead]:
    """Describe the top of each of the largest groups."""
    found = []
    for group in range(1, _MOST_GROUPS + 1):
        leading = table.filter(pl.col("group") == group)["item"].head(_LEADING).to_list()
        if len(leading) < 2:
            continue
        first, *later = (board.compare(a, b, level=level) for a, b in pairwise(leading))
        gaps = overall(board.table(anchor=(leading[0], 0.0), level=level)).filter(pl.col("group") == group)
        rivals = gaps.slice(1).filter(pl.col("high") >= 0)["item"].to_list()
        close = [(pair.a, pair.b) for pair in later if pair.low is not None and pair.low <= 0]
        found.append(Lead(group, leading[0], first.explanation, rivals, close))
    return found
