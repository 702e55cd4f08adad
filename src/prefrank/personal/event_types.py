"""What the types of a log's events mean: which are to be predicted, and which count against an item."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags
from prefrank.core.messages import PrefrankError, note, quoted, some_of
from prefrank.core.spelling import columns, option
from prefrank.evidence import Events, Evidence, Ids

# Each type has weights of its own to learn. A column with more values than this is hardly one of types.
MAX_TYPES = 50
PLAIN_TYPE = "event"

_AGAINST = re.compile(
    r"\b(dislik|skip|refund|cancel|remov|delet|dismiss|reject|downvot|unlik|unfav|unfollow|unsav|unsubscr"
    r"|return(s|ed)?\b(?! visit)|hid(e|den)\b|block(ed)?\b|ban(ned)?\b|hated?\b|negative\b"
    r"|thumbs? ?down|down vote|vote down|swiped? ?left|not ?(interested|like))"
)
_PURCHASE = re.compile(
    r"((item|product|place|placed|complete|completed) )?"
    r"(purchased?|purchases|buy|bought|order|ordered|transaction|checkout|sale|sold|paid|payment|conversion)"
    r"( (item|product|placed|complete|completed))?"
)


class TypeRoles(NamedTuple):
    """Flags for each type, or for each row. What is neither only shows interest, as a view does."""

    is_target: Flags
    is_against: Flags


def type_names(events: Events) -> tuple[str, ...]:
    """Return the name of each type. A log without types has one."""
    return (PLAIN_TYPE,) if events.types is None else tuple(events.types.text)


@lru_cache(maxsize=64)
def type_ids(names: tuple[str, ...]) -> Ids:
    """Return the table of some sorted names."""
    return Ids(pl.Series("id", names))


@lru_cache(maxsize=64)
def roles_of_types(names: tuple[str, ...], target: str | None) -> TypeRoles:
    """The target is the type that was named, or else a purchase, or else all that is not against an item."""
    is_against = np.array([bool(_AGAINST.search(_words(name))) for name in names], dtype=np.bool_)
    wanted = _PURCHASE if target is None else re.compile(re.escape(_words(target)))
    is_target = np.array([bool(wanted.fullmatch(_words(name))) for name in names], dtype=np.bool_)
    return TypeRoles(is_target if is_target.any() else ~is_against, is_against)


def roles_of_rows(events: Events) -> TypeRoles:
    """Return the role of each row's type."""
    if events.type is None:
        return TypeRoles(np.ones(len(events), dtype=np.bool_), np.zeros(len(events), dtype=np.bool_))
    return TypeRoles(*(flags[events.type] for flags in roles_of_types(type_names(events), events.target)))


def settles_item(events: Events) -> Flags:
    """Flag the rows after which a list leaves their item out. A purchase is one, whatever is predicted."""
    if events.type is None:
        return np.ones(len(events), dtype=np.bool_)
    names = type_names(events)
    is_purchase = np.array([bool(_PURCHASE.fullmatch(_words(name))) for name in names], dtype=np.bool_)
    is_target, is_against = roles_of_types(names, events.target)
    return (is_purchase | is_target | is_against)[events.type]


def with_target(evidence: Evidence, target: str | None) -> Evidence:
    """Return the evidence with the type that is to be predicted, if it is events."""
    if not isinstance(evidence, Events):
        checked_target((PLAIN_TYPE,), target)
        return evidence
    target = checked_target(type_names(evidence), evidence.target if target is None else target)
    return evidence if target == evidence.target else replace(evidence, target=target)


def checked_target(names: tuple[str, ...], target: str | None) -> str | None:
    """Check the type that is to be predicted, say what each type is taken for, and return its spelling."""
    if names == (PLAIN_TYPE,):
        if target is not None:
            raise PrefrankError(
                f"{option('target_event')} needs events that have types. Name their column with "
                f"{columns(event='NAME')}."
            )
        return None
    if len(names) > MAX_TYPES:
        raise PrefrankError(
            f"The events have {len(names):,} types, and the limit is {MAX_TYPES}: {_listed(names)}. If that "
            f"column holds something else, switch it off with {columns(event=None)}."
        )
    if target is not None:
        target = _known_spelling(str(target), names, "The log")
    roles = roles_of_types(names, target)
    if not (roles.is_target & ~roles.is_against).any():
        raise PrefrankError(
            f"Events of the type {_listed((target,) if target else names)} count against an item, so no list "
            "can aim at them. Give events that show interest."
        )
    groups = {
        "The lists predict {}": roles.is_target,
        "{} can point to that": ~roles.is_target & ~roles.is_against,
        "{} will count against an item": roles.is_against,
    }
    spelt = np.array(names, dtype=object)
    note(
        "; ".join(text.format(_listed(tuple(spelt[own]))) for text, own in groups.items() if own.any()) + "."
    )
    return target


def in_types_of(fitted: Events | None, events: Events) -> Events:
    """Recode newer events by the fitted log's types. Rows without a type are of the one that is predicted.

    A type that counts against an item needs no learning, so it may be new.
    """
    known, given = (PLAIN_TYPE,) if fitted is None else type_names(fitted), type_names(events)
    target = None if fitted is None else fitted.target
    if events.types is None:
        renamed = [known[roles_of_types(known, target).is_target.argmax()]]
    else:
        is_against = roles_of_types(given, None).is_against
        is_plain = PLAIN_TYPE in known
        if is_plain and not is_against.all():
            note("The model was fitted without types of event, so all that show interest count alike.")
        renamed = [
            name if against else PLAIN_TYPE if is_plain else _known_spelling(name, known, "The model")
            for name, against in zip(given, is_against, strict=True)
        ]
    return _retyped(events, renamed, fitted, sorted({*known, *renamed}))


def over_types(events: Events, other: Events) -> Events:
    """Return events under the table of types of others, which holds all of theirs."""
    if events.types is other.types:
        return events
    return _retyped(events, list(type_names(events)), other, list(type_names(other)))


def _retyped(events: Events, renamed: list[str], like: Events | None, names: list[str]) -> Events:
    if names == [PLAIN_TYPE]:
        return replace(events, types=None, type=None, target=None)
    types = like.types if like is not None and tuple(names) == type_names(like) else type_ids(tuple(names))
    code = np.array([names.index(name) for name in renamed], dtype=np.int32)
    own = np.full(len(events), code[0]) if events.type is None else code[events.type]
    return replace(events, types=types, type=own, target=None if like is None else like.target)


def _known_spelling(name: str, known: tuple[str, ...], holder: str) -> str:
    for spelling in (name, *known):
        if spelling in known and _words(spelling) == _words(name):
            return spelling
    raise PrefrankError(f"{holder} has no events of the type {quoted(name)}. It has {_listed(known)}.")


def _words(name: str) -> str:
    """Spell addToCart, add_to_cart and "Add to cart" alike."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())) or name


def _listed(names: tuple[str, ...]) -> str:
    return some_of(names, len(names), 8)
