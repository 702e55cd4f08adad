"""This checkout beside an earlier release, on the same jobs and dependencies.

Usage: python benchmarks/releases.py [COMMIT]
"""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import command, data_folder, measure, peers_folder, print_table, typical
from leaderboards import run_prefrank

ROOT = Path(__file__).parents[1]
RELEASE = "b5ebcad"


def source_of(commit):
    """The copy is kept, and with it its compiled kernels."""
    folder = peers_folder() / f"prefrank-{commit}"
    if not (folder / "src").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, "src"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    compileall.compile_dir(folder / "src", quiet=1)
    return folder / "src"


def jobs(out):
    data, examples = data_folder(), ROOT / "examples"
    lines = {
        "`leaderboard` on a small file": ["leaderboard", examples / "league.csv"],
        "`recommend` on a small file": ["recommend", examples / "ratings.csv"],
        "`leaderboard` on the Arena's counts": ["leaderboard", data / "arena/pair_counts.csv"],
        "`leaderboard` on MovieLens-1M": ["leaderboard", data / "ml-1m/ratings.dat"],
        "`recommend` on MovieLens-1M": ["recommend", data / "ml-1m/ratings.dat"],
    }
    return {name: (command, *map(str, line), "-o", out) for name, line in lines.items()} | {
        "200 items × 2 million games": (run_prefrank, 200, 2_000_000),
        "10,000 items × 500,000 games": (run_prefrank, 10_000, 500_000),
        "1 million items × 10 million games, `prior=2`": (run_prefrank, 1_000_000, 10_000_000, 2),
    }


def rows(commit, out):
    sources = source_of(commit), ROOT / "src"
    for source in sources:
        measure(command, "recommend", str(ROOT / "examples/ratings.csv"), "-o", out, source=source)
    for name, call in jobs(out).items():
        then, now = (typical(*call, source=source, threads=1) for source in sources)
        memory = f"{then.megabytes:,.0f}", f"{now.megabytes:,.0f}"
        yield [name, f"{then.cpu:.2f}", f"{now.cpu:.2f}", f"{then.cpu / now.cpu:.2f}", *memory]


if __name__ == "__main__":
    earlier = sys.argv[1] if sys.argv[1:] else RELEASE
    with tempfile.TemporaryDirectory() as scratch:
        header = ["job", "then: CPU s", "now: CPU s", "then ÷ now", "then: peak MB", "now: peak MB"]
        print_table(f"Beside {earlier}", header, rows(earlier, f"{scratch}/out.csv"))
