"""How time and memory grow with the data, on simulated files with long-tailed popularity.

Usage: python benchmarks/scaling.py [1M] [10M] [25M] [comparisons]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import measure, print_table, serve, timed

SHOPS = {
    "1M": (6_400, 6_000, 1_000_000),
    "10M": (64_000, 30_000, 10_000_000),
    "25M": (160_000, 60_000, 25_000_000),
}
ARENAS = {"2M": (20_000, 2_000_000), "20M": (200_000, 20_000_000)}


def write_shop(path, users, items, ratings):
    from prefrank.simulate.shop import simulate_shop

    simulate_shop(users, items, ratings).table().sample(fraction=1, shuffle=True, seed=0).write_csv(path)


def write_arena(path, items, games):
    rng = np.random.default_rng(0)
    popularity = np.cumsum((np.arange(items) + 30.0) ** -0.7)
    a, b = np.searchsorted(popularity, rng.random((2, games)) * popularity[-1])
    b = np.where(a == b, (b + 1) % items, b)
    score = rng.standard_normal(items)
    a_wins = rng.logistic(size=games) < score[a] - score[b]
    names = "m" + pl.int_range(items, eager=True).cast(pl.String)
    sides = {"winner": np.where(a_wins, a, b), "loser": np.where(a_wins, b, a)}
    pl.DataFrame({role: names.gather(codes) for role, codes in sides.items()}).write_csv(path)


def fit(path):
    import prefrank as pr

    method, ratings = pr.OrdinalFactors(), pr.read(path)
    with timed():
        method.fit(ratings)


def command(*arguments):
    from prefrank.cli import main

    sys.argv = ["prefrank", *arguments]
    with timed():
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise


def row(size, job, result):
    if result.failure:
        return [size, job, result.failure, "", ""]
    return [size, job, f"{result.wall:.1f}", f"{result.cpu:.1f}", f"{result.megabytes:,.0f}"]


def ratings_rows(size, path, out):
    users = SHOPS[size][0]
    measure(write_shop, path, *SHOPS[size])
    hundred = [f"--user=u{user:0{len(str(users))}}" for user in range(1, users, users // 100)]
    jobs = {
        "fit": (fit, path),
        "file to every top 10": (command, "recommend", path, "-o", out),
        "multirank, 100 users": (command, "recommend", path, "--method=multirank", *hundred, "-o", out),
    }
    return [row(f"{size} ratings", job, measure(*call)) for job, call in jobs.items()]


def comparisons_rows(path, out):
    for size, shape in ARENAS.items():
        measure(write_arena, path, *shape)
        yield row(
            f"{size} comparisons", "file to leaderboard", measure(command, "leaderboard", path, "-o", out)
        )


if __name__ == "__main__":
    serve(globals())
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path, out = str(Path(folder, "in.csv")), str(Path(folder, "out.csv"))
        measure(write_shop, path, 300, 200, 10_000)
        for method in ("ordinal-factors", "multirank"):
            # Compiles the kernels, so that no measured run does.
            measure(command, "recommend", path, "--method", method, "-o", out)
        for part in sys.argv[1:] or [*SHOPS, "comparisons"]:
            rows += comparisons_rows(path, out) if part == "comparisons" else ratings_rows(part, path, out)
    print_table("Scaling, on all cores", ["data", "job", "wall s", "CPU s", "peak MB"], rows)
