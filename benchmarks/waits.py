"""The short waits: starting a command, ranking a new user, and a one-bit fit.

Usage: python benchmarks/waits.py
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import data_folder, print_table

import prefrank as pr
from experiments.simulated.matchups import gaps_of, random_matchups

EXAMPLES = Path(__file__).parents[1] / "examples"


def median_seconds(work, repeats=5):
    """The first run compiles and caches the kernels, and is left out."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return np.median(times[1:])


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def new_user():
    table = pr.read(data_folder() / "ml-1m/ratings.dat").table()
    is_new = pl.col("user") == "1"
    ranker, own = pr.OrdinalFactors().fit(pr.read(table.filter(~is_new))), pr.read(table.filter(is_new))
    return lambda: ranker.recommend_new(own)


def one_bit():
    random = np.random.default_rng(0)
    games = random_matchups(gaps_of(random.standard_normal(200)), 10_000, random)
    return lambda: pr.OneBit().fit(games)


if __name__ == "__main__":
    recommend = "-m", "prefrank", "recommend", EXAMPLES / "ratings.csv"
    jobs = {
        "importing NumPy, Polars and Numba alone": python("-c", "import numpy, polars, numba"),
        "`--help`": python("-m", "prefrank", "--help"),
        "`recommend --method multirank` on a small file": python(*recommend, "--method", "multirank"),
        "a new user's top 10, on MovieLens-1M": new_user(),
        "`one-bit` on 200 items and 10,000 games": one_bit(),
    }
    rows = [[job, f"{median_seconds(work):.3f}"] for job, work in jobs.items()]
    print_table("Short waits, median of 5", ["job", "wall s"], rows)
