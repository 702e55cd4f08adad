"""EASE, the baseline for personal lists that ignore order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from scipy.linalg.lapack import spotrf, spotri
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Singles
from prefrank.core.messages import PrefrankError, note
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import set_to
from prefrank.core.stored import require, seal
from prefrank.evidence import Events, Rankings, Ratings
from prefrank.numerics.groups import rows_of_groups
from prefrank.numerics.threads import spans
from prefrank.personal.event_types import roles_of_rows
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.popular import check_liked
from prefrank.personal.popularity import damped, liked_amounts
from prefrank.personal.scorer import Goal, Query, Scorer

# The penalty is chosen on a sample this large, which takes about a second. Of equals, the first wins.
_ITEMS_TO_CHOOSE_BY = 1500
_USERS_TO_CHOOSE_BY = 2000
_PENALTIES = (300.0, 100.0, 1000.0, 30.0, 3000.0, 10.0, 10_000.0)
_MIN_HELD_OUT = 50
_TOP = 10


@documented
@dataclass(frozen=True, kw_only=True)
class EASE(PersonalMethod):
    """A ridge regression of each item on all the others (Steck 2019). It ignores times.

    X is 1 where a user took or liked an item, and a little more for a large count. The method minimises
    ‖X − XB‖² + λ‖B‖² over B with a zero diagonal, and a user's scores are their row of XB. Time is cubic and
    memory quadratic in the ``pool``; items outside it come last.
    """

    name = "ease"
    takes = (Events, Ratings, Rankings)
    honours = frozenset({"judges", "weights", "event types"})
    goals = ("like", "next")
    explains, admits_items, needs_order = True, True, False
    grid: ClassVar = {"penalty": (30.0, 150.0, 700.0, 3000.0)}

    penalty: Literal["auto"] | float = setting(
        "auto",
        "λ. auto: whatever best finds held-out rows among the most popular items.",
        at_least=0.01,
        at_most=1e9,
    )
    liked: float | None = setting(None, "The lowest rating that counts. none: each user's upper half.")
    pool: int = setting(15_000, "Most popular items that are regressed.", at_least=1, at_most=30_000)

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        check_liked(self.liked, evidence)
        taken = _taken(evidence, self.liked)
        counts = np.bincount(taken.indices, minlength=taken.shape[1])
        by_count = np.argsort(-counts, kind="stable")[: max(1, np.count_nonzero(counts))].astype(np.int32)
        if len(by_count) > self.pool:
            note(
                f"ease uses the {self.pool:,} most popular of {len(by_count):,} items; "
                "the pool setting changes that."
            )
        pool = np.sort(by_count[: self.pool])
        penalty = self.penalty
        if penalty == "auto":
            penalty = _best_penalty(
                taken[:, by_count[:_ITEMS_TO_CHOOSE_BY]], np.random.default_rng(self.seed)
            )
        return EaseScorer(pool, _weights(_gram(taken[:, pool]), penalty), evidence, self.liked)


def _taken(evidence: Events | Ratings, liked: float | None) -> csr_array:
    if isinstance(evidence, Events):
        count = evidence.weight * ~roles_of_rows(evidence).is_against
    else:
        count = liked_amounts(evidence, liked)
    keep, shape = count > 0, (len(evidence.users), len(evidence.items))
    matrix = csr_array((count[keep], (evidence.user[keep], evidence.item[keep])), shape)
    matrix.data = damped(matrix.data).astype(np.float32)
    return matrix


def _gram(taken: csr_array) -> Singles:
    by_item, gram = csr_array(taken.T), np.empty((taken.shape[1],) * 2, dtype=np.float32)
    for rows in spans(len(gram), 512):
        gram[rows] = (by_item[rows] @ taken).toarray()
    return gram


def _weights(gram: Singles, penalty: float) -> Singles:
    """Return B, in the memory of XᵀX."""
    gram[np.diag_indices(len(gram))] += np.float32(penalty)
    factor, failed = spotrf(gram.T, overwrite_a=True, clean=True)
    if failed:
        raise PrefrankError(
            f"ease cannot be solved with so small a penalty. Raise it, as with {set_to('penalty', 500)}."
        )
    inverse: Singles = spotri(factor, overwrite_c=True)[0].T
    for rows in spans(len(inverse), 512):
        inverse[rows, rows.stop :] = inverse[rows.stop :, rows].T
        inverse[rows, rows] += np.tril(inverse[rows, rows], -1).T
    inverse /= -np.diag(inverse).copy()
    np.fill_diagonal(inverse, 0)
    return inverse


def _best_penalty(taken: csr_array, rng: np.random.Generator) -> float:
    """Hold out a fifth of some users' items, and return the penalty whose top lists find most of them."""
    users = np.flatnonzero(rng.random(taken.shape[0]) * taken.shape[0] < _USERS_TO_CHOOSE_BY)
    rows, rest = rows_of_groups(taken.indptr.astype(np.int64), users)[1], taken.copy()
    rest.data[rows] *= rng.random(len(rows)) > 0.2
    rest.eliminate_zeros()
    own, held = rest[users].toarray(), (taken - rest)[users].toarray() > 0
    if held.sum() < _MIN_HELD_OUT:
        return _PENALTIES[0]
    gram, share = _gram(rest), held / np.clip(held.sum(axis=1, keepdims=True), 1, _TOP)

    def found(penalty: float) -> float:
        scores = np.where(own > 0, -np.inf, own @ _weights(gram.copy(), penalty))
        best = np.argpartition(-scores, min(_TOP, len(gram)) - 1, axis=1)[:, :_TOP]
        return float(np.take_along_axis(share, best, axis=1).sum())

    return max(_PENALTIES, key=found)


@dataclass(frozen=True, eq=False)
class EaseScorer(Scorer, tag="ease/scorer"):
    """``weights`` has a row and a column for each of the ``regressed`` items."""

    regressed: Codes
    weights: Singles
    asking: Events | Ratings
    liked: float | None

    def __post_init__(self) -> None:
        seal(self.regressed, "regressed", np.int32, (None,), below=len(self.asking.items))
        require(len(self.regressed) > 0, "the pool is empty")
        # A matrix that is already read-only was checked, and to do so for each visitor would be slow.
        seal(
            self.weights,
            "weights",
            np.float32,
            (len(self.regressed),) * 2,
            finite=self.weights.flags.writeable,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.asking.users), len(self.asking.items)

    def scores(self, query: Query) -> Floats:
        scores, own = np.zeros(query.wanted.shape), self._taken[query.users]
        of_pool = own @ self.weights
        # A score of 0 would put an item that nobody took, or that everybody disliked, above some that sell.
        scores[:] = np.minimum(of_pool.min(axis=1, keepdims=True), 0)
        scores[:, self.regressed] = of_pool
        scores[np.diff(own.indptr) == 0] = query.catalogue.popularity
        return scores

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        return replace(self, asking=evidence)

    def with_items(self, evidence: ByUser, position: Codes, features: Encoded | None) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        return replace(self, regressed=position[self.regressed], asking=evidence)

    def contributions(self, user: int, items: Codes, goal: Goal, history: History) -> tuple[Codes, Floats]:
        own, at = (
            self._taken[[user]].indices,
            np.searchsorted(self.regressed, items).clip(max=len(self.regressed) - 1),
        )
        return self.regressed[own], self.weights[np.ix_(own, at)].astype(np.float64) * (
            self.regressed[at] == items
        )

    @cached_property
    def _taken(self) -> csr_array:
        return _taken(self.asking, self.liked)[:, self.regressed].sorted_indices()
