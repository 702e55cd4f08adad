"""Figure 5.1 of Massimino and Davenport, and the squared errors beside the rates of their theorems.

Usage: python -m experiments.one_bit_paper [--repeats 50] [--images docs/images]
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from experiments.simulated.kendall import kendall_distance
from experiments.simulated.matchups import distinct_matchups, evenly_spaced, gaps_of, random_matchups
from prefrank import Constrained, OneBit

ITEMS = 40
BUDGETS = (20, 40, 100, 200, 400, 1000)
SHARES = (0.1, 0.2, 0.5, 1.0)
# Each sweep: its axis, its (n, ρ, m), and the powers of that axis in the bounds of Theorems 3.1 and 2.1.
SWEEPS = {
    "n = 40, ρ = 40": ("m", [(40, 40, m) for m in (600, 1200, 2400, 4800, 9600, 19200)], (-0.5, -0.5)),
    "m = 4,000, largest score 2": ("n", [(n, n, 4000) for n in (20, 40, 80, 160)], (1.0, 0.5)),
    "m = 4,000, ρ = 40": ("n", [(n, 40, 4000) for n in (20, 40, 80, 160)], (0.0, -0.5)),
}
STYLES = {"vector": {"color": "#1f5fbf", "marker": "o"}, "matrix": {"color": "#d66e18", "marker": "s"}}


def estimates(games, truth):
    """Return the matrices of gaps by the vector and the matrix method, each told its true constraint."""
    matrices = []
    for method in (Constrained(budget=truth.sum()), OneBit(bound=truth.max())):
        board = method.fit(games)
        if any("converge" in text for text in board.warnings):
            raise RuntimeError(board.warnings)
        back = np.argsort(board.table()["item"].to_numpy())
        matrices.append((board.matrix()[np.ix_(back, back)], board.table()["score"].to_numpy()[back]))
    return matrices


def kendall_cell(budget, share, repeats):
    """Return distances as [repeat, method, tie cost]. A draw in which groups never meet is drawn again."""
    random, truth, found = (
        np.random.default_rng([budget, round(100 * share)]),
        evenly_spaced(ITEMS, budget),
        [],
    )
    while len(found) < repeats:
        fits = estimates(distinct_matchups(gaps_of(truth), share, random), truth)
        if not np.isnan(fits[0][0]).any():
            # Rounding restores the ties that a solver's last digits would break at random.
            found.append(
                [[kendall_distance(truth, x.round(4), tie_cost=c) for c in (0.5, 0)] for _, x in fits]
            )
    return np.array(found)


def figure_5_1(repeats, path):
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    panels = dict(zip(SHARES, figure.subplots(1, len(SHARES), sharey=True), strict=True))
    means = {}
    print("| pairs seen | ρ | vector | matrix | difference | vector, eq. 5.1 | matrix, eq. 5.1 |")
    print("|--:" * 7 + "|")
    for share, budget in product(SHARES, BUDGETS):
        found = kendall_cell(budget, share, repeats)
        mean, lead = found.mean(axis=0), found[:, 0, 0] - found[:, 1, 0]
        means[share, budget] = mean[:, 0]
        print(
            f"| {share:.0%} | {budget} | {mean[0, 0]:.3f} | {mean[1, 0]:.3f} | {lead.mean():+.3f} ± "
            f"{lead.std(ddof=1) / repeats**0.5:.3f} | {mean[0, 1]:.3f} | {mean[1, 1]:.3f} |",
            flush=True,
        )
    for share, panel in panels.items():
        for column, (name, style) in enumerate(STYLES.items()):
            panel.loglog(BUDGETS, [means[share, budget][column] for budget in BUDGETS], label=name, **style)
        panel.set(title=f"{share:.0%} of pairs seen", xlabel="ρ (larger is less noisy)")
        panel.set_xticks(BUDGETS, map(str, BUDGETS))
        panel.set_yticks(ticks := (0.01, 0.03, 0.1, 0.3), map(str, ticks))
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    panels[SHARES[0]].set_ylabel("Kendall distance")
    panels[SHARES[0]].legend()
    figure.savefig(path, dpi=100)


def squared_errors(count, budget, games, repeats):
    """Return the mean squared error of an entry of the matrix, for each method."""
    random, truth = np.random.default_rng([count, budget, games]), evenly_spaced(count, budget)
    gaps = gaps_of(truth)
    fits = (estimates(random_matchups(gaps, games, random), truth) for _ in range(repeats))
    return np.mean([[np.mean((matrix - gaps) ** 2) for matrix, _ in both] for both in fits], axis=0)


def error_rates(repeats, path):
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    print("\n| fixed | varied | method | first error | last error | fitted power | power in the bound |")
    print("|---|---|---|--:|--:|--:|--:|")
    for panel, (title, (axis, cells, powers)) in zip(figure.subplots(1, 3), SWEEPS.items(), strict=True):
        sizes = np.array([cell[2 if axis == "m" else 0] for cell in cells])
        errors = np.array([squared_errors(*cell, repeats) for cell in cells]).T
        for (name, style), error, power in zip(STYLES.items(), errors, powers, strict=True):
            slope = np.polyfit(np.log(sizes), np.log(error), 1)[0]
            print(
                f"| {title} | {axis} = {sizes[0]:,} to {sizes[-1]:,} | {name} | {error[0]:.3f} | "
                f"{error[-1]:.3f} | {slope:+.2f} | {power:+.1f} |",
                flush=True,
            )
            panel.loglog(sizes, error, label=name, **style)
            rate = error[0] * (sizes / sizes[0]) ** power
            panel.loglog(sizes, rate, ":", color=style["color"], label=f"{name}: the theorem's rate")
        panel.set(title=title, xlabel=axis)
        panel.set_xticks(sizes, map(str, sizes))
        panel.set_xticks([], minor=True)
        panel.grid(alpha=0.3)
    figure.axes[0].set_ylabel("mean squared error")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=50, help="for Figure 5.1; the errors take 30 at most")
    parser.add_argument("--images", type=Path, default=Path("docs/images"))
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    figure_5_1(options.repeats, options.images / "one-bit-kendall.png")
    error_rates(min(options.repeats, 30), options.images / "one-bit-errors.png")
