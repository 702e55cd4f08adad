"""The default method for events."""

from dataclasses import dataclass, replace

from prefrank.core.settings import documented
from prefrank.evidence import Events, Rankings, Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.sequence.constants import CURRENT
from prefrank.personal.methods.sequence.scorer import ChoiceScorer
from prefrank.personal.scorer import Scorer


@documented
@dataclass(frozen=True, kw_only=True)
class Sequence(PersonalMethod):
    """What each user will take next, from the order of their history. It has nothing to tune.

    The chance that user u takes item i next is proportional to exp(score), as in Luce's choice model, with

        score(u, i) = Σ_t v_t·popularity_t(i) + Σ_k (w_k·s_k(u, i) + w'_k·√s_k(u, i)).

    The signals s_k are what followed similar passages of other histories, what follows or lies near the
    user's recent items, low-rank versions of those, and any features. The weights are learnt by holding out
    the last events of some users, so they suit each log. Where times are a real clock, the popularity terms
    say what is rising. On ratings, a disliked item counts for nothing.

    Time and memory are linear in the events and the items.
    """

    name = "sequence"
    takes = (Events, Ratings, Rankings)
    honours = frozenset({"judges", "weights", "time", "features", "event types"})
    goals = ("like", "next")
    explains = True
    needs_order = False

    def _train(self, evidence: ByUser) -> Scorer:
        return self._train_with_features(evidence, None, None)

    def _train_with_features(self, evidence: ByUser, items: Encoded | None, users: Encoded | None) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        return ChoiceScorer.unfitted(
            evidence, items, users, self.seed, replace(CURRENT, middling_counts=False)
        ).fitted
