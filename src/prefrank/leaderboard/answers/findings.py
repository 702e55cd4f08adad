"""What a leaderboard shows, in words: how far to trust it, what differs, and whether to collect more."""

from dataclasses import replace

import numpy as np

from prefrank.core.messages import counted, quoted, some_of
from prefrank.leaderboard.answers.categories import Categories
from prefrank.leaderboard.answers.table import View, shown_items
from prefrank.leaderboard.observations.graph import Remark
from prefrank.leaderboard.posterior.posterior import Posterior, Proxy

SETTLED = 0.9
"""A conventional bar for a high reliability. The scores then correlate at 0.95 with the truth."""
_MIN_PROJECTED_RELIABILITY = 0.3
"""Below this, the projection would extrapolate to more than twenty times the evidence."""
_RELIABILITIES = (
    (SETTLED, "the order is well settled, apart from close neighbours"),
    (0.7, "the broad order is clear, but many neighbours could change places"),
    (0.4, "the order is rough, and more evidence would change much of it"),
    (0.0, "the order is mostly noise, since the evidence is thin or the items are nearly equal"),
)
_DIFFERENCES_NAMED = 5


def findings(posterior: Posterior) -> list[str]:
    """Say how far the order can be trusted, what a proxy was worth, and which items differ by category."""
    found = []
    if (value := reliability(posterior)) is not None:
        found.append(f"The reliability is {value:.2f}: {reliability_in_words(value)}.")
    if posterior.proxy is not None:
        found.append(proxy_in_words(posterior.proxy, posterior.record.origin.unit))
    if posterior.cells is not None and len(posterior.items):
        differing = Categories(posterior).differences(0.95)
        named = [
            f"{quoted(item)} is {way} in {quoted(name)}" for item, way, name in differing[:_DIFFERENCES_NAMED]
        ]
        rest = len(differing) - len(named)
        more = f"; the table's notes mark {rest:,} more" if rest else ""
        found.append(
            f"By more than chance, {'; '.join(named)}{more}."
            if named
            else "No item differs between the categories by more than chance."
        )
    return found


def worth_in_words(proxy: Proxy, unit: str) -> str:
    """Say how many more votes a proxy is worth, or nothing if that rounds to none."""
    worth = round(float(f"{proxy.worth:.2g}"))
    return f"about {counted(worth, f'more {unit}')}" if worth else ""


def proxy_in_words(proxy: Proxy, unit: str) -> str:
    """Say what a proxy added, and whom it misjudges."""
    text = (
        f"The proxy is worth {worth_in_words(proxy, unit) or 'next to nothing'}. One unit of its score adds "
        f"{proxy.slope:z.2f} here, and the items depart from that by about {proxy.residual:.2f}."
    )
    for verb, items in (("flatters", proxy.flattered), ("underrates", proxy.underrated)):
        text += f" It {verb} {some_of(items, len(items))}." * bool(items)
    return text + " It flatters no item by more than chance." * (not proxy.flattered)


def reliability(posterior: Posterior, view: View | None = None) -> float | None:
    """Estimate the squared correlation between the scores and the truth, within groups.

    It is among the items that a view shows, without those who have stopped playing.
    """
    among = shown_items(posterior, view or View())
    if posterior.timeline is not None:
        among &= posterior.record.remarks != Remark.IDLE
    group = np.where(among, posterior.record.group, -1).astype(np.int32)
    standings = replace(posterior.standings, group=group)
    covariance, centred, count = standings.covariance, standings.centred, int(standings.scored.sum())
    if covariance is None or count < 2:
        return None
    spread, error = centred @ centred / count, covariance.within_group[standings.scored].mean()
    if posterior.prior_is_learnt:
        if count > 2 and spread > 1e-18:
            # Doubt about the scale stretches all the scores alike, which does no harm to a correlation.
            along = covariance.of_combination(centred) / (centred @ centred)
            error = min(error, max(error - along / count, 0) * (count - 1) / (count - 2))
        return float(spread / (spread + error))
    # A fixed prior shrinks the noise along with the scores.
    noise = error * (1 if posterior.prior_sd is None else max(1 - error / posterior.prior_sd**2, 0))
    return float(np.clip(1 - noise / spread, 0, 1 - error / (spread + error))) if spread > 1e-18 else 0.0


def reliability_in_words(value: float) -> str:
    """Say what a reliability means for a reader who wants an order."""
    return next(words for least, words in _RELIABILITIES if value >= least)


def more_to_reach(goal: float, value: float, amount: float) -> float:
    """Return how much more evidence would bring a reliability to a goal, to two digits.

    The odds of the reliability grow in step with the evidence (the Spearman-Brown formula).
    """
    return float(f"{amount * (goal / (1 - goal) * (1 - value) / value - 1):.2g}")


def whether_to_go_on(posterior: Posterior, value: float | None) -> str:
    """Say what more evidence would do for a reliability."""
    origin = posterior.record.origin
    if value is None or posterior.timeline is not None:
        return ""
    if value >= SETTLED:
        return f"That is enough to stop: more {origin.unit}s would mainly separate close neighbours."
    if value < _MIN_PROJECTED_RELIABILITY or origin.amount is None:
        return f"Collect more {origin.unit}s before you rely on it."
    rounded = max(round(more_to_reach(SETTLED, value, origin.amount)), 1)
    return f"To reach {SETTLED}, collect about {counted(rounded, f'more {origin.unit}')}."
