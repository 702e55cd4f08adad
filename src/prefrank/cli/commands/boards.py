"""The commands that rank once for everybody, and that show what a leaderboard knows of judges and of time."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from prefrank.cli.arguments import check_level, checked_output, parse_anchor, parse_top
from prefrank.cli.boards import Newer, board_and_fixtures, board_in
from prefrank.cli.commands.surveys import predicted, predictor_in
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
from prefrank.cli.reading import Reading, reader_for, two_files
from prefrank.core.messages import PrefrankError, note, quoted

_PICTURES = (".png", ".svg", ".pdf")


@with_shared_options
def leaderboard(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    informing: Informing,
    writing: Writing,
    scale: Annotated[
        Literal["logit", "elo", "share"], Option(help="Log-odds, Elo points, or shares of 1.")
    ] = "logit",
    anchor: Annotated[str | None, Option(metavar="ITEM=VALUE", help="Hold one item at a value.")] = None,
    level: Level = 0.95,
    top: Annotated[str, Option(metavar="N|all", help="Show only the leading items.")] = "all",
    min_games: Annotated[
        float | None, Option(metavar="N", min=0, help="Show only the items with this many games.")
    ] = None,
    active_since: Annotated[
        str | None, Option(metavar="DATE", help="Show only the items that have played since then.")
    ] = None,
    chance_of_top: Annotated[
        int | None, Option(metavar="K", min=1, help="Add each item's chance of being among the K best.")
    ] = None,
    price: Annotated[
        str | None, Option(metavar="NAME", help="Give each effect in the units of this covariate too.")
    ] = None,
    new: Newer = None,
    labels: Labels = None,
    title: Title = None,
    report: Report = None,
) -> None:
    """Rank the items once for everybody, with intervals."""
    from prefrank.leaderboard.answers.display import narrowed
    from prefrank.leaderboard.answers.findings import findings, reliability, reliability_in_words
    from prefrank.leaderboard.answers.table import View
    from prefrank.writing.display import fits_terminal

    output = checked_output(writing, source, new, labels, *informing.files, report=report)
    view: dict[str, Any] = {"scale": scale, "anchor": None if anchor is None else parse_anchor(anchor)}
    view |= {"level": level, "top": parse_top(top), "min_games": min_games, "active_since": active_since}
    check_level(level)
    names = labels_in(labels, reading)
    board = board_in(source, reading, fitting, new, informing)
    table, effects = board.table(**view, chance_of_top=chance_of_top), board.effects(level=level, price=price)
    table = with_labels(table, names, board.posterior.items.values, labels)
    for text in findings(board.posterior):
        note(text)
    among_shown = reliability(board.posterior, View(**view))
    if among_shown is not None and abs(among_shown - (board.reliability or 0)) > 0.01:
        note(
            f"Among the items shown, the reliability is {among_shown:.2f}: "
            f"{reliability_in_words(among_shown)}."
        )
    if report is not None:
        from prefrank.report import leaderboard_page

        heading = page_title("Leaderboard", source, title)
        write_page(
            report, leaderboard_page(board, title=heading, labels=names, chance_of_top=chance_of_top, **view)
        )
    if output.format == "json":
        facts = {"warnings": board.warnings, "reliability": board.reliability, "prior": board.prior}
        circles = {"circles": board.circles()} if board.verdict else {}
        proxy = {} if board.proxy is None else {"proxy": asdict(board.proxy)}
        output.document({"items": table, "effects": effects} | facts | circles | proxy)
    elif not len(board.posterior.items):
        output.table([effects])
    elif output.format == "table":
        cramped = output.is_terminal and not fits_terminal(table)
        output.page(title or "", narrowed(table) if cramped else table, effects, board.circles())
    else:
        for effect in effects.iter_rows(named=True):
            note(_effect_in_words(effect))
        output.table([table])


def _effect_in_words(effect: dict[str, Any]) -> str:
    from prefrank.writing.display import decimals

    said = {key: decimals(value) if isinstance(value, float) else value for key, value in effect.items()}
    text = "Effect {name}" + " in {category}" * (effect.get("category") is not None) + ": {estimate}"
    text += ", se {se}, interval {low} to {high}" * (effect["se"] is not None)
    text += "; willingness to pay {wtp} ({wtp_low} to {wtp_high})" * (effect.get("wtp") is not None)
    return f"{text}.".format_map(said)


@with_shared_options
def judges(source: Source, reading: Reading, fitting: Fitting, writing: Writing) -> None:
    """Show how far each judge agrees with the others."""
    output = checked_output(writing, source)
    output.table([board_in(source, reading, fitting).judges()])


@with_shared_options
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
    from prefrank.model_files import is_model

    output = checked_output(writing, source, fixtures, new, *informing.files)
    if fixtures is None:
        from prefrank.leaderboard.fixtures import forecasts_of

        board, unplayed = board_and_fixtures(source, None, reading, fitting, new, informing)
        output.table([forecasts_of(board.posterior, unplayed)])
        return
    of_fixtures = Reading(reading.column, dates=reading.dates, by=reading.by, encoding=reading.encoding)
    with two_files(reading):
        # For a saved model, the options that say how to read a table can only mean the fixtures.
        reads_games = new is not None or not is_model(source)
        of_games = reading if reads_games else replace(reading, column=None, dates=None, by=None)
        model = predictor_in(source, of_games, fitting, new, informing)
        table = predicted(model, fixtures, reader_for(of_fixtures), fitting.threads)
    output.table([table])


@with_shared_options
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
    from prefrank.leaderboard.answers.plot import save_history_plot

    output = checked_output(writing, source, new, report=plot)
    check_level(level)
    if plot is not None and plot.suffix.lower() not in _PICTURES:
        raise PrefrankError(f"End {quoted(plot)} in one of {', '.join(_PICTURES)}.")
    board = board_in(source, reading, fitting, new, default="dynamic")
    table = board.history(item or None, scale=scale, level=level)
    if plot is not None:
        save_history_plot(board.posterior, item or None, scale, level, plot)
    output.table([table])
