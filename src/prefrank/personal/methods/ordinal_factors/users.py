"""The users' side of the Gibbs sampler: their cells, their features and their current draw."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.sparse import csc_array, csr_array

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.personal.methods.ordinal_factors.cells import Cells
from prefrank.personal.methods.ordinal_factors.constants import LOG_ODDS_PER_UNIT
from prefrank.personal.methods.ordinal_factors.priors import DrawMoments
from prefrank.personal.methods.ordinal_factors.rows import CellRows, Regression

_FIRST_SPREAD = 0.1


@dataclass(frozen=True)
class UserStep:
    """All that a user needs for one sweep. ``rotation`` is what the items have had since the last one."""

    items: Floats | Singles
    rotation: Floats
    prior_weights: Floats
    regression: Regression


class Users(Protocol):
    """What the sampler asks of the users, wherever they are held."""

    count: int
    cell_count: int
    games_of_a_cell: float | None
    """None for ratings."""
    feature_gram: Floats

    def start(self, size: int, rng: np.random.Generator) -> DrawMoments:
        """Make the first draw."""

    def move(self, step: UserStep, rng: np.random.Generator) -> DrawMoments:
        """Draw the users, given the items."""

    def regress_items(self, regression: Regression, means: Floats, draws: Floats, normals: Floats) -> float:
        """Draw the items, given the users, as ``regress_grams`` does."""


def first_draw(count: int, size: int, rng: np.random.Generator) -> Floats:
    """Return the point from which one side's chain starts."""
    return _FIRST_SPREAD * rng.standard_normal((count, size))


class LocalUsers:
    """Users whose cells are in this process."""

    def __init__(self, cells: Cells, features: Floats) -> None:
        self.count, self.cell_count = len(features), len(cells.item)
        self.games_of_a_cell = (
            None if cells.games is None else len(cells.games.rival) / max(1, self.cell_count)
        )
        self.feature_gram = features.T @ features
        self._cells, self._features, self._draw = cells, features, np.empty((0, 0))
        # Latent values change in each sweep, so for games it is their positions that are regrouped.
        carried = cells.value if cells.games is None else np.arange(len(cells.item), dtype=np.int32)
        columns = _by_item(cells, carried)
        self._item_starts: Offsets = columns.indptr.astype(np.int64)
        self._raters: Codes = columns.indices.astype(np.int32, copy=False)
        self._carried = columns.data

    def start(self, size: int, rng: np.random.Generator) -> DrawMoments:
        self._draw = first_draw(self.count, size, rng)
        return self.moments(self._draw)

    def move(self, step: UserStep, rng: np.random.Generator) -> DrawMoments:
        self._draw = self.moved(self._draw, step, rng)
        return self.moments(self._draw)

    def regress_items(self, regression: Regression, means: Floats, draws: Floats, normals: Floats) -> float:
        return self.item_rows(self._draw).regress(regression, means, draws, normals)

    def moved(self, draw: Floats, step: UserStep, rng: np.random.Generator) -> Floats:
        """Return the draw that follows this one. With ratings, nothing else changes."""
        cells, draw = self._cells, draw @ step.rotation
        if cells.games is not None:
            jitter, precision = rng.standard_normal(len(cells.item)), step.regression.noise_precision
            cells.follow_games(draw, np.asarray(step.items, np.float64), precision, LOG_ODDS_PER_UNIT, jitter)
        CellRows(cells.starts, cells.item, cells.value, step.items).regress(
            step.regression, self._features @ step.prior_weights, draw, rng.standard_normal(draw.shape)
        )
        return draw

    def moments(self, draw: Floats) -> DrawMoments:
        """Summarise a draw of these users."""
        return DrawMoments.of(self._features, draw)

    def item_rows(self, draw: Floats) -> CellRows:
        """Return the cells item by item, beside a draw of these users."""
        values: Singles = self._carried if self._cells.games is None else self._cells.value[self._carried]
        return CellRows(self._item_starts, self._raters, values, draw)


def _by_item(cells: Cells, carried: Singles | Codes) -> csc_array:
    """Regroup the cells by item, with one more item that has none."""
    shape = len(cells.starts) - 1, cells.met.shape[1] + 1
    return csr_array((carried, cells.item, cells.starts.astype(np.int32)), shape).tocsc()
