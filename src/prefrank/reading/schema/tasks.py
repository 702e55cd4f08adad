"""A choice in each row: options with a best and a worst, numbered attributes, and Qualtrics' export."""

import re
from collections.abc import Mapping
from itertools import chain

import numpy as np
import polars as pl

from prefrank.core.messages import counted, note, quoted, warn
from prefrank.core.spelling import option
from prefrank.reading.formats.table import as_text
from prefrank.reading.schema.forms import TASK_IN_A_ROW, Claims, Request, Roles, forms_with
from prefrank.reading.schema.results import PICKS, plain
from prefrank.reading.schema.sample import Sample, number
from prefrank.reading.schema.unfolding import Entries, count_column, filled_rows, stacked, unfolded
from prefrank.reading.schema.vocabulary import (
    SIDE_STEMS,
    columns_for,
    families,
    is_id,
    squashed,
    suggests,
    words_of,
)

Families = dict[str, dict[str, int]]
"""For each attribute, its column for each option: "pf" has pf1 for "1" and pf2 for "2"."""


def task_roles(sample: Sample, fixed: Claims, request: Request) -> Roles | None:
    """Read a table with a row for each task or for each respondent, if it is one."""
    if not forms_with(fixed, [TASK_IN_A_ROW]):
        return None
    if questions := _qualtrics_questions(sample):
        return _qualtrics_roles(sample, questions, fixed, request.outcomes)
    picks, options = picks_and_options(sample, fixed)
    if not options:
        return None
    labels = max(map(list, options.values()), key=len)
    wanted = {squashed(name): name for name in request.covariates}
    options = {wanted.get(stem, stem): own for stem, own in options.items() if stem in ("item", *wanted)}
    sources = [*picks, *chain(*(own.values() for own in options.values()))]
    by_name = "item" in options and sample.share_naming(picks[0], list(options["item"].values())) >= 0.9

    def unfold(cells: list[pl.Series]) -> Entries:
        column, every = dict(zip(sources, cells, strict=True)), np.arange(len(cells[0]))
        blank = pl.repeat(None, len(every), dtype=pl.String, eager=True)
        own = {stem: [column[at[x]] if x in at else blank for x in labels] for stem, at in options.items()}
        # A smaller set leaves the columns of its last options empty.
        rows = [
            np.unique(np.concatenate([filled_rows(each[nth]) for each in own.values()] or [every]))
            for nth in range(len(labels))
        ]
        row, entries = np.concatenate(rows), {stem: stacked(each, rows) for stem, each in own.items()}
        label = pl.Series(labels).gather(np.repeat(np.arange(len(labels)), [len(each) for each in rows]))
        if "item" not in entries and all(len(x) > 1 and not x.isdigit() for x in labels):
            entries["item"] = label
        shown = _comparable(entries["item"]) if by_name else label
        best, *worst = (_comparable(column[at]) if by_name else _labels(column[at]) for at in picks)
        flags = [(shown == each.gather(row)).fill_null(False).cast(pl.Int8) for each in (best, *worst)]
        return row, entries | {"chosen": flags[0] - sum(flags[1:])}

    said = [f"{role}={sample.table.shown(at)}" for role, at in zip(("best", "worst"), picks, strict=False)]
    said += [f"item={sample.table.shown(at)}" for at in options.get("item", {}).values()]
    carried = _of_the_row(sample, fixed, sources)
    return unfolded(
        sample.table, sources, unfold, carried, "task", "tasks", f"a task in each row, {', '.join(said)}"
    )


def picks_and_options(sample: Sample, fixed: Claims) -> tuple[list[int], Families]:
    """Return the columns of the best and any worst, and those of the options among which they pick."""
    worst = fixed.get("worst", [at for at in sample.others() if sample[at].suggests("worst")][:1])
    hinted = [at for at in sample.others(*worst) if sample[at].suggests("chosen", "winner")][:8]
    # Cells such as "bus" beside price.bus and price.car are a pick under any header.
    words = {word for name in sample.names for word in words_of(name) if word.isalpha() and len(word) > 1}
    hinted += [
        at for at in sample.others() if 2 < len(x := sample[at].values) < 30 and {*map(str.lower, x)} <= words
    ]
    for best in fixed.get("best") or hinted:
        every = families(["" if at in (best, *worst) else name for at, name in enumerate(sample.names)])
        if len(fixed.get("item", ())) > 1:
            every = {"item": {str(nth): at for nth, at in enumerate(fixed["item"], 1)}} | every
        for stem in every:
            if options := _options(sample, best, stem, every, is_given="best" in fixed):
                return [best, *worst], options
    return [], {}


