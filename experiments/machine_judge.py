"""How well ``ask`` ranks 30 entries in 400 calls to a scripted judge that favours the first side.

Usage: python -m experiments.machine_judge [--repeats 20]

The entries' SD is 2 and the judge's bias 1.5, both in log-odds. One judge has fresh noise in every call. The
other has one quirk for each pair, the same in both orders, as a language model at temperature 0 does.
"""

import argparse

import numpy as np
from scipy.stats import spearmanr

import prefrank as pr
from prefrank.core.messages import silenced

ENTRIES, CALLS, SD, BIAS = 30, 400, 2.0, 1.5


def trial(seed, has_quirks):
    random = np.random.default_rng(seed)
    truth, noise = random.normal(0, SD, ENTRIES), random.logistic(size=(ENTRIES, ENTRIES))
    if has_quirks:
        noise = np.triu(noise, 1) - np.triu(noise, 1).T
    names = [f"entry {at:02}" for at in range(ENTRIES)]

    def judge(a, b):
        a, b = names.index(a), names.index(b)
        return "A" if truth[a] - truth[b] + BIAS + noise[a, b] > 0 else "B"

    board = pr.ask(names, judge, budget=CALLS, seed=seed)
    score, low, high = board.table().sort("item").select("score", "low", "high").to_numpy().T
    truth = truth - truth.mean()
    covered = np.mean((low < truth) & (truth < high))
    return spearmanr(truth, score)[0], covered, board.effects()["estimate"][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    repeats = parser.parse_args().repeats
    print("| noise | Spearman | its least | coverage | fitted bias |")
    for name, has_quirks in (("fresh in every call", False), ("fixed for each pair", True)):
        with silenced():
            found = np.array([trial(seed, has_quirks) for seed in range(repeats)])
        correlation, coverage, bias = found.mean(axis=0)
        print(
            f"| {name} | {correlation:.3f} | {found[:, 0].min():.3f} | {coverage:.1%} | {bias:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
