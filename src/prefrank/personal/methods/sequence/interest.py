"""How much each row of the evidence draws its user to items like it."""

import numpy as np

from prefrank.core.arrays import Floats, Offsets
from prefrank.evidence import Events, Ratings
from prefrank.personal.event_types import roles_of_rows
from prefrank.personal.methods.sequence.constants import Constants
from prefrank.personal.popularity import ratings_below_and_equal
from prefrank.personal.timeline import Timeline


def timeline_of(evidence: Events | Ratings, constants: Constants, place: Floats | None = None) -> Timeline:
    """Put the evidence in order of time.

    ``place`` has a standing for each user, which is used if all their ratings are equal. Where it is NaN or
    missing, such ratings are taken as events.
    """
    if isinstance(evidence, Events):
        evidence = evidence.subset(~roles_of_rows(evidence).is_against)
    interest = (
        _of_events(evidence, constants)
        if isinstance(evidence, Events)
        else _of_ratings(evidence, constants, place)
    )
    shape = len(evidence.users), len(evidence.items)
    return Timeline.of_rows(shape, evidence.user, evidence.item, evidence.time, interest)


def _of_events(events: Events, constants: Constants) -> Floats:
    logs = np.log(events.weight)
    usual = np.bincount(events.user, logs, len(events.users)) / np.maximum(np.diff(events.starts), 1)
    return np.asarray(np.exp(np.clip(constants.count_power * (logs - usual[events.user]), -1, 1)))


def _of_ratings(ratings: Ratings, constants: Constants, place: Floats | None) -> Floats:
    """A rating's standing is the share of its user's other, different ratings that it beats."""
    user, (below, equal) = ratings.user, ratings_below_and_equal(ratings)
    size = np.diff(ratings.starts)[user]
    standing = np.where(
        size > equal, below / np.maximum(size - equal, 1), np.nan if place is None else place[user]
    )
    interest = np.nan_to_num(_ramp(standing, constants.liked_between), nan=1)
    if not constants.middling_counts:
        return interest
    # A middling rating in a long history still shows what kind of item its user picks up.
    middling = _ramp((below + equal / 2) / size, constants.middling_between) * (
        ratings.level_counts[user] > 2
    )
    return np.maximum(interest, middling * _ramp(size, constants.long_between))


def _ramp(values: Floats | Offsets, ends: tuple[float, ...]) -> Floats:
    return np.asarray(np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1))
