"""The options for reading evidence, and what they become in a call of ``read``."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.methods import Family

if TYPE_CHECKING:
    from prefrank.evidence import Evidence
    from prefrank.personal.model import PersonalModel
    from prefrank.reading import Reader

_found_columns: ContextVar[set[str] | None] = ContextVar("found_columns", default=None)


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
    encoding: Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")] = (
        None
    )


def assignments(texts: list[str] | None, option: str) -> list[tuple[str, str]]:
    """Split each KEY=VALUE."""
    for text in texts or ():
        if "=" not in text:
            raise PrefrankError(f"{option} takes KEY=VALUE, not {quoted(text)}.")
    return [(text.partition("=")[0], text.partition("=")[2]) for text in texts or ()]


def reader_for(reading: Reading, family: Family | None = None) -> "Reader":
    """Return the reader that the options describe, for a family of methods if that is known."""
    from prefrank.reading import Reader

    columns: dict[str, list[str]] = {}
    for role, name in assignments(reading.column, "-c"):
        columns.setdefault(role, []).append(name)
    passed = {key: value for key, value in vars(reading).items() if key not in ("column", "covariate")}
    return Reader(
        columns, reading.covariate or (), family=family, found_columns=_found_columns.get(), **passed
    )


def evidence_in(source: str, reading: Reading, family: Family | None = None) -> "Evidence":
    """Read a file as the options say."""
    return reader_for(reading, family).evidence(source)


def options_reader(reading: Reading) -> "Reader":
    """Return the reader of a table of products, which takes from ``-c`` only the columns that it has."""
    own = Reading(reading.column, encoding=reading.encoding, skip_bad_rows=reading.skip_bad_rows)
    return replace(reader_for(own), found_columns=set())


def newcomers_in(source: str, reading: Reading, model: "PersonalModel") -> "Evidence":
    """Read the file of ``--new``, which may be one person's own export."""
    from prefrank.personal.model import reader_like

    return reader_like(model, reader_for(reading, "personal")).evidence(source, of_one_person=True)


@contextmanager
def two_files(reading: Reading, active: bool = True) -> Iterator[None]:
    """Let each ``-c`` and ``--where`` apply to whichever files read meanwhile have its column."""
    if not active or _found_columns.get() is not None:
        yield
        return
    from prefrank.reading.schema.where import conditions_of

    found: set[str] = set()
    request, token = reader_for(reading).request(), _found_columns.set(found)
    try:
        yield
    finally:
        _found_columns.reset(token)
    for name in (*chain(*request.given.values()), *(each.column for each in conditions_of(reading.where))):
        if name not in found:
            raise PrefrankError(f"No file that was read has a column {quoted(name)}. Check its spelling.")
