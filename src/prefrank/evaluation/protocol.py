"""The choices that make up an evaluation, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from prefrank.core.messages import PrefrankError, counted, quoted
from prefrank.core.spelling import option
from prefrank.evaluation.splits import Split
from prefrank.evidence import Evidence
from prefrank.evidence.features import Features
from prefrank.evidence.rows import as_datetimes

if TYPE_CHECKING:
    from prefrank.personal.history import ItemSets

MAX_REPEATS = 1000


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The arguments of ``evaluate`` that say how the evidence is split and how a method is judged."""

    split: Split
    test: float
    repeats: int
    tune: bool
    k: int
    top: int | None
    goal: Literal["like", "next"]
    liked: float | None
    seed: int
    include_rated: bool = False
    since: float | None = None
    item_features: Features | None = None
    user_features: Features | None = None
    test_rows: Evidence | None = None
    """If these are given, all the evidence is fitted, and ``split`` serves only the tuning."""
    lists: "ItemSets | None" = None

    def __post_init__(self) -> None:
        rules = {
            "split": (self.split in get_args(Split), "random, user or time, or last, user-time or rolling"),
            "test": (_is_number(self.test) and 0 < self.test < 1, "a share between 0 and 1, such as 0.2"),
            "repeats": (_is_whole(self.repeats, 1, MAX_REPEATS), f"a whole number from 1 to {MAX_REPEATS}"),
            "tune": (self.tune in (True, False), "true or false"),
            "include_rated": (self.include_rated in (True, False), "true or false"),
            "k": (_is_whole(self.k, 1), "a whole number from 1 up"),
            "top": (self.top is None or _is_whole(self.top, 1), "a whole number from 1 up"),
            "goal": (self.goal in ("like", "next"), "like or next"),
            "liked": (self.liked is None or _is_number(self.liked), "a rating"),
            "seed": (_is_whole(self.seed, 0, 2**63 - 1), "a whole number from 0 up"),
        }
        for name, (holds, allowed) in rules.items():
            if not holds:
                raise PrefrankError(f"{name} must be {allowed}, not {quoted(getattr(self, name))}.")
        if self.since is not None and self.split not in ("time", "rolling"):
            raise PrefrankError(
                f"{option('since')} cuts at a date. Add {option('split', 'time')}, or for a back-test "
                f"{option('split', 'rolling')}."
            )

    @property
    def is_by_time(self) -> bool:
        """Whether the held-out rows are later than the fitted ones. Given test rows count as later."""
        return self.test_rows is not None or self.split in ("time", "last", "user-time", "rolling")

    @property
    def splits(self) -> int:
        """How many splits are made. There is only one by time."""
        return 1 if self.is_by_time else self.repeats

    def describe(self, units: str) -> str:
        """Say how the evidence, which is made of these units, was split, and whether there was tuning."""
        share, splits = f"{100 * self.test:g}%", counted(self.splits, "split")
        text = {
            "random": f"{splits}, with a random {share} of the {units} held out (seed {self.seed}).",
            "user": f"{splits}, with a random {share} of each user's {units} held out (seed {self.seed}).",
            "time": f"One split, with the latest {units} held out, as near to {share} as their times allow.",
            "last": f"One split, with each user's last {units} held out: all those at their latest time.",
            "user-time": f"One split, with each user's latest {units} held out, as near to {share} as their "
            "times allow.",
            "rolling": "A back-test, in which each moment is forecast from earlier moments alone.",
        }[self.split]
        if self.test_rows is not None:
            text = "All the evidence is fitted, and the test rows are judged."
        elif self.split == "time" and self.since is not None:
            day = np.datetime_as_string(as_datetimes(np.array([self.since])), "auto")[0]
            text = f"One split, with the {units} from {day} on held out."
        if self.splits > 1:
            text += " A figure is the mean over the splits, with its standard deviation."
        if self.tune:
            text += " Settings were tuned on a split of each training part; the commonest choice is shown."
        return text


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and -math.inf < float(value) < math.inf


def _is_whole(value: object, least: int, most: int = 2**31 - 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most
