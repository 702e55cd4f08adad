"""A request for recommendations, cut into blocks of users that can be ranked anywhere and in any order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from time import monotonic
from typing import Any, Self

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Words
from prefrank.core.messages import PrefrankError, counted, note, progress, quoted, some_of, warn
from prefrank.core.spelling import option, spelled
from prefrank.evidence import Ids
from prefrank.evidence.ids import as_column
from prefrank.numerics.groups import rows_of_groups
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.ranking.candidates import Candidates, candidate_columns
from prefrank.personal.ranking.history import History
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

    @classmethod
    def of_catalogue(cls, scorer: Scorer, history: History, users: Codes) -> Self:
        """Return the job of ranking the whole catalogue, rated items included."""
        return cls(scorer, history, users, _catalogue(scorer, history), len(history.items), True, "like")

    def query(self, users: Codes) -> Query:
        """Return what the scorer is asked for these users."""
        wanted = self.candidates.flags(users, len(self._items))
        if not self.include_rated:
            position, rows = rows_of_groups(self.history.starts, users)
            wanted[position, self.history.item[rows]] = False
        return Query(users.copy(), wanted, self.top, self.goal, self._item_keys, self._crowd_place)

    def rank(self, users: Codes) -> pl.DataFrame:
        """Return the rows of output for these users."""
        if not len(users):
            return self._rows(users, users, users, np.empty(0))
        query = self.query(users)
        scores = self.scorer.scores(query)
        row, place, item = best_of_each_row(scores, query.wanted, query.crowd_place, self.top)
        return self._rows(users[row], place, item, scores[row, item])

    def blocks(self, users: Codes) -> list[Codes]:
        """Cut these users into the blocks that are scored at once."""
        return [users[span] for span in spans(len(users), self.scorer.block_size(len(self._items)))]

    def stream(self) -> Iterator[pl.DataFrame]:
        """Yield the output block by block, in order of user. There is always at least one table."""
        blocks = self.blocks(self.users) or [self.users]
        forecast, total = _Forecast(len(self.users)), 0
        with progress("Ranking", len(self.users)) as advance:
            for block, rows in zip(blocks, map_blocks(self.rank, blocks), strict=True):
                advance(len(block))
                forecast.advance(len(block))
                total += len(rows)
                yield rows
        if len(self.users) and not total:
            warn(
                "Nothing is left that these users have not judged. To rank it all, pass "
                f"{option('include_rated', True)}."
            )

    def _rows(self, user: Codes, place: Codes, item: Codes, score: Any) -> pl.DataFrame:
        ids = {"user": self.history.users.take(user), "item": self._items.gather(item)}
        return pl.DataFrame(
            {"user": ids["user"], "rank": place.astype(np.int64) + 1, "item": ids["item"], "score": score}
        )

    @cached_property
    def _items(self) -> pl.Series:
        known, unseen = self.history.items, self.candidates.unseen
        same_type = unseen.text.cast(known.values.dtype, strict=False)
        if same_type.cast(pl.String).equals(unseen.text):
            return pl.concat([known.values, same_type], rechunk=True)
        return pl.concat([known.text, unseen.text], rechunk=True)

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
    """Add each item's label to rows of output, if there is a table of ``item, label``."""
    if labels is None:
        return rows
    text = pl.col("item").cast(pl.String)
    return rows.with_columns(
        label=text.replace_strict(labels["item"].cast(pl.String), labels["label"], default=None)
    )


def find_users(history: History, wanted: Iterable[object]) -> Codes:
    """Return the code of each user, all of whom must be known."""
    column = as_column(wanted)
    codes = history.users.find(column)
    if (codes < 0).any():
        strangers = column.filter(codes < 0).unique(maintain_order=True)
        raise PrefrankError(
            f"The evidence has no user {some_of(strangers, len(strangers))}. Check the id, or give a new "
            f"user's evidence with {spelled('--new FILE', 'recommend_new')}."
        )
    return codes


def plan_job(
    scorer: Scorer,
    history: History,
    users: Iterable[object] | None,
    top: object,
    candidates: Any,
    include_rated: bool,
    goal: Goal,
) -> RankingJob:
    """Turn a request in ids into a job in codes, and tell the user what they should know about it."""
    keeps_all = top is None or top == "all"
    if not keeps_all and (not isinstance(top, Integral) or isinstance(top, bool) or int(top) < 1):
        raise PrefrankError(f'top must be a whole number from 1 up, or "all", not {quoted(top)}.')
    if users is None:
        chosen = np.arange(len(history.users), dtype=np.int32)
    else:
        asked = find_users(history, [users] if isinstance(users, str | Real) else users)
        chosen = asked[np.sort(np.unique(asked, return_index=True)[1])]

    if candidates is None:
        lists = _catalogue(scorer, history)
        if len(lists.item) < len(history.items):
            warn(
                f"Only the {len(lists.item):,} most-rated of the {len(history.items):,} items are ranked. "
                "Raise the pool setting, or give candidates, to rank others."
            )
    else:
        owners, items = candidate_columns(candidates)
        lists = Candidates.among(history.items, items)
        if owners is not None:
            owner = find_users(history, owners)
            lists, listed = lists.for_each(owner, len(history.users)), np.isin(chosen, owner)
            if users is not None and not listed.all():
                warn(f"The candidates have no list for {history.users.name_some(chosen[~listed])}.")
            chosen = chosen[listed]

    alone = chosen[scorer.unsupported(chosen) | (np.diff(history.starts)[chosen] == 0)]
    if alone.size:
        warn(
            f"Too little links {counted(len(alone), 'user')} to the others, so their unrated items are in "
            f"the crowd's order: {history.users.name_some(alone)}."
        )
    width = len(history.items) + len(lists.unseen)
    kept = min(int(top), width) if isinstance(top, Integral) else width
    return RankingJob(scorer, history, chosen, lists, kept, include_rated, goal)


def _catalogue(scorer: Scorer, history: History) -> Candidates:
    return Candidates(np.flatnonzero(scorer.catalogue()).astype(np.int32), Ids(history.items.values[:0]))
