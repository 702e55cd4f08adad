"""Theorems 1 and 2 of "Nonparametric Preference Completion": Multi-Rank's dis_2ε as the data grows.

python -m experiments.completion_consistency [--output FILE.png] [--largest 3200] [--runs 3]
"""

import argparse
import math
from pathlib import Path

import numpy as np

import prefrank as pr
from experiments.simulated.disagreement import clear_pairs, disagreements
from experiments.simulated.latent import simulate_latent
from prefrank.core.messages import import_extra, silenced

ALPHA, ALPHA_PRIME, EPSILON = 0.4, 0.35, 0.05
USERS_JUDGED = 20
SETTINGS = {"continuous ratings (Theorem 1)": None, "five levels (Theorem 2)": 5}


def share_reversed(size: int, levels: int | None, seed: int) -> float:
    """Return dis_2ε over the pairs that it could count, with ``size`` users and as many items."""
    seen = size ** (ALPHA - 0.5)
    world = simulate_latent(size, size, seen=seen, levels=levels, seed=seed)
    ranker = pr.MultiRank(
        neighbors=1 if levels is None else round(size**ALPHA_PRIME),
        min_overlap=math.ceil(seen**2 * size / 2),
        agreement="disjoint",
        undecided="coin",
        pool=size,
        seed=seed,
    ).fit(world.ratings())
    with silenced():
        lists = ranker.recommend(ranker.users[:USERS_JUDGED], "all", include_rated=True)
    merit = -lists.sort("user", "item")["rank"].to_numpy().reshape(-1, size)
    countable = sum(clear_pairs(world, user, 2 * EPSILON).sum() for user in range(len(merit)))
    return disagreements(world, merit, 2 * EPSILON) / countable


def draw(sizes: list[int], shares: dict[str, list[float]], path: Path) -> None:
    figure = import_extra("matplotlib.figure", "plot", "The plot").Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (label, values), marker in zip(shares.items(), "os", strict=True):
        axes.plot(sizes, values, marker=marker, label=label)
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set_xticks([], minor=True)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.set(
        xlabel="users, and as many items (simulated)", ylabel=f"pairs counted by dis$_{{2ε}}$, ε = {EPSILON}"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, default=Path("consistency.png"))
    parser.add_argument("--largest", type=int, choices=[50 * 2**power for power in range(1, 8)], default=3200)
    parser.add_argument("--runs", type=int, choices=range(1, 21), default=3, metavar="1..20")
    options = parser.parse_args()
    sizes = [50 * 2**power for power in range((options.largest // 50).bit_length())]
    print(f"| users and items | {' | '.join(f'{size:,}' for size in sizes)} |\n{'|---' * (len(sizes) + 1)}|")
    shares = {}
    for label, levels in SETTINGS.items():
        shares[label] = [
            np.mean([share_reversed(size, levels, seed) for seed in range(options.runs)]) for size in sizes
        ]
        print(f"| {label} | {' | '.join(f'{share:.4%}' for share in shares[label])} |", flush=True)
    draw(sizes, shares, options.output)


if __name__ == "__main__":
    main()
