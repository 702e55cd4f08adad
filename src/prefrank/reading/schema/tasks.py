"""Choices that stand in one row: a best and a worst, numbered attributes, or a respondent in Qualtrics."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from prefrank.core.arrays import Offsets
from prefrank.core.messages import counted, note, quoted, warn
from prefrank.core.spelling import option
from prefrank.reading.formats.table import as_text
from prefrank.reading.schema.forms import TASK_IN_A_ROW, Claims, Request, Roles, forms_with
from prefrank.reading.schema.results import plain
from prefrank.reading.schema.sample import Column, Sample, claimed, number
from prefrank.reading.schema.unfolding import (
    Entries,
    column_of_entries,
    count_column,
    filled_rows,
    stacked,
    unfolded,
)
from prefrank.reading.schema.vocabulary import SIDE_STEMS, columns_for, families, is_id, squashed, words_of

_NONE = "none"
Families = dict[str, dict[str, int]]
"""For each attribute, its column for each option: "pf" has pf1 for "1" and pf2 for "2"."""
Questions = dict[int, dict[str, int]]
"""For each question's column of what was shown, the column of each item by its code."""


def task_roles(sample: Sample, fixed: Claims, request: Request) -> Roles | None:
    """Read a table with a row for each task or for each respondent, if it is one."""
    if not forms_with(fixed, [TASK_IN_A_ROW]):
        return None
    if roles := _qualtrics_roles(sample, fixed, request.outcomes):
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
        shown = _comparable(entries["item"]) if by_name else label
        best, *worst = (_comparable(column[at]) if by_name else _labels(column[at]) for at in picks)
        flags = [(shown == each.gather(row)).fill_null(False).cast(pl.Int8) for each in (best, *worst)]
        return row, entries | {"chosen": flags[0] - sum(flags[1:])}

    table, carried = sample.table, _of_a_task(sample, fixed, sources)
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
    label = pl.Series(labels + none).gather(column_of_entries(rows))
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
        for cell in column.values | ({"none"} & set(map(plain, set(column.cells))))
        for word in words_of(plain(cell))[-1:]
    }


def picks_and_options(sample: Sample, fixed: Claims) -> tuple[list[int], Families]:
    """Return the columns of the best and any worst, and those of the options among which they pick."""
    free = sample.others(*claimed(fixed))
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
    may_be_a_team = not is_given and sample[best].suggests("winner") and not sample[best].suggests("chosen")
    if not by_name and (may_be_a_team or not by_label):
        return {}
    alike = {
        name: {label: at for label, at in other.items() if label in own} for name, other in every.items()
    }
    alike = {name: other for name, other in alike.items() if len(other) > 1}
    item = stem if by_name else next((name for name in alike if name in SIDE_STEMS), "")
    if len(own) == 2 and not is_given:
        # Two named options are a comparison, which has more methods.
        worded = [list(two.values()) for two in alike.values() if not sample[min(two.values())].numbers]
        is_headed = own.keys() <= {*map(squashed, sample.names)}
        if item or len(alike) < 2 or is_headed or any(sample.are_rivals(*two) for two in worded):
            return {}
    return {"item" if name == item else name: other for name, other in alike.items()}


def _labels(cells: pl.Series) -> pl.Series:
    """A pick may be written 2, B or "option 2"."""
    return _comparable(cells).str.to_lowercase().str.extract(r"(\d+|[^\W\d_]+)$")


