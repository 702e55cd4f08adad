"""Whether odd judges are named, what weighing them gains, and what categories gain on MT-Bench.

Usage: python -m experiments.judges [--repeats 200]. The last two tables need PREFRANK_DATA.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import prefrank as pr
from experiments.simulated.games import simulate_panel
from prefrank.core.messages import silenced

PANEL = [0, -1, *[1] * 10]
FOLDS = 5


def panel(repeats):
    rows = []
    for seed in range(repeats):
        truth = 1.5 * np.random.default_rng([4, seed]).standard_normal(60)
        votes = simulate_panel(truth, PANEL, 60, seed=seed)
        boards = [pr.BradleyTerry(judges=judges).fit(votes) for judges in ("equal", "weighted")]
        notes = boards[0].judges().sort("judge")["note"].to_list()
        tables = [board.table().sort("item") for board in boards]
        covered = [
            ((t["low"] <= truth - truth.mean()) & (t["high"] >= truth - truth.mean())).mean() for t in tables
        ]
        named = [
            notes[0] == "random",
            notes[1] == "contrary",
            notes[:2] == ["random", "contrary"],
            any(notes[2:]),
        ]
        rows.append([*named, *(spearmanr(t["score"], truth).statistic for t in tables), *covered])
    print("60 items (SD 1.5), 12 judges of 60 random pairs each, of whom one is random and one contrary")
    print(
        "named: the random {:.1%}, the contrary {:.1%}, both {:.1%}, any good one {:.1%}\n"
        "Spearman: equal {:.3f}, weighted {:.3f}; coverage: {:.1%}, {:.1%}".format(*np.mean(rows, axis=0))
    )


def readability(data):
    votes = pr.read(data / "readability/votes.csv", skip_bad_rows=True)
    truth = pl.read_csv(data / "readability/truth.csv").with_columns(pl.col("item").cast(pl.String))
    for judges in ("equal", "weighted"):
        both = pr.BradleyTerry(judges=judges).fit(votes).table().join(truth, on="item")
        print(
            f"readability, judges={judges}: Spearman {spearmanr(both['score'], both['level']).statistic:.3f}"
        )


def log_loss(train, test, by=None):
    board = pr.BradleyTerry(prior="learn").fit(pr.read(train, by=by))
    chance = [
        board.compare(row["model_a"], row["model_b"], category=row[by] if by else None).probability
        for row in test.select("model_a", "model_b", "topic")
        .unique(maintain_order=True)
        .iter_rows(named=True)
    ]
    keys = (
        test.select("model_a", "model_b", "topic")
        .unique(maintain_order=True)
        .with_columns(p=pl.Series(chance))
    )
    rows = test.join(keys, on=["model_a", "model_b", "topic"])
    share = rows["winner"].replace_strict({"model_a": 1.0, "model_b": 0.0}, default=0.5)
    return -(share * rows["p"].log() + (1 - share) * (1 - rows["p"]).log()).sum()


def mt_bench(data):
    """Held out are random votes, or whole questions, as a new prompt would be."""
    for name in ("human", "gpt4_pair"):
        votes = pl.read_ndjson(data / f"mt-bench/{name}.jsonl").with_columns(
            topic=(pl.col("question_id") - 81) // 10
        )
        dealt = np.random.default_rng(0).permutation(len(votes)) % FOLDS
        for unit, fold in (("votes", dealt), ("questions", votes["question_id"].to_numpy() % FOLDS)):
            totals = np.zeros(3)
            for train, test in ((votes.filter(fold != k), votes.filter(fold == k)) for k in range(FOLDS)):
                apart = sum(log_loss(train.filter(topic=t), test.filter(topic=t)) for t in range(8))
                totals += log_loss(train, test), apart, log_loss(train, test, "topic")
            losses = "one board {:.4f}, separate boards {:.4f}, by topic {:.4f}".format(*totals / len(votes))
            print(f"MT-Bench, {name}, held-out {unit}: {losses}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    with silenced():
        panel(parser.parse_args().repeats)
        if "PREFRANK_DATA" in os.environ:
            readability(Path(os.environ["PREFRANK_DATA"]))
            mt_bench(Path(os.environ["PREFRANK_DATA"]))


if __name__ == "__main__":
    main()
