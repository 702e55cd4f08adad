"""Recognising the tables that are not one row for each judgement: sheets, matrices and ballots."""

import re

from prefrank.reading.schema.id_columns import is_row_id, labels_rows
from prefrank.reading.schema.results import DID_NOT_FINISH, DID_NOT_START, place_of
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.vocabulary import columns_for, squashed

SUMMARIES = {"total", "totals", "sum", "mean", "average", "avg", "median"}

_LARGEST_MARK = 10_000
_GRID_CELL = re.compile(r"(.*)\[(.+)\]", re.DOTALL)
_CHOICE_WORDS = r"(?:choice|preference|pref|pick|place|rank|favou?rite|vote)"
_ORDINAL = r"(\d{1,3}(?:st|nd|rd|th)|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth)"
_CHOICE = re.compile(rf"\b{_ORDINAL}(?: ?{_CHOICE_WORDS}|\W*$)|\b{_CHOICE_WORDS} ?#?(\d{{1,3}})\W*$")


def holds_marks(cells: list[str]) -> bool:
    """Whether every cell could be a mark or a place."""
    values = [
        place_of(cell)
        for cell in cells
        if len(cell) < 2 or squashed(cell) not in DID_NOT_FINISH | DID_NOT_START
    ]
    return all(value is not None and not abs(value) > _LARGEST_MARK for value in values)


def sheet_columns(sample: Sample) -> list[int]:
    """Return the columns that could each be an item of a sheet."""
    return [
        at
        for at, (name, cells) in enumerate(zip(sample.layout.names, sample.columns, strict=True))
        if cells and holds_marks(cells) and not labels_rows(name) and not is_row_id(name)
        if not columns_for("weight", [name]) and not (at == 0 and columns_for("user", [name]))
    ]


def look_like_places(sample: Sample, columns: list[int]) -> float:
    """Return the share of rows whose cells count up from 1, with no more than the gaps that blanks allow."""
    rows = [[place for at in columns if (place := place_of(row[at]))] for row in sample.rows]
    rows = [row for row in rows if len(row) > 1]
    if not rows or any(
        place % 1 not in (0, 0.5) or not 0 < place <= len(columns) for row in rows for place in row
    ):
        return 0.0
    return sum(min(row) == 1 and len(set(row)) == len(row) for row in rows) / len(rows)


def turned(sample: Sample, columns: list[int]) -> tuple[Sample, list[int]]:
    """Return these columns as rows, and the positions that the rows then have."""
    rows = [[row[at] for row in sample.rows] for at in columns]
    return Sample(sample.layout, rows), list(range(len(sample.rows)))


def grids_of_a_form(sample: Sample, columns: list[int]) -> dict[str, dict[int, str]]:
    """Return the items of each question whose columns are headed "question [item]" or "question - item"."""
    questions: dict[str, dict[int, str]] = {}
    for at in columns:
        name = sample.layout.names[at]
        found = _GRID_CELL.fullmatch(name)
        question, item = found.groups() if found else name.rpartition(" - ")[::2]
        if (found or question) and holds_marks(sample.columns[at]):
            questions.setdefault(question.strip(), {})[at] = item.strip()
    return {question: items for question, items in questions.items() if len(items) > 1}


def matrix_columns(sample: Sample) -> tuple[int, list[int]] | None:
    """Return the column that names the rows of a square table, and the columns of their opponents.

    A chess crosstable numbers its opponents, in the order of the rows.
    """
    names = sample.layout.names
    numbered = [at for at, name in enumerate(names) if name.isdecimal()]
    counts_up = [int(names[at]) for at in numbered] == list(range(1, len(numbered) + 1))
    for key in range(min(len(names), 4)):
        labels = {cell for cell in sample.columns[key] if squashed(cell) not in SUMMARIES}
        if len(labels) > 1 and len(labels & set(names)) >= 0.8 * len(labels):
            others = [at for at, name in enumerate(names) if at > key and name in labels]
            if others and not (counts_up and key + 1 < others[0]):
                return key, list(range(others[0], len(names)))
        if counts_up and len(labels) == len(numbered) > 2 and key < numbered[0] and not sample.numbers(key):
            rows = [row for row in sample.rows if row[key] in labels]
            if not any(re.search(r"[1-9½]", row[at]) for row, at in zip(rows, numbered, strict=False)):
                return key, numbered
    return None


def ballot_columns(sample: Sample) -> list[int]:
    """Return the columns of a first, second and third choice, in that order, if they hold names."""
    places = {}
    for at, name in enumerate(sample.layout.names):
        if found := _CHOICE.search(re.sub(r"[_\s]+", " ", name.lower())):
            places[at] = place_of(found[1] or found[2]) or 0
    columns = sorted(places, key=places.__getitem__)
    says_choice = all(re.search(_CHOICE_WORDS, sample.layout.names[at].lower()) for at in columns)
    if [places[at] for at in columns] != list(range(1, len(columns) + 1)) or len(columns) < 3 - says_choice:
        return []
    # Two options beside a verdict are a game, and counts of first and second places repeat within a row.
    is_game = len(columns) == 2 and columns_for("outcome", sample.layout.names)
    chosen = [[row[at] for at in columns if row[at]] for row in sample.rows]
    repeats = sum(len(set(row)) < len(row) for row in chosen)
    is_tally = all(sample.numbers(at) for at in columns) and (
        repeats or columns_for("item", sample.layout.names)
    )
    return [] if is_game or is_tally else columns
