"""The commands that collect votes: which pairs to ask about, and who judges them."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prefrank import server
from prefrank.cli.commands.boards import leaderboard
from prefrank.cli.options import (
    Encoding,
    Fitting,
    Host,
    Informing,
    Labels,
    New,
    Port,
    Rate,
    Reading,
    Report,
    Writing,
    parse_names,
)
from prefrank.cli.outputs import checked_output
from prefrank.core.messages import PrefrankError

if TYPE_CHECKING:
    import polars as pl

    from prefrank.cli.models import ModelSource

StudyPath = Annotated[
    Path, Argument(metavar="STUDY", help="The file that holds the study, such as study.db.")
]
Items = Annotated[
    str | None,
    Option(metavar="FILE", help="A folder of files, or a list: item, text, file, link, prompt, author."),
]
Question = Annotated[str | None, Option(metavar="TEXT", help="What the judges are asked.")]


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
    from prefrank.cli.labels import LabelFile
    from prefrank.cli.models import ModelSource
    from prefrank.leaderboard.answers.next_pairs import choose_pairs
    from prefrank.reading.builders.side_files import read_entries

    output = checked_output(writing, source, items, new, labels, *informing.files)
    is_read = reading != reading.only("encoding", "skip_bad_rows")
    if source is None and (is_read or fitting.method or fitting.settings or new):
        raise PrefrankError("Without a SOURCE nothing is read or fitted, so leave out the options for that.")
    entries = None if items is None else read_entries(items, reading.encoding, reading.skip_bad_rows)
    names = LabelFile(labels, reading)
    given = None if source is None else ModelSource(source, reading, fitting, new, informing)
    if user is None:
        board, pending = _collected(given, informing)
        request: dict[str, Any] = {"top": top, "new_items": new_item or (), "items": entries}
        dealt_to = None if judges is None else parse_names(judges)
        posterior = None if board is None else board.posterior
        table = choose_pairs(
            posterior, pairs, pending=pending, judges=dealt_to, seed=fitting.seed or 0, **request
        )
    elif given is None or top is not None or new_item or judges is not None or informing:
        raise PrefrankError(
            "--user needs a SOURCE, and takes no --top, --new-item, --judges, features or proxy."
        )
    else:
        from prefrank.numerics.threads import computing
        from prefrank.personal.asking import questions_for

        fitted = given.model("personal")
        ranker, asked = given.ranker_and_user(fitted, user)
        with computing():
            table = questions_for(ranker, asked, pairs, entries, fitted.history)
    output.table([names.added_to(table)])


def _collected(given: "ModelSource | None", informing: Informing) -> "tuple[Any, pl.DataFrame | None]":
    """Return the leaderboard so far, and the pairs that still await a result."""
    pending = None
    if given is not None:
        if given.is_saved or given.new is not None:
            return replace(given, fitting=replace(given.fitting, seed=None)).board(), None
        evidence, pending = given.reader("leaderboard").with_pending(given.path)
        if evidence is not None:
            return given.fitted(evidence, "leaderboard"), pending
    if informing:
        raise PrefrankError(
            "Features and proxies are weighed against votes, and there are none yet. Leave them out."
        )
    return None, pending


def collect(
    study: StudyPath,
    items: Items = None,
    judges: Annotated[list[str] | None, Option(metavar="A,B,…", help="Who gets a private link.")] = None,
    open: Annotated[
        bool, Option("--open", help="Add one link for a crowd; each browser is a judge.")
    ] = False,
    question: Question = None,
    blind: Annotated[bool | None, Option("--blind/--no-blind", help="Hide the entries' names.")] = None,
    target: Annotated[int | None, Option(metavar="N", help="Votes to ask of each judge.")] = None,
    encoding: Encoding = None,
    host: Host = server.HOST,
    port: Port = server.PORT,
    url: Annotated[
        str | None, Option(metavar="ADDRESS", help="The site's public address, behind a proxy.")
    ] = None,
    rate: Rate = server.RATE,
) -> None:
    """Run a site where judges vote on pairs. The same command resumes it."""
    server.collect(
        study,
        items=items,
        judges=parse_names(",".join(judges or ())),
        open=open,
        question=question,
        blind=blind,
        target=target,
        encoding=encoding,
        host=host,
        port=port,
        url=url,
        rate=rate,
    )


def ask(
    study: StudyPath,
    writing: Writing,
    command: Annotated[
        str, Option(metavar="CMD", help="It reads two entries on stdin, and ends its reply with A, B or tie.")
    ],
    items: Items = None,
    name: Annotated[str, Option("--name", metavar="NAME", help="The judge's name in the study.")] = "machine",
    question: Question = None,
    template: Annotated[
        str | None, Option(metavar="FILE", help="The text to send, with {a}, {b}, {question} and {prompt}.")
    ] = None,
    budget: Annotated[
        int | None, Option(metavar="N", help="The most calls in all. Default: 20 an entry, or 200 a model.")
    ] = None,
    parallel: Annotated[int, Option(metavar="N", help="Calls to run at once.")] = 1,
    timeout: Annotated[float, Option(metavar="SECONDS", help="When a call counts as failed.")] = 600,
    encoding: Encoding = None,
    seed: Annotated[int, Option(min=0, help="Seed of the choice of pairs.")] = 0,
    report: Report = None,
) -> None:
    """Have a program, such as a language model, judge pairs. The same command resumes it."""
    from prefrank.collecting.ask import have_judged

    checked_output(writing, str(study), items, template, report=report)
    text = None if template is None else _template_in(template, encoding)
    settings = {"budget": budget, "parallel": parallel, "timeout": timeout, "seed": seed}
    have_judged(study, items, command, name, question, text, encoding, **settings)
    leaderboard(str(study), Reading(), Fitting(), Informing(), writing, report=report)


def _template_in(path: str, encoding: str | None) -> str:
    from prefrank.reading.formats.sources import decoding, text_in

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise PrefrankError(f"Cannot read the template {path}: {error.strerror}. Check the path.") from error
    with decoding(path):
        return text_in(content, path, encoding)().read()
