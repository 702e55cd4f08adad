"""A caller's candidates, exclusions, filters and caps, turned into arrays."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from prefrank.core.arrays import Flags
from prefrank.core.messages import PrefrankError, note, quoted, some_of
from prefrank.core.spelling import option, spelled
from prefrank.evidence.ids import as_column
from prefrank.personal.contenders import Caps
from prefrank.personal.features.attributes import Attributes, Tagging
from prefrank.reading.builders.side_files import candidate_roles
from prefrank.reading.formats.frames import with_index

Filter = Mapping[str, object] | Sequence[str] | str | None
MaxPer = Mapping[str, int] | Sequence[str] | str | None

_VALUES_SEARCHED = 5_000


class IdTable(NamedTuple):
    """Items for everybody or, with ``user``, each for the user beside it."""

    user: pl.Series | None
    item: pl.Series

    @classmethod
    def of(cls, given: Any, name: str) -> "IdTable | None":
        """Take a collection of items, or a table of them, as the argument with this name."""
        if given is None or isinstance(given, IdTable):
            return given
        if isinstance(given, list) and set(map(type, given)) <= {str}:
            return cls(None, pl.Series("id", given, pl.String))
        table = given if isinstance(given, list) else with_index(given)
        if isinstance(table, nw.DataFrame):
            roles = candidate_roles([str(column) for column in table.columns], f"The table of {name}")
            columns = {role: table.get_column(table.columns[at]) for role, at in roles.items()}
            if any(column.is_null().any() for column in columns.values()):
                raise PrefrankError(f"A row of {name} has no id. Remove the row.")
            is_polars = table.implementation.is_polars()
            ids = {
                role: as_column(x.to_native() if is_polars else x.to_list()) for role, x in columns.items()
            }
        elif isinstance(given, Iterable) and not isinstance(given, str | bytes | dict):
            ids = {"item": as_column(given)}
        else:
            raise PrefrankError(f'{name} must be a list of items, or a table with an "item" column.')
        if ids["item"].has_nulls():
            raise PrefrankError(f"An item of {name} has no id. Remove it.")
        if ids["item"].is_empty():
            ids = {role: column.cast(pl.String) for role, column in ids.items()}
        return cls(ids.get("user"), ids["item"])


def passing(rules: Filter, attributes: Attributes, width: int) -> tuple[Flags, list[str]]:
    """Flag the items that pass every filter. Also return the rules with != that match no item.

    Several values for one feature are alternatives. Items past the model's own have no features.
    """
    passes, idle = np.ones(width, dtype=np.bool_), []
    alternatives: dict[tuple[int, bool], Flags] = {}
    for name, is_negated, values in _conditions(rules):
        # A feature's name may be typed in any case, so its column says which rules belong together.
        tagging = _tagging(attributes, name, "filter")
        matches = alternatives.setdefault((id(tagging), is_negated), np.zeros(width, dtype=np.bool_))
        for value in values:
            if (flags := tagging.items_with(value)) is not None:
                matches[: len(flags)] |= flags
            elif is_negated:
                idle.append(f"{name}!={value}")
            else:
                near = get_close_matches(value.lower(), list(islice(tagging.code, _VALUES_SEARCHED)), n=1)
                hint = f"Did you mean {quoted(near[0])}?" if near else "It has "
                hint += "" if near else f"{some_of(tagging.code, len(tagging.code))}."
                raise PrefrankError(f"The feature {quoted(name)} is {quoted(value)} for no item. {hint}")
    for (_, is_negated), matches in alternatives.items():
        passes &= matches != is_negated
    if idle:
        note(f"No item has the value in {some_of(idle, len(idle))}, so that leaves nothing out.")
    return passes, idle


def caps_of(rules: MaxPer, attributes: Attributes, width: int) -> Caps | None:
    """Return the caps, if there are any. An item with a blank cell is in no group."""
    matrices, limits = [], []
    for name, limit in _limits(rules):
        matrices.append(_tagging(attributes, name, "max_per").matrix)
        limits.append(np.full(matrices[-1].shape[1], min(limit, width)))
    if not matrices:
        return None
    groups = csr_array(hstack(matrices))
    starts = np.pad(groups.indptr.astype(np.int64), (0, width - groups.shape[0]), mode="edge")
    return Caps(starts, groups.indices.astype(np.int32), np.concatenate(limits))


def _tagging(attributes: Attributes, name: str, rule: str) -> Tagging:
    if not attributes.columns:
        giving = spelled("--item-features FILE", "item_features, in fit or in with_features")
        raise PrefrankError(
            f"{option(rule)} on {quoted(name)} needs the items' features, and the model has none. "
            f"Give {giving}."
        )
    return attributes.tagging(name)


def _texts(rules: object) -> list[str]:
    return [str(text) for text in (rules if isinstance(rules, list | tuple | set) else [rules])]


def _conditions(rules: Filter) -> list[tuple[str, bool, list[str]]]:
    if isinstance(rules, Mapping):
        return [(str(name), False, _texts("" if own is None else own)) for name, own in rules.items()]
    conditions = []
    for text in [] if rules is None else _texts(rules):
        if not (found := re.fullmatch(r"([^=<>]+?)(!?)==?(.*)", text, re.DOTALL)):
            raise PrefrankError(f"{option('filter')} takes NAME=VALUE or NAME!=VALUE, not {quoted(text)}.")
        conditions.append((found[1].strip(), bool(found[2]), [found[3]]))
    return conditions


def _limits(rules: MaxPer) -> list[tuple[str, int]]:
    if isinstance(rules, Mapping):
        rules = [f"{name}={limit}" for name, limit in rules.items()]
    limits = []
    for text in [] if rules is None else _texts(rules):
        if not (found := re.fullmatch(r"(.+)=\s*([1-9][0-9]{0,8})\s*", text, re.DOTALL)):
            raise PrefrankError(
                f"{option('max_per')} takes NAME=N, with a whole number from 1 up, not {quoted(text)}."
            )
        limits.append((found[1].strip(), int(found[2])))
    return limits
