"""The axis on which a column of scores and intervals is drawn."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prefrank.core.arrays import Floats


class Mark(NamedTuple):
    """Where an interval and its score are drawn. ``cuts`` names the ends, if any, that run past the axis."""

    low: str
    score: str
    high: str
    cuts: tuple[str, ...]


@dataclass(frozen=True)
class Axis:
    """Places are in per cent of the way from ``start`` to ``end``."""

    start: float
    end: float

    @classmethod
    def around(cls, scores: Floats, lows: Floats, highs: Floats) -> Self:
        """Cover the scores and the usual intervals. A few huge ones run off the ends, not squash the rest."""
        if not len(scores):
            return cls(0, 1)
        room = max(0.15 * np.ptp(scores), 1.5 * np.median(highs - lows))
        start, end = max(lows.min(), scores.min() - room), min(highs.max(), scores.max() + room)
        pad = 0.0 if end - start > 1e-9 * max(abs(start), abs(end), 1e-3) else max(abs(start) / 100, 0.5)
        return cls(float(start - pad), float(end + pad))

    def place(self, value: float) -> str:
        """Return where a value is drawn."""
        return f"{100 * min(max((value - self.start) / (self.end - self.start), 0), 1):.2f}"

    def mark(self, low: float | None, score: float | None, high: float | None) -> Mark | None:
        """Return how a score is drawn, with its interval if it has one."""
        if score is None:
            return None
        low, high = score if low is None else low, score if high is None else high
        cuts = ("low",) * (low < self.start) + ("high",) * (high > self.end)
        return Mark(self.place(low), self.place(score), self.place(high), cuts)
