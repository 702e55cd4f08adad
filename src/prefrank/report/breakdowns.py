"""A leaderboard's scores taken apart: through time, and by category."""

from typing import Any

import polars as pl

from prefrank.leaderboard.answers.scales import Scale
from prefrank.leaderboard.answers.table import overall
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.observations.graph import NOTES, Remark

MAX_TRACKS = 400
MAX_CATEGORIES = 30
MAX_CATEGORY_ROWS = 1_000
_MAX_POINTS = 150
_DIFFERENCES = {NOTES[Remark.STRONGER_HERE]: "stronger", NOTES[Remark.WEAKER_HERE]: "weaker"}

Row = dict[str, Any]


def tracks(board: Leaderboard, table: pl.DataFrame, scale: Scale, level: float) -> list[Row]:
    """Return the leading items' histories, each as "day,score,margin" for up to 150 evenly chosen moments."""
    if board.posterior.timeline is None:
        return []
    items = table.drop_nulls("score")["item"].head(MAX_TRACKS)
    history = board.history(items, scale="elo" if scale == "elo" else "logit", level=level)
    places, from_last = 0 if scale == "elo" else 2, pl.len() - 1 - pl.int_range(pl.len())
    is_kept = from_last % ((pl.len() - 1) // _MAX_POINTS + 1) == 0
    point = pl.format(
        "{},{},{}",
        (pl.col("time").cast(pl.Datetime("ms")).dt.epoch("ms") / 86_400_000).round(3),
        pl.col("score").round(places),
        (pl.col("high") - pl.col("score")).fill_null(0).round(places),
    )
    kept = history.filter((is_kept | (pl.int_range(pl.len()) == 0)).over("item"))
    points = dict(kept.group_by("item").agg(point.str.join(" ")).iter_rows())
    return [{"item": item, "points": points[item]} for item in items if item in points]


def category_leaders(everything: pl.DataFrame) -> list[Row]:
    """Return the first row of each large category, with the ``rivals`` that could also be first."""
    if "category" not in everything.columns:
        return []
    within, leaders = everything.drop_nulls("category").drop_nulls("rank"), []
    parts = within.partition_by("category", maintain_order=True)
    for part in sorted(parts, key=lambda part: -part["games"].sum())[:MAX_CATEGORIES]:
        first = part.row(0, named=True)
        others = part.slice(1).filter(group=first["group"])
        rivals = others.filter(best_rank=1)["item"].to_list()
        if first["worst_rank"] > 1:
            rivals = rivals or others["item"].head(1).to_list()
        leaders.append(first | {"rivals": rivals})
    return leaders


def side_by_side(everything: pl.DataFrame, table: pl.DataFrame, leaders: list[Row]) -> list[Row]:
    """Return the leading overall rows and the categories' leaders, with a cell for each category."""
    if not leaders:
        return []
    names, first = [leader["category"] for leader in leaders], [leader["item"] for leader in leaders]
    wanted = [*table["item"].head(MAX_CATEGORY_ROWS), *first]
    rows = overall(everything).drop_nulls("score").filter(pl.col("item").is_in(wanted))
    within = everything.drop_nulls("category").drop_nulls("score")
    shown = within.filter(pl.col("category").is_in(names), pl.col("item").is_in(rows["item"].implode()))
    cells = {
        (cell["item"], cell["category"]): cell | {"differs": _DIFFERENCES.get(cell["note"])}
        for cell in shown.iter_rows(named=True)
    }
    return [
        row | {"cells": [cells.get((row["item"], name)) for name in names]}
        for row in rows.iter_rows(named=True)
    ]
