"""Columns that are worked out from others: two sides from one cell, and covariates from two columns."""

import re
from dataclasses import replace
from functools import partial

import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.reading.formats.table import Table, as_text
from prefrank.reading.schema.forms import Request, Roles, column_named, find_column
from prefrank.reading.schema.numbers import EITHER_MARK, Numbers
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.vocabulary import RESULT_MARKS, SIDE_MARKS, pairs, side_marks, squashed

_BETWEEN_SIDES = {
    r"(?i:vs?\.?|versus)": ("first", "second"),
    "@": ("away", "home"),
    "[-–—]": ("first", "second"),
    r"(?i:def\.|d\.|defeats|defeated|beats?)": ("winner", "loser"),
}


def with_sides_apart(sample: Sample) -> Table | None:
    """Return the table with two more columns, if one holds both sides, as in "oak vs. elm"."""
    for at in sample.others(*sample.table.consumed):
        for between, marks in _BETWEEN_SIDES.items():
            pattern, cells = rf"^(.+?)\s+{between}\s+(.+)$", sample[at].filled
            halves = [
                found.groups() for cell in cells if len(cell) < 300 and (found := re.match(pattern, cell))
            ]
            first, second = ({two[nth] for two in halves if not two[nth].isdigit()} for nth in (0, 1))
            # A dash also joins an artist and a title, so its two halves must share names.
            shares_names = between != "[-–—]" or 4 * len(first & second) >= len(first)
            if first and shares_names and len(halves) > 0.9 * len(cells):
                table = sample.table
                for nth, mark in enumerate(marks, 1):
                    name = mark if mark in RESULT_MARKS[0] else f"{sample.names[at]} {mark}"
                    table = table.with_column(name, [at], partial(_half, pattern, nth))
                return table
    return None


def _half(pattern: str, nth: int, cells: pl.Series) -> pl.Series:
    return as_text(cells).str.extract(pattern, nth)


def with_covariates(roles: Roles, sample: Sample, request: Request) -> Roles:
    """Find each covariate's column. In games it may also be two, such as age_a and age_b, or two texts."""
    table, found = roles.table, dict(roles.covariates)
    for name in request.covariates:
        at = column_named(name, table)
        if at is None and roles.form.kind == "comparisons" and (two := _of_both_sides(name, roles, sample)):
            is_length, (first, second) = squashed(name) == "length", (quoted(table.shown(at)) for at in two)
            how = "difference in length over their total length" if is_length else "difference"
            note(f"The covariate {quoted(name)} compares {first} with {second}: it is their {how}.")
            are_numbers = bool(sample[two[0]].numbers)
            at, table = (
                len(table.names),
                table.with_column(name, two, partial(_gap, name, are_numbers, is_length)),
            )
        if at is not None or name not in request.optional:
            found[name] = find_column(name, table) if at is None else at
    if found and roles.form.kind not in ("comparisons", "choices", "options"):
        raise PrefrankError(
            f"{table.name} holds {roles.form.kind}, and only comparisons and choices can have covariates."
        )
    return replace(roles, table=table, covariates=found)


def _of_both_sides(name: str, roles: Roles, sample: Sample) -> list[int]:
    """Return side a's column and side b's, of this name or else, for a length, of the longest texts."""
    if roles.shape:
        return []
    names, (a, b) = sample.names, (roles.columns[role][0] for role in roles.form.needed[:2])
    own = side_marks(names[a], names[b], SIDE_MARKS + RESULT_MARKS)
    # Beside model_a and model_b, output_1 is side a's too. Beside a winner and a loser, it could be either's.
    others = SIDE_MARKS if "a" in roles.columns and (not own or own in SIDE_MARKS) else []
    found = [pair for pair in pairs(names, [own] * bool(own) + others) if a not in pair[:2]]
    numbers = [pair for pair in found if pair.stem == squashed(name) and sample[pair.first].numbers]
    texts = [pair for pair in found if squashed(name) == "length" and not sample[pair.first].numbers]
    texts.sort(key=lambda pair: -sum(map(len, sample[pair.first].cells)))
    return [at for pair in (numbers + texts)[:1] for at in pair[:2]]


def _gap(name: str, are_numbers: bool, is_relative: bool, *sides: pl.Series) -> pl.Series:
    """Lengths are compared in proportion, as Chatbot Arena's style control does."""
    first, second = (
        _numbers(name, as_text(cells))
        if are_numbers
        else as_text(cells).str.len_chars().fill_null(0).cast(pl.Float64)
        for cells in sides
    )
    return ((first - second) / (first + second)).fill_nan(0) if is_relative else first - second


def _numbers(name: str, cells: pl.Series) -> pl.Series:
    values, _, doubtful = Numbers.of(cells).parsed()
    if doubtful.any():
        raise PrefrankError(f"The {name} {quoted(cells.filter(doubtful)[0])} {EITHER_MARK}.")
    return pl.Series(values, nan_to_null=True)
