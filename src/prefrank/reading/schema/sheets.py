"""A sheet of marks or places: a row for each rater and a column for each item, or the other way round."""

import re
from itertools import islice

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.core.spelling import columns, option
from prefrank.evidence.ids import as_column
from prefrank.reading.formats.table import INDEX, as_text
from prefrank.reading.schema.forms import Claims, Roles, option_for
from prefrank.reading.schema.keys import share_of_rankings
from prefrank.reading.schema.matrix import matrix_columns
from prefrank.reading.schema.results import DID_NOT_FINISH, DID_NOT_START, place_of
from prefrank.reading.schema.sample import Sample, claimed
from prefrank.reading.schema.unfolding import (
    Entries,
    column_of_entries,
    count_column,
    filled_rows,
    stacked,
    unfolded,
)
from prefrank.reading.schema.vocabulary import (
    SUMMARIES,
    columns_for,
    is_bookkeeping,
    is_row_id,
    labels_rows,
    squashed,
)

_LARGEST_MARK = 10_000
_GRID_CELL = re.compile(r"(.*)\[(.+)\]", re.DOTALL)


def holds_marks(cells: set[str]) -> bool:
    """Whether every cell could be a mark or a place."""
    values = (place_of(x) for x in cells if len(x) < 2 or squashed(x) not in DID_NOT_FINISH + DID_NOT_START)
    return all(value is not None and not abs(value) > _LARGEST_MARK for value in values)


def sheet_roles(sample: Sample, fixed: Claims, *, places: bool) -> Roles:
    """Settle the columns of a sheet, or say which option would."""
    table, names, by_item = sample.table, sample.names, "item" in fixed
    if "user" in fixed and by_item:
        raise PrefrankError(
            "A sheet takes user for the column that names the raters, or item if each row is an item."
        )
    if len(names) < 2:
        raise PrefrankError(f"{table.name} has one column. A wide sheet needs a column for each item.")
    carried = {role: found for role, found in fixed.items() if role not in ("user", "item")}
    carried |= {"weight": count_column(sample, fixed)} if places and not by_item else {}
    taken = [*table.consumed, *claimed(carried)]
    named = fixed.get("item" if by_item else "user")
    key = _guessed_key(sample, places, taken) if named is None else named
    rest = [at for at in range(len(names)) if at not in (*key, *taken) and not is_idle(sample, at)]
    grids = grids_of_a_form(sample, rest)
    if places and len(grids) > 1:
        raise PrefrankError(
            f"{table.name} holds several questions: {some_of(grids)}. Keep the columns of one."
        )
    titles = next(iter(grids.values())) if len(grids) == 1 and (places or table.labels) else {}
    titles = titles or {at: (table.labels or names)[at] for at in rest}
    if not titles:
        raise PrefrankError(
            f"{table.name} has no column of marks. A wide sheet needs a column for each item."
        )
    _warn_of_other_readings(sample, list(titles), key, places=places, by_item=by_item)
    owner, value = ("list", "place") if places else ("user", "rating")

    # Among numbers that are too large for places, such as faults, 0 is the best.
    largest = max(max(sample[at].numbers, default=0) for at in titles)
    could_be_places = largest <= (sample.length if by_item else len(titles))

    def unfold(cells: list[pl.Series]) -> Entries:
        rows = [filled_rows(column) for column in cells]
        row, marks = np.concatenate(rows), stacked(cells, rows)
        headers = as_column(titles.values()).gather(column_of_entries(rows))
        is_zero = as_text(marks).str.contains(r"^\s*0([.,]0*)?\s*$") if places else None
        if is_zero is not None and is_zero.any() and could_be_places:
            note(f'In {table.name}, a place of 0 is read as "not ranked".')
            row, marks, headers = row[~is_zero.to_numpy()], marks.filter(~is_zero), headers.filter(~is_zero)
        return row, {owner if by_item else "item": headers, value: marks}

    of_rows = "item" if by_item else owner
    return unfolded(
        table, list(titles), unfold, {of_rows: key} | carried, "" if key else of_rows, "sheet", "a sheet"
    )


