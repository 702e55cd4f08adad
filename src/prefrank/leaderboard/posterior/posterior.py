"""The posterior itself, and the parts that only some methods add to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.settings import Method
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Evidence, Ids
from prefrank.leaderboard.observations.outcomes import Ties
from prefrank.leaderboard.posterior.covariance import Covariance
from prefrank.leaderboard.posterior.record import Record
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.leaderboard.terms.terms import Terms


@dataclass(frozen=True, eq=False)
class Standings:
    """``group`` is -1 for an item that has no score."""

    items: Ids
    scores: Floats
    games: Floats
    group: Codes
    remarks: NDArray[np.int8]
    covariance: Covariance | None
    prior_is_learnt: bool

    @cached_property
    def scored(self) -> Flags:
        """Flags the items that have a score."""
        return self.group >= 0

    @cached_property
    def order(self) -> Offsets:
        """The items from first to last. Scores that differ only by rounding go by id."""
        return np.argsort(np.where(self.scored, -self.scores.round(9), np.inf), kind="stable")

    @cached_property
    def for_order(self) -> tuple[Covariance, float]:
        """The covariance by which an order is judged, and the scale's relative error, which it lacks."""
        assert self.covariance is not None
        return (
            self.covariance.apart_from_scale(self.centred) if self.prior_is_learnt else (self.covariance, 0.0)
        )

    @cached_property
    def centred(self) -> Floats:
        """Each score less the mean of its group."""
        group, scores = self.group[self.scored], self.scores[self.scored]
        centred = np.zeros(len(self.scores))
        centred[self.scored] = (
            scores - (np.bincount(group, scores) / np.maximum(np.bincount(group), 1))[group]
        )
        return centred


@dataclass(frozen=True, eq=False)
class CellEvidence(Stored, tag="cell-evidence"):
    """For each offset: its ``games``, what they alone say of it, and how precisely. ``sd`` is the prior's."""

    sd: float
    games: Floats
    unshrunk: Floats
    information: Floats

    def __post_init__(self) -> None:
        for name in ("games", "unshrunk", "information"):
            seal(getattr(self, name), name, np.float64, self.games.shape)
        require(0 <= self.sd < np.inf, "the offsets' SD is out of range")


@dataclass(frozen=True, eq=False)
class Weights(Stored, tag="weights"):
    """What one unit of each feature, and of any proxy's score, adds to an item's prior mean."""

    names: tuple[str, ...]
    estimate: Floats
    se: Floats

    def __post_init__(self) -> None:
        seal(self.estimate, "estimate", np.float64, (len(self.names),))
        seal(self.se, "se", np.float64, (len(self.names),))


@dataclass(frozen=True, eq=False)
class Proxy(Stored, tag="proxy"):
    """How cheap evidence on the same items relates to a board, as ``Leaderboard.proxy`` holds it.

    Attributes:
        slope: What one unit of an item's score on the proxy's own board adds to its score here.
        residual: The SD of the scores around what the proxy predicts, in log-odds.
        worth: How many more real votes would have narrowed the intervals as much.
        flattered: The items that the proxy overrates by more than chance, the clearest first.
        underrated: Likewise those that it underrates.
    """

    slope: float
    residual: float
    worth: float
    flattered: tuple[str, ...]
    underrated: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PairOdds(Stored, ABC):
    """A method's own log-odds for each pair, in place of the gap between two scores."""

    @property
    @abstractmethod
    def item_count(self) -> int:
        """How many items the odds cover."""

    @abstractmethod
    def log_odds(self, a: Codes, b: Codes) -> Floats:
        """Return the natural-log odds that each item of ``a`` beats the item of ``b`` beside it."""

    def circles(self, items: Ids) -> pl.DataFrame | None:
        """Return the triples whose preferences form a cycle, or None if the method does not seek them."""
        return None

    @property
    def verdict(self) -> str:
        """What the method found beyond the scores, in words."""
        return ""


class Track(NamedTuple):
    """Strength at each moment at which an item played, by item and then time. ``se`` may be NaN."""

    item: Codes
    time: Floats
    score: Floats
    se: Floats


