"""Choices: the best, and perhaps the worst, of a set of options."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import counted
from prefrank.core.stored import Stored, require, seal, seal_starts
from prefrank.evidence.ids import Ids
from prefrank.evidence.rows import GROUP_ROLES, Grouped, columns_of
from prefrank.numerics.groups import group_of_rows, starts_of_sizes


@dataclass(frozen=True)
class Attribute(Stored, tag="attribute"):
    """Something known of each option: a number, or text with these ``levels``, in their order as text."""

    name: str
    levels: tuple[str, ...] = ()
    is_column: bool = True

    @classmethod
    def of(cls, name: str, cells: pl.Series) -> "Attribute":
        """Return the attribute that a column of numbers or of text holds."""
        return cls(name, tuple(cells.drop_nulls().unique().sort()) if cells.dtype == pl.String else ())

    @property
    def effect_names(self) -> list[str]:
        """The names of its columns. The first level has none, and the others are measured against it."""
        return [f"{self.name}={level}" for level in self.levels[1:]] if self.levels else [self.name]

    def columns(self, cells: pl.Series) -> Floats:
        """Return a column for each effect. A blank, as a "none" option has, is 0 in all of them."""
        if not self.levels:
            return cells.cast(pl.Float64).fill_null(0).to_numpy()[:, None]
        level = cells.cast(pl.Enum(self.levels)).to_physical().fill_null(0).to_numpy()
        return np.eye(len(self.levels))[level, 1:]


NONE = Attribute("none", is_column=False)
"""It is 1 for an option with no item and no attribute, which would otherwise pass for a free product."""


def are_blank(attributes: Iterable[pl.Series]) -> pl.Series:
    """Flag the options that have none of one or more attributes."""
    return reduce(and_, (cells.is_null() for cells in attributes))


@dataclass(frozen=True, eq=False, repr=False)
class Choices(Grouped, tag="choices"):
    """Choices from sets of options, as ``read`` returns them. Only ``table`` and ``kind`` are public.

    The options of task ``t`` are the rows ``starts[t]:starts[t + 1]``, and tasks are sorted by user.
    ``chosen`` is 1 for the pick, −1 for the worst, and otherwise 0. An option is an ``item``, a row of
    ``covariates`` or both; without ``item``, ``items`` is empty. Each task has a ``weight``,
    which is a survey's, unless it counts identical answers by one user.
    """

    kind: ClassVar[str] = "choices"
    time: ClassVar[None] = None

    items: Ids
    starts: Offsets
    chosen: NDArray[np.int8]
    weight: Floats
    covariates: Floats
    attributes: tuple[Attribute, ...] = ()
    item: Codes | None = None
    weights_are_counts: bool = False

    def __post_init__(self) -> None:
        seal(self.chosen, "chosen", np.int8, (None,))
        seal(self.weight, "weight", np.float64, (None,))
        seal_starts(self.starts, "starts", len(self), len(self.chosen))
        seal(self.covariates, "covariates", np.float64, (len(self.chosen), len(self.covariate_names)))
        if self.item is not None:
            seal(self.item, "item", np.int32, (len(self.chosen),), below=len(self.items))
        self._seal_groups(len(self))
        picks, worst = (np.bincount(self.task, self.chosen == value, len(self)) for value in (1, -1))
        require((picks == 1).all() and (worst <= 1).all(), "a task has no pick, or more than one")
        require((np.diff(self.starts) > 1).all(), "a task has only one option")
        require((self.weight > 0).all(), "a weight is not positive")

    @classmethod
    def from_codes(
        cls,
        task: ArrayLike,
        chosen: ArrayLike,
        *,
        items: Ids | None = None,
        item: ArrayLike | None = None,
        attributes: Mapping[str, pl.Series] | None = None,
        weight: ArrayLike | None = None,
        **fields: Any,
    ) -> Self:
        """Build from a row for each option, in any order.

        An attribute is a series of numbers or of text. ``weight`` and the codes among ``fields``, such as
        ``user``, have a value for each option too, which is the same throughout a task.
        """
        described = {Attribute.of(name, cells): cells for name, cells in (attributes or {}).items()}
        if item is None and described and (is_none := are_blank(described.values())).any():
            require(all(own.name != NONE.name for own in described), 'an option is blank even in "none"')
            described[NONE] = is_none
        picks = np.asarray(chosen, dtype=np.int8)
        matrix = np.hstack([np.empty((len(picks), 0)), *(own.columns(x) for own, x in described.items())])
        codes = {name: fields.pop(name, None) for name in GROUP_ROLES}
        per_task: dict[str, Any] = {
            name: np.asarray(x, np.int32) for name, x in codes.items() if x is not None
        }
        per_task["weight"] = np.ones(len(picks)) if weight is None else np.asarray(weight, dtype=np.float64)
        shown = np.zeros(len(picks), dtype=np.int32) if item is None else np.asarray(item, dtype=np.int32)
        # Tasks are sorted by what they hold, not by their numbers, which may be only those of a file's rows.
        option = np.unique(np.column_stack((shown, matrix, picks)), axis=0, return_inverse=True)[1].ravel()
        tasks = (
            pl.DataFrame(per_task | {"task": np.asarray(task), "option": option})
            .with_row_index("row")
            .filter(pl.col("weight") != 0)
            .sort("option")
            .group_by("task")
            .agg(pl.col(*per_task).first(), "option", "row")
            .sort(*per_task, "option")
        )
        rows = tasks["row"].explode().to_numpy()
        kept: dict[str, Any] = {name: tasks[name].to_numpy() for name in per_task}
        return cls(
            items or Ids(pl.Series("id", [], dtype=pl.String)),
            starts_of_sizes(tasks["row"].list.len().to_numpy()),
            picks[rows],
            covariates=matrix[rows],
            attributes=tuple(described),
            item=None if item is None else shown[rows],
            **fields,
            **kept,
        )

    def __len__(self) -> int:
        return len(self.weight)

    def __repr__(self) -> str:
        among = (
            f"options with {counted(len(self.attributes), 'attribute')}"
            if self.item is None
            else counted(len(self.items), "item")
        )
        by = "" if self.users is None else f" by {counted(len(self.users), 'user')}"
        return f"<{counted(len(self), 'choice')} among {among}{by}>"

    @cached_property
    def task(self) -> Codes:
        """The task of each option."""
        return group_of_rows(self.starts)

    @property
    def covariate_names(self) -> tuple[str, ...]:
        """The name of each column of ``covariates``."""
        return tuple(name for attribute in self.attributes for name in attribute.effect_names)

    def table(self) -> pl.DataFrame:
        """Return a row for each option: ``task, chosen, weight``, and any ``user``, ``item`` and effects."""
        columns: dict[str, Any] = {"task": self.task + 1}
        if self.users is not None and self.user is not None:
            columns["user"] = self.users.take(self.user[self.task])
        if self.item is not None:
            columns["item"] = self.items.take(self.item)
        columns |= {"chosen": self.chosen, "weight": self.weight[self.task]}
        return pl.DataFrame(columns | dict(zip(self.covariate_names, self.covariates.T, strict=True)))

    def subset(self, keep: Flags) -> Self:
        """Return the flagged tasks, with the same tables of users and items."""
        return replace(
            self,
            starts=starts_of_sizes(np.diff(self.starts)[keep]),
            **columns_of(self, ("chosen", "covariates", "item"), keep[self.task]),
            **columns_of(self, ("weight", *GROUP_ROLES), keep),
        )
