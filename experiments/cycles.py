"""How well low-rank finds planted circles, how rarely it invents them, and what it gains on the Arena votes.

Usage: python -m experiments.cycles [--repeats 100]    (the Arena part needs PREFRANK_DATA)
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
from scipy.special import expit, log_expit, logit

from experiments.simulated.matchups import gaps_of, random_matchups, with_cycle
from prefrank import BradleyTerry, LowRank, read

STRENGTH = 1.5


def expected_loss(truth, log_odds):
    """The log-loss on endless new games, between pairs drawn uniformly."""
    return -np.sum(expit(truth) * log_expit(log_odds))


def by_name(board):
    back = np.argsort(board.table()["item"].to_numpy())
    return board.matrix()[np.ix_(back, back)]


def planted(count, games, everyone, random):
    """Return whether the strongest circle is a true one, and the share of the gap that is closed."""
    truth = gaps_of(random.normal(0, 0.5, count))
    if everyone:
        truth += STRENGTH * np.sin(gaps_of(2 * np.pi * np.arange(count) / count))
    else:
        # The three are level, since a wide gap between them would outweigh the circle.
        truth = with_cycle(
            gaps_of(np.append(np.zeros(3), random.normal(0, 0.5, count - 3))), (0, 1, 2), STRENGTH
        )
    votes = random_matchups(truth, games, random)
    board = LowRank().fit(votes)
    named = [votes.items.find(row[:3]) for row in board.circles().head(1).rows()]
    right = any((truth[triple, np.roll(triple, -1)] > 0).all() for triple in named)
    plain = expected_loss(truth, by_name(BradleyTerry().fit(votes)))
    return right, (plain - expected_loss(truth, by_name(board))) / (plain - expected_loss(truth, truth))


def transitive(count, games, steps, random):
    """Return whether a gain is claimed, and whether a circle is named."""
    truth = gaps_of(random.normal(0, 1, count))
    if steps:
        truth = np.sign(truth) * logit(0.75)
    board = LowRank().fit(random_matchups(truth, games, random))
    return any("saves" in text for text in board.warnings), len(board.circles()) > 0


def arena(folder, seed):
    """Return the nats that low-rank saves on a fifth of the votes, and the size of that fifth."""
    sides = {"a": "model_a", "b": "model_b", "wins_a": "wins_a", "wins_b": "wins_b"}
    votes = read(folder / "arena" / "pair_counts.csv", columns=sides | {"ties": ["ties", "ties_bothbad"]})
    held = np.random.default_rng(seed).binomial(votes.weight.astype(int), 0.2).astype(float)
    losses = []
    for method in (BradleyTerry(), LowRank()):
        gaps = by_name(method.fit(votes.reweighted(votes.weight - held)))[votes.a, votes.b]
        losses.append(-held @ (votes.outcome * log_expit(gaps) + (1 - votes.outcome) * log_expit(-gaps)))
    return losses[0] - losses[1], held.sum()


def main(repeats):
    random = np.random.default_rng(0)
    print("| circle | items | games | named | gap closed |\n|---|--:|--:|--:|--:|")
    for count, games, everyone in (
        (10, 2000, False),
        (10, 10000, False),
        (20, 10000, False),
        (20, 40000, False),
        (30, 3000, True),
        (100, 20000, True),
    ):
        right, closed = np.mean([planted(count, games, everyone, random) for _ in range(min(repeats, 30))], 0)
        kind = "through all items" if everyone else "of three items"
        print(f"| {kind} | {count} | {games:,} | {right:.0%} | {closed:.0%} |", flush=True)
    print("\n| truth | items | games | claims a gain | names a circle |\n|---|--:|--:|--:|--:|")
    for count, games, steps in (
        (5, 200, False),
        (10, 2000, False),
        (30, 3000, False),
        (30, 100000, False),
        (12, 5000, True),
    ):
        gain, named = np.mean([transitive(count, games, steps, random) for _ in range(repeats)], axis=0)
        kind = "the better item wins 75%" if steps else "Bradley-Terry"
        print(f"| {kind} | {count} | {games:,} | {gain:.0%} | {named:.0%} |", flush=True)
    if folder := os.environ.get("PREFRANK_DATA"):
        for seed in range(5):
            print("Arena: {:.0f} nats saved on {:,.0f} held-out votes".format(*arena(Path(folder), seed)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=100, help="on transitive data; circles take 30 at most"
    )
    warnings.simplefilter("ignore", UserWarning)
    main(parser.parse_args().repeats)
