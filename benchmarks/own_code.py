"""Whether our own low-level code pays: whole commands, with one part at a time done in the plain way.

Usage: python benchmarks/own_code.py

Each row runs a copy of the source. In it, a kernel from ``plain_kernels.py`` takes the place of one that uses
hand-written LLVM, or SciPy takes the place of a routine of ours. The outputs are compared too, so that the
plain way cannot be quick by being wrong.
"""

import shutil
import tempfile
from pathlib import Path

import polars as pl
from harness import command, data_folder, hardware, measure, print_table, typical
from hundred_million import write_ratings

SOURCE = Path(__file__).parents[1] / "src"
FACTORS = "personal/methods/ordinal_factors"

# The last definition of a name in a module is the one that is used, so these go at a module's end.
PLAIN = {
    "sums of products": (
        f"{FACTORS}/gram_kernels.py",
        "from prefrank.plain_kernels import fill_grams\nREGISTER_SIZES, PASS_SIZE = range(0), None",
    ),
    "regressions": (f"{FACTORS}/rows_kernels.py", "from prefrank.plain_kernels import regress_rows"),
    "scores of all items": (
        "numerics/products_kernels.py",
        "from prefrank.plain_kernels import inner_products, item_columns",
    ),
}
SCIPY_DESCENT = """
def _descended(batches, weights, point, steps):
    from scipy.optimize import minimize

    options = {"maxiter": steps, "eps": _DIFFERENCE_STEP, "ftol": _RELATIVE_TOLERANCE}
    return minimize(
        lambda at: weights @ batches(at).sum(axis=1) + at @ at / 2, point, method="L-BFGS-B", options=options
    ).x
"""


def copy_of_source(folder):
    shutil.copytree(SOURCE, folder)
    shutil.copy(Path(__file__).with_name("plain_kernels.py"), folder / "prefrank")
    return folder


def with_lines(folder, module, lines):
    with (copy_of_source(folder) / "prefrank" / module).open("a") as file:
        file.write(f"\n{lines}\n")
    return folder


def with_planes_of_one_word(folder):
    """Plain Numba holds a counter's digit in one 64-bit word at best, so a tile is 64 items."""
    module = copy_of_source(folder) / "prefrank/personal/methods/multirank/planes.py"
    before, _, after = module.read_text().partition("TILE = 512 if HAS_WIDE_REGISTERS else 256")
    module.write_text(f"{before}TILE = 64{after}")
    return folder


def compared(plain, warm_up, arguments):
    """Time a command from our source and from the plain copy. The first run from each compiles it."""
    times, tables, output = [], [], plain / "out.parquet"
    for source in (SOURCE, plain):
        measure(command, *warm_up, "-o", str(output), source=source)
        output.unlink()
        times.append(
            typical(command, *arguments, "--threads=1", "-o", str(output), source=source, threads=1).cpu
        )
        tables.append(pl.read_parquet(output))
    shared = tables[0].join(tables[1], on=["user" if "user" in tables[0].columns else "rank", "item"])
    return [*(f"{x:.2f}" for x in (*times, times[1] / times[0])), f"{len(shared) / len(tables[0]):.1%}"]


def rows(scratch):
    large, small = (
        ["recommend", str(data_folder() / name)] for name in ("ml-1m/ratings.dat", "ml-100k/u.data")
    )
    for name, change in PLAIN.items():
        plain = with_lines(scratch / name, *change)
        yield [name, "`recommend` on MovieLens-1M", *compared(plain, small, large)]

    ratings, model = scratch / "ratings.csv", str(scratch / "model.prefrank")
    write_ratings(ratings, 5_000_000)
    measure(command, "fit", str(ratings), "--set=sweeps=5", "-o", model)
    job, name = ["recommend", model], "scores of all items"
    yield [name, "`recommend` from a model of 5 million ratings", *compared(scratch / name, job, job)]

    job, plain = [*small, "--method=multirank"], with_planes_of_one_word(scratch / "planes")
    yield ["Multi-Rank's counters", "`recommend` on MovieLens-100K", *compared(plain, job, job)]

    job = ["leaderboard", str(data_folder() / "football/results.csv"), "--method=dynamic"]
    plain = with_lines(scratch / "tuning", "leaderboard/engines/timed/tuning.py", SCIPY_DESCENT)
    yield ["learning `dynamic`'s settings", "`leaderboard` of football", *compared(plain, job, job)]

    job = ["leaderboard", str(SOURCE.parent / "examples/league.csv")]
    plain = with_lines(scratch / "components", "numerics/components.py", "_MAX_DENSE = 0")
    yield ["components of a small graph", "`leaderboard` of a league", *compared(plain, job, job)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = ["part", "command", "CPU s", "the plain way", "ratio", "rows shared"]
        print_table(f"Our own code ({hardware()})", header, rows(Path(folder)))
