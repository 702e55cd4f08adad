"""Which comparisons to collect next."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError, counted, note, progress, some_of
from prefrank.core.spelling import option
from prefrank.evidence import Ids
from prefrank.evidence.ids import as_column
from prefrank.leaderboard.answers.arguments import check_whole, require_intervals
from prefrank.leaderboard.answers.pair_plan import WORKING_SET, Pair, PairPlan
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.numerics.threads import computing

MAX_PAIRS = 10_000


@computing()
def choose_pairs(
    posterior: Posterior | None,
    count: int,
    *,
    top: int | None = None,
    new_items: Iterable[object] = (),
    items: Iterable[object] | None = None,
    judges: Iterable[object] | None = None,
    pending: pl.DataFrame | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Return ``a, b, gain``, and ``judge`` if there are judges. Without a posterior, every item is new.

    ``items`` lists those that may be paired, new or not. ``pending`` has the columns ``a, b, judge`` as text.
    Groups that never met are joined first, no pair repeats while another is left, and no item gets much more
    than its share unless it is far less well known than the others.
    """
    new_items, listed = _listed(new_items), None if items is None else as_column(items)
    if posterior is None and pending is None and listed is None and new_items.is_empty():
        raise PrefrankError(
            f"There is nothing to pair. Give the votes so far, or the entries with {option('items')}."
        )
    check_whole(count, "The number of pairs")
    if count > MAX_PAIRS:
        raise PrefrankError(
            f"A batch is limited to {MAX_PAIRS:,} pairs, not {count:,}. Collect it, refit and ask again."
        )
    if posterior is not None:
        require_intervals(posterior, "Choosing the next pairs")
    waiting = [] if pending is None else [pending["a"], pending["b"]]
    names = _with_new(posterior, new_items, waiting if listed is None else [*waiting, listed])
    plan, (ids, (code,)) = PairPlan(posterior, len(names), seed), Ids.encode(names)
    position = np.append(np.argsort(code), -1)
    if listed is not None:
        wanted = position[np.append(ids.find(listed), ids.find(new_items))]
        plan.interest *= np.isin(np.arange(len(names)), wanted)
    if top is not None:
        check_whole(top, "top")
        plan.focus_on(top)
    if (candidates := int(np.count_nonzero(plan.interest))) < 2:
        raise PrefrankError("Pairs need at least two items. Give more entries.")
    rota = None if judges is None else _Rota(_listed(judges), plan, posterior)
    if pending is not None:
        sides = position[ids.find(pending["a"])], position[ids.find(pending["b"])]
        plan.expect(*sides)
        if rota:
            rota.remember(*sides, pending["judge"], is_load=True)
    plan.max_games = math.ceil(2 * count / candidates) + 1
    picks: list[tuple[int, int, float, int]] = []
    with progress("Choosing pairs", count) as advance:
        while (left := count - len(picks)) and (found := plan.pick(min(left, WORKING_SET // 4))):
            dealt = [(*pick, rota.judge_for(pick[:2]) if rota else 0) for pick in found]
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
    return table.with_columns(judge=rota.names.gather(judge.astype(np.int64))) if rota else table


class _Rota:
    """Gives each pair to a judge who has not seen it: the least busy, then the least familiar."""

    def __init__(self, names: pl.Series, plan: PairPlan, posterior: Posterior | None) -> None:
        self.names = names.unique(maintain_order=True)
        if self.names.is_empty() or self.names.has_nulls() or (self.names.cast(pl.String) == "").any():
            raise PrefrankError("A judge has no name. Give each one a name.")
        self._plan, self._load = plan, [0] * len(self.names)
        self._seen: dict[Pair, set[int]] = defaultdict(set)
        self._views: Counter[Pair] = Counter()
        voters = None if posterior is None else posterior.record.judges
        if posterior and voters and posterior.record.origin.unit in ("game", "vote"):
            if voters.had is None:
                raise PrefrankError(
                    "This model does not hold the pairs that each judge has had, so they could be dealt "
                    "again. Give the file of votes, or fit it again."
                )
            judge, a, b = voters.had
            self.remember(a, b, voters.names.text.gather(judge), is_load=False)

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


def _with_new(posterior: Posterior | None, said: pl.Series, others: list[pl.Series]) -> pl.Series:
    """Return the ids, followed by the new ones: in the same type if they fit it, else all as text."""
    columns = [column for column in (said, *others) if len(column)]
    if len({column.dtype for column in columns}) > 1:
        columns = [column.cast(pl.String) for column in columns]
    new = pl.concat(columns).unique().sort() if columns else said
    if new.has_nulls() or (new.cast(pl.String) == "").any():
        raise PrefrankError("A new item has no name. Give each one a name, or leave it out.")
    if posterior is None:
        return new
    items = posterior.items
    if (present := items.find(said) >= 0).any():
        note(f"Already on the leaderboard, so not new: {some_of(said.filter(present), int(present.sum()))}.")
    new = new.filter(items.find(new) < 0)
    typed = new.cast(items.values.dtype, strict=False)
    if not typed.has_nulls() and (typed.cast(pl.String) == new.cast(pl.String)).all():
        return pl.concat([items.values, typed])
    return pl.concat([items.text, new.cast(pl.String)])
