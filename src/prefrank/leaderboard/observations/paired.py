"""One game's loss and its derivatives, given the log-odds η that side a wins."""

from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.inference.effects import outcome_chances


class Derivatives(NamedTuple):
    """Each game's loss, and its first and second derivatives by η.

    With Davidson's ties, ``by_tie`` adds the first derivative by log ν, the mixed one and the second.
    """

    loss: Floats
    first: Floats
    second: Floats
    by_tie: tuple[Floats, ...] = ()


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
    win, loss, tie, normaliser = outcome_chances(log_odds, log_tie)
    tied, expected = outcome == 0.5, (win - loss) / 2
    return Derivatives(
        normaliser - (outcome - 0.5) * log_odds - tied * log_tie,
        expected - (outcome - 0.5),
        win * loss + tie * (win + loss) / 4,
        (np.where(tied, -(win + loss), tie), -expected * tie, tie * (1 - tie)),
    )
