"""The numbers that a fitted model's answers depend on. They are saved with it, so they can be tuned again."""

from dataclasses import astuple, dataclass

from prefrank.core.stored import Stored, require

_MOST_MODE_STEPS = 10_000


@dataclass(frozen=True, kw_only=True)
class Constants(Stored, tag="ordinal-factors/constants"):
    """What placing a user, scoring an item and giving a chance need beside the fitted arrays."""

    neighbourhood_precision: float
    """The prior precision of a user's weights w on the items' neighbourhood coordinates."""
    precision_share: float
    """The share of the chain's noise precision that a value gets: averaged factors explain less."""
    markdown_slope: float
    largest_markdown: float
    mode_steps: int
    """Steps towards the mode of the latent values behind a user's comparisons."""
    log_odds_per_unit: float
    sharpness: float
    """Values vary less than the Gaussian model says, since normal scores are bounded and a mode is shrunk.

    This, ``tie_exponent`` and ``sharpness_of_games`` were fitted to held-out pairs of validation data.
    """
    tie_exponent: float
    sharpness_of_games: float
    usual_tie_share: float
    pairs_of_usual_ties: float
    liking_spread: float
    """Φ(score / this) is the chance that a user likes an item."""
    least_exposure: float
    stretched_spread: float = 1.0
    """The standard deviation that the normal scores of a very short history are given."""
    popular_without_history: bool = False
    """Whether a user with no comparisons gets the popular list for the goal "next"."""

    def __post_init__(self) -> None:
        require(
            all(0 < value <= _MOST_MODE_STEPS for value in astuple(self)[:-1]), "a constant is out of range"
        )


CURRENT = Constants(
    neighbourhood_precision=10.0,
    precision_share=0.75,
    markdown_slope=2.0,
    largest_markdown=0.5,
    mode_steps=80,
    log_odds_per_unit=2.0,
    sharpness=1.13,
    tie_exponent=0.56,
    sharpness_of_games=1.2,
    usual_tie_share=0.3,
    pairs_of_usual_ties=10.0,
    liking_spread=0.7,
    least_exposure=1e-3,
    stretched_spread=1.8,
    popular_without_history=True,
)
