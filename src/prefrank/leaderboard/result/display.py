"""The head of a leaderboard, for the Python prompt and for a notebook."""

from html import escape
from typing import TYPE_CHECKING

import polars as pl

from prefrank.core.messages import counted, quoted
from prefrank.leaderboard.inference.covariance import multiplier
from prefrank.writing.display import aligned, compact, html_table
from prefrank.writing.text import inert

if TYPE_CHECKING:
    from prefrank.leaderboard.result.board import Leaderboard

_DEPARTURES_NAMED = 5
_RELIABILITIES = (
    (0.9, "the order is well settled, apart from close neighbours"),
    (0.7, "the broad order is clear, but many neighbours could change places"),
    (0.4, "the order is rough, and more evidence would change much of it"),
    (0.0, "the order is mostly noise, since the evidence is thin or the items are nearly equal"),
)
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


def findings(board: "Leaderboard") -> list[str]:
    """Say how far the order can be trusted, and which items differ between categories."""
    found = []
    if (reliability := board.reliability) is not None:
        found.append(f"The reliability is {reliability:.2f}: {reliability_in_words(reliability)}.")
    if (categories := board._categories) is not None:
        departures = [
            (
                -abs(z),
                f"{board._items.name_some(item[[at]])} is {'stronger' if z > 0 else 'weaker'} in "
                f"{quoted(name)}",
            )
            for code, name in enumerate(categories.names.text)
            for item, departure in [categories.departures(code)]
            for at, z in enumerate(departure)
            if abs(z) > multiplier(0.95, categories.covariance.freedom)
        ]
        named = [text for _, text in sorted(departures)[:_DEPARTURES_NAMED]]
        more = f"; the table's notes mark {len(departures) - len(named):,} more" * (
            len(departures) > len(named)
        )
        found.append(
            f"By more than chance, {'; '.join(named)}{more}."
            if named
            else "No item differs between the categories by more than chance."
        )
    return found


def reliability_in_words(reliability: float) -> str:
    """Say what a reliability means for a reader who wants an order."""
    return next(words for least, words in _RELIABILITIES if reliability >= least)


def overall(table: pl.DataFrame) -> pl.DataFrame:
    """Return a leaderboard's table without the rows of its categories."""
    return (
        table.filter(pl.col("category").is_null()).drop("category") if "category" in table.columns else table
    )


def narrowed(table: pl.DataFrame) -> pl.DataFrame:
    """Return a leaderboard's table with its range of ranks in one column, and no idle columns."""
    ranks = pl.format("{}–{}", "best_rank", "worst_rank")
    table = table.with_columns(best_rank=ranks).rename({"best_rank": "ranks"}).drop("worst_rank")
    return compact(_without_a_lone_group(table))


def _without_a_lone_group(table: pl.DataFrame) -> pl.DataFrame:
    return table.drop("group") if table["group"].max() == 1 else table


def _parts(board: "Leaderboard", rows: int) -> list[str | pl.DataFrame]:
    """Return the leading rows, the effects, any circles and the warnings."""
    table = overall(board.table())
    parts: list[str | pl.DataFrame] = [
        f"Leaderboard of {counted(len(table), 'item')} by {board.method.name}",
        compact(_without_a_lone_group(table).head(rows)),
        f"… and {len(table) - rows:,} more in .table()" if len(table) > rows else "",
        compact(board.effects().rename({"name": "effect"})),
        compact(board.circles()),
        *findings(board),
        "" if board.verdict in board.warnings else board.verdict,
        *(f"Warning: {text}" for text in board.warnings),
    ]
    return [part for part in parts if len(part)]
