"""From a data frame of names to scores, beside evalica, choix and arena-rank (simulated games).

Usage: python benchmarks/leaderboards.py [--sizes 200x2000000 ...] [--limit 60] [--all-peers]

evalica and choix share our environment, since the version of pandas decides how a frame holds its names.
arena-rank pins its own versions. The first size is run again with pandas 2.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import hardware, print_table, python_with, serve, timed, typical

SIZES = ["200x2000000", "10000x500000"]
MOST_ITEMS_FOR = {"evalica": 10_000, "choix": 2_000, "arena-rank": 20_000}
"""Beyond these sizes a peer's items × items matrices take minutes, or more memory than there is."""


def games(items, rows):
    """Return the true score of each name, and games between random pairs."""
    random = np.random.default_rng(0)
    truth = pd.Series(random.standard_normal(items), [f"item{number}" for number in range(items)])
    a = random.integers(items, size=rows)
    b = (a + random.integers(1, items, size=rows)) % items
    lost = random.logistic(size=rows) > truth.to_numpy()[a] - truth.to_numpy()[b]
    winner = pd.Index(["model_a", "model_b"])[lost.astype(int)]
    return truth, pd.DataFrame({"model_a": truth.index[a], "model_b": truth.index[b], "winner": winner})


def error(truth, names, scores):
    gaps = np.asarray(scores) - truth[list(names)].to_numpy()
    return {"error": float(gaps.std())}


def run_prefrank(items, rows, prior="auto"):
    from prefrank import BradleyTerry, read

    read(games(3, 10)[1])
    truth, frame = games(items, rows)
    with timed():
        table = BradleyTerry(prior=prior).fit(read(frame)).table()
    return error(truth, table["item"], table["score"])


def run_evalica(items, rows):
    import evalica

    truth, frame = games(items, rows)
    with timed():
        winners = frame["winner"].map({"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y})
        scores = evalica.bradley_terry(frame["model_a"], frame["model_b"], winners).scores
    return error(truth, scores.index, np.log(scores))


def run_choix(items, rows):
    import choix

    truth, frame = games(items, rows)
    with timed():
        codes, names = pd.factorize(pd.concat([frame["model_a"], frame["model_b"]]))
        sides = codes.reshape(2, -1)
        pairs = np.where((frame["winner"] == "model_a").to_numpy(), sides, sides[::-1]).T.tolist()
        scores = choix.ilsr_pairwise(len(names), pairs, alpha=1e-6)
    return error(truth, names, scores)


def run_arena_rank(items, rows):
    from arena_rank.models.bradley_terry import BradleyTerry
    from arena_rank.utils.data_utils import PairDataset

    truth, frame = games(items, rows)
    with timed():
        dataset = PairDataset.from_pandas(frame)
        model = BradleyTerry(n_competitors=len(dataset.competitors))
        # Its intervals invert a dense matrix, so on a large board it is asked for scores alone.
        if items <= 2_000:
            model.compute_ratings_and_cis(dataset, significance_level=0.05)
        else:
            model.fit(dataset)
        scores = np.asarray(model.params["ratings"])
    return error(truth, dataset.competitors, scores)


def cells(found):
    return (
        [found.failure, "", ""]
        if found.failure
        else [f"{found.wall:.2f}", f"{found.cpu:.2f}", f"{found.megabytes:,.0f}"]
    )


def comparison(found, ours):
    if found.failure:
        return ["", "", ""]
    return [f"{found.wall / ours.wall:.1f}", f"{found.cpu / ours.cpu:.1f}", f"{found.extra['error']:.3f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="ITEMSxROWS")
    parser.add_argument("--limit", type=float, default=60, help="seconds that a peer may take")
    parser.add_argument("--all-peers", action="store_true", help="also try peers on sizes beyond their reach")
    options = parser.parse_args()
    peers = {
        "evalica": (run_evalica, sys.executable),
        "choix": (run_choix, sys.executable),
        "arena-rank": (run_arena_rank, python_with("arena-rank", "pandas", "pyarrow")),
    }
    print(f"{hardware()}, pandas {pd.__version__}")
    for size in options.sizes:
        items, rows = map(int, size.split("x"))
        ours = typical(run_prefrank, items, rows)
        results = {"prefrank": ours} | {
            name: typical(run, items, rows, python=python, limit=options.limit)
            for name, (run, python) in peers.items()
            if options.all_peers or items <= MOST_ITEMS_FOR[name]
        }
        lines = [[name, *cells(it), *comparison(it, ours)] for name, it in results.items()]
        header = ["", "wall s", "CPU s", "peak MB", "wall ratio", "CPU ratio", "RMS error"]
        print_table(f"{items:,} items, {rows:,} games", header, lines)
    older = python_with("evalica", "pandas<3", "pyarrow", "-e", str(Path(__file__).parents[1]))
    items, rows = map(int, options.sizes[0].split("x"))
    ours, theirs = (typical(run, items, rows, python=older) for run in (run_prefrank, run_evalica))
    lines = [
        [name, *cells(it), *comparison(it, ours)] for name, it in (("prefrank", ours), ("evalica", theirs))
    ]
    print_table(f"{items:,} items, {rows:,} games, pandas 2", header, lines)


if __name__ == "__main__":
    serve(globals())
    main()
