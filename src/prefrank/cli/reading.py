"""The options for reading evidence, and what they become in a call of ``read``."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from prefrank.core.messages import PrefrankError, quoted

if TYPE_CHECKING:
    from prefrank.evidence import Evidence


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
        list[str] | None, Option(metavar="NAME", help="A numeric column in favour of side a.")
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


def evidence_in(source: str, reading: Reading) -> "Evidence":
    """Read a file as the options say."""
    from prefrank.reading import read

    columns: dict[str, list[str]] = {}
    for role, name in assignments(reading.column, "-c"):
        columns.setdefault(role, []).append(name)
    passed = {key: value for key, value in vars(reading).items() if key not in ("column", "covariate")}
    return read(source, columns=columns, covariates=reading.covariate or (), **passed)


def newcomers_in(source: str, reading: Reading) -> "Evidence":
    """Read the file of ``--new``, which may have the columns that ``-c`` names or ordinary ones."""
    from prefrank.reading.schema.roles import UnrecognisedError

    try:
        return evidence_in(source, reading)
    except UnrecognisedError:
        if source == "-" or not reading.column:
            raise
    return evidence_in(source, replace(reading, column=None))
