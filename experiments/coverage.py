"""How often the 95% intervals of a leaderboard hold the true score (all on simulated evidence).

Usage: python -m experiments.coverage [--repeats 100] [--only PATTERN] [games] [juries] [priors] [schedules]
[ranks] [drift]
"""

import argparse
import re
from functools import partial
from itertools import product

import numpy as np

from experiments.simulated.games import (
    play,
    random_pairs,
    simulate_games,
    simulate_prompts,
    simulate_rankings,
    simulate_votes,
)
from experiments.simulated.jury import simulate_jury
from experiments.simulated.kendall import kendall_distance
from prefrank import BradleyTerry, Comparisons, Dynamic, PlackettLuce
from prefrank.core.messages import silenced
from prefrank.evidence import Ids

SPREADS = (0, 0.5, 1.5, 3)
RUNS = {8: (100, 50), 60: (30, 10), 1000: (2, 2)}
"""Runs in 100 repeats, with random and with chosen pairs. A run with chosen pairs takes ten fits."""
JURIES = [(5, 12, 12), (6, 20, 10), (8, 30, 12), (12, 40, 10), (30, 60, 12), (100, 50, 5), (200, 100, 20)]


def covered(board, truth):
    """Say, for each item that has a score, whether its interval holds its true score."""
    table = board.table().sort("item")
    truth, table = truth[table["score"].is_not_null().to_numpy()], table.drop_nulls("score")
    centred = truth - truth.mean()
    return (table["low"].to_numpy() <= centred) & (centred <= table["high"].to_numpy())


def with_newcomer(scores, seed):
    """Play 2 million games evenly among all but the first item, and 100 more for that one."""
    random = np.random.default_rng(seed)
    a, b = (side + 1 for side in np.triu_indices(len(scores) - 1, 1))
    games = random.multinomial(2_000_000, np.full(len(a), 1 / len(a)))
    wins = random.binomial(games, 1 / (1 + np.exp(scores[b] - scores[a])))
    rivals = random.integers(1, len(scores), 100)
    return Comparisons.from_codes(
        Ids.numbered(len(scores), "item"),
        np.concatenate((a, a, 0 * rivals)),
        np.concatenate((b, b, rivals)),
        np.concatenate((np.ones(len(a)), np.zeros(len(a)), play(scores[0] - scores[rivals], random))),
        weight=np.concatenate((wins, games - wins, np.ones(100))),
    )


