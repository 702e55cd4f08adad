"""The default method for events."""

from dataclasses import dataclass

from prefrank.core.settings import documented
from prefrank.evidence import Events, Rankings, Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.sequence.scorer import ChoiceScorer
from prefrank.personal.scorer import Scorer


@documented
@dataclass(frozen=True, kw_only=True)
class Sequence(PersonalMethod):
    """What each user will take next, from the order of their history. It has nothing to tune.

    The chance that user u takes item i next is proportional to exp(score), as in Luce's choice model. The
    score is a weighted sum of the item's popularity and trend, of signals such as what followed similar
    passages of other histories, and of how often, how lately and how regularly the user met the item. The
    weights are learnt by holding out the latest events, so they suit each log and each type of event. With
    baskets, a second set of weights completes a cart.

    Time and memory are linear in the events and the items.
    """

    name = "sequence"
    takes = (Events, Ratings, Rankings)
    honours = frozenset({"judges", "weights", "time", "features", "event types", "baskets"})
    goals = ("like", "next")
    explains = True
    admits_items = True
    needs_order = False

    def _train(self, evidence: ByUser) -> Scorer:
        return self._train_with_features(evidence, None, None)

    def _train_with_features(self, evidence: ByUser, items: Encoded | None, users: Encoded | None) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        return ChoiceScorer.unfitted(evidence, items, users, self.seed, counts_middling=False).fitted
