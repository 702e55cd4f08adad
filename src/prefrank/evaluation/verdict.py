"""The leader against each of its rivals: as a table, and in a sentence."""

from collections.abc import Sequence

import polars as pl

from prefrank.evaluation.holdout import LOWER_IS_BETTER
from prefrank.evaluation.paired import LEVEL, PairedSample, paired_lead

_COLUMNS = {
    "leader": pl.String,
    "rival": pl.String,
    "lead": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
}
LEVEL_WITHIN = 1e-9


def leads(
    ranked: Sequence[tuple[str, Sequence[PairedSample]]], metric: str, held_share: float
) -> pl.DataFrame:
    """Compare the first of some methods, each with its sample of every split, with each of the others."""
    (leader, own), rows = ranked[0], []
    for rival, theirs in ranked[1:]:
        pair = (theirs, own) if metric in LOWER_IS_BETTER else (own, theirs)
        rows.append((leader, rival, *paired_lead(*pair, held_share)))
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row").with_columns(real=pl.col("low") > LEVEL_WITHIN)


def verdict(table: pl.DataFrame, metric: str, noun: str) -> str:
    """Say whether the lead over the runner-up is real, and name any other rival that may be as good."""
    if table.is_empty():
        return "Only one method was measured, so there is no lead to judge."
    leader, rival, lead, low, high, real = table.row(0)
    gap = (
        f"{leader} leads {rival} by {lead:.4f} in {metric} ({LEVEL:.0%} interval {low:z.4f} to {high:z.4f}, "
        f"from paired differences over {noun})"
    )
    if abs(lead) < LEVEL_WITHIN:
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
    leader, level = table["leader"][0], table.filter(pl.col("lead").abs() < LEVEL_WITHIN)["rival"].to_list()
    if level:
        return f"{', '.join([leader, *level[:-1]])} and {level[-1]} are level"
    if table["real"].all():
        return f"{leader} is the best of these methods, and its lead is real"
    return f"{leader} is ahead, but its lead may be luck"
