"""Which comparisons to collect next."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags, Floats, Offsets
from prefrank.core.messages import PrefrankError, note, progress, quoted, some_of
from prefrank.evidence import Ids
from prefrank.evidence.ids import as_column
from prefrank.leaderboard.inference.covariance import Covariance

MOST_PAIRS = 10_000
_WORKING_SET = 400
_UNKNOWN_VARIANCE = 4.0
_SLIGHT_CHANCE = 0.02


def next_pairs(
    items: Ids,
    scores: Floats,
    ranked: Flags,
    covariance: Covariance,
    count: int,
    top: int | None,
    new_items: Iterable[object],
) -> pl.DataFrame:
    """Pick, one by one, the pair with the largest gain p(1 − p)·Var(x_a − x_b).

    The covariance is updated after each pick as if that game had been played, which needs no outcome.
    Groups that never met are joined first, no pair repeats while another is left, and no item gets much
    more than its share. A large board is worked through a few hundred uncertain items at a time.
    """
    _check_whole(count, "The number of pairs", MOST_PAIRS)
    names = _with_new(items, new_items)
    plan = _Plan.start(scores, ranked, covariance, len(names))
    if top is not None:
        _check_whole(top, "top", None)
        plan.focus_on(top)
    candidates = int(np.count_nonzero(plan.interest))
    plan.most_games = math.ceil(2 * count / candidates) + 1
    picks: list[tuple[int, int, float]] = []
    with progress("Choosing pairs", count) as advance:
        while (left := count - len(picks)) > 0:
            found = plan.pick(left if candidates <= _WORKING_SET else min(left, _WORKING_SET // 4))
            picks += found
            advance(len(found))
    if (apart := len(np.unique(plan.joined[plan.interest > 0]))) > 1:
        note(f"These pairs leave {apart:,} groups that never met. Ask for {apart - 1:,} more to join them.")
    a, b, gain = map(list, zip(*picks, strict=True))
    return pl.DataFrame({"a": names.gather(a), "b": names.gather(b), "gain": gain})


@dataclass(eq=False)
class _Plan:
    """Every item, new ones last, and what the pairs picked so far have done to it."""

    covariance: Covariance
    known: Flags
    scores: Floats
    variance: Floats
    interest: Floats
    joined: Offsets
    shrinkage: Floats
    games: Offsets
    picked: set[tuple[int, int]]
    most_games: int = 0

    @classmethod
    def start(cls, scores: Floats, ranked: Flags, covariance: Covariance, count: int) -> "_Plan":
        added = (0, count - len(scores))
        known = np.pad(ranked, added)
        variance = np.pad(covariance.about(ranked / ranked.sum()), added)
        return cls(
            covariance,
            known,
            scores=np.pad(scores, added),
            variance=np.where(known, variance, _UNKNOWN_VARIANCE),
            interest=np.ones(count),
            joined=np.where(known, np.pad(covariance.group, added), count + np.arange(count)),
            shrinkage=np.ones(count),
            games=np.zeros(count, dtype=np.int64),
            picked=set(),
        )

    def focus_on(self, top: int) -> None:
        """Weigh each item by its chance of being among the ``top`` best, and drop those with next to none."""
        from scipy.special import ndtr

        order = np.argsort(-self.scores, kind="stable")
        if top >= len(order):
            return
        threshold = self.scores[order[top - 1 : top + 1]].mean()
        chance = ndtr((self.scores - threshold) / np.sqrt(self.variance + 1e-300))
        self.interest = np.where(chance >= _SLIGHT_CHANCE, chance, 0.0)
        # The last place in the top is settled only against the first one outside, and a newcomer is unknown.
        for kept in (order[: top + 1], ~self.known):
            self.interest[kept] = np.maximum(chance[kept], _SLIGHT_CHANCE)

    def pick(self, count: int) -> list[tuple[int, int, float]]:
        """Choose this many pairs within one working set."""
        codes = self._working_set()
        matrix, joined = self._covariance_of(codes), self.joined[codes]
        before = matrix.diagonal().copy()
        odds = np.exp(-np.abs(self.scores[codes, None] - self.scores[codes]))
        information = odds / (1 + odds) ** 2
        weight = information * (self.interest[codes, None] + self.interest[codes]) / 2
        distinct = np.triu(np.ones(matrix.shape, dtype=np.bool_), 1)
        fresh = distinct.copy()
        position = {code: place for place, code in enumerate(codes.tolist())}
        for a, b in self.picked:
            if a in position and b in position:
                fresh[position[a], position[b]] = False

        picks = []
        for _ in range(count):
            if not fresh.any():
                fresh = distinct.copy()
            allowed, free = fresh, self.games[codes] < self.most_games
            for wish in (joined[:, None] != joined, free[:, None] & free):
                if (narrower := allowed & wish).any():
                    allowed = narrower
            gap_variance = np.maximum(matrix.diagonal()[:, None] + matrix.diagonal() - 2 * matrix, 0)
            a, b = divmod(int(np.argmax(np.where(allowed, weight * gap_variance, -1))), len(codes))
            gain = information[a, b] * gap_variance[a, b]
            column = matrix[a] - matrix[b]
            matrix -= np.outer(column, column * (information[a, b] / (1 + gain)))
            if joined[a] != joined[b]:
                self.joined[self.joined == joined[b]] = joined[a]
                joined = self.joined[codes]
            fresh[a, b] = False
            self.games[codes[[a, b]]] += 1
            self.picked.add((int(codes[a]), int(codes[b])))
            picks.append((int(codes[a]), int(codes[b]), float(gain)))
        self.shrinkage[codes] *= np.clip(matrix.diagonal() / (before + 1e-300), 1e-12, 1)
        return picks

    def _working_set(self) -> Offsets:
        """Return an item from each group yet to be joined, the least certain items, and rivals near them."""
        candidates = np.flatnonzero(self.interest)
        if len(candidates) <= _WORKING_SET:
            return candidates
        need = (self.interest * self.variance * self.shrinkage * (self.games < self.most_games))[candidates]
        by_need = candidates[np.argsort(-need, kind="stable")]
        _, first, sizes = np.unique(self.joined[by_need], return_index=True, return_counts=True)
        envoys = by_need[first[np.argsort(-sizes, kind="stable")[: _WORKING_SET // 4 + 1]]]
        needy = np.union1d(envoys, by_need[: _WORKING_SET // 2])
        settled = np.setdiff1d(candidates[self.known[candidates]], needy, assume_unique=True)
        if not settled.size:
            return needy
        settled = settled[np.argsort(self.scores[settled], kind="stable")]
        # Each takes a rival of its own, so that many newcomers at one score do not all get the same one.
        places = np.searchsorted(self.scores[settled], np.sort(self.scores[needy]))[::2]
        steps = np.arange(len(places))
        places = np.minimum(np.maximum.accumulate(places - steps), len(settled) - len(places)) + steps
        return np.union1d(needy, settled[np.maximum(places, 0)])

    def _covariance_of(self, codes: Offsets) -> Floats:
        known, scale = self.known[codes], np.sqrt(self.shrinkage[codes])
        matrix = np.diag(np.full(len(codes), _UNKNOWN_VARIANCE))
        matrix[np.ix_(known, known)] = self.covariance.among(codes[known])
        return np.asarray(matrix * np.outer(scale, scale))


def _with_new(items: Ids, new_items: Iterable[object]) -> pl.Series:
    """Return the ids, followed by the new ones: in the same type if they fit it, else all as text."""
    new = as_column([new_items] if isinstance(new_items, str) else new_items)
    if new.is_empty():
        return items.values
    if new.has_nulls() or (new.cast(pl.String) == "").any():
        raise PrefrankError("A new item has no name. Give each one a name, or leave it out.")
    new = new.unique().sort()
    present = items.find(new) >= 0
    if present.any():
        note(f"Already on the leaderboard, so not new: {some_of(new.filter(present), int(present.sum()))}.")
    new = new.filter(~present)
    typed = new.cast(items.values.dtype, strict=False)
    if not typed.has_nulls() and (typed.cast(pl.String) == new.cast(pl.String)).all():
        return pl.concat([items.values, typed])
    return pl.concat([items.text, new.cast(pl.String)])


def _check_whole(value: object, what: str, most: int | None) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise PrefrankError(f"{what} must be a whole number of at least 1, not {quoted(value)}.")
    if most is not None and int(value) > most:
        raise PrefrankError(
            f"A batch is limited to {most:,} pairs, not {int(value):,}. Collect it, refit and ask again."
        )
