"""A whole table of features as numbers: sparse for telling alike from unlike, and dense for regressions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import block_diag, csr_array, hstack, vstack

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles
from prefrank.core.messages import PrefrankError, counted, note, some_of, warn
from prefrank.core.stored import Stored, require, seal, seal_starts
from prefrank.evidence import Ids
from prefrank.evidence.features import Features
from prefrank.numerics.subspace import leading_directions
from prefrank.personal.features.columns import TextColumn
from prefrank.personal.features.vectors import VectorColumn

# The dense features are this many principal components. The others only make those accurate.
_COMPONENTS = 48
_SPARE_COMPONENTS = 16
_POWER_STEPS = 5


@dataclass(frozen=True, eq=False)
class Encoding(Stored, tag="features/encoding"):
    """How rows of features become numbers. It is learnt once, and later rows are read in the same way.

    ``rarity`` weighs each sparse column by its inverse document frequency. ``projection`` and ``centre`` give
    the leading principal components, scaled so that a row's mean squared length is 1.
    """

    columns: tuple[TextColumn | VectorColumn, ...]
    positions: tuple[int, ...]
    """Where each column stood among the file's ``file_width`` features, for a file without a header."""
    file_width: int
    has_header: bool
    rarity: Floats
    projection: Floats
    centre: Floats

    def __post_init__(self) -> None:
        seal(self.rarity, "rarity", np.float64, (sum(column.width for column in self.columns),))
        seal(self.projection, "projection", np.float64, (len(self.rarity), None))
        seal(self.centre, "centre", np.float64, (self.projection.shape[1],))
        require(len(self.positions) == len(self.columns) > 0, "a feature has no place")
        require(all(0 <= at < self.file_width for at in self.positions), "a feature is out of range")

    @classmethod
    def learnt(cls, features: Features, fitted: Flags, noun: str) -> Self:
        """Learn from the flagged rows, and say how each column is read."""
        cells = features.cells.filter(fitted)
        found = [(at, x) for at, own in enumerate(cells) for x in _learnt_columns(own, features.source)]
        if not found:
            raise PrefrankError(
                f"{features.source} has no feature by which two {noun}s could be compared. Give a column of "
                "numbers or vectors, or of categories, tags or words that several of them share."
            )
        positions, columns = zip(*found, strict=True)
        unused = [name for at, name in enumerate(cells.columns) if at not in positions]
        shown = [column.describe() for column in columns[:6]]
        if len(columns) > 6:
            shown.append(f"{len(columns) - 6:,} more")
        note(
            f"Read features of {counted(len(features.ids), noun)} from {features.source} "
            f"({'; '.join(shown)})."
            + (f" Not used, as all alike or all different: {some_of(unused, len(unused))}." if unused else "")
        )
        blocks = [column.encode(cells[column.name], features.source) for column in columns]
        sparse = hstack(blocks, format="csr")
        rarity = np.concatenate([column.rarity(block) for column, block in zip(columns, blocks, strict=True)])
        mixing = csr_array(
            block_diag([column.mixing(block) for column, block in zip(columns, blocks, strict=True)])
        )
        projection = mixing @ _principal_axes(sparse @ mixing)
        centre = (sparse @ projection).mean(axis=0)
        return cls(columns, positions, cells.width, features.has_header, rarity, projection, centre)

    def reads(self, features: Features) -> bool:
        """Say whether a table has any of the columns that were learnt."""
        return any(name in features.cells.columns for name in self._names_in(features))

    def _names_in(self, features: Features) -> list[str]:
        if features.cells.width == self.file_width and not (self.has_header and features.has_header):
            return [features.cells.columns[at] for at in self.positions]
        return [column.name for column in self.columns]

    def encode(self, features: Features) -> csr_array:
        """Return the sparse row of each of the table's ids."""
        cells, names = features.cells, self._names_in(features)
        if missing := [name for name in names if name not in cells.columns]:
            if len(missing) == len(names):
                raise PrefrankError(
                    f"{features.source} has none of the features that the model was fitted with: "
                    f"{some_of(names, len(names))}. Give it the columns of that file."
                )
            warn(
                f"{features.source} has no column {some_of(missing, len(missing))}, which is taken as blank."
            )
        blocks = [
            csr_array((len(cells), column.width))
            if name in missing
            else column.encode(cells[name], features.source)
            for name, column in zip(names, self.columns, strict=True)
        ]
        return csr_array(hstack(blocks, format="csr"))


