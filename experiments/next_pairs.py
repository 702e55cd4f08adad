"""How many comparisons chosen by ``next_pairs`` match the accuracy of 1,000 random ones (simulated).

Usage: python -m experiments.next_pairs [--repeats 30]
"""

import argparse

import numpy as np

from experiments.simulated.games import play, random_pairs
from experiments.simulated.kendall import kendall_distance
from prefrank import BradleyTerry, Comparisons
from prefrank.core.messages import silenced
from prefrank.evidence import Ids

ITEMS, SPREAD, BATCH, TOTAL = 50, 2.0, 25, 1_000


def distances(truth, chosen, random):
    """Return the Kendall distance after each batch. The first batch is random either way."""
    items = Ids.numbered(ITEMS, "item")
    a, b, outcome, board, found = [], [], [], None, []
    for _ in range(TOTAL // BATCH):
        if chosen and board is not None:
            pairs = board.next_pairs(BATCH)
            first, second = items.find(pairs["a"]), items.find(pairs["b"])
        else:
            first, second = random_pairs(ITEMS, BATCH, random)
        a += list(first)
        b += list(second)
        outcome += list(play(truth[first] - truth[second], random))
        board = BradleyTerry().fit(Comparisons.from_codes(items, a, b, outcome))
        scores = board.table().sort("item")["score"].fill_null(0).to_numpy()
        found.append(kendall_distance(truth, scores.round(9), tie_cost=0.5))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=30)
    runs = []
    with silenced():
        for repeat in range(parser.parse_args().repeats):
            random = np.random.default_rng(repeat)
            truth = SPREAD * random.standard_normal(ITEMS)
            runs.append([distances(truth, chosen, random) for chosen in (False, True)])
    at_random, chosen = np.mean(runs, axis=0)
    print("| comparisons | random pairs | chosen pairs |\n| --- | --- | --- |")
    for batch in range(9, len(chosen), 10):
        print(f"| {(batch + 1) * BATCH:,} | {at_random[batch]:.4f} | {chosen[batch]:.4f} |")
    reached = np.flatnonzero(chosen <= at_random[-1])
    needed = f"{(reached[0] + 1) * BATCH / TOTAL:.1%} of the comparisons" if reached.size else "more than all"
    print(f"\nChosen pairs reach the final distance of random pairs with {needed}.")


if __name__ == "__main__":
    main()
