"""Personal rankings beside LensKit, Surprise, implicit and EASE: from a file to a top 10 for every user.

Usage: python benchmarks/personal.py [multirank] [default] [next]
"""

import platform
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import personal_contenders as run
import polars as pl
from harness import command, data_folder, measure, print_table, python_with, typical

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


def ours(path, scratch, *options, avx2=False, threads=1):
    """Time the whole command. A first run on a few users compiles the kernels, and is left out."""
    sample, rest = (
        scratch / f"sample{Path(path).suffix}",
        (*["--threads=1"] * (threads == 1), "-o", str(scratch / "out.csv")),
    )
    sample.write_text("".join(Path(path).read_text().splitlines(keepends=True)[:20_000]))
    measure(command, "recommend", str(sample), *options, *rest, avx2=avx2)
    return typical(command, "recommend", path, *options, *rest, threads=threads, avx2=avx2)


def on_avx2(path, scratch, label, *options):
    if platform.machine() not in {"x86_64", "AMD64"}:
        return {}
    return {f"{label}, limited to AVX2": ours(path, scratch, *options, avx2=True)}


def z_scored(path):
    """Write each user's ratings as z-scores, which is what a user of a peer would do about mixed scales."""
    rating, target = pl.col("rating"), path.replace(".csv", "-z.csv")
    z_score = ((rating - rating.mean()) / rating.std()).over("user").fill_nan(0).fill_null(0)
    pl.read_csv(path).with_columns(z_score).write_csv(target)
    return target


def multirank(movielens, scratch):
    peer = measure(run.lenskit, movielens, "UserKNN", python=peer_python(), threads=1)
    results = {
        "LensKit UserKNN, k = 40": peer,
        "multirank": ours(movielens, scratch, "--method=multirank"),
        "multirank, weighted": ours(movielens, scratch, "--method=multirank", "--set=weighted=true"),
    } | on_avx2(movielens, scratch, "multirank", "--method=multirank")
    rows = [[label, *costs(result), f"{peer.cpu / result.cpu:.2f}"] for label, result in results.items()]
    print_table("Multi-Rank on MovieLens-1M", ["", *COSTS, "LensKit's CPU ÷ this"], rows)


def default(movielens, scratch):
    split = paper_split(read_movielens(Path(movielens)), seed=0)
    plain, mixed, pairs = (str(scratch / f"{name}.csv") for name in ("plain", "mixed", "pairs"))
    for ratings, path in ((split.train, plain), (rescaled(split, 0).train, mixed), (split.test, pairs)):
        ratings.table().write_csv(path)

    def accuracy(function, train, *arguments, python):
        if failure := measure(function, train, *arguments, pairs, python=python, threads=1).failure:
            sys.exit(f"{function.__name__} {failure}")
        scores = np.load(f"{pairs}.npy")
        return metrics_of_scores(split.test, np.nan_to_num(scores, nan=np.nanmedian(scores)))

    peers = {"python": peer_python(), "threads": 1}
    times = {
        "LensKit BiasedMF": typical(run.lenskit, movielens, "BiasedMF", **peers),
        "Surprise SVD": typical(run.surprise, movielens, **peers),
        "implicit ALS": typical(run.implicit_als, movielens, str(scratch / "lists.npy"), **peers),
        "ordinal-factors": ours(movielens, scratch),
    } | on_avx2(movielens, scratch, "ordinal-factors")
    rows = [[name, *costs(it), f"{times['LensKit BiasedMF'].cpu / it.cpu:.2f}"] for name, it in times.items()]
    print_table("The default method on MovieLens-1M", ["", *COSTS, "LensKit's CPU ÷ this"], rows)

    theirs = typical(run.lenskit, movielens, "BiasedMF", python=peer_python())
    times = {"LensKit BiasedMF": theirs, "ordinal-factors": ours(movielens, scratch, threads=None)}
    rows = [[name, *costs(it), f"{theirs.cpu / it.cpu:.2f}"] for name, it in times.items()]
    print_table("The same on all cores", ["", *COSTS, "LensKit's CPU ÷ this"], rows)

    lenskit = partial(accuracy, run.lenskit, python=peer_python())
    found = {
        ("ordinal-factors", "plain"): accuracy(run.prefrank, plain, python=sys.executable),
        ("ordinal-factors", "mixed"): accuracy(run.prefrank, mixed, python=sys.executable),
        ("LensKit BiasedMF", "plain"): lenskit(plain, "BiasedMF"),
        ("LensKit BiasedMF", "mixed, then z-scored"): lenskit(z_scored(mixed), "BiasedMF"),
        ("Surprise SVD", "plain"): accuracy(run.surprise, plain, python=peer_python()),
    }
    rows = [[*names, f"{metrics['tau']:.4f}", f"{metrics['ndcg@5']:.4f}"] for names, metrics in found.items()]
    users = int((split.test.level_counts > 1).sum())
    print_table(f"Held-out order, over {users:,} users", ["", "scales", "tau", "NDCG@5"], rows)


def next_goal(movielens, scratch):
    ratings = read_movielens(Path(movielens))
    held = np.random.default_rng(0).random(len(ratings)) < 0.2
    train, lists = str(scratch / "train.csv"), str(scratch / "lists.npy")
    codes = {"user": ratings.user, "item": ratings.item, "rating": ratings.value}
    pl.DataFrame(codes).filter(~held).write_csv(train)
    hits, rows = ratings.subset(held & (ratings.value >= 4)), []
    for label, function in {"implicit ALS": run.implicit_als, "EASE": run.ease, "goal next": None}.items():
        if function is None:
            result = ours(train, scratch, "--goal=next")
            user, rank, item = pl.read_csv(scratch / "out.csv")["user", "rank", "item"].to_numpy().T
            items = np.zeros((user.max() + 1, run.TOP), dtype=int)
            items[user, rank - 1] = item
        else:
            result, items = typical(function, train, lists, python=peer_python(), threads=1), np.load(lists)
        user, place = np.indices(items.shape).reshape(2, -1)
        ndcg = list_metrics(hits, user, place, items.ravel(), run.TOP)["top10_ndcg"].mean()
        rows.append([label, *costs(result), f"{ndcg:.4f}"])
    print_table("What users pick up and like, on MovieLens-1M", ["", *COSTS, "NDCG@10"], rows)


if __name__ == "__main__":
    parts = {"multirank": multirank, "default": default, "next": next_goal}
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or parts:
            parts[part](str(data_folder() / "ml-1m/ratings.dat"), Path(folder))