def _learnt_columns(cells: pl.Series, source: str) -> Sequence[TextColumn | VectorColumn]:
    if not VectorColumn.suits(cells):
        return TextColumn.learnt(cells)
    column = VectorColumn.learnt(cells, source)
    return [] if column is None else [column]


def _principal_axes(rows: csr_array) -> Floats:
    mean = rows.mean(axis=0)

    def covariance_times(basis: Floats) -> Floats:
        return np.asarray(rows.T @ (rows @ basis) / rows.shape[0] - np.outer(mean, mean @ basis))

    width = min(_COMPONENTS + _SPARE_COMPONENTS, len(mean))
    start = np.random.default_rng(0).standard_normal((len(mean), width))
    axes, variances, _ = leading_directions(covariance_times, start, _COMPONENTS, _POWER_STEPS)
    return np.asarray(axes / np.sqrt(variances.sum()))


@dataclass(frozen=True, eq=False)
class Encoded(Stored, tag="features/encoded"):
    """The features of a model's items or users: a sparse row for each code, empty where none were given."""

    encoding: Encoding
    starts: Offsets
    column: Codes
    value: Singles

    def __post_init__(self) -> None:
        seal(self.column, "column", np.int32, (None,), below=len(self.encoding.rarity))
        seal(self.value, "value", np.float32, self.column.shape)
        require(self.starts.size > 0, "the features have no rows")
        seal_starts(self.starts, "starts", len(self), len(self.column))

    @classmethod
    def learnt(cls, features: Features, ids: Ids, noun: str) -> Self:
        """Learn the encoding from the rows of these ids, and return their features."""
        fitted = ids.find(features.ids.values) >= 0
        if not fitted.any():
            raise PrefrankError(
                f"No {noun} in {features.source} is in the evidence. The file has "
                f"{features.ids.name_some(np.arange(len(features.ids)), 3)}, and the evidence has "
                f'{ids.name_some(np.arange(len(ids)), 3)}. Name the column of ids "{noun}".'
            )
        if (lacking := np.flatnonzero(features.ids.find(ids.values) < 0)).size:
            say = warn if 2 * len(lacking) > len(ids) else note
            say(f"{features.source} has no row for {counted(len(lacking), noun)}: {ids.name_some(lacking)}.")
        nothing = np.zeros(len(ids) + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32)
        return cls(Encoding.learnt(features, fitted, noun), *nothing).filled_from(features, ids)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def given(self) -> Flags:
        """Flag the rows that have any feature."""
        return np.diff(self.starts) > 0

    @cached_property
    def dense(self) -> Floats:
        """The principal components of each row. A row without features is the mean, 0."""
        return np.asarray(
            (self._sparse @ self.encoding.projection - self.encoding.centre) * self.given[:, None]
        )

    @cached_property
    def unit(self) -> csr_array:
        """Rows of length 1 in which rare features weigh most, so that their products are cosines."""
        weighted = self._sparse * self.encoding.rarity
        lengths = np.sqrt((weighted * weighted).sum(axis=1))
        return csr_array(weighted / np.maximum(lengths, 1e-12)[:, None], dtype=np.float32)

    def take(self, rows: Codes | Offsets) -> Self:
        """Return these rows, where -1 gives an empty one."""
        return self._with(vstack((self._sparse, csr_array((1, self._sparse.shape[1]))), format="csr")[rows])

    def filled_from(self, features: Features, ids: Ids) -> Self:
        """Return the rows of ``ids``, with those that are empty taken from a table."""
        found = features.ids.find(ids.values)
        both = vstack((self._sparse, self.encoding.encode(features)), format="csr")
        return self._with(both[np.where(self.given | (found < 0), np.arange(len(self)), len(self) + found)])

    @cached_property
    def _sparse(self) -> csr_array:
        return csr_array((self.value, self.column, self.starts), shape=(len(self), len(self.encoding.rarity)))

    def _with(self, rows: csr_array) -> Self:
        rows = rows.sorted_indices()
        return replace(
            self,
            starts=rows.indptr.astype(np.int64),
            column=rows.indices.astype(np.int32),
            value=rows.data.astype(np.float32),
        )
