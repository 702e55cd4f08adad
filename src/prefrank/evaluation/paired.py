"""Whether one method's lead over another is real, from their differences on the same users or games."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtrit

from prefrank.core.arrays import Codes, Floats, Offsets

LEVEL = 0.95
TIE_TOLERANCE = 1e-9
"""A smaller lead is only rounding error."""
LOWER_IS_BETTER = frozenset({"log_loss", "log_loss_3way"})


@dataclass(frozen=True, eq=False)
class PairedSample:
    """One method's values on one split. Every method has the same rows there, in the same order.

    The rows of one ``unit``, such as a user, vary together, and a unit has one number in every split. Without
    units, a row stands for ``weight`` independent games.
    """

    value: Floats
    weight: Floats
    unit: Codes | Offsets | None
    noun: str
    """What the units or the rows are, in the plural."""


def paired_lead(
    first: Sequence[PairedSample], second: Sequence[PairedSample], held_share: float
) -> tuple[float, float, float]:
    """Return how far the first method's values lie above the second's, and the ends of its interval.

    Splits draw on the same evidence, so more of them narrow the interval only until all of it has been held
    out. ``held_share`` of it is held out by each. With only one unit, the interval is unbounded.
    """
    gaps = [a.value - b.value for a, b in zip(first, second, strict=True)]
    shares = [sample.weight / sample.weight.sum() for sample in first]
    means = [float(share @ gap) for share, gap in zip(shares, gaps, strict=True)]
    deviations = [gap - mean for gap, mean in zip(gaps, means, strict=True)]
    if units := [sample.unit for sample in first if sample.unit is not None]:
        terms = np.concatenate(
            [share * deviation for share, deviation in zip(shares, deviations, strict=True)]
        )
        totals = np.bincount(np.unique(np.concatenate(units), return_inverse=True)[1], terms) / len(first)
        count, variance = float(len(totals)), float(totals @ totals)
    else:
        count = float(np.mean([sample.weight.sum() for sample in first]))
        of_a_game = np.mean(
            [share @ deviation**2 for share, deviation in zip(shares, deviations, strict=True)]
        )
        variance = float(of_a_game) / count * (held_share + (1 - held_share) / len(first))
    mean = float(np.mean(means))
    if count < 2:
        return mean, -np.inf, np.inf
    reach = float(stdtrit(count - 1, (1 + LEVEL) / 2) * np.sqrt(variance * count / (count - 1)))
    return mean, mean - reach, mean + reach


def leads(
    ranked: Sequence[tuple[str, Sequence[PairedSample]]], metric: str, held_share: float
) -> pl.DataFrame:
    """Compare the first of some methods, each with its sample of every split, with each of the others."""
    (leader, own), rows = ranked[0], []
    for rival, theirs in ranked[1:]:
        pair = (theirs, own) if metric in LOWER_IS_BETTER else (own, theirs)
        rows.append((leader, rival, *paired_lead(*pair, held_share)))
    schema = {"leader": str, "rival": str, "lead": float, "low": float, "high": float}
    return pl.DataFrame(rows, schema, orient="row").with_columns(real=pl.col("low") > TIE_TOLERANCE)


def verdict(table: pl.DataFrame, metric: str, noun: str) -> str:
    """Say whether the lead over the runner-up is real, and name any other rival that may be as good."""
    if table.is_empty():
        return "Only one method was measured, so there is no lead to judge."
    leader, rival, lead, low, high, real = table.row(0)
    gap = (
        f"{leader} leads {rival} by {lead:.4f} in {metric} ({LEVEL:.0%} interval {low:z.4f} to {high:z.4f}, "
        f"from paired differences over {noun})"
    )
    if abs(lead) < TIE_TOLERANCE:
        text = f"{leader} and {rival} are level in {metric}."
    elif high == float("inf"):
        text = (
            f"{leader} leads {rival} by {lead:.4f} in {metric}, but too few {noun} were judged to say if "
            "that is real."
        )
    else:
        text = f"{gap}, so the lead is real." if real else f"{gap}, so the lead may be luck."
    if close := table[1:].filter(~pl.col("real"))["rival"].to_list():
        text += f" {', '.join(close)} may be as good as {leader}{'' if real else ' too'}."
    return text


def headline(table: pl.DataFrame) -> str:
    """Give the verdict in a few everyday words."""
    leader, level = table["leader"][0], table.filter(pl.col("lead").abs() < TIE_TOLERANCE)["rival"].to_list()
    if level:
        return f"{', '.join([leader, *level[:-1]])} and {level[-1]} are level"
    if table["real"].all():
        return f"{leader} is the best of these methods, and its lead is real"
    return f"{leader} is ahead, but its lead may be luck"
