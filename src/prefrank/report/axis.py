"""The axis on which a column of scores and intervals is drawn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prefrank.core.arrays import Floats


@dataclass(frozen=True)
class Axis:
    """Places are in per cent of the way from ``start`` to ``end``."""

    start: float
    end: float

    @classmethod
    def around(cls, scores: Floats, lows: Floats, highs: Floats) -> Self:
        """Cover the scores and the usual intervals. A few huge ones run off the ends, not squash the rest."""
        room = max(0.15 * np.ptp(scores), 1.5 * np.median(highs - lows))
        start, end = max(lows.min(), scores.min() - room), min(highs.max(), scores.max() + room)
        pad = 0.0 if end - start > 1e-9 * max(abs(start), abs(end), 1e-3) else max(abs(start) / 100, 0.5)
        return cls(float(start - pad), float(end + pad))

    def place(self, value: float) -> str:
        """Return where a value is drawn."""
        return f"{100 * min(max((value - self.start) / (self.end - self.start), 0), 1):.2f}"