def _options(sample: Sample, best: int, stem: str, every: Families, *, is_given: bool) -> Families:
    """Return the families that number the same options as ``stem``, if the pick is among those."""
    own, picked = every[stem], {words_of(plain(cell))[-1:] for cell in sample[best].values}
    first, *rest = own.values()
    by_name = (
        any(sample[best].values & sample[at].values for at in own.values())
        and sample.share_naming(best, [first, *rest]) >= 0.9
    )
    by_name = by_name and sample.share_naming(first, rest) < 0.3
    by_label = len(picked) > 1 and picked <= {(label,) for label in own}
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


def _comparable(cells: pl.Series) -> pl.Series:
    return as_text(cells).str.strip_chars().str.strip_suffix(".0")


def _labels(cells: pl.Series) -> pl.Series:
    """A pick may be written 2, B or "option 2"."""
    return _comparable(cells).str.to_lowercase().str.extract(r"(\d+|[^\W\d_]+)$")


def _of_the_row(sample: Sample, fixed: Claims, sources: list[int]) -> Claims:
    free = sample.others(*sources)
    users = [
        at for at in free if suggests("user", sample.names[at]) or squashed(sample.names[at]) == "responseid"
    ]
    users += [at for at in free if is_id(sample.names[at]) and sample[at].repeats and sample[at].is_in_runs]
    users.sort(key=lambda at: not columns_for("user", [sample.names[at]]))
    given = {role: found for role, found in fixed.items() if role not in ("best", "worst", "item")}
    return {"user": users[:1], "weight": count_column(sample, fixed)} | given


def _qualtrics_questions(sample: Sample) -> dict[int, dict[str, int]]:
    """Return each question's column of what was shown, with the column of each of its items."""
    questions = {}
    for at, name in enumerate(sample.names):
        if found := re.fullmatch(r"DO-Q-(.+)|(.+)_DO", name):
            prefix = f"{found[1] or found[2]}_"
            items = {
                x.removeprefix(prefix): nth
                for nth, x in enumerate(sample.names)
                if x.startswith(prefix) and nth != at
            }
            if (
                len(items) > 2
                and max((sum(map(bool, row)) for row in sample.rows(*items.values())), default=0) == 2
            ):
                questions[at] = items
    return questions


def _qualtrics_roles(
    sample: Sample, questions: dict[int, dict[str, int]], fixed: Claims, told: Mapping[str, str]
) -> Roles:
    table, answers = sample.table, [at for items in questions.values() for at in items.values()]
    codes = sorted(
        {plain(cell) for at in answers for cell in sample[at].values}, key=lambda x: (number(x) or 0, x)
    )
    picks = {
        code: PICKS.get(told.get(code) or (code.split()[0] if number(code) is None else "?"))
        for code in codes
    }
    if len(codes) == 2 and not told and None not in map(number, codes):
        picks = dict(zip(codes, (-1, 1), strict=True))
        warn(
            f"In {table.name}, {quoted(codes[1])} is taken as the best and {quoted(codes[0])} as the worst. "
            "If the survey had them the other way round, pass "
            f"{option('outcomes', f'{codes[0]}=best,{codes[1]}=worst')}."
        )
    sources, spelled = [*questions, *answers], {code: f"{pick:g}" for code, pick in picks.items() if pick}

    def unfold(cells: list[pl.Series]) -> Entries:
        column, parts = dict(zip(sources, map(_comparable, cells), strict=True)), []
        for at, items in questions.items():
            titles = [str((table.labels or table.names)[own]) for own in items.values()]
            ends = [nth + 1 for nth, letter in enumerate(titles[0]) if letter == "-"]
            wording = max(
                (titles[0][:end] for end in ends if all(x.startswith(titles[0][:end]) for x in titles)),
                default="",
            )
            for (code, own), title in zip(items.items(), titles, strict=True):
                item, shown = (
                    title.removeprefix(wording).strip() if table.labels else code,
                    column[at].str.split("|"),
                )
                entry = pl.DataFrame(
                    {"chosen": column[own].str.to_lowercase().replace(spelled).replace("", None)}
                )
                entry = entry.with_row_index("row").with_columns(
                    item=pl.lit(item), task=pl.lit(table.names[at])
                )
                parts.append(entry.filter(shown.list.contains(code) | shown.list.contains(item)))
        every = pl.concat(parts)
        entries = every.filter(pl.col("chosen").is_not_null().any().over("row", "task"))
        if skipped := every.n_unique(["row", "task"]) - entries.n_unique(["row", "task"]):
            note(f"Skipped {counted(skipped, 'question')} that got no answer.")
        task = entries["row"].cast(pl.String) + " " + entries["task"]
        return entries["row"].to_numpy().astype(np.int64), {
            "task": task,
            "item": entries["item"],
            "chosen": entries["chosen"],
        }

    carried = _of_the_row(sample, fixed, sources)
    return unfolded(
        table,
        sources,
        unfold,
        carried,
        "" if carried["user"] else "user",
        "tasks",
        "Qualtrics' best-worst questions",
    )
