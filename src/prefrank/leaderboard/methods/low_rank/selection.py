"""Choose the rank and penalty of the skew term by cross-validation, and measure what the term gains."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import Advance
from prefrank.numerics.links import Link, losses_of
from prefrank.numerics.pair_counts import PairCounts
from prefrank.numerics.skew_factors import PRIOR_PRECISION, SkewFit, SkewProblem, gaps_between

FOLDS = 5
"""The conventional number."""
RANKS = (1, 2, 4, 8, 16)
_MAX_PENALTIES = 14
_PENALTY_RATIO = 0.6
"""Together these reach down to about a thousandth of the penalty at which the term vanishes."""
_SEARCH_TOLERANCE = 1e-2
_FINAL_TOLERANCE = 1e-5
"""In standard errors. The many fits of the search only have to be compared, so they can be rough."""
_START_SIZE = 0.5
"""A round length for the first columns of U and V. Zero would be a stationary point."""


@dataclass(frozen=True, eq=False)
class PooledGames:
    """Row r is ``weight[r]`` games of ``pairs``' pair ``pair[r]``, each won by ``share[r]``."""

    pairs: PairCounts
    pair: Offsets
    share: Floats
    weight: Floats
    cluster: Codes | None


@dataclass(frozen=True)
class RankTrial:
    """A setting, the nats of log-loss that it saves over x alone on all held-out games, and their error."""

    rank: int
    penalty: float
    gain: float
    error: float
    second_penalty: float | None = None
    """If set, a second fit follows, in which each item has its own multiple of this penalty."""


