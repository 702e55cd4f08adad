"""The items that a caller wants ranked, as codes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Offsets
from prefrank.core.messages import PrefrankError, counted, warn
from prefrank.evidence import Ids
from prefrank.evidence.ids import as_column
from prefrank.numerics.groups import group_starts, rows_of_groups
from prefrank.reading.builders.side_files import candidate_roles
from prefrank.reading.formats.frames import with_index


@dataclass(frozen=True, eq=False)
class Candidates:
    """One list of items for everybody or, with ``starts``, a list for each user code.

    Items that the model has never seen are in ``unseen``, and their codes follow those of its own items.
    """

    item: Codes
    unseen: Ids
    starts: Offsets | None = None

    @classmethod
    def among(cls, items: Ids, wanted: pl.Series) -> Self:
        """Code one list for everybody."""
        code = items.find(wanted).copy()
        is_unseen = code < 0
        unseen, (extra,) = Ids.encode(wanted.filter(is_unseen))
        code[is_unseen] = len(items) + extra
        if len(unseen):
            warn(
                f"The evidence does not mention {counted(len(unseen), 'candidate')}, ranked as items with no "
                f"evidence: {unseen.name_some(np.arange(len(unseen)))}."
            )
        return cls(code, unseen)

    def for_each(self, user: Codes, user_count: int) -> "Candidates":
        """Deal the list out to the user given for each of its rows."""
        return Candidates(self.item[np.argsort(user)], self.unseen, group_starts(user, user_count))

    def flags(self, users: Codes, width: int) -> Flags:
        """Return a row of flags for each of these users."""
        wanted = np.zeros((len(users), width), dtype=np.bool_)
        if self.starts is None:
            wanted[0, self.item] = True
            wanted[1:] = wanted[0]
        else:
            position, rows = rows_of_groups(self.starts, users)
            wanted[position, self.item[rows]] = True
        return wanted


def candidate_columns(candidates: Any) -> tuple[pl.Series | None, pl.Series]:
    """Return the users, if there are any, and the items of a table or a collection of candidates."""
    table = with_index(candidates)
    if isinstance(table, nw.DataFrame):
        roles = candidate_roles([str(name) for name in table.columns], "The table of candidates")
        columns = {role: table.get_column(table.columns[at]) for role, at in roles.items()}
        if any(column.is_null().any() for column in columns.values()):
            raise PrefrankError("A row of the candidates has no id. Remove the row.")
        ids = {
            name: as_column(column.to_native() if table.implementation.is_polars() else column.to_list())
            for name, column in columns.items()
        }
    elif isinstance(candidates, Iterable) and not isinstance(candidates, str | bytes | dict):
        ids = {"item": as_column(candidates)}
    else:
        raise PrefrankError('candidates must be a list of items, or a table with an "item" column.')
    if ids["item"].has_nulls():
        raise PrefrankError("A candidate has no id. Remove it.")
    if ids["item"].is_empty():
        ids = {name: column.cast(pl.String) for name, column in ids.items()}
    return ids.get("user"), ids["item"]
