"""The commands that rank once for everybody."""

from typing import Annotated, Literal

from typer import Option

from prefrank.cli.arguments import check_level, checked_output, parse_anchor
from prefrank.cli.options import Fitting, Level, Report, Source, Writing, with_shared_options
from prefrank.cli.pages import page_title, write_page
from prefrank.cli.reading import Reading
from prefrank.core.messages import note


@with_shared_options
def leaderboard(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    scale: Annotated[
        Literal["logit", "elo", "share"], Option(help="Log-odds, Elo points, or shares of 1.")
    ] = "logit",
    anchor: Annotated[str | None, Option(metavar="ITEM=VALUE", help="Hold one item at a value.")] = None,
    level: Level = 0.95,
    report: Report = None,
) -> None:
    """Rank the items once for everybody, with intervals."""
    from prefrank.cli.models import model_in
    from prefrank.leaderboard.result.display import narrowed
    from prefrank.writing.display import decimals, fits_terminal

    output = checked_output(writing, source, report=report)
    held = None if anchor is None else parse_anchor(anchor)
    check_level(level)
    board = model_in(source, "leaderboard", reading, fitting)
    table, effects = board.table(scale=scale, anchor=held, level=level), board.effects(level=level)
    if report is not None:
        from prefrank.report import leaderboard_page

        write_page(
            report,
            leaderboard_page(
                board, title=page_title("Leaderboard", source), scale=scale, anchor=held, level=level
            ),
        )
    if output.format == "json":
        circles = {"circles": board.circles()} if board.verdict else {}
        output.document({"items": table, "effects": effects, "warnings": board.warnings} | circles)
    elif output.format == "table":
        cramped = output.is_terminal and not fits_terminal(table)
        output.page(narrowed(table) if cramped else table, effects, board.circles())
    else:
        for name, *numbers in effects.iter_rows():
            note("Effect {}: {}, se {}, interval {} to {}.".format(name, *map(decimals, numbers)))
        output.table([table])
