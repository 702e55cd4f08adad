"""The protocol of Katz-Samuels and Scott, "Nonparametric Preference Completion", section 7."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.evaluation.metrics import order_metrics
from prefrank.evaluation.scoring import held_out_scores
from prefrank.evidence import Ids, Ratings
from prefrank.numerics.threads import computing

MOVIELENS_MINIMUM = (100, 50, 50)
NETFLIX_MINIMUM = (50, 10, 10)


@dataclass(frozen=True)
class Split:
    """Three parts with the same tables of users and items."""

    train: Ratings
    validation: Ratings
    test: Ratings


def _from_table(table: pl.DataFrame) -> Ratings:
    users, (user,) = Ids.encode(table["user"])
    items, (item,) = Ids.encode(table["item"])
    return Ratings.from_codes(users, items, user, item, table["rating"].to_numpy())


def read_movielens(path: Path) -> Ratings:
    """Read MovieLens-1M's ``ratings.dat``."""
    fields = pl.read_csv(path, has_header=False, separator=":", columns=[0, 2, 4], glob=False)
    return _from_table(fields.rename(dict(zip(fields.columns, ("user", "item", "rating"), strict=True))))


def read_netflix(
    folder: Path, seed: int = 0, films: int = 2000, users: int = 4000, least: int = 100
) -> Ratings:
    """Take the most-rated films, and a random sample of the users who rated at least ``least`` of them.

    The Prize's files (``mv_*.txt``, or ``combined_data_*.txt``) have a line "film:" before each film's lines
    "user,rating,date".
    """
    paths = sorted([*folder.rglob("mv_*.txt")] or folder.rglob("combined_data_*.txt"))
    if not paths:
        raise PrefrankError(f"{folder} has no mv_*.txt or combined_data_*.txt. Name the Prize's folder.")
    table = pl.concat(map(_netflix_rows, paths))
    popular = table["item"].value_counts().sort("count", "item", descending=[True, False]).head(films)
    table = table.join(popular, on="item", how="semi")
    active = table["user"].value_counts().filter(pl.col("count") >= least)["user"].sort().to_numpy()
    if not len(active):
        raise PrefrankError(f"No user in {folder} rated {least} of the {films:,} most-rated films.")
    chosen = np.random.default_rng(seed).permutation(active)[:users]
    return _from_table(table.filter(pl.col("user").is_in(chosen.tolist())))


def _netflix_rows(path: Path) -> pl.DataFrame:
    fields = pl.col("line").str.split_exact(",", 1).struct
    film = pl.col("line").str.extract(r"^(\d+):").cast(pl.Int32).forward_fill()
    return (
        pl.scan_csv(path, has_header=False, separator="\t", schema={"line": pl.String}, glob=False)
        .select(item=film, user=fields[0], rating=fields[1])
        .drop_nulls("rating")
        .cast({"user": pl.Int32, "rating": pl.Int8})
        .collect()
    )


def _of_users(ratings: Ratings, kept: np.ndarray) -> Ratings:
    rows = ratings.subset(kept[ratings.user])
    starts = np.append(rows.starts[:-1][kept], len(rows))
    return replace(rows, users=Ids(ratings.users.values.filter(kept)), starts=starts)


def paper_split(ratings: Ratings, seed: int, minimum: tuple[int, int, int] = MOVIELENS_MINIMUM) -> Split:
    """Shuffle into 40%, 15% and 45%, and drop the users who have less than the minimum in any part."""
    position = np.random.default_rng(seed).permutation(len(ratings)) / len(ratings)
    part = np.searchsorted([0.40, 0.55], position, side="right")
    parts = [ratings.subset(part == index) for index in range(3)]
    enough = [np.diff(rows.starts) >= least for rows, least in zip(parts, minimum, strict=True)]
    return Split(*(_of_users(rows, np.all(enough, axis=0)) for rows in parts))


def quantized(split: Split) -> Split:
    """Table 2: a rating up to 3 becomes 1, and any other 5."""
    return Split(*(replace(part, value=np.where(part.value <= 3, 1.0, 5.0)) for part in vars(split).values()))


def rescaled(split: Split, seed: int) -> Split:
    """Table 3: each user's training ratings become a·r − b. The held-out ones stay as they were."""
    random, train = np.random.default_rng([seed, 3]), split.train
    stretch = random.choice([1, 2, 10, 20], len(train.users))
    shift = random.integers(stretch)
    return replace(split, train=replace(train, value=stretch[train.user] * train.value - shift[train.user]))


def metrics_of_scores(held_out: Ratings, scores: np.ndarray, seed: int = 0) -> dict[str, float]:
    """Return the paper's four metrics, each a mean over users, given a score for each held-out row."""
    stars = held_out.value
    by_user = order_metrics(held_out, scores, gain=2**stars - 1, hit=stars == 5, k=5, seed=seed)
    return {name: float(values.mean()) for name, values in by_user.items()}


def scores_of(ranker, held_out: Ratings) -> np.ndarray:
    """Score each user's held-out items among themselves."""
    with computing():
        return held_out_scores(ranker, held_out.starts, held_out.item)


def paper_metrics(ranker, held_out: Ratings, seed: int = 0) -> dict[str, float]:
    """Return the paper's four metrics for a ranker that was fitted on the training part."""
    return metrics_of_scores(held_out, scores_of(ranker, held_out), seed)
