"""The five kinds of evidence: checked once, put in a canonical order, then immutable."""

from prefrank.evidence.choices import Choices
from prefrank.evidence.comparisons import Comparisons
from prefrank.evidence.events import Events
from prefrank.evidence.ids import Ids
from prefrank.evidence.rankings import Rankings
from prefrank.evidence.ratings import Ratings, RepeatedItemError

Evidence = Ratings | Comparisons | Rankings | Events | Choices

__all__ = ["Choices", "Comparisons", "Events", "Evidence", "Ids", "Rankings", "Ratings", "RepeatedItemError"]
