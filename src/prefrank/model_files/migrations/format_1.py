"""Format 1 named classes and attributes as the code did, and left some constants in the code."""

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
_CONSTANTS: dict[str, dict[str, Any]] = {
    "margins/scorer": {"new_user_steps": 60},
    "ordinal-factors/pattern": {"degree_damping": 5.0, "largest_feature": 5.0},
    "ordinal-factors/items": {
        "constants": {
            "tag": "ordinal-factors/constants",
            "fields": {
                "neighbourhood_precision": 10.0,
                "precision_share": 0.75,
                "markdown_slope": 2.0,
                "largest_markdown": 0.5,
                "mode_steps": 80,
                "log_odds_per_unit": 2.0,
                "sharpness": 1.13,
                "tie_exponent": 0.56,
                "sharpness_of_games": 1.2,
                "usual_tie_share": 0.3,
                "pairs_of_usual_ties": 10.0,
                "liking_spread": 0.7,
                "least_exposure": 1e-3,
            },
        }
    },
}


def migrated(entries: list[Any]) -> list[Any]:
    """Return the header's objects as format 2 lists them."""
    objects = []
    for entry in entries:
        tag = _TAGS[entry["class"]]
        parts = {_FIELDS.get(name, name.lstrip("_")): v for name, v in entry["fields"].items()}
        objects.append({"tag": tag, "fields": parts | _CONSTANTS.get(tag, {})})
    return objects
