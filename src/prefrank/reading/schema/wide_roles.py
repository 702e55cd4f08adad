"""Which column of a wide sheet names its rows, and which columns hold marks."""

import re
from dataclasses import dataclass

from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.reading.formats.table import Layout
from prefrank.reading.schema.roles import Given, find_column, looks_numeric, option_for
from prefrank.reading.schema.vocabulary import columns_for, is_id, squashed

_SUMMARIES = {"total", "totals", "sum", "mean", "average", "avg", "median"}
_NEVER_MARKS = ("id", "index", "unnamed0", "responseid", "user")
_LABELS_ROWS = re.compile(r"^$|(?i:^(name|index|unnamed: 0)$|(^|[\W_])id$)|[a-z]I[dD]$")
"""Headers of a column of ids. Merely ending in id is not enough, as Madrid shows."""
_LARGEST_MARK = 10_000


@dataclass(frozen=True)
class WideRoles:
    """``key`` is the column that names each row, or None if the rows are only numbered."""

    key: int | None
    marks: list[int]
    rows_are_items: bool

    def describe(self, layout: Layout) -> str:
        """Say how the sheet was understood."""
        role = "item" if self.rows_are_items else "user"
        return f"wide, {role}={'' if self.key is None else layout.shown(self.key)}; higher is better"


def wide_roles(layout: Layout, sample: list[list[str]], given: Given, where: str) -> WideRoles:
    """Settle the columns of a wide sheet, or say which ``-c`` would."""
    if set(given) - {"user", "item"} or len(given) > 1:
        raise PrefrankError(
            "A wide sheet takes one role: user for the column that names the raters, or item if each row "
            "is an item. Give places, with 1 as the best, as a long table of list, item, place."
        )
    if len(layout.names) < 2:
        raise PrefrankError(f"{where} has one column. A wide sheet needs a column for each item.")
    columns = [[row[at] for row in sample if row[at]] for at in range(len(layout.names))]
    if given:
        (names,) = given.values()
        key = find_column(names[0], layout, where) if names else None
    else:
        key = _guessed_key(layout, columns, where)
    idle = [at for at in range(len(columns)) if at != key and _is_bookkeeping(layout.names[at], columns[at])]
    if idle:
        note(f"{where}: {some_of(map(layout.shown, idle), len(idle))} is not read as marks.")
    marks = [at for at in range(len(columns)) if at != key and at not in idle]
    if not marks:
        raise PrefrankError(f"{where} has no column of marks. A wide sheet needs a column for each item.")
    named = layout.names + ([] if key is None else columns[key])
    if summaries := [name for name in named if squashed(name) in _SUMMARIES]:
        warn(
            f"{where}: {some_of(summaries, len(summaries))} is read as an item or a rater. If it is a "
            "summary of the others, remove it."
        )
    if _look_like_places([[row[at] for at in marks] for row in sample]):
        warn(
            f"Each row of {where} counts 1, 2, 3 and so on, and the highest is taken as the best. If 1 is "
            "the best, give a long table of list, item, place."
        )
    return WideRoles(key, marks, "item" in given)


def _guessed_key(layout: Layout, columns: list[list[str]], where: str) -> int:
    names = layout.names
    filled = [at for at, cells in enumerate(columns) if cells or names[at]] or [0]
    # A form's export opens with a timestamp.
    key = next((at for at in filled if not columns_for("time", [names[at]])), filled[0])
    raters = columns_for("user", names)
    # An item may be called Critic, so a column of numbers does not displace a first column of names.
    if raters and (key in raters or _hold_marks(columns[key]) or not _hold_marks(columns[raters[0]])):
        return raters[0]
    name, as_user = names[key], option_for("user", layout, key)
    if not _LABELS_ROWS.search(name) and _hold_marks(columns[key]):
        raise PrefrankError(
            f"{where}: the column {quoted(name)} could name the raters or hold an item's marks. Add "
            f"{as_user}, or -c user= if every column is an item."
        )
    if squashed(name) != "name" and columns_for("item", [name]):
        raise PrefrankError(
            f"{where}: each row could be an item or a rater. Add {option_for('item', layout, key)} if the "
            f"other columns are raters, or {as_user} if they are items."
        )
    return key


def _hold_marks(cells: list[str]) -> bool:
    return all(
        looks_numeric(cell) and not abs(float(cell.replace(",", "."))) > _LARGEST_MARK for cell in cells
    )


def _is_bookkeeping(name: str, cells: list[str]) -> bool:
    """An item may be called Date or Critic, so such a column is passed over only if it holds no marks."""
    if squashed(name) in _NEVER_MARKS or (is_id(name) and columns_for("user", [name])):
        return True
    describes_a_row = squashed(name) == "name" or any(columns_for(role, [name]) for role in ("time", "user"))
    return describes_a_row and not any(_hold_marks([cell]) for cell in cells)


def _look_like_places(rows: list[list[str]]) -> bool:
    lists = [sorted(cell.removesuffix(".0").zfill(4) for cell in row if cell) for row in rows]
    counts_up = all(cells == [f"{place + 1:04}" for place in range(len(cells))] for cells in lists)
    return counts_up and any(len(cells) > 2 for cells in lists)
