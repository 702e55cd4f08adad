"""Whether simulated seasons are as sure as they should be.

Usage: python -m experiments.seasons [--repeats 200]
"""

import argparse
import os
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

import prefrank as pr
from experiments.simulated.games import simulate_league
from prefrank.core.messages import silenced


def judged(games, since, today, end, points):
    """Return the forecast made today, with the points that each side had by the end."""
    played, season = games.filter(pl.col("time") < today), games.filter(pl.col("time").is_between(since, end))
    table = pr.Dynamic().fit(played).simulate(season, since=since, points=points, level=0.8, runs=4_000)
    lead, (win, draw, loss) = (pl.col("score_a") - pl.col("score_b")).sign(), points
    earned = [
        season.select(
            item=side, final=(way * lead).replace_strict({1: win, 0: draw, -1: loss}, return_dtype=float)
        )
        for side, way in (("a", 1), ("b", -1))
    ]
    table = table.join(pl.concat(earned).group_by("item").sum(), on="item")
    is_top = pl.col("final") == pl.col("final").max()
    return table.select(
        "first",
        won=is_top / is_top.sum(),
        held=pl.col("final").is_between("low", "high"),
        error=(pl.col("final") - pl.col("expected")) ** 2,
    )


def summary(name, tables):
    table = pl.concat(tables)
    print(
        f"{name}: 80% intervals hold {table['held'].mean():.1%}, with an error of "
        f"{table['error'].mean() ** 0.5:.2f} points."
    )
    bands = table.group_by(band=pl.Series(np.searchsorted([0.02, 0.1, 0.3, 0.6], table["first"])))
    for _, stated, won, count in bands.agg(pl.col("first", "won").mean(), pl.len()).sort("first").rows():
        print(f"  stated {stated:.1%}, won {won:.1%}, of {count:,}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    repeats = parser.parse_args().repeats
    leagues = (simulate_league(20, 3, np.random.default_rng(seed)) for seed in range(repeats))
    summary(
        "Simulated",
        [
            judged(games, date(2023, 8, 1), date(2023, 10, 17), date(2024, 7, 1), (3, 1, 0))
            for games in leagues
        ],
    )
    nfl = pl.read_csv(Path(os.environ.get("PREFRANK_DATA", "data")) / "nfl/games.csv", try_parse_dates=True)
    nfl = nfl.filter(playoff=0).select(
        "neutral", time="date", a="team1", b="team2", score_a="score1", score_b="score2"
    )
    tables = []
    for year in range(2002, 2021):
        games = nfl.filter(pl.col("time") > date(year - 8, 7, 1))
        tables.append(
            judged(games, date(year, 7, 1), date(year, 11, 1), date(year + 1, 6, 1), (1.0, 0.5, 0.0))
        )
    summary("NFL, 2002 to 2020, from 1 November", tables)


if __name__ == "__main__":
    with silenced():
        main()
