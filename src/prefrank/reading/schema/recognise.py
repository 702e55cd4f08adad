"""From a table of any shape to a long table whose columns have roles."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from prefrank.core.messages import PrefrankError, warn
from prefrank.core.spelling import option
from prefrank.reading.formats.table import Layout, Table
from prefrank.reading.schema.forms import FORMS, Form, Given, Roles, UnrecognisedError, find_column
from prefrank.reading.schema.header import EmptyError, find_layout, wide_layout
from prefrank.reading.schema.long_tables import BallotTable, WideTable
from prefrank.reading.schema.matrix import MatrixTable
from prefrank.reading.schema.roles import assign_roles
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.shapes import ballot_columns
from prefrank.reading.schema.sheet_roles import SheetRoles, count_column, sheet_roles
from prefrank.reading.schema.vocabulary import columns_for
from prefrank.reading.schema.where import Condition, FilteredTable

Shape = Literal["long", "wide", "places", "matrix"]


@dataclass(frozen=True)
class Request:
    """What the user said about the table."""

    given: Given
    shape: Shape = "long"
    covariates: Sequence[str] = ()
    conditions: list[Condition] = field(default_factory=list)
    forms: Sequence[Form] = FORMS
    last_resort: Sequence[Form] = ()
    """Forms that are tried only when no other fits."""
    optional: Collection[str] = ()
    keeps_every_column: bool = False
    found_columns: set[str] | None = None
    """If set, the request serves two files: each uses the columns that it has, and adds their names."""
    seen_values: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


class Part(NamedTuple):
    """One file's table, ready to be read."""

    table: Table
    roles: Roles
    covariates: dict[str, int]
    filters: list[int]
    keeps_every_column: bool = False


def recognise(tables: list[Table], request: Request) -> Part:
    """Return the first of a file's tables that holds evidence. Only a workbook has several."""
    usable, errors = [], []
    for table in tables:
        try:
            usable.append(_recognised(table, request))
        except PrefrankError as error:
            errors.append((isinstance(error, EmptyError), -len(table.top), error))
    if not usable:
        raise min(errors, key=lambda ranked: ranked[:2])[2]
    if len(usable) > 1:
        warn(
            f"Only {usable[0].table.name} is read, of {len(usable)} sheets with evidence. Choose with "
            f"{option('sheet')}."
        )
    return usable[0]


def _recognised(table: Table, request: Request) -> Part:
    names = [name for found in request.given.values() for name in found]
    layout = find_layout(table, names) if request.shape == "long" else wide_layout(table)
    given, conditions = request.given, request.conditions
    absent = {name for name in request.optional if not _has(layout, name)}
    given = {role: found for role, found in given.items() if absent.isdisjoint(found)}
    request = replace(request, covariates=[name for name in request.covariates if name not in absent])
    if request.found_columns is not None:
        present = {name for name in (*names, *(each.column for each in conditions)) if _has(layout, name)}
        request.found_columns.update(present)
        given = {role: found for role, found in given.items() if present.issuperset(found)}
        conditions = [each for each in conditions if each.column in present]
    filters: list[int] = []
    if conditions:
        table = FilteredTable(table, layout, conditions, request.seen_values)
        filters = table.positions
    sample = Sample.of(table, layout)
    if request.shape == "matrix":
        if any(given.values()):
            raise PrefrankError("A matrix takes no roles: its first column and its header name the items.")
        return _reshaped(MatrixTable(table, layout), request)
    if request.shape != "long":
        places = request.shape == "places"
        roles = sheet_roles(sample, given, table.name, places=places, filters=filters)
        return _reshaped(WideTable(table, layout, roles, places=places), request)
    try:
        found = assign_roles(sample, given, table.name, request.forms)
    except UnrecognisedError as unrecognised:
        if (
            set(given) <= {"user", "weight"}
            and request.forms == FORMS
            and (choices := ballot_columns(sample))
        ):
            return _reshaped(
                BallotTable(table, layout, _ballot_roles(sample, choices, given, table.name)), request
            )
        try:
            found = assign_roles(sample, given, table.name, request.last_resort)
        except UnrecognisedError:
            raise unrecognised from None
    return _with_covariates(table, found, request, filters)


def _ballot_roles(sample: Sample, choices: list[int], given: Given, where: str) -> SheetRoles:
    voters = [find_column(name, sample.layout, where) for name in given.get("user", ())]
    if "user" not in given:
        named = columns_for("user", sample.layout.names)
        voters = [
            at for at in named if len(set(sample.columns[at])) == len(sample.rows) and at not in choices
        ]
    return SheetRoles(next(iter(voters), None), choices, count=count_column(sample, given, where))


def _reshaped(table: Table, request: Request) -> Part:
    """A long table that we made has the roles for its header."""
    layout = Layout(table.top[0], 1)
    given = {"ties" if name == "tie" else name: [name] for name in layout.names}
    roles = assign_roles(Sample(layout, []), given, table.name)
    shape = "ballots" if isinstance(table, BallotTable) else "sheet"
    return _with_covariates(table, replace(roles, shape=shape), request, [])


def _with_covariates(table: Table, roles: Roles, request: Request, filters: list[int]) -> Part:
    if request.covariates and roles.form.kind not in ("comparisons", "choices", "options"):
        raise PrefrankError(
            f"{table.name} holds {roles.form.kind}, and only comparisons and choices can have covariates."
        )
    return Part(
        table,
        roles,
        {name: find_column(name, roles.layout, table.name) for name in request.covariates},
        filters,
        request.keeps_every_column,
    )


def _has(layout: Layout, name: str) -> bool:
    try:
        find_column(name, layout, "")
    except UnrecognisedError:
        return False
    return True
