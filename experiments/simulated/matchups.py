"""Games drawn from a known matrix of log-odds: the simulation of Massimino and Davenport, and cycles."""

import numpy as np
from scipy.special import expit

from prefrank.core.arrays import Floats
from prefrank.evidence import Comparisons, Ids


def evenly_spaced(item_count: int, budget: float) -> Floats:
    """Return the scores of the paper's section 5: evenly spaced from 0, and summing to ``budget`` (ρ)."""
    return np.linspace(0, 2 * budget / item_count, item_count)


def gaps_of(scores: Floats) -> Floats:
    """Return the matrix M = r·eᵀ − e·rᵀ."""
    return scores[:, None] - scores


def with_cycle(log_odds: Floats, cycle: tuple[int, ...], strength: float) -> Floats:
    """Add ``strength`` to the log-odds of each item over the next, and of the last over the first."""
    added = np.zeros_like(log_odds)
    added[cycle, np.roll(cycle, -1)] = strength
    return log_odds + added - added.T


def distinct_matchups(log_odds: Floats, share: float, random: np.random.Generator) -> Comparisons:
    """Play a random ``share`` of the pairs, once each."""
    games = np.zeros(len(log_odds) * (len(log_odds) - 1) // 2)
    games[random.choice(len(games), size=round(share * len(games)), replace=False)] = 1
    return _played(log_odds, games, random)


def random_matchups(log_odds: Floats, games: int, random: np.random.Generator) -> Comparisons:
    """Play ``games`` games between pairs drawn uniformly, with replacement."""
    pairs = len(log_odds) * (len(log_odds) - 1) // 2
    return _played(log_odds, random.multinomial(games, np.full(pairs, 1 / pairs)).astype(np.float64), random)


def _played(log_odds: Floats, games: Floats, random: np.random.Generator) -> Comparisons:
    first, second = np.triu_indices(len(log_odds), 1)
    wins = random.binomial(games.astype(np.int64), expit(log_odds[first, second]))
    return Comparisons.from_codes(
        Ids.numbered(len(log_odds), "item"),
        np.tile(first, 2),
        np.tile(second, 2),
        np.repeat([1.0, 0.0], len(first)),
        weight=np.append(wins, games - wins),
    )
