"""The commands that run a server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prefrank import server
from prefrank.cli.arguments import parse_names
from prefrank.cli.labels import labels_in
from prefrank.cli.options import Labels
from prefrank.cli.reading import Reading

Host = Annotated[str, Option(metavar="ADDRESS", help="Listen here. 0.0.0.0 lets other machines in.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port, or 0 for any free one.")]
Rate = Annotated[
    float, Option(metavar="N", help="Requests a second from one address, after a burst of 10 N. 0: no limit.")
]
StudyPath = Annotated[
    Path, Argument(metavar="STUDY", help="The file that holds the study, such as study.db.")
]
Items = Annotated[
    str | None,
    Option(metavar="FILE", help="A folder of files, or a list: item, text, file, link, prompt, author."),
]
Question = Annotated[str | None, Option(metavar="TEXT", help="What the judges are asked.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")]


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


def serve(
    model: Annotated[Path, Argument(metavar="MODEL", help="A saved model. A replaced file is picked up.")],
    host: Host = server.HOST,
    port: Port = server.PORT,
    workers: Annotated[int, Option(metavar="N", help="Processes, each with its own copy of the model.")] = 1,
    rate: Rate = server.RATE,
    labels: Labels = None,
) -> None:
    """Put a saved model behind a JSON API. Other machines need the key in PREFRANK_KEY."""
    table = labels_in(labels, Reading())
    names = None if table is None else dict(table.select("item", "label").drop_nulls().iter_rows())
    server.serve(model, host=host, port=port, workers=workers, rate=rate, labels=names)
