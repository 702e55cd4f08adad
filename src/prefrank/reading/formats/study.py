"""The votes in a study file."""

import os
from dataclasses import replace

import polars as pl

from prefrank.core.messages import PrefrankError, note, some_of, warn
from prefrank.reading.formats.frames import frame_table
from prefrank.reading.formats.table import Table
from prefrank.study.file import snapshot
from prefrank.study.store import Study
from prefrank.study.votes import counted_votes, skips_by_item

_MAX_PROMPT_CHARACTERS = 10_000


def study_table(path: str | os.PathLike[str], name: str) -> Table:
    """Open a study, whether or not its site is running. The entries' text is there for its length."""
    with snapshot(path) as database:
        study = Study(database)
        votes, skips, machines = counted_votes(study), skips_by_item(study), study.machines()
        texts = {(entry.name, entry.prompt): study.content(entry.id)["text"] for entry in study.entries()}
    if votes.is_empty():
        raise PrefrankError(f"The study {name} has no votes yet. Try again when the judges have begun.")
    absent = sorted(skips.keys() - {*votes["a"].unique(), *votes["b"].unique()})
    if skipped := [item for item in absent if skips[item]]:
        warn(f"No rank for {some_of(skipped)}, which the judges only skipped.")
    if unseen := [item for item in absent if not skips[item]]:
        note(f"No rank for {some_of(unseen)}, which no vote counts for yet.")
    if any(texts.values()):
        prompts = votes["prompt"] if "prompt" in votes.columns else [""] * len(votes)
        for side in "ab":
            own = [texts.get(key) for key in zip(votes[side], prompts, strict=True)]
            votes = votes.with_columns(pl.Series(f"text_{side}", own, pl.Categorical(pl.Categories.random())))
    machines = tuple(judge for judge in machines if judge in votes["judge"])
    kind = f"a study, with machine votes by {some_of(machines)}" if machines else "a study"
    beside_people = machines if votes["judge"].n_unique() > len(machines) else ()
    return replace(frame_table(as_counts(votes), name), description=kind, machines=beside_people)


def as_counts(votes: pl.DataFrame) -> pl.DataFrame:
    """Put the outcomes as counts, since an entry may be called a or tie, and cut prompts as ids are."""
    counts = {"wins_a": "a", "wins_b": "b", "ties": "tie"}
    if "prompt" not in votes.columns and votes["judge"].n_unique() == 1:
        # A machine judges a pair in both orders, and its two verdicts are not independent.
        pair = pl.struct(first=pl.min_horizontal("a", "b"), second=pl.max_horizontal("a", "b"))
        if votes.select(pair.is_duplicated().any()).item():
            votes = votes.with_columns(cluster=pair.rank("dense"))
    return votes.with_columns(
        pl.col("^prompt$").str.head(_MAX_PROMPT_CHARACTERS),
        **{column: (pl.col("outcome") == outcome).cast(pl.Int8) for column, outcome in counts.items()},
    ).drop("outcome")
