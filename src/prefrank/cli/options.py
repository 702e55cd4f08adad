"""The options that several commands share, declared once and handed to each command as one object."""

import csv
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.methods import Family

if TYPE_CHECKING:
    from prefrank.reading import Reader


def _checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise PrefrankError(f"--level must be between 0 and 1, such as 0.95, not {level:g}.")
    return level


Source = Annotated[str, Argument(metavar="SOURCE", help="A file of evidence, - for stdin, or a saved model.")]
EvidenceFile = Annotated[str, Argument(metavar="EVIDENCE", help="A file of evidence, or - for stdin.")]
Goal = Annotated[
    Literal["like", "next"], Option(help="What a user would rate highest, or will pick up and like.")
]
Top = Annotated[str, Option(metavar="N|all", help="The length of each list.")]
Labels = Annotated[str | None, Option(metavar="FILE", help="A title for each item.")]
Level = Annotated[float, Option(callback=_checked_level, help="The level of the intervals.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page to share.")]
Title = Annotated[str | None, Option(metavar="TEXT", help="The heading of the report.")]
Newer = Annotated[
    str | None,
    Option("--new", metavar="FILE", help="Newer games, which dynamic and elo take without a refit."),
]
New = Annotated[
    str | None,
    Option(metavar="FILE", help="Evidence that is taken without a refit: a new user's, or newer games."),
]
Proxy = Annotated[
    str | None, Option(metavar="FILE", help="Cheap evidence on the same items, or a model of it.")
]
ProxyJudge = Annotated[list[str] | None, Option(metavar="NAME", help="A judge whose votes are only a proxy.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")]
Host = Annotated[str, Option(metavar="ADDRESS", help="Listen here. 0.0.0.0 lets other machines in.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port, or 0 for any free one.")]
Rate = Annotated[
    float, Option(metavar="N", help="Requests a second from one address, after a burst of 10 N. 0: no limit.")
]


@dataclass(frozen=True)
class Reading:
    """How evidence is read."""

    column: Annotated[
        list[str] | None,
        Option(
            "--column",
            "-c",
            metavar="ROLE=NAME",
            help="A role's column, by name or number. ROLE= switches one off.",
        ),
    ] = None
    covariate: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column in favour of side a, or an attribute.")
    ] = None
    duplicates: Annotated[
        Literal["last", "first", "mean"] | None, Option(help="Settle conflicting ratings.")
    ] = None
    skip_bad_rows: Annotated[bool, Option("--skip-bad-rows", help="Drop faulty rows, and count them.")] = (
        False
    )
    wide: Annotated[
        bool, Option("--wide", help="A row for each rater, a column for each item; higher is better.")
    ] = False
    places: Annotated[bool, Option("--places", help="A sheet like --wide, of places: 1 is best.")] = False
    matrix: Annotated[bool, Option("--matrix", help="A square table of the row's wins over the column.")] = (
        False
    )
    unlisted: Annotated[
        Literal["absent", "last"] | None, Option(help="Whether names left off a ranking tie for last.")
    ] = None
    outcomes: Annotated[
        str | None, Option(metavar="WORD=a,WORD=b", help="What the outcomes mean: a, b, tie or none.")
    ] = None
    where: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Keep only these rows; also NAME!=VALUE.")
    ] = None
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also give a score in each of its categories.")
    ] = None
    at: Annotated[str | None, Option(metavar="DATE", help="Use only the rows up to this date.")] = None
    dates: Annotated[
        Literal["day-first", "month-first", "year-first"] | None, Option(help="How to read 01/02/2024.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    encoding: Encoding = None

    def reader(self, family: Family | None = None, found_columns: set[str] | None = None) -> "Reader":
        """Return the reader that the options describe, for a family of methods if that is known."""
        from prefrank.reading import Reader

        columns: dict[str, list[str]] = {}
        for role, name in assignments(self.column, "-c"):
            columns.setdefault(role, []).append(name)
        passed = {key: value for key, value in vars(self).items() if key not in ("column", "covariate")}
        return Reader(columns, self.covariate or (), family=family, found_columns=found_columns, **passed)

    def only(self, *names: str) -> "Reading":
        """Keep these options, for a file that the others are not meant for."""
        return Reading(**{name: getattr(self, name) for name in names})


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

    def __bool__(self) -> bool:
        return bool(self.files or self.proxy_judge)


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


def assignments(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    """Split each KEY=VALUE."""
    for text in texts or ():
        if "=" not in text:
            raise PrefrankError(f"{option} takes KEY=VALUE, not {quoted(text)}.")
    return [(text.partition("=")[0], text.partition("=")[2]) for text in texts or ()]


def parse_top(text: str) -> int | None:
    """Return the length of each list, or None for "all"."""
    if text.lower() == "all":
        return None
    if not (text.isdecimal() and len(text) < 19 and int(text) > 0):
        raise PrefrankError(f"--top must be a whole number from 1 up, or all, not {quoted(text)}.")
    return int(text)


def parse_names(text: str) -> list[str]:
    """Split at commas. A name that holds one is written in quotes, as in a CSV file."""
    return [
        name.strip()
        for row in csv.reader(text.splitlines(), skipinitialspace=True)
        for name in row
        if name.strip()
    ]


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a command's groups of options, such as its Reading, as an option."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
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
