"""The command that plays the rest of a season, or a bracket."""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Argument, Option

from prefrank.cli.arguments import check_level, checked_output
from prefrank.cli.boards import Newer, board_and_fixtures
from prefrank.cli.labels import labels_in, with_labels
from prefrank.cli.options import (
    Fitting,
    Informing,
    Labels,
    Level,
    Report,
    Source,
    Writing,
    with_shared_options,
)
from prefrank.cli.pages import Title, page_title, write_page
from prefrank.cli.reading import Reading
from prefrank.core.messages import PrefrankError, quoted


@with_shared_options
def simulate(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    informing: Informing,
    writing: Writing,
    fixtures: Annotated[
        str | None,
        Argument(metavar="[FIXTURES]", help="The games to come; by default SOURCE's unplayed rows."),
    ] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="When the season began.")] = None,
    points: Annotated[str, Option(metavar="W,D,L", help="For a win, a draw and a loss.")] = "3,1,0",
    level: Level = 0.95,
    chance_of_top: Annotated[
        int | None, Option(metavar="K", min=1, help="Add the chance of ending among the K best.")
    ] = None,
    chance_of_bottom: Annotated[
        int | None, Option(metavar="K", min=1, help="Add the chance of ending among the K last.")
    ] = None,
    knockout: Annotated[
        bool, Option("--knockout", help="FIXTURES is a bracket's first round, in order.")
    ] = False,
    draws: Annotated[
        Literal["toss", "replay"] | None, Option(help="How a bracket settles a draw (default toss).")
    ] = None,
    runs: Annotated[int, Option(metavar="N", min=1, help="How many times to play.")] = 10_000,
    new: Newer = None,
    labels: Labels = None,
    title: Title = None,
    report: Report = None,
) -> None:
    """Say how a season or a knockout bracket will end."""
    import polars as pl

    from prefrank.leaderboard.answers.seasons import League
    from prefrank.leaderboard.fixtures import simulated
    from prefrank.model_files import is_model

    output = checked_output(writing, source, fixtures, new, labels, *informing.files, report=report)
    check_level(level)
    if draws is not None and not knockout:
        raise PrefrankError("--draws is for a bracket. Add --knockout, or leave it out.")
    league = League(since, _points(points), level, chance_of_top, chance_of_bottom, places=report is not None)
    names, of_fit = labels_in(labels, reading), replace(fitting, seed=None) if is_model(source) else fitting
    board, (games, _) = board_and_fixtures(
        source, fixtures, reading, of_fit, new, informing, purpose="bracket" if knockout else "season"
    )
    table = simulated(
        board.posterior, games, league, (draws or "toss") if knockout else None, runs, fitting.seed
    )
    if report is not None:
        from prefrank.report import simulation_page

        heading = page_title("Bracket" if knockout else "Season", source, title)
        write_page(
            report, simulation_page(table, title=heading, level=level, labels=names, warnings=board.warnings)
        )
    output.table([with_labels(table.drop(pl.selectors.starts_with("place_")), names, None, labels)])


def _points(text: str) -> tuple[float, float, float]:
    try:
        win, draw, loss = map(float, text.split(","))
    except ValueError:
        raise PrefrankError(f"--points takes three numbers, such as 3,1,0, not {quoted(text)}.") from None
    return win, draw, loss
