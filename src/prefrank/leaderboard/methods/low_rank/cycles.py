"""The fitted odds of low-rank, and the triples in which they form a cycle."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from prefrank.core.arrays import Codes, Floats
from prefrank.core.stored import require, seal
from prefrank.evidence import Ids
from prefrank.leaderboard.observations.graph import Graph
from prefrank.leaderboard.posterior.posterior import PairOdds
from prefrank.numerics.links import Link, log_odds
from prefrank.numerics.pair_counts import PairCounts
from prefrank.numerics.skew_factors import gaps_between

_MAX_CYCLES = 10
_MAX_SEARCHED = 300
"""The search is cubic in the items, and this keeps it to 27 million triples."""
_CLEAR_LEAD = 1.645
"""In standard errors: a one-sided test at 5%."""


@dataclass(frozen=True, eq=False)
class FactorOdds(PairOdds, tag="low-rank/odds"):
    """Each item's x, U and V; the strongest cycles, with the games of their least seen pair; the verdict."""

    parameters: Floats
    link: Link
    triples: Codes
    fewest_games: Floats
    finding: str

    def __post_init__(self) -> None:
        seal(self.parameters, "parameters", np.float64, (None, None))
        seal(self.triples, "triples", np.int32, (None, 3), below=self.item_count)
        seal(self.fewest_games, "fewest_games", np.float64, (len(self.triples),))
        require(self.parameters.shape[1] % 2 == 1, "U and V differ in rank")

    @property
    def item_count(self) -> int:
        return len(self.parameters)

    @property
    def verdict(self) -> str:
        return self.finding

    def log_odds(self, a: Codes, b: Codes) -> Floats:
        return log_odds(self.link, gaps_between(self.parameters, a, b))

    def circles(self, items: Ids) -> pl.DataFrame:
        a, b, c = self.triples.T
        names = {"a": items.take(a), "b": items.take(b), "c": items.take(c)}
        leads = {"a_over_b": (a, b), "b_over_c": (b, c), "c_over_a": (c, a)}
        chances = {name: expit(self.log_odds(*sides)) for name, sides in leads.items()}
        return pl.DataFrame(names | chances | {"fewest_games": self.fewest_games})


def strongest_triples(
    parameters: Floats, link: Link, pairs: PairCounts, graph: Graph
) -> tuple[Codes, Floats]:
    """Return the cycles whose weakest lead is largest, and how often the least seen pair of each met.

    Three level items form a cycle by noise alone, so every lead must be clear of its rough error. The
    search is cubic, and so is kept to the items with the longest rows of U and V.
    """
    sizes = np.square(parameters[:, 1:]).sum(axis=1)
    chosen = np.sort(np.argsort(-sizes, kind="stable")[:_MAX_SEARCHED])
    chosen = chosen[graph.group[chosen] >= 0]
    count = len(chosen)
    lead = log_odds(link, gaps_between(parameters, np.repeat(chosen, count), np.tile(chosen, count)))
    lead = lead.reshape(count, count)

    place = np.full(len(parameters), -1)
    place[chosen] = np.arange(count)
    among = (place[pairs.first] >= 0) & (place[pairs.second] >= 0)
    met = np.zeros((count, count))
    met[place[pairs.first[among]], place[pairs.second[among]]] = pairs.games[among]
    met += met.T
    # A game tells about 1/5 of a unit about its log-odds, and an item's games are split over its parameters.
    own = 5 * parameters.shape[1] / graph.games[chosen]
    error = np.maximum(1 / (own[:, None] + own), met / 5) ** -0.5
    lead[(lead <= _CLEAR_LEAD * error) | (graph.group[chosen, None] != graph.group[chosen])] = 0

    found: list[tuple[float, int, int, int]] = []
    for a in range(count):
        # Each cycle is met once, at its first item.
        beaten, beating = a + np.flatnonzero(lead[a, a:]), a + np.flatnonzero(lead[a:, a])
        weakest = np.minimum(
            lead[np.ix_(beaten, beating)], np.minimum.outer(lead[a, beaten], lead[beating, a])
        )
        for cell in np.argsort(-weakest, axis=None, kind="stable")[:_MAX_CYCLES]:
            b, c = divmod(int(cell), len(beating))
            if weakest[b, c] > 0:
                found.append((-weakest[b, c], a, beaten[b], beating[c]))
    triples = np.array([row[1:] for row in sorted(found)[:_MAX_CYCLES]], dtype=np.int64).reshape(-1, 3)
    return chosen[triples].astype(np.int32), met[triples, np.roll(triples, -1, axis=1)].min(axis=1)