def _qualtrics_roles(sample: Sample, fixed: Claims, told: Mapping[str, str]) -> Roles | None:
    """Read Qualtrics' export of best-worst questions. ``told`` says which code is the best and the worst."""
    if not (questions := _questions(sample)):
        return None
    table, answers = sample.table, list(chain(*(items.values() for items in questions.values())))
    sources, picks = [*questions, *answers], _picks_by_code(sample, answers, told)

    def unfold(cells: list[pl.Series]) -> Entries:
        column, parts = dict(zip(sources, map(_comparable, cells), strict=True)), []
        for at, items in questions.items():
            shown = column[at].str.split("|")
            titles = _titles([str(table.labels[own]) for own in items.values()]) if table.labels else items
            for (code, own), item in zip(items.items(), titles, strict=True):
                chosen = column[own].str.to_lowercase().replace(picks).replace("", None)
                part = pl.DataFrame({"chosen": chosen, "item": item, "task": table.names[at]})
                was_shown = shown.list.contains(code) | shown.list.contains(item)
                parts.append(part.with_row_index("row").filter(was_shown))
        every = pl.concat(parts).with_columns(task=pl.format("{} {}", "row", "task"))
        entries = every.filter(pl.col("chosen").is_not_null().any().over("task"))
        if skipped := every["task"].n_unique() - entries["task"].n_unique():
            note(f"Skipped {counted(skipped, 'question')} that got no answer.")
        return entries["row"].to_numpy().astype(np.int64), entries.drop("row").to_dict()

    carried, said = _of_a_task(sample, fixed, sources), "Qualtrics' best-worst questions"
    return unfolded(table, sources, unfold, carried, "" if carried["user"] else "user", "tasks", said)


def _questions(sample: Sample) -> Questions:
    questions = {}
    for at, name in enumerate(sample.names):
        if found := re.fullmatch(r"DO-Q-(.+)|(.+)_DO", name):
            prefix = f"{found[1] or found[2]}_"
            own = [
                other for other, each in enumerate(sample.names) if each.startswith(prefix) and other != at
            ]
            if len(own) > 2 and max((sum(map(bool, row)) for row in sample.rows(*own)), default=0) == 2:
                questions[at] = {sample.names[other].removeprefix(prefix): other for other in own}
    return questions


def _picks_by_code(sample: Sample, answers: list[int], told: Mapping[str, str]) -> dict[str, str]:
    """Return the pick of each code. The export does not say which of two numbers is the best."""
    codes = sorted(
        {plain(cell) for at in answers for cell in sample[at].values}, key=lambda x: number(x) or 0
    )
    if len(codes) == 2 and not told and None not in map(number, codes):
        worst, best = codes
        told = {worst: "worst", best: "best"}
        warn(
            f"In {sample.table.name}, {quoted(best)} is taken as the best and {quoted(worst)} as the worst. "
            f"For the other way round, pass {option('outcomes', f'{worst}=best,{best}=worst')}."
        )
    words = {code: told.get(code, code).split()[0] for code in codes}
    # Any other code is made a word, so that it is reported and not taken for a pick.
    return {
        code: word if word in ("best", "most", "worst", "least") else f"code {code}"
        for code, word in words.items()
    }


def _titles(headers: list[str]) -> list[str]:
    """Drop the wording of the question, which ends at the last dash that the headers share."""
    starts = (headers[0][: at + 1] for at, letter in enumerate(headers[0]) if letter == "-")
    wording = max((start for start in starts if all(each.startswith(start) for each in headers)), default="")
    return [each.removeprefix(wording).strip() for each in headers]


def _of_a_task(sample: Sample, fixed: Claims, sources: list[int]) -> Claims:
    """Return the columns that describe a whole task, such as its respondent."""
    free = sample.others(*sources)
    users = [at for at in free if sample[at].suggests("user") or squashed(sample.names[at]) == "responseid"]
    users += [at for at in free if is_id(sample.names[at]) and sample[at].repeats and sample[at].is_in_runs]
    users.sort(key=lambda at: not columns_for("user", [sample.names[at]]))
    given = {role: found for role, found in fixed.items() if role not in ("best", "worst", "item")}
    return {"user": users[:1], "weight": count_column(sample, fixed)} | given


def _comparable(cells: pl.Series) -> pl.Series:
    """Return cells as text without padding, in which 3.0 is 3."""
    return as_text(cells).str.strip_chars().str.strip_suffix(".0")
