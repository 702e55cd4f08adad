"""Personal rankings beside LensKit, Surprise, implicit and EASE: from a file to a top 10 for every user.

Usage: python benchmarks/personal.py [multirank] [default] [next]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import personal_contenders as run
import polars as pl
from harness import data_folder, measure, print_table, python_with

sys.path.insert(0, str(Path(__file__).parents[1]))
from experiments.completion_protocol import metrics_of_scores, paper_split, read_movielens, rescaled
from prefrank.evaluation.metrics import list_metrics

COSTS = ["CPU s", "wall s", "peak MB"]


def peer_python():
    return python_with("lenskit", "implicit", "scikit-surprise")


def costs(result):
    if result.failure:
        return [result.failure, "", ""]
    return [f"{result.cpu:.1f}", f"{result.wall:.1f}", f"{result.megabytes:,.0f}"]


def ours(path, method, settings, threads, scratch):
    """Run once on a few users first, so that the measured run finds its kernels compiled."""
    sample = scratch / f"sample{Path(path).suffix}"
    sample.write_text("".join(Path(path).read_text().splitlines(keepends=True)[:20_000]))
    measure(run.prefrank, str(sample), method, settings, threads)
    return measure(run.prefrank, path, method, settings, threads, threads=threads)


def multirank(movielens, scratch):
    jester = str(data_folder() / "jester/ratings.csv")
    for name, path in (("MovieLens-1M", movielens), ("Jester", jester)):
        peer = measure(run.lenskit, path, "UserKNN", python=peer_python(), threads=1)
        results = {
            "LensKit UserKNN, k = 40": peer,
            "multirank": ours(path, "multirank", {}, 1, scratch),
            "multirank, 2 threads": ours(path, "multirank", {}, 2, scratch),
            "multirank, weighted": ours(path, "multirank", {"weighted": True}, 1, scratch),
        }
        rows = [[label, *costs(result), f"{peer.cpu / result.cpu:.2f}"] for label, result in results.items()]
        print_table(f"Multi-Rank on {name}", ["", *COSTS, "LensKit's CPU ÷ this"], rows)
        speed_up = results["multirank"].wall / results["multirank, 2 threads"].wall
        print(f"\nTwo threads are {speed_up:.2f} times as fast as one.")


def default(movielens, scratch):
    split = paper_split(read_movielens(Path(movielens)), seed=0)
    plain, mixed, pairs = (str(scratch / f"{name}.csv") for name in ("plain", "mixed", "pairs"))
    for ratings, path in ((split.train, plain), (rescaled(split, 0).train, mixed), (split.test, pairs)):
        ratings.table().write_csv(path)
    contenders = {
        "LensKit BiasedMF": (run.lenskit, ["BiasedMF"], peer_python()),
        "Surprise SVD": (run.surprise, [], peer_python()),
        "ordinal-factors": (run.prefrank, ["ordinal-factors", {}, 1], sys.executable),
    }
    rows, results = [], []
    for label, (function, arguments, python) in contenders.items():
        accuracy = []
        for train in (plain, mixed):
            if failure := measure(function, train, *arguments, pairs, python=python, threads=1).failure:
                sys.exit(f"{label} {failure}")
            scores = np.load(f"{pairs}.npy")
            accuracy.append(metrics_of_scores(split.test, np.nan_to_num(scores, nan=np.nanmedian(scores))))
        results.append(measure(function, movielens, *arguments, python=python, threads=1))
        figures = accuracy[0]["tau"], accuracy[0]["ndcg@5"], accuracy[1]["tau"]
        ratio = f"{results[0].cpu / results[-1].cpu:.2f}"
        rows.append([label, *costs(results[-1]), ratio, *(f"{figure:.3f}" for figure in figures)])
    header = ["", *COSTS, "LensKit's CPU ÷ this", "tau", "NDCG@5", "tau, mixed scales"]
    print_table("The default method on MovieLens-1M", header, rows)


def next_goal(movielens, scratch):
    ratings = read_movielens(Path(movielens))
    held = np.random.default_rng(0).random(len(ratings)) < 0.2
    train, lists = str(scratch / "train.csv"), str(scratch / "lists.npy")
    codes = {"user": ratings.user, "item": ratings.item, "rating": ratings.value}
    pl.DataFrame(codes).filter(~held).write_csv(train)
    hits, rows = ratings.subset(held & (ratings.value >= 4)), []
    for label, function, python in (
        ("implicit ALS", run.implicit_als, peer_python()),
        ("EASE", run.ease, peer_python()),
        ("ordinal-factors, goal next", run.prefrank_next, sys.executable),
    ):
        result = measure(function, train, lists, python=python, threads=1)
        if result.failure:
            sys.exit(f"{label} {result.failure}")
        items = np.load(lists)
        user, place = np.indices(items.shape).reshape(2, -1)
        ndcg = list_metrics(hits, user, place, items.ravel(), run.TOP)["top10_ndcg"].mean()
        rows.append([label, *costs(result), f"{ndcg:.4f}"])
    print_table("What users pick up and like, on MovieLens-1M", ["", *COSTS, "NDCG@10"], rows)


if __name__ == "__main__":
    parts = {"multirank": multirank, "default": default, "next": next_goal}
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or parts:
            parts[part](str(data_folder() / "ml-1m/ratings.dat"), Path(folder))
