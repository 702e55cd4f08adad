"""Other evidence as choices from sets, and newer choices in the codes of those that were fitted."""

from dataclasses import replace

import numpy as np
import polars as pl

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, counted, some_of, warn
from prefrank.core.spelling import columns, option
from prefrank.evidence import Choices, Comparisons, Ids, Rankings, Ratings
from prefrank.evidence.choices import NONE, Attribute
from prefrank.evidence.rows import run_starts
from prefrank.numerics.groups import group_of_rows, starts_of_sizes

MAX_OPTIONS = 10_000_000


def as_choices(evidence: Choices | Comparisons | Rankings | Ratings) -> Choices:
    """Return a game as a pick of one of two, and a list as a pick of each item over all those below it."""
    if isinstance(evidence, Choices):
        return evidence
    if isinstance(evidence, Comparisons):
        return _of_games(evidence)
    lists = evidence if isinstance(evidence, Rankings) else Rankings(evidence)
    orders = lists.orders
    order = np.lexsort((-orders.value, orders.user))
    owner = orders.user[order]
    tiers = np.append(run_starts([owner, orders.value[order]]), len(order))
    below = np.repeat(tiers[1:], np.diff(tiers))
    sizes = orders.starts[owner + 1] - below
    starts = starts_of_sizes(sizes + (sizes > 0))
    if starts[-1] > MAX_OPTIONS:
        raise PrefrankError(
            f"As choices, these lists hold {starts[-1]:,} options, and the limit is {MAX_OPTIONS:,}. Use "
            "ordinal-factors."
        )
    task = group_of_rows(starts)
    place = np.arange(len(task)) - starts[task]
    return Choices.from_codes(
        task,
        place == 0,
        items=orders.items,
        item=orders.item[order[np.where(place == 0, task, below[task] + place - 1)]],
        weight=None if lists.counts is None else lists.counts[owner[task]],
        users=orders.users if lists.users is None else lists.users,
        user=owner[task] if lists.user is None else lists.user[owner[task]],
    )


def _of_games(games: Comparisons) -> Choices:
    """Each row becomes a win for side a and a win for side b, which share its weight."""
    named = zip(games.covariate_names, games.covariates.T, strict=True)
    choices = Choices.from_codes(
        np.arange(4 * len(games)) // 2,
        np.tile((1, 0, 0, 1), len(games)),
        items=games.items,
        item=np.column_stack((games.a, games.b) * 2).ravel(),
        attributes={name: pl.Series(np.outer(x, (1, 0, 1, 0)).ravel()) for name, x in named},
        weight=np.repeat(np.column_stack((games.outcome, 1 - games.outcome)) * games.weight[:, None], 2),
        users=games.users,
        user=None if games.user is None else np.repeat(games.user, 4),
    )
    return replace(choices, weights_are_counts=True)


def coded_like(newer: Choices, items: Ids, attributes: tuple[Attribute, ...]) -> Choices:
    """Return the tasks coded by the fitted levels and any items, less those that show others."""
    own = {each.name: each for each in newer.attributes if each != NONE}
    names = [each.name for each in attributes if each != NONE]
    if NONE in newer.attributes and NONE not in attributes:
        raise PrefrankError(
            'These tasks have a "none" option, and the fitted ones had none. Fit them together.'
        )
    if (newer.item is None) != (not items) or own.keys() != set(names):
        wanted = [option("covariate", name) for name in names]
        wanted += [columns(item="NAME")] * bool(items)
        raise PrefrankError(f"The options must be described as when fitted, by {', '.join(wanted)} alone.")
    widths = np.cumsum([len(each.effect_names) for each in newer.attributes], dtype=int)
    given = dict(zip(own, np.split(newer.covariates, widths, axis=1), strict=False))
    item = None if newer.item is None else items.find(newer.items.values)[newer.item]
    is_known = np.ones(len(newer.chosen), dtype=np.bool_) if item is None else item >= 0
    blocks = [np.empty((len(is_known), 0))]
    is_none = pl.Series(newer.covariates[:, -1] > 0 if NONE in newer.attributes else 0 * newer.chosen > 0)
    for attribute in attributes:
        name = attribute.name
        cells = is_none if attribute == NONE else _cells(own[name], given[name], attribute).set(is_none, None)
        if attribute.levels:
            is_new = ~cells.is_in(attribute.levels).fill_null(True)
            if is_new.any():
                unknown = cells.filter(is_new).unique().sort()
                warn(
                    f"The model does not know {counted(len(unknown), 'level')} of {attribute.name}, so the "
                    f"tasks that show them are not used: {some_of(unknown, len(unknown))}."
                )
            is_known, cells = is_known & ~is_new.to_numpy(), cells.set(is_new, None)
        blocks.append(attribute.columns(cells))
    keep = np.bincount(newer.task, ~is_known, len(newer)) == 0
    rows = keep[newer.task]
    return replace(
        newer.subset(keep),
        items=items,
        item=None if item is None else item[rows],
        attributes=attributes,
        covariates=np.hstack(blocks)[rows],
    )


def _cells(attribute: Attribute, block: Floats, fitted: Attribute) -> pl.Series:
    """Undo the coding. A few rows may show only the levels that look like numbers."""
    if attribute.levels and not fitted.levels:
        raise PrefrankError(f"The attribute {attribute.name} was fitted as a number, and here it is text.")
    if attribute.levels:
        return pl.Series(attribute.levels).gather((block @ np.arange(1, len(attribute.levels))).astype(int))
    numbers = pl.Series(block[:, 0])
    return numbers.cast(pl.String).str.strip_suffix(".0") if fitted.levels else numbers
