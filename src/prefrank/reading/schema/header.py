"""Where a table starts, below any titles, and whether it has a header."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from prefrank.core.messages import PrefrankError, counted, note, warn
from prefrank.reading.formats.table import Grid, Table
from prefrank.reading.schema.sample import MISSING_WORDS, number
from prefrank.reading.schema.vocabulary import RESULT_MARKS, columns_for, names_a_role, pairs, squashed

_MAX_TITLE_ROWS = 50


class EmptyError(PrefrankError):
    """A file or sheet holds nothing."""


def evidence_table(grid: Grid | Table, wanted: Sequence[str], *, is_sheet: bool) -> Table:
    """Find the header of evidence: the first row that reads as one or else the first that is as wide as most.

    That row is data if it looks like data. ``wanted`` are the columns that the user named; if any is named by
    its number, the row is data unless it looks like a header.
    """
    _check_filled(grid)
    numbered = any(name.isdigit() for name in wanted)
    if isinstance(grid, Table):
        # pandas numbers the columns that have no names.
        has_header = is_sheet or numbered or not _is_numbering(grid.names)
        return grid if has_header else replace(grid, names=[""] * len(grid.names), has_header=False)
    top, usual = grid.top, _usual_width(grid.top)
    if _has_row_names(top):
        note(f"The header of {grid.name} is one cell short, so its first column is taken as the rows' names.")
        return Table(grid.name, ["", *top[0]], grid.below(1, len(top[0]) + 1), grid.unit, is_text=True)
    if len(top) > 2 and "ImportId" in "".join(top[2]):
        # Qualtrics writes the questions' codes, their wording, and a row for its own use.
        width = len(top[0])
        return replace(_from(grid, 0), blocks=grid.below(3, width), labels=(top[1] + [""] * width)[:width])
    if is_sheet:
        filled = [sum(map(bool, row[1:])) - (not any(row)) for row in top]
        return _from(grid, filled.index(max(filled)))
    if _is_numbering(top[0]) and not numbered:
        if any(number(row[0]) is None for row in top if any(row)):
            return _from(grid._replace(top=[[], *top[1:]]), 1, len(top[0]))
        warn(
            f"{grid.name} opens with 0, 1, 2, which is read as data. If it is a header, remove or rename it."
        )
    for at, row in enumerate(top[:_MAX_TITLE_ROWS]):
        if _width(row) >= usual and _is_rating(row):
            break
        if _reads_as_a_header(row, [name for name in wanted if not name.isdigit()]):
            if at and _width(top[at - 1]) >= usual and all(top[at - 1][:usual]):
                break
            return _from(grid, at)
    at, row = next((at, row) for at, row in enumerate(top) if _width(row) >= usual)
    below = [other for other in top[at + 1 :] if _width(other) >= usual]
    heads_a_matrix = len(row) > 3 and row[1:] == [other[0] for other in below]
    is_data = not heads_a_matrix and (_is_rating(row) or _is_data(row, below, numbered))
    return _from(grid, at, len(row) * is_data)


def side_table(grid: Grid | Table, is_header: Callable[[list[str], list[list[str]]], bool]) -> Table:
    """Find the header of a list of entries or of features. ``is_header`` takes a row and those below it."""
    _check_filled(grid)
    if isinstance(grid, Table):
        return grid
    top, usual = grid.top, _usual_width(grid.top)
    rows = [at for at, row in enumerate(top) if _width(row) >= usual and not row[0].startswith("sep=")] or [0]
    # A title is narrower than the header, or has a blank row after it.
    below_titles = [at for at in rows[1:4] if not any(top[at - 1]) or _width(top[at]) > _width(top[rows[0]])]
    for at in [*below_titles[:1], rows[0]]:
        if is_header(top[at], top[at + 1 :]) and (at == rows[0] or _width(top[rows[0]]) == 1):
            return _from(grid, at)
    return _from(grid, rows[0], len(top[rows[0]]))


def _from(grid: Grid, at: int, unnamed: int = 0) -> Table:
    """Start at this row, which is the header unless the columns are ``unnamed``."""
    if titles := sum(map(any, grid.top[:at])):
        note(f"Skipped {counted(titles, grid.unit)} above the table in {grid.name}.")
    names = [""] * unnamed or grid.top[at]
    return Table(grid.name, names, grid.below(at + (not unnamed), len(names)), grid.unit, not unnamed, True)


def _check_filled(grid: Grid | Table) -> None:
    if not (grid.names if isinstance(grid, Table) else any(map(any, grid.top))):
        raise EmptyError(f"{grid.name} is empty. Check the export or the command that made it.")


def _reads_as_a_header(row: list[str], wanted: list[str]) -> bool:
    """A title or a row of data may hold a word that headers use, but hardly three, or a whole form."""
    named = {at for at, cell in enumerate(row) if squashed(cell) in map(squashed, wanted)}
    if wanted and len(named) >= len(set(wanted)) > 1:
        return True
    paired = {at for pair in (*pairs(row), *pairs(row, RESULT_MARKS)) for at in pair[:2]}
    known = named | paired | {at for at, cell in enumerate(row) if names_a_role(cell)}
    forms = (("winner", "loser"), ("user", "item"))
    is_worded = sum(number(cell) is not None for cell in row) <= len(row) / 2
    return (len(known) > 2 and is_worded) or any(
        all(columns_for(role, row) for role in form) for form in forms
    )


def _has_row_names(top: list[list[str]]) -> bool:
    """R writes no header over its row names, which are row numbers or the labels of a sheet's rows."""
    header, *rows = (row for row in top if any(row))
    if header is not top[0] or len(header) < 2 or not rows or number(header[0]) is not None:
        return False
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    labels = [row[0] for row in rows]
    counts_up = all(map(str.isdecimal, labels)) and all(int(x) < int(y) for x, y in pairwise(labels))
    of_marks = all(number(x) is not None or x.lower() in MISSING_WORDS for row in rows for x in row[1:])
    return len(set(labels)) == len(labels) and (counts_up or of_marks)


def _is_numbering(row: list[str]) -> bool:
    return len(row) > 2 and row == [str(at) for at in range(len(row))]


def _width(row: list[str]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _usual_width(top: list[list[str]]) -> int:
    widths = Counter(width for row in top if (width := _width(row)))
    return max(widths, key=lambda width: (widths[width], width))


def _is_rating(row: list[str]) -> bool:
    # A wide sheet whose items are numbered opens with a blank or with a word for the raters.
    return len(row) > 2 and number(row[2]) is not None and bool(row[0]) and not names_a_role(row[0])


def _is_data(row: list[str], below: list[list[str]], numbered: bool) -> bool:
    if not row[0] or names_a_role(row[0]):
        return False
    if set(row) <= {cell for other in below for cell in other}:
        return True
    if any(map(names_a_role, row)) or any(pairs(row)):
        return False
    for at, cell in enumerate(row):
        column = [number(other[at]) for other in below if at < len(other) and other[at]]
        if column and None not in column and number(cell) is None:
            return False
    return numbered or any(number(x) is not None for x in row) or any(row[0] == other[0] for other in below)
