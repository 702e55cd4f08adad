"""The rows of a table as typed columns, with everything that is wrong in them reported together."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted, silenced, some_of, warn
from prefrank.core.spelling import columns, option
from prefrank.evidence import Ids
from prefrank.evidence.rows import as_dates
from prefrank.reading.cells.columns import ENTRANTS, FAULTS_SHOWN, RawRows
from prefrank.reading.cells.dates import ZONE, AmbiguousDateError, day_of, days_since_1970, far_from_the_rest
from prefrank.reading.cells.labels import LONGEST_ID, Labels, encode, similar_names, words_for_missing
from prefrank.reading.schema.forms import MisreadError, Request, Roles, option_for
from prefrank.reading.schema.numbers import EITHER_MARK, Numbers

Array = TypeVar("Array", bound=NDArray[Any] | None)


class Rows(RawRows):
    """Parses each column once and gathers the faults. ``settle`` then says which rows stand."""

    def __init__(self, parts: Sequence[Roles], request: Request, name: str = "") -> None:
        super().__init__(parts, request)
        self.request, self.name = request, name or parts[0].table.name
        self.example = self.other_way = ""
        self.may_lack_a_key = False
        self._bad = np.zeros(len(self._places), dtype=np.bool_)
        self._left_out = np.zeros(len(self._places), dtype=np.bool_)
        self._keep: Flags | None = None
        self._remedies: list[str] = []
        self._may_skip = True
        self._has_doubtful_marks = False

    def put_in_words(self, words: str, row: int, other: int | None = None) -> None:
        """Keep what one settled row says, or two, for the account of the input."""
        where = self.where(row, other)
        where = where.removeprefix(f"{self.name} ").capitalize() if len(self._tables) == 1 else where
        self.example = f"{where}: {words}."

    def faulty(self) -> Flags:
        """Flag the rows that have a fault so far."""
        return self._bad

    def spoil(self, spoilt: Flags) -> None:
        """Drop rows for the fault of another, which is reported for them all."""
        self._left_out |= spoilt

    def ids(self, *roles: str) -> tuple[Ids, list[Codes]]:
        """Return the ids that these roles share, and the codes in each of their columns.

        An overlong id is a fault. So is a blank, except in a team that has another player.
        """
        ids, codes = encode(*(self.labels(role, nth) for role in roles for nth in range(self.width(role))))
        overlong = np.append((ids.text.str.len_chars() > LONGEST_ID).to_numpy(), False)
        waiting = iter(codes)
        for role in roles:
            own, cell = [next(waiting) for _ in range(self.width(role))], self._cell(role)
            self.flag(reduce(np.maximum, own) < 0, f"the {cell} is empty")
            for code in own if overlong.any() else ():
                self.flag(overlong[code], f"the {cell} is over the limit of {LONGEST_ID:,} characters")
        if all((f"id of {role}", 0) in self._columns for role in roles):
            self._warn_of_namesakes(roles, ids, codes)
        if roles[0] in ENTRANTS and ids.values.dtype == pl.String:
            self._warn_of_odd_names(ids.values)
        return ids, codes

    def optional_ids(self, role: str, nth: int = 0) -> tuple[Ids, Codes] | None:
        """Return an optional column of ids, unless it was only guessed and has gaps."""
        if nth >= self.width(role):
            return None
        if role in self.roles.guessed and (blank := self.blanks(role, nth) & self.standing()).any():
            self.give_up(role, int(blank.argmax()), "is empty")
            return None
        ids, (code,) = self.ids(role) if self.width(role) == 1 else encode(self.labels(role, nth))
        self.flag(code < 0, f"the {role} is empty")
        return ids, code

    def total(self, role: str, read_word: Callable[[str], float | None] | None = None) -> Floats:
        """Add up the columns of a mark. A row may lack all of them, but not some."""
        cells = (self.cells(role, nth) for nth in range(self.width(role)))
        parts = [self.numbers(x.respelled(read_word) if read_word else x, role, blanks=True) for x in cells]
        total = sum(parts[1:], parts[0])
        self.leave_out(np.logical_and.reduce([np.isnan(part) for part in parts]), f"no {role}")
        self.flag(np.isnan(total), f"a part of the {role} is missing")
        return total

    def numbers(
        self, column: Numbers, what: str, *, blanks: bool = False, beside: Numbers | None = None
    ) -> Floats:
        """Return a column of finite numbers, with NaN for a blank if ``blanks`` allows it."""
        values, unreadable, doubtful = column.parsed(beside)
        self.flag_cells(unreadable | np.isinf(values), what, column, "is not a finite number")
        # Marks that are all a thousand times too small keep their order.
        is_harmless = what in ("rating", "place") and len(column.odd_rows) == len(values)
        if not self.flag_doubtful(doubtful, what, column) and not is_harmless:
            column.warn_of_points(self.name, what)
        if not blanks:
            self.flag(np.isnan(values), f"{what} is missing")
        return values

    def time(self) -> Floats | None:
        """Return days since 1970, and leave out the rows past the last moment that is wanted."""
        days = self._days("time")
        self.leave_out(self.too_late(), f"a time after that of {option('at')}")
        if days is not None and len(odd := np.flatnonzero(far_from_the_rest(days[self.standing()]))):
            row = int(np.flatnonzero(self.standing())[odd[0]])
            day = as_dates(np.floor(days[[row]]))[0]
            others = f", as in {counted(len(odd) - 1, 'other row')}" if len(odd) > 1 else ""
            warn(
                f"{self.where(row)}: the time {day} is years away from the rest{others}. If it is a slip, "
                "correct it."
            )
        return days

    def too_late(self) -> Flags:
        """Flag the rows after ``at``. A date takes in its whole day, by the clock of each row's own zone."""
        at = self.request.at
        if at is None:
            return np.zeros(len(self._bad), np.bool_)
        with silenced():
            days = self._days("time" if re.search(ZONE, str(at)) else "local_time")
        if days is None:
            raise PrefrankError(
                f"{option('at')} needs the time of each row. Name its column with {columns(time='NAME')}."
            )
        last = day_of(at, option("at"))
        return days > (last if last % 1 else last + 1 - 1e-9)

    def _days(self, role: str) -> Floats | None:
        """A column that was only guessed, and cannot be read for sure, is not used."""
        if not self.has("time"):
            return None
        column, guessed = self.cells(role), "time" in self.roles.guessed
        are_results = not self.request.keeps_every_column and self.roles.form.needed != ("a", "b")
        subject = f"The numbers in the {self._cell('time')}"
        try:
            days = days_since_1970(column, self.request.dates, self.standing() & are_results, subject)
        except AmbiguousDateError as ambiguity:
            parts = " or the ".join(order.removesuffix("-first") for order in ambiguity.orders)
            cause = f"{quoted(column.text(ambiguity.row))} could have the {parts} first"
            remedy = "Pass " + " or ".join(option("dates", order) for order in ambiguity.orders)
            if not guessed:
                raise PrefrankError(f"{self.where(ambiguity.row)}: the date {cause}. {remedy}.") from None
            self.give_up("time", ambiguity.row, cause, remedy)
            return None
        unread = np.isnan(days) & self.standing()
        blank = unread & np.isnan(column.plain)
        blank[column.odd_rows] = False
        has_few_gaps = 0 < 2 * blank.sum() <= self.standing().sum() and (blank == unread).all()
        if guessed and has_few_gaps and self.roles.form.kind == "comparisons":
            warn(
                f"{self.where(int(blank.argmax()))}: the game has no date. Such games ({blank.sum():,}) take "
                "that of the row above."
            )
            return pl.Series(days, nan_to_null=True).forward_fill().backward_fill().to_numpy()
        if guessed and unread.any():
            row = int(unread.argmax())
            self.give_up("time", row, f"{quoted(column.text(row))} is not a date like 2024-01-31")
            return None
        self.flag_cells(unread, "the time", column, "is not a date like 2024-01-31")
        return days

    def give_up(self, role: str, row: int, cause: str, remedy: str = "Fix it if it is needed") -> None:
        """Warn that a guessed column is not used."""
        warn(
            f"{self.where(row)}: the {role} {cause}, so the column {quoted(self.roles.name(role))} is not "
            f"used. {remedy}; {columns(**{role: None})} switches it off."
        )

    def offer_to_switch_off(self, role: str) -> None:
        """Add to the remedies, for a guessed column that has faults."""
        if role in self.roles.guessed:
            self.advise(f"If {quoted(self.roles.name(role))} is no {role}, pass {columns(**{role: None})}.")

    def advise(self, remedy: str, *, may_skip: bool = True) -> None:
        """Add a sentence to the report of the faults, and say whether skipping them would be sound."""
        self._may_skip &= may_skip
        self._remedies.append(f" {remedy}")

    def standing(self) -> Flags:
        """Flag the rows that are neither faulty nor left out so far."""
        return ~(self._bad | self._left_out)

    def flag(self, wrong: Flags, fault: str | Callable[[int], str]) -> bool:
        """Record a fault in these rows, and say whether there were any. A row keeps its first fault."""
        if not wrong.any():
            return False
        rows = np.flatnonzero(wrong & self.standing())
        for row in rows[:FAULTS_SHOWN].tolist():
            self._faults.setdefault(self._place(row), fault if isinstance(fault, str) else fault(row))
        self._bad[rows] = True
        return len(rows) > 0

    def flag_cells(self, wrong: Flags, what: str, column: Labels | Numbers, fault: str) -> None:
        """Record a fault that quotes each row's cell."""
        self.flag(wrong, lambda row: f"{what} {quoted(column.text(row))} {fault}")

    def flag_doubtful(self, doubtful: Flags, what: str, column: Labels | Numbers) -> bool:
        """Record the cells such as 1,234, and say whether there were any. They show no wrong reading."""
        self.flag_cells(doubtful, what, column, EITHER_MARK)
        self._has_doubtful_marks |= bool(doubtful.any())
        return bool(doubtful.any())

    def leave_out(self, empty: Flags, reason: str) -> None:
        """Drop rows that hold no evidence, and count them for the user."""
        if empty.any() and len(rows := np.flatnonzero(empty & self.standing())):
            self._left_out[rows] = True
            note(f"Skipped {counted(len(rows), 'row')} with {reason}, the first at {self.where(rows[0])}.")

    def settle(self, *, may_be_empty: bool = False) -> None:
        """Raise the faults as one error, or skip their rows if asked. Then ``kept`` can be used."""
        standing = self.standing()
        if count := self._unsplit + int(self._bad.sum()):
            first = sorted(self._faults.items())[:FAULTS_SHOWN]
            lines = [f"{' '.join(self._tables[part])} {place}: {fault}." for (part, place), fault in first]
            if count > len(lines):
                lines.append(f"That is {len(lines)} of {count:,} bad rows.")
            if count > max(standing.sum(), 1) and not self._has_doubtful_marks:
                self.advise(
                    "Most rows are bad, so this reading of the file is probably wrong: "
                    f"{self.roles.describe()}.",
                    may_skip=False,
                )
            remedies = "".join(self._remedies)
            if self.request.skip_bad_rows:
                warn("\n".join([f"Skipped {counted(count, 'bad row')}:", *lines]) + remedies)
            elif self._may_skip:
                fix = f"Fix the row{'s' * (count > 1)}, or pass {option('skip_bad_rows', True)}."
                raise PrefrankError("\n".join(lines) + (" " if count == 1 else "\n") + fix + remedies)
            else:
                raise MisreadError(f"{lines[0]} That is one of {counted(count, 'bad row')}.{remedies}")
        if not standing.any() and not may_be_empty:
            raise PrefrankError(f"No {self.roles.form.kind} in {self.name}: it has no usable row of data.")
        self._keep = None if standing.all() else standing
        self._part_ends = [int(standing[:end].sum()) for end in self._part_ends]
        self._places, self._columns = self.kept(self._places), {}

    def kept(self, column: Array) -> Array:
        """Return the rows of a column that stand."""
        return column if column is None or self._keep is None else column[self._keep]  # type: ignore[return-value]

    def _warn_of_odd_names(self, names: pl.Series) -> None:
        if len(alike := similar_names(names)):
            warn(
                f"In {self.name}, names that differ only in case, spacing or punctuation are kept apart: "
                f"{some_of(alike, len(alike), 6)}. If two mean the same, spell them alike."
            )
        totals = names.filter(names.str.contains(r"(?i)^(grand )?totals?:?$")).to_list()
        # A sheet has a warning of its own.
        if totals and self.roles.shape != "sheet":
            warn(f"In {self.name}, {some_of(totals)} is read as a name. If it sums up the others, remove it.")
        if len(words := words_for_missing(names)):
            warn(
                f"In {self.name}, {some_of(words)} is read as a name. If it stands for a missing "
                "value, remove those rows."
            )

    def _warn_of_namesakes(self, roles: Sequence[str], names: Ids, codes: list[Codes]) -> None:
        _, numbers = encode(*(self.labels(f"id of {role}") for role in roles))
        both = pl.DataFrame({"name": np.concatenate(codes), "id": np.concatenate(numbers)}).unique()
        known = both.filter(pl.min_horizontal("name", "id") >= 0)["name"].to_numpy()
        if (shared := np.flatnonzero(np.bincount(known) > 1)).size:
            twins = {role: [self.roles.id_column(role) or 0] for role in roles}
            warn(
                f"In {self.name}, several ids share a name and are taken as one: {names.name_some(shared)}. "
                f"To keep them apart, pass {option_for(self.roles.table, **twins)}."
            )

    def _cell(self, role: str) -> str:
        name = self.roles.name(role)
        return f"column {quoted(name)}" if self.roles.table.has_header else f"column {name}"
