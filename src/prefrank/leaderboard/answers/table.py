"""A leaderboard's table."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags
from prefrank.core.messages import PrefrankError, quoted, warn
from prefrank.core.spelling import columns, option
from prefrank.leaderboard.answers.arguments import check_whole, require_intervals, scored_code
from prefrank.leaderboard.answers.categories import Categories
from prefrank.leaderboard.answers.ranks import chances_of_top, rank_ranges
from prefrank.leaderboard.answers.scales import Scale, scaled_columns, whole_if_possible
from prefrank.leaderboard.observations.graph import NOTES, Remark
from prefrank.leaderboard.posterior.posterior import Posterior, Standings
from prefrank.reading.cells.dates import day_of

_MAX_LOG_ODDS = 50
"""A round number far above any real log-odds, and far below a usual Elo rating."""
_RETIRED_DAYS = 365
"""A whole year, so that the break between two seasons retires nobody."""


@dataclass(frozen=True)
class View:
    """The arguments of ``Leaderboard.table``."""

    scale: Scale = "logit"
    anchor: tuple[object, float] | None = None
    level: float = 0.95
    top: int | None = None
    min_games: float | None = None
    active_since: object = None
    chance_of_top: int | None = None

    def __post_init__(self) -> None:
        if self.anchor is not None and (not isinstance(self.anchor, tuple | list) or len(self.anchor) != 2):
            raise PrefrankError(
                f'anchor is an item and its value, such as ("oak", 0), not {quoted(self.anchor)}.'
            )
        for name in ("top", "chance_of_top"):
            if getattr(self, name) is not None:
                check_whole(getattr(self, name), option(name))
        if self.min_games is not None and not (isinstance(self.min_games, Real) and self.min_games >= 0):
            raise PrefrankError(
                f"{option('min_games')} must be a number from 0 up, not {quoted(self.min_games)}."
            )


def table(posterior: Posterior, view: View) -> pl.DataFrame:
    """Return the overall rows, followed by those of each category."""
    if view.chance_of_top is not None:
        require_intervals(posterior, option("chance_of_top"))
    held = None if view.anchor is None else (scored_code(posterior, view.anchor[0]), view.anchor[1])
    if held is not None and view.scale == "logit" and abs(held[1]) > _MAX_LOG_ODDS:
        warn(
            f"The scores are in log-odds, where {held[1]:g} is far out. If it is an Elo rating, add "
            f"{option('scale', 'elo')}."
        )
    shown, is_active, seed = shown_items(posterior, view), ~_retired(posterior, view), posterior.method.seed
    overall = _rows(posterior.standings, shown, is_active, view, held, seed)
    if posterior.cells is None:
        return overall
    categories, within = Categories(posterior), []
    for code in range(len(categories.names) if len(posterior.items) else 0):
        standings = categories.standings(code, view.level)
        within.append(_rows(standings, shown & (standings.games > 0), is_active, view, held, seed))
    return categories.stacked(overall, within)


def listed_order(posterior: Posterior) -> np.ndarray:
    """Return the items' codes in the order of the default table."""
    return _in_order(posterior.standings, ~_retired(posterior, View())).astype(np.int32)


def overall(table: pl.DataFrame) -> pl.DataFrame:
    """Return a table without the rows of its categories."""
    if "category" not in table.columns:
        return table
    return table.filter(pl.col("category").is_null()).drop("category")


def shown_items(posterior: Posterior, view: View) -> Flags:
    """Flag the items that have enough games, and recent enough ones."""
    record = posterior.record
    shown = record.games >= (view.min_games or 0)
    if view.active_since is not None:
        if record.last_played is None:
            raise PrefrankError(
                f"{option('active_since')} needs to know when each item played. Fit evidence that has times, "
                f"naming their column with {columns(time='NAME')} if need be."
            )
        shown &= record.last_played >= day_of(view.active_since, option("active_since"))
    return shown


def _retired(posterior: Posterior, view: View) -> Flags:
    """Flag those who have been idle for over a year, unless the view has a date of its own."""
    last = posterior.record.last_played
    if last is None or view.active_since is not None:
        return np.zeros(len(posterior.items), np.bool_)
    return np.asarray((posterior.record.remarks == Remark.IDLE) & (last < last.max() - _RETIRED_DAYS))


def _in_order(standings: Standings, is_active: Flags) -> np.ndarray:
    order = standings.order
    return order[np.argsort(~(standings.scored & is_active)[order], kind="stable")]


def _rows(
    standings: Standings,
    shown: Flags,
    is_active: Flags,
    view: View,
    anchor: tuple[int, float] | None,
    seed: int,
) -> pl.DataFrame:
    """Ranks count only the items that are shown and active."""
    order = _in_order(standings, is_active)
    order = order[shown[order]][: view.top]
    rivals = np.where(shown & is_active, standings.group, -1).astype(np.int32)
    scores = scaled_columns(standings, view.scale, anchor, view.level)
    best = worst = pl.repeat(None, len(order), dtype=pl.Int64, eager=True)
    if standings.covariance is not None and len(order):
        best, worst = (pl.Series(end[order]) for end in rank_ranges(standings, rivals, view.level, seed))
    found = pl.DataFrame(
        {
            "rank": np.arange(1, len(order) + 1),
            "item": standings.items.take(order),
            **{name: pl.Series(column[order], nan_to_null=True) for name, column in scores.items()},
            "best_rank": best,
            "worst_rank": worst,
            "games": whole_if_possible(standings.games[order]),
            "group": standings.group[order].astype(np.int64) + 1,
            "note": pl.Series([NOTES[remark] for remark in Remark]).gather(standings.remarks[order]),
        }
    )
    of_rank = ["rank", "best_rank", "worst_rank"]
    if view.chance_of_top is not None:
        found = found.with_columns(chance=chances_of_top(standings, rivals, view.chance_of_top, seed)[order])
        of_rank.append("chance")
    return found.with_columns(
        pl.when(pl.Series(rivals[order] >= 0)).then(pl.col(of_rank)).name.keep(),
        pl.when(pl.col("group") > 0).then(pl.col(*scores, "group")).name.keep(),
    )
