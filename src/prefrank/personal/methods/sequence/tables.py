"""What is counted from a log: each item's totals, the links between items, and their factors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Singles
from prefrank.core.stored import Stored, require, seal
from prefrank.personal.blocks import UserBlocks
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import INTEREST, LATELY, ROWS, Batch
from prefrank.personal.methods.sequence.event_log import EventLog, power_law
from prefrank.personal.methods.sequence.factors import Factors
from prefrank.personal.methods.sequence.links import Links
from prefrank.personal.methods.sequence.passages import Passages


@dataclass(frozen=True, eq=False)
class Tables(Stored, tag="sequence/tables"):
    """The counts are sums over users, to which rows can be ``added`` at any time.

    ``half_lives`` are in days, and empty without a clock. ``even_share`` is one over the items of the fit.
    One plus the product of a user's features with ``peers`` is how much more users like them take an item.
    """

    types: tuple[str, ...]
    half_lives: tuple[float, ...]
    now: float
    even_share: float
    totals: Floats
    successors: Links
    neighbours: Links
    basket_links: Links | None
    factors: Factors
    passages: Passages
    peers: Singles

    def __post_init__(self) -> None:
        seal(self.totals, "totals", np.float64, (None, LATELY + len(self.half_lives)))
        seal(self.peers, "peers", np.float32, (len(self), None))
        sizes = *map(len, self.links), len(self.factors.vectors), self.passages.item_count
        require(set(sizes) == {len(self)} and (self.totals >= 0).all(), "the tables differ")
        require(len(self.half_lives) in (0, len(constants.CLOCK_SHARES)), "the half-lives differ in number")
        require(
            min((self.even_share, *self.half_lives)) > 0 and np.isfinite(self.now), "a scale is not positive"
        )

    @classmethod
    def started(
        cls,
        sample: EventLog,
        features: Floats,
        types: tuple[str, ...],
        half_lives: tuple[float, ...],
        seed: int,
    ) -> Self:
        """Return tables without counts, and with what is taken from a sample of the users."""
        count = sample.item_count
        totals, none = np.zeros((count, LATELY + len(half_lives))), Links.none(count)
        links = none, none, None if sample.basket is None else none
        sampled = Factors.guessed(sample, seed), Passages.of(sample), peers_of(sample, features)
        return cls(types, half_lives, float(sample.time.min(initial=0)), 1 / count, totals, *links, *sampled)

    def __len__(self) -> int:
        return len(self.totals)

    @property
    def links(self) -> tuple[Links, Links, Links]:
        """The successors, the neighbours, and the links within baskets, for which the neighbours stand in."""
        return self.successors, self.neighbours, self.basket_links or self.neighbours

    def added(self, batches: UserBlocks, now: float) -> Self:
        """Return the tables with the new rows of some batches counted too, as they stand at a later time."""
        now, totals = max(now, self.now), self.totals.copy()
        totals[:, LATELY:] *= np.exp2((self.now - now) / np.array(self.half_lives))
        totals += batches.total(Batch.totals, now, self.half_lives)
        events, (ahead, around) = totals[:, INTEREST] + constants.ADDED_EVENTS, link_curves()
        in_baskets = self.basket_links
        return replace(
            self,
            now=now,
            totals=totals,
            successors=self.successors.added(batches, ahead, False, events),
            neighbours=self.neighbours.added(batches, around, True, events),
            basket_links=in_baskets
            and in_baskets.added(batches.mapped(Batch.by_basket), around, True, events),
            factors=self.factors.added(batches, self.totals[:, ROWS], totals[:, ROWS]),
        )

    def with_items(self, position: Codes, item_count: int) -> Self:
        """Return the tables over more items, with ours at ``position``."""
        if item_count == len(self):
            return self
        totals = np.zeros((item_count, self.totals.shape[1]))
        peers = np.zeros((item_count, self.peers.shape[1]), dtype=np.float32)
        totals[position], peers[position] = self.totals, self.peers
        names = "successors", "neighbours", "basket_links", "factors", "passages"
        parts = {n: part.with_items(position, item_count) for n in names if (part := getattr(self, n))}
        return replace(self, totals=totals, peers=peers, **parts)


def link_curves() -> tuple[Floats, Floats]:
    """Return the weights of a successor and of a neighbour by their distance."""
    return power_law(1, constants.SUCCESSOR_REACH), power_law(
        constants.NEIGHBOUR_POWER, constants.NEIGHBOUR_REACH
    )


def peers_of(log: EventLog, features: Floats) -> Singles:
    """Regress each item's share of a user's interest on the user's features."""
    size = np.bincount(log.user, log.interest, len(features))
    weight = np.sqrt(size) / max(np.sqrt(size).mean(), 1e-9)
    shares = log.interest * (weight / np.maximum(size, 1e-9))[log.user]
    matrix = csr_array((shares, log.item, log.starts), shape=(log.user_count, log.item_count)).T
    mean = matrix.sum(axis=1) / len(features)
    gram = features.T @ (weight[:, None] * features) + constants.PEER_RIDGE * np.eye(features.shape[1])
    slopes = np.linalg.solve(gram, (matrix @ features - np.outer(mean, weight @ features)).T).T
    return np.ascontiguousarray(
        slopes / (mean + constants.ADDED_EVENTS / max(size.sum(), 1))[:, None], np.float32
    )
