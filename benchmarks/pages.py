"""How the time to open a report grows with its items, and how long "Show all" holds the page up.

Usage: python benchmarks/pages.py

It needs Playwright, and chromium on PATH. The times are the CPU's, on the page's main thread.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from harness import print_table
from playwright.sync_api import sync_playwright

import prefrank as pr
from experiments.simulated.games import simulate_games

SIZES, REPEATS = (1_000, 20_000), 5
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
SHOW_ALL = """document.querySelector("#ranking [data-rows=Infinity]").click()"""


def seconds(browser, path):
    """Return the work up to the first frame, and from a click on "Show all" to the next one."""
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def worked():
        page.evaluate(PAINTED)
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    page.goto(path.as_uri())
    opened = worked()
    page.evaluate(SHOW_ALL)
    shown = worked()
    page.close()
    return opened, shown - opened


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        paths = [Path(folder, f"{size}.html") for size in SIZES]
        for size, path in zip(SIZES, paths, strict=True):
            games = simulate_games(np.random.default_rng(0).standard_normal(size), 10 * size)
            path.write_text(pr.report.leaderboard_page(pr.BradleyTerry().fit(games)), "utf-8")
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        times = np.median([[seconds(browser, path) for path in paths] for _ in range(REPEATS)], axis=0)
    rows = [
        [f"{size:,}", *(f"{value:.2f}" for value in (opening, opening / times[0, 0], showing))]
        for size, (opening, showing) in zip(SIZES, times, strict=True)
    ]
    print_table(f"Opening a report, median of {REPEATS}", ["items", "open s", "ratio", "Show all s"], rows)
