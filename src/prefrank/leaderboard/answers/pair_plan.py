"""The greedy choice of the pairs that would tell us most."""

import numpy as np

from prefrank.core.arrays import Flags, Floats, Offsets
from prefrank.leaderboard.observations.outcomes import game_information
from prefrank.leaderboard.posterior.posterior import Posterior

Pair = tuple[int, int]

WORKING_SET = 400
"""Items that are considered at once. A round number that keeps their dense covariance cheap."""
_MIN_NEWCOMER_VARIANCE = 4.0
"""Without a learnt prior, a newcomer may be as far off as on a widely spread board."""
_MIN_CHANCE_OF_TOP = 0.02
"""A round cut-off, near the chance of an item that is two standard errors short of the top."""
_HIGH_VARIANCE_RATIO = 4.0
"""An item whose variance is this many times the usual may have more than its share of the pairs."""
_JOIN_BONUS, _FAIR_SHARE_BONUS = 4.0, 2.0
"""A pair's own merit is below 1, so joining groups comes first, fair shares second, and merit last."""


class PairPlan:
    """Every item, new ones last, and what the pairs that are picked or pending have done to it.

    ``shrinkage`` is the share of each variance that is left. ``joined`` labels the groups that will have met.
    The ``taken`` pairs are not picked again while another is left, and the ``barred`` ones never are.
    """

    def __init__(self, posterior: Posterior | None, count: int, seed: int) -> None:
        self.random, self.covariance = np.random.default_rng(seed), None
        self.known, self.scores, self.variance = np.zeros(count, np.bool_), np.zeros(count), np.ones(count)
        self.joined = count + np.arange(count)
        if posterior is not None:
            self.covariance = posterior.standings.covariance
            assert self.covariance is not None
            scored, old = posterior.standings.scored, slice(len(posterior.items))
            self.known[old], self.scores[old] = scored, posterior.scores
            floor = _MIN_NEWCOMER_VARIANCE * (not posterior.prior_is_learnt)
            self.variance[:] = max(posterior.newcomer_variance, floor)
            self.variance[self.known] = self.covariance.about(scored / scored.sum())[scored]
            self.joined[self.known] = self.covariance.group[scored]
        self.shrinkage, self.games, self.max_games = np.ones(count), np.zeros(count, dtype=np.int64), 0
        # Equal items would otherwise be paired in the order of the alphabet.
        self.interest = 1 + 1e-6 * self.random.random(count)
        self.taken: set[Pair] = set()
        self.barred: set[Pair] = set()

    def focus_on(self, top: int) -> None:
        """Weigh each item by its chance of being among the ``top`` best, and drop those with next to none."""
        from scipy.special import ndtr

        order = np.argsort(-self.scores, kind="stable")
        if top >= len(order):
            return
        threshold = self.scores[order[top - 1 : top + 1]].mean()
        chance = ndtr((self.scores - threshold) / np.sqrt(self.variance + 1e-300))
        interest = np.where(chance >= _MIN_CHANCE_OF_TOP, chance, 0.0)
        # The last place in the top is settled only against the first one outside, and a newcomer is unknown.
        for kept in (order[: top + 1], ~self.known):
            interest[kept] = np.maximum(chance[kept], _MIN_CHANCE_OF_TOP)
        self.interest *= interest

    def expect(self, a: Offsets, b: Offsets) -> None:
        """Allow for pairs that were handed out and have no result yet."""
        information = np.tile(game_information(self.scores[a] - self.scores[b]), 2)
        self.shrinkage /= 1 + self.variance * np.bincount(np.append(a, b), information, len(self.scores))
        for first, second in zip(a.tolist(), b.tolist(), strict=True):
            self.taken.add((min(first, second), max(first, second)))
            self._join(first, second)

    def pick(self, count: int) -> list[tuple[int, int, float]]:
        """Choose up to this many pairs within one working set, each with its gain p(1 − p)·Var(x_a − x_b).

        The covariance is updated after each pick as if that game had been played, which needs no outcome.
        A pair's merit can only fall, so an item's best is worked out again only when it comes to the top.
        """
        codes = self._working_set()
        matrix, joined = self._covariance_of(codes), self.joined[codes]
        variance, factors = matrix.diagonal().copy(), np.empty((count, len(codes)))
        information = game_information(self.scores[codes, None] - self.scores[codes])
        weight = information * (self.interest[codes, None] + self.interest[codes]) / 2
        allowed = ~(self._flags(self.barred, codes) | np.eye(len(codes), dtype=np.bool_))
        fresh = allowed & ~self._flags(self.taken, codes)
        needy = _HIGH_VARIANCE_RATIO * np.median(
            self.variance[self.known] if self.known.any() else self.variance
        )
        bounds, picks = np.full(len(codes), np.inf), list[tuple[int, int, float]]()

        def row_of(item: int) -> Floats:
            return np.asarray(matrix[item] - factors[: len(picks), item] @ factors[: len(picks)])

        free = (self.games[codes] < self.max_games) | (variance > needy)
        count *= bool(allowed.any())
        while len(picks) < count:
            a = int(bounds.argmax())
            if bounds[a] < 0:
                fresh, bounds[:] = allowed.copy(), np.inf
                continue
            mine = row_of(a)
            gap_variance = np.maximum(variance[a] + variance - 2 * mine, 0)
            merit = weight[a] * gap_variance
            merit = (
                merit / (1 + merit)
                + _JOIN_BONUS * (joined != joined[a])
                + _FAIR_SHARE_BONUS * (free[a] & free)
            )
            b = int(np.where(fresh[a], merit, -1).argmax())
            bounds[a] = merit[b] if fresh[a, b] else -1
            if bounds[a] < max(bounds.max(), 0):
                continue
            gain = information[a, b] * gap_variance[b]
            factors[len(picks)] = (mine - row_of(b)) * np.sqrt(information[a, b] / (1 + gain))
            variance -= factors[len(picks)] ** 2
            first, second = sorted((int(codes[a]), int(codes[b])))
            self._join(first, second)
            self.taken.add((first, second))
            self.games[[first, second]] += 1
            fresh[a, b] = fresh[b, a] = False
            joined, free = self.joined[codes], (self.games[codes] < self.max_games) | (variance > needy)
            picks.append((first, second, float(gain)))
        self.shrinkage[codes] *= np.clip(variance / (matrix.diagonal() + 1e-300), 1e-12, 1)
        return picks

    def _join(self, first: int, second: int) -> None:
        if self.joined[first] != self.joined[second]:
            self.joined[self.joined == self.joined[second]] = self.joined[first]

    def _flags(self, pairs: set[Pair], codes: Offsets) -> Flags:
        position = np.full(len(self.scores), len(codes))
        position[codes] = np.arange(len(codes))
        a, b = position[np.array(list(pairs), dtype=np.int64).reshape(-1, 2).T]
        flags = np.zeros((len(codes) + 1,) * 2, dtype=np.bool_)
        flags[a, b] = flags[b, a] = True
        return flags[:-1, :-1]

    def _working_set(self) -> Offsets:
        """Return an item from each group yet to be joined, the least certain items, and rivals near them."""
        candidates = np.flatnonzero(self.interest)
        if len(candidates) <= WORKING_SET:
            return candidates
        left = self.variance * self.shrinkage
        is_free = (self.games < self.max_games) | (left > _HIGH_VARIANCE_RATIO * np.median(self.variance))
        by_need = candidates[np.argsort(-(self.interest * left * is_free)[candidates], kind="stable")]
        _, first, sizes = np.unique(self.joined[by_need], return_index=True, return_counts=True)
        representatives = by_need[first[np.argsort(-sizes, kind="stable")[: WORKING_SET // 4 + 1]]]
        needy = np.union1d(representatives, by_need[: WORKING_SET // 2])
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
        matrix = np.diag(self.variance[codes])
        if self.covariance is not None:
            matrix[np.ix_(known, known)] = self.covariance.among(codes[known])
        return np.asarray(matrix * np.outer(scale, scale))
