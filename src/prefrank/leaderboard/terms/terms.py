"""The terms of a model, and the one builder that turns rows into their design.

The parameters are the items' scores, then the categories' offsets, then the effects.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Ids
from prefrank.evidence.choices import Attribute
from prefrank.leaderboard.terms.design import Design, ItemDesign, PairDesign, row_of_entries
from prefrank.leaderboard.terms.rows import BUILT_IN_EFFECTS, TermRows


class Coded(NamedTuple):
    """Rows in a model's parameters, and what of each row has no parameter."""

    matrix: csr_array
    newcomers: Offsets
    """How many of the row's players the model does not know."""
    missing_offsets: Floats
    """The sum of squares of the entries that have no offset in the row's category."""


@dataclass(frozen=True, eq=False)
class Terms(Stored, tag="terms"):
    """An effect's column is divided by its entry of ``scales``, which keeps the Hessian well conditioned.

    A cell is category × ``width`` + column, and each of ``cells`` has an offset. The columns that get offsets
    are the items and, where the effects are the ``attributes`` of options, those effects too.
    """

    items: Ids
    effects: tuple[str, ...] = ()
    scales: Floats = field(default_factory=lambda: np.zeros(0))
    categories: Ids | None = None
    cells: Offsets = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    attributes: tuple[Attribute, ...] = ()

    def __post_init__(self) -> None:
        seal(self.scales, "scales", np.float64, (len(self.effects),))
        seal(self.cells, "cells", np.int64, (None,), below=self.width * len(self.categories or ()))
        require((self.scales > 0).all() and (np.diff(self.cells) > 0).all(), "the terms are out of order")

    @classmethod
    def of(
        cls, rows: TermRows, effects: tuple[str, ...] = (), attributes: tuple[Attribute, ...] = ()
    ) -> Self:
        """Return the terms of these rows, with an offset wherever a category has evidence."""
        scales = np.array([_root_mean_square(rows.column(effect)) for effect in effects])
        terms = cls(rows.players, effects, scales, rows.categories, attributes=attributes)
        if rows.category is None:
            return terms
        varying = terms._varying(rows.members(), rows)
        return replace(terms, cells=np.unique(terms._cells_of(varying, rows.category)))

    @property
    def width(self) -> int:
        """How many columns can have offsets."""
        return len(self.items) + len(self.effects) * bool(self.attributes)

    @property
    def first_effect(self) -> int:
        """The position of the first effect, which is also the number of scores and offsets."""
        return len(self.items) + len(self.cells)

    @property
    def offsets(self) -> slice:
        """The positions of the offsets."""
        return slice(len(self.items), self.first_effect)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.first_effect + len(self.effects)

    @property
    def covariates(self) -> tuple[str, ...]:
        """The effects that are columns of the evidence."""
        return tuple(effect for effect in self.effects if effect not in BUILT_IN_EFFECTS)

    def columns(self, rows: TermRows) -> Floats:
        """Return each effect's scaled column, as a row."""
        found = np.empty((len(self.effects), rows.count))
        for column, effect, scale in zip(found, self.effects, self.scales, strict=True):
            np.divide(rows.column(effect), scale, out=column)
        return found

    def design(self, rows: TermRows, slopes: Floats | None = None) -> Design:
        """Return the design of the rows that the terms were made from. Plain pairs and entries are faster.

        ``slopes`` multiply each row's scores and offsets, as for a judge who follows them more or less.
        """
        is_plain = rows.roster is None and not len(self.cells) and slopes is None
        if is_plain and rows.a is not None and rows.b is not None:
            return PairDesign(rows.a, rows.b, len(self.items), self.columns(rows))
        if is_plain and rows.a is not None and not self.effects:
            return ItemDesign(rows.a, len(self.items))
        matrix = self.coded(rows).matrix
        if slopes is not None:
            matrix.data *= np.where(matrix.indices < self.first_effect, slopes[row_of_entries(matrix)], 1)
        return Design(matrix)

    def members(self, rows: TermRows, known: Flags | None = None) -> csr_array:
        """Return the matrix of rows by items, without the players who are new or not ``known``."""
        if rows.players is self.items and known is None:
            return rows.members()
        code = self.items.find(rows.players.values)
        found = np.flatnonzero((code >= 0) & (True if known is None else np.append(known, False)[code]))
        recoding = csr_array((np.ones(len(found)), (found, code[found])), (len(code), len(self.items)))
        return csr_array(rows.members() @ recoding)

    def coded(self, rows: TermRows, known: Flags | None = None) -> Coded:
        """Code any rows, whose players and categories may be new. Only the ``known`` items count as known."""
        members = self.members(rows, known)
        offsets, missing = csr_array((rows.count, len(self.cells))), np.zeros(rows.count)
        if len(self.cells) and rows.category is not None:
            varying = self._varying(members, rows)
            cell = self.offsets_of(varying, rows)
            offsets = csr_array(
                (varying.data * (cell >= 0), np.maximum(cell, 0), varying.indptr.copy()), offsets.shape
            )
            missing = varying.power(2).sum(axis=1) - offsets.power(2).sum(axis=1)
        matrix = self.with_effects(rows, members, offsets)
        return Coded(matrix, np.diff(rows.members().indptr) - np.diff(members.indptr), missing)

    def with_effects(self, rows: TermRows, *blocks: csr_array) -> csr_array:
        """Return these blocks of columns, followed by those of the effects."""
        return hstack((*blocks, csr_array(self.columns(rows).T)), format="csr")

    def offsets_of(self, entries: csr_array, rows: TermRows) -> Offsets:
        """Return which offset each entry of a matrix has in its row's category, or -1 if it has none."""
        if not len(self.cells) or self.categories is None or rows.categories is None or rows.category is None:
            return np.full(entries.nnz, -1)
        wanted = self._cells_of(entries, self.categories.find(rows.categories.values)[rows.category])
        at = np.minimum(np.searchsorted(self.cells, wanted), len(self.cells) - 1)
        return np.where(self.cells[at] == wanted, at, -1)

    def games_in_cells(self, rows: TermRows, counts: Floats) -> Floats:
        """Return how many games or lists bear on each offset, given how many each row stands for."""
        return np.asarray(counts @ abs(self.coded(rows).matrix[:, self.offsets].sign()))

    def joined(self, other: "Terms") -> "Terms":
        """Return terms with these effects, and with the items and offsets of both."""
        categories = self.categories or other.categories
        if self.categories and other.categories:
            categories = self.categories.union(other.categories)
        wider = Terms(self.items.union(other.items), self.effects, self.scales, categories)
        return replace(wider, cells=np.union1d(wider._cells_from(self), wider._cells_from(other)))

    def places_of(self, part: "Terms") -> tuple[Codes, Offsets]:
        """Return where the items and the offsets of terms that were joined into these now stand."""
        return self.items.find(part.items.values), np.searchsorted(self.cells, self._cells_from(part))

    def _cells_from(self, part: "Terms") -> Offsets:
        if self.categories is None or part.categories is None:
            return part.cells
        category, item = np.divmod(part.cells, max(part.width, 1))
        code = self.categories.find(part.categories.values)[category].astype(np.int64)
        return np.asarray(code * self.width + self.items.find(part.items.values)[item])

    def _varying(self, members: csr_array, rows: TermRows) -> csr_array:
        return self.with_effects(rows, members) if self.attributes else members

    def _cells_of(self, entries: csr_array, category: Codes) -> Offsets:
        return np.repeat(category.astype(np.int64), np.diff(entries.indptr)) * self.width + entries.indices


def _root_mean_square(column: Floats) -> float:
    # Squares of the raw values could overflow.
    largest = np.abs(column).max(initial=0)
    return float(largest * np.sqrt(np.mean((column / largest) ** 2))) if largest else 1.0
