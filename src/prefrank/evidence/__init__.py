"""The three kinds of evidence: checked once, put in a canonical order, then immutable."""

from prefrank.evidence.comparisons import Comparisons
from prefrank.evidence.ids import Ids
from prefrank.evidence.rankings import Rankings
from prefrank.evidence.ratings import Ratings, RepeatedItemError

Evidence = Ratings | Comparisons | Rankings

__all__ = ["Comparisons", "Evidence", "Ids", "Rankings", "Ratings", "RepeatedItemError"]
