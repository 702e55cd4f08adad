"""One user's posterior: how sure a preference is, and which of their own items cause it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.personal.methods.ordinal_factors import constants
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel
from prefrank.personal.questions import Uncertainty


@dataclass(frozen=True)
class UserPosterior:
    """A user's prior mean and their cells. ``information`` is given when the values come from games."""

    item_model: ItemModel
    prior_mean: Floats
    item: Codes
    value: Floats
    information: Floats | None

    def own_answer(self, a: int, b: int) -> float | None:
        """Return 1 or 0 if the user rated the two items, and differently."""
        first, second = self.value[self.item == a], self.value[self.item == b]
        if self.information is None and first.size and second.size and first[0] != second[0]:
            return float(first[0] > second[0])
        return None

    def chances(self, a: Codes | Offsets, b: Codes | Offsets, gap: Floats) -> Floats:
        """Return the chance that each a is preferred to its b, given that the user tells them apart."""
        noise, item_variance = 1 / self.item_model.noise_precision, self.item_model.item_variance
        if self.information is None:
            weight = np.full(len(self.item), self.item_model.cell_precision)
            reliance, own = np.ones(len(item_variance)), np.full(len(item_variance), noise) + item_variance
        else:
            # An item that the user has compared is held by its games, and relies on the factors only in part.
            weight = self.information / (1 + noise * self.information)
            reliance = np.ones(len(item_variance))
            reliance[self.item] = 1 / (1 + noise * self.information)
            own = reliance * noise + reliance**2 * item_variance
        contrast = self._design(a) * reliance[a, None] - self._design(b) * reliance[b, None]
        contrast[:, 0] = 0
        solved = np.linalg.solve(self._precision(weight), contrast.T)
        variance = own[a] + own[b] + np.einsum("pk,kp->p", contrast, solved)
        if self.information is not None:
            log_odds = constants.SHARPNESS_OF_GAMES * constants.LOG_ODDS_PER_UNIT * gap
            return np.asarray(
                expit(log_odds / np.sqrt(1 + np.pi / 8 * constants.LOG_ODDS_PER_UNIT**2 * variance))
            )
        # Leaving out the pairs that a coarse scale ties leaves the clearer ones.
        sharpness = constants.SHARPNESS / (1 - self._tie_share()) ** constants.TIE_EXPONENT
        return np.asarray(ndtr(sharpness * gap / np.sqrt(variance)))

    def contributions(self, a: int, b: int) -> Floats:
        """Return what each of the user's own items adds to the gap between the factors' scores of a and b."""
        first, second = self._design(np.array([a, b]))
        return self._contributions((first - second)[:, None])[:, 0]

    def contributions_to(self, items: Codes) -> Floats:
        """Return what each of the user's own items adds to some items' scores, apart from the user's bias."""
        design = self._design(items)
        design[:, 0] = 0
        return self._contributions(design.T)

    def uncertainty(self, scores: Floats) -> Uncertainty:
        """Return what is still unknown of the user, given their scores."""
        model = self.item_model
        noise, design = 1 / model.noise_precision, self._design(np.arange(len(scores)))
        if self.information is None:
            return Uncertainty(design, self._precision(np.full(len(self.item), model.cell_precision)), noise)
        slope, weight = constants.LOG_ODDS_PER_UNIT, self.information / (1 + noise * self.information)
        return Uncertainty(design, self._precision(weight), noise, slope * scores, slope)

    def _contributions(self, directions: Floats) -> Floats:
        design, weight = self._design(self.item), self.item_model.cell_precision
        value = self.value
        if self.information is None:
            value = self.item_model.stretched(np.array([0, len(value)]), value.astype(np.float32)).astype(
                np.float64
            )
        residual = value - self.item_model.items[self.item, 0] - design @ self.prior_mean
        influence = np.linalg.solve(self._precision(np.full(len(design), weight)), directions)
        contributions: Floats = weight * (design @ influence) * residual[:, None]
        return contributions

    def _design(self, items: Codes | Offsets) -> Floats:
        design = self.item_model.items[items].astype(np.float64)
        design[:, 0] = 1
        return design

    def _precision(self, weight: Floats) -> Floats:
        design = self._design(self.item)
        return self.item_model.user_precision + design.T @ (weight[:, None] * design)

    def _tie_share(self) -> float:
        sizes, count = np.unique(self.value, return_counts=True)[1], len(self.value)
        tied, pairs = sizes @ (sizes - 1) / 2, count * (count - 1) / 2
        added = constants.PAIRS_OF_USUAL_TIES
        return float((tied + constants.USUAL_TIE_SHARE * added) / (pairs + added))
