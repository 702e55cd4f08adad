"""What a method that follows time adds to a leaderboard."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.stored import Stored
from prefrank.evidence import Comparisons
from prefrank.leaderboard.result.forecast import Forecast


class Track(NamedTuple):
    """Strength at each moment at which an item played, by item and then time. ``se`` may be NaN."""

    item: Codes
    time: Floats
    score: Floats
    se: Floats

    @classmethod
    def centred(
        cls, item: Codes, time: Floats, score: Floats, se: Floats, level_now: float, wanted: Flags
    ) -> "Track":
        """Measure each score from today's mean, after taking out the average change of those who had played.

        No game says whether everybody rose or fell together.
        """
        is_first = np.append(True, item[1:] != item[:-1])
        moment, count = np.unique(time, return_inverse=True)[1], is_first.sum()
        change = np.bincount(moment, np.where(is_first, 0, score - np.roll(score, 1)))
        level = np.cumsum(change / np.cumsum(np.bincount(moment, is_first)))
        se = np.sqrt(se**2 * (1 - 2 / count) + np.mean(se[np.roll(is_first, -1)] ** 2) / count)
        # A player of two categories has two rows at one moment, and the later knows both.
        kept = wanted[item] & np.append((item[1:] != item[:-1]) | (time[1:] != time[:-1]), True)
        return cls(item[kept], time[kept], (score - (level - level[-1] + level_now)[moment])[kept], se[kept])


@dataclass(frozen=True, eq=False)
class Timeline(Stored, ABC):
    """The state of a filter over the games so far."""

    @property
    @abstractmethod
    def item_count(self) -> int:
        """How many items it follows."""

    @abstractmethod
    def track(self, wanted: Flags) -> Track:
        """Return the history of the flagged items, on the scale of the board's scores."""

    @abstractmethod
    def forecast(self, games: Comparisons) -> Forecast:
        """Return the chances of games to come, allowing for the time until each."""
