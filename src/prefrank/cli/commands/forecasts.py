"""The commands that follow strength through time, and forecast games and seasons."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from prefrank.cli.options import (
    Fitting,
    Informing,
    Labels,
    Level,
    Newer,
    Reading,
    Report,
    Source,
    Title,
    Writing,
)
from prefrank.cli.outputs import check_title, checked_output, page_title, write_page
from prefrank.core.messages import PrefrankError, quoted

if TYPE_CHECKING:
    import polars as pl

    from prefrank.cli.models import ModelSource
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.leaderboard.fixtures import Purpose
    from prefrank.reading.builders.games import FixtureTable

_PICTURES = (".png", ".svg", ".pdf")


def history(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    item: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this item's history; may be repeated.")
    ] = None,
    scale: Annotated[Literal["logit", "elo"], Option(help="Log-odds, or Elo points.")] = "logit",
    level: Level = 0.95,
    new: Newer = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Also draw these items, or the five leaders.")
    ] = None,
) -> None:
    """Give each item's strength through time, with intervals."""
    from prefrank.cli.models import ModelSource
    from prefrank.leaderboard.answers.plot import save_history_plot

    output = checked_output(writing, source, new, report=plot)
    if plot is not None and plot.suffix.lower() not in _PICTURES:
        raise PrefrankError(f"End {quoted(plot)} in one of {', '.join(_PICTURES)}.")
    board = ModelSource(source, reading, fitting, new, default="dynamic").board()
    table = board.history(item or None, scale=scale, level=level)
    if plot is not None:
        save_history_plot(board.posterior, item or None, scale, level, plot)
    output.table([table])


def predict(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    informing: Informing,
    writing: Writing,
    fixtures: Annotated[
        str | None,
        Argument(metavar="[FIXTURES]", help="Games to come, or options; by default SOURCE's unplayed rows."),
    ] = None,
    new: Newer = None,
) -> None:
    """Give the chances of a win, a tie and a loss in games to come, or the shares of a line-up."""
    from prefrank.cli.models import ModelSource

    output = checked_output(writing, source, fixtures, new, *informing.files)
    given = ModelSource(source, reading, fitting, new, informing, has_fixtures=True)
    if fixtures is None:
        from prefrank.leaderboard.fixtures import forecasts_of

        board, unplayed = _board_and_fixtures(given, None, "forecast")
        table = forecasts_of(board.posterior, unplayed)
    else:
        table = _predicted(given, fixtures)
        given.check_columns()
    output.table([table])


def _predicted(given: "ModelSource", fixtures: str) -> "pl.DataFrame":
    """Ask a mixed logit if choices name their users, and otherwise a leaderboard."""
    evidence = None if given.is_saved else given.evidence(given.family or "leaderboard")
    is_survey = evidence is not None and evidence.kind == "choices" and evidence.users is not None
    is_plain = not (given.fitting.method or given.reading.by or given.informing)
    if given.family != "personal" and not (is_survey and is_plain):
        from prefrank.leaderboard.fixtures import predictions

        board = given.after(given.model("leaderboard", evidence), given.new)
        return predictions(board.posterior, fixtures, given.fixture_reader())
    from prefrank.numerics.threads import computing
    from prefrank.personal.utilities import shares_of

    if given.informing:
        raise PrefrankError("Here features and proxies are for a leaderboard. Leave them out.")
    ranker, threads = given.model("personal", evidence), given.fitting.threads
    if given.new is not None:
        ranker = ranker.updated(given.newer_rows(ranker), threads=threads)
    with computing(threads):
        return shares_of(ranker, fixtures, given.fixture_reader())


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

    from prefrank.cli.labels import LabelFile
    from prefrank.cli.models import ModelSource
    from prefrank.leaderboard.answers.seasons import League
    from prefrank.leaderboard.fixtures import simulated
    from prefrank.model_files import is_model

    output = checked_output(writing, source, fixtures, new, labels, *informing.files, report=report)
    check_title(title, report)
    if draws is not None and not knockout:
        raise PrefrankError("--draws is for a bracket. Add --knockout, or leave it out.")
    league = League(since, _points(points), level, chance_of_top, chance_of_bottom, places=report is not None)
    names, of_fit = LabelFile(labels, reading), replace(fitting, seed=None) if is_model(source) else fitting
    given = ModelSource(source, reading, of_fit, new, informing, has_fixtures=True)
    board, to_come = _board_and_fixtures(given, fixtures, "bracket" if knockout else "season")
    draws = (draws or "toss") if knockout else None
    table = simulated(board.posterior, to_come.each_once(), league, draws, runs, fitting.seed)
    if report is not None:
        from prefrank.report import simulation_page

        heading = page_title("Bracket" if knockout else "Season", source, title)
        page = simulation_page(table, title=heading, level=level, labels=names.table, warnings=board.warnings)
        write_page(report, page)
    output.table([names.added_to(table.drop(pl.selectors.starts_with("place_")))])


def _points(text: str) -> tuple[float, float, float]:
    try:
        win, draw, loss = map(float, text.split(","))
    except ValueError:
        raise PrefrankError(f"--points takes three numbers, such as 3,1,0, not {quoted(text)}.") from None
    return win, draw, loss


def _board_and_fixtures(
    given: "ModelSource", path: str | None, purpose: "Purpose"
) -> "tuple[Leaderboard, FixtureTable]":
    """Return a leaderboard and its games to come: a file of them, or else the latest file's unplayed rows."""
    from prefrank.leaderboard.fixtures import as_it_was_read, read_fixtures

    played, fixtures = None, None
    if not given.is_saved:
        played, fixtures = given.reader("leaderboard").with_unplayed(given.path)
    if purpose != "forecast" and played is not None and played.time is not None and not given.informing:
        given = replace(given, default="dynamic")
    board = given.model("leaderboard", played)
    if path is not None:
        board = given.after(board, given.new)
        fixtures = read_fixtures(board.posterior, path, given.fixture_reader(), purpose=purpose)
    elif given.new is not None:
        newer, fixtures = as_it_was_read(board.posterior, given.reader()).with_unplayed(given.new)
        board = given.after(board, newer)
    given.check_columns()
    if fixtures is None:
        raise PrefrankError(
            f"{given.new or given.path} has no rows without a result. Give the games to come as FIXTURES."
        )
    return board, fixtures
