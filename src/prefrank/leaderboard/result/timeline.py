"""What a method that follows time adds to a leaderboard."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.stored import Stored
from prefrank.evidence import Comparisons, Evidence
from prefrank.leaderboard.result.forecast import Forecast

if TYPE_CHECKING:
    from prefrank.leaderboard.result.board import Leaderboard


class Track(NamedTuple):
    """Strength at each moment at which an item played, by item and then time. ``se`` may be NaN."""

    item: Codes
    time: Floats
    score: Floats
    se: Floats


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

    @abstractmethod
    def updated(self, board: "Leaderboard", evidence: Evidence) -> "Leaderboard":
        """Return the board after newer games, with its settings as they are."""
