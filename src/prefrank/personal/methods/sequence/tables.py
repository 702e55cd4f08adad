"""What is counted from a log, once: links between items, their factors, and their popularity."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats, Singles
from prefrank.core.stored import Stored, require, seal
from prefrank.personal.methods.sequence.constants import Constants, power_law
from prefrank.personal.methods.sequence.factors import Factors
from prefrank.personal.methods.sequence.links import Links
from prefrank.personal.timeline import Timeline


@dataclass(frozen=True)
class Timing(Stored, tag="sequence/timing"):
    """Whether any user has two moments, whether times compare between users, and whether items return."""

    ordered: bool
    clock: bool
    repeats: bool


@dataclass(frozen=True, eq=False)
class Tables(Stored, tag="sequence/tables"):
    """``item_terms`` say how popular each item is and was, and ``repeat_odds`` how often it is taken again.

    One plus the product of a user's features with ``peers`` is how much more users like them take an item.
    """

    timing: Timing
    successors: Links
    neighbours: Links
    companions: Links
    order_factors: Factors | None
    user_factors: Factors
    broad_factors: Factors
    item_terms: Floats
    repeat_odds: Floats
    peers: Singles | None

    def __post_init__(self) -> None:
        count = len(self)
        factors = self.user_factors, self.broad_factors, self.order_factors or self.user_factors
        require(
            {len(self.neighbours), len(self.companions), *(len(part.given) for part in factors)} == {count},
            "the tables differ",
        )
        require(self.timing.ordered == (self.order_factors is not None), "the factors of order are missing")
        seal(self.item_terms, "item terms", np.float64, (count, None))
        seal(self.repeat_odds, "repeat odds", np.float64, (count,))
        if self.peers is not None:
            seal(self.peers, "peers", np.float32, (count, None))

    def __len__(self) -> int:
        return len(self.successors)

    @classmethod
    def counted(
        cls, log: Timeline, timing: Timing, user_features: Floats | None, constants: Constants, seed: int
    ) -> Self:
        """Count everything."""
        reaches = constants.successor_reach, constants.neighbour_reach
        successors = Links.counted(log, power_law(1, reaches[0]), False, constants)
        neighbours = Links.counted(log, power_law(constants.neighbour_power, reaches[1]), True, constants)
        rows, repeats = (
            np.bincount(item, minlength=log.item_count) for item in (log.item, log.repeated_items)
        )
        return cls(
            timing,
            successors,
            neighbours,
            Links.counted(log, power_law(0, constants.companion_reach), True, constants),
            Factors.of_order(log, successors, neighbours, constants, seed) if timing.ordered else None,
            *Factors.of_users(log, constants, seed),
            _item_terms(log, timing.clock, constants),
            np.log((repeats + 1) / (rows - repeats + constants.damping)),
            None if user_features is None else _peers(log, user_features, constants),
        )


def _item_terms(log: Timeline, clock: bool, constants: Constants) -> Floats:
    """Return the log of each item's rows and of their interest, and then its trend for each half-life."""
    rows, interest = (np.bincount(log.item, weight, log.item_count) for weight in (None, log.interest))
    terms = [np.log1p(rows), np.log1p(interest)]
    if clock:
        _, moment, sizes = np.unique(log.time, return_inverse=True, return_counts=True)
        share_later = (1 - (np.cumsum(sizes) - sizes / 2) / len(log))[moment]
        for share in constants.clock_shares:
            lately = np.bincount(log.item, log.interest * np.exp2(-share_later / share), log.item_count)
            terms.append(np.log1p(lately) - np.log1p(interest * lately.sum() / max(interest.sum(), 1)))
    return np.column_stack(terms)


def _peers(log: Timeline, features: Floats, constants: Constants) -> Singles:
    """Regress each item's share of a user's interest on the user's features."""
    size = np.bincount(log.user, log.interest, len(features))
    weight = np.sqrt(size) / max(np.sqrt(size).mean(), 1e-9)
    shares = log.interest * (weight / np.maximum(size, 1e-9))[log.user]
    matrix = csr_array((shares, (log.item, log.user)), shape=log.shape[::-1])
    mean = matrix.sum(axis=1) / len(features)
    gram = features.T @ (weight[:, None] * features) + constants.peer_ridge * np.eye(features.shape[1])
    slopes = np.linalg.solve(gram, (matrix @ features - np.outer(mean, weight @ features)).T).T
    return np.ascontiguousarray(slopes / (mean + constants.damping / max(size.sum(), 1))[:, None], np.float32)
