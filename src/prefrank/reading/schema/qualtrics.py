"""Qualtrics' export of best-worst questions: a row for each respondent, with what each question showed."""

import re
from collections.abc import Mapping
from itertools import chain

import numpy as np
import polars as pl

from prefrank.core.messages import counted, note, quoted, warn
from prefrank.core.spelling import option
from prefrank.reading.schema.forms import Claims, Roles
from prefrank.reading.schema.results import plain
from prefrank.reading.schema.sample import Sample, number
from prefrank.reading.schema.unfolding import Entries, comparable, of_a_task, unfolded

Questions = dict[int, dict[str, int]]
"""For each question's column of what was shown, the column of each item by its code."""


def qualtrics_roles(sample: Sample, fixed: Claims, told: Mapping[str, str]) -> Roles | None:
    """Read the export, if the table is one. ``told`` says which code is the best, and which the worst."""
    if not (questions := _questions(sample)):
        return None
    table, answers = sample.table, list(chain(*(items.values() for items in questions.values())))
    sources, picks = [*questions, *answers], _picks(sample, answers, told)

    def unfold(cells: list[pl.Series]) -> Entries:
        column, parts = dict(zip(sources, map(comparable, cells), strict=True)), []
        for at, items in questions.items():
            shown = column[at].str.split("|")
            titles = _titles([str(table.labels[own]) for own in items.values()]) if table.labels else items
            for (code, own), item in zip(items.items(), titles, strict=True):
                chosen = column[own].str.to_lowercase().replace(picks).replace("", None)
                part = pl.DataFrame({"chosen": chosen, "item": item, "task": table.names[at]}).with_row_index(
                    "row"
                )
                parts.append(part.filter(shown.list.contains(code) | shown.list.contains(item)))
        every = pl.concat(parts).with_columns(task=pl.format("{} {}", "row", "task"))
        entries = every.filter(pl.col("chosen").is_not_null().any().over("task"))
        if skipped := every["task"].n_unique() - entries["task"].n_unique():
            note(f"Skipped {counted(skipped, 'question')} that got no answer.")
        return entries["row"].to_numpy().astype(np.int64), entries.drop("row").to_dict()

    carried, said = of_a_task(sample, fixed, sources), "Qualtrics' best-worst questions"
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


def _picks(sample: Sample, answers: list[int], told: Mapping[str, str]) -> dict[str, str]:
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
