"""Back-tests of ``dynamic`` on five sports, and the coverage of its intervals on simulated drift.

Usage: python -m experiments.forecasts [validation] [test] [drift]

The model's form and the priors of its settings are chosen by ``validation``, which never reads a game of a
test period. OpenSkill is compared on Formula 1 if it is installed.
"""

import os
import sys
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import ndtr

import prefrank as pr
from experiments.simulated.games import simulate_seasons
from prefrank.core.messages import silenced


class Sport(NamedTuple):
    file: str
    validation_from: int
    test_from: int
    by: str | None = None


SPORTS = {
    "football, three-way": Sport("football/results.csv", 2000, 2010),
    "tennis singles, by surface": Sport("tennis/singles.csv.gz", 2008, 2015, "surface"),
    "NFL, decided games": Sport("nfl/games.csv", 1990, 2005),
    "tennis doubles": Sport("tennis/doubles.csv.gz", 2008, 2013),
    "Formula 1, pairs of drivers": Sport("races/formula1.csv.gz", 2003, 2012),
}


def back_tests(period):
    data = Path(os.environ["PREFRANK_DATA"])
    print(f"| {period} | games | dynamic | tuned elo | beside it |\n" + "| --- " * 5 + "|")
    for name, sport in SPORTS.items():
        since = sport.test_from if period == "test" else sport.validation_from
        until = None if period == "test" else f"{sport.test_from - 1}-12-31"
        evidence = pr.read(data / sport.file, by=sport.by, at=until, skip_bad_rows=True)
        result = pr.evaluate(evidence, "dynamic", split="rolling", since=since)
        metric = "log_loss_3way" if "three-way" in name else "log_loss"
        losses, games = dict(result.table().select("method", metric).rows()), result.table()["games"][0]
        rival = ""
        if name.startswith(("NFL", "Formula")):
            decided = result.predictions().filter(pl.col("outcome") != 0.5)
            chance = pl.col("win") / (pl.col("win") + pl.col("loss"))
            losses = dict(decided.group_by("method").agg(log_loss(chance, pl.col("outcome"))).rows())
            games = len(decided) // 2
            if period == "test":
                rival = (five_thirty_eight if name.startswith("NFL") else open_skill)(
                    data / sport.file, sport
                )
        print(f"| {name} | {games:,} | {losses['dynamic']:.4f} | {losses['elo']:.4f} | {rival} |", flush=True)


def log_loss(chance, outcome):
    return -pl.when(outcome == 1).then(chance).otherwise(1 - chance).log().mean()


def five_thirty_eight(path, sport):
    games = pl.read_csv(path, infer_schema_length=None)
    games = games.filter(pl.col("date") >= str(sport.test_from), pl.col("result1") != 0.5)
    return f"FiveThirtyEight {games.select(log_loss(pl.col('elo_prob1'), pl.col('result1'))).item():.4f}"


def open_skill(path, sport):
    """Its model, beta and tau are tuned on the validation period. Non-finishers share the last place."""
    try:
        from openskill import models
    except ImportError:
        return "OpenSkill is not installed"
    rows = pl.read_csv(path, infer_schema=False).with_columns(
        pl.col("position").cast(pl.Int32, strict=False).fill_null(99)
    )
    races = [
        (int(race["date"][0][:4]), race["driver"].to_list(), race["position"].to_numpy())
        for race in rows.sort("date", maintain_order=True).partition_by("race")
    ]

    def loss(model, start, end):
        ratings, losses = {}, []
        for year, drivers, places in (race for race in races if race[0] < end):
            field = [ratings.get(driver) or model.rating() for driver in drivers]
            if year >= start:
                mean, variance = np.array([(each.mu, each.sigma**2 + model.beta**2) for each in field]).T
                a, b = np.array(list(combinations(range(len(field)), 2))).T
                # This is what predict_win gives for two players.
                gap = (
                    np.sign(places[b] - places[a]) * (mean[a] - mean[b]) / np.sqrt(variance[a] + variance[b])
                )
                losses.append(-np.log(ndtr(gap[places[a] != places[b]])))
            after = model.rate([[each] for each in field], ranks=places.tolist())
            ratings |= {driver: team[0] for driver, team in zip(drivers, after, strict=True)}
        return np.concatenate(losses).mean()

    kinds = models.PlackettLuce, models.BradleyTerryFull
    grid = [
        kind(beta=beta, tau=tau) for kind, beta, tau in product(kinds, (4, 16, 64, 256), (0.1, 0.3, 1, 3))
    ]
    best = min(grid, key=lambda model: loss(model, sport.validation_from, sport.test_from))
    tuned, plain = (loss(model, sport.test_from, np.inf) for model in (best, models.PlackettLuce()))
    settings = f"{type(best).__name__}, beta {best.beta:g}, tau {best.tau:g}"
    return f"OpenSkill {plain:.4f}, or {tuned:.4f} tuned ({settings})"


def drift(repeats=5):
    print("| items | games a day | daily drift | margins | now | history |\n" + "| --- " * 6 + "|")
    for (items, games_a_day), step, margins in product(((20, 5), (150, 40)), (0.01, 0.04), (False, True)):
        covered = []
        for seed in range(repeats * 150 // items // 2):
            games, truth = simulate_seasons(items, 300, games_a_day, drift=step, margins=margins, seed=seed)
            truth = truth - truth.mean(axis=1, keepdims=True)
            board = pr.Dynamic().fit(games)
            now, past = board.table().sort("item"), board.history()
            then = truth[past["time"].cast(int), games.items.find(past["item"])]
            covered.append(
                [((t["low"] < x) & (t["high"] > x)).mean() for t, x in ((now, truth[-1]), (past, then))]
            )
        shares = "{:.1%} | {:.1%}".format(*np.mean(covered, axis=0))
        print(f"| {items} | {games_a_day} | {step} | {str(margins).lower()} | {shares} |", flush=True)


if __name__ == "__main__":
    with silenced():
        for part in sys.argv[1:] or ("validation", "test", "drift"):
            drift() if part == "drift" else back_tests(part)
            print()
