"""Files and data frames to evidence."""

import io
import os
from collections.abc import Sequence
from typing import Any, Literal, get_args

from prefrank.core.fork import check_polars_runs
from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.core.methods import Family
from prefrank.evidence import Evidence
from prefrank.reading.builders.events import events_from
from prefrank.reading.builders.games import comparisons_from
from prefrank.reading.builders.marks import rankings_from, ratings_from
from prefrank.reading.cells.dates import DateOrder
from prefrank.reading.cells.rows import Options, Rows
from prefrank.reading.formats.frames import memory_table
from prefrank.reading.formats.objects import frame_of_rows
from prefrank.reading.formats.sources import decoding, file_tables
from prefrank.reading.formats.table import Layout, Table
from prefrank.reading.schema.header import EmptyError, find_layout, is_numbering, sample_rows, wide_layout
from prefrank.reading.schema.roles import (
    Columns,
    Given,
    Roles,
    UnrecognisedError,
    assign_roles,
    find_column,
    given_roles,
)
from prefrank.reading.schema.vocabulary import columns_for, squashed
from prefrank.reading.schema.wide import WideTable
from prefrank.reading.schema.wide_roles import wide_roles

__all__ = ["as_evidence", "read"]


def read(
    source: Any,
    *,
    columns: Columns | None = None,
    covariates: Sequence[str] = (),
    duplicates: Literal["last", "first", "mean"] | None = None,
    skip_bad_rows: bool = False,
    wide: bool = False,
    dates: DateOrder | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Evidence:
    """Return the ratings, comparisons or rankings in a file or a table.

    Args:
        source: A path ("-" for standard input), an open file, a pandas, Polars or Arrow table, a dict of
            columns, a list of records or of ``(winner, loser)`` pairs, or a SciPy sparse matrix of users by
            items.
        columns: The columns of some roles, by name or by number from 1, as in ``{"a": "left"}``. None
            switches a role off. The other roles are recognised from the header.
        covariates: Numeric columns that count in favour of side a.
        duplicates: How to settle two different ratings of one item by one user.
        skip_bad_rows: Drop faulty rows with a warning, where they would be an error.
        wide: Read a sheet with a row for each rater and a column for each item, or the other way round if
            ``columns`` names the item.
        dates: How to read 01/02/2024.
        sheet: The sheet of a workbook.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.

    Returns:
        ``Ratings``, ``Comparisons``, ``Rankings`` or ``Events``.
    """
    check_polars_runs()
    given = given_roles(columns)
    _check_choice("duplicates", duplicates, ("last", "first", "mean"))
    _check_choice("dates", dates, get_args(DateOrder))
    names = [covariates] if isinstance(covariates, str) else [str(name) for name in covariates]
    with decoding(source):
        is_file = isinstance(source, str | os.PathLike | io.IOBase) or hasattr(source, "readline")
        tables = file_tables(source, encoding, sheet) if is_file else [memory_table(source, wide)]
        table, roles = _first_usable(tables, given, wide)
        effects = {name: find_column(name, roles.layout, table.name) for name in names}
        if effects and roles.form.kind != "comparisons":
            raise PrefrankError(
                f"{table.name} holds {roles.form.kind}, and only comparisons can have covariates."
            )
        rows = Rows(table, roles, Options(duplicates, skip_bad_rows, dates), list(effects.values()))
    _remark_on_the_layout(table, roles)
    if roles.form.kind == "comparisons":
        evidence: Evidence = comparisons_from(rows, effects)
    elif roles.form.kind == "events":
        evidence = events_from(rows)
    else:
        evidence = ratings_from(rows) if roles.form.kind == "ratings" else rankings_from(rows)
    understood = table.description if isinstance(table, WideTable) else roles.describe()
    note(f"Read {repr(evidence).strip('<>')} from {table.name} ({understood}).")
    return evidence


def as_evidence(source: Any, family: Family | None = None) -> Evidence:
    """Read what is not evidence yet. For a personal method, a pair is a user and an item."""
    if isinstance(source, Evidence):
        return source
    if family == "personal" and isinstance(source, list | tuple):
        source = frame_of_rows(source, ("user", "item"))
    return read(source)


def _check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise PrefrankError(f"{option} must be {' or '.join(choices)}, not {quoted(value)}.")


def _first_usable(tables: list[Table], given: Given, wide: bool) -> tuple[Table, Roles]:
    usable, errors = [], []
    for table in tables:
        try:
            usable.append(_lengthened(table, given) if wide else (table, _roles(table, given)))
        except PrefrankError as error:
            errors.append((isinstance(error, EmptyError), -len(table.top), error))
    if not usable:
        raise min(errors, key=lambda ranked: ranked[:2])[2]
    if len(usable) > 1:
        warn(f"Only {usable[0][0].name} is read, of {len(usable)} sheets with evidence. Choose with --sheet.")
    return usable[0]


def _roles(table: Table, given: Given) -> Roles:
    names = [name for found in given.values() for name in found]
    numbers = {name for name in names if name.isdigit()}
    by_name = {role: found for role, found in given.items() if not numbers.intersection(found)}

    def is_header(layout: Layout) -> bool:
        try:
            assign_roles(layout, [], by_name, table.name)
        except PrefrankError as error:
            return not isinstance(error, UnrecognisedError)
        return True

    layout = find_layout(table, is_header, numbered=bool(numbers))
    return assign_roles(layout, sample_rows(table, layout), given, table.name)


def _lengthened(table: Table, given: Given) -> tuple[Table, Roles]:
    layout = wide_layout(table)
    long = WideTable(table, layout, wide_roles(layout, sample_rows(table, layout), given, table.name))
    return long, _roles(long, {})


def _remark_on_the_layout(table: Table, roles: Roles) -> None:
    """Say which rows and columns were passed over, and which may not mean what they were taken for."""
    layout = roles.layout
    titles = sum(map(any, table.top[: layout.start - layout.has_header]))
    if titles and not table.names_first:
        note(f"Skipped {counted(titles, table.unit)} above the table in {table.name}.")
    if not layout.has_header and is_numbering(table.top[layout.start] if table.top[layout.start :] else []):
        warn(
            f"{table.name} opens with 0, 1, 2, which is read as data. If it is a header, remove or rename it."
        )
    if "place" in roles.guessed and squashed(roles.name("place")) == "order":
        warn('"order" is taken as the result, with 1 as the best. For a running order, pass -c rating=NAME.')
    if roles.form.kind == "rankings" and (counts := columns_for("weight", layout.names)):
        warn(
            f"Each list counts once, whatever its {quoted(layout.names[counts[0]])} says. To count a ballot "
            "several times, repeat it under other list ids, or give a PrefLib file."
        )
    for role, rivals in roles.rivals.items():
        names = some_of(map(layout.shown, rivals), len(rivals))
        warn(f"Each of {names} could be the {role}, so none is used. Choose with -c {role}=NAME.")
