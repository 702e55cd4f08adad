"""One game: the chances of a win, a tie and a loss given the gap η, and its loss with the derivatives."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.core.stored import Stored, require


@dataclass(frozen=True)
class Ties(Stored, tag="ties"):
    """How a gap becomes three chances.

    With "half", ties were fitted as half wins, and are shared out as they were seen: ``value`` is the chance
    of a tie between equals. With "davidson" it is log ν. With "band" it is how far from zero the gap plus
    logistic noise may lie and still be a draw.
    """

    model: Literal["half", "davidson", "band"] = "half"
    value: float = 0.0
    se: float | None = None

    def __post_init__(self) -> None:
        require(abs(self.value) < np.inf and (self.model == "davidson" or self.value >= 0), "no such ties")

    def chances(self, gap: Floats, variance: Floats | float = 0.0) -> tuple[Floats, Floats, Floats]:
        """Return side a's chances of a win, a tie and a loss, averaged over the error of the gap."""
        kappa = attenuation(variance)
        if self.model == "davidson":
            return _davidson_chances(kappa * gap, self.value)[:3]
        if self.model == "band":
            win, loss = logistic(kappa * (gap - self.value)), logistic(kappa * (-gap - self.value))
            return win, np.maximum(1 - win - loss, 0), loss
        chance, rest = logistic(kappa * gap), logistic(-kappa * gap)
        tie = np.minimum(self.value * 4 * chance * rest, 2 * np.minimum(chance, rest))
        return chance - tie / 2, tie, rest - tie / 2

    def results(self, gap: Any, luck: Any) -> tuple[Flags, Flags]:
        """Return which games side a wins and which it loses, given a uniform number for each."""
        if self.model == "band":
            # That is the model itself, and takes half the time of working out the chances.
            with np.errstate(divide="ignore"):
                lead = gap - np.log(luck / (1 - luck))
            return lead > self.value, lead < -self.value
        win, _, loss = self.chances(gap)
        return luck < win, 1 - luck <= loss

    def share(self, gap: Floats, variance: Floats | float = 0.0) -> Floats:
        """Return side a's chance, with a tie as half a win."""
        win, tie, _ = self.chances(gap, variance)
        return win + tie / 2


class Derivatives(NamedTuple):
    """Each game's loss, and its first and second derivatives by η.

    With Davidson's ties, ``by_tie`` adds the first derivative by log ν, the mixed one and the second.
    """

    loss: Floats
    first: Floats
    second: Floats
    by_tie: tuple[Floats, ...] = ()


def logistic(gap: Floats) -> Floats:
    """Return σ(gap). Importing SciPy's would add a tenth to the time of a small leaderboard."""
    return np.asarray(1 / (1 + np.exp(np.minimum(-gap, 80 if gap.itemsize < 8 else 700))))


def game_information(gap: Floats) -> Floats:
    """Return p(1 − p), which is what one game adds to the precision of its gap."""
    odds = np.exp(-np.abs(gap))
    return np.asarray(odds / (1 + odds) ** 2)


def attenuation(variance: Floats | float) -> Floats | float:
    """Return κ, for which E σ(η) ≈ σ(κ·mean) when η is Gaussian with this variance (MacKay 1992)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)


def half_wins(log_odds: Floats, outcome: Floats) -> Derivatives:
    """The log-loss of side a's share y of the win: −y·log σ(η) − (1 − y)·log σ(−η)."""
    # All from the underdog's side, whose small chance would be lost in 1 − p.
    distance = np.abs(log_odds)
    odds = np.exp(-distance)
    upset = np.abs((log_odds >= 0) - outcome)
    total = 1 + odds
    chance = odds / total
    first = (upset - chance) * np.copysign(1.0, log_odds + 0.0)
    # This is log1p(odds), with what the sum rounded away put back. NumPy's takes twice as long on AVX2.
    least_loss = np.log(total) + (odds - (total - 1))
    return Derivatives(least_loss + upset * distance, first, chance * (1 - chance))


def davidson(log_odds: Floats, outcome: Floats, log_tie: float) -> Derivatives:
    """The loss log(e^(η/2) + e^(−η/2) + ν) − (y − ½)·η, less log ν for a tie (Davidson 1970)."""
    win, tie, loss, normaliser = _davidson_chances(log_odds, log_tie)
    tied, expected = outcome == 0.5, (win - loss) / 2
    return Derivatives(
        normaliser - (outcome - 0.5) * log_odds - tied * log_tie,
        expected - (outcome - 0.5),
        win * loss + tie * (win + loss) / 4,
        (np.where(tied, -(win + loss), tie), -expected * tie, tie * (1 - tie)),
    )


def _davidson_chances(log_odds: Floats, log_tie: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the chances of a win, a tie and a loss, and the log of the sum that they were divided by."""
    half = log_odds / 2
    top = np.maximum(np.abs(half), log_tie)
    win, loss, tie = np.exp(half - top), np.exp(-half - top), np.exp(log_tie - top)
    total = win + loss + tie
    return win / total, tie / total, loss / total, top + np.log(total)
