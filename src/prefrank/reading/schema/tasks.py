"""A choice in each row: options with a best and a worst, or with numbered attributes."""

from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from prefrank.core.arrays import Offsets
from prefrank.core.messages import quoted
from prefrank.reading.formats.table import as_text
from prefrank.reading.schema.forms import TASK_IN_A_ROW, Claims, Request, Roles, forms_with
from prefrank.reading.schema.qualtrics import qualtrics_roles
from prefrank.reading.schema.results import plain
from prefrank.reading.schema.sample import Column, Sample
from prefrank.reading.schema.unfolding import (
    Entries,
    comparable,
    filled_rows,
    of_a_task,
    stacked,
    unfolded,
)
from prefrank.reading.schema.vocabulary import (
    SIDE_STEMS,
    families,
    squashed,
    words_of,
)

_NONE = "none"
Families = dict[str, dict[str, int]]
"""For each attribute, its column for each option: "pf" has pf1 for "1" and pf2 for "2"."""


def task_roles(sample: Sample, fixed: Claims, request: Request) -> Roles | None:
    """Read a table with a row for each task or for each respondent, if it is one."""
    if not forms_with(fixed, [TASK_IN_A_ROW]):
        return None
    if roles := qualtrics_roles(sample, fixed, request.outcomes):
        return roles
    picks, every = picks_and_options(sample, fixed)
    if not every:
        return None
    labels = max(map(list, every.values()), key=len)
    wanted = {squashed(name): name for name in request.covariates}
    options = {wanted.get(stem, stem): own for stem, own in every.items() if stem in ("item", *wanted)}
    sources = [*picks, *chain(*(own.values() for own in options.values()))]
    by_name = "item" in options and sample.share_naming(picks[0], list(options["item"].values())) >= 0.9
    none = [] if by_name else sorted(_picked(sample[picks[0]]) - set(labels))

    def unfold(cells: list[pl.Series]) -> Entries:
        column = dict(zip(sources, cells, strict=True))
        row, label, entries = _entries(column, options, labels, none)
        shown = comparable(entries["item"]) if by_name else label
        best, *worst = (comparable(column[at]) if by_name else _labels(column[at]) for at in picks)
        flags = [(shown == each.gather(row)).fill_null(False).cast(pl.Int8) for each in (best, *worst)]
        return row, entries | {"chosen": flags[0] - sum(flags[1:])}

    table, carried = sample.table, of_a_task(sample, fixed, sources)
    said = [f"{role}={table.shown(at)}" for role, at in zip(("best", "worst"), picks, strict=False)]
    said += [f"item={table.shown(at)}" for at in options.get("item", {}).values()]
    said += [f"{quoted(label)} for none" for label in none]
    roles = unfolded(
        table, sources, unfold, carried, "task", "tasks", f"a task in each row, {', '.join(said)}"
    )
    has_constant = wanted and _NONE in roles.table.names
    return replace(roles, covariates={_NONE: roles.table.names.index(_NONE)}) if has_constant else roles


def _entries(
    column: dict[int, pl.Series], options: Families, labels: list[str], none: list[str]
) -> tuple[Offsets, pl.Series, dict[str, pl.Series]]:
    """Return the row, the label and the cells of every option that was shown."""
    every = np.arange(len(next(iter(column.values()))))
    blank = pl.repeat(None, len(every), dtype=pl.String, eager=True)
    own = {stem: [column[at[x]] if x in at else blank for x in labels + none] for stem, at in options.items()}
    # A smaller set leaves the columns of its last options empty.
    filled = ([filled_rows(each[nth]) for each in own.values()] for nth in range(len(labels)))
    rows = [np.unique(np.concatenate(each or [every])) for each in filled] + [every] * len(none)
    label = pl.Series(labels + none).gather(np.repeat(np.arange(len(rows)), [len(each) for each in rows]))
    entries = {stem: stacked(each, rows) for stem, each in own.items()}
    if "item" not in entries and all(len(x) > 1 and not x.isdigit() for x in labels):
        entries["item"] = label
    elif none and "item" in entries:
        entries["item"] = as_text(entries["item"]).set(label.is_in(none), _NONE)
    elif none:
        entries[_NONE] = label.is_in(none).cast(pl.Int8)
    return np.concatenate(rows), label, entries


def _picked(column: Column) -> set[str]:
    return {
        word
        for cell in column.values | ({"none"} & set(map(plain, column.cells)))
        for word in words_of(plain(cell))[-1:]
    }


def picks_and_options(sample: Sample, fixed: Claims) -> tuple[list[int], Families]:
    """Return the columns of the best and any worst, and those of the options among which they pick."""
    free = sample.others(*chain(*fixed.values()))
    worst = fixed.get("worst", [at for at in free if sample[at].suggests("worst")][:1])
    hinted = [at for at in free if at not in worst and sample[at].suggests("chosen", "winner")][:8]
    # Cells such as "bus" beside price.bus and price.car are a pick under any header.
    words = {word for name in sample.names for word in words_of(name) if word.isalpha() and len(word) > 1}
    hinted += [at for at in free if 2 < len(x := sample[at].values) < 30 and {*map(str.lower, x)} <= words]
    for best in fixed.get("best") or hinted:
        every = families(["" if at in (best, *worst) else name for at, name in enumerate(sample.names)])
        if len(fixed.get("item", ())) > 1:
            items = {str(nth): at for nth, at in enumerate(fixed["item"], 1)}
            every = {"item": items} | {stem: own for stem, own in every.items() if stem != "item"}
        for stem in every:
            if options := _options(sample, best, stem, every, is_given="best" in fixed):
                shown = list(options.get("item", {}).values())
                if shown and "best" not in fixed and sample.has_more_names(shown, [best, *worst]):
                    continue
                return [best, *worst], options
    return [], {}


def _options(sample: Sample, best: int, stem: str, every: Families, *, is_given: bool) -> Families:
    """Return the families that number the same options as ``stem``, if the pick is among those."""
    own, picked = every[stem], _picked(sample[best])
    first, *rest = own.values()
    by_name = (
        any(sample[best].values & sample[at].values for at in own.values())
        and sample.share_naming(best, [first, *rest]) >= 0.9
    )
    by_name = by_name and sample.share_naming(first, rest) < 0.3
    # One more pick than there are options is "none of these".
    others = picked - own.keys()
    is_none = len(others) == 1 < len(picked) - 1 and others <= {"0", str(len(own) + 1), "none", "neither"}
    by_label = len(picked) > 1 and (not others or is_none)
    # A winner 1 or 2 beside four players is a team.
    if not (
        by_name
        or (by_label and (is_given or not sample[best].suggests("winner") or sample[best].suggests("chosen")))
    ):
        return {}
    alike = {
        name: {label: at for label, at in other.items() if label in own} for name, other in every.items()
    }
    alike = {name: other for name, other in alike.items() if len(other) > 1}
    item = stem if by_name else next((name for name in alike if name in SIDE_STEMS), "")
    if len(own) == 2 and not is_given:
        # Two named options are a comparison, which has more methods.
        worded = [list(two.values()) for two in alike.values() if not sample[min(two.values())].numbers]
        if (
            item
            or len(alike) < 2
            or own.keys() <= {*map(squashed, sample.names)}
            or any(sample.are_rivals(*x) for x in worded)
        ):
            return {}
    return {"item" if name == item else name: other for name, other in alike.items()}


def _labels(cells: pl.Series) -> pl.Series:
    """A pick may be written 2, B or "option 2"."""
    return comparable(cells).str.to_lowercase().str.extract(r"(\d+|[^\W\d_]+)$")
