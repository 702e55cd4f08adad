"""One pass over the files, which gathers each column that has a role as names or as numbers."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags
from prefrank.core.messages import PrefrankError, some_of, warn
from prefrank.reading.cells.dates import by_the_local_clock
from prefrank.reading.cells.labels import LabelCollector, Labels
from prefrank.reading.formats.table import as_text
from prefrank.reading.schema.forms import SIDES, Request, Roles
from prefrank.reading.schema.numbers import NumberCollector, Numbers

Key = tuple[str, int]
"""A role, and which of its columns."""

ENTRANTS = {"user", "item", "list", *SIDES}
FAULTS_SHOWN = 10

_NUMERIC_ROLES = {"rating", "place", "weight", "ties", "time", "local_time", "covariate"}
_NUMERIC_ROLES |= {"score_a", "score_b", "wins_a", "wins_b", "margin"}


class RawRows:
    """The rows of all the parts, one after another. Nothing in them is checked yet."""

    def __init__(self, parts: Sequence[Roles], request: Request) -> None:
        self.roles = _common_roles(parts)
        self._tables = [(part.table.name, part.table.unit) for part in parts]
        wanted = [_positions(part, request) for part in parts]
        keys = [key for key in wanted[0] if all(key in each for each in wanted)]
        is_text = all(part.table.is_text for part in parts)
        collectors = {
            key: NumberCollector() if key[0] in _NUMERIC_ROLES else LabelCollector(is_text) for key in keys
        }
        places, self._part_ends = [np.empty(0, dtype=np.int32)], []
        self._faults: dict[tuple[int, int], str] = {}
        self._unsplit = 0
        for number, (part, position) in enumerate(zip(parts, wanted, strict=True)):
            for block in part.table.read([position[key] for key in keys]):
                self._unsplit += len(block.faults)
                self._faults.update({(number, place): fault for place, fault in block.faults[:FAULTS_SHOWN]})
                places.append(block.places.astype(np.int32, copy=False))
                for ((role, _), collector), column in zip(collectors.items(), block.columns, strict=True):
                    if role == part.table.numbered and len(parts) > 1:
                        column = f"{part.table.name} " + column.cast(pl.String)
                    column = as_text(column) if column.dtype.is_nested() and role != "own" else column
                    collector.add(by_the_local_clock(column) if role == "local_time" else column)
            self._part_ends.append(sum(map(len, places)))
        self._places = np.concatenate(places)
        self._columns: dict[Key, Labels | Numbers] = {key: x.finish() for key, x in collectors.items()}

    def has(self, role: str) -> bool:
        """Whether a column plays this role."""
        return role in self.roles.columns

    def width(self, role: str) -> int:
        """How many columns play this role."""
        return len(self.roles.columns.get(role, ()))

    def where(self, row: int, other: int | None = None) -> str:
        """Name the file and the place of a row, or of two."""
        part, place = self._place(row)
        other_part, other_place = self._place(row if other is None else other)
        name, unit = self._tables[part]
        if (part, place) == (other_part, other_place):
            return f"{name} {unit} {place}"
        if other is not None and other_part != part:
            return f"{self.where(row)} and {self.where(other)}"
        return f"{name} {unit if ' ' in unit else f'{unit}s'} {place} and {other_place}"

    def labels(self, role: str, nth: int = 0) -> Labels:
        """Return a column of names as it stands."""
        column = self._columns[role, nth]
        assert isinstance(column, Labels)
        return column

    def fill_blanks(self, role: str, name: str) -> None:
        """Take each empty cell of a column of names as this name."""
        if self.width(role) == 1 and self.blanks(role).any():
            column = self.labels(role)
            names = column.values.cast(pl.String).replace("", None).fill_null(name)
            self._columns[role, 0] = Labels(names, column.code)

    def own_columns(self) -> pl.DataFrame:
        """Return every column of the table as it stands."""
        table = self.roles.table
        return pl.DataFrame(
            {table.shown(at): self.labels("own", at).column() for at in range(len(table.names))}
        )

    def blanks(self, role: str, nth: int = 0) -> Flags:
        """Flag the rows in which a column of names is empty."""
        column = self.labels(role, nth)
        return np.asarray(column.values.is_null().to_numpy()[column.code])

    def cells(self, role: str, nth: int = 0) -> Numbers:
        """Return a column of numbers as it stands."""
        column = self._columns[role, nth]
        assert isinstance(column, Numbers)
        return column

    def _place(self, row: int) -> tuple[int, int]:
        return bisect_right(self._part_ends, row), int(self._places[row])


def _positions(roles: Roles, request: Request) -> dict[Key, int]:
    found = {(role, nth): at for role, columns in roles.columns.items() for nth, at in enumerate(columns)}
    twins = {role: roles.id_column(role) for role in roles.columns if role in ENTRANTS}
    found |= {(f"id of {role}", 0): at for role, at in twins.items() if at is not None}
    found |= {("own", at): at for at in range(len(roles.table.names) * request.keeps_every_column)}
    if request.at is not None and "time" in roles.columns:
        found["local_time", 0] = roles.columns["time"][0]
    effect = "attribute" if roles.form.kind in ("choices", "options") else "covariate"
    return found | {(effect, nth): at for nth, at in enumerate(roles.covariates.values())}


def _common_roles(parts: Sequence[Roles]) -> Roles:
    """The files of a folder may order their columns differently, but must hold one form of evidence."""
    first, columns = parts[0], parts[0].columns
    for other in parts[1:]:
        widths = [{(role, len(found)) for role, found in each.columns.items()} for each in (first, other)]
        differ = {role for role, _ in widths[0] ^ widths[1]}
        if other.form != first.form or differ & {*other.form.needed, "weight", "ties"}:
            raise PrefrankError(
                f"{first.table.name} has {first.describe()}, and {other.table.name} has {other.describe()}. "
                "The files of a folder must hold evidence in one form."
            )
        if differ:
            warn(
                f"Only one of {first.table.name} and {other.table.name} has a column for "
                f"{some_of(sorted(differ))}, so it is not used in any file."
            )
        columns = {role: found for role, found in columns.items() if role not in differ}
    return replace(first, columns=columns)
