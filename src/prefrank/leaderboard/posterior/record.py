"""What the evidence showed apart from any model: who played how much, when, and with what results."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Choices, Comparisons, Evidence, Ratings
from prefrank.evidence.origin import Origin, origin_of
from prefrank.leaderboard.observations.graph import Graph, Remark
from prefrank.leaderboard.observations.lists import counts_of, orders_of
from prefrank.leaderboard.posterior.judges import Judges
from prefrank.leaderboard.posterior.pair_totals import PairTotals

_RECENT_COLUMNS = "a", "b", "outcome", "weight", "time", "score_a", "score_b"
_MAX_RECENT_ROWS = 20_000
"""Far more than a season of any league, and under a megabyte in a saved model."""


@dataclass(frozen=True, eq=False)
class Record(Stored, tag="record"):
    """The arrays have an entry for each item. ``group`` is -1 for an item that has no score.

    ``recent`` holds every game from the day ``recent_since`` on or, without that, all of them.
    """

    games: Floats
    group: Codes
    remarks: NDArray[np.int8]
    pairs: PairTotals
    origin: Origin = field(default_factory=Origin)
    last_played: Floats | None = None
    judges: Judges | None = None
    mean_marks: Floats | None = None
    marks_are_passes: bool = False
    recent: Comparisons | None = None
    recent_since: float | None = None
    is_of_choices: bool = False

    def __post_init__(self) -> None:
        seal(self.games, "games", np.float64, (None,))
        count = len(self.games)
        seal(self.group, "group", np.int32, (count,))
        seal(self.remarks, "remarks", np.int8, (count,), below=len(Remark))
        require(not count or (self.group.min() >= -1 and 0 <= self.group.max() < count), "no such group")
        require((self.pairs.b < count).all(), "a pair is out of range")
        if self.last_played is not None:
            seal(self.last_played, "last_played", np.float64, (count,))
        if self.mean_marks is not None:
            seal(self.mean_marks, "mean_marks", np.float64, (count,), finite=False)
        if self.judges is not None and self.judges.had is not None:
            require((self.judges.had[1:] < count).all(), "no such item")

    def has_every_game_since(self, day: float) -> bool:
        """Say whether ``recent`` goes back as far as this."""
        return self.recent is not None and (self.recent_since is None or self.recent_since <= day)


def record_of(evidence: Evidence, graph: Graph, pairs: PairTotals, judges: Judges | None) -> Record:
    """Return the record of some evidence."""
    more: dict[str, Any] = _marks(evidence) | {"is_of_choices": evidence.kind == "choices"}
    if isinstance(evidence, Comparisons) and evidence.users is None:
        more = latest_games(evidence, None)
    origin, last_played = origin_of(evidence), _last_played(evidence)
    return Record(graph.games, graph.group, graph.remarks, pairs, origin, last_played, judges, **more)


def latest_games(games: Comparisons, since: float | None) -> dict[str, Any]:
    """Return a record's ``recent`` and ``recent_since``: as many whole days as are worth keeping."""
    if len(games) > _MAX_RECENT_ROWS:
        if games.time is None:
            return {}
        since = float(np.floor(np.partition(games.time, -_MAX_RECENT_ROWS)[-_MAX_RECENT_ROWS]) + 1)
        games = games.subset(games.time >= since)
    kept = {name: getattr(games, name) for name in ("items", *_RECENT_COLUMNS)}
    return {"recent": Comparisons(covariates=np.empty((len(games), 0)), **kept), "recent_since": since}


def games_of_both(earlier: Comparisons, later: Comparisons) -> Comparisons:
    """Return the sides, results, times and scores of two lots of dated games."""
    items = earlier.items.union(later.items)

    def column(games: Comparisons, name: str) -> Any:
        if (values := getattr(games, name)) is None:
            return np.full(len(games), np.nan)
        return items.find(games.items.values)[values] if name in ("a", "b") else values

    both: dict[str, Any] = {
        name: np.append(column(earlier, name), column(later, name)) for name in _RECENT_COLUMNS
    }
    return replace(earlier, items=items, covariates=np.empty((len(both["a"]), 0)), **both)


def score_differences(games: Comparisons) -> Floats:
    """Return side a's score less side b's, which is NaN where they are not known."""
    if games.score_a is None or games.score_b is None:
        return np.full(len(games), np.nan)
    return games.score_a - games.score_b


def _marks(evidence: Evidence) -> dict[str, Any]:
    better = "higher" if isinstance(evidence, Ratings) else getattr(evidence, "better_marks", None)
    if better is None or getattr(evidence, "roster", None) is not None:
        return {}
    orders = orders_of(evidence)
    marks = orders.value if better == "higher" else -orders.value
    weight = counts_of(evidence)[orders.user]
    total = np.bincount(orders.item, weight, len(orders.items))
    means = np.bincount(orders.item, weight * marks, len(total)) / np.where(total > 0, total, np.nan)
    return {"mean_marks": means, "marks_are_passes": bool(((marks == 0) | (marks == 1)).all())}


def _last_played(evidence: Evidence) -> Floats | None:
    if isinstance(evidence, Choices):
        return None
    rows = evidence if isinstance(evidence, Comparisons) else orders_of(evidence)
    if rows.time is None:
        return None
    last = np.full(len(rows.items), rows.time.min())
    for side in (rows.a, rows.b) if isinstance(rows, Comparisons) else (rows.item,):
        np.maximum.at(last, side, rows.time)
    if (roster := getattr(evidence, "roster", None)) is None:
        return last
    of_players = np.full(len(roster.players), rows.time.min())
    np.maximum.at(of_players, roster.member, np.repeat(last, np.diff(roster.starts)))
    return of_players
