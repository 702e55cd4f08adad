"""A leaderboard as an HTML fragment, for a notebook."""

from html import escape
from typing import TYPE_CHECKING

import polars as pl

from prefrank.messages import counted

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard

_ROWS = 20


def board_html(board: "Leaderboard") -> str:
    """Return the leading rows, the effects, any circles and the warnings."""
    table = board.table()
    if table["group"].max() == 1:
        table = table.drop("group")
    parts = [
        f"<p><b>Leaderboard</b> of {counted(len(table), 'item')} by {board.method.name}</p>",
        _table(table.head(_ROWS)),
        f"<p>… and {len(table) - _ROWS:,} more in <code>.table()</code></p>" if len(table) > _ROWS else "",
        _table(board.effects().rename({"name": "effect"})),
        _table(board.circles()),
        f"<p>{escape(board.verdict)}</p>" if board.verdict not in ("", *board.warnings) else "",
        *(f"<p><b>Warning:</b> {escape(text)}</p>" for text in board.warnings),
    ]
    # The classes keep MathJax 2 and 3 from typesetting a name that holds dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(table: pl.DataFrame) -> str:
    """Write a table without its empty columns."""
    columns = {column.name: [_cell(value, column.name) for value in column] for column in table}
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    if not filled:
        return ""
    head = "".join(f"<th>{name}</th>" for name in filled)
    rows = ("".join(f"<td>{cell}</td>" for cell in row) for row in zip(*filled.values(), strict=True))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(value: object, column: str) -> str:
    if isinstance(value, float):
        return f"{value:,.10g}" if column.endswith("games") else f"{value:z.3f}"
    return "" if value is None else escape(str(value))
