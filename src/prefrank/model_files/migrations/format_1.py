"""Format 1 named classes and attributes as the code did."""

from typing import Any

_TAGS = {
    "Ids": "ids",
    "Ratings": "ratings",
    "Ranker": "ranker",
    "History": "history",
    "ItemMeanScorer": "item-mean/scorer",
    "MarginScorer": "margins/scorer",
    "MultiRankScorer": "multirank/scorer",
    "Lenders": "neighbours/ratings",
    "BlindRegressionScorer": "blind-regression/scorer",
    "EigenRankScorer": "eigenrank/scorer",
    "OrdinalFactorsScorer": "ordinal-factors/scorer",
    "Pattern": "ordinal-factors/pattern",
    "Taste": "ordinal-factors/items",
    "Leaderboard": "leaderboard",
    "PairTotals": "pair-totals",
    "Covariance": "covariance",
    "Effects": "effects",
    "CompletedOdds": "one-bit/odds",
    "FactorOdds": "low-rank/odds",
    "OrdinalFactors": "ordinal-factors",
    "MultiRank": "multirank",
    "AltSVM": "altsvm",
    "Retargeted": "retargeted",
    "BlindRegression": "blind-regression",
    "EigenRank": "eigenrank",
    "ItemMean": "item-mean",
    "BradleyTerry": "bradley-terry",
    "PlackettLuce": "plackett-luce",
    "Borda": "borda",
    "Constrained": "constrained",
    "OneBit": "one-bit",
    "LowRank": "low-rank",
}
_FIELDS = {
    "taste": "item_model",
    "doubt": "item_variance",
    "lenders": "fitted",
    "pasts": "histories",
}


def migrated(entries: list[Any]) -> list[Any]:
    """Return the header's objects under the tags and names of format 2."""
    objects = []
    for entry in entries:
        tag = _TAGS[entry["class"]]
        parts = {_FIELDS.get(name, name.lstrip("_")): v for name, v in entry["fields"].items()}
        objects.append({"tag": tag, "fields": parts})
    return objects
