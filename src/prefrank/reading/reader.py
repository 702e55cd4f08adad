"""Takes a source through the stages of reading, with the user's options."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, get_args

import polars as pl

from prefrank.core.fork import check_polars_runs
from prefrank.core.messages import (
    PrefrankError,
    counted,
    held_back,
    note,
    quoted,
    recorded_warnings,
    some_of,
    warn,
)
from prefrank.core.methods import Family
from prefrank.core.spelling import columns, option
from prefrank.evidence import Comparisons, Evidence
from prefrank.evidence.origin import remember_machines, remember_origin
from prefrank.reading.builders import built
from prefrank.reading.builders.games import FixtureTable, GameRows
from prefrank.reading.cells.rows import Rows
from prefrank.reading.formats.frames import frame_of_rows, memory_table
from prefrank.reading.formats.sources import (
    decoding,
    files_in,
    is_file,
    name_of,
    partitions_of,
    tables_in,
    with_constant,
)
from prefrank.reading.formats.table import Grid, Table
from prefrank.reading.offers import clear_reading, stop_with_offers
from prefrank.reading.schema.derived import with_sides_apart
from prefrank.reading.schema.forms import (
    FIXTURES,
    OF_ONE_PERSON,
    Columns,
    DateOrder,
    MisreadError,
    Request,
    Roles,
    Shape,
    column_named,
    given_roles,
)
from prefrank.reading.schema.header import EmptyError, evidence_table
from prefrank.reading.schema.recognise import recognise
from prefrank.reading.schema.remarks import remark_on, unused_columns
from prefrank.reading.schema.results import given_outcomes
from prefrank.reading.schema.sample import SAMPLE_ROWS, Sample
from prefrank.reading.schema.vocabulary import VOTING_WORDS
from prefrank.reading.schema.where import Where, check_values, conditions_of, filtered

_LARGE_SAMPLE_ROWS = 100_000
Kind = TypeVar("Kind", bound=Evidence)


@dataclass(frozen=True)
class SettledTable:
    """One file's table, and how it is read."""

    sample: Sample
    request: Request
    roles: Roles

    @classmethod
    def of(cls, sample: Sample, request: Request) -> Self:
        """Take the reading that the headers and cells agree on, or else the one that clearly stands out."""
        try:
            return cls(sample, request, recognise(sample, request))
        except MisreadError as doubt:
            if table := with_sides_apart(sample):
                return cls.of(Sample(table), request)
            request = clear_reading(sample, request, doubt)
        return cls(sample, request, recognise(sample, request))


