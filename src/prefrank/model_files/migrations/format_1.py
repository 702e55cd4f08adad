"""How the header of each older format becomes that of the next.

A migration spells out its names and numbers, and never imports them: it has to go on describing the files
of its day after the code has changed.
"""

from collections.abc import Callable
from typing import Any

from prefrank.core.stored import require

FORMAT_VERSION = 2

Header = dict[str, Any]

_TAGS_OF_FORMAT_1 = {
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
_FIELDS_OF_FORMAT_1 = {
    "taste": "item_model",
    "doubt": "item_variance",
    "lenders": "fitted",
    "pasts": "histories",
}
_CONSTANTS_OF_FORMAT_1: dict[str, Header] = {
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


def _from_format_1(header: Header) -> Header:
    """Format 1 named classes and attributes as the code did, and left some constants in the code."""
    objects = []
    for entry in header["objects"]:
        tag = _TAGS_OF_FORMAT_1[entry["class"]]
        parts = {_FIELDS_OF_FORMAT_1.get(name, name.lstrip("_")): v for name, v in entry["fields"].items()}
        objects.append({"tag": tag, "fields": parts | _CONSTANTS_OF_FORMAT_1.get(tag, {})})
    return header | {"objects": objects}


MIGRATIONS: dict[int, Callable[[Header], Header]] = {1: _from_format_1}
"""For each older format, the step to the next."""


def migrated(header: Header) -> Header:
    """Return the header as the current format would have it."""
    require(header["version"] in (*MIGRATIONS, FORMAT_VERSION), "the format version is unknown")
    for version in range(header["version"], FORMAT_VERSION):
        header = MIGRATIONS[version](header)
    return header