def grids_of_a_form(sample: Sample, free: list[int]) -> dict[str, dict[int, str]]:
    """Return the items of each question whose columns are headed "question [item]" or "question - item"."""
    questions: dict[str, dict[int, str]] = {}
    for at in free:
        name = str((sample.table.labels or sample.names)[at])
        found = _GRID_CELL.fullmatch(name)
        question, item = found.groups() if found else name.replace("?-", "? - ").rpartition(" - ")[::2]
        if (found or question) and holds_marks(sample[at].values):
            questions.setdefault(question.strip(), {})[at] = item.strip()
    return {question: items for question, items in questions.items() if len(items) > 1}


def _guessed_key(sample: Sample, places: bool, taken: list[int]) -> list[int]:
    table, names = sample.table, sample.names
    filled = [at for at in range(len(names)) if (sample[at].values or names[at]) and at not in taken] or [0]
    # A form's export opens with a timestamp.
    undated = (at for at in filled if not columns_for("time", [names[at]]) and not sample[at].holds_dates)
    key = next(undated, filled[0])
    raters, is_marked = columns_for("user", names), holds_marks(sample[key].values)
    # An item may be called Critic, so a column of numbers does not displace a first column of names.
    if raters and (key in raters or is_marked or not holds_marks(sample[raters[0]].values)):
        return raters[:1]
    if INDEX in names and (not sample[names.index(INDEX)].numbers or is_marked):
        # Whole numbers may be only what filtering left of the row numbers, so a column of ids comes first.
        return [key if is_row_id(names[key]) else names.index(INDEX)]
    as_user = option_for(table, user=[key])
    if not labels_rows(names[key]) and is_marked and not sample[key].numbers_the_rows:
        marked = [at for at in filled if holds_marks(sample[at].values)]
        if 2 * len(sample[key].values) <= len(sample[key].filled) or (
            places and share_of_rankings(sample.rows(*marked)) > 0.5
        ):
            return []
        raise PrefrankError(
            f"{table.name}: the column {quoted(names[key])} could name the raters or hold an item's marks. "
            f"Add {as_user}, or {columns(user=None)} if every column is an item."
        )
    if squashed(names[key]) != "name" and columns_for("item", [names[key]]):
        raise PrefrankError(
            f"{table.name}: each row could be an item or a rater. Add {option_for(table, item=[key])} if "
            f"the other columns are raters, or {as_user} if they are items."
        )
    return [key] if sample.is_key(key) or not places else []


def is_idle(sample: Sample, at: int) -> bool:
    """An item may be called Date or Critic, so such a column is passed over only for what it holds."""
    column = sample[at]
    if labels_rows(column.name) or is_row_id(column.name):
        return True
    if not column.numbers:
        describes_a_row = any(columns_for(role, [column.name]) for role in ("time", "user"))
        has_marks = any(holds_marks({cell}) or cell[0] in "=#" for cell in column.values)
        return bool(describes_a_row or column.values) and not has_marks
    if column.numbers_the_rows and sample.length > 11:
        return True
    others = (
        other for other in sample.others(at) if sample[other].numbers and not sample.is_bookkeeping(other)
    )
    return is_bookkeeping(column.name) and not sample.overlap([at, *islice(others, 3)])


def _warn_of_other_readings(
    sample: Sample, cells: list[int], key: list[int], *, places: bool, by_item: bool
) -> None:
    where = sample.table.name
    named = [sample.names[at] for at in cells] + [cell for at in key for cell in sample[at].filled]
    if summaries := [name for name in named if squashed(name) in SUMMARIES]:
        warn(
            f"{where}: {some_of(summaries)} is read as an item or a rater. If it is a "
            "summary of the others, remove it."
        )
    by_row = share_of_rankings(sample.rows(*cells)[:200])
    by_column = share_of_rankings([sample[at].cells for at in cells[:200]]) * (sample.length > 2)
    as_read, other_way = (by_column, by_row) if by_item else (by_row, by_column)
    if places and other_way > max(as_read, 0.7):
        warn(
            f"The places in {where} count 1, 2, 3 the other way from how they are read. Name the column "
            f"of items with {columns(item='NAME')} if, and only if, each row is an item."
        )
    elif not places and not by_item and matrix_columns(sample) is not None:
        warn(
            f"The rows and columns of {where} name the same items, and each row is read as marks for the "
            "columns. If a cell counts the row's wins, that reverses the order: use "
            f"{option('matrix', True)}."
        )
    elif not places and max(by_row * (len(cells) > 2), by_column) >= 0.6:
        warn(
            f"The marks in {where} count 1, 2, 3 and so on, and the highest is taken as the best. If 1 is "
            f"the best, use {option('places', True)}."
        )
