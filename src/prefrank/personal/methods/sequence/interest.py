"""From evidence to an event log: how much each row draws its user to items like it."""

import numpy as np

from prefrank.core.arrays import Floats, Offsets
from prefrank.evidence import Events, Ratings
from prefrank.personal.event_types import roles_of_rows, roles_of_types, type_names
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.event_log import AGAINST, EventLog
from prefrank.personal.popularity import ratings_below_and_equal


def types_of_interest(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the types that do not count against an item."""
    return tuple(
        name for name, bad in zip(names, roles_of_types(names, None).is_against, strict=True) if not bad
    )


def log_of(
    evidence: Events | Ratings, types: tuple[str, ...], counts_middling: bool, place: Floats | None = None
) -> EventLog:
    """Put the evidence in order of time. ``types`` are the model's types of interest.

    ``place`` has a standing for each user, which is used if all their ratings are equal. Where it is NaN or
    missing, such ratings are taken as events.
    """
    if isinstance(evidence, Events):
        return _of_events(evidence, types)
    interest, size = _interest_of_ratings(evidence, counts_middling, place).astype(np.float32), len(evidence)
    time = np.zeros(size) if evidence.time is None else evidence.time
    columns = evidence.item, time, interest, np.ones(size, np.int8), np.ones(size, np.bool_), None
    log = EventLog(len(evidence.items), evidence.starts, *columns)
    return log if evidence.time is None else log.taken(np.lexsort((time, evidence.user)), log.starts)


def _of_events(events: Events, types: tuple[str, ...]) -> EventLog:
    kinds = np.array([types.index(n) + 1 if n in types else AGAINST for n in type_names(events)], np.int8)
    kind = np.repeat(kinds, len(events)) if events.type is None else kinds[events.type]
    logs = np.log(events.weight)
    logs -= (np.bincount(events.user, logs, len(events.users)) / np.diff(events.starts).clip(1))[events.user]
    # Half precision is plenty, and halves what a saved model holds of them.
    interest = np.exp(np.clip(constants.COUNT_POWER * logs, -1, 1)).astype(np.float16).astype(np.float32)
    interest[kind == AGAINST] = 0
    time = events.time
    if time is None:
        # A basket is still one moment. Whether the order of their ids says anything is learnt.
        time = np.zeros(len(events)) if events.basket is None else events.basket.astype(np.float64)
    is_target = roles_of_rows(events).is_target
    return EventLog(
        len(events.items), events.starts, events.item, time, interest, kind, is_target, events.basket
    )


def _interest_of_ratings(ratings: Ratings, counts_middling: bool, place: Floats | None) -> Floats:
    """A rating's standing is the share of its user's other, different ratings that it beats."""
    user, (below, equal) = ratings.user, ratings_below_and_equal(ratings)
    size = np.diff(ratings.starts)[user]
    standing = np.where(
        size > equal, below / np.maximum(size - equal, 1), np.nan if place is None else place[user]
    )
    interest = np.nan_to_num(_ramp(standing, constants.LIKED_BETWEEN), nan=1)
    if not counts_middling:
        return interest
    # A middling rating in a long history still shows what kind of item its user picks up.
    middling = _ramp((below + equal / 2) / size, constants.MIDDLING_BETWEEN) * (
        ratings.level_counts[user] > 2
    )
    return np.maximum(interest, middling * _ramp(size, constants.LONG_BETWEEN))


def _ramp(values: Floats | Offsets, ends: tuple[float, float]) -> Floats:
    return np.asarray(np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1))
