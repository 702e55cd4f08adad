"""The Gibbs sampler, whose draws are averaged into the items' side of the model."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import progress
from prefrank.numerics.threads import map_blocks
from prefrank.personal.methods.ordinal_factors.cells import Cells
from prefrank.personal.methods.ordinal_factors.constants import CURRENT
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel
from prefrank.personal.methods.ordinal_factors.rows import posterior, row_blocks
from prefrank.personal.methods.ordinal_factors.rows_kernels import squared_error

_FIRST_RIDGE = 10.0
_RIDGE_PRIOR = 0.5
_RIDGE_CENTRE = 300.0
_FIRST_NOISE_VARIANCE = 0.5
_NOISE_PRIOR_CELLS = 10
_OVERSHOOT = 0.6
_RATINGS_SCATTER, _RATINGS_WARM_UP = 2.0, 1 / 6
_GAMES_SCATTER, _GAMES_WARM_UP = 3.0, 1 / 2


@dataclass(frozen=True)
class _Prior:
    weights: Floats
    precision: Floats
    means: Floats


class _Side:
    """The users or the items: their features, and the current draw of their biases and factors."""

    def __init__(self, features: Floats, size: int, scatter: float, rng: np.random.Generator) -> None:
        self.features = features
        self.draw = 0.1 * rng.standard_normal((len(features), size))
        self._scatter = scatter * np.eye(size)
        self._gram = features.T @ features
        self._ridge = np.full(features.shape[1], _FIRST_RIDGE)

    def prior(self, rng: np.random.Generator) -> _Prior:
        """Regress the draw on the features, and learn how far to trust each feature.

        The precision is its Wishart posterior's mean: with few rows, a draw of it is nearly singular.
        """
        count, size = self.draw.shape
        inverse = np.linalg.inv(self._gram + np.diag(self._ridge))
        moments = self.features.T @ self.draw
        weights = inverse @ moments
        covariance = (self.draw.T @ self.draw - moments.T @ weights + self._scatter) / (count + size)
        precision = np.linalg.inv(covariance)
        deviation = (
            np.linalg.cholesky(inverse)
            @ rng.standard_normal(weights.shape)
            @ np.linalg.cholesky(covariance).T
        )

        # MacKay's update. Features that do not predict the factors get weights near zero.
        determined = size * np.maximum(1 - self._ridge * np.diag(inverse), 0)
        strength = np.einsum("fk,fk->f", weights @ precision, weights)
        self._ridge = (determined + _RIDGE_PRIOR) / (strength + _RIDGE_PRIOR / _RIDGE_CENTRE)
        return _Prior(weights, precision, self.features @ (weights + deviation))

    def move(self, means: Floats, deviations: Floats, overshoot: float) -> None:
        """Step past the mean (Adler's over-relaxation): the same distribution, explored in fewer sweeps."""
        self.draw = means - overshoot * (self.draw - means) + np.sqrt(1 - overshoot**2) * deviations


def sample_item_model(
    cells: Cells,
    user_features: Floats,
    item_features: Floats,
    neighbourhoods: Floats,
    factors: int,
    sweeps: int,
    rng: np.random.Generator,
) -> ItemModel:
    """Run the chain, and average what it draws after the warm-up."""
    scatter, share = (_GAMES_SCATTER, _GAMES_WARM_UP) if cells.games else (_RATINGS_SCATTER, _RATINGS_WARM_UP)
    users, items = (_Side(features, factors + 1, scatter, rng) for features in (user_features, item_features))
    item_starts, raters, cell_order = _by_item(cells, len(item_features))
    item_values = cells.value[cell_order]
    noise_precision, user_prior = 1 / _FIRST_NOISE_VARIANCE, users.prior(rng)
    warm_up, average = int(sweeps * share), _Average(items.draw.shape)
    with progress("Fitting", sweeps) as advance:
        for sweep in range(sweeps):
            if cells.games:
                noise_precision = _cooled_precision(cells, min(1, (sweep + 1) / (warm_up + 1)))
                jitter = rng.standard_normal(len(cells.item))
                cells.follow_games(users.draw, items.draw, noise_precision, CURRENT.log_odds_per_unit, jitter)
                item_values = cells.value[cell_order]
            # In the first sweeps, far from the posterior, overshooting only swings the factors about.
            overshoot = _OVERSHOOT if 12 * sweep > sweeps else 0.0
            rows = cells.starts, cells.item, cells.value, items.draw, noise_precision
            users.move(*posterior(*rows, user_prior.means, user_prior.precision, rng), overshoot)
            item_prior = items.prior(rng)
            rows = item_starts, raters, item_values, users.draw, noise_precision
            item_means, deviations = posterior(*rows, item_prior.means, item_prior.precision, rng)
            items.move(item_means, deviations, overshoot)
            if not cells.games:
                noise_precision = _noise_precision(cells, users.draw, items.draw)

            turn = average.turn_to_match(item_means)
            users.draw, items.draw = users.draw @ turn, items.draw @ turn
            user_prior = users.prior(rng)
            if sweep >= warm_up:
                average.add(item_means @ turn, items.draw, users.draw, user_prior, noise_precision)
            advance(1)
    return average.item_model(neighbourhoods)


def _by_item(cells: Cells, item_count: int) -> tuple[Offsets, Codes, Codes]:
    """Regroup the cells by item: return where each item starts, the users, and the cells' old positions."""
    positions = np.arange(len(cells.item), dtype=np.int32)
    shape = len(cells.starts) - 1, item_count
    columns = csr_array((positions, cells.item, cells.starts.astype(np.int32)), shape).tocsc()
    return columns.indptr.astype(np.int64), columns.indices.astype(np.int32, copy=False), columns.data


def _cooled_precision(cells: Cells, share_done: float) -> float:
    """Return the precision of latent values, which games hardly identify and so cannot be learnt.

    High noise lets the chain move quickly, and low noise fits better, the more so the more games a cell has.
    """
    assert cells.games is not None
    games_of_a_cell = len(cells.games.rival) / max(1, len(cells.item))
    last = min(max(5 * games_of_a_cell, 5), 40)
    return float(last**share_done / _FIRST_NOISE_VARIANCE ** (1 - share_done))


def _noise_precision(cells: Cells, users: Floats, items: Floats) -> float:
    user_singles, item_singles = users.astype(np.float32), items.astype(np.float32)

    def error(block: slice) -> float:
        starts = cells.starts[block.start : block.stop + 1]
        return squared_error(starts, cells.item, cells.value, user_singles[block], item_singles)

    total = sum(map_blocks(error, row_blocks(cells.starts)))
    return (len(cells.item) + _NOISE_PRIOR_CELLS) / (total + _NOISE_PRIOR_CELLS * _FIRST_NOISE_VARIANCE)


class _Average:
    """Running sums of the draws. No draw is kept."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._count = 0
        self._items = np.zeros(shape)
        self._variance = np.zeros(shape[0])
        self._weights: Floats | float = 0.0
        self._precision: Floats | float = 0.0
        self._noise_precision = 0.0

    def turn_to_match(self, item_means: Floats) -> Floats:
        """Return the rotation that best lines the factors up with their average so far.

        Turning both sides changes no score, so the chain drifts freely, and a plain average would cancel.
        """
        turn = np.eye(item_means.shape[1])
        if self._count:
            left, _, right = np.linalg.svd(item_means[:, 1:].T @ self._items[:, 1:])
            turn[1:, 1:] = left @ right
        return turn

    def add(
        self, item_means: Floats, items: Floats, users: Floats, prior: _Prior, noise_precision: float
    ) -> None:
        self._count += 1
        self._items += item_means
        self._weights += prior.weights
        self._precision += prior.precision
        self._noise_precision += noise_precision
        design = np.hstack((np.ones((len(users), 1)), users[:, 1:]))
        error = items - self._items / self._count
        self._variance += np.einsum("ij,ij->i", error @ (design.T @ design / len(users)), error)

    def item_model(self, neighbourhoods: Floats) -> ItemModel:
        return ItemModel(
            items=np.hstack((self._items / self._count, neighbourhoods)).astype(np.float32),
            item_variance=self._variance / self._count,
            prior_weights=np.asarray(self._weights) / self._count,
            prior_precision=np.ascontiguousarray(self._precision) / self._count,
            noise_precision=self._noise_precision / self._count,
            constants=CURRENT,
        )