@dataclass(frozen=True, eq=False)
class Timeline(Stored, ABC):
    """How a method that follows time carries its scores back to the past and on to the future."""

    terms: Terms

    @abstractmethod
    def track(self) -> Track:
        """Return every item's history, measured from the mean of the scores now."""

    @abstractmethod
    def gaps(self, rows: TermRows) -> tuple[Floats, Floats]:
        """Return the mean and variance of the gap in games to come, allowing for the time until each."""

    @abstractmethod
    def variances_at(self, time: float) -> Floats:
        """Return the variance of each item's strength at a later time, if it does not play until then."""

    @abstractmethod
    def advanced(self, posterior: "Posterior", evidence: Evidence) -> "Posterior":
        """Return the posterior that this timeline belongs to, after newer games."""


@dataclass(frozen=True, eq=False)
class Posterior(Stored, tag="posterior"):
    """A Gaussian over the parameters of some ``terms``, with what is needed to put it into words.

    A method without intervals has no ``covariance``. ``dispersion`` is how much noisier a game is than its
    loss says. ``prior_sd`` is that of the scores, around whatever their features predict.
    """

    method: Method
    terms: Terms
    mean: Floats
    record: Record
    warnings: tuple[str, ...] = ()
    ties: Ties = field(default_factory=Ties)
    covariance: Covariance | None = None
    effect_degrees_of_freedom: float | None = None
    dispersion: float = 1.0
    prior_sd: float | None = None
    prior_is_learnt: bool = False
    cells: CellEvidence | None = None
    weights: Weights | None = None
    proxy: Proxy | None = None
    odds: PairOdds | None = None
    timeline: Timeline | None = None
    log_likelihood: float | None = None
    converged: bool | None = None

    def __post_init__(self) -> None:
        terms, count = self.terms, len(self.terms.items)
        seal(self.mean, "mean", np.float64, (terms.size,))
        require(len(self.record.games) == count and terms.size > 0, "a record of other items")
        require(self.covariance is None or len(self.covariance.own) == terms.size, "errors of other terms")
        require(
            len(terms.cells) == (0 if self.cells is None else len(self.cells.games)), "offsets without games"
        )
        require(self.cells is None or self.covariance is not None, "offsets without errors")
        require(self.odds is None or self.odds.item_count == count, "odds of other items")
        require(self.timeline is None or self.timeline.terms is terms, "a timeline of other terms")
        require(self.timeline is None or self.record.last_played is not None, "a timeline without dates")
        require(
            (self.prior_sd is None or self.prior_sd > 0) and self.dispersion > 0, "a scale is not positive"
        )
        require((self.effect_degrees_of_freedom or 1) >= 1, "too few degrees of freedom")

    @property
    def items(self) -> Ids:
        """Whoever has a score."""
        return self.terms.items

    @property
    def scores(self) -> Floats:
        """The overall scores, with mean zero."""
        return self.mean[: len(self.items)]

    @cached_property
    def standings(self) -> Standings:
        """The overall scores with their covariance."""
        record, covariance = self.record, self.covariance and self.covariance.of_first(len(self.items))
        of_items = self.scores, record.games, record.group, record.remarks
        return Standings(self.items, *of_items, covariance, self.prior_is_learnt)

    @cached_property
    def newcomer_variance(self) -> float:
        """The variance of the score of an item of which nothing is known."""
        scored: Flags = self.standings.scored
        spread = float(self.scores[scored].var()) if scored.any() else 0.0
        return max(self.prior_sd**2, spread) if self.prior_is_learnt and self.prior_sd else spread

    @property
    def verdict(self) -> str:
        """What the method found beyond the scores, in words."""
        return "" if self.odds is None else self.odds.verdict

    def circles(self) -> pl.DataFrame:
        """Return the triples whose preferences form a cycle, if the method seeks them."""
        found = None if self.odds is None else self.odds.circles(self.items)
        return pl.DataFrame(schema=dict.fromkeys("abc", self.items.values.dtype)) if found is None else found

    def log_odds(self, a: Codes, b: Codes) -> Floats:
        """Return the overall log-odds of each item of ``a`` against the item of ``b`` beside it."""
        return self.scores[a] - self.scores[b] if self.odds is None else self.odds.log_odds(a, b)
