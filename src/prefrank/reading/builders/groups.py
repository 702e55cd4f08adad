"""Rows that belong together: the lists of rankings and marks, and the tasks of choices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Ids
from prefrank.evidence.rows import as_dates
from prefrank.reading.cells.dates import LARGEST_POSITION
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.rows import Rows

Coded = tuple[Ids, Codes]

SOLE_USER = "new"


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


def as_fields(rows: Rows, described: dict[str, Coded]) -> dict[str, Any]:
    """Return ``describing_ids`` of the settled rows as the fields of evidence, with a code for each row."""
    fields: dict[str, Any] = {"independent": rows.request.given.get("cluster") == []}
    for role, coded in described.items():
        ids, fields[role] = kept_ids(rows, coded)
        if role == "user":
            fields["users"] = ids
        elif role == "category":
            # A model remembers the column of its categories, to find it again in fixtures and newer games.
            fields["categories"] = Ids(ids.values.alias(rows.roles.name("category")))
    return fields


def on_day(time: Floats | None, rows: Rows, row: int = 0) -> str:
    """Say when a settled row happened, if its time is a date."""
    day = 0 if time is None else rows.kept(time)[row]
    return f", on {as_dates(np.floor([day]))[0]}" if LARGEST_POSITION < abs(day) < 1e5 else ""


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
