"""Judging personal methods by each user's held-out ratings or choices."""

import numpy as np
from scipy.special import ndtr

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evaluation.holdout import Holdout, accuracy, too_little
from prefrank.evaluation.metrics import list_metrics, order_metrics
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.scoring import as_recommended, top_lists
from prefrank.evidence import Comparisons, Rankings, Ratings
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.numerics.groups import group_starts
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.item_mean import ItemMean, ItemMeanScorer
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.ranker import Ranker

_MOST_STARS = 5


class RatingHoldout(Holdout):
    """Measures the order of each user's held-out items and, if asked, their list from the whole catalogue."""

    def __init__(self, whole: Ratings, train: Ratings, test: Ratings, protocol: Protocol) -> None:
        test = test.subset(np.diff(train.starts)[test.user] > 0)
        width, k, top = len(whole.items), protocol.k, protocol.top
        cells = [part.user.astype(np.int64) * width + part.item for part in (whole, test)]
        standing = ndtr(whole.normal_scores()[np.searchsorted(cells[0], cells[1])])
        in_stars = whole.value.min() >= 0 and whole.value.max() <= _MOST_STARS
        self._train, self._test, self._protocol = train, test, protocol
        self._gain = 2 ** (test.value if in_stars else _MOST_STARS * standing) - 1
        self._hit = standing >= 0.5 if protocol.liked is None else test.value >= protocol.liked
        self._hits = test.subset(self._hit)
        if protocol.liked is not None and not self._hit.any() and len(test):
            raise PrefrankError(
                f"No held-out rating reaches {protocol.liked:g}; the highest is {test.value.max():g}. "
                f"Lower {option('liked')}."
            )

        ordered, with_hits = int((test.level_counts > 1).sum()), int((np.diff(self._hits.starts) > 0).sum())
        judged = ordered if top is None else with_hits
        if not judged:
            if top is None and whole.level_counts.max() < 2:
                raise PrefrankError(
                    "No user gave two different ratings, so there is no order to judge. "
                    f"To judge which items they pick up, use {option('goal', 'next')}."
                )
            wanted = "two different held-out ratings" if top is None else "a held-out hit"
            raise too_little(f"no user has both a rating to fit and {wanted}")
        self.counts = {"users": judged, "left_out": len(whole.users) - judged}

        self.metrics = {}
        if top is not None:
            self.metrics |= {
                f"top{top}_ndcg": f"NDCG of the top {top} of the unrated items, with hits as gains.",
                f"top{top}_recall": f"Share of a user's held-out hits that are in their top {top}.",
                f"top{top}_coverage": f"Share of the catalogue that is in somebody's top {top}.",
            }
        if ordered:
            self.metrics |= {
                "tau": "Kendall's tau-b between a user's held-out ratings and the order found for them.",
                "rho": "Spearman's rho between the same.",
                f"ndcg@{k}": f"NDCG of the first {k} of a user's held-out items.",
                f"precision@{k}": f"Share of hits among the first {k} of a user's held-out items.",
            }
        hit = (
            "in the upper half of its user's" if protocol.liked is None else f"of {protocol.liked:g} or more"
        )
        gain = "the rating" if in_stars else "5 times the rating's quantile among its user's"
        lacking = "no two held-out ratings that differ" if top is None else "no held-out hit"
        self.remarks = (
            f"Metrics are means over users, leaving out those with nothing to fit or {lacking}. "
            f"A hit is a rating {hit}. On held-out items NDCG's gain is 2^r − 1, where r is {gain}."
        )
        if top is not None:
            self.remarks += f' The lists are for the goal "{protocol.goal}".'

    def measure(self, method: Method) -> dict[str, float]:
        test, protocol, ranker = self._test, self._protocol, self._fit(method)
        by_user: dict[str, Floats] = {}
        coverage = {}
        if protocol.top is not None:
            goal = protocol.goal if protocol.goal in ranker.method.goals else "like"
            user, place, item = top_lists(ranker, self._hits.starts, protocol.top, goal)
            by_user |= list_metrics(self._hits, user, place, item, protocol.top)
            coverage = {f"top{protocol.top}_coverage": len(np.unique(item)) / len(test.items)}
        if "tau" in self.metrics:
            scores = as_recommended(ranker, test.starts, test.item)
            by_user |= order_metrics(
                test, scores, gain=self._gain, hit=self._hit, k=protocol.k, seed=protocol.seed
            )
        return {name: float(values.mean()) for name, values in by_user.items()} | coverage

    def _fit(self, method: Method) -> Ranker:
        if isinstance(method, PersonalMethod):
            return method.fit(self._train)
        assert isinstance(method, LeaderboardMethod)
        same_for_all = ItemMeanScorer(len(self._train.users), method.fit(self._train)._scores, 0.0)
        return Ranker(ItemMean(), same_for_all, History.of(self._train))


class ChoiceHoldout(Holdout):
    """Measures how often a user's held-out choice between two items is predicted."""

    def __init__(self, train: Comparisons | Rankings, test: Comparisons | Rankings) -> None:
        games = test.as_comparisons() if isinstance(test, Rankings) else test
        assert games.user is not None
        assert train.user is not None
        fitted = train.user[train.orders.user] if isinstance(train, Rankings) else train.user
        keep = np.isin(games.user, fitted) & (games.outcome != 0.5)
        if not keep.any():
            raise too_little("no user has both a choice to fit and a held-out one that is not a tie")
        self._train, self._games, self._user = train, games.subset(keep), games.user[keep].astype(np.int64)
        judged = len(np.unique(self._user))
        self.counts = {"users": judged, "left_out": len(games.users or ()) - judged}
        self.metrics = {"accuracy": "Share of the held-out choices that were predicted. A coin scores 0.5."}
        self.remarks = (
            "Ties are not judged, and a user is left out who has nothing to fit or no held-out choice. "
            "A leaderboard method pools all users."
        )

    def measure(self, method: Method) -> dict[str, float]:
        games = self._games
        if isinstance(method, LeaderboardMethod):
            return {"accuracy": accuracy(games, (method.fit(self._train)._chances(games) - 0.5).round(9))}
        assert isinstance(method, PersonalMethod)
        width = len(games.items)
        cells, sides = np.unique(self._user * width + np.stack((games.a, games.b)), return_inverse=True)
        starts, item = group_starts(cells // width, len(games.users or ())), (cells % width).astype(np.int32)
        first, second = as_recommended(method.fit(self._train), starts, item)[sides.reshape(2, -1)]
        return {"accuracy": accuracy(games, first - second)}
