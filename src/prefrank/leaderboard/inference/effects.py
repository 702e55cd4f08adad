"""The effects that are fitted beside the scores: the first side's advantage, covariates and ties."""

from dataclasses import dataclass, field, replace

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import spelled
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Comparisons

ADVANTAGE, TIE, EXTRA_PLAYER = "advantage", "tie", "extra player"
DRAW = "draw"
"""In an ordered logit, how far from zero the log-odds plus noise may lie and still be a draw."""


@dataclass(frozen=True, eq=False)
class Effects(Stored, tag="effects"):
    """The first side's advantage, Davidson's log ν and the covariates' slopes, whichever were fitted."""

    names: tuple[str, ...] = ()
    estimate: Floats = field(default_factory=lambda: np.zeros(0))
    se: Floats = field(default_factory=lambda: np.zeros(0))
    freedom: float | None = None
    """The degrees of freedom of the standard errors, or None for normal intervals."""
    has_draw_band: bool = False

    def __post_init__(self) -> None:
        require(all(isinstance(name, str) for name in self.names), "an effect has no name")
        seal(self.estimate, "estimate", np.float64, (len(self.names),))
        seal(self.se, "se", np.float64, (len(self.names),), finite=False)
        require(self.freedom is None or self.freedom >= 1, "too few degrees of freedom")

    def value(self, name: str) -> float | None:
        """Return the estimate of one effect, or None if it was not fitted."""
        return float(self.estimate[self.names.index(name)]) if name in self.names else None

    @property
    def models_ties(self) -> bool:
        """Whether a tie is an outcome of its own."""
        return TIE in self.names or self.has_draw_band

    @property
    def covariates(self) -> tuple[str, ...]:
        """The names of the effects that are columns of the evidence."""
        built_in = ADVANTAGE, EXTRA_PLAYER, DRAW if self.has_draw_band else TIE
        return tuple(name for name in self.names if name not in built_in)

    def with_level(self, level: float) -> "Effects":
        """Return the effects once ``level`` has come off every score: each extra player then carries it."""
        return replace(
            self, estimate=self.estimate + level * np.array([name == EXTRA_PLAYER for name in self.names])
        )

    def shift(self, games: Comparisons) -> Floats:
        """Return what the advantage and the covariates add to side a's log-odds in each row."""
        shift = np.zeros(len(games))
        for name, estimate in zip(self.names, self.estimate, strict=True):
            if name != (DRAW if self.has_draw_band else TIE):
                shift += estimate * effect_column(games, name)
        return shift

    def chances(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """Return side a's chance, with a tie as half a win, and the chance of a tie."""
        if self.has_draw_band:
            # Importing this would add a tenth to the time of a small leaderboard.
            from scipy.special import expit

            band = self.value(DRAW) or 0.0
            win, not_lost = expit(log_odds - band), expit(log_odds + band)
            return (win + not_lost) / 2, not_lost - win
        tie = self.value(TIE)
        win, _, draw, _ = outcome_chances(log_odds, -np.inf if tie is None else tie)
        return win + draw / 2, draw


def effect_column(games: Comparisons, name: str) -> Floats:
    """Return what the effect of this name is multiplied by in each row."""
    if name == ADVANTAGE:
        at_home = np.full(len(games), float(games.sided))
        return at_home if games.neutral is None else at_home * ~games.neutral
    if name == EXTRA_PLAYER and name not in games.covariate_names:
        sizes = np.ones(len(games.items)) if games.roster is None else np.diff(games.roster.starts)
        return np.asarray(sizes[games.a] - sizes[games.b], dtype=np.float64)
    if name not in games.covariate_names:
        raise PrefrankError(
            f"These comparisons lack the covariate {quoted(name)}. Add "
            f"{spelled(f'--covariate {name}', 'it to covariates')}."
        )
    return games.covariates[:, games.covariate_names.index(name)]


def scaled_columns(games: Comparisons, effect_names: tuple[str, ...]) -> tuple[Floats, Floats]:
    """Return each linear effect's column as a row with a mean square of 1, and what it was divided by."""
    linear = [effect_column(games, name) for name in effect_names if name != TIE]
    columns = np.array(linear).reshape(len(linear), len(games))
    # Squares of the raw values could overflow.
    largest = np.maximum(np.abs(columns).max(axis=1, initial=0), 1e-300)
    scales = largest * np.sqrt(np.mean((columns / largest[:, None]) ** 2, axis=1))
    scales[scales == 0] = 1
    return columns / scales[:, None], scales


def attenuation(variance: Floats) -> Floats:
    """Return κ, for which E σ(η) ≈ σ(κ·mean) when η is Gaussian with this variance (MacKay 1992)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variance)


def outcome_chances(log_odds: Floats, tie: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Return Davidson's chances of a win, a loss and a tie, and the log of the sum that they divide by."""
    half = log_odds / 2
    top = np.maximum(np.abs(half), tie)
    win, loss, draw = np.exp(half - top), np.exp(-half - top), np.exp(tie - top)
    total = win + loss + draw
    return win / total, loss / total, draw / total, top + np.log(total)
