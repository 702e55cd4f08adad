"""The columns that every kind of evidence may have: who and what a row belongs to, and its weight."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError, quoted, warn
from prefrank.core.spelling import columns
from prefrank.evidence import Ids
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.numbers import Numbers
from prefrank.reading.schema.vocabulary import squashed

Coded = tuple[Ids, Codes]

SOLE_USER = "new"
MAX_WEIGHT = 1e15


def owners(rows: Rows, role: str) -> Coded:
    """Return who each row belongs to. A person's own export has no such column, and is all one user's."""
    if not rows.has(role):
        return Ids(pl.Series("id", [SOLE_USER])), np.zeros(len(rows.standing()), dtype=np.int32)
    if rows.width(role) > 1:
        return combined([found for nth in range(rows.width(role)) if (found := rows.optional_ids(role, nth))])
    ids, (code,) = rows.ids(role)
    return ids, code


def combined(keys: Sequence[Coded]) -> Coded:
    """Return one id for each combination of several, such as "2021 / 3" for a season and a round."""
    if len(keys) == 1:
        return keys[0]
    group = np.zeros(len(keys[0][1]), dtype=np.int64)
    for ids, code in keys:
        _, first, group = np.unique(group * (len(ids) + 1) + code + 1, return_index=True, return_inverse=True)
    parts = [ids.text.extend_constant("", 1).gather(code[first]) for ids, code in keys]
    names = pl.select(pl.concat_str([pl.lit(part) for part in parts], separator=" / ")).to_series()
    if names.n_unique() < len(names):
        names = names + " #" + pl.int_range(len(names), eager=True).cast(pl.String)
    ids, (code,) = Ids.encode(names)
    return ids, code[group]


def describing_ids(rows: Rows, users: Coded | None = None) -> dict[str, Coded]:
    """Return the optional columns of ids that a game, a list or a task can have."""
    found = {"user": users or rows.optional_ids("user")}
    found |= {role: rows.optional_ids(role) for role in ("category", "prompt", "cluster")}
    found["second_cluster"] = rows.optional_ids("cluster", 1)
    return {role: coded for role, coded in found.items() if coded is not None}


def kept_ids(rows: Rows, coded: Coded) -> Coded:
    """Return the codes of the rows that stand, without the ids that stood only in the others."""
    ids, (code,) = only_used(coded[0], rows.kept(coded[1]))
    return ids, code


def as_fields(
    rows: Rows, described: dict[str, Coded], group: Codes | None = None, unit: str = "list"
) -> dict[str, Any]:
    """Return ``describing_ids`` as the fields of evidence, with a code for each settled row or each group."""
    fields: dict[str, Any] = {"independent": rows.request.given.get("cluster") == []}
    for role, coded in described.items():
        ids, code = kept_ids(rows, coded)
        fields[role] = code if group is None else shared(rows, role, group, code, unit)
        if role == "user":
            fields["users"] = ids
        elif role == "category":
            # A model remembers the column of its categories, to find it again in fixtures and newer games.
            fields["categories"] = Ids(ids.values.alias(rows.roles.name("category")))
    return fields


def shared(rows: Rows, role: str, group: Codes | Offsets, values: NDArray[Any], unit: str) -> NDArray[Any]:
    """Return the one value that the settled rows of each group must share."""
    of_group = np.zeros(group.max() + 1, dtype=values.dtype)
    of_group[group] = values
    if (differs := of_group[group] != values).any():
        raise PrefrankError(
            f"{rows.where(int(differs.argmax()))}: the {role} is not the same in every row of its {unit}. "
            "Make it so."
        )
    return of_group


def varies_within(group: Codes, values: NDArray[Any], standing: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Flag the standing rows whose value differs from that of another in their group."""
    of_group = np.zeros(group.max(initial=0) + 1, dtype=values.dtype)
    of_group[group[standing]] = values[standing]
    differs: NDArray[np.bool_] = (of_group[group] != values) & standing
    return differs


def counts_in(rows: Rows, role: str, nth: int = 0, beside: Numbers | None = None) -> Floats:
    """Return a column of counts. Only one of ties may have blanks."""
    values = rows.numbers(rows.cells(role, nth), role, blanks=role == "ties", beside=beside)
    is_wrong = (values < 0) | (values > MAX_WEIGHT)
    rows.flag(is_wrong, lambda row: f"{role} {values[row]:g} is not between 0 and {MAX_WEIGHT:g}")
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
