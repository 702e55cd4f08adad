"""Judging personal methods by each user's held-out ratings, events or choices."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from prefrank.core.arrays import Flags, Floats
from prefrank.core.messages import PrefrankError, counted
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evaluation.holdout import Holdout, Measures, accuracy, cells_of, rightness, too_little
from prefrank.evaluation.metrics import list_metrics, order_metrics
from prefrank.evaluation.paired import PairedSample
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.scoring import OtherLists, as_recommended, heads_of, top_lists
from prefrank.evidence import Comparisons, Events, Evidence, Rankings, Ratings
from prefrank.leaderboard.answers.forecasts import chances
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.groups import group_starts
from prefrank.personal.event_types import roles_of_rows, settles_item
from prefrank.personal.history import Crowd, History
from prefrank.personal.merging import ByUser, merged, packed, row_arrays
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.item_mean import ItemMean, ItemMeanScorer
from prefrank.personal.popularity import has_clock
from prefrank.personal.ranker import Ranker

_MAX_STARS = 5
"""NDCG's gain 2^r − 1 suits the usual five stars, so ratings on other scales are mapped to that range."""


class ListHoldout(Holdout):
    """Judges each user's list from the whole catalogue by the held-out items that are ``hits``."""

    def __init__(self, train: Events | Ratings, hits: Ratings, protocol: Protocol) -> None:
        self._train: ByUser = train
        self._hits, self._protocol, self._has_hits = hits, protocol, np.diff(hits.starts) > 0
        self._list_remarks = ""
        if train.time is not None and not protocol.is_by_time:
            # What a split at random holds out did not come next, so the times would mislead.
            self._train = replace(train, time=None)
            if isinstance(train, Events):
                self._train = packed(train, train.user, row_arrays(self._train))
            self._list_remarks = (
                " This split mixes past and future, so the times were not used. To predict what comes "
                f"next, use {option('split', 'time' if has_clock(train) else 'last')}."
            )
        if protocol.lists is not None:
            if not protocol.include_rated:
                self._list_remarks += " The given lists first lose the items that ours would hide."
            lengths, top = np.diff(protocol.lists.starts)[self._has_hits], protocol.top or 0
            if lacking := int((lengths == 0).sum()):
                self._list_remarks += f" They have none for {counted(lacking, 'judged user')}, who score 0."
            if short := int(((lengths > 0) & (lengths < top)).sum()):
                self._list_remarks += (
                    f" They hold fewer than {top} items for {counted(short, 'judged user')}, and the empty "
                    f"places are misses; {option('top')} sets the length."
                )

    def measure(self, method: Method) -> Measures:
        return self._list_measures(None if isinstance(method, OtherLists) else self._fit(method))

    def _fit(self, method: Method) -> Ranker:
        if isinstance(method, PersonalMethod):
            return _fitted(method, self._train, self._protocol)
        assert isinstance(method, LeaderboardMethod)
        same_for_all = ItemMeanScorer(len(self._hits.users), method.fit(self._train).posterior.scores, 0.0)
        return Ranker(ItemMean(), same_for_all, History(self._train, Crowd.of(self._train)))

    def _list_measures(self, ranker: Ranker | None) -> Measures:
        """Measure a ranker's lists or, without one, those of the other program."""
        hits, protocol, top = self._hits, self._protocol, self._protocol.top
        assert top is not None
        if ranker is None:
            assert protocol.lists is not None
            users = np.flatnonzero(self._has_hits).astype(np.int32)
            hidden = None if protocol.include_rated else History(self._train, Crowd.of(self._train)).hidden
            user, place, item = heads_of(protocol.lists, users, hidden, top)
        else:
            goal = protocol.goal if protocol.goal in ranker.method.goals else "like"
            user, place, item = top_lists(ranker, hits.starts, top, goal, protocol.include_rated)
        values, sample, _ = _means(list_metrics(hits, user, place, item, top), self._has_hits)
        return Measures({**values, f"top{top}_coverage": len(np.unique(item)) / len(hits.items)}, sample)


class RatingHoldout(ListHoldout):
    """Measures the order of each user's held-out items and, if asked, their list from the whole catalogue."""

    def __init__(self, train: Ratings, test: Ratings, protocol: Protocol) -> None:
        whole = merged(replace(train, time=None), test, 0)
        assert isinstance(whole, Ratings)
        test = test.subset(np.diff(train.starts)[test.user] > 0)
        k, top = protocol.k, protocol.top
        standing = ndtr(whole.normal_scores()[np.searchsorted(cells_of(whole), cells_of(test))])
        in_stars = whole.value.min() >= 0 and whole.value.max() <= _MAX_STARS
        self._test = test
        self._gain = 2 ** (test.value if in_stars else _MAX_STARS * standing) - 1
        self._hit = standing >= 0.5 if protocol.liked is None else test.value >= protocol.liked
        super().__init__(train, test.subset(self._hit), protocol)
        if protocol.liked is not None and not self._hit.any() and len(test):
            raise PrefrankError(
                f"No held-out rating reaches {protocol.liked:g}; the highest is {test.value.max():g}. "
                f"Lower {option('liked')}."
            )

        ordered = int((test.level_counts > 1).sum())
        judged = ordered if top is None else int(self._has_hits.sum())
        if not judged:
            if top is None and whole.level_counts.max() < 2:
                raise PrefrankError(
                    "No user gave two different ratings, so there is no order to judge. "
                    f"To judge which items they pick up, use {option('goal', 'next')}."
                )
            wanted = "two different held-out ratings" if top is None else "a held-out hit"
            raise too_little(f"no user has both a rating to fit and {wanted}")
        self.counts = {"users": judged, "left_out": len(whole.users) - judged}

        self.metrics = {} if top is None else _list_meanings(top, "unrated items")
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
            if protocol.goal == "like":
                self.remarks += f" A hit must also be picked up, which {option('goal', 'next')} allows for."
            self.remarks += self._list_remarks

    def measure(self, method: Method) -> Measures:
        if isinstance(method, OtherLists):
            return self._list_measures(None)
        test, protocol, ranker = self._test, self._protocol, self._fit(method)
        parts = [] if protocol.top is None else [self._list_measures(ranker)]
        if "tau" in self.metrics:
            scores = as_recommended(ranker, test.starts, test.item)
            by_user = order_metrics(
                test, scores, gain=self._gain, hit=self._hit, k=protocol.k, seed=protocol.seed
            )
            parts.append(_means(by_user, test.level_counts > 1))
        return Measures({name: x for part in parts for name, x in part.values.items()}, parts[0].sample)


