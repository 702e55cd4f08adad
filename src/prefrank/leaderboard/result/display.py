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
_SETTLED, _TOO_LOW_TO_PROJECT = 0.9, 0.3
_RELIABILITIES = (
    (_SETTLED, "the order is well settled, apart from close neighbours"),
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
    if board._categories is not None:
        differing = differences(board, 0.95)
        named = [
            f"{quoted(item)} is {way} in {quoted(name)}" for item, way, name in differing[:_DEPARTURES_NAMED]
        ]
        more = f"; the table's notes mark {len(differing) - len(named):,} more" * (
            len(differing) > len(named)
        )
        found.append(
            f"By more than chance, {'; '.join(named)}{more}."
            if named
            else "No item differs between the categories by more than chance."
        )
    return found


def differences(board: "Leaderboard", level: float) -> list[tuple[object, str, object]]:
    """Return each item that is "stronger" or "weaker" in a category by more than chance, clearest first."""
    if (categories := board._categories) is None:
        return []
    reach = multiplier(level, categories.covariance.freedom)
    found = [
        (departure, item, name)
        for code, name in enumerate(categories.names.values)
        for item, departure in zip(*categories.departures(code), strict=True)
        if abs(departure) > reach
    ]
    return [
        (board._items.values[int(item)], "stronger" if departure > 0 else "weaker", name)
        for departure, item, name in sorted(found, key=lambda each: -abs(each[0]))
    ]


def whether_to_go_on(board: "Leaderboard", reliability: float | None) -> str:
    """Say what more evidence would do. The errors' variance falls in proportion to its amount."""
    origin = board._origin
    if reliability is None or board._timeline is not None:
        return ""
    if reliability >= _SETTLED:
        return f"That is enough to stop: more {origin.unit}s would mainly separate close neighbours."
    if reliability < _TOO_LOW_TO_PROJECT or origin.amount is None:
        return f"Collect more {origin.unit}s before you rely on it."
    more = origin.amount * (_SETTLED / (1 - _SETTLED) * (1 - reliability) / reliability - 1)
    rounded = max(round(float(f"{more:.2g}")), 1)
    return f"To reach {_SETTLED}, collect about {counted(rounded, f'more {origin.unit}')}."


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
    best, worst = pl.col("best_rank"), pl.col("worst_rank")
    ranks = pl.when(best == worst).then(best.cast(pl.String)).otherwise(pl.format("{}–{}", best, worst))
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