@dataclass(frozen=True)
class Reader:
    """The arguments of ``read``, which documents them."""

    columns: Columns | None = None
    covariates: Sequence[str] = ()
    duplicates: Literal["last", "first", "mean"] | None = None
    skip_bad_rows: bool = False
    wide: bool = False
    places: bool = False
    matrix: bool = False
    where: Where | None = None
    by: str | None = None
    dates: DateOrder | None = None
    sheet: str | None = None
    encoding: str | None = None
    at: object = None
    unlisted: Literal["absent", "last"] | None = None
    outcomes: Mapping[Any, str] | str | None = None
    family: Family | None = None
    """The family of methods that the evidence is for, if that is known."""
    keeps_repeated_games: bool = False
    """Whether ``duplicates`` is meant only for ratings."""
    optional: Collection[str] = ()
    """Covariates and categories that are read only if the table has them."""
    found_columns: set[str] | None = None
    """If set, the options serve several files. Each uses the columns that it has, and adds their names."""

    def evidence(self, source: Any, *, of_one_person: bool = False) -> Evidence:
        """Read a source. ``of_one_person`` also allows a table that names no user."""
        request = replace(self.request(), last_resort=OF_ONE_PERSON if of_one_person else ())
        with recorded_warnings() as warnings, decoding(source):
            rows, evidence = _evidence(self._parts(source, request), source)
        voted = rows.roles.mention(VOTING_WORDS, ("a", "winner", "outcome"))
        remember_origin(evidence, voted=voted, warnings=warnings)
        return evidence

    def with_pending(self, source: Any) -> tuple[Evidence | None, pl.DataFrame | None]:
        """Read a source in which games may still lack a result, and return those as ``a, b, judge``."""
        rows = self.rows(source, replace(self.request(), last_resort=(FIXTURES,)))
        games = GameRows(rows) if rows.roles.form.kind == "comparisons" else None
        pending = games.pending() if games else None
        if games and not rows.standing().any():
            rows.settle(may_be_empty=True)
            return None, pending
        return _accounted(rows, games.comparisons() if games else built(rows)), pending

    def with_unplayed(self, source: Any) -> tuple[Comparisons, FixtureTable | None]:
        """Read a season: its results with any scores, and as fixtures the rows with none or after ``at``."""
        with decoding(source):
            parts = self._parts(source, self.request())
            rows = _rows(parts, source)
            if (kind := rows.roles.form.kind) != "comparisons":
                other_way = ", or give predict a file of options too" if kind == "choices" else ""
                raise PrefrankError(f"{rows.name} holds {kind}. Give games between two sides{other_way}.")
            games = GameRows(rows)
            waiting = games.without_result() | rows.too_late()
            rows.spoil(waiting)
            played = _accounted(rows, games.comparisons(keeps_scores=True))
            if not waiting.any():
                return played, None
            with held_back():
                rows = _rows(parts, source, at=None, keeps_every_column=True)
                rows.spoil(~waiting)
                fixtures = GameRows(rows).fixtures()
        note(f"Read {counted(len(fixtures.games), 'fixture')} from {rows.name}.")
        return played, fixtures

    def fixtures(self, source: Any, blank_side: str | None = None) -> FixtureTable:
        """Read games whose results do not matter. An empty side is named ``blank_side``, if given."""
        request, forms = self.request(), (FIXTURES, replace(FIXTURES, needed=("winner", "loser")))
        roles = (*FIXTURES.roles, "winner", "loser")
        given = {role: names for role, names in request.given.items() if role in roles}
        given |= {"user": [], "weight": [], "prompt": []}
        source = frame_of_rows(source, ("a", "b")) if isinstance(source, list | tuple) else source
        request = replace(request, given=given, forms=forms, shape="long", at=None, keeps_every_column=True)
        rows = self.rows(source, request)
        for role in "ab" if blank_side else "":
            rows.fill_blanks(role, blank_side or "")
        fixtures = GameRows(rows).fixtures()
        note(f"Read {counted(len(fixtures.games), 'fixture')} from {rows.name} ({rows.roles.describe()}).")
        if unused := unused_columns(rows.roles):
            note(f"Not used: {some_of(unused, most=8)}.")
        return fixtures

    def rows(self, source: Any, request: Request) -> Rows:
        """Return the rows of a file, folder or object."""
        with decoding(source):
            return _rows(self._parts(source, request), source)

    def request(self) -> Request:
        """Check the options, and return those that say what the table means."""
        check_polars_runs()
        choices = {
            "duplicates": ("last", "first", "mean"),
            "dates": get_args(DateOrder),
            "unlisted": ("absent", "last"),
        }
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in (None, *allowed):
                raise PrefrankError(f"{name} must be {' or '.join(allowed)}, not {quoted(value)}.")
        if self.matrix and (self.wide or self.places):
            remedy = f"Give {option('matrix', True)} alone, or leave it out."
            raise PrefrankError(f"A table is either a matrix or a sheet. {remedy}")
        shape: Shape = (
            "matrix" if self.matrix else "places" if self.places else "wide" if self.wide else "long"
        )
        names = [self.covariates] if isinstance(self.covariates, str) else map(str, self.covariates)
        given = given_roles(self.columns) | ({} if self.by is None else {"category": [str(self.by)]})
        shared = (*choices, "skip_bad_rows", "at", "family", "optional", "keeps_repeated_games")
        passed = {name: getattr(self, name) for name in shared}
        return Request(given, shape, list(dict.fromkeys(names)), given_outcomes(self.outcomes), **passed)

    def _parts(self, source: Any, request: Request) -> list[SettledTable]:
        """Return a part for a file or an object, or one for each file of a folder."""
        conditions, unfiltered = conditions_of(self.where), list[Table]()
        found_earlier = set(self.found_columns or ())

        def settled(grid: Table | Grid, partitions: dict[str, str]) -> SettledTable:
            named = list(chain(*request.given.values()))
            table = evidence_table(grid, named, is_sheet=request.shape != "long")
            for name, value in partitions.items():
                table = with_constant(table, name, value)
            unfiltered.append(table)
            absent = self._excused_columns({*named, *(each.column for each in conditions)}, table)
            given = {role: found for role, found in request.given.items() if absent.isdisjoint(found)}
            table = filtered(table, [each for each in conditions if each.column not in absent])
            return SettledTable.of(Sample(table), replace(request, given=given))

        try:
            if not is_file(source):
                table = memory_table(source, request.shape != "long", request.shape == "matrix")
                return [_first_usable([table], settled, {})]
            files = [(source, dict[str, str]())]
            if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
                files = [(path, partitions_of(path, Path(source))) for path in files_in(Path(source))]
            return [_first_usable(tables_in(x, self.encoding, self.sheet), settled, own) for x, own in files]
        finally:
            # A misspelt value leaves no rows, and is the real cause of whatever that led to.
            for condition in conditions:
                name = name_of(source) if is_file(source) else "the table"
                check_values(unfiltered, condition, name, needs_all=condition.column not in found_earlier)

    def _excused_columns(self, names: set[str], table: Table) -> set[str]:
        """Return the named columns that this table lacks, and need not have."""
        absent = {name for name in names if column_named(name, table) is None}
        if self.found_columns is None:
            return absent & set(self.optional)
        self.found_columns.update(names - absent)
        return absent


