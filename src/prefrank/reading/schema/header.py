"""Where a table starts, below any titles, and whether it has a header."""

from collections import Counter
from collections.abc import Callable

from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.table import Layout, Table
from prefrank.reading.schema.roles import looks_numeric
from prefrank.reading.schema.vocabulary import names_a_role, pairs

_MOST_TITLE_ROWS = 50


class EmptyError(PrefrankError):
    """A file or sheet holds nothing."""


def find_layout(table: Table, is_header: Callable[[Layout], bool], *, numbered: bool = False) -> Layout:
    """Return the first row that ``is_header`` accepts or, failing that, the first that is as wide as most.

    That row is data if it looks like data. With ``numbered``, it is data unless it looks like a header.
    """
    top = table.top
    if not any(any(row) for row in top):
        raise EmptyError(f"{table.name} is empty. Check the export or the command that made it.")
    # pandas numbers the columns that have no names. Among numeric ids, such a row could be a rating.
    has_text = any(not looks_numeric(row[0]) for row in top if any(row))
    if is_numbering(top[0]) and not numbered and (table.names_first or has_text):
        return Layout([""] * len(top[0]), 1, has_header=False)
    if table.names_first:
        return Layout(top[0], 1)
    widths = Counter(width for row in top if (width := _width(row)))
    usual = max(widths, key=lambda width: (widths[width], width))
    for at, row in enumerate(top[:_MOST_TITLE_ROWS]):
        if _width(row) >= usual and _is_rating(row):
            break
        if any(row) and is_header(layout := Layout(row, at + 1)):
            return layout
    at, row = next((at, row) for at, row in enumerate(top) if _width(row) >= usual)
    below = [other for other in top[at + 1 :] if _width(other) >= usual]
    if _is_rating(row) or _is_data(row, below, numbered):
        return Layout([""] * max(len(row), usual), at, has_header=False)
    return Layout(row, at + 1)


def is_numbering(row: list[str]) -> bool:
    """Whether a row counts 0, 1, 2 and so on."""
    return len(row) > 2 and row == [str(at) for at in range(len(row))]


def wide_layout(table: Table) -> Layout:
    """Return the header of a wide sheet: the first row with a name over every column that holds marks."""
    find_layout(table, lambda layout: True)
    if table.names_first:
        return Layout(table.top[0], 1)
    filled = [sum(map(bool, row[1:])) for row in table.top]
    at = filled.index(max(filled))
    return Layout(table.top[at], at + 1)


def sample_rows(table: Table, layout: Layout) -> list[list[str]]:
    """Return the first rows of data, each as wide as the layout."""
    width = len(layout.names)
    return [(row + [""] * width)[:width] for row in table.top[layout.start :] if any(row)]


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
    return numbered or any(map(looks_numeric, row))
