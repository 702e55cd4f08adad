"""The rows of some users from several files, as one piece of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, warn
from prefrank.core.spelling import option
from prefrank.evidence import Events, Ids, Ratings, RepeatedItemError
from prefrank.personal.event_types import type_ids

# The reader gives these types to a file that has none, if it has a negative quantity.
_PURCHASE, _RETURN = "purchase", "return"


@dataclass(frozen=True)
class Layout:
    """The kind of some files' evidence, and its optional columns."""

    kind: str
    has_time: bool
    has_baskets: bool = False
    types: tuple[str, ...] = ()

    @classmethod
    def of(cls, rows: Ratings | Events) -> "Layout":
        """Describe one file."""
        if isinstance(rows, Ratings):
            return cls(rows.kind, rows.time is not None)
        types = () if rows.types is None else tuple(rows.types.text)
        return cls(rows.kind, rows.time is not None, rows.basket is not None, types)

    @classmethod
    def shared_by(cls, files: dict[Path, "Layout"]) -> "Layout":
        """Return what all the files have, and say what is lost."""
        kinds = {layout.kind: path for path, layout in files.items()}
        if len(kinds) > 1:
            raise PrefrankError(
                f"{kinds['ratings']} holds ratings, and {kinds['events']} holds events. Give one kind."
            )
        types = sorted({name for layout in files.values() for name in layout.types})
        untyped = [path for path, layout in files.items() if not layout.types]
        if types and untyped:
            if not set(types) <= {_PURCHASE, _RETURN}:
                raise PrefrankError(
                    f"The events of {untyped[0]} have no types, and others do. Add the column."
                )
            types = sorted({*types, _PURCHASE})
        flags = {
            "times": {x.has_time for x in files.values()},
            "baskets": {x.has_baskets for x in files.values()},
        }
        for name in (name for name, found in flags.items() if len(found) > 1):
            warn(f"Only some of the files have {name}, so they are not used in any file.")
        return cls(next(iter(kinds)), all(flags["times"]), all(flags["baskets"]), tuple(types))


def joined_events(pieces: list[Events], users: Ids, items: Ids, layout: Layout) -> Events:
    """Join events. Identical rows add up, as they do within a file."""
    user, item, *time = _shared_columns(pieces, users, items, layout)
    weight, extra = np.concatenate([own.weight for own in pieces]), dict[str, Any]()
    if layout.types:
        types = type_ids(layout.types)
        codes = (
            np.repeat(types.find([_PURCHASE]), len(own))
            if own.types is None
            else types.find(own.types.text)[own.type]
            for own in pieces
        )
        extra = {"types": types, "type": np.concatenate(list(codes))}
    if layout.has_baskets:
        extra["basket"] = _baskets(pieces, user, time)
    return Events.from_codes(users, items, user, item, time[0] if time else None, weight, **extra)


def joined_ratings(
    pieces: list[Ratings], users: Ids, items: Ids, layout: Layout, rule: str | None
) -> Ratings:
    """Join ratings. The ``rule`` says which of a user's two ratings of an item counts."""
    columns = _shared_columns(pieces, users, items, layout)
    columns.insert(2, np.concatenate([own.value for own in pieces]))
    try:
        return Ratings.from_codes(users, items, *columns)
    except RepeatedItemError:
        pass
    user, item, value, *time = columns
    order = np.lexsort((*time, item, user))
    is_repeat = (np.diff(user[order]) == 0) & (np.diff(item[order]) == 0)
    if rule is None and (conflicts := np.flatnonzero(is_repeat & (np.diff(value[order]) != 0))).size:
        rows = order[conflicts[0] : conflicts[0] + 2]
        raise PrefrankError(
            f"In two files, {users.name_some(user[rows[:1]])} gives {items.name_some(item[rows[:1]])} both "
            f"{value[rows[0]]:g} and {value[rows[1]]:g}. "
            f"Remove one, or pass {option('duplicates', 'last')} or first."
        )
    kept = order[~(np.append(False, is_repeat) if rule == "first" else np.append(is_repeat, False))]
    return Ratings.from_codes(users, items, *(column[kept] for column in columns))


def _shared_columns(pieces: Sequence[Ratings | Events], users: Ids, items: Ids, layout: Layout) -> list[Any]:
    return [
        np.concatenate([np.repeat(users.find(own.users.text), np.diff(own.starts)) for own in pieces]),
        np.concatenate([items.find(own.items.text)[own.item] for own in pieces]),
        *([np.concatenate([own.time for own in pieces if own.time is not None])] if layout.has_time else []),
    ]


def _baskets(pieces: list[Events], user: Codes, time: list[Any]) -> Codes:
    """Each file numbers its own baskets, so two files' are one if they have the same user and first time."""
    piece = np.repeat(np.arange(len(pieces)), [len(own) for own in pieces])
    basket = np.concatenate([own.basket for own in pieces if own.basket is not None])
    rows = pl.DataFrame({"piece": piece, "basket": basket, "user": user, "start": time[0] if time else piece})
    baskets = rows.group_by("piece", "basket", "user").min().sort("piece", "basket")
    baskets = baskets.with_columns(turn=pl.int_range(pl.len()).over("piece", "user", "start"))
    baskets = baskets.sort("user", "start", "turn").select(
        "piece", "basket", "user", code=pl.struct("user", "start", "turn").rle_id().cast(pl.Int32)
    )
    return rows.join(baskets, on=["piece", "basket", "user"], maintain_order="left")["code"].to_numpy()
