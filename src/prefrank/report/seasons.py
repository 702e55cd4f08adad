"""The page of a simulated season or bracket."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.report.render import Names, render

_MAX_DRAWN_PLACES = 100


def simulation_page(
    table: pl.DataFrame,
    *,
    title: str = "Season",
    level: float = 0.95,
    labels: Any = None,
    warnings: Sequence[str] = (),
) -> str:
    """Write a simulation as a page, with each side's chance of each final place or of each round.

    Args:
        table: What ``Leaderboard.simulate`` returned, with ``places=True`` for a league.
        title: The page's heading.
        level: The level that the table's intervals have.
        labels: A mapping from items to the names to show for them.
        warnings: What a reader should keep in mind, such as the leaderboard's own warnings.

    Returns:
        One self-contained HTML page.
    """
    columns = table.columns if isinstance(table, pl.DataFrame) else []
    is_league = "points" in columns
    if "first" not in columns or (is_league and "place_1" not in columns):
        raise PrefrankError("Give the table that simulate returns, with places=True for a league.")
    if is_league:
        heads = {f"place_{place}": str(place) for place in range(1, min(len(table), _MAX_DRAWN_PLACES) + 1)}
    else:
        heads = {name: name.replace("_of_", " of ").replace("_", "-").capitalize() for name in columns[1:]}
    return render(
        "simulation.html",
        (),
        title=title,
        warnings=warnings,
        name=Names(labels),
        level=f"{100 * level:g}%",
        is_league=is_league,
        heads=heads,
        rows=table.to_dicts(),
        favourites=table.sort("first", descending=True, maintain_order=True).head(3).to_dicts(),
        chance=_chance,
    )


def _chance(share: float) -> str:
    """No run may have shown a thing that can still happen, so nothing is called certain or impossible."""
    return "<1" if share < 0.005 else ">99" if share > 0.995 else f"{100 * share:.0f}"
