"""What every ranker keeps of its evidence: who has met which items, and the crowd's order."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.stored import Stored, seal, seal_starts
from prefrank.evidence import Comparisons, Ids, Ratings
from prefrank.numerics.groups import group_starts


@dataclass(frozen=True, eq=False)
class History(Stored, tag="history"):
    """User ``u`` has rated or compared the items ``item[starts[u]:starts[u + 1]]``, in rising order.

    ``crowd`` is each item's mean normal score or, from comparisons, its share of wins less a half.
    """

    users: Ids
    items: Ids
    starts: Offsets
    item: Codes
    crowd: Floats

    def __post_init__(self) -> None:
        seal(self.item, "item", np.int32, (None,), below=len(self.items))
        seal_starts(self.starts, "starts", len(self.users), len(self.item))
        seal(self.crowd, "crowd", np.float64, (len(self.items),))

    @classmethod
    def of(cls, evidence: Ratings | Comparisons) -> Self:
        """Summarise evidence that names its users."""
        count = len(evidence.items)
        if isinstance(evidence, Ratings):
            users, starts, item = evidence.users, evidence.starts, evidence.item
            totals = np.bincount(item, evidence.normal_scores(), count)
            crowd = totals / np.maximum(np.bincount(item, minlength=count), 1)
        else:
            assert evidence.users is not None
            assert evidence.user is not None
            users, row = evidence.users, evidence.user.astype(np.int64) * count
            user, met = np.divmod(np.union1d(row + evidence.a, row + evidence.b), count)
            starts, item = group_starts(user, len(users)), met.astype(np.int32)
            wins, games = wins_and_games(evidence)
            crowd = (wins - games / 2) / np.where(games > 0, games, 1)
        # Means that are equal in exact arithmetic must be equal here too, so that the id decides.
        return cls(users, evidence.items, starts, item, np.round(crowd, 12))


def wins_and_games(games: Comparisons) -> tuple[Floats, Floats]:
    """Return each item's wins, a tie being half of one, and its games."""
    sides, weight = np.concatenate((games.a, games.b)), np.tile(games.weight, 2)
    share = np.concatenate((games.outcome, 1 - games.outcome))
    wins, played = (np.bincount(sides, amount, len(games.items)) for amount in (weight * share, weight))
    return wins.astype(np.float64), played.astype(np.float64)
