"""The Gibbs sampler, whose draws are averaged into the items' side of the model."""

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import progress
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel
from prefrank.personal.methods.ordinal_factors.priors import DrawMoments, FactorPrior, PriorSampler
from prefrank.personal.methods.ordinal_factors.rows import Regression
from prefrank.personal.methods.ordinal_factors.users import Users, UserStep, first_draw

# Normal scores have a variance of 1, of which half is first taken for noise, on the strength of a few cells.
_FIRST_NOISE_VARIANCE = 0.5
_NOISE_PRIOR_CELLS = 10
# These were chosen on validation splits of MovieLens, Jester and the cars. The scatter is that of the
# Wishart prior, and the warm-up is the share of the sweeps that is not averaged.
_OVERSHOOT = 0.6
_RATINGS_SCATTER, _RATINGS_WARM_UP = 2.0, 1 / 4
_GAMES_SCATTER, _GAMES_WARM_UP = 3.0, 1 / 2


def sample_item_model(
    users: Users,
    item_features: Floats,
    neighbourhoods: Floats,
    factors: int,
    sweeps: int,
    rng: np.random.Generator,
) -> ItemModel:
    """Run the chain, and average what it draws after the warm-up."""
    games, size = users.games_of_a_cell, factors + 1
    scatter, share = (
        (_RATINGS_SCATTER, _RATINGS_WARM_UP) if games is None else (_GAMES_SCATTER, _GAMES_WARM_UP)
    )
    user_priors = PriorSampler(users.feature_gram, users.count, scatter)
    item_priors = PriorSampler(item_features.T @ item_features, len(item_features), scatter)
    moments, items = users.start(size, rng), first_draw(len(item_features), size, rng)
    noise_precision, user_prior = 1 / _FIRST_NOISE_VARIANCE, user_priors.draw(moments, rng)
    warm_up, average, rotation = int(sweeps * share), _Average(items.shape, users.count), np.eye(size)
    with progress("Fitting", sweeps) as advance:
        for sweep in range(sweeps):
            if games is not None:
                noise_precision = _cooled_precision(games, min(1, (sweep + 1) / (warm_up + 1)))
            # In the first sweeps, far from the posterior, overshooting only swings the factors about.
            overshoot = _OVERSHOOT if 12 * sweep > sweeps else 0.0
            regression = Regression(noise_precision, user_prior.precision, overshoot)
            moments = users.move(UserStep(items, rotation, user_prior.drawn_weights, regression), rng)

            item_prior = item_priors.draw(DrawMoments.of(item_features, items), rng)
            regression = Regression(noise_precision, item_prior.precision, overshoot)
            item_means, items = item_features @ item_prior.drawn_weights, items.copy()
            error = users.regress_items(regression, item_means, items, rng.standard_normal(items.shape))
            if games is None:
                noise_precision = _learnt_precision(error, users.cell_count)

            rotation = average.rotation_to_match(item_means)
            moments, items = moments.rotated(rotation), items @ rotation
            user_prior = user_priors.draw(moments, rng)
            if sweep >= warm_up:
                average.add(item_means @ rotation, items, moments, user_prior, noise_precision)
            advance(1)
    return average.item_model(neighbourhoods)


def _cooled_precision(games_of_a_cell: float, share_done: float) -> float:
    """Return the precision of latent values, which games hardly identify and so cannot be learnt.

    High noise lets the chain move quickly, and low noise fits better, the more so the more games a cell has.
    """
    last = min(max(5 * games_of_a_cell, 5), 40)
    return float(last**share_done / _FIRST_NOISE_VARIANCE ** (1 - share_done))


def _learnt_precision(squared_error: float, cell_count: int) -> float:
    """The error is a difference of rounded sums, so that of a perfect fit could be below zero."""
    prior_error = _NOISE_PRIOR_CELLS * _FIRST_NOISE_VARIANCE
    return (cell_count + _NOISE_PRIOR_CELLS) / (max(squared_error, 0) + prior_error)


class _Average:
    """Running sums of the draws. No draw is kept."""

    def __init__(self, shape: tuple[int, ...], user_count: int) -> None:
        self._count, self._user_count = 0, user_count
        self._items = np.zeros(shape)
        self._variance = np.zeros(shape[0])
        self._weights: Floats | float = 0.0
        self._precision: Floats | float = 0.0
        self._noise_precision = 0.0

    def rotation_to_match(self, item_means: Floats) -> Floats:
        """Return the rotation that best lines the factors up with their average so far.

        Rotating both sides changes no score, so the chain drifts freely, and a plain average would cancel.
        """
        rotation = np.eye(item_means.shape[1])
        if self._count:
            left, _, right = np.linalg.svd((item_means.T @ self._items)[1:, 1:])
            rotation[1:, 1:] = left @ right
        return rotation

    def add(
        self,
        item_means: Floats,
        items: Floats,
        users: DrawMoments,
        prior: FactorPrior,
        noise_precision: float,
    ) -> None:
        self._count += 1
        self._items += item_means
        self._weights += prior.weights
        self._precision += prior.precision
        self._noise_precision += noise_precision
        # An item's bias is multiplied by 1, where its factors are multiplied by the user's.
        squares = users.squares / self._user_count
        squares[0] = squares[:, 0] = users.sums / self._user_count
        squares[0, 0] = 1
        error = items - self._items / self._count
        self._variance += np.einsum("ij,ij->i", error @ squares, error)

    def item_model(self, neighbourhoods: Floats) -> ItemModel:
        return ItemModel(
            items=np.hstack((self._items / self._count, neighbourhoods)).astype(np.float32),
            item_variance=self._variance / self._count,
            prior_weights=np.asarray(self._weights) / self._count,
            prior_precision=np.ascontiguousarray(self._precision) / self._count,
            noise_precision=self._noise_precision / self._count,
        )
