"""A study's votes as a table."""

from collections import Counter

import polars as pl

from prefrank.core.messages import counted, note
from prefrank.study.store import Study


def counted_votes(study: Study) -> pl.DataFrame:
    """Return ``judge, a, b, outcome, time``, and ``prompt`` if there are prompts.

    Votes on a withdrawn entry and those of an excluded judge stay in the file, and are left out here.
    """
    schema = dict.fromkeys(("judge", "a", "b"), pl.Int64) | {"outcome": pl.String, "time": pl.Float64}
    every = pl.DataFrame(study.pairs.votes(), schema, orient="row")
    entries = [entry for entry in study.entries() if not entry.withdrawn]
    judges = {judge.id: judge.name for judge in study.judges() if not judge.excluded}
    names = {entry.id: entry.name for entry in entries}
    prompts = {entry.id: entry.prompt for entry in entries if entry.prompt}

    def named(column: str, texts: dict[int, str]) -> pl.Expr:
        return pl.col(column).replace_strict(texts, default=None, return_dtype=pl.String)

    votes = every.with_columns(
        named("judge", judges),
        named("a", names),
        named("b", names),
        (pl.col("time") * 1000).cast(pl.Int64).cast(pl.Datetime("ms", "UTC")),
        *([named("a", prompts).alias("prompt")] if prompts else []),
    ).drop_nulls()
    if left_out := len(every) - len(votes):
        note(f"Left out {counted(left_out, 'vote')} on withdrawn entries or by excluded judges.")
    return votes


def skips_by_item(study: Study) -> Counter[str]:
    """Return how often each item was skipped, with 0 for the others that are not withdrawn."""
    skips, totals = study.pairs.skips(), Counter[str]()
    for entry in study.entries():
        if not entry.withdrawn:
            totals[entry.name] += skips[entry.id]
    return totals
