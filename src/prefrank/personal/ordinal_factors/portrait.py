"""One user's posterior: how sure a preference is, and which of their own items cause it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from prefrank.arrays import Codes, Floats, Offsets
from prefrank.personal.ordinal_factors.games_kernels import LOG_ODDS_PER_UNIT
from prefrank.personal.ordinal_factors.taste import Taste

# Values vary less than the Gaussian model says, since normal scores are bounded and a mode is shrunk.
# These three were fitted to held-out pairs of validation data.
_SHARPNESS = 1.13
_TIE_EXPONENT = 0.56
_SHARPNESS_OF_GAMES = 1.2
_USUAL_TIE_SHARE = 0.3
_PAIRS_OF_USUAL_TIES = 10


@dataclass(frozen=True)
class Portrait:
    """A user's prior mean and their cells. ``information`` is given when the values come from games."""

    taste: Taste
    prior_mean: Floats
    item: Codes
    value: Floats
    information: Floats | None

    def own_verdict(self, a: int, b: int) -> float | None:
        """Return 1 or 0 if the user rated the two items, and differently."""
        first, second = self.value[self.item == a], self.value[self.item == b]
        if self.information is None and first.size and second.size and first[0] != second[0]:
            return float(first[0] > second[0])
        return None

    def chances(self, a: Codes | Offsets, b: Codes | Offsets, gap: Floats) -> Floats:
        """Return the chance that each a is preferred to its b, given that the user tells them apart."""
        noise, doubt = 1 / self.taste.noise_precision, self.taste.doubt
        if self.information is None:
            weight = np.full(len(self.item), self.taste.cell_precision)
            freedom, own = np.ones(len(doubt)), np.full(len(doubt), noise) + doubt
        else:
            # An item that the user has compared is held by its games, and follows the factors only in part.
            weight = self.information / (1 + noise * self.information)
            freedom = np.ones(len(doubt))
            freedom[self.item] = 1 / (1 + noise * self.information)
            own = freedom * noise + freedom**2 * doubt
        contrast = self._design(a) * freedom[a, None] - self._design(b) * freedom[b, None]
        contrast[:, 0] = 0
        solved = np.linalg.solve(self._precision(weight), contrast.T)
        variance = own[a] + own[b] + np.einsum("pk,kp->p", contrast, solved)
        if self.information is not None:
            log_odds = _SHARPNESS_OF_GAMES * LOG_ODDS_PER_UNIT * gap
            return np.asarray(expit(log_odds / np.sqrt(1 + np.pi / 8 * LOG_ODDS_PER_UNIT**2 * variance)))
        # Leaving out the pairs that a coarse scale ties leaves the clearer ones.
        sharpness = _SHARPNESS / (1 - self._tie_share()) ** _TIE_EXPONENT
        return np.asarray(ndtr(sharpness * gap / np.sqrt(variance)))

    def pulls(self, a: int, b: int) -> Floats:
        """Return what each of the user's own items adds to the gap between the factors' scores of a and b."""
        design, weight = self._design(self.item), self.taste.cell_precision
        surprise = self.value - self.taste.items[self.item, 0] - design @ self.prior_mean
        first, second = self._design(np.array([a, b]))
        influence = np.linalg.solve(self._precision(np.full(len(design), weight)), first - second)
        pulls: Floats = weight * (design @ influence) * surprise
        return pulls

    def _design(self, items: Codes | Offsets) -> Floats:
        design = self.taste.items[items].astype(np.float64)
        design[:, 0] = 1
        return design

    def _precision(self, weight: Floats) -> Floats:
        design = self._design(self.item)
        return self.taste.user_precision + design.T @ (weight[:, None] * design)

    def _tie_share(self) -> float:
        sizes, count = np.unique(self.value, return_counts=True)[1], len(self.value)
        tied, pairs = sizes @ (sizes - 1) / 2, count * (count - 1) / 2
        return float((tied + _USUAL_TIE_SHARE * _PAIRS_OF_USUAL_TIES) / (pairs + _PAIRS_OF_USUAL_TIES))
