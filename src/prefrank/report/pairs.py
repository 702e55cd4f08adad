"""What a leaderboard predicts for pairs of items, beside what happened."""

from typing import Any

import numpy as np
import polars as pl

from prefrank.leaderboard.board import Leaderboard

MOST_PAIRS = 4_000
_GRID_ITEMS = 10
_BINS = 10

Row = dict[str, Any]


def met_pairs(board: Leaderboard) -> pl.DataFrame:
    """Return the pairs that met, most games first, each with the item that the model favours as ``a``."""
    pairs = board._pairs
    swapped = pairs.expected < pairs.games / 2
    return pl.DataFrame(
        {
            "a": np.where(swapped, pairs.b, pairs.a),
            "b": np.where(swapped, pairs.a, pairs.b),
            "games": pairs.games,
            "predicted": np.abs(swapped - pairs.expected / pairs.games),
            "observed": np.abs(swapped - pairs.wins / pairs.games),
        }
    ).sort("games", descending=True, maintain_order=True)


def pair_rows(board: Leaderboard, pairs: pl.DataFrame) -> list[Row]:
    """Name the most played pairs, and measure each one's miss in binomial standard errors."""
    pairs, names, chance = pairs.head(MOST_PAIRS), board._items.text, pl.col("predicted")
    error = ((chance * (1 - chance)).clip(1e-4) / pl.col("games")).sqrt()
    return pairs.with_columns(
        a=names.gather(pairs["a"]),
        b=names.gather(pairs["b"]),
        surprise=(pl.col("observed") - chance).abs() / error,
    ).to_dicts()


def leaders_grid(board: Leaderboard, pairs: pl.DataFrame) -> list[Row]:
    """Return a row of cells for each leading item. A cell is None where the model holds no chance."""
    leaders = [int(code) for code in board._order[:_GRID_ITEMS] if board._group[code] >= 0]
    met = {}
    for a, b, games, predicted, observed in pairs.filter(
        pl.col("a").is_in(leaders), pl.col("b").is_in(leaders)
    ).rows():
        met[a, b], met[b, a] = (predicted, observed, games), (1 - predicted, 1 - observed, games)

    def cell(a: int, b: int) -> Row | None:
        if a == b or board._group[a] != board._group[b]:
            return None
        chance = board._effects.chances(board._log_odds(*np.array([[a], [b]], dtype=np.int32)))[0][0]
        return dict(zip(("predicted", "observed", "games"), met.get((a, b), (chance, None, 0)), strict=True))

    return [{"name": board._items.text[a], "cells": [cell(a, b) for b in leaders]} for a in leaders]


def calibration(pairs: pl.DataFrame) -> list[Row]:
    """Pool the pairs into bands of the favourite's predicted chance."""
    band = np.clip(((pairs["predicted"].to_numpy() - 0.5) * 2 * _BINS).astype(np.int64), 0, _BINS - 1)
    weight = pairs["games"].to_numpy()
    games = np.bincount(band, weight)
    predicted, observed = (np.bincount(band, weight * pairs[x].to_numpy()) for x in ("predicted", "observed"))
    return [
        {
            "band": f"{50 + 50 * number // _BINS}–{50 + 50 * (number + 1) // _BINS}%",
            "games": games[number],
            "predicted": predicted[number] / games[number],
            "observed": observed[number] / games[number],
            "size": (games[number] / games.max()) ** 0.5,
        }
        for number in np.flatnonzero(games)
    ]
