"""The whole command on events, from a file to a top 10 for every user: its speed, growth and memory.

Usage: python benchmarks/events.py [peer] [size] [growth]
       python benchmarks/events.py large [EVENTS]

``large`` has a user for each 100 events and an item for each 250. It takes 50 million events by default.
"""

import sys
import tempfile
from pathlib import Path

import personal_contenders as run
import polars as pl
from harness import command, data_folder, hardware, measure, print_table, python_with, typical

sys.path.insert(0, str(Path(__file__).parents[1]))
from experiments.simulated.events import simulate_events

EVENTS_IN_A_PIECE = 1_000_000


def simulated_events(users, items, length):
    """Yield tables of about ``length`` events for each user. Each has users of its own."""
    step = EVENTS_IN_A_PIECE // length
    for first in range(0, users, step):
        log = simulate_events(min(step, users - first), items, length, repeats=0.1, seed=first, items_seed=0)
        user, item = (pl.col(name).str.slice(1).cast(pl.Int32) for name in ("user", "item"))
        yield log.events.table().select(user + first, item, pl.col("time").dt.truncate("1s"))


def written(path, *shape):
    """Return the number of rows."""
    rows = 0
    with path.open("wb") as file:
        for piece in simulated_events(*shape):
            piece.write_csv(file, include_header=not rows, datetime_format="%Y-%m-%d %H:%M:%S")
            rows += len(piece)
    return rows


def recommended(path, scratch, how=measure, threads=1):
    options = ["-o", str(scratch / "lists.parquet"), *([f"--threads={threads}"] if threads else [])]
    result = how(command, "recommend", str(path), *options, threads=threads)
    if (
        result.failure
        or (pl.read_parquet(scratch / "lists.parquet")["user"].unique_counts() != run.TOP).any()
    ):
        sys.exit(f"{path.name}: {result.failure or 'some lists are short'}")
    return result


def peer(scratch):
    path = data_folder() / "ml-1m/in-order.csv.gz"
    theirs = typical(
        run.implicit_als_on_events, str(path), python=python_with("implicit", "pandas"), threads=1
    )
    results = {"implicit ALS": theirs, "sequence": recommended(path, scratch, typical)}
    rows = [
        [name, f"{x.cpu:.1f}", f"{x.megabytes:,.0f}", f"{x.cpu / theirs.cpu:.2f}"]
        for name, x in results.items()
    ]
    print_table(f"MovieLens-1M as events ({hardware()})", ["", "CPU s", "peak MB", "÷ implicit's CPU"], rows)


def size(scratch):
    def megabytes(name):
        measure(command, "fit", str(data_folder() / name), "-o", str(scratch / "model.prefrank"))
        return [name, f"{(scratch / 'model.prefrank').stat().st_size / 1e6:.1f}"]

    print_table(
        "The saved model", ["", "MB"], map(megabytes, ("ml-1m/in-order.csv.gz", "groceries/purchases.csv.gz"))
    )


def growth(scratch):
    rows, times = [], []
    for users, items in ((10_000, 5_000), (100_000, 50_000)):
        events = written(scratch / "events.csv", users, items, 20)
        times.append(recommended(scratch / "events.csv", scratch).cpu)
        rows.append(
            [*(f"{n:,}" for n in (events, users, items)), f"{times[-1]:.1f}", f"{times[-1] / times[0]:.1f}"]
        )
    print_table(
        f"Ten times the log ({hardware()})", ["events", "users", "items", "CPU s", "÷ the first"], rows
    )


def large(scratch, events="50000000"):
    users, items = int(events) // 100, int(events) // 250
    counts = written(scratch / "events.csv", users, items, 100), users, items
    result = recommended(scratch / "events.csv", scratch, threads=None)
    row = [*(f"{n:,.0f}" for n in (*counts, result.wall, result.cpu)), f"{result.megabytes / 1000:.2f}"]
    print_table(
        f"A large log ({hardware()})", ["events", "users", "items", "wall s", "CPU s", "peak GB"], [row]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A small run first, so that the measured ones find their kernels compiled.
        written(folder / "small.csv", 1000, 1000, 20)
        recommended(folder / "small.csv", folder)
        if sys.argv[1:2] == ["large"]:
            large(folder, *sys.argv[2:])
        else:
            parts = {"peer": peer, "size": size, "growth": growth}
            for part in sys.argv[1:] or parts:
                parts[part](folder)
