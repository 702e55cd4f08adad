"""``dynamic`` beside kickscore on international football, and on 5 million simulated games.

Usage: python benchmarks/through_time.py
"""

import csv
import tempfile
from datetime import date
from pathlib import Path

from harness import command, data_folder, measure, print_table, serve, timed


def run_kickscore(path, rows=None):
    """The settings are given: a constant and a slow Matérn kernel, a home advantage and a band for draws."""
    import kickscore as ks

    with timed():
        with Path(path).open(encoding="utf-8") as file:
            games = sorted(csv.DictReader(file), key=lambda game: game["date"])[:rows]
        model = ks.TernaryModel(margin=0.39)
        for team in sorted({game[side] for game in games for side in ("home_team", "away_team")}):
            model.add_item(team, kernel=ks.kernel.Constant(var=0.75) + ks.kernel.Exponential(0.25, 70))
        model.add_item("at home", kernel=ks.kernel.Constant(var=1))
        for game in games:
            home, away = [game["home_team"]] + ["at home"] * (game["neutral"] == "FALSE"), [game["away_team"]]
            lead, year = (
                int(game["home_score"]) - int(game["away_score"]),
                date.fromisoformat(game["date"]).toordinal() / 365.25,
            )
            model.observe(*((away, home) if lead < 0 else (home, away)), t=year, tie=lead == 0)
        model.fit()


def write_games(path, players, days, games_a_day):
    import polars as pl

    from experiments.simulated.games import simulate_seasons

    games = simulate_seasons(players, days, games_a_day, drift=0.02)[0].table()
    games.select("a", "b", "outcome", date=pl.col("time").cast(pl.Date)).write_csv(path)


def write_league(path):
    import numpy as np

    from experiments.simulated.games import simulate_league

    simulate_league(20, 5, np.random.default_rng(0)).write_csv(path)


def run_league(plays_a_season):
    """Fit five seasons of a league or, after that, play a sixth 10,000 times. A first go loads the code."""
    import numpy as np

    import prefrank as pr
    from experiments.simulated.games import simulate_league

    league = simulate_league(20, 6, np.random.default_rng(0))
    played, fixtures = league.head(-380), league.tail(380).select("time", "a", "b")
    board = pr.Dynamic().fit(played)
    board.simulate(fixtures, since=fixtures["time"][0], runs=2)
    with timed():
        board.simulate(fixtures, since=fixtures["time"][0]) if plays_a_season else pr.Dynamic().fit(played)


def cells(run):
    return (
        [run.failure, "", ""]
        if run.failure
        else [f"{run.wall:.1f}", f"{run.cpu:.1f}", f"{run.megabytes:,.0f}"]
    )


def main(folder):
    football, games, out = (
        str(data_folder() / "football/results.csv"),
        f"{folder}/games.csv",
        f"{folder}/out.csv",
    )
    measure(write_games, games, 50, 100, 20)
    # These two runs compile each side's kernels.
    measure(command, "leaderboard", games, "--method=dynamic", "-o", out)
    measure(run_kickscore, football, 100)
    runs = {
        "kickscore, settings given": measure(run_kickscore, football, threads=1),
        "dynamic, settings learnt": measure(
            command, "leaderboard", football, "--method=dynamic", "-o", out, threads=1
        ),
    }
    peer = next(iter(runs.values()))
    rows = [[name, *cells(run), f"{peer.cpu / run.cpu:.1f}"] for name, run in runs.items()]
    print_table("49,520 football matches", ["", "wall s", "CPU s", "peak MB", "kickscore's CPU ÷ this"], rows)
    fit, season = (measure(run_league, plays, threads=1) for plays in (False, True))
    measure(write_league, games)
    whole = measure(command, "fit", games, "--method=dynamic", "-o", f"{folder}/league.prefrank", threads=1)
    fits = {"in a warm process": fit, "as a whole command": whole}
    rows = [
        [name, f"{run.cpu:.3f}", f"{season.cpu:.3f}", f"{season.cpu / run.cpu:.2f}"]
        for name, run in fits.items()
    ]
    print_table(
        "10,000 seasons of 380 games", ["the fit", "its CPU s", "the seasons' CPU s", "÷ the fit"], rows
    )
    measure(write_games, games, 100_000, 1_000, 5_000)
    large = measure(command, "leaderboard", games, "--method=dynamic", "-o", out)
    print_table("5 million games among 100,000 players", ["wall s", "CPU s", "peak MB"], [cells(large)])


if __name__ == "__main__":
    serve(globals())
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
