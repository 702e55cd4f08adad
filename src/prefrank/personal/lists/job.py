"""A request for recommendations, cut into blocks of users that can be ranked anywhere and in any order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from time import monotonic
from typing import Self

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import counted, note, progress, some_of, warn
from prefrank.core.spelling import option
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.contenders import Rules, Scores
from prefrank.personal.history import Catalogue, History
from prefrank.personal.lists.reasons import as_lists, reasons
from prefrank.personal.lists.top import TopLists, top_lists
from prefrank.personal.merging import joined
from prefrank.personal.scorer import Goal, Query, Scorer

_SECONDS_BEFORE_A_FORECAST = 5
_SECONDS_OF_A_LONG_RUN = 30


@dataclass(frozen=True, eq=False)
class RankingJob:
    """Which users to rank, under which rules, and how many items to keep."""

    scorer: Scorer
    history: History
    users: Codes
    rules: Rules
    catalogue: Catalogue
    top: int
    goal: Goal
    why: bool = False
    unknown_users: pl.Series | None = None
    """They get the popular list, and their codes follow those of the model's own users."""

    @classmethod
    def of_everything(cls, scorer: Scorer, history: History, users: Codes, goal: Goal = "like") -> Self:
        """Return the job of ranking the scorer's whole pool, the users' own items included."""
        catalogue = history.crowd.catalogue
        rules = Rules(scorer.pool(), catalogue.place)
        return cls(scorer.for_goal(goal), history, users, rules, catalogue, len(catalogue), goal)

    def with_unknown_users(self, ids: pl.Series) -> Self:
        """Give names to the codes that lie past the model's own users."""
        return replace(self, unknown_users=ids) if len(ids) else self

    def query(self, users: Codes, top: int | None = None) -> Query:
        """Return what the scorer is asked for these users."""
        return Query(users.copy(), self.rules, self.catalogue, top or self.top, self.goal)

    def lists(self, users: Codes) -> TopLists:
        """Return the lists of these users, as arrays."""
        is_known = users < len(self.history.users)
        personal = top_lists(self._personal_scores, users[is_known], self.rules, self.top)
        if is_known.all():
            return personal
        popular = top_lists(self._popular_scores, users[~is_known], self.rules, self.top)
        return TopLists.interleaved(
            (np.flatnonzero(is_known), personal), (np.flatnonzero(~is_known), popular)
        )

    def table(self, users: Codes) -> pl.DataFrame:
        """Return the rows of output for these users."""
        lists, ids = self.lists(users), self.catalogue.ids
        user, item = users[lists.row], lists.item
        rows = {"user": self.user_ids.gather(user), "rank": lists.place + 1, "item": ids.gather(item)}
        table = pl.DataFrame(rows | {"score": lists.score})
        if not self.why:
            return table
        return table.with_columns(
            because=as_lists(reasons(self.scorer, self.history, user, item, self.goal), ids)
        )

    def blocks(self, users: Codes) -> list[Codes]:
        """Cut these users into the blocks that are scored at once. There is always at least one."""
        return [users[span] for span in spans(len(users), self.block_size)] or [users]

    @property
    def block_size(self) -> int:
        """How many users are scored at once."""
        return self.scorer.block_size(self.query(self.users[:0]))

    @property
    def hides_own_items(self) -> bool:
        """Whether the lists leave out what their users have had already."""
        return any(sets is self.history.hidden for sets in self.rules.banned)

    def stream(self) -> Iterator[pl.DataFrame]:
        """Yield the output block by block, in order of user."""
        blocks, forecast, unserved = self.blocks(self.users), _Forecast(len(self.users)), []
        with progress("Ranking", len(self.users)) as advance:
            for block, rows in zip(blocks, map_blocks(self.table, blocks), strict=True):
                advance(len(block))
                forecast.advance(len(block))
                unserved.append(self.unserved(block, rows))
                yield rows
        self.remark_on(np.concatenate(unserved))

    def remark_on(self, unserved: Codes) -> None:
        """Say which users got no list, once all are ranked."""
        remedy = f" To rank what they have had already, pass {option('include_rated', True)}."
        remedy *= self.hides_own_items
        if not self.rules.allowed.any():
            note("No item is a candidate and passes the rules, so the lists are empty.")
        elif len(unserved) == len(self.users) > 0:
            warn(f"Nothing is left that these users have not judged.{remedy}")
        elif len(unserved):
            names = some_of(self.user_ids.gather(unserved[:5]), len(unserved))
            note(
                f"Nothing is left for {counted(len(unserved), 'user')}, so they have no list: "
                f"{names}.{remedy}"
            )

    def unserved(self, users: Codes, rows: pl.DataFrame) -> Codes:
        """Return those of these users who have none of these rows of output."""
        if (rows["rank"] == 1).sum() == len(users):
            return users[:0]
        return np.compress(~self.user_ids.gather(users).is_in(rows["user"].implode()).to_numpy(), users)

    @cached_property
    def user_ids(self) -> pl.Series:
        """The id of each code of a user."""
        known = self.history.users.values
        return known if self.unknown_users is None else joined(known, self.unknown_users)

    def _personal_scores(self, users: Codes, depth: int) -> Scores:
        return self.scorer.contenders(self.query(users, depth))

    def _popular_scores(self, users: Codes, depth: int) -> Scores:
        return Scores(np.tile(self.catalogue.popularity, (len(users), 1)), self.rules.wanted(users))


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
