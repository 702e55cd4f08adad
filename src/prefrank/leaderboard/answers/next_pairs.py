"""Which comparisons to collect next."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError, counted, note, progress, some_of
from prefrank.evidence import Ids
from prefrank.evidence.ids import as_column
from prefrank.leaderboard.answers.arguments import check_whole, require_intervals
from prefrank.leaderboard.answers.pair_plan import WORKING_SET, PairPlan
from prefrank.leaderboard.posterior.posterior import Posterior, Standings

MAX_PAIRS = 10_000
_MIN_NEWCOMER_VARIANCE = 4.0
"""Without a learnt prior, a newcomer may be as far off as on a widely spread board."""

Pair = tuple[int, int]


def choose_pairs(
    posterior: Posterior | None,
    count: int,
    *,
    top: int | None = None,
    new_items: Iterable[object] = (),
    only: Iterable[object] | None = None,
    judges: Iterable[object] | None = None,
    pending: pl.DataFrame | None = None,
    judged: pl.DataFrame | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Return ``a, b, gain``, and ``judge`` if there are judges. Without a posterior, every item is new.

    ``only`` lists the items that may be paired, new or not. ``pending`` and ``judged`` have the columns
    ``a, b, judge`` as text. Groups that never met are joined first, no pair repeats while another is left,
    and no item gets much more than its share unless it is far less well known than the others.
    """
    check_whole(count, "The number of pairs")
    if count > MAX_PAIRS:
        raise PrefrankError(
            f"A batch is limited to {MAX_PAIRS:,} pairs, not {count:,}. Collect it, refit and ask again."
        )
    standings, newcomer_variance = None, 1.0
    if posterior is not None:
        require_intervals(posterior, "Choosing the next pairs")
        standings = posterior.standings
        newcomer_variance = max(
            posterior.newcomer_variance, _MIN_NEWCOMER_VARIANCE * (not posterior.prior_is_learnt)
        )
    new_items = _listed(new_items)
    listed = None if only is None else as_column(only)
    waiting = [] if pending is None else [pending["a"], pending["b"]]
    names = _with_new(standings, new_items, [*waiting, *([] if listed is None else [listed])])
    plan = _plan(standings, newcomer_variance, len(names), seed)
    ids, (code,) = Ids.encode(names)
    position = np.append(np.argsort(code), -1)

    def pairs_in(table: pl.DataFrame) -> tuple[Offsets, Offsets]:
        return position[ids.find(table["a"])], position[ids.find(table["b"])]

    if listed is not None:
        plan.interest *= np.isin(
            np.arange(len(names)), position[np.append(ids.find(listed), ids.find(new_items))]
        )
    if top is not None:
        check_whole(top, "top")
        plan.focus_on(top)
    if (candidates := int(np.count_nonzero(plan.interest))) < 2:
        raise PrefrankError("Pairs need at least two items. Give more entries.")
    if pending is not None:
        plan.expect(*pairs_in(pending))
    dealer = None if judges is None else _Dealer(_listed(judges), plan)
    for table in (pending, judged):
        if dealer and table is not None:
            dealer.remember(*pairs_in(table), table["judge"], is_load=table is pending)
    plan.max_games = math.ceil(2 * count / candidates) + 1
    picks: list[tuple[int, int, float, int]] = []
    with progress("Choosing pairs", count) as advance:
        while (left := count - len(picks)) and (found := plan.pick(min(left, WORKING_SET // 4))):
            dealt = [(*pick, dealer.judge_for(pick[:2]) if dealer else 0) for pick in found]
            picks += [pick for pick in dealt if pick[3] >= 0]
            advance(len(found))
    if len(picks) < count:
        note(f"These judges have only {counted(len(picks), 'pair')} left that they have not seen.")
    if (apart := len(np.unique(plan.joined[plan.interest > 0]))) > 1:
        note(f"These pairs leave {apart:,} groups that never met. Ask for {apart - 1:,} more to join them.")
    a, b, gain, judge = np.array(picks).reshape(-1, 4).T
    # Judges favour one side, so which item is shown first is left to chance.
    a, b = np.where(plan.random.random(len(a)) < 0.5, (a, b), (b, a)).astype(np.int64)
    table = pl.DataFrame({"a": names.gather(a), "b": names.gather(b), "gain": gain})
    return table.with_columns(judge=dealer.names.gather(judge.astype(np.int64))) if dealer else table


def _plan(standings: Standings | None, newcomer_variance: float, count: int, seed: int) -> PairPlan:
    random, apart = np.random.default_rng(seed), count + np.arange(count)
    if standings is None or standings.covariance is None:
        return PairPlan(
            None, np.zeros(count, np.bool_), np.zeros(count), np.full(count, newcomer_variance), apart, random
        )
    covariance, added = standings.covariance, (0, count - len(standings.scores))
    known = np.pad(standings.scored, added)
    variance = np.pad(covariance.about(standings.scored / standings.scored.sum()), added)
    joined = np.where(known, np.pad(covariance.group, added), apart)
    return PairPlan(
        covariance,
        known,
        np.pad(standings.scores, added),
        np.where(known, variance, newcomer_variance),
        joined,
        random,
    )


class _Dealer:
    """Gives each pair to a judge who has not seen it: the least busy, then the least familiar."""

    def __init__(self, names: pl.Series, plan: PairPlan) -> None:
        self.names = names.unique(maintain_order=True)
        if self.names.is_empty() or self.names.has_nulls() or (self.names.cast(pl.String) == "").any():
            raise PrefrankError("A judge has no name. Give each one a name.")
        self._plan, self._load = plan, [0] * len(self.names)
        self._seen: dict[Pair, set[int]] = defaultdict(set)
        self._views: Counter[Pair] = Counter()

    def remember(self, a: Offsets, b: Offsets, judges: pl.Series, *, is_load: bool) -> None:
        number = {name: at for at, name in enumerate(self.names.cast(pl.String))}
        for first, second, name in zip(a.tolist(), b.tolist(), judges, strict=True):
            if name in number and min(first, second) >= 0:
                self._give((min(first, second), max(first, second)), number[name], is_load)

    def judge_for(self, pair: Pair) -> int:
        able = [judge for judge in range(len(self.names)) if judge not in self._seen[pair]]
        judge = min(
            able, key=lambda j: (self._load[j], self._views[j, pair[0]] + self._views[j, pair[1]]), default=-1
        )
        if able:
            self._give(pair, judge, True)
        return judge

    def _give(self, pair: Pair, judge: int, is_load: bool) -> None:
        self._seen[pair].add(judge)
        self._views.update((judge, item) for item in pair)
        self._load[judge] += is_load
        if len(self._seen[pair]) == len(self.names):
            self._plan.barred.add(pair)


def _listed(values: Iterable[object]) -> pl.Series:
    return as_column([values] if isinstance(values, str) else values)


def _with_new(standings: Standings | None, new_items: Iterable[object], others: list[pl.Series]) -> pl.Series:
    """Return the ids, followed by the new ones: in the same type if they fit it, else all as text."""
    said = _listed(new_items)
    columns = [column for column in (said, *others) if len(column)]
    if len({column.dtype for column in columns}) > 1:
        columns = [column.cast(pl.String) for column in columns]
    new = pl.concat(columns).unique().sort() if columns else said
    if new.has_nulls() or (new.cast(pl.String) == "").any():
        raise PrefrankError("A new item has no name. Give each one a name, or leave it out.")
    if standings is None:
        return new
    items = standings.items
    if (present := items.find(said) >= 0).any():
        note(f"Already on the leaderboard, so not new: {some_of(said.filter(present), int(present.sum()))}.")
    new = new.filter(items.find(new) < 0)
    typed = new.cast(items.values.dtype, strict=False)
    if not typed.has_nulls() and (typed.cast(pl.String) == new.cast(pl.String)).all():
        return pl.concat([items.values, typed])
    return pl.concat([items.text, new.cast(pl.String)])
