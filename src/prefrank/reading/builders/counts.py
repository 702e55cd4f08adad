"""Columns that say how many games or ballots a row stands for."""

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import quoted, warn
from prefrank.core.spelling import columns
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.vocabulary import squashed

MAX_WEIGHT = 1e15


def counts_in(rows: Rows, role: str, nth: int = 0) -> Floats:
    """Return a column of counts. Only one of ties may have blanks."""
    values = rows.numbers(rows.cells(role, nth), role, blanks=role == "ties")
    rows.flag(
        (values < 0) | (values > MAX_WEIGHT),
        lambda row: f"{role} {values[row]:g} is not between 0 and {MAX_WEIGHT:g}",
    )
    return np.nan_to_num(values, posinf=0, neginf=0)


def weight_of(rows: Rows) -> Floats | None:
    """Return each row's weight, unless the column was only guessed and holds no numbers."""
    if not rows.has("weight"):
        return None
    name = rows.roles.name("weight")
    if "weight" in rows.roles.guessed:
        values, _, doubtful = rows.cells("weight").parsed()
        if np.isnan(values).all() and not doubtful.any():
            if len(values):
                rows.give_up("weight", 0, "is not a number")
            return None
        if squashed(name) != "weight" and rows.roles.form.kind != "choices":
            unit = "list" if rows.roles.form.kind == "rankings" else "row"
            warn(
                f"Each {unit} counts as often as its {quoted(name)} says. If it should not, pass "
                f"{columns(weight=None)}."
            )
    before = rows.standing().sum()
    weight = counts_in(rows, "weight")
    if rows.standing().sum() < before:
        rows.offer_to_switch_off("weight")
    return weight
