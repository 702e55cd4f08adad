"""One pass over the files, which gathers each column that has a role as names or as numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, some_of, warn
from prefrank.reading.cells.dates import by_the_local_clock
from prefrank.reading.cells.labels import LabelCollector, Labels
from prefrank.reading.cells.numbers import NumberCollector, Numbers
from prefrank.reading.formats.table import as_text
from prefrank.reading.schema.forms import SIDES, Request, Roles

Key = tuple[str, int]
"""A role, and which of its columns."""

ENTRANTS = {"user", "item", "list", *SIDES}
FAULTS_SHOWN = 10

_NUMERIC_ROLES = {"rating", "place", "weight", "ties", "time", "local_time", "covariate"}
_NUMERIC_ROLES |= {"score_a", "score_b", "wins_a", "wins_b", "margin"}


class Columns:
    """The rows of all the parts, one after another. ``places`` is each row's line in its own file."""

    def __init__(self, parts: Sequence[Roles], request: Request) -> None:
        self.roles = _common_roles(parts)
        wanted = [_positions(part, request) for part in parts]
        keys = [key for key in wanted[0] if all(key in each for each in wanted)]
        is_text = all(part.table.is_text for part in parts)
        collectors = {
            key: NumberCollector() if key[0] in _NUMERIC_ROLES else LabelCollector(is_text) for key in keys
        }
        places, self.part_ends = [np.empty(0, dtype=np.int32)], []
        self.faults: dict[tuple[int, int], str] = {}
        self.unsplit = 0
        for number, (part, position) in enumerate(zip(parts, wanted, strict=True)):
            for block in part.table.read([position[key] for key in keys]):
                self.unsplit += len(block.faults)
                self.faults.update({(number, place): fault for place, fault in block.faults[:FAULTS_SHOWN]})
                places.append(block.places.astype(np.int32))
                for ((role, _), collector), column in zip(collectors.items(), block.columns, strict=True):
                    if role == part.table.numbered and len(parts) > 1:
                        column = f"{part.table.name} " + column.cast(pl.String)
                    column = as_text(column) if column.dtype.is_nested() and role != "own" else column
                    collector.add(by_the_local_clock(column) if role == "local_time" else column)
            self.part_ends.append(sum(map(len, places)))
        self.places = np.concatenate(places)
        self.cells: dict[Key, Labels | Numbers] = {key: each.finish() for key, each in collectors.items()}


def _positions(roles: Roles, request: Request) -> dict[Key, int]:
    found = {(role, nth): at for role, columns in roles.columns.items() for nth, at in enumerate(columns)}
    twins = {role: roles.id_column(role) for role in roles.columns if role in ENTRANTS}
    found |= {(f"id of {role}", 0): at for role, at in twins.items() if at is not None}
    found |= {("own", at): at for at in range(len(roles.table.names) * request.keeps_every_column)}
    if request.at is not None and "time" in roles.columns:
        found["local_time", 0] = roles.columns["time"][0]
    effect = "attribute" if roles.form.kind in ("choices", "options") else "covariate"
    return found | {(effect, nth): at for nth, at in enumerate(roles.covariates.values())}


def _common_roles(parts: Sequence[Roles]) -> Roles:
    """The files of a folder may order their columns differently, but must hold one form of evidence."""
    first, columns = parts[0], parts[0].columns
    for other in parts[1:]:
        widths = [{(role, len(found)) for role, found in each.columns.items()} for each in (first, other)]
        differ = {role for role, _ in widths[0] ^ widths[1]}
        if other.form != first.form or differ & {*other.form.needed, "weight", "ties"}:
            raise PrefrankError(
                f"{first.table.name} has {first.describe()}, and {other.table.name} has {other.describe()}. "
                "The files of a folder must hold evidence in one form."
            )
        if differ:
            warn(
                f"Only one of {first.table.name} and {other.table.name} has a column for "
                f"{some_of(sorted(differ), len(differ))}, so it is not used in any file."
            )
        columns = {role: found for role, found in columns.items() if role not in differ}
    return replace(first, columns=columns)
