"""Which column of a sheet of marks or places names its rows, and which columns are the items."""

from dataclasses import dataclass

from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.core.spelling import columns, option
from prefrank.reading.formats.table import INDEX
from prefrank.reading.schema.forms import Given, find_column, option_for
from prefrank.reading.schema.id_columns import is_row_id, labels_rows
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.shapes import (
    SUMMARIES,
    grids_of_a_form,
    holds_marks,
    look_like_places,
    matrix_columns,
    turned,
)
from prefrank.reading.schema.vocabulary import columns_for, squashed


@dataclass(frozen=True)
class SheetRoles:
    """``key`` is the column that names each row, or None if the rows are only numbered."""

    key: int | None
    cells: list[int]
    rows_are_items: bool = False
    count: int | None = None
    """The column that says how many people gave a row of places."""
    titles: list[str] | None = None
    """The items' names, where they are only a part of the headers."""


def sheet_roles(sample: Sample, given: Given, where: str, *, places: bool, filters: list[int]) -> SheetRoles:
    """Settle the columns of a sheet, or say which option would. ``filters`` only select rows."""
    layout, names = sample.layout, sample.layout.names
    if set(given) - {"user", "item"} - ({"weight"} if places else set()) or {"user", "item"} <= set(given):
        raise PrefrankError(
            "A wide sheet takes one role: user for the column that names the raters, or item if each row "
            "is an item."
        )
    if len(names) < 2:
        raise PrefrankError(f"{where} has one column. A wide sheet needs a column for each item.")
    count = count_column(sample, given, where) if places and "item" not in given else None
    if {"user", "item"} & set(given):
        named = given.get("user", given.get("item", []))
        key = find_column(named[0], layout, where) if named else None
    else:
        key = _guessed_key(sample, where, places, [*filters, *([] if count is None else [count])])
    rest = [at for at in range(len(names)) if at not in (key, count, *filters)]
    grid = _grid_of_a_form(sample, rest, where) if places else {}
    idle = [
        at for at in rest if (at not in grid if grid else _is_idle(names[at], sample.columns[at], places))
    ]
    if idle:
        note(f"{where}: {some_of(map(layout.shown, idle), len(idle))} is not read as an item.")
    cells = [at for at in rest if at not in idle]
    if not cells:
        raise PrefrankError(f"{where} has no column of marks. A wide sheet needs a column for each item.")
    named = [names[at] for at in cells] + ([] if key is None else sample.columns[key])
    if summaries := [name for name in named if squashed(name) in SUMMARIES]:
        warn(
            f"{where}: {some_of(summaries, len(summaries))} is read as an item or a rater. If it is a "
            "summary of the others, remove it."
        )
    _warn_of_other_readings(sample, cells, where, places=places, rows_are_items="item" in given)
    return SheetRoles(key, cells, "item" in given, count, [grid[at] for at in cells] if grid else None)


def count_column(sample: Sample, given: Given, where: str) -> int | None:
    """Return the column that says how many people gave each row."""
    if "weight" in given:
        return find_column(given["weight"][0], sample.layout, where) if given["weight"] else None
    return next((at for at in columns_for("weight", sample.layout.names) if sample.numbers(at)), None)


def _guessed_key(sample: Sample, where: str, places: bool, taken: list[int]) -> int | None:
    names, cells = sample.layout.names, sample.columns
    filled = [at for at in range(len(names)) if (cells[at] or names[at]) and at not in taken] or [0]
    # A form's export opens with a timestamp.
    key = next((at for at in filled if not columns_for("time", [names[at]])), filled[0])
    raters = columns_for("user", names)
    # An item may be called Critic, so a column of numbers does not displace a first column of names.
    if raters and (key in raters or holds_marks(cells[key]) or not holds_marks(cells[raters[0]])):
        return raters[0]
    if INDEX in names and (not sample.numbers(names.index(INDEX)) or holds_marks(cells[key])):
        # Whole numbers may be only what filtering left of the row numbers, so a column of ids comes first.
        return key if is_row_id(names[key]) else names.index(INDEX)
    name, as_user = names[key], option_for(sample.layout, user=key)
    if not labels_rows(name) and holds_marks(cells[key]):
        if 2 * len(set(cells[key])) <= len(cells[key]):
            return None
        if (
            places
            and look_like_places(sample, [at for at in filled if cells[at] and holds_marks(cells[at])]) > 0.5
        ):
            return None
        raise PrefrankError(
            f"{where}: the column {quoted(name)} could name the raters or hold an item's marks. Add "
            f"{as_user}, or {columns(user=None)} if every column is an item."
        )
    if squashed(name) != "name" and columns_for("item", [name]):
        raise PrefrankError(
            f"{where}: each row could be an item or a rater. Add {option_for(sample.layout, item=key)} if "
            f"the other columns are raters, or {as_user} if they are items."
        )
    return key if sample.is_key(key) or not places else None


def _grid_of_a_form(sample: Sample, free: list[int], where: str) -> dict[int, str]:
    grids = grids_of_a_form(sample, free)
    if len(grids) > 1:
        raise PrefrankError(
            f"{where} holds several questions: {some_of(grids, len(grids))}. Keep the columns of one of them."
        )
    return next(iter(grids.values()), {})


def _is_idle(name: str, cells: list[str], places: bool) -> bool:
    """An item may be called Date or Critic, so such a column is passed over only if it holds no marks."""
    describes_a_row = squashed(name) == "name" or any(columns_for(role, [name]) for role in ("time", "user"))
    has_no_marks = not any(holds_marks([cell]) for cell in cells)
    return is_row_id(name) or ((describes_a_row or (places and bool(cells))) and has_no_marks)


def _warn_of_other_readings(
    sample: Sample, cells: list[int], where: str, *, places: bool, rows_are_items: bool
) -> None:
    by_row, by_column = look_like_places(sample, cells), look_like_places(*turned(sample, cells))
    by_column *= len(sample.rows) > 2
    as_read, other_way = (by_column, by_row) if rows_are_items else (by_row, by_column)
    if places:
        if other_way > max(as_read, 0.7):
            warn(
                f"The places in {where} count 1, 2, 3 the other way from how they are read. Name the column "
                f"of items with {columns(item='NAME')} if, and only if, each row is an item."
            )
    elif not rows_are_items and matrix_columns(sample) is not None:
        warn(
            f"The rows and columns of {where} name the same items, and each row is read as marks for the "
            f"columns. If a cell counts the row's wins, that reverses the order: use "
            f"{option('matrix', True)}."
        )
    elif max(by_row * (len(cells) > 2), by_column) >= 0.6:
        warn(
            f"The marks in {where} count 1, 2, 3 and so on, and the highest is taken as the best. If 1 is "
            f"the best, use {option('places', True)}."
        )
