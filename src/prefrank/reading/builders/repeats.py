"""Games that a table lists more than once: from each side, or as one judge's second thoughts."""

from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags
from prefrank.core.messages import PrefrankError, counted, note, quoted
from prefrank.core.spelling import option
from prefrank.evidence import Ids
from prefrank.reading.cells.rows import Rows

Games = dict[str, Any]
"""A column for each role, and for each covariate."""

_OPPOSITES = {
    stem + side: stem + other for stem in ("", "score_", "wins_") for side, other in (("a", "b"), ("b", "a"))
}


def turned(games: Games, rows: Flags) -> Games:
    """Return the games with the sides of these rows exchanged."""
    other = {name: games[_OPPOSITES[name]] for name in _OPPOSITES if name in games}
    other |= {name: 1 - games[name] for name in ("outcome", "second outcome", "venue") if name in games}
    other |= {name: -column for name, column in games.items() if name.startswith("covariate ")}
    return games | {name: np.where(rows, column, games[name]) for name, column in other.items()}


def listed_again(rows: Rows, games: Games, items: Ids) -> Flags:
    """Flag the second row of each game that is in the logs of both its teams."""
    if not rows.roles.mention(["opp"], ["b"]):
        return np.zeros(len(games["a"]), np.bool_)
    if "outcome" not in games and "away" in games:
        # Fixtures and totals have no outcome to match by, but one side's home game is the other's away game.
        games = games | {"venue": np.where(games["neutral"], 0.5, games["away"])}
    shared = ("time", "outcome", "score_a", "score_b", "wins_a", "wins_b", "ties", "venue")
    result = [name for name in shared if name in games]
    mine, theirs = (
        pl.DataFrame({name: each[name] for name in ("a", "b", *result)}).fill_nan(-1)
        for each in (games, turned(games, np.ones(len(games["a"]), np.bool_)))
    )

    def mirrored(*names: str) -> Flags:
        """Each row is matched with one other at most, as two teams may meet twice with one result."""
        own, other = (x.select(*names, nth=pl.int_range(pl.len()).over(names)) for x in (mine, theirs))
        found = own.join(other.with_columns(found=True), on=own.columns, how="left", maintain_order="left")
        return found["found"].is_not_null().to_numpy()

    twice, is_dated = mirrored("a", "b", *result), "time" in games
    only_a, only_b = np.setdiff1d(games["a"], games["b"]), np.setdiff1d(games["b"], games["a"])
    shows_results = is_dated and len(twice) > 9 and np.ptp(games["a"]) and np.ptp(games.get("outcome", 0))
    if shows_results and len(only_a) and len(only_b) and mirrored(*result).mean() > max(0.95, twice.mean()):
        a, b = (quoted(rows.roles.name(role)) for role in "ab")
        raise PrefrankError(
            f"{rows.name} lists each game twice, once for each side, and spells names in two ways: only {a} "
            f"has {items.name_some(only_a)}, and only {b} has {items.name_some(only_b)}. Spell them alike."
        )
    # Without dates, two games of one pair often mirror each other by chance, so every one must.
    between_logs = np.isin(games["b"], games["a"]).sum()
    needed = 0.8 * between_logs if is_dated or "venue" in games else max(between_logs, 10)
    again: Flags = twice & (games["a"] > games["b"]) & (twice.sum() >= needed)
    return again


def one_verdict_each(rows: Rows, games: Games) -> Games:
    """Settle a judge's repeated verdicts on one pair and prompt, as ``duplicates`` says."""
    rule = rows.request.duplicates
    if "user" not in games or "outcome" not in games:
        raise PrefrankError(
            f"{option('duplicates')} settles one judge's repeated verdicts on a pair. In {rows.name} every "
            "row is another game, so leave it out."
        )
    keys: Games = {name: games[name] for name in ("user", "prompt", "category") if name in games}
    keys |= {"low": np.minimum(games["a"], games["b"]), "high": np.maximum(games["a"], games["b"])}
    table = pl.DataFrame(keys | {"time": games.get("time", np.zeros(len(games["a"])))})
    nth, count = table.select(pl.col("time").rank("ordinal").over(*keys), pl.len().over(*keys)).to_numpy().T
    if (nth > 1).any():
        note(f"Merged {counted(int((nth > 1).sum()), 'repeated verdict')}, settled by the {rule}.")
    share = 1 / count if rule == "mean" else nth == (1 if rule == "first" else count)
    return games | {"weight": games.get("weight", 1.0) * share}
