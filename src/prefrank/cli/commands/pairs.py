"""The commands about pairs of items: how one stands, and which to ask about."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from prefrank.cli.arguments import check_level, checked_output, parse_names
from prefrank.cli.boards import UNINFORMED, board_in, board_of
from prefrank.cli.labels import label_of, labels_in, relabelled, with_labels
from prefrank.cli.options import Fitting, Informing, Labels, Level, Source, Writing, with_shared_options
from prefrank.cli.reading import Reading, newcomers_in, reader_for, two_files
from prefrank.core.messages import PrefrankError, quoted, warn

if TYPE_CHECKING:
    import polars as pl

_UNMET = 3
_OF_A_MATCHUP = ("a", "b", "probability", "tie", "gap", "se", "low", "high", "explanation")
_OF_A_PREFERENCE = ("user", "a", "b", "probability", "preferred", "calibrated", "explanation")

New = Annotated[
    str | None,
    Option(metavar="FILE", help="Evidence that is taken without a refit: a new user's, or newer games."),
]


@with_shared_options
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

    output = checked_output(writing, source, new, labels, *informing.files)
    check_level(level)
    names = labels_in(labels, reading)
    is_met = True
    if user is None and not _is_personal(source, fitting, new):
        board = board_in(source, reading, fitting, new, informing)
        matchup = board.compare(a, b, level=level, advantage=advantage, category=category)
        facts, reasons = {key: getattr(matchup, key) for key in _OF_A_MATCHUP}, pl.DataFrame()
        facts |= {} if matchup.mean_a is None else {"mean_a": matchup.mean_a, "mean_b": matchup.mean_b}
        is_met = require is None or matchup.meets(require)
        sentence = relabelled(matchup.explanation, names, (a, b))
    elif advantage or category is not None or require is not None or informing != UNINFORMED:
        raise PrefrankError(
            "--advantage, --category, --require, features and proxies are for a leaderboard. Leave them out, "
            "or --user."
        )
    else:
        ranker, asked = _ranker_and_user(source, reading, fitting, new, user)
        answer = ranker.compare(a, b, user=asked)
        facts, reasons = {key: getattr(answer, key) for key in _OF_A_PREFERENCE}, answer.reasons
        sentence = replace(answer, a=label_of(names, a), b=label_of(names, b)).summary
        reasons = with_labels(reasons, names, ranker.items, labels) if "item" in reasons.columns else reasons
    if names is not None:
        facts |= {"label_a": label_of(names, a), "label_b": label_of(names, b)}
    if output.format == "json":
        output.document(facts | ({"reasons": reasons} if "user" in facts else {}))
    elif output.format == "table":
        output.page(sentence, reasons)
    else:
        row = pl.DataFrame([facts])
        output.table([row if reasons.is_empty() else row.join(reasons, how="cross", maintain_order="right")])
    if not is_met:
        warn(
            f"{quoted(a)} is {'not clearly ahead of' if require == 'ahead' else 'clearly behind'} "
            f"{quoted(b)}."
        )
        raise Exit(_UNMET)


@with_shared_options
def next_pairs(
    reading: Reading,
    fitting: Fitting,
    informing: Informing,
    writing: Writing,
    source: Annotated[
        str | None, Argument(metavar="[SOURCE]", help="The evidence so far, - for stdin, or a saved model.")
    ] = None,
    pairs: Annotated[int, Option(min=1, help="How many comparisons, or questions, to propose.")] = 10,
    top: Annotated[int | None, Option(min=1, help="Settle only this many leading places.")] = None,
    new_item: Annotated[
        list[str] | None, Option(metavar="ID", help="An item with no games yet; may be repeated.")
    ] = None,
    items: Annotated[str | None, Option(metavar="FILE", help="The entries to pair, new or not.")] = None,
    judges: Annotated[str | None, Option(metavar="A,B,…", help="Deal the pairs out to these judges.")] = None,
    user: Annotated[str | None, Option(metavar="ID", help="What to ask this one person instead.")] = None,
    new: New = None,
    labels: Labels = None,
) -> None:
    """List the comparisons that are most worth collecting."""
    from prefrank.leaderboard.asking import pairs_after
    from prefrank.reading.builders.side_files import read_entries

    output = checked_output(writing, source, items, new, labels, *informing.files)
    entries = None if items is None else read_entries(items, reading.encoding, reading.skip_bad_rows)
    names = labels_in(labels, reading)
    if user is None:
        request: dict[str, Any] = {
            "top": top,
            "new_items": new_item or (),
            "items": entries,
            "seed": fitting.seed or 0,
        }
        board, pending = _collected(source, reading, fitting, new, informing)
        table = pairs_after(
            board, pending, pairs, judges=None if judges is None else parse_names(judges), **request
        )
    elif source is None or top is not None or new_item or judges is not None or informing != UNINFORMED:
        raise PrefrankError(
            "--user needs a SOURCE, and takes no --top, --new-item, --judges, features or proxy."
        )
    else:
        ranker, asked = _ranker_and_user(source, reading, fitting, new, user)
        table = ranker.next_questions(asked, pairs, candidates=entries)
    output.table([with_labels(table, names, None, labels)])


def _collected(
    source: str | None, reading: Reading, fitting: Fitting, new: str | None, informing: Informing
) -> "tuple[Any, pl.DataFrame | None]":
    """Return the leaderboard so far, and the pairs that still await a result."""
    from prefrank.model_files import is_model

    if source is not None and (is_model(source) or new is not None):
        return board_in(source, reading, replace(fitting, seed=None), new, informing), None
    evidence, pending = (
        (None, None) if source is None else reader_for(reading, "leaderboard").with_pending(source)
    )
    if evidence is None and informing != UNINFORMED:
        raise PrefrankError(
            "Features and proxies are weighed against votes, and there are none yet. Leave them out."
        )
    return None if evidence is None else board_of(evidence, reading, fitting, informing), pending


def _is_personal(source: str, fitting: Fitting, new: str | None) -> bool:
    """Without a user, ``--new`` is one person's evidence, unless a leaderboard takes it as newer games."""
    from prefrank.core.methods import METHODS
    from prefrank.model_files import is_model, load

    if new is None:
        return False
    name = load(source).method.name if is_model(source) else (fitting.method or [""])[0]
    return name not in METHODS or METHODS[name].family == "personal"


def _ranker_and_user(
    source: str, reading: Reading, fitting: Fitting, new: str | None, user: str | None
) -> tuple[Any, object]:
    from prefrank.cli.models import model_in

    with two_files(reading, active=new is not None):
        ranker = model_in(source, "personal", reading, fitting, reads_more=new is not None)
        newcomers = None if new is None else newcomers_in(new, reading, ranker)
    if newcomers is not None:
        ranker = ranker.for_new_users(newcomers, threads=fitting.threads)
    if user is None and len(ranker.users) > 1:
        raise PrefrankError(f"{new} holds {len(ranker.users):,} users. Name one with --user.")
    return ranker, ranker.users[0] if user is None else user
