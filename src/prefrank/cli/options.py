"""The options that several commands share, declared once and handed to each command as one object."""

import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from prefrank.cli.reading import Reading

Source = Annotated[str, Argument(metavar="SOURCE", help="A file of evidence, - for stdin, or a saved model.")]
EvidenceFile = Annotated[str, Argument(metavar="EVIDENCE", help="A file of evidence, or - for stdin.")]
Goal = Annotated[
    Literal["like", "next"], Option(help="What a user would rate highest, or will pick up and like.")
]
Top = Annotated[str, Option(metavar="N|all", help="The length of each list.")]
Labels = Annotated[str | None, Option(metavar="FILE", help="A title for each item.")]
Level = Annotated[float, Option(help="The level of the intervals.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page to share.")]
Proxy = Annotated[
    str | None, Option(metavar="FILE", help="Cheap evidence on the same items, or a model of it.")
]
ProxyJudge = Annotated[list[str] | None, Option(metavar="NAME", help="A judge whose votes are only a proxy.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


@dataclass(frozen=True)
class Fitting:
    """Which method is fitted, and how."""

    method: Annotated[list[str] | None, Option(metavar="NAME", help="See: prefrank methods.")] = None
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the method.")
    ] = None
    seed: Annotated[int | None, Option(min=0, help="Seed of every random choice (default 0).")] = None
    threads: Annotated[int | None, Option(min=1, max=1024, help="Threads (default: every core).")] = None


@dataclass(frozen=True)
class Describing:
    """What a fit is told beside the evidence: the files of features, and the events to predict."""

    item_features: Annotated[
        str | None, Option(metavar="FILE", help="Numbers, categories, tags, text or vectors for each item.")
    ] = None
    user_features: Annotated[str | None, Option(metavar="FILE", help="The same for each user.")] = None
    target_event: Annotated[
        str | None, Option(metavar="TYPE", help="The type of event to predict (default: a purchase).")
    ] = None

    @property
    def files(self) -> list[str]:
        """Those that are given."""
        return [name for name in (self.item_features, self.user_features) if name is not None]


@dataclass(frozen=True)
class Restricting:
    """The rules that say which items a list may hold."""

    candidates: Annotated[
        str | None, Option(metavar="FILE", help="The only items to list: item, or user,item.")
    ] = None
    exclude: Annotated[str | None, Option(metavar="FILE", help="Items to leave out, in the same form.")] = (
        None
    )
    filter: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Only items with this feature; or NAME!=VALUE.")
    ] = None
    max_per: Annotated[
        list[str] | None, Option(metavar="NAME=N", help="At most N items of a list share this feature.")
    ] = None

    @property
    def files(self) -> list[str]:
        """Those that are given."""
        return [name for name in (self.candidates, self.exclude) if name is not None]


@dataclass(frozen=True)
class Informing:
    """What is known of a leaderboard's items beside their votes."""

    item_features: Annotated[
        str | None, Option(metavar="FILE", help="Numbers and tags that say where to expect each item.")
    ] = None
    proxy: Proxy = None
    proxy_judge: ProxyJudge = None

    @property
    def files(self) -> list[str]:
        """Those that are given."""
        return [name for name in (self.item_features, self.proxy) if name is not None]


@dataclass(frozen=True)
class Writing:
    """Where the result goes."""

    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", readable=False, help="A csv, tsv, json, parquet or xlsx file."
        ),
    ] = None
    format: Annotated[
        Literal["table", "csv", "tsv", "json"] | None,
        Option(help="Default: a table on a terminal, else CSV."),
    ] = None
    verbatim: Annotated[bool, Option("--verbatim", help="Do not guard text that looks like a formula.")] = (
        False
    )


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a command's groups of options, such as its Reading, as an option."""
    own = inspect.signature(command).parameters
    groups = {
        name: p.annotation
        for name, p in own.items()
        if p.annotation in (Reading, Fitting, Describing, Informing, Restricting, Writing)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p for name, p in own.items() if name not in groups]
    flat += [p for parameters in members.values() for p in parameters.values()]

    @wraps(command)
    def run(**values: Any) -> None:
        shared = {
            name: group(**{key: values.pop(key) for key in members[name]}) for name, group in groups.items()
        }
        try:
            command(**values, **shared)
        except BrokenPipeError:
            # Python would flush the rest of the output on exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise Exit(141) from None

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
