"""One split of the evidence into a training part and a test part, for either family of methods."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evaluation.paired import PairedSample
from prefrank.evaluation.splits import Kind
from prefrank.evidence import Comparisons, Events, Ratings

MIN_CHANCE = 1e-12
"""A conventional floor, so that one confident miss costs 28 nats and not infinity."""


class Measures(NamedTuple):
    """A method's metrics on one split, and the first metric's value for each user or game."""

    values: Mapping[str, float]
    sample: PairedSample
    forecasts: pl.DataFrame | None = None


class Holdout(ABC):
    """One split of the evidence, ready to fit a method on one part and measure it on the other."""

    metrics: Mapping[str, str]
    """The meaning of each metric. The first orders the methods and guides tuning."""
    counts: Mapping[str, float]
    """How many users or games are judged, and then how many are left out."""
    remarks: str
    """What a reader needs to know about the metrics, and about who is left out."""

    @abstractmethod
    def measure(self, method: Method) -> Measures:
        """Fit the method and return its metrics."""


def too_little(what: str) -> PrefrankError:
    """Return the error for a split that leaves nothing to judge by."""
    return PrefrankError(
        f"There is too little evidence to evaluate: after the split, {what}. "
        f"Try another share to hold out, such as {option('test', 0.5)}, or another split, or collect more."
    )


def as_the_method_takes(evidence: Kind, method: Method) -> Kind:
    """Drop the categories for a method that fits none, so that it can stand beside those that do."""
    if "categories" in method.honours or isinstance(evidence, Ratings | Events):
        return evidence
    return cast(Kind, replace(evidence, categories=None, category=None))


def cells_of(rows: Ratings | Events) -> Offsets:
    """Return one number for each row's user and item."""
    return rows.user.astype(np.int64) * len(rows.items) + rows.item


def accuracy(games: Comparisons, lead: Floats) -> float:
    """Return the share of decided games won by the side that leads. No lead counts as half right."""
    return float(np.average(rightness(games, lead), weights=games.weight * (games.outcome != 0.5)))


def rightness(games: Comparisons, lead: Floats) -> Floats:
    """Return the share of each game that went to the side that leads."""
    return np.asarray(0.5 + np.sign(lead) * (games.outcome - 0.5))
