"""One pass over the files, which gathers each column that has a role as names or as numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, quoted, some_of, warn
from prefrank.reading.cells.labels import LabelCollector, Labels
from prefrank.reading.cells.numbers import NumberCollector, Numbers
from prefrank.reading.formats.table import Block, Layout
from prefrank.reading.schema.forms import SIDES, Roles
from prefrank.reading.schema.recognise import Part

Key = tuple[str, int]
"""A role, and which of its columns."""

ENTRANTS = {"user", "item", "list", *SIDES}
FAULTS_SHOWN = 10

_NAMING_ROLES = ENTRANTS | {"outcome", "neutral", "cluster", "prompt", "category", "team", "label", "own"}
_NAMING_ROLES |= {"event", "basket", "task", "chosen", "attribute"}


class Columns:
    """The rows of all the parts, one after another. ``places`` is each row's line in its own file."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.roles = _common_roles(parts)
        wanted = [_positions(part) for part in parts]
        keys = [key for key in wanted[0] if all(key in each for each in wanted)]
        handwritten = all(part.table.handwritten for part in parts)
        collectors = {
            key: LabelCollector(handwritten)
            if key[0].removeprefix("id of ") in _NAMING_ROLES
            else NumberCollector()
            for key in keys
        }
        places, self.part_ends = [np.empty(0, dtype=np.int32)], []
        self.faults: dict[tuple[int, int], str] = {}
        self.unsplit = 0
        for number, ((table, roles, *_), position) in enumerate(zip(parts, wanted, strict=True)):
            positions = [position[key] for key in keys]
            for block in table.blocks(roles.layout, positions):
                self.unsplit += len(block.faults)
                self.faults.update({(number, place): fault for place, fault in block.faults[:FAULTS_SHOWN]})
                block = _without_filler(block, roles.layout, positions, table.handwritten)
                places.append(block.places.astype(np.int32))
                for (role, _), collector, column in zip(
                    keys, collectors.values(), block.columns, strict=True
                ):
                    if column.dtype.is_nested() and role != "own":
                        raise PrefrankError(f"The column {quoted(column.name)} holds lists. Give one value.")
                    is_numbered = len(parts) > 1 and table.numbers_its_rows and role in ("user", "list")
                    collector.add(f"{table.name} " + column.cast(pl.String) if is_numbered else column)
            self.part_ends.append(sum(map(len, places)))
        self.places = np.concatenate(places)
        self.cells: dict[Key, Labels | Numbers] = {key: each.finish() for key, each in collectors.items()}


def _positions(part: Part) -> dict[Key, int]:
    roles = part.roles
    found = {(role, nth): at for role, columns in roles.columns.items() for nth, at in enumerate(columns)}
    twins = {role: roles.id_column(role) for role in roles.columns if role in ENTRANTS}
    found |= {(f"id of {role}", 0): at for role, at in twins.items() if at is not None}
    found |= {("own", at): at for at in range(len(roles.layout.names) * part.keeps_every_column)}
    effect = "attribute" if roles.form.kind in ("choices", "options") else "covariate"
    return found | {(effect, nth): at for nth, at in enumerate(part.covariates.values())}


def _common_roles(parts: Sequence[Part]) -> Roles:
    """The files of a folder may order their columns differently, but must hold one form of evidence."""
    first = parts[0]
    columns = dict(first.roles.columns)
    for table, roles, *_ in parts[1:]:
        differ = {
            role
            for role in {*first.roles.columns, *roles.columns}
            if len(roles.columns.get(role, ())) != len(first.roles.columns.get(role, ()))
        }
        if roles.form != first.roles.form or differ & {*roles.form.needed, "weight", "ties"}:
            raise PrefrankError(
                f"{first.table.name} has {first.roles.describe()}, and {table.name} has {roles.describe()}. "
                "The files of a folder must hold evidence in one form."
            )
        if differ:
            warn(
                f"Only one of {first.table.name} and {table.name} has a column for "
                f"{some_of(sorted(differ), len(differ))}, so it is not used in any file."
            )
        columns = {role: found for role, found in columns.items() if role not in differ}
    return replace(first.roles, columns=columns)


def _without_filler(block: Block, layout: Layout, positions: list[int], handwritten: bool) -> Block:
    """Drop the blank rows, and the headers that joining files end to end leaves among the data."""
    if handwritten:
        names = [layout.names[at] for at in positions]
        suspects = block.columns[0].str.strip_chars(" \t\xa0\ufeff").fill_null("").is_in(["", names[0]])
        rows = np.flatnonzero(suspects.to_numpy())
        if not len(rows):
            return block
        cells = [
            column.gather(rows).str.strip_chars(" \t\xa0\ufeff").fill_null("") for column in block.columns
        ]
        blank = np.logical_and.reduce([(cell == "").to_numpy() for cell in cells])
        header = np.logical_and.reduce([(c == name).to_numpy() for c, name in zip(cells, names, strict=True)])
        filler = rows[blank | header]
    elif all(column.has_nulls() for column in block.columns):
        filler = np.flatnonzero(
            np.logical_and.reduce([column.is_null().to_numpy() for column in block.columns])
        )
    else:
        return block
    keep = np.ones(len(block.places), dtype=np.bool_)
    keep[filler] = False
    return Block([column.filter(pl.Series(keep)) for column in block.columns], block.places[keep])
