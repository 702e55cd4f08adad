"""The command that has a program judge the entries."""

import inspect
from pathlib import Path
from typing import Annotated

from typer import Option

from prefrank.cli.arguments import checked_output
from prefrank.cli.commands import boards
from prefrank.cli.commands.sites import Encoding, Items, Question, StudyPath
from prefrank.cli.options import Fitting, Informing, Report, Writing, with_shared_options
from prefrank.cli.reading import Reading
from prefrank.core.messages import PrefrankError


@with_shared_options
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
    inspect.unwrap(boards.leaderboard)(str(study), Reading(), Fitting(), Informing(), writing, report=report)


def _template_in(path: str, encoding: str | None) -> str:
    from prefrank.reading.formats.sources import decoding, text_in

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise PrefrankError(f"Cannot read the template {path}: {error.strerror}. Check the path.") from error
    with decoding(path):
        return text_in(content, path, encoding)().read()
