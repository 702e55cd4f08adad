"""Odds for each pair, from the methods that go beyond one score for each item."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.stored import Stored
from prefrank.evidence import Ids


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
