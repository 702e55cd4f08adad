"""One item against another: the chance, and how sure the evidence is."""

import math
from dataclasses import dataclass

from prefrank.core.messages import quoted
from prefrank.writing.text import inert

_MOST_VOTES = 1_000_000


@dataclass(frozen=True)
class Matchup:
    """How ``a`` stands to ``b``, as ``Leaderboard.compare`` returns it.

    ``probability`` is the chance that a is preferred, with a tie as half a win, and ``tie`` the chance of a
    tie where the method models it. ``gap`` is a's lead in natural-log odds, and ``se``, ``low`` and
    ``high`` are its error and interval, or None for a method without intervals. ``more_votes`` is about how
    many more games between the two would settle an open question, if the gap stayed as it is.
    """

    a: object
    b: object
    probability: float
    tie: float | None
    gap: float
    se: float | None
    low: float | None
    high: float | None
    explanation: str
    more_votes: int | None = None

    def __repr__(self) -> str:
        return inert(self.explanation)


def votes_to_settle(gap: float, se: float, reach: float) -> int | None:
    """Return how many more games between two items would clear their interval of zero, to two digits."""
    if not 0 < abs(gap) <= reach * se:
        return None
    # A game between them adds p(1 − p) to the precision of the gap.
    votes = (reach**2 / max(gap**2, 1e-12) - se**-2) * (2 + 2 * math.cosh(min(abs(gap), 30)))
    return max(math.ceil(float(f"{votes:.2g}")), 1) if votes <= _MOST_VOTES else None


def explain(
    a: object,
    b: object,
    probability: float,
    gap: float,
    low: float | None,
    high: float | None,
    level: float,
    facts: list[str],
) -> str:
    """Put a matchup in words, followed by any further facts."""
    chance = "over 99.9%" if probability > 0.999 else "under 0.1%" if probability < 0.001 else ""
    opening = f"The chance that {quoted(a)} is preferred to {quoted(b)} is {chance or f'{probability:.1%}'}."
    if low is None or high is None:
        verdict = f"The gap is {gap:+.3f} in log-odds; this method gives no interval for it."
    else:
        leader = quoted(a if gap > 0 else b)
        verdict = (
            f"The gap is {gap:+.3f} in log-odds ({100 * level:g}% interval {low:+.3f} to "
            f"{high:+.3f}), so "
            + (f"{leader} is clearly ahead." if low * high > 0 else "the two cannot yet be told apart.")
        )
    return " ".join([opening, verdict, *facts])
