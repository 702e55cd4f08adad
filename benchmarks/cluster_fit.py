"""The peak memory of each process of ``prefrank fit --scheduler`` on four workers, beside a local fit's.

The cluster runs on this machine, on the loopback interface. Linux only. The chain is short by default, since
only the scheduler grows with the sweeps: it keeps each draw of the items.

Usage: python benchmarks/cluster_fit.py [--ratings N] [--sweeps N] [--events N]

A size of 0 leaves that kind of evidence out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from time import sleep

from events import simulated_events
from harness import hardware, print_table
from hundred_million import run_prefrank, simulated_pieces

WORKERS = 4
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def start(stack, *arguments):
    """Start a Dask program, which is ended with the stack."""
    environment = os.environ | {"DASK_LOGGING__DISTRIBUTED": "error", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
    process = stack.enter_context(subprocess.Popen(command, env=environment))
    stack.callback(process.terminate)
    return process


def peak_bytes(process):
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


def write_folder(folder, pieces):
    folder.mkdir()
    for number, piece in enumerate(pieces):
        piece.write_parquet(folder / f"{number:04}.parquet")
    return folder


def on_cluster(fit, scratch):
    """Return the wall seconds, and the peak bytes of each process."""
    from distributed import Client

    address_file = scratch / "scheduler.json"
    with ExitStack() as stack:
        scheduler = start(stack, "scheduler", "--port", 0, "--scheduler-file", address_file)
        while not address_file.exists() or not address_file.read_text().endswith("}"):
            if scheduler.poll() is not None:
                sys.exit("The scheduler did not start.")
            sleep(0.1)
        address = json.loads(address_file.read_text())["address"]
        options = "--no-nanny", "--nthreads", 1, "--memory-limit", 0, "--local-directory", scratch
        workers = {f"worker {k + 1}": start(stack, "worker", address, *options) for k in range(WORKERS)}
        with Client(address) as client:
            client.wait_for_workers(WORKERS, timeout=120)
        wall, _, peak = run_prefrank(*fit, "--scheduler", address)
        others = {"scheduler": scheduler} | workers
        return wall, {"client": peak} | {name: peak_bytes(process) for name, process in others.items()}


def main(ratings, sweeps, events):
    if ratings:
        pieces = simulated_pieces(20_000), simulated_pieces(ratings)
        compare(f"{ratings:,} ratings", *pieces, "--set", f"sweeps={sweeps}")
    if events:
        pieces = simulated_events(1000, 1000, 20), simulated_events(events // 100, events // 250, 100)
        compare(f"{events:,} events", *pieces)


def compare(size, small, large, *options):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        output = "-o", scratch / "model.prefrank"
        # Compiling takes memory too, so a small fit does it first.
        run_prefrank("fit", write_folder(scratch / "small", small), *output)
        fit = "fit", write_folder(scratch / "large", large), *options, *output
        local_wall, _, local = run_prefrank(*fit)
        wall, peaks = on_cluster(fit, scratch)
    rows = [
        [key, f"{peak / 1e6:,.0f}", f"{peak / local:.2f}"]
        for key, peak in ({"local fit": local} | peaks).items()
    ]
    print_table(f"Fitting {size} ({hardware()})", ["process", "peak MB", "share of local"], rows)
    print(f"\nThe local fit took {local_wall:.0f} s, and the fit on {WORKERS} workers {wall:.0f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=40_000_000)
    parser.add_argument("--sweeps", type=int, default=10)
    parser.add_argument("--events", type=int, default=20_000_000)
    main(**vars(parser.parse_args()))
