"""Where a table starts, below any titles, and whether it has a header."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from prefrank.core.messages import PrefrankError, note
from prefrank.reading.formats.table import Layout, Table
from prefrank.reading.schema.sample import MISSING_WORDS, looks_numeric
from prefrank.reading.schema.vocabulary import RESULT_MARKS, columns_for, names_a_role, pairs, squashed

_MOST_TITLE_ROWS = 50


class EmptyError(PrefrankError):
    """A file or sheet holds nothing."""


def find_layout(table: Table, wanted: Sequence[str] = ()) -> Layout:
    """Return the first row that reads as a header or, failing that, the first that is as wide as most.

    That row is data if it looks like data. ``wanted`` are the columns that the user named; if any is named by
    its number, the row is data unless it looks like a header.
    """
    top, numbered = table.top, any(name.isdigit() for name in wanted)
    _check_filled(table)
    # pandas numbers the columns that have no names. Among numeric ids, such a row could be a rating.
    has_text = any(not looks_numeric(row[0]) for row in top if any(row))
    if is_numbering(top[0]) and not numbered and (table.names_first or has_text):
        return Layout([""] * len(top[0]), 1, has_header=False)
    if table.names_first:
        return Layout(top[0], 1)
    if layout := _with_row_names(table):
        return layout
    widths = Counter(width for row in top if (width := _width(row)))
    usual = max(widths, key=lambda width: (widths[width], width))
    for at, row in enumerate(top[:_MOST_TITLE_ROWS]):
        if _width(row) >= usual and _is_rating(row):
            break
        if _reads_as_a_header(row, [name for name in wanted if not name.isdigit()]):
            return Layout(row, at + 1)
    at, row = next((at, row) for at, row in enumerate(top) if _width(row) >= usual)
    below = [other for other in top[at + 1 :] if _width(other) >= usual]
    if not _heads_a_matrix(row, below) and (_is_rating(row) or _is_data(row, below, numbered)):
        return Layout([""] * max(len(row), usual), at, has_header=False)
    return Layout(row, at + 1)


def _check_filled(table: Table) -> None:
    if not any(any(row) for row in table.top):
        raise EmptyError(f"{table.name} is empty. Check the export or the command that made it.")


def _reads_as_a_header(row: list[str], wanted: list[str]) -> bool:
    """A title or a row of data may hold a word that headers use, but hardly three, or a whole form."""
    named = {at for at, cell in enumerate(row) if squashed(cell) in map(squashed, wanted)}
    if wanted and len(named) >= len(set(wanted)) > 1:
        return True
    paired = {at for pair in (*pairs(row), *pairs(row, RESULT_MARKS)) for at in pair[:2]}
    known = named | paired | {at for at, cell in enumerate(row) if names_a_role(cell)}
    forms = (("winner", "loser"), ("user", "item"))
    return len(known) > 2 or any(all(columns_for(role, row) for role in form) for form in forms)


def _with_row_names(table: Table) -> Layout | None:
    """R writes no header over its row names, which are row numbers or the labels of a sheet's rows."""
    header, *rows = (row for row in table.top if any(row))
    if header is not table.top[0] or len(header) < 2 or not rows or any(map(looks_numeric, header[:1])):
        return None
    labels = [row[0] for row in rows]
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return None
    counts_up = all(map(str.isdecimal, labels)) and all(int(x) < int(y) for x, y in pairwise(labels))
    of_marks = all(looks_numeric(cell) or cell.lower() in MISSING_WORDS for row in rows for cell in row[1:])
    if len(set(labels)) < len(labels) or not (counts_up or of_marks):
        return None
    note(f"The header of {table.name} is one cell short, so its first column is taken as the rows' names.")
    return Layout(["", *header], 1)


def _heads_a_matrix(row: list[str], below: list[list[str]]) -> bool:
    return len(row) > 3 and row[1:] == [other[0] for other in below]


def is_numbering(row: list[str]) -> bool:
    """Whether a row counts 0, 1, 2 and so on."""
    return len(row) > 2 and row == [str(at) for at in range(len(row))]


def wide_layout(table: Table) -> Layout:
    """Return the header of a wide sheet: the first row with a name over every column that holds marks."""
    _check_filled(table)
    if table.names_first:
        return Layout(table.top[0], 1)
    if layout := _with_row_names(table):
        return layout
    filled = [sum(map(bool, row[1:])) for row in table.top]
    at = filled.index(max(filled))
    return Layout(table.top[at], at + 1)


def _width(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _is_rating(row: list[str]) -> bool:
    # A wide sheet whose items are numbered opens with a blank or with a word for the raters.
    return len(row) > 2 and looks_numeric(row[2]) and bool(row[0]) and not names_a_role(row[0])


def _is_data(row: list[str], below: list[list[str]], numbered: bool) -> bool:
    if not row[0] or names_a_role(row[0]):
        return False
    if set(row) <= {cell for other in below for cell in other}:
        return True
    if any(map(names_a_role, row)) or any(pairs(row)):
        return False
    for at, cell in enumerate(row):
        column = [other[at] for other in below if at < len(other) and other[at]]
        if column and all(map(looks_numeric, column)) and not looks_numeric(cell):
            return False
    return numbered or any(map(looks_numeric, row)) or any(row[0] == other[0] for other in below)