class EventHoldout(ListHoldout):
    """Measures each user's list from the whole catalogue against the items that they went on to take."""

    def __init__(self, train: Events, test: Events, protocol: Protocol) -> None:
        assert protocol.top is not None
        width, settled = len(train.items), train.subset(settles_item(train))
        test = test.subset((np.diff(train.starts)[test.user] > 0) & roles_of_rows(test).is_target)
        earlier, cells = (np.unique(cells_of(rows)) for rows in (settled, test))
        is_repeat = np.isin(cells, earlier)
        cells = cells if protocol.include_rated else cells[~is_repeat]
        if not len(cells):
            if is_repeat.any():
                raise PrefrankError(
                    f"Every held-out event repeats an earlier one. "
                    f"To judge those, use {option('include_rated', True)}."
                )
            if protocol.split == "time" and protocol.test_rows is None:
                raise PrefrankError(
                    "No user has events both before and after the cut, as happens with short sessions. To "
                    f"hold out each user's last event, use {option('split', 'last')}."
                )
            raise too_little("no user has both an event to fit and a held-out one")
        hits = Ratings.from_codes(train.users, train.items, *np.divmod(cells, width), np.ones(len(cells)))
        super().__init__(train, hits, protocol)
        judged = int(self._has_hits.sum())
        self.counts = {"users": judged, "left_out": len(train.users) - judged}
        listed = "items" if protocol.include_rated else "items new to the user"
        self.metrics = _list_meanings(protocol.top, listed)
        hit = "the user took, perhaps again" if protocol.include_rated else "is new to the user"
        self.remarks = (
            "Metrics are means over users, leaving out those with nothing to fit or no held-out hit. "
            f"A hit is an item that {hit}."
        )
        if train.type is not None:
            self.remarks += " Only events of the type that is predicted are hits."
        if is_repeat.any() and not protocol.include_rated:
            self.remarks += (
                f" {is_repeat.mean():.0%} of the held-out items were repeats; "
                f"{option('include_rated', True)} counts them."
            )
        self.remarks += self._list_remarks


class PairHoldout(Holdout):
    """Measures how often a user's held-out choice between two items is predicted."""

    def __init__(
        self, train: Comparisons | Rankings, test: Comparisons | Rankings, protocol: Protocol
    ) -> None:
        self._protocol = protocol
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

    def measure(self, method: Method) -> Measures:
        games = self._games
        if isinstance(method, LeaderboardMethod):
            win, _, loss = chances(method.fit(self._train).posterior, TermRows.of_games(games))
            lead = (win - loss).round(9)
        else:
            assert isinstance(method, PersonalMethod)
            width, ranker = len(games.items), _fitted(method, self._train, self._protocol)
            cells, sides = np.unique(self._user * width + np.stack((games.a, games.b)), return_inverse=True)
            starts = group_starts(cells // width, len(games.users or ()))
            first, second = as_recommended(ranker, starts, (cells % width).astype(np.int32))[
                sides.reshape(2, -1)
            ]
            lead = first - second
        sample = PairedSample(rightness(games, lead), games.weight, self._user, "users")
        return Measures({"accuracy": accuracy(games, lead)}, sample)


def _fitted(method: PersonalMethod, train: Evidence, protocol: Protocol) -> Ranker:
    """Fit with the features, if the method uses them. What is only in their tables is not ranked."""
    if "features" not in method.honours:
        return method.fit(train)
    return method.fit(train, item_features=protocol.item_features, user_features=protocol.user_features)


def _list_meanings(top: int, items: str) -> dict[str, str]:
    return {
        f"top{top}_ndcg": f"NDCG of the top {top} of the {items}, with hits as gains.",
        f"top{top}_recall": f"Share of a user's held-out hits that are in their top {top}.",
        f"top{top}_coverage": f"Share of the catalogue that is in somebody's top {top}.",
    }


def _means(by_user: dict[str, Floats], judged: Flags) -> Measures:
    first = next(iter(by_user.values()))
    sample = PairedSample(first, np.ones(len(first)), np.flatnonzero(judged), "users")
    return Measures({name: float(values.mean()) for name, values in by_user.items()}, sample)
