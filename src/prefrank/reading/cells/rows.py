"""The rows of a table as typed columns, with everything that is wrong in them reported together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.evidence import Ids
from prefrank.reading.cells.dates import AmbiguousDateError, DateOrder, days_since_1970
from prefrank.reading.cells.labels import LONGEST_ID, LabelCollector, Labels, encode, lookalikes
from prefrank.reading.cells.numbers import NumberCollector, Numbers
from prefrank.reading.formats.table import Block, Layout, Table
from prefrank.reading.schema.roles import Roles, option_for

Column = TypeVar("Column", bound=NDArray[Any])

_FAULTS_SHOWN = 10
_ENTRANTS = {"user", "item", "list", "a", "b", "winner", "loser"}
_NAMING_ROLES = _ENTRANTS | {"outcome", "neutral", "cluster", "label"}


@dataclass(frozen=True)
class Options:
    """How the user wants doubtful rows treated."""

    duplicates: str | None = None
    skip_bad_rows: bool = False
    dates: DateOrder | None = None


class Rows:
    """Reads the columns that have a role. Each is then taken once, and ``settle`` says which rows stand."""

    def __init__(self, table: Table, roles: Roles, options: Options, covariates: Sequence[int] = ()) -> None:
        self.roles, self.options = roles, options
        self.name, self._unit = table.name, table.unit
        self._faults: dict[int, str] = {}
        self._unsplit = 0
        wanted = [(role in _NAMING_ROLES, at) for role, found in roles.columns.items() for at in found]
        self._id_columns = {
            role: at
            for role in roles.columns
            if role in _ENTRANTS and (at := roles.id_column(role)) is not None
        }
        wanted += [(True, at) for at in self._id_columns.values()]
        collectors = {
            (names, at): LabelCollector(table.handwritten) if names else NumberCollector()
            for names, at in [*wanted, *((False, at) for at in covariates)]
        }
        positions = [at for _, at in collectors]
        places = [np.empty(0, dtype=np.int32)]
        for block in table.blocks(roles.layout, positions):
            self._unsplit += len(block.faults)
            self._faults.update(block.faults[:_FAULTS_SHOWN])
            block = _without_filler(block, roles.layout, positions, table.handwritten)
            places.append(block.places.astype(np.int32))
            for collector, column in zip(collectors.values(), block.columns, strict=True):
                collector.add(column)
        self._places = np.concatenate(places)
        self._columns: dict[tuple[bool, int], Any] = {key: part.finish() for key, part in collectors.items()}
        self._bad = np.zeros(len(self._places), dtype=np.bool_)
        self._left_out = np.zeros(len(self._places), dtype=np.bool_)
        self._keep: Flags | None = None
        self._remedies: list[str] = []

    def has(self, role: str) -> bool:
        """Whether a column plays this role."""
        return role in self.roles.columns

    def where(self, *rows: int) -> str:
        """Name the file and the place of these rows."""
        places = " and ".join(str(self._places[row]) for row in rows)
        unit = self._unit if len(rows) == 1 or " " in self._unit else f"{self._unit}s"
        return f"{self.name} {unit} {places}"

    def labels(self, role: str) -> Labels:
        """Return a column of names as it stands."""
        column: Labels = self._columns[True, self.roles.columns[role][0]]
        return column

    def blanks(self, role: str) -> Flags:
        """Flag the rows in which a column of names is empty."""
        column = self.labels(role)
        return np.asarray(column.values.is_null().to_numpy()[column.code])

    def ids(self, *roles: str) -> tuple[Ids, list[Codes]]:
        """Return the ids that these roles share, and their codes. A blank or an overlong id is a fault."""
        ids, codes = encode(*map(self.labels, roles))
        overlong = np.append((ids.text.str.len_chars() > LONGEST_ID).to_numpy(), False)
        for role, code in zip(roles, codes, strict=True):
            self.flag(code < 0, f"the {self._cell(role)} is empty")
            if overlong.any():
                self.flag(
                    overlong[code], f"the {self._cell(role)} is over the limit of {LONGEST_ID:,} characters"
                )
        if self._id_columns.keys() >= set(roles):
            self._warn_of_namesakes(roles, ids, codes)
        if roles[0] in _ENTRANTS and ids.values.dtype == pl.String and len(alike := lookalikes(ids.values)):
            warn(
                f"In {self.name}, names that differ only in case, spacing or punctuation are kept apart: "
                f"{some_of(alike[:6], len(alike), 6)}. If two mean the same, spell them alike."
            )
        return ids, codes

    def optional_ids(self, role: str) -> tuple[Ids, Codes] | None:
        """Return an optional column of ids, unless it was only guessed and has gaps."""
        if not self.has(role):
            return None
        column = self.labels(role)
        if role in self.roles.guessed and column.values.null_count():
            blank = self.blanks(role) & self.standing()
            if blank.any():
                self.give_up(role, int(blank.argmax()), "is empty")
                return None
        ids, (code,) = self.ids(role)
        return ids, code

    def cells(self, position: int) -> Numbers:
        """Return a column of numbers as it stands."""
        column: Numbers = self._columns[False, position]
        return column

    def numbers(self, position: int, what: str, *, blanks: bool = False) -> Floats:
        """Return a column of finite numbers, with NaN for a blank if ``blanks`` allows it."""
        column = self.cells(position)
        values, unreadable, doubtful = column.parsed()
        self.flag(
            unreadable | np.isinf(values), lambda r: f"{what} {quoted(column.text(r))} is not a finite number"
        )
        self.flag(
            doubtful,
            lambda r: (
                f"{what} {quoted(column.text(r))} could have a decimal mark or a thousands mark "
                "(write it without one, or with another number of decimals)"
            ),
        )
        if not blanks:
            self.flag(np.isnan(values), f"{what} is missing")
        return values

    def time(self) -> Floats | None:
        """Return days since 1970, unless the column was only guessed and cannot be read for sure."""
        if not self.has("time"):
            return None
        column, guessed = self.cells(self.roles.columns["time"][0]), "time" in self.roles.guessed
        try:
            days = days_since_1970(
                column,
                self.options.dates,
                lambda unit: f"The numbers in the {self._cell('time')} are taken as {unit}.",
            )
        except AmbiguousDateError as doubt:
            parts = " or the ".join(order.removesuffix("-first") for order in doubt.orders)
            cause = f"{quoted(column.text(doubt.row))} could have the {parts} first"
            remedy = "Pass " + " or ".join(f"--dates {order}" for order in doubt.orders)
            if not guessed:
                raise PrefrankError(f"{self.where(doubt.row)}: the date {cause}. {remedy}.") from None
            self.give_up("time", doubt.row, cause, remedy)
            return None
        unread = np.isnan(days) & self.standing()
        if guessed and unread.any():
            row = int(unread.argmax())
            self.give_up("time", row, f"{quoted(column.text(row))} is not a date like 2024-01-31")
            return None
        self.flag(unread, lambda row: f"the time {quoted(column.text(row))} is not a date like 2024-01-31")
        return days

    def give_up(self, role: str, row: int, cause: str, remedy: str = "") -> None:
        """Warn that a guessed column is not used."""
        remedy = (
            remedy or f"Fix it, or pass -c {role}={self.roles.name(role)} --skip-bad-rows to drop such rows"
        )
        warn(
            f"{self.where(row)}: the {role} {cause}, so the column {quoted(self.roles.name(role))} is not "
            f"used. {remedy}; -c {role}= switches it off."
        )

    def offer_to_switch_off(self, role: str) -> None:
        """Add to the remedies, for a guessed column that has faults."""
        if role in self.roles.guessed:
            self.advise(f"If {quoted(self.roles.name(role))} is no {role}, pass -c {role}=.")

    def advise(self, remedy: str) -> None:
        """Add a sentence to the report of the faults."""
        self._remedies.append(f" {remedy}")

    def standing(self) -> Flags:
        """Flag the rows that are neither faulty nor left out so far."""
        return ~(self._bad | self._left_out)

    def flag(self, wrong: Flags, fault: str | Callable[[int], str]) -> bool:
        """Record a fault in these rows, and say whether there were any. A row keeps its first fault."""
        if not wrong.any():
            return False
        rows = np.flatnonzero(wrong & self.standing())
        for row in rows[:_FAULTS_SHOWN].tolist():
            self._faults.setdefault(int(self._places[row]), fault if isinstance(fault, str) else fault(row))
        self._bad[rows] = True
        return len(rows) > 0

    def leave_out(self, empty: Flags, reason: str) -> None:
        """Drop rows that hold no evidence, and count them for the user."""
        if empty.any() and len(rows := np.flatnonzero(empty & self.standing())):
            self._left_out[rows] = True
            note(f"Skipped {counted(len(rows), 'row')} with {reason}, the first at {self.where(rows[0])}.")

    def settle(self) -> None:
        """Raise the faults as one error, or skip their rows if asked. Then ``kept`` can be used."""
        if count := self._unsplit + int(self._bad.sum()):
            first = sorted(self._faults.items())[:_FAULTS_SHOWN]
            lines = [f"{self.name} {self._unit} {place}: {fault}." for place, fault in first]
            if count > len(lines):
                lines.append(f"That is {len(lines)} of {count:,} bad rows.")
            if self.options.skip_bad_rows:
                warn("\n".join([f"Skipped {counted(count, 'bad row')}:", *lines]) + "".join(self._remedies))
            else:
                fix = " Fix the row" if count == 1 else "\nFix the rows"
                raise PrefrankError(
                    "\n".join(lines) + f"{fix}, or pass --skip-bad-rows." + "".join(self._remedies)
                )
        standing = self.standing()
        if not standing.any():
            raise PrefrankError(f"No {self.roles.form.kind} in {self.name}: it has no usable row of data.")
        self._keep = None if standing.all() else standing
        self._places, self._columns = self.kept(self._places), {}

    def kept(self, column: Column) -> Column:
        """Return the rows of a column that stand."""
        return column if self._keep is None else column[self._keep]  # type: ignore[return-value]

    def _warn_of_namesakes(self, roles: Sequence[str], names: Ids, codes: list[Codes]) -> None:
        _, numbers = encode(*(self._columns[True, self._id_columns[role]] for role in roles))
        both = pl.DataFrame({"name": np.concatenate(codes), "id": np.concatenate(numbers)}).unique()
        known = both.filter(pl.min_horizontal("name", "id") >= 0)["name"].to_numpy()
        if (shared := np.flatnonzero(np.bincount(known) > 1)).size:
            options = " ".join(option_for(role, self.roles.layout, self._id_columns[role]) for role in roles)
            warn(
                f"In {self.name}, several ids share a name and are taken as one: {names.name_some(shared)}. "
                f"To keep them apart, pass {options}."
            )

    def _cell(self, role: str) -> str:
        name = self.roles.name(role)
        return f"column {quoted(name)}" if self.roles.layout.has_header else f"column {name}"


def _without_filler(block: Block, layout: Layout, positions: list[int], handwritten: bool) -> Block:
    """Drop the blank rows, and the headers that joining files end to end leaves among the data."""
    if handwritten:
        names = [layout.names[at] for at in positions]
        suspects = block.columns[0].str.strip_chars(" \t\xa0\ufeff").fill_null("").is_in(["", names[0]])
        rows = np.flatnonzero(suspects.to_numpy())
        if not len(rows):
            return block
        cells = [
            column.gather(rows).str.strip_chars(" \t\xa0\ufeff").fill_null("") for column in block.columns
        ]
        blank = np.logical_and.reduce([(cell == "").to_numpy() for cell in cells])
        header = np.logical_and.reduce([(c == name).to_numpy() for c, name in zip(cells, names, strict=True)])
        filler = rows[blank | header]
    elif all(column.has_nulls() for column in block.columns):
        filler = np.flatnonzero(
            np.logical_and.reduce([column.is_null().to_numpy() for column in block.columns])
        )
    else:
        return block
    keep = np.ones(len(block.places), dtype=np.bool_)
    keep[filler] = False
    return Block([column.filter(pl.Series(keep)) for column in block.columns], block.places[keep])