def _first_usable(
    grids: list[Table | Grid], settled: Callable[..., SettledTable], partitions: dict[str, str]
) -> SettledTable:
    """Return the first of a file's tables that holds evidence. Only a workbook has several."""
    usable, errors = [], []
    for grid in grids:
        try:
            with held_back() as release:
                usable.append((settled(grid, partitions), release))
        except PrefrankError as error:
            errors.append((isinstance(error, EmptyError), -len(getattr(grid, "top", ())), error))
    if not usable:
        raise min(errors, key=lambda ranked: ranked[:2])[2]
    part, release = usable[0]
    release()
    if len(usable) > 1:
        name = part.sample.table.name
        warn(f"Only {name} is read, of {len(usable)} sheets with evidence. Choose with {option('sheet')}.")
    return part


def _evidence(parts: list[SettledTable], source: Any) -> tuple[Rows, Evidence]:
    """If the rows prove the reading wrong, look again at more of them, or else for other readings."""
    with held_back() as release:
        rows, first, failure = _rows(parts, source), parts[0], None
        try:
            evidence = built(rows)
        except MisreadError as doubt:
            failure = stop_with_offers(first.sample, first.request, doubt)
        except PrefrankError as error:
            failure = error
        closer = _with_a_key_from_more_rows(parts) if rows.may_lack_a_key else None
    if closer:
        return _evidence(closer, source)
    if failure is not None:
        raise failure
    release()
    return rows, _accounted(rows, evidence)


def _with_a_key_from_more_rows(parts: list[SettledTable]) -> list[SettledTable] | None:
    """The first rows may all be of one season, and so not show that a list needs it."""
    first = parts[0]
    if first.sample.is_whole_table or first.sample.length > SAMPLE_ROWS:
        return None
    closer = [SettledTable.of(Sample(part.sample.table, _LARGE_SAMPLE_ROWS), part.request) for part in parts]
    return closer if closer[0].roles.columns != first.roles.columns or closer[0].roles.missing_key else None


def _rows(parts: list[SettledTable], source: Any, **changes: Any) -> Rows:
    request = replace(parts[0].request, **changes)
    if not request.keeps_every_column:
        remark_on(parts[0].sample, parts[0].roles, request)
    name = f"{counted(len(parts), 'file')} in {name_of(source)}" if len(parts) > 1 else ""
    return Rows([part.roles for part in parts], request, name)


def _accounted(rows: Rows, evidence: Kind) -> Kind:
    """Say what was read, and name the columns and options that played no part."""
    roles, request = rows.roles, rows.request
    remember_machines(evidence, roles.table.machines)
    note(f"Read {repr(evidence).strip('<>')} from {rows.name} ({roles.describe()}).")
    if roles.table.machines and not (rows.has("user") and roles.name("user") == "judge"):
        warn(
            f"The judges are not the users here, so any machine votes of {some_of(roles.table.machines)} are "
            f"pooled with the people's. To keep them apart, pass {columns(user='judge')}."
        )
    unused = unused_columns(roles)
    said = [rows.example, rows.other_way, f"Not used: {some_of(unused, most=8)}." * bool(unused)]
    if any(said):
        note(" ".join(filter(None, said)))
    applies = {"unlisted": roles.form.kind == "rankings", "dates": rows.has("time")}
    applies |= {"outcomes": rows.has("outcome") or roles.form.kind == "choices"}
    applies |= {"duplicates": roles.form.kind not in ("events", "choices")}
    for name in (name for name in applies if getattr(request, name) and not applies[name]):
        note(f"{option(name)} has nothing to apply to in {rows.name}.")
    return evidence
