"""The head of a leaderboard, for the Python prompt and for a notebook."""

from html import escape
from typing import TYPE_CHECKING

import polars as pl

from prefrank.core.messages import counted
from prefrank.writing.display import aligned, compact, html_table
from prefrank.writing.text import inert

if TYPE_CHECKING:
    from prefrank.leaderboard.result.board import Leaderboard

_ROWS_AT_THE_PROMPT = 10
_ROWS_IN_A_NOTEBOOK = 20


def board_text(board: "Leaderboard") -> str:
    """Return the summary as lines of plain text."""
    parts = _parts(board, _ROWS_AT_THE_PROMPT)
    return "\n".join(inert(part) if isinstance(part, str) else "\n".join(aligned(part)) for part in parts)


def board_html(board: "Leaderboard") -> str:
    """Return the summary as an HTML fragment."""
    parts = _parts(board, _ROWS_IN_A_NOTEBOOK)
    body = "".join(f"<p>{escape(part)}</p>" if isinstance(part, str) else html_table(part) for part in parts)
    # The classes keep MathJax 2 and 3 from typesetting a name that holds dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def narrowed(table: pl.DataFrame) -> pl.DataFrame:
    """Return a leaderboard's table with its range of ranks in one column, and no idle columns."""
    ranks = pl.format("{}–{}", "best_rank", "worst_rank")
    table = table.with_columns(best_rank=ranks).rename({"best_rank": "ranks"}).drop("worst_rank")
    return compact(_without_a_lone_group(table))


def _without_a_lone_group(table: pl.DataFrame) -> pl.DataFrame:
    return table.drop("group") if table["group"].max() == 1 else table


def _parts(board: "Leaderboard", rows: int) -> list[str | pl.DataFrame]:
    """Return the leading rows, the effects, any circles and the warnings."""
    table = board.table()
    parts: list[str | pl.DataFrame] = [
        f"Leaderboard of {counted(len(table), 'item')} by {board.method.name}",
        compact(_without_a_lone_group(table).head(rows)),
        f"… and {len(table) - rows:,} more in .table()" if len(table) > rows else "",
        compact(board.effects().rename({"name": "effect"})),
        compact(board.circles()),
        "" if board.verdict in board.warnings else board.verdict,
        *(f"Warning: {text}" for text in board.warnings),
    ]
    return [part for part in parts if len(part)]
