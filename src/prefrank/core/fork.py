"""A guard for forked processes, which inherit Polars' thread pool without its threads, and so would hang."""

import os
import threading
from functools import cache
from pathlib import Path

import polars as pl

import prefrank
from prefrank.core.messages import PrefrankError

_SECONDS_FOR_THE_PROBE = 2
_FORKED_WITHOUT_EXEC = 0x40


def check_polars_runs() -> None:
    """Raise in a forked child whose parent had already started Polars' threads."""
    if not _polars_runs(os.getpid()):
        raise PrefrankError(
            "This process was forked after Polars had started its threads, so any work on a table would "
            'hang. Start workers with multiprocessing.get_context("spawn") or "forkserver", or fork before '
            "the first use of prefrank and Polars."
        )


@cache
def _polars_runs(process: int) -> bool:
    if process == prefrank.IMPORTING_PROCESS and not _linux_reports_a_fork():
        return True
    # Polars cannot say whether its pool is alive, so a thread that may be lost tries a parallel sort.
    probe = threading.Thread(target=lambda: pl.DataFrame({"a": [1, 0], "b": 0}).sort("b", "a"), daemon=True)
    probe.start()
    probe.join(_SECONDS_FOR_THE_PROBE)
    return not probe.is_alive()


def _linux_reports_a_fork() -> bool:
    """This finds the child that imports prefrank only after the fork."""
    try:
        flags = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]
    except OSError:
        return False
    return bool(int(flags) & _FORKED_WITHOUT_EXEC)
