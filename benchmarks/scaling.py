"""Every command at a usual size and at ten times that, on simulated files with long-tailed popularity.

Usage: python benchmarks/scaling.py [ratings] [events] [votes] [games] [lists] [cliffs]
"""

import os
import sys
import tempfile

import numpy as np
import polars as pl
from harness import command, measure, print_table

from experiments.simulated.events import simulate_events
from experiments.simulated.games import simulate_rankings
from experiments.simulated.shop import simulate_shop


def write_ratings(times):
    ratings = simulate_shop(int(1_000 * times), int(2_000 * times**0.5), int(100_000 * times)).table()
    ratings.with_columns(
        pl.col("user").str.replace("^u0*", "u"), pl.col("item").str.replace("^i0*", "i")
    ).write_csv("in.csv")


def write_events(times):
    simulate_events(int(4_000 * times), int(2_000 * times**0.5), 25).events.table().write_csv("in.csv")


def random_games(items, count):
    """Return the sides, and the lead of side a in log-odds with its noise."""
    random = np.random.default_rng(0)
    popularity = np.cumsum((np.arange(items) + 30.0) ** -0.7)
    a, b = np.searchsorted(popularity, random.random((2, count)) * popularity[-1])
    b = np.where(a == b, (b + 1) % items, b)
    score, names = random.standard_normal(items), "m" + pl.int_range(items, eager=True).cast(pl.String)
    lead = score[a] - score[b] + random.logistic(size=count)
    return pl.DataFrame({"a": names.gather(a), "b": names.gather(b), "lead": lead})


def write_votes(times):
    row = pl.int_range(pl.len())
    random_games(int(100 * times**0.5), int(30_000 * times)).select(
        "a",
        "b",
        winner=pl.when(pl.col("lead") > 0).then(pl.lit("a")).otherwise(pl.lit("b")),
        judge=row % int(301 * times),
        prompt=row // 10,
        topic=row // 10 % 8,
    ).write_csv("in.csv")


def write_games(times):
    games = random_games(int(300 * times), int(30_000 * times)).select(
        home="a",
        away="b",
        home_score=(pl.col("lead") + 0.3).round().clip(0),
        away_score=(-pl.col("lead")).round().clip(0),
        date=pl.date(2000, 1, 1) + pl.duration(days=3_650 * pl.int_range(pl.len()) // pl.len()),
    )
    games.write_csv("in.csv")
    games.select("home", "away").head(int(10_000 * times)).write_csv("fixtures.csv")


def write_lists(times):
    scores = np.random.default_rng(0).standard_normal(int(100 * times**0.5))
    simulate_rankings(scores, int(3_000 * times), 10).table().write_csv("in.csv")


def write_cliffs(times):
    link = pl.int_range(int(1_900 * times) - 1, eager=True)
    pl.DataFrame({"a": link, "b": link + 1, "wins_a": 2, "wins_b": 1}).write_csv("chain.csv")
    ratings = simulate_shop(int(300 * times), int(5_000 * times), int(25_000 * times)).table()
    items = ratings["item"].unique().sort()
    heavy = {"user": "heavy", "item": items, "rating": np.random.default_rng(0).integers(1, 6, len(items))}
    pl.concat([ratings, pl.DataFrame(heavy)], how="vertical_relaxed").write_csv("heavy.csv")


PARTS = {
    "ratings": (
        "100,000 ratings",
        write_ratings,
        [
            "fit in.csv -o model.prefrank",
            "recommend model.prefrank",
            "recommend model.prefrank --why",
            "similar model.prefrank i1",
            "next model.prefrank --user u1",
            "recommend in.csv --method multirank --user u1 --user u2",
            "leaderboard in.csv",
            "evaluate in.csv --repeats 1",
        ],
    ),
    "events": ("100,000 events", write_events, ["recommend in.csv", "evaluate in.csv"]),
    "votes": (
        "30,000 votes with judges",
        write_votes,
        [
            "leaderboard in.csv --report page.html",
            "leaderboard in.csv --by topic",
            "leaderboard in.csv --set judges=weighted",
            "judges in.csv",
            "compare in.csv m1 m2",
            "next in.csv --pairs 100",
            "evaluate in.csv --repeats 1",
        ],
    ),
    "games": (
        "30,000 dated games",
        write_games,
        [
            "fit in.csv --method dynamic -o model.prefrank",
            "history model.prefrank",
            "predict model.prefrank fixtures.csv",
            "evaluate in.csv --split rolling",
        ],
    ),
    "lists": ("3,000 rankings of 10", write_lists, ["leaderboard in.csv"]),
    "cliffs": (
        "a chain of 1,900; one user of nearly all of 5,000 items",
        write_cliffs,
        ["leaderboard chain.csv", "leaderboard chain.csv --set prior=none", "evaluate heavy.csv"],
    ),
}


def cells(run):
    return [run.failure, ""] if run.failure else [f"{run.cpu:.1f}", f"{run.megabytes:,.0f}"]


def rows_of(usual, write, lines):
    runs = {}
    # The first and smallest size only compiles the kernels.
    for times in (0.1, 1, 10):
        write(times)
        for line in lines:
            arguments = line.split() + ([] if line.startswith("fit") else ["-o", "out.csv"])
            runs[line, times] = measure(command, *arguments, limit=300)
    for line in lines:
        small, large = runs[line, 1], runs[line, 10]
        yield [usual, f"`{line}`", *cells(small), *cells(large), f"{large.cpu / small.cpu:.1f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        rows = (row for part in sys.argv[1:] or PARTS for row in rows_of(*PARTS[part]))
        header = ["usual size", "command", "CPU s", "peak MB", "× 10: CPU s", "peak MB", "growth"]
        print_table("Growth", header, rows)
