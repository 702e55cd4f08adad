"""The page of a leaderboard."""

from dataclasses import asdict, replace
from typing import Any

import polars as pl

from prefrank.leaderboard.answers import findings
from prefrank.leaderboard.answers.categories import Categories
from prefrank.leaderboard.answers.scales import Scale
from prefrank.leaderboard.answers.table import View, overall
from prefrank.leaderboard.answers.table import table as table_of
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.terms.rows import ADVANTAGE
from prefrank.numerics.threads import computing
from prefrank.report import breakdowns
from prefrank.report.axis import Axis
from prefrank.report.effects import chances_with_a_lead, drawn_attributes, effect_rows
from prefrank.report.leaders import leads, places
from prefrank.report.matchups import chance_model
from prefrank.report.pairs import calibration, leaders_grid, met_pairs, pair_rows
from prefrank.report.render import Names, render

MAX_ITEMS = 20_000
MAX_JUDGES = 1_000
_NUMBERS = {"logit": "{:z.3f}", "elo": "{:z.0f}", "share": "{:#.3g}"}


def leaderboard_page(
    board: Leaderboard,
    *,
    title: str = "Leaderboard",
    scale: Scale = "logit",
    anchor: tuple[object, float] | None = None,
    level: float = 0.95,
    top: int | None = None,
    min_games: float | None = None,
    active_since: object = None,
    chance_of_top: int | None = None,
    labels: Any = None,
) -> str:
    """Write a leaderboard as a page.

    Args:
        board: The fitted leaderboard.
        title: The page's heading.
        scale: As for ``Leaderboard.table``.
        anchor: Likewise.
        level: The level of the intervals.
        top: Show only this many leading items.
        min_games: Show only the items with at least this many games.
        active_since: Show only the items that played on or after this date.
        chance_of_top: Add each item's chance of being among this many best.
        labels: A mapping from items to the names to show for them.

    Returns:
        One self-contained HTML page.
    """
    view = View(scale, anchor, level, top, min_games, active_since, chance_of_top)
    posterior, origin = board.posterior, board.posterior.record.origin
    with computing():
        everything = table_of(posterior, replace(view, top=None))
        eligible = overall(everything)
        table = eligible.head(min(top or MAX_ITEMS, MAX_ITEMS))
        model = chance_model(posterior, table)
        found_leads = leads(board, eligible.filter(pl.col("group").is_in(table["group"].implode())), view)
    drawn = table.drop_nulls("score").select("score", pl.col("low", "high").fill_null(pl.col("score")))
    axis, reliability = Axis.around(*drawn.to_numpy().T), findings.reliability(posterior, view)
    category_leaders = breakdowns.category_leaders(everything)
    # A race has no judge, though the fit measures how far each one departs from the others.
    has_judges = posterior.record.judges is not None and origin.unit != "race"
    judges = board.judges().sort(pl.col("note") == "", maintain_order=True) if has_judges else pl.DataFrame()
    tracks, effects = breakdowns.tracks(board, table, scale, level), effect_rows(board, level)
    return render(
        "leaderboard.html",
        ("search", "table", *["history"] * bool(tracks), *["chance"] * bool(model)),
        title=title,
        board=board,
        view=view,
        origin=origin,
        name=Names(labels),
        settings=[
            f"{key}={value}".lower() for key, value in asdict(board.method).items() if value is not None
        ],
        warnings=[*origin.warnings, *board.warnings],
        level=f"{100 * level:g}%",
        number=_NUMBERS[scale].format,
        item_count=len(posterior.items),
        eligible_count=len(eligible),
        group_count=table["group"].n_unique() - (table["group"].null_count() > 0),
        has_intervals=table["low"].is_not_null().any(),
        follows_time=posterior.timeline is not None,
        has_ties=posterior.ties.model != "half" or posterior.ties.value > 0,
        plays=origin.unit in ("game", "race"),
        has_advantage=ADVANTAGE in posterior.terms.effects,
        leads=found_leads,
        reliability=reliability,
        trust=None if reliability is None else findings.reliability_in_words(reliability),
        advice=findings.whether_to_go_on(posterior, reliability),
        lead_chances=chances_with_a_lead(board, scale),
        span=axis,
        rows=[
            row | {"place": place, "mark": axis.mark(row["low"], row["score"], row["high"])}
            for row, place in zip(table.iter_rows(named=True), places(board, eligible), strict=False)
        ],
        tracks=tracks,
        category_leaders=category_leaders,
        categories=[leader["category"] for leader in category_leaders],
        category_count=len(posterior.terms.categories or ()),
        category_rows=breakdowns.side_by_side(everything, table, category_leaders),
        differences=[] if posterior.cells is None else Categories(posterior).differences(level),
        judges=judges.head(MAX_JUDGES).to_dicts(),
        judge_count=len(judges),
        chance_model=model,
        attributes=drawn_attributes(board, effects),
        effects=effects,
        circles=board.circles().to_dicts(),
        **_head_to_head(board, table, top is not None or len(eligible) < len(posterior.items)),
    )


def _head_to_head(board: Leaderboard, table: pl.DataFrame, is_narrowed: bool) -> dict[str, Any]:
    pairs, shown = met_pairs(board), table["item"].cast(pl.String).implode()
    listed = pairs.filter(pl.col("a").is_in(shown), pl.col("b").is_in(shown)) if is_narrowed else pairs
    record = board.posterior.record
    return {
        "grid": leaders_grid(board, table, pairs),
        "pairs": pair_rows(listed),
        "pair_count": len(listed),
        "pair_unit": record.origin.unit if record.origin.unit in ("game", "vote") else "comparison",
        "paired_items": None if record.pairs.complete else pl.concat([pairs["a"], pairs["b"]]).n_unique(),
        "calibration": calibration(pairs),
        "fades": getattr(board.method, "half_life", None) is not None,
    }
