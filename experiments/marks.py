"""What raters' levels add to a board of marks, as Spearman's correlation with a better-measured order.

Usage: python -m experiments.marks [--repeats 40] [--shares 0.33 0.67 1]

The share of the mixed model was chosen on the simulated juries and on samples of Jester with other seeds
(``--seed 1000``). The peer reviews were seen while the model was designed, so they are no independent test.
"""

import argparse
import os
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import prefrank as pr
from experiments.simulated.jury import simulate_jury
from prefrank.core.messages import silenced
from prefrank.leaderboard.observations import marks as model

DATA = Path(os.environ.get("PREFRANK_DATA", "data"))


def peer_reviews(random):
    peers, tutors = (pl.read_csv(DATA / f"reviews/{name}.csv") for name in ("peers", "tutors"))
    truth = tutors.group_by(item="file_name").agg(truth=pl.col("total").mean())
    return peers.select(user="assessor_id", item="file_name", rating="score"), truth


def jester(ratings, raters, each, random):
    """Each sampled rater keeps a few of their jokes. The truth is the board of all the ratings."""
    table, truth = ratings
    users = random.choice(table["user"].unique().sort().to_numpy(), raters, replace=False)
    sample = table.filter(pl.col("user").is_in(users))
    return sample.with_columns(key=random.random(len(sample))).filter(
        pl.col("key").rank().over("user") <= each
    ).drop("key"), truth


def simulated(raters, each, random):
    quality = random.standard_normal(100)
    marks = simulate_jury(quality, raters, each, seed=int(random.integers(2**30)))
    return marks.table(), pl.DataFrame({"item": marks.items.values, "truth": quality})


def agreement(scores, truth):
    """An item without a score stands in the middle."""
    both = truth.join(scores, on="item", how="left").with_columns(pl.col("score").fill_null(strategy="mean"))
    return spearmanr(both["truth"], both["score"]).statistic


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shares", type=float, nargs="*", default=[])
    options = parser.parse_args()
    everybody = pr.read(DATA / "jester/ratings.csv")
    ratings = everybody.table(), pr.BradleyTerry().fit(everybody).table().select("item", truth="score")
    rows = {
        "peer reviews, against the tutors": (peer_reviews, 1),
        "Jester, 200 raters × 3": (partial(jester, ratings, 200, 3), options.repeats),
        "Jester, 50 raters × 12": (partial(jester, ratings, 50, 12), options.repeats),
        "simulated, 200 raters × 3": (partial(simulated, 200, 3), options.repeats),
    }
    print("| marks | mean mark | order alone | default |", *(f"share {x} |" for x in options.shares))
    for name, (draw, repeats) in rows.items():
        found = []
        for seed in range(repeats):
            marks, truth = draw(np.random.default_rng(options.seed + seed))
            evidence = pr.read(marks, duplicates="mean")
            scores = [marks.group_by("item").agg(score=pl.col("rating").mean())]
            scores += [pr.BradleyTerry(levels=levels).fit(evidence).table() for levels in (False, True)]
            for share in options.shares:
                with patch.object(model, "_MAX_SHARE", share):
                    scores.append(pr.BradleyTerry().fit(evidence).table())
            found.append([agreement(each, truth) for each in scores])
        print(f"| {name} |", *(f"{x:.3f} |" for x in np.mean(found, axis=0)), flush=True)


if __name__ == "__main__":
    with silenced():
        main()
