"""The commands that make a leaderboard, and say how one pair or one judge stands."""

import math
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from prefrank.cli.options import (
    Fitting,
    Informing,
    Labels,
    Level,
    New,
    Newer,
    Reading,
    Report,
    Source,
    Title,
    Writing,
    parse_top,
)
from prefrank.cli.outputs import check_title, checked_output, page_title, write_page
from prefrank.core.messages import PrefrankError, note, quoted, warn

_UNMET = 3
_OF_A_MATCHUP = ("a", "b", "probability", "tie", "gap", "se", "low", "high", "explanation")
_OF_A_PREFERENCE = ("user", "a", "b", "probability", "preferred", "calibrated", "explanation")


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
    from prefrank.cli.labels import LabelFile
    from prefrank.cli.models import ModelSource
    from prefrank.leaderboard.answers.display import narrowed
    from prefrank.leaderboard.answers.findings import findings, reliability, reliability_in_words
    from prefrank.leaderboard.answers.table import View
    from prefrank.writing.display import fits_terminal

    output = checked_output(writing, source, new, labels, *informing.files, report=report)
    if output.format != "table":
        check_title(title, report)
    view: dict[str, Any] = {"scale": scale, "anchor": None if anchor is None else _anchor(anchor)}
    view |= {"level": level, "top": parse_top(top), "min_games": min_games, "active_since": active_since}
    names = LabelFile(labels, reading)
    board = ModelSource(source, reading, fitting, new, informing).board()
    table, effects = board.table(**view, chance_of_top=chance_of_top), board.effects(level=level, price=price)
    if not len(board.posterior.items) and (chance_of_top or View(**view) != View(level=level)):
        warn("These options have only attributes, so the options for a table of items are not used.")
    table = names.added_to(table, board.posterior.items.values)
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
        page = leaderboard_page(board, title=heading, labels=names.table, chance_of_top=chance_of_top, **view)
        write_page(report, page)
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


def _anchor(text: str) -> tuple[str, float]:
    """Split ITEM=VALUE. The item may itself hold an equals sign."""
    item, _, value = text.rpartition("=")
    try:
        if item and math.isfinite(float(value)):
            return item, float(value)
    except ValueError:
        pass
    raise PrefrankError(f"--anchor takes ITEM=VALUE with a number, not {quoted(text)}.")


def _effect_in_words(effect: dict[str, Any]) -> str:
    from prefrank.writing.display import decimals

    said = {key: decimals(value) if isinstance(value, float) else value for key, value in effect.items()}
    text = "Effect {name}" + " in {category}" * (effect.get("category") is not None) + ": {estimate}"
    text += ", se {se}, interval {low} to {high}" * (effect["se"] is not None)
    text += "; willingness to pay {wtp} ({wtp_low} to {wtp_high})" * (effect.get("wtp") is not None)
    return f"{text}.".format_map(said)


def compare(
    source: Source,
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    reading: Reading,
    fitting: Fitting,
    informing: Informing,
    writing: Writing,
    user: Annotated[str | None, Option(metavar="ID", help="Ask about one user, not everybody.")] = None,
    advantage: Annotated[bool, Option("--advantage", help="Give A the first side's advantage.")] = False,
    category: Annotated[str | None, Option(metavar="NAME", help="Compare within a category of --by.")] = None,
    require: Annotated[
        Literal["ahead", "not-behind"] | None,
        Option(help="Exit with 3 unless A is clearly ahead; or if it is clearly behind."),
    ] = None,
    level: Level = 0.95,
    new: New = None,
    labels: Labels = None,
) -> None:
    """Give the chance that A is preferred to B, and why."""
    import polars as pl

    from prefrank.cli.labels import LabelFile
    from prefrank.cli.models import ModelSource

    output = checked_output(writing, source, new, labels, *informing.files)
    names, given = LabelFile(labels, reading), ModelSource(source, reading, fitting, new, informing)
    is_met = True
    # Without a user, --new is one person's evidence, unless a leaderboard takes it as newer games.
    if user is None and (new is None or given.family == "leaderboard"):
        matchup = given.board().compare(a, b, level=level, advantage=advantage, category=category)
        facts, reasons = {key: getattr(matchup, key) for key in _OF_A_MATCHUP}, pl.DataFrame()
        facts |= {} if matchup.mean_a is None else {"mean_a": matchup.mean_a, "mean_b": matchup.mean_b}
        is_met = require is None or matchup.meets(require)
        sentence = names.put_into(matchup.explanation, a, b)
    elif advantage or category is not None or require is not None or level != 0.95 or informing:
        raise PrefrankError(
            "--advantage, --category, --require, --level, features and proxies are for a leaderboard. Leave "
            "them out, or --user."
        )
    else:
        ranker, asked = given.ranker_and_user(given.model("personal"), user)
        answer = ranker.compare(a, b, user=asked)
        facts, reasons = {key: getattr(answer, key) for key in _OF_A_PREFERENCE}, answer.reasons
        sentence = replace(answer, a=names.of(a), b=names.of(b)).summary
        reasons = names.added_to(reasons, ranker.items) if "item" in reasons.columns else reasons
    if labels is not None:
        facts |= {"label_a": names.of(a), "label_b": names.of(b)}
    if output.format == "json":
        output.document(facts | ({"reasons": reasons} if "user" in facts else {}))
    elif output.format == "table":
        output.page(sentence, reasons)
    else:
        row = pl.DataFrame([facts])
        output.table([row if reasons.is_empty() else row.join(reasons, how="cross", maintain_order="right")])
    if not is_met:
        standing = "not clearly ahead of" if require == "ahead" else "clearly behind"
        warn(f"{quoted(a)} is {standing} {quoted(b)}.")
        raise Exit(_UNMET)


def judges(source: Source, reading: Reading, fitting: Fitting, writing: Writing) -> None:
    """Show how far each judge agrees with the others."""
    from prefrank.cli.models import ModelSource

    output = checked_output(writing, source)
    output.table([ModelSource(source, reading, fitting).board().judges()])
