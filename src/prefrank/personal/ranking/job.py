"""A request for recommendations, cut into blocks of users that can be ranked anywhere and in any order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from time import monotonic
from typing import Any, Self

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats, Words
from prefrank.core.messages import counted, note, progress, some_of, warn
from prefrank.core.spelling import option
from prefrank.evidence import Ids
from prefrank.numerics.groups import rows_of_groups
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.ranking.candidates import Candidates
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.merging import joined
from prefrank.personal.ranking.reasons import as_lists, reasons
from prefrank.personal.ranking.scorer import Goal, Query, Scorer
from prefrank.personal.ranking.top_kernels import best_of_each_row

_SECONDS_BEFORE_A_FORECAST = 5
_SECONDS_OF_A_LONG_RUN = 30


@dataclass(frozen=True, eq=False)
class RankingJob:
    """Which users to rank, among which items, and how many to keep."""

    scorer: Scorer
    history: History
    users: Codes
    candidates: Candidates
    top: int
    include_rated: bool
    goal: Goal
    why: bool = False
    strangers: pl.Series | None = None
    """Unknown users, who get the popular list. Their codes follow those of the model's own users."""

    @classmethod
    def of_catalogue(cls, scorer: Scorer, history: History, users: Codes, goal: Goal = "like") -> Self:
        """Return the job of ranking the whole catalogue, rated items included."""
        lists = whole_catalogue(scorer, history)
        return cls(scorer.for_goal(goal), history, users, lists, len(history.items), True, goal)

    def query(self, users: Codes) -> Query:
        """Return what the scorer is asked for these users."""
        wanted = self.candidates.flags(users, len(self._items))
        if not self.include_rated:
            known = np.flatnonzero(users < len(self.history.users))
            position, rows = rows_of_groups(self.history.starts, users[known])
            wanted[known[position], self.history.item[rows]] = False
        return Query(
            users.copy(), wanted, self.top, self.goal, self._item_keys, self._crowd_place, self._popularity
        )

    def rank(self, users: Codes) -> pl.DataFrame:
        """Return the rows of output for these users."""
        if not len(users):
            return self._rows(users, users, users, np.empty(0))
        query = self.query(users)
        scores = self._scores(query)
        row, place, item = best_of_each_row(scores, query.wanted, query.crowd_place, self.top)
        return self._rows(users[row], place, item, scores[row, item])

    def blocks(self, users: Codes) -> list[Codes]:
        """Cut these users into the blocks that are scored at once."""
        return [users[span] for span in spans(len(users), self.scorer.block_size(len(self._items)))]

    def stream(self) -> Iterator[pl.DataFrame]:
        """Yield the output block by block, in order of user. There is always at least one table."""
        blocks = self.blocks(self.users) or [self.users]
        forecast, unserved = _Forecast(len(self.users)), []
        with progress("Ranking", len(self.users)) as advance:
            for block, rows in zip(blocks, map_blocks(self.rank, blocks), strict=True):
                advance(len(block))
                forecast.advance(len(block))
                unserved.append(self.unserved(block, rows))
                yield rows
        self.remark_on(np.concatenate(unserved))

    def remark_on(self, unserved: Codes) -> None:
        """Say which users got no list, once all are ranked."""
        remedy = f"To rank what they have had already, pass {option('include_rated', True)}."
        if not len(self.candidates.item):
            note("There are no candidates, so the lists are empty.")
        elif len(unserved) == len(self.users) > 0:
            warn(f"Nothing is left that these users have not judged. {remedy}")
        elif len(unserved):
            names = some_of(self.user_ids.gather(unserved[:5]), len(unserved))
            note(
                f"Nothing is left for {counted(len(unserved), 'user')}, so they have no list: "
                f"{names}. {remedy}"
            )

    def unserved(self, users: Codes, rows: pl.DataFrame) -> Codes:
        """Return those of these users who have none of these rows of output."""
        if (rows["rank"] == 1).sum() == len(users):
            return users[:0]
        return np.compress(~self.user_ids.gather(users).is_in(rows["user"].implode()).to_numpy(), users)

    def _scores(self, query: Query) -> Floats:
        known = query.users < len(self.history.users)
        if known.all():
            return self.scorer.scores(query)
        scores = np.tile(self._popularity, (len(known), 1))
        if known.any():
            scores[known] = self.scorer.scores(
                replace(query, users=query.users[known], wanted=query.wanted[known])
            )
        return scores

    def _rows(self, user: Codes, place: Codes, item: Codes, score: Any) -> pl.DataFrame:
        ids = {"user": self.user_ids.gather(user), "item": self._items.gather(item)}
        rows = {"user": ids["user"], "rank": place.astype(np.int64) + 1, "item": ids["item"], "score": score}
        if self.why:
            rows["because"] = as_lists(reasons(self.scorer, self.history, user, item, self.goal), self._items)
        return pl.DataFrame(rows)

    @cached_property
    def user_ids(self) -> pl.Series:
        """The id of each code of a user."""
        known = self.history.users.values
        return known if self.strangers is None else joined(known, self.strangers)

    @cached_property
    def _items(self) -> pl.Series:
        return joined(self.history.items.values, self.candidates.unseen.text)

    @cached_property
    def _popularity(self) -> Floats:
        return np.append(self.history.popularity, np.zeros(len(self.candidates.unseen)))

    @cached_property
    def _item_keys(self) -> Words:
        return np.concatenate((self.history.items.keys, self.candidates.unseen.keys))

    @cached_property
    def _crowd_place(self) -> Codes:
        crowd = np.concatenate((self.history.crowd, np.zeros(len(self.candidates.unseen))))
        table = pl.DataFrame({"lag": 0 - crowd, "id": self._items.cast(pl.String)})
        return np.argsort(table.select(pl.arg_sort_by("lag", "id")).to_series().to_numpy()).astype(np.int32)


class _Forecast:
    """Says once how long a long run will take. The clock starts after the first block, which may compile."""

    def __init__(self, users: int) -> None:
        self._left = users
        self._timed = 0
        self._start: float | None = None
        self._told = False

    def advance(self, users: int) -> None:
        self._left -= users
        if self._start is None:
            self._start = monotonic()
            return
        self._timed += users
        elapsed = monotonic() - self._start
        seconds = elapsed / self._timed * self._left
        if not self._told and elapsed > _SECONDS_BEFORE_A_FORECAST and seconds > _SECONDS_OF_A_LONG_RUN:
            self._told = True
            minutes = max(1, round(seconds / 60))
            wait = counted(minutes, "minute") if minutes < 120 else counted(round(minutes / 60), "hour")
            note(f"Ranking the other {counted(self._left, 'user')} is expected to take about {wait}.")


def labelled(rows: pl.DataFrame, labels: pl.DataFrame | None) -> pl.DataFrame:
    """Given ``item, label``, add the label of each listed item, and name the reasons by theirs."""
    if labels is None:
        return rows
    names = labels["item"].cast(pl.String), labels["label"].cast(pl.String)
    shown = pl.col("similar" if "similar" in rows.columns else "item").cast(pl.String)
    rows = rows.with_columns(label=shown.replace_strict(names[0], labels["label"], default=None))
    if "because" not in rows.columns:
        return rows
    own = pl.element().cast(pl.String)
    because = pl.col("because").list.eval(own.replace_strict(*names, default=None).fill_null(own))
    return rows.select(pl.exclude("because"), because)


def whole_catalogue(scorer: Scorer, history: History) -> Candidates:
    """Return the items that are ranked when no candidates are given."""
    return Candidates(np.flatnonzero(scorer.catalogue()).astype(np.int32), Ids(history.items.values[:0]))
