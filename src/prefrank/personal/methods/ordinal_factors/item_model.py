"""The items' side of the model, and the step that places any user against it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.stored import Stored, require, seal
from prefrank.numerics.groups import group_of_rows
from prefrank.numerics.products_kernels import item_columns
from prefrank.numerics.threads import spans
from prefrank.personal.methods.ordinal_factors import constants
from prefrank.personal.methods.ordinal_factors.cells import Cells
from prefrank.personal.methods.ordinal_factors.rows import posterior_means

_USERS_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class ItemModel(Stored, tag="ordinal-factors/items"):
    """``items`` has a row of b, q and φ for each item, and a last one for an item with no evidence.

    ``item_variance`` is what an item's posterior variance adds to a typical user's score of it. A user's
    (a, p) has the prior mean features·``prior_weights``, and their w has the prior mean 0.
    """

    items: Singles
    item_variance: Floats
    prior_weights: Floats
    prior_precision: Floats
    noise_precision: float
    usual_variance: float | None = None
    """The median of ``item_variance`` at the fit, once items have been added."""
    short_history: float = 0.0
    """A user with fewer ratings than this has them stretched."""

    def __post_init__(self) -> None:
        seal(self.items, "items", np.float32, (None, None))
        seal(self.item_variance, "item_variance", np.float64, (len(self.items),))
        seal(self.prior_weights, "prior weights", np.float64, (None, None))
        size = self.prior_weights.shape[1]
        seal(self.prior_precision, "prior precision", np.float64, (size, size))
        require(1 < size <= self.items.shape[1], "the prior does not fit the factors")
        require(
            0 < self.noise_precision < np.inf and (self.item_variance >= 0).all(),
            "a variance is not positive",
        )
        require((np.linalg.eigvalsh(self.prior_precision) > 0).all(), "the prior is not positive")

    @property
    def cell_precision(self) -> float:
        """The weight of one value."""
        return constants.PRECISION_SHARE * self.noise_precision

    @property
    def median_variance(self) -> float:
        """What a typical fitted item has of ``item_variance``."""
        return float(np.median(self.item_variance)) if self.usual_variance is None else self.usual_variance

    @cached_property
    def columns(self) -> Singles:
        """``vectors``, laid out for ``inner_products``."""
        return item_columns(self.vectors)

    @cached_property
    def directions(self) -> Singles:
        """Rows whose products say how far the same people like two items, and the same people rate them.

        The first is the correlation over users of the factors' part in the two scores, and the second is
        the cosine of φ.
        """
        size = len(self.prior_precision)
        spread = np.linalg.inv(self.prior_precision)[1:, 1:]
        parts = self.items[:-1, 1:size] @ np.linalg.cholesky(spread), self.items[:-1, size:]
        units = [part / np.maximum(np.linalg.norm(part, axis=1, keepdims=True), 1e-9) for part in parts]
        return np.asarray(np.hstack(units) / np.sqrt(2), dtype=np.float32)

    @cached_property
    def vectors(self) -> Singles:
        """Each item's b less its penalty for doubt, q, φ and 1. A user's side is 1, p, w and a."""
        items = np.pad(self.items, ((0, 0), (0, 1)), constant_values=1)
        items[:, 0] -= self.doubt_penalty
        return items

    @cached_property
    def doubt_penalty(self) -> Floats:
        """What is taken off the scores of an item that is far less well known than most.

        The top of a list picks out whatever was overestimated, so an expected value alone favours luck.
        The cap keeps an unknown item above those that a user is known to dislike.
        """
        excess = self.item_variance - 2 * self.median_variance
        return np.clip(constants.DOUBT_PENALTY_SLOPE * excess, 0, constants.MAX_DOUBT_PENALTY)

    @cached_property
    def user_precision(self) -> Floats:
        """The prior precision of (a, p, w)."""
        precision = constants.NEIGHBOURHOOD_PRECISION * np.eye(self.items.shape[1])
        precision[: len(self.prior_precision), : len(self.prior_precision)] = self.prior_precision
        return precision

    def with_items(self, position: Codes, count: int) -> "ItemModel":
        """Return the model over more items, with ours at ``position`` and no evidence of the others."""
        source = np.full(count + 1, len(position))
        source[position] = np.arange(len(position))
        rows = {"items": self.items[source], "item_variance": self.item_variance[source]}
        return replace(self, **rows, usual_variance=self.median_variance)

    def prior_means(self, user_features: Floats) -> Floats:
        """Return the prior mean of (a, p, w) for each user."""
        means = np.zeros((len(user_features), self.items.shape[1]))
        # Unlike BLAS, einsum rounds a row the same way whatever the other rows are.
        means[:, : len(self.prior_precision)] = np.einsum("uf,fk->uk", user_features, self.prior_weights)
        return means

    def stretched(self, starts: Offsets, value: Singles) -> Singles:
        """Widen the normal scores of users with far fewer ratings than is usual.

        The prior was learnt from longer histories, and would leave a newcomer's list nearly the crowd's. On
        validation data, this much stretching makes lists follow the first few ratings at little cost.
        """
        sizes = np.diff(starts)
        if not (sizes < self.short_history).any():
            return value
        user, count = group_of_rows(starts), np.maximum(sizes, 1)
        mean, square = (np.bincount(user, power, len(sizes)) / count for power in (value, value * value))
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        full = constants.STRETCHED_SPREAD / np.where(spread > 0.01, np.clip(spread, 0.6, 1), 1)
        share = np.clip(1.5 * (1 - sizes / self.short_history), 0, 1)
        return np.asarray(value * (1 + share * (full - 1))[user], dtype=np.float32)

    def place_users(self, cells: Cells, user_features: Floats) -> Singles:
        """Return the posterior mean of (a, p, w) for each user. Latent values end at their mode."""
        if cells.games is not None:
            self._settle_latent_values(cells, self.prior_means(user_features))
        users = np.empty((len(user_features), self.items.shape[1]), dtype=np.float32)
        for block in spans(len(users), _USERS_AT_ONCE):
            first, end = cells.starts[[block.start, block.stop]]
            starts, value = cells.starts[block.start : block.stop + 1] - first, cells.value[first:end]
            rows = starts, cells.item[first:end], value if cells.games else self.stretched(starts, value)
            prior = self.prior_means(user_features[block])
            users[block] = posterior_means(*rows, self.items, self.cell_precision, prior, self.user_precision)
        return users

    def _settle_latent_values(self, cells: Cells, prior_means: Floats) -> None:
        size, still = len(self.prior_precision), np.zeros(len(cells.item))
        prior, items = prior_means[:, :size].copy(), self.items[:, :size].astype(np.float64)
        users, rows = prior, (cells.starts, cells.item, cells.value)
        cells.value[:] = 0
        # Starting with weaker ties between values and factors gets to the same mode sooner.
        shares = np.minimum(np.geomspace(0.05, 4, constants.MODE_STEPS), 1)
        for precision in shares * self.cell_precision:
            cells.follow_games(users, items, precision, constants.LOG_ODDS_PER_UNIT, still)
            users = posterior_means(*rows, items, precision, prior, self.prior_precision)
