"""A leaderboard's scores taken apart: through time, and by category."""

from typing import Any

import polars as pl

from prefrank.leaderboard.answers.scales import Scale
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.observations.graph import NOTES, Remark

MOST_TRACKS = 400
MOST_CATEGORIES = 30
MOST_CATEGORY_ROWS = 1_000
_MOST_POINTS = 150
_DIFFERENCES = {NOTES[Remark.STRONGER_HERE]: "stronger", NOTES[Remark.WEAKER_HERE]: "weaker"}

Row = dict[str, Any]


def tracks(board: Leaderboard, table: pl.DataFrame, scale: Scale, level: float) -> list[Row]:
    """Return the leading items' histories, each as "day,score,margin" for up to 150 evenly chosen moments."""
    if board.posterior.timeline is None:
        return []
    items = table.drop_nulls("score")["item"].head(MOST_TRACKS)
    history = board.history(items, scale="elo" if scale == "elo" else "logit", level=level)
    places, from_last = 0 if scale == "elo" else 2, pl.len() - 1 - pl.int_range(pl.len())
    is_kept = from_last % ((pl.len() - 1) // _MOST_POINTS + 1) == 0
    point = pl.format(
        "{},{},{}",
        (pl.col("time").cast(pl.Datetime("ms")).dt.epoch("ms") / 86_400_000).round(3),
        pl.col("score").round(places),
        (pl.col("high") - pl.col("score")).fill_null(0).round(places),
    )
    kept = history.filter((is_kept | (pl.int_range(pl.len()) == 0)).over("item"))
    points = dict(kept.group_by("item").agg(point.str.join(" ")).iter_rows())
    return [{"item": item, "points": points[item]} for item in items if item in points]


def side_by_side(everything: pl.DataFrame, table: pl.DataFrame) -> tuple[list[object], list[Row]]:
    """Return the largest categories, and the leading rows of the overall ``table`` with a cell for each."""
    if "category" not in everything.columns:
        return [], []
    within = everything.drop_nulls("category").drop_nulls("score")
    sizes = within.group_by("category", maintain_order=True).agg(pl.col("games").sum())
    names = sizes.sort("games", descending=True, maintain_order=True)["category"].head(MOST_CATEGORIES)
    rows = table.drop_nulls("score").head(MOST_CATEGORY_ROWS)
    shown = within.filter(
        pl.col("category").is_in(names.implode()), pl.col("item").is_in(rows["item"].implode())
    )
    cells = {
        (cell["item"], cell["category"]): cell | {"differs": _DIFFERENCES.get(cell["note"])}
        for cell in shown.iter_rows(named=True)
    }
    return names.to_list(), [
        row | {"cells": [cells.get((row["item"], name)) for name in names]}
        for row in rows.iter_rows(named=True)
    ]
