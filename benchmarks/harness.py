"""Runs each contender in a process of its own, and prints the measurements as a Markdown table.

A benchmark script defines functions that take plain JSON arguments and do their measured work inside
``with timed():``. It calls ``serve(globals())`` first thing in ``__main__``, and then ``measure`` for each
run. This file needs only the standard library, so a peer may live in another environment.
"""

import json
import os
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

_CHILD_FLAG = "--measure-one"
_RESULT_MARK = "measured: "
_LONG_SECONDS = 25
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "LK_NUM_THREADS",
)
_clock: dict[str, float] = {}


@dataclass(frozen=True)
class Measurement:
    """Seconds inside ``timed``, the whole process's peak memory, and whatever the function returned."""

    wall: float = float("nan")
    cpu: float = float("nan")
    megabytes: float = float("nan")
    extra: dict = field(default_factory=dict)
    failure: str = ""


@contextmanager
def timed() -> Iterator[None]:
    """Measure the enclosed work, leaving out imports, set-up and scoring of the result."""
    wall, cpu = time.perf_counter(), _cpu_seconds()
    yield
    _clock.update(wall=time.perf_counter() - wall, cpu=_cpu_seconds() - cpu, megabytes=_peak_megabytes())


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _peak_megabytes() -> float:
    # Linux's getrusage starts from the parent's peak, so the kernel's own figure is the true one.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def serve(functions: dict) -> None:
    """In a child process, run the function that ``measure`` asked for and exit. Otherwise do nothing."""
    if sys.argv[1:2] == [_CHILD_FLAG]:
        extra = functions[sys.argv[2]](*json.loads(sys.argv[3]))
        print("\n" + _RESULT_MARK + json.dumps(_clock | {"extra": extra or {}}), flush=True)
        sys.exit(0)


def measure(
    function: Callable,
    *arguments: object,
    python: str = sys.executable,
    threads: int | None = None,
    limit: float | None = None,
    source: Path | None = None,
    avx2: bool = False,
) -> Measurement:
    """Run one function of the calling script in a child, for at most ``limit`` seconds.

    ``source`` is a folder from which the child imports prefrank, and ``avx2`` limits its kernels to AVX2.
    """
    script = function.__code__.co_filename
    command = [python, script, _CHILD_FLAG, function.__name__, json.dumps(arguments)]
    environment = os.environ | dict.fromkeys(_THREAD_VARIABLES if threads else (), str(threads))
    environment |= {} if source is None else {"PYTHONPATH": str(source)}
    environment |= {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""} if avx2 else {}
    try:
        child = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=limit)
    except subprocess.TimeoutExpired:
        return Measurement(failure=f"not done in {limit:g} s")
    if child.returncode:
        print(child.stderr[-2000:], file=sys.stderr)
        return Measurement(failure=f"failed with status {child.returncode}")
    return Measurement(**json.loads(child.stdout.rsplit(_RESULT_MARK, 1)[1].splitlines()[0]))


def typical(function: Callable, *arguments: object, **options: Any) -> Measurement:
    """Return the median of three runs if the job is short, since one short run is noisy."""
    first = measure(function, *arguments, **options)
    if first.failure or first.wall > _LONG_SECONDS:
        return first
    runs = [first, *(measure(function, *arguments, **options) for _ in range(2))]
    return sorted(runs, key=lambda run: float("inf") if run.failure else run.cpu)[1]


def command(*arguments: str) -> None:
    """Measure a whole command of prefrank, with its imports."""
    sys.argv = ["prefrank", *arguments]
    with timed():
        from prefrank.cli import main

        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise


def peers_folder() -> Path:
    """Return where the environments of the peers are kept."""
    return Path(os.environ.get("PREFRANK_PEERS", Path.home() / ".cache" / "prefrank-peers"))


def python_with(*packages: str) -> str:
    """Return an interpreter for peers whose pins conflict with ours. It is made once, in PREFRANK_PEERS."""
    folder = peers_folder() / packages[0]
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        ready.touch()
    return str(python)


def data_folder() -> Path:
    """Return the folder of public data sets."""
    if "PREFRANK_DATA" not in os.environ:
        sys.exit("Set PREFRANK_DATA to the folder of public data sets; docs/development.md describes it.")
    return Path(os.environ["PREFRANK_DATA"]).resolve()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a titled Markdown table."""
    print(f"\n### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def hardware() -> str:
    """Describe this machine in a line."""
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


if __name__ == "__main__":
    serve(globals())