def games(repeats, only):
    print("| evidence | intervals | coverage |\n| --- | --- | --- |")

    def row(evidence, method, draw, *, items=20, runs=repeats, watched=slice(None)):
        if not re.search(only, evidence):
            return
        hits = []
        for seed in range(runs):
            truth = np.random.default_rng([1, seed]).standard_normal(items)
            hits.append(covered(method.fit(draw(truth, seed=seed)), truth)[watched].mean())
        print(f"| {evidence} | {method.intervals} | {np.mean(hits):.1%} |", flush=True)

    plain, tied = partial(simulate_games, count=2_000), partial(simulate_games, count=2_000, ties=0.47)
    votes = partial(simulate_votes, voters=200, votes_each=20, taste=0.7)
    auto, robust = BradleyTerry(), BradleyTerry(intervals="robust")
    row("20 items, 2,000 games, no ties", auto, plain)
    row("the same, 34% ties", auto, tied)
    row("the same, 34% ties", robust, tied)
    row("the same, 34% ties", BradleyTerry(intervals="bootstrap"), tied, runs=repeats // 5)
    row("20 items, 200 games", auto, partial(simulate_games, count=200))
    row(
        "a newcomer with 100 games among 2 million",
        auto,
        with_newcomer,
        items=50,
        runs=10 * repeats,
        watched=0,
    )
    row("200 voters with 20 correlated votes each", auto, votes)
    row("the same, clusters ignored", BradleyTerry(intervals="model"), votes)
    row("60 items, 40 such voters", auto, partial(votes, voters=40), items=60)
    row(
        "20 items, 30 voters and 40 prompts",
        auto,
        partial(simulate_prompts, voters=30, prompts=40, count=3_000),
    )
    row("8 items, 12 such voters", auto, partial(votes, voters=12), items=8)
    row(
        "3,000 items, 150,000 games (approximate)",
        auto,
        partial(simulate_games, count=150_000),
        items=3_000,
        runs=3,
    )
    row(
        "100 rankings of 5 of 20 items (plackett-luce)",
        PlackettLuce(),
        partial(simulate_rankings, count=100, length=5),
    )


def juries(repeats, only):
    print(
        "| raters | entries | each sees | coverage | Kendall distance | that of mean marks |\n"
        + "| --- " * 6
        + "|"
    )
    for raters, entries, each in JURIES:
        if not re.search(only, f"{raters},{entries},{each}"):
            continue
        runs = []
        for seed in range(repeats):
            if seed % 20 == 0:
                quality = 1.5 * np.random.default_rng([2, seed]).standard_normal(entries)
                # Whole marks make ties, so the true scores are those that an endless jury would give.
                endless = BradleyTerry().fit(simulate_jury(quality, 5_000, entries, seed=10**6 + seed))
                truth = endless.table().sort("item")["score"].to_numpy()
            marks = simulate_jury(quality, raters, each, seed=seed)
            board = BradleyTerry().fit(marks)
            means = np.bincount(marks.item, marks.value) / np.bincount(marks.item)
            scores = board.table().sort("item")["score"].to_numpy()
            wrong = [kendall_distance(quality, found.round(9), tie_cost=0.5) for found in (scores, means)]
            runs.append([covered(board, truth).mean(), *wrong])
        coverage, ours, theirs = np.mean(runs, axis=0)
        print(f"| {raters} | {entries} | {each} | {coverage:.1%} | {ours:.3f} | {theirs:.3f} |", flush=True)


def collected(truth, games_each, chosen, method, random):
    """Play the games in ten rounds. The first has random pairs; ``next_pairs`` may choose the others."""
    items, total = Ids.numbered(len(truth), "item"), len(truth) * games_each // 2
    a, b = random_pairs(len(truth), total // 10 if chosen else total, random)
    outcome = play(truth[a] - truth[b], random)
    while True:
        board = method.fit(Comparisons.from_codes(items, a, b, outcome))
        if len(a) >= total:
            return board
        pairs = board.next_pairs(total // 10)
        first, second = items.find(pairs["a"]), items.find(pairs["b"])
        a, b = np.append(a, first), np.append(b, second)
        outcome = np.append(outcome, play(truth[first] - truth[second], random))


def priors(repeats, only):
    """A cell is the coverage, then the stated reliability and the squared correlation with the truth."""
    print("| items | pairs | games an item | " + " | ".join(f"SD {sd}" for sd in SPREADS) + " |")
    print("| --- " * 7 + "|")
    for items, pairs, games_each in product(RUNS, ("random", "chosen"), (10, 20)):
        label, chosen = f"{items} | {pairs} | {games_each}", pairs == "chosen"
        if not re.search(only, label.replace(" | ", ",")):
            continue
        runs = repeats * RUNS[items][chosen] // 100
        cells = []
        for spread in SPREADS:
            found = []
            for seed in range(max(runs, 1)):
                random = np.random.default_rng([3, items, games_each, int(10 * spread), seed])
                truth = spread * random.standard_normal(items)
                board = collected(truth, games_each, chosen, BradleyTerry(), random)
                scores = board.table().sort("item")["score"].fill_null(0).to_numpy()
                squared = np.corrcoef(scores, truth)[0, 1] ** 2 if spread and np.ptp(scores) > 1e-9 else 0
                found.append([covered(board, truth).mean(), board.reliability, squared])
            cells.append("{:.1%}, {:.2f}/{:.2f}".format(*np.mean(found, axis=0)))
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def scheduled(kind, random, items=12, count=600):
    """Return games in which the choice of the first side follows some habit, and the true scores."""
    truth = random.standard_normal(items)
    (a, b), advantage = random_pairs(items, count, random), 0.0
    if kind == "lopsided":
        # Half of the items are at home in nine of ten games against the other half.
        swapped, advantage = (a % 2 > b % 2) & (random.random(count) < 0.8), 0.6
    elif kind == "higher seed first":
        seeding = truth + 0.5 * random.standard_normal(items)
        swapped = seeding[a] < seeding[b]
    else:
        swapped = np.full(count, kind == "baseline first") & (b == 0)
    a, b = np.where(swapped, (b, a), (a, b))
    outcome = play(truth[a] - truth[b] + advantage, random)
    if kind == "winner first":
        # A few rows are typed the other way round, as happens.
        swapped = (outcome == 0) & (random.random(count) < 0.96)
        (a, b), outcome = np.where(swapped, (b, a), (a, b)), np.where(swapped, 1.0, outcome)
    games = Comparisons.from_codes(Ids.numbered(items, "item"), a, b, outcome)
    return games.subset(games.a == 0) if kind == "baseline first" else games, truth


def schedules(repeats, only):
    print("| first side | default | advantage=false | advantage=true |\n" + "| --- " * 4 + "|")
    for kind in ("lopsided", "winner first", "higher seed first", "baseline first"):
        if re.search(only, kind):
            drawn = [scheduled(kind, np.random.default_rng([4, seed])) for seed in range(repeats)]
            methods = (BradleyTerry(advantage=advantage) for advantage in ("auto", False, True))
            shares = (
                np.mean([covered(method.fit(games), truth).mean() for games, truth in drawn])
                for method in methods
            )
            print(f"| {kind} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def ranks(repeats, only):
    print(
        "| items | games an item | SD | true rank in range | width | clearly first |\n" + "| --- " * 6 + "|"
    )
    for items, games_each, spread in ((60, 20, 1), (2, 100, 0), (3, 100, 0), (8, 40, 0), (60, 20, 0)):
        if not re.search(only, f"{items},{games_each},{spread}"):
            continue
        found = []
        for seed in range(repeats * (4 if items < 10 else 1)):
            truth = spread * np.random.default_rng([5, seed]).standard_normal(items)
            table = BradleyTerry().fit(simulate_games(truth, items * games_each // 2, seed=seed)).table()
            best, worst = table.sort("item").select("best_rank", "worst_rank").to_numpy().T
            rank = 1 + np.argsort(np.argsort(-truth))
            found.append(
                [
                    np.mean((best <= rank) & (rank <= worst)),
                    np.mean(worst - best + 1),
                    table["worst_rank"][0] == 1,
                ]
            )
        hit, width, claimed = np.mean(found, axis=0)
        print(
            f"| {items} | {games_each} | {spread} | {f'{hit:.1%}' if spread else ''} | {width:.1f} | "
            f"{claimed:.1%} |",
            flush=True,
        )


def two_leagues(crossing, random, each=20, days=600):
    """Two leagues play ten games a day, this share against each other. Also return the last strengths."""
    truth = random.standard_normal(2 * each) + 0.02 * random.standard_normal((days, 2 * each)).cumsum(axis=0)
    day = np.repeat(np.arange(days), 10)
    (a, b), league = random_pairs(each, len(day), random), random.integers(2, size=len(day))
    a, b = a + each * league, b + each * (league ^ (random.random(len(day)) < crossing))
    outcome = play(truth[day, a] - truth[day, b], random)
    return Comparisons.from_codes(Ids.numbered(2 * each, "item"), a, b, outcome, time=day), truth[-1]


def drift(repeats, only):
    print("| games between the leagues | gaps within a league | gaps across |\n" + "| --- " * 3 + "|")
    for crossing in (0.5, 0.02, 0.002):
        found = []
        for seed in range(repeats // 4):
            games, truth = two_leagues(crossing, np.random.default_rng([6, seed]))
            board = Dynamic().fit(games)
            table, matrix = board.table(), board.covariance()
            code = games.items.find(table["item"])
            error, variance = table["score"].to_numpy() - truth[code], matrix.diagonal()
            hit = np.abs(error[:, None] - error) <= 1.96 * np.sqrt(
                np.abs(variance[:, None] + variance - 2 * matrix)
            )
            across = (code[:, None] < 20) != (code < 20)
            found.append([hit[~across & (code[:, None] != code)].mean(), hit[across].mean()])
        print("| {:.1%} | {:.1%} | {:.1%} |".format(crossing, *np.mean(found, axis=0)), flush=True)


PARTS = {part.__name__: part for part in (games, juries, priors, schedules, ranks, drift)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--only", default="", help="a pattern for the rows to run, such as ^60,random")
    options = parser.parse_args()
    with silenced():
        for part in options.parts:
            PARTS[part](options.repeats, options.only)
            print()


if __name__ == "__main__":
    main()
