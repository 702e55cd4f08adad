"""The page of a leaderboard."""

from dataclasses import fields
from typing import Any

import numpy as np
import polars as pl

from prefrank.leaderboard.inference.effects import TIE, outcome_chances
from prefrank.leaderboard.result.board import Leaderboard
from prefrank.leaderboard.result.display import overall
from prefrank.leaderboard.result.scales import Scale
from prefrank.report.axis import Axis
from prefrank.report.leaders import leads
from prefrank.report.pairs import calibration, leaders_grid, met_pairs, pair_rows
from prefrank.report.render import render

MOST_ITEMS = 20_000
_NUMBERS = {"logit": "{:z.3f}", "elo": "{:z.0f}", "share": "{:#.3g}"}


def leaderboard_page(
    board: Leaderboard,
    *,
    title: str = "Leaderboard",
    scale: Scale = "logit",
    anchor: tuple[object, float] | None = None,
    level: float = 0.95,
) -> str:
    """Write a leaderboard as a page.

    Args:
        board: The fitted leaderboard.
        title: The page's heading.
        scale: As for ``Leaderboard.table``.
        anchor: As for ``Leaderboard.table``.
        level: The level of the intervals.

    Returns:
        One self-contained HTML page.
    """
    table = overall(board.table(scale=scale, anchor=anchor, level=level))
    shown = table.head(MOST_ITEMS).with_columns(pl.col("item").cast(pl.String))
    drawn = shown.drop_nulls("score").select("score", pl.col("low", "high").fill_null(pl.col("score")))
    axis = Axis.around(*drawn.to_numpy().T)
    pairs = met_pairs(board)
    return render(
        "leaderboard.html",
        title=title,
        method=board.method.name,
        settings=[f"{field.name}={getattr(board.method, field.name)}" for field in fields(board.method)],
        warnings=board.warnings,
        scale=scale,
        anchor=anchor,
        level=f"{100 * level:g}%",
        number=_NUMBERS[scale].format,
        item_count=len(table),
        group_count=table["group"].max(),
        has_intervals=table["low"].is_not_null().any(),
        leads=leads(board, table, level),
        span=axis,
        rows=[row | {"places": _places(row, axis)} for row in shown.iter_rows(named=True)],
        effects=[
            row | {"chance": _between_equals(board, row)} for row in board.effects(level=level).to_dicts()
        ],
        cycle_verdict=board.verdict,
        circles=board.circles().to_dicts(),
        grid=leaders_grid(board, table, pairs),
        pairs=pair_rows(pairs),
        pair_count=len(pairs),
        game_count=pairs["games"].sum(),
        has_every_pair=pl.concat([pairs["a"], pairs["b"]]).n_unique() >= table["score"].count(),
        calibration=calibration(pairs),
        fades=getattr(board.method, "half_life", None) is not None,
    )


def _places(row: dict[str, Any], axis: Axis) -> list[str]:
    if row["score"] is None:
        return []
    return [axis.place(row["score"] if row[end] is None else row[end]) for end in ("low", "score", "high")]


def _between_equals(board: Leaderboard, effect: dict[str, Any]) -> float:
    """Return the chance of a tie, or of a win by the side that has one unit of any other effect."""
    is_tie = effect["name"] == TIE
    log_tie = dict(board.effects().select("name", "estimate").rows()).get(TIE, -np.inf)
    win, _, tie, _ = outcome_chances(np.array([0.0 if is_tie else effect["estimate"]]), log_tie)
    return float(tie[0] if is_tie else win[0] + tie[0] / 2)