class SkewSearch:
    """Every game is held out once. The games of a cluster are held out together.

    ``precision`` is the ridge on x in a fit to all the games. A fold always has the usual prior, since it
    may lack an item's only loss.
    """

    def __init__(self, games: PooledGames, link: Link, precision: float, seed: int) -> None:
        self._games, self._link = games, link
        self._random = np.random.default_rng(seed)
        self._whole = SkewProblem(games.pairs, link, precision)
        self.plain = self._whole.fit(np.zeros((games.pairs.item_count, 1)), 1.0, _FINAL_TOLERANCE)
        """The fit of x alone to all the games."""
        self._held = list(self._deal())
        self._problems, self._plains = [], []
        for rows, weight in self._held:
            kept = games.weight.copy()
            kept[rows] -= weight
            problem = SkewProblem(games.pairs.recounted(games.pair, games.share, kept), link, PRIOR_PRECISION)
            self._problems.append(problem)
            self._plains.append(problem.fit(self.plain.parameters, 1.0, _SEARCH_TOLERANCE).parameters)

    def best(
        self, rank: int | Literal["auto"], penalty: float | Literal["auto"], advance: Advance
    ) -> RankTrial:
        """Double the rank for as long as that helps. A setting that is given is not searched."""
        most = max(1, (self._games.pairs.item_count - 1) // 2)
        ranks = sorted({min(option, most) for option in RANKS}) if rank == "auto" else [rank]
        best = self._best_of_rank(ranks[0], penalty)
        advance(1)
        for option in ranks[1:]:
            if best.gain <= 0:
                break
            trial = self._best_of_rank(option, penalty)
            advance(1)
            if trial.gain <= best.gain + 1:
                break
            best = trial
        return best

    def refit(self, trial: RankTrial) -> SkewFit:
        """Fit all the games."""
        start, _ = self._start(self._whole, self.plain.parameters, trial.rank)
        fit = self._whole.fit(start, trial.penalty, _FINAL_TOLERANCE)
        if trial.second_penalty is None:
            return fit
        penalties = trial.second_penalty * _focus(fit.parameters)
        return self._whole.fit(fit.parameters, penalties, _FINAL_TOLERANCE)

    def _start(self, problem: SkewProblem, plain: Floats, rank: int) -> tuple[Floats, float]:
        planes, highest_penalty = problem.steepest_planes(plain, rank, self._random)
        return np.hstack((plain, _START_SIZE * planes)), highest_penalty

    def _best_of_rank(self, rank: int, penalty: float | Literal["auto"]) -> RankTrial:
        # Each fold starts from its own residuals: a start from all the games would leak the held-out ones.
        begun = [self._start(*fold, rank) for fold in zip(self._problems, self._plains, strict=True)]
        starts, highest = [start for start, _ in begun], [value for _, value in begun]
        even = [1.0] * FOLDS
        if penalty != "auto":
            return RankTrial(rank, *self._walk(starts, even, [penalty])[0])
        falling = _PENALTY_RATIO ** np.arange(_MAX_PENALTIES)
        found, fits = self._walk(starts, even, max(float(np.mean(highest)), 1e-3) * falling[1:])
        first = RankTrial(rank, *found)
        if first.gain <= 0:
            return first
        (second, gain, error), _ = self._walk(fits, [_focus(fit) for fit in fits], first.penalty * falling)
        return RankTrial(rank, first.penalty, gain, error, second) if gain > first.gain + 1 else first

    def _walk(
        self, starts: Sequence[Floats], shares: Sequence[float | Floats], penalties: Iterable[float]
    ) -> tuple[tuple[float, float, float], Sequence[Floats]]:
        """Lower the penalty until the loss rises. Return the best, its gain and error, and its fits."""
        best, fits = (0.0, -np.inf, 0.0), starts
        for penalty in penalties:
            tried = []
            for problem, start, fit, share in zip(self._problems, starts, fits, shares, strict=True):
                # Zero is a stationary point, so a column that an earlier penalty killed needs a new start.
                warm = np.where(np.linalg.norm(fit, axis=0) < 0.1, start, fit)
                tried.append(problem.fit(warm, penalty * share, _SEARCH_TOLERANCE).parameters)
            gain, error = self._gain(tried)
            if gain <= best[1] + 0.1:
                break
            best, fits = (float(penalty), gain, error), tried
        return best, fits

    def _gain(self, fits: list[Floats]) -> tuple[float, float]:
        games = self._games
        gain = variance = 0.0
        for (rows, weight), plain, fit in zip(self._held, self._plains, fits, strict=True):
            pair, share = games.pair[rows], games.share[rows]
            gaps = (gaps_between(x, games.pairs.first, games.pairs.second)[pair] for x in (plain, fit))
            before, after = (losses_of(self._link, gap, share, 1 - share) for gap in gaps)
            saved = before - after
            gain += float(weight @ saved)
            # Squares about zero, not about the mean, so that a few clusters can never look conclusive.
            if games.cluster is None:
                variance += float(weight @ saved**2)
            else:
                variance += np.square(np.bincount(games.cluster[rows], weight * saved)).sum()
        return gain, float(np.sqrt(variance))

    def _deal(self) -> Iterator[tuple[Offsets, Floats]]:
        """Yield each fold's rows and their weights. A row of many games is dealt out game by game."""
        weight, cluster = self._games.weight, self._games.cluster
        dealt = np.zeros((len(weight), FOLDS))
        if cluster is None:
            whole = np.floor(np.minimum(weight, 2.0**53))
            dealt += self._random.multinomial(whole.astype(np.int64), np.full(FOLDS, 1 / FOLDS))
            fold, rest = self._random.integers(FOLDS, size=len(weight)), weight - whole
        else:
            names, number = np.unique(cluster, return_inverse=True)
            fold, rest = (self._random.permutation(len(names)) % FOLDS)[number], weight
        dealt[np.arange(len(weight)), fold] += rest
        for column in dealt.T:
            rows = np.flatnonzero(column)
            yield rows, column[rows]


def _focus(parameters: Floats) -> Floats:
    """Return each item's multiple of the penalty: about 1 where its rows are long, and up to 100 where short.

    One ridge for all must either blunt a cycle among a few items, or fit noise among the rest.
    """
    sizes = np.square(parameters[:, 1:]).sum(axis=1) + 1e-12
    multiples: Floats = 1 / (np.minimum(sizes * sizes.sum() / (sizes @ sizes), 1) ** 2 + 0.01)
    return multiples
