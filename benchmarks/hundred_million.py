"""The whole ``prefrank recommend`` command on simulated ratings, from a CSV file to a top 10 for every user.

The catalogue, and the mean length of a history, are those of the Netflix Prize.

Usage: python benchmarks/hundred_million.py [--ratings N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import hardware, print_table

ITEMS = 17_770
RATINGS_OF_A_USER = 209
RATINGS_IN_A_PIECE = 1_000_000
FACTORS = 8
TOP = 10


def simulated_pieces(ratings, items=ITEMS, seed=0):
    """Yield tables of ratings, each with its own users. Activity and popularity are skewed."""
    rng = np.random.default_rng(seed)
    popularity = rng.lognormal(0, 2, items).clip(max=300)
    urn = np.repeat(np.arange(items), np.ceil(popularity * 20).astype(int))
    item_factors = 0.3 * rng.standard_normal((items, FACTORS), dtype=np.float32)
    quality, first_user = 3.6 + 0.4 * rng.standard_normal(items), 1
    for done in range(0, ratings, RATINGS_IN_A_PIECE):
        count = min(RATINGS_IN_A_PIECE, ratings - done)
        users = max(1, count // RATINGS_OF_A_USER)
        activity = rng.lognormal(0, 1.1, users)
        # More are drawn than are needed, since a user may draw an item twice.
        user = np.repeat(np.arange(users), rng.multinomial(2 * count, activity / activity.sum()))
        cells = np.sort(user * items + rng.choice(urn, len(user)))
        user, item = np.divmod(rng.choice(cells[np.diff(cells, prepend=-1) > 0], count, replace=False), items)
        user_factors = 0.7 * rng.standard_normal((users, FACTORS), dtype=np.float32)
        value = quality[item] + np.einsum("rk,rk->r", user_factors[user], item_factors[item])
        value += rng.normal(0, 0.4, users)[user] + rng.normal(0, 0.7, count)
        rating = value.round().clip(1, 5).astype(np.int8)
        yield pl.DataFrame({"user": first_user + user, "item": item + 1, "rating": rating})
        first_user += users


def write_ratings(path, ratings):
    with path.open("wb") as file:
        for number, piece in enumerate(simulated_pieces(ratings)):
            piece.write_csv(file, include_header=number == 0)


def run_prefrank(*arguments):
    """Run the command, and return its wall seconds, CPU seconds and peak bytes."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "prefrank", *map(str, arguments)])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"prefrank {arguments[0]} failed with status {child.returncode}.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main(ratings):
    with tempfile.TemporaryDirectory() as folder:
        source, lists = Path(folder, "ratings.csv"), Path(folder, "lists.parquet")
        # A small run first, so that the measured one finds its kernels compiled.
        for count in (20_000, ratings):
            write_ratings(source, count)
            wall, cpu, peak = run_prefrank("recommend", source, "--top", TOP, "-o", lists)
        lengths = pl.read_parquet(lists)["user"].value_counts()["count"]
        if (lengths != TOP).any():
            sys.exit("Some lists are short.")
        sizes = f"{ratings:,}", f"{len(lengths):,}", f"{source.stat().st_size / 1e9:.2f}"
    print_table(
        f"File to every top {TOP} ({hardware()})",
        ["ratings", "users", "file GB", "wall s", "CPU s", "peak GB"],
        [[*sizes, f"{wall:.0f}", f"{cpu:.0f}", f"{peak / 1e9:.2f}"]],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=100_000_000)
    main(parser.parse_args().ratings)
