"""Opens each file of a source, and settles how its table is read."""

import os
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from prefrank.core.messages import PrefrankError, held_back, warn
from prefrank.core.spelling import option
from prefrank.reading.formats.frames import memory_table
from prefrank.reading.formats.sources import (
    files_in,
    is_file,
    name_of,
    partitions_of,
    tables_in,
    with_constant,
)
from prefrank.reading.formats.table import Grid, Table
from prefrank.reading.offers import clear_reading
from prefrank.reading.schema.derived import with_sides_apart
from prefrank.reading.schema.forms import MisreadError, Request, Roles, column_named
from prefrank.reading.schema.header import EmptyError, evidence_table
from prefrank.reading.schema.recognise import recognise
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.where import Condition, check_values, filtered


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


class Opener:
    """The options that say which files, sheets and rows are read. ``Reader`` documents them."""

    def __init__(self, request: Request, conditions: list[Condition], found_columns: set[str] | None) -> None:
        self._request, self._conditions, self._found_columns = request, conditions, found_columns
        self._unfiltered: list[Table] = []

    def parts(self, source: Any, encoding: str | None, sheet: str | None) -> list[SettledTable]:
        """Return a part for a file or an object, or one for each file of a folder."""
        shape = self._request.shape
        try:
            if not is_file(source):
                return [self._first_usable([memory_table(source, shape != "long", shape == "matrix")], {})]
            if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
                files = {path: partitions_of(path, Path(source)) for path in files_in(Path(source))}
                return [self._first_usable(tables_in(path, encoding, sheet), files[path]) for path in files]
            return [self._first_usable(tables_in(source, encoding, sheet), {})]
        finally:
            # A misspelt value leaves no rows, and is the real cause of whatever that led to.
            for condition in self._conditions:
                check_values(self._unfiltered, condition, name_of(source) if is_file(source) else "the table")

    def _first_usable(self, grids: list[Table | Grid], partitions: dict[str, str]) -> SettledTable:
        """Return the first of a file's tables that holds evidence. Only a workbook has several."""
        usable, errors = [], []
        for grid in grids:
            try:
                with held_back() as release:
                    usable.append((self._part(grid, partitions), release))
            except PrefrankError as error:
                errors.append((isinstance(error, EmptyError), -len(getattr(grid, "top", ())), error))
        if not usable:
            raise min(errors, key=lambda ranked: ranked[:2])[2]
        part, release = usable[0]
        release()
        if len(usable) > 1:
            name = part.sample.table.name
            warn(
                f"Only {name} is read, of {len(usable)} sheets with evidence. Choose with {option('sheet')}."
            )
        return part

    def _part(self, grid: Table | Grid, partitions: dict[str, str]) -> SettledTable:
        request, named = self._request, list(chain(*self._request.given.values()))
        table = evidence_table(grid, named, is_sheet=request.shape != "long")
        for name, value in partitions.items():
            table = with_constant(table, name, value)
        self._unfiltered.append(table)
        names = {*named, *(each.column for each in self._conditions)}
        absent = {name for name in names if column_named(name, table) is None}
        if self._found_columns is None:
            absent &= set(request.optional)
        else:
            self._found_columns.update(names - absent)
        given = {role: found for role, found in request.given.items() if absent.isdisjoint(found)}
        table = filtered(table, [each for each in self._conditions if each.column not in absent])
        return SettledTable.of(Sample(table), replace(request, given=given))
