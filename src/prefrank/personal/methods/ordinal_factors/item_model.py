"""The items' side of the model, and the step that places any user against it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prefrank.core.arrays import Floats, Singles
from prefrank.core.stored import Stored, require, seal
from prefrank.personal.methods.ordinal_factors.cells import Cells
from prefrank.personal.methods.ordinal_factors.constants import Constants
from prefrank.personal.methods.ordinal_factors.rows import posterior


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
    constants: Constants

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
        return self.constants.precision_share * self.noise_precision

    @cached_property
    def markdown(self) -> Floats:
        """What is taken off the scores of an item that is far less well known than most.

        The top of a list picks out whatever was overestimated, so an expected value alone favours luck.
        The cap keeps an unknown item above those that a user is known to dislike.
        """
        excess = self.item_variance - 2 * np.median(self.item_variance)
        return np.clip(self.constants.markdown_slope * excess, 0, self.constants.largest_markdown)

    @cached_property
    def user_precision(self) -> Floats:
        """The prior precision of (a, p, w)."""
        precision = self.constants.neighbourhood_precision * np.eye(self.items.shape[1])
        precision[: len(self.prior_precision), : len(self.prior_precision)] = self.prior_precision
        return precision

    def prior_means(self, user_features: Floats) -> Floats:
        """Return the prior mean of (a, p, w) for each user."""
        means = np.zeros((len(user_features), self.items.shape[1]))
        # Unlike BLAS, einsum rounds a row the same way whatever the other rows are.
        means[:, : len(self.prior_precision)] = np.einsum("uf,fk->uk", user_features, self.prior_weights)
        return means

    def place_users(self, cells: Cells, user_features: Floats) -> Singles:
        """Return the posterior mean of (a, p, w) for each user. Latent values end at their mode."""
        prior = self.prior_means(user_features)
        rows = cells.starts, cells.item, cells.value
        if cells.games is not None:
            size, still = len(self.prior_precision), np.zeros(len(cells.item))
            users, items = prior[:, :size].copy(), self.items[:, :size].astype(np.float64)
            cells.value[:] = 0
            # Starting with weaker ties between values and factors gets to the same mode sooner.
            shares = np.minimum(np.geomspace(0.05, 4, self.constants.mode_steps), 1)
            for precision in shares * self.cell_precision:
                cells.follow_games(users, items, precision, self.constants.log_odds_per_unit, still)
                users, _ = posterior(*rows, items, precision, prior[:, :size], self.prior_precision)
        return posterior(*rows, self.items, self.cell_precision, prior, self.user_precision)[0].astype(
            np.float32
        )
