"""Who leads, and which of the leading items cannot yet be told apart."""

from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from prefrank.leaderboard.answers.matchups import Matchup
from prefrank.leaderboard.answers.table import View, overall
from prefrank.leaderboard.answers.table import table as table_of
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.observations.graph import NOTES, Remark
from prefrank.report.matchups import neutral_chances

_ROUNDING = 1e-8
"""Scores that differ by less than this, in log-odds, differ only by rounding."""
_MAX_GROUPS = 3
_LEADING = 10


@dataclass(frozen=True)
class GroupTop:
    """The top of one group. There are several ``leaders`` only if they are exactly level.

    ``rivals`` are the other items whose gap to the leader has an interval that holds zero, and ``close`` the
    later neighbours among the leading items of which the same is true. ``chances`` are those of a win, a tie
    and a loss against the second.
    """

    group: int
    leaders: list[object]
    against_second: Matchup
    chances: tuple[float, ...]
    rivals: list[object]
    close: list[tuple[object, object]]


def leads(board: Leaderboard, table: pl.DataFrame, view: View) -> list[GroupTop]:
    """Describe the top of each of the largest groups."""
    found = []
    for group in table["group"].drop_nulls().unique().sort().head(_MAX_GROUPS):
        ranked = table.filter(group=group).drop_nulls("rank")
        leading = ranked["item"].head(_LEADING).to_list()
        if len(leading) < 2:
            continue
        first, *later = (board.compare(a, b, level=view.level) for a, b in pairwise(leading))
        from_leader = replace(view, scale="logit", anchor=(leading[0], 0.0), top=None, chance_of_top=None)
        gaps = overall(table_of(board.posterior, from_leader)).filter(group=group).drop_nulls("rank")
        leaders = gaps.filter(pl.col("score") > -_ROUNDING)["item"].to_list()
        is_rival = (pl.col("high") >= 0) | (pl.col("note") == NOTES[Remark.MAJORITY_WINNER])
        rivals = gaps.slice(len(leaders)).filter(is_rival)["item"].to_list()
        if not rivals and (ranked["worst_rank"][0] or 1) > len(leaders):
            # The best of many equals is ahead of each by luck, so only its range of ranks can call it first.
            rivals = leading[len(leaders) :][:1]
        close = [(p.a, p.b) for p in later[len(leaders) - 1 :] if p.low is not None and p.low <= 0]
        parts = neutral_chances(board.posterior, ranked["item"][:1], ranked["item"][1:2])
        found.append(GroupTop(group, leaders, first, tuple(float(part[0]) for part in parts), rivals, close))
    return found


def places(board: Leaderboard, table: pl.DataFrame) -> list[str]:
    """Return each row's rank. Rows that are exactly level share theirs, as in "3="."""
    score = pl.Series(board.posterior.scores[board.posterior.items.find(table["item"])])
    run = (pl.col("score").diff().fill_null(-1) < -_ROUNDING).cum_sum()
    shared = pl.when(pl.len().over("run") > 1).then(pl.lit("=")).otherwise(pl.lit(""))
    ranked = table.select("rank", score=score).drop_nulls("rank").with_columns(run=run)
    found = ranked.select(pl.col("rank").min().over("run").cast(pl.String) + shared).to_series().to_list()
    return found + [""] * (len(table) - len(found))
