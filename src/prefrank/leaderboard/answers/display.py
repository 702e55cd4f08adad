"""The head of a leaderboard, for the Python prompt and for a notebook."""

from html import escape

import polars as pl

from prefrank.core.messages import counted
from prefrank.leaderboard.answers.effects import effects
from prefrank.leaderboard.answers.findings import findings
from prefrank.leaderboard.answers.table import View, overall, table
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.writing.display import aligned, compact, html_table
from prefrank.writing.text import inert

_ROWS_AT_THE_PROMPT = 10
_ROWS_IN_A_NOTEBOOK = 20


def board_text(posterior: Posterior) -> str:
    """Return the summary as lines of plain text."""
    parts = _parts(posterior, _ROWS_AT_THE_PROMPT)
    return "\n".join(inert(part) if isinstance(part, str) else "\n".join(aligned(part)) for part in parts)


def board_html(posterior: Posterior) -> str:
    """Return the summary as an HTML fragment."""
    parts = _parts(posterior, _ROWS_IN_A_NOTEBOOK)
    body = "".join(f"<p>{escape(part)}</p>" if isinstance(part, str) else html_table(part) for part in parts)
    # The classes keep MathJax 2 and 3 from typesetting a name that holds dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def narrowed(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a leaderboard's table with its range of ranks in one column, and no empty columns."""
    best, worst = pl.col("best_rank"), pl.col("worst_rank")
    ranks = pl.when(best == worst).then(best.cast(pl.String)).otherwise(pl.format("{}–{}", best, worst))
    rows = rows.with_columns(best_rank=ranks).rename({"best_rank": "ranks"}).drop("worst_rank")
    return compact(_without_a_lone_group(rows))


def _without_a_lone_group(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.drop("group") if rows["group"].max() == 1 else rows


def _parts(posterior: Posterior, count: int) -> list[str | pl.DataFrame]:
    """Return the leading rows, the effects, any cycles and the warnings."""
    rows = overall(table(posterior, View()))
    parts: list[str | pl.DataFrame] = [
        f"Leaderboard of {counted(len(rows), 'item')} by {posterior.method.name}",
        compact(_without_a_lone_group(rows).head(count)),
        f"… and {len(rows) - count:,} more in .table()" if len(rows) > count else "",
        compact(effects(posterior, 0.95).rename({"name": "effect"})),
        compact(posterior.circles()),
        *findings(posterior),
        "" if posterior.verdict in posterior.warnings else posterior.verdict,
        *(f"Warning: {text}" for text in posterior.warnings),
    ]
    return [part for part in parts if len(part)]
