"""What evidence can carry beside its results, and so what a method has to use, refuse or name."""

from typing import Literal

Aspect = Literal[
    "teams",
    "ties",
    "weights",
    "judges",
    "clusters",
    "categories",
    "covariates",
    "features",
    "time",
    "margins",
    "neutral ground",
    "unlisted items",
    "event types",
    "baskets",
]
