"""The choice model's constants. A saved model keeps its own, since it may be fitted only on first use."""

from dataclasses import dataclass, fields

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.stored import Stored, require

SIGNALS = (
    "continuation",
    "successors of the latest",
    "successors of the recent",
    "neighbours of the latest",
    "neighbours of the recent",
    "neighbours of all",
    "factors of the latest",
    "factors of the recent",
    "factors of all",
    "broad factors of all",
    "strongest companion",
    "features",
    "peers",
)
REPEAT_TERMS = 7

_LARGEST = 100_000


@dataclass(frozen=True, kw_only=True)
class Constants(Stored, tag="sequence/constants"):
    """They were chosen on validation data. ``experiments/next_item.py tune`` moves each one there."""

    liked_between: tuple[float, ...]
    """A rating's interest rises from 0 to 1 between these two standings among its user's ratings."""
    middling_counts: bool
    middling_between: tuple[float, ...]
    long_between: tuple[float, ...]
    """Where a model of liking holds dislikes down, interest in a long history also rises with quantile."""
    largest_normal_score: float
    """A newcomer's equal ratings lie at most this far from the middle of everybody's scale."""
    count_power: float
    """An event's interest is its count, relative to what is usual for its user, to this power."""

    latest_decay: float
    recent_decay: float
    overall_power: float
    longest_history: int
    """The three weightings of a history by lag: two geometric, and a power law that ends after this many."""

    successor_reach: int
    neighbour_reach: int
    neighbour_power: float
    companion_reach: int
    companion_gain: float
    largest_moment: int
    links: int
    damping: float
    """Pairs are counted within a reach, and each item keeps its strongest links. Damping adds events."""

    anchors: int
    anchor_decay: float
    context: int
    context_decay: float
    match_power: int
    occurrences: int
    """A continuation looks at this many occurrences of the last few items, and matches their contexts."""

    directions: int
    broad_directions: int
    power_steps: int
    direction_damping: float
    whitening: float

    clock_shares: tuple[float, ...]
    """Each half-life of popularity is this share of the log's rows."""
    peer_ridge: float
    least_lift: float
    feature_gain: float
    lookalikes: int
    new_item_markdown: float

    queries: int
    held_share: float
    horizon: int
    horizon_power: float
    latest_share: float
    latest_weight: float
    largest_weight: float
    likely_rivals: int
    other_rivals: int
    head: int
    head_share: float
    trend_bonus: tuple[float, ...]
    trend_precision: float
    popularity_prior: float
    signal_prior: tuple[float, ...]
    repeat_prior: tuple[float, ...]
    prior_precision: float
    """How the weights are learnt: from which held-out rows, against how many rivals, and from which prior."""

    liking_power: float
    liking_levels: float
    liking_spread: float
    """With ratings, the odds of choosing an item are multiplied by σ((value − threshold) / spread) to this
    power. A user's threshold lies above this share of the distinct ratings that they gave."""

    def __post_init__(self) -> None:
        for name in (item.name for item in fields(self)):
            value = getattr(self, name)
            if isinstance(value, tuple):
                require(all(abs(part) <= _LARGEST for part in value), f"{name} is out of range")
                require(
                    "between" not in name or (len(value) == 2 and value[0] < value[1]), f"{name} is empty"
                )
            else:
                require(isinstance(value, bool) or 0 < value <= _LARGEST, f"{name} is out of range")
        require(len(self.trend_bonus) == len(self.clock_shares), "the trends differ in number")
        require(min(self.clock_shares, default=0) > 0, "a half-life is not positive")
        require(
            (len(self.signal_prior), len(self.repeat_prior)) == (len(SIGNALS), REPEAT_TERMS), "a bad prior"
        )


def running_sum(weights: Floats) -> Floats:
    """Return the sum of the first 0, 1, 2, … weights."""
    return np.concatenate(([0], np.cumsum(weights)))


def geometric(decay: float, length: int) -> Floats:
    """Return the running sum of weights that fall by a factor with each lag."""
    return running_sum(decay ** np.arange(length, dtype=np.float64))


def power_law(power: float, length: int) -> Floats:
    """Return the running sum of the weights lag^−power."""
    return running_sum(np.arange(1.0, length + 1) ** -power)


CURRENT = Constants(
    liked_between=(0.25, 0.6),
    middling_counts=True,
    middling_between=(0.03, 0.12),
    long_between=(10.0, 25.0),
    largest_normal_score=2.5,
    count_power=0.15,
    latest_decay=0.6,
    recent_decay=0.9,
    overall_power=0.2,
    longest_history=300,
    successor_reach=10,
    neighbour_reach=40,
    neighbour_power=0.5,
    companion_reach=250,
    companion_gain=10.0,
    largest_moment=500,
    links=300,
    damping=10.0,
    anchors=3,
    anchor_decay=0.6,
    context=20,
    context_decay=0.9,
    match_power=3,
    occurrences=2000,
    directions=96,
    broad_directions=16,
    power_steps=5,
    direction_damping=40.0,
    whitening=0.5,
    clock_shares=(0.01, 0.05, 0.25),
    peer_ridge=30.0,
    least_lift=0.05,
    feature_gain=16.0,
    lookalikes=10,
    new_item_markdown=0.5,
    queries=5000,
    held_share=0.2,
    horizon=5,
    horizon_power=1.0,
    latest_share=0.05,
    latest_weight=1.0,
    largest_weight=5.0,
    likely_rivals=70,
    other_rivals=30,
    head=100,
    head_share=0.75,
    trend_bonus=(0.0, 0.5, 0.5),
    trend_precision=30.0,
    popularity_prior=0.1,
    signal_prior=(0.5, 0.5, 0.2, 0.2, 0.2, 0.2, 0.4, 0.3, 0.3, 0.2, 0.3, 0.3, 0.5),
    repeat_prior=(0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    prior_precision=8.0,
    liking_power=1.5,
    liking_levels=0.6,
    liking_spread=0.55,
)
