"""The accuracy of ordinal-factors at its defaults, on held-out data.

Usage: python -m experiments.default_method [tables] [others] [cars] [newcomers] [calibration]
       python -m experiments.default_method [sweeps] [sharpness]
"""

import sys

import numpy as np
import polars as pl
from scipy.special import log_ndtr, ndtri

import prefrank as pr
from benchmarks.harness import data_folder, print_table
from experiments.completion_protocol import (
    metrics_of_scores,
    paper_split,
    quantized,
    read_movielens,
    rescaled,
    scores_of,
)
from prefrank.core.messages import silenced
from prefrank.core.methods import METHODS, method_class
from prefrank.evaluation.splits import hold_out
from prefrank.personal.methods.ordinal_factors import constants

SPLITS = range(5)
PAIRS_OF_A_USER = 200


def movielens():
    return read_movielens(data_folder() / "ml-1m/ratings.dat")


def other_ratings():
    paths = {"MovieLens-100K": "ml-100k/u.data", "Jester": "jester/ratings.csv"}
    return {name: pr.read(data_folder() / path) for name, path in paths.items()}


def held_out_scores(split):
    return scores_of(pr.OrdinalFactors().fit(split.train), split.test)


def tables():
    ratings, found, unchanged = movielens(), {"Table 1": [], "Table 2": []}, []
    for seed in SPLITS:
        split = paper_split(ratings, seed)
        scores = held_out_scores(split)
        found["Table 1"].append(metrics_of_scores(split.test, scores))
        found["Table 2"].append(metrics_of_scores(quantized(split).test, held_out_scores(quantized(split))))
        unchanged.append(np.array_equal(scores, held_out_scores(rescaled(split, seed))))
    rows = [[name, *(f"{x:.4f}" for x in pl.DataFrame(runs).mean().row(0))] for name, runs in found.items()]
    print_table("The paper's protocol, mean of 5 splits", ["", *found["Table 1"][0]], rows)
    print(f"\nTable 3 gave the very same scores as Table 1 in {sum(unchanged)} of {len(SPLITS)} splits.")


def others():
    names = [name for name, entry in METHODS.items() if entry.family == "personal"]
    names = [name for name in names if pr.Ratings in method_class(name).takes]
    for title, ratings in other_ratings().items():
        table = pr.evaluate(ratings, names, test=0.3).table()
        print_table(
            title, ["method", "tau"], [[name, f"{tau:.4f}"] for name, tau in table["method", "tau"].rows()]
        )


def validation_parts():
    ratings = movielens()
    splits = {f"Table 1, split {seed}": paper_split(ratings, seed) for seed in (0, 1)}
    parts = {name: (split.train, split.validation) for name, split in splits.items()}
    for name, whole in (other_ratings() | {"MovieLens-1M": ratings}).items():
        rng = np.random.default_rng(0)
        parts[name] = hold_out(hold_out(whole, "random", 0.3, rng)[0], "random", 0.15, rng)
    return parts


def sweeps():
    """Show on validation data what more sweeps would add."""
    parts = validation_parts()

    def tau(count, train, validation):
        scores = scores_of(pr.OrdinalFactors(sweeps=count).fit(train), validation)
        return f"{metrics_of_scores(validation, scores)['tau']:.4f}"

    rows = [[count, *(tau(count, *part) for part in parts.values())] for count in (30, 40, 70)]
    print_table("Validation tau", ["sweeps", *parts], rows)


def cars():
    roles = {"user": "User ID", "winner": "Item1 ID", "loser": "Item2 ID"}
    games = pr.read(data_folder() / "cars/prefs1.csv", columns=roles)
    table = pr.evaluate(games, ["ordinal-factors", "altsvm"], repeats=50).table()
    print_table(
        "Cars", ["method", "accuracy"], [[n, f"{x:.4f}"] for n, x in table["method", "accuracy"].rows()]
    )


def newcomers():
    ratings, taus = movielens(), []
    for seed in SPLITS:
        split = paper_split(ratings, seed)
        is_new = np.random.default_rng(seed).random(len(split.train.users)) < 0.1
        own, test = split.train.subset(is_new[split.train.user]), split.test.subset(is_new[split.test.user])
        without = pr.OrdinalFactors().fit(pr.read(split.train.table().filter(~is_new[split.train.user])))
        wanted = test.table()
        lists = without.recommend_new(pr.read(own.table()), top="all", candidates=wanted)
        folded = wanted.join(lists, on=["user", "item"], how="left", maintain_order="left")[
            "score"
        ].to_numpy()
        fitted = scores_of(pr.OrdinalFactors().fit(split.train), test)
        taus.append([metrics_of_scores(test, scores)["tau"] for scores in (fitted, folded)])
    print_table(
        "A tenth of the users", ["tau, fitted", "tau, as new"], [[f"{x:.4f}" for x in np.mean(taus, 0)]]
    )


def _chances_of_the_better(train, test):
    ranker, rng, chances = pr.OrdinalFactors().fit(train), np.random.default_rng(0), []
    scores = scores_of(ranker, test)
    for user in np.flatnonzero(test.level_counts > 1):
        a, b = rng.integers(test.starts[user], test.starts[user + 1], (2, PAIRS_OF_A_USER))
        a, b = a[test.value[a] > test.value[b]], b[test.value[a] > test.value[b]]
        user_posterior = ranker.scorer.user_posterior(user, ranker.history)
        chances.append(user_posterior.chances(test.item[a], test.item[b], scores[a] - scores[b]))
    return np.concatenate(chances)


def sharpness():
    """Show on validation data which value of the constant makes the chances of ``compare`` best."""
    values, rows = (1.1, 1.13, 1.16, 1.19, 1.22), []
    for name, part in validation_parts().items():
        leads = ndtri(_chances_of_the_better(*part).clip(1e-12, 1 - 1e-12)) / constants.SHARPNESS
        rows.append([name, *(f"{-log_ndtr(value * leads).mean():.5f}" for value in values)])
    print_table("Validation log loss", ["sharpness", *values], rows)


def _calibration_gaps(train, test):
    """Return the observed less the stated chance, in five bands of the favourite's chance."""
    of_the_better = _chances_of_the_better(train, test)
    stated = np.maximum(of_the_better, 1 - of_the_better)
    band = np.digitize(stated, [0.6, 0.7, 0.8, 0.9])
    return np.bincount(band, (of_the_better > 0.5) - stated) / np.bincount(band)


def calibration():
    ratings, rng = movielens(), np.random.default_rng(0)
    split = paper_split(ratings, 0)
    parts = {"Table 1": (split.train, split.test), "Table 2": (quantized(split).train, quantized(split).test)}
    for name, every in ({"MovieLens-1M": ratings} | other_ratings()).items():
        parts[name] = hold_out(every, "random", 0.3, rng)
    rows = [[name, *(f"{gap:+.3f}" for gap in _calibration_gaps(*part))] for name, part in parts.items()]
    print_table("Observed less stated chance", ["", "50–60%", "60–70%", "70–80%", "80–90%", "90–100%"], rows)


if __name__ == "__main__":
    steps = {
        step.__name__: step for step in (tables, others, cars, newcomers, calibration, sweeps, sharpness)
    }
    with silenced():
        for name in sys.argv[1:] or steps:
            steps[name]()
