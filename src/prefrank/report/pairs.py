"""What a leaderboard predicts for pairs of items, beside what happened."""

from typing import Any

import numpy as np
import polars as pl

from prefrank.leaderboard.board import Leaderboard

MAX_PAIRS = 4_000
_GRID_ITEMS = 10
_BINS = 10

Row = dict[str, Any]


def met_pairs(board: Leaderboard) -> pl.DataFrame:
    """Return the pairs that met, most games first, each with the item that the model favours as ``a``."""
    pairs = board.head_to_head().with_columns(pl.col("a", "b").cast(pl.String))
    games = pl.col("games")
    swapped = pl.col("expected") < games / 2
    return pairs.select(
        a=pl.when(swapped).then("b").otherwise("a"),
        b=pl.when(swapped).then("a").otherwise("b"),
        games=games,
        predicted=(swapped - pl.col("expected") / games).abs(),
        observed=(swapped - pl.col("wins") / games).abs(),
    ).sort("games", descending=True, maintain_order=True)


def pair_rows(pairs: pl.DataFrame) -> list[Row]:
    """Return the most played pairs, with each one's miss in binomial standard errors."""
    chance = pl.col("predicted")
    error = ((chance * (1 - chance)).clip(1e-4) / pl.col("games")).sqrt()
    return pairs.head(MAX_PAIRS).with_columns(surprise=(pl.col("observed") - chance).abs() / error).to_dicts()


def leaders_grid(board: Leaderboard, table: pl.DataFrame, pairs: pl.DataFrame) -> list[Row]:
    """Return a row of cells for each leading item. A cell is None where the model holds no chance."""
    leading = table.drop_nulls("score").head(_GRID_ITEMS)
    group = dict(zip(leading["item"].cast(pl.String), leading["group"], strict=True))
    leaders, met = list(group), {}
    for a, b, games, predicted, observed in pairs.filter(
        pl.col("a").is_in(leaders), pl.col("b").is_in(leaders)
    ).rows():
        met[a, b], met[b, a] = (predicted, observed, games), (1 - predicted, 1 - observed, games)

    def cell(a: str, b: str) -> Row | None:
        if a == b or group[a] != group[b]:
            return None
        predicted, observed, games = met.get((a, b), (None, None, 0))
        if predicted is None or board.posterior.timeline is not None:
            predicted = board.probability(a, b)
        return {"predicted": predicted, "observed": observed, "games": games}

    return [{"name": a, "cells": [cell(a, b) for b in leaders]} for a in leaders]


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
