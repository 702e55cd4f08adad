"""Takes a source through the four stages of reading, with the user's options."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import polars as pl

from prefrank.core.fork import check_polars_runs
from prefrank.core.messages import PrefrankError, counted, note, quoted, recorded_warnings, some_of
from prefrank.core.methods import Family
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Evidence
from prefrank.evidence.origin import remember_origin
from prefrank.reading.builders.choices import choices_from
from prefrank.reading.builders.events import events_from
from prefrank.reading.builders.games import GameRows
from prefrank.reading.builders.lists import rankings_from
from prefrank.reading.builders.marks import ratings_from
from prefrank.reading.cells.dates import DateOrder, day_of
from prefrank.reading.cells.rows import Options, Rows
from prefrank.reading.formats.frames import memory_table
from prefrank.reading.formats.objects import frame_of_rows
from prefrank.reading.formats.sources import decoding, file_tables, files_in, name_of
from prefrank.reading.formats.table import Table
from prefrank.reading.schema.forms import FIXTURES, OF_ONE_PERSON, Columns, given_roles
from prefrank.reading.schema.recognise import Request, Shape, recognise
from prefrank.reading.schema.remarks import remark_on
from prefrank.reading.schema.vocabulary import VOTING_WORDS
from prefrank.reading.schema.where import Where, conditions_of

_BUILDERS: dict[str, Callable[[Rows], Evidence]] = {
    "ratings": ratings_from,
    "events": events_from,
    "rankings": rankings_from,
    "choices": choices_from,
}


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
    family: Family | None = None
    """The family of methods that the evidence is for, if that is known."""
    optional: Collection[str] = ()
    """Covariates and categories that are read only if the table has them."""
    found_columns: set[str] | None = None
    """If set, the options serve several files. Each uses the columns that it has, and adds their names."""

    def evidence(self, source: Any, *, of_one_person: bool = False) -> Evidence:
        """Read a source. ``of_one_person`` also allows a table that names no user."""
        request = replace(self.request(), last_resort=OF_ONE_PERSON if of_one_person else ())
        with recorded_warnings() as warnings:
            rows, understood = self.rows(source, request)
            evidence = self._built(rows, request, understood)
        remember_origin(
            evidence,
            voted=rows.roles.mention(*VOTING_WORDS),
            at_home=rows.roles.mention("home"),
            warnings=warnings,
        )
        return evidence

    def with_pending(self, source: Any) -> tuple[Evidence | None, pl.DataFrame | None]:
        """Read a source in which games may still lack a result, and return those as ``a, b, judge``."""
        request = replace(self.request(), last_resort=(FIXTURES,))
        rows, understood = self.rows(source, request)
        if rows.roles.form.kind != "comparisons":
            return self._built(rows, request, understood), None
        games = GameRows(rows)
        pending = games.pending()
        if not rows.standing().any():
            rows.settle(may_be_empty=True)
            return None, pending
        return self._built(rows, request, understood, games), pending

    def fixtures(self, source: Any) -> tuple[Comparisons, pl.DataFrame]:
        """Read games whose results do not matter. Return them, and the table's own columns, in its order."""
        request = self.request()
        forms = FIXTURES, replace(FIXTURES, needed=("winner", "loser"))
        given = {
            role: names for role, names in request.given.items() if any(role in form.roles for form in forms)
        }
        given |= {"user": [], "weight": [], "prompt": []}
        source = frame_of_rows(source, ("a", "b")) if isinstance(source, list | tuple) else source
        request = replace(request, given=given, forms=forms, shape="long", keeps_every_column=True)
        rows, understood = replace(self, at=None).rows(source, request)
        games, own = GameRows(rows).fixtures()
        note(f"Read {counted(len(games), 'fixture')} from {rows.name} ({understood}).")
        return games, own

    def request(self) -> Request:
        """Check the options, and return those that say what the table means."""
        check_polars_runs()
        given = given_roles(self.columns) | ({} if self.by is None else {"category": [str(self.by)]})
        _check_choice("duplicates", self.duplicates, ("last", "first", "mean"))
        _check_choice("dates", self.dates, get_args(DateOrder))
        _check_choice("unlisted", self.unlisted, ("absent", "last"))
        if self.matrix and (self.wide or self.places):
            raise PrefrankError(
                f"A table is either a matrix or a sheet. Give {option('matrix', True)} alone, or leave it "
                f"out."
            )
        shape: Shape = (
            "matrix" if self.matrix else "places" if self.places else "wide" if self.wide else "long"
        )
        names = (
            [self.covariates]
            if isinstance(self.covariates, str)
            else list(dict.fromkeys(map(str, self.covariates)))
        )
        return Request(
            given,
            shape,
            names,
            conditions_of(self.where),
            optional=self.optional,
            found_columns=self.found_columns,
        )

    def tables(self, source: Any) -> list[Table]:
        """Open one file or object. Only a workbook holds several tables."""
        if isinstance(source, str | os.PathLike) or hasattr(source, "readline"):
            return file_tables(source, self.encoding, self.sheet)
        return [memory_table(source, self.wide or self.places or self.matrix, self.matrix)]

    def rows(self, source: Any, request: Request) -> tuple[Rows, str]:
        """Return the rows of a file, folder or object, and how its columns were understood."""
        is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112
        with decoding(source):
            parts = [
                recognise(self.tables(each), request)
                for each in (files_in(Path(source)) if is_folder else [source])
            ]
            name = f"{counted(len(parts), 'file')} in {name_of(source)}" if is_folder else ""
            rows = Rows(
                parts,
                Options(
                    self.duplicates,
                    self.skip_bad_rows,
                    self.dates,
                    self._last_moment(),
                    self.unlisted,
                    self.family,
                ),
                name,
            )
        for condition in request.conditions:
            seen = request.seen_values.get(condition.column)
            if seen and (absent := [value for value in condition.values if value not in seen]):
                fault = (
                    f"No row of {rows.name} has {quoted(absent[0])} in the column {quoted(condition.column)}"
                )
                if not condition.negated:
                    raise PrefrankError(
                        f"{fault}. Its values include {some_of(sorted(seen)[:10], min(len(seen), 10), 10)}."
                    )
                note(f"{fault}.")
        table, roles, covariates, filters, _ = parts[0]
        switched_off = {role for role, names in request.given.items() if not names}
        if not request.keeps_every_column:
            remark_on(table, roles, [*covariates.values(), *filters], switched_off)
        return rows, table.description or rows.roles.describe()

    def _last_moment(self) -> float | None:
        """A date without a time of day takes in the whole day."""
        day = None if self.at is None else day_of(self.at, option("at"))
        return day if day is None or day % 1 else day + 1 - 1e-9

    def _built(
        self, rows: Rows, request: Request, understood: str, games: GameRows | None = None
    ) -> Evidence:
        kind = rows.roles.form.kind
        if kind == "comparisons":
            games = games or GameRows(rows)
            evidence: Evidence = games.comparisons()
        else:
            evidence = _BUILDERS[kind](rows)
        note(f"Read {repr(evidence).strip('<>')} from {rows.name} ({understood}).")
        return evidence


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise PrefrankError(f"{name} must be {' or '.join(choices)}, not {quoted(value)}.")
