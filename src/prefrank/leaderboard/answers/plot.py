"""A leaderboard as a Matplotlib figure."""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from prefrank.core.messages import PrefrankError, import_extra, quoted
from prefrank.leaderboard.answers.history import history
from prefrank.leaderboard.answers.scales import Scale
from prefrank.leaderboard.answers.table import View, overall, table
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.writing.files import whole_file
from prefrank.writing.text import inert, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ITEMS = 1_000
_LEADERS, _MAX_TRACKS = 5, 20
_HISTORY_SIZE = 8, 4.5
_UNITS = {"logit": "Score (log-odds)", "elo": "Score (Elo)", "share": "Share of strength"}


def plot_board(posterior: Posterior, top: int, scale: Scale, level: float, ax: "Axes | None") -> "Axes":
    """Draw the leading scores, best at the top, with any intervals and a colour for each group."""
    if not isinstance(top, Integral) or not 1 <= top <= _MAX_ITEMS:
        raise PrefrankError(
            f"top must be a whole number from 1 to {_MAX_ITEMS:,}, not {quoted(top)}. For a longer list, "
            "write a report."
        )
    ranked = overall(table(posterior, View(scale, level=level))).drop_nulls("rank")
    shown = ranked.head(top).with_row_index("row")
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot", "Plotting a leaderboard")
        ax = pyplot.subplots(figsize=(7, 1.2 + 0.25 * len(shown)), layout="constrained")[1]
    groups = shown["group"].unique().sort()
    for group in groups:
        rows, colour = shown.filter(pl.col("group") == group), f"C{(group - 1) % 10}"
        spans = rows.drop_nulls("low")
        ax.hlines(spans["row"], spans["low"], spans["high"], color=colour, alpha=0.45, linewidth=3)
        ax.plot(rows["score"], rows["row"], "o", color=colour, markersize=5, label=f"group {group}")
    if len(groups) > 1:
        ax.legend(title="Groups that never meet")
    # Matplotlib would otherwise read a name with dollar signs as a formula.
    labels = [inert(shortened(name)) for name in shown["item"].cast(pl.String)]
    ax.set_yticks(range(len(shown)), labels, parse_math=False, usetex=False)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.set_xlabel(_axis_label(scale, level, shown["low"].count() > 0))
    ax.set_title(posterior.method.name + (f": top {top} of {len(ranked):,}" if top < len(ranked) else ""))
    ax.grid(axis="x", alpha=0.3)
    return ax


def plot_history(
    posterior: Posterior, items: Iterable[object] | None, scale: Scale, level: float, ax: "Axes | None"
) -> "Axes":
    """Draw a line for each item, with its interval as a band."""
    shown = overall(table(posterior, View(top=_LEADERS)))["item"] if items is None else items
    tracks = history(posterior, shown, scale, level).partition_by("item")
    if len(tracks) > _MAX_TRACKS:
        raise PrefrankError(f"A plot of history is limited to {_MAX_TRACKS} items, not {len(tracks):,}.")
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot", "Plotting a history")
        ax = pyplot.subplots(figsize=_HISTORY_SIZE, layout="constrained")[1]
    lines: list[Any] = []
    for track in tracks:
        lines += ax.plot(track["time"].to_numpy(), track["score"], marker="o" if len(track) == 1 else "")
        time, low, high = track.drop_nulls("low").select("time", "low", "high")
        ax.fill_between(time.to_numpy(), low, high, color=lines[-1].get_color(), alpha=0.15, linewidth=0)
    for text in ax.legend(lines, [inert(shortened(str(track["item"][0]))) for track in tracks]).get_texts():
        text.set_parse_math(False)
    ax.set_ylabel(_axis_label(scale, level, any(track["low"].count() for track in tracks)))
    ax.grid(alpha=0.3)
    return ax


def save_history_plot(
    posterior: Posterior, items: Iterable[object] | None, scale: Scale, level: float, path: Path
) -> None:
    """Write the plot in the format that the path ends in."""
    figures = import_extra("matplotlib.figure", "plot", "Plotting a history")
    figure = figures.Figure(_HISTORY_SIZE, 150, layout="constrained")
    plot_history(posterior, items, scale, level, figure.subplots())
    with whole_file(path) as draft:
        figure.savefig(draft, format=path.suffix.lower()[1:])


def _axis_label(scale: Scale, level: float, has_intervals: bool) -> str:
    return _UNITS[scale] + f", with {100 * level:g}% intervals" * has_intervals
