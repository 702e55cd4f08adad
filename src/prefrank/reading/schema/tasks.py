"""A choice in each row: options with a best and a worst, numbered attributes, and Qualtrics' export."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain

import numpy as np
import polars as pl

from prefrank.core.messages import counted, note, quoted, warn
from prefrank.core.spelling import option
from prefrank.reading.formats.table import as_text
from prefrank.reading.schema.forms import Claims, Request, Roles
from prefrank.reading.schema.results import PICKS, plain
from prefrank.reading.schema.sample import Sample, number
from prefrank.reading.schema.unfolding import Entries, count_column, filled_rows, stacked, unfolded
from prefrank.reading.schema.vocabulary import SIDE_STEMS, columns_for, is_id, squashed, suggests, words_of

Families = dict[str, dict[str, int]]
"""For each attribute, its column for each option: "pf" has pf1 for "1" and pf2 for "2"."""


def task_roles(sample: Sample, fixed: Claims, request: Request) -> Roles | None:
    """Read a table with a row for each task or for each respondent, if it is one."""
    if any(
        fixed[role]
        for role in fixed.keys()
        - {"best", "worst", "item", "user", "weight", "category", "prompt", "cluster"}
    ):
        return None
    if questions := _qualtrics_questions(sample):
        return _qualtrics_roles(sample, questions, fixed, request.outcomes)
    picks, families = picks_and_options(sample, fixed)
    if not families:
        return None
    labels = max(map(list, families.values()), key=len)
    wanted = {squashed(name): name for name in request.covariates}
    families = {wanted.get(stem, stem): own for stem, own in families.items() if stem in ("item", *wanted)}
    sources = [*picks, *chain(*(own.values() for own in families.values()))]
    by_name = "item" in families and sample.share_naming(picks[0], list(families["item"].values())) >= 0.9

    def unfold(cells: list[pl.Series]) -> Entries:
        column, every = dict(zip(sources, cells, strict=True)), np.arange(len(cells[0]))
        blank = pl.repeat(None, len(every), dtype=pl.String, eager=True)
        own = {stem: [column[at[x]] if x in at else blank for x in labels] for stem, at in families.items()}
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
    said += [f"item={sample.table.shown(at)}" for at in families.get("item", {}).values()]
    carried = _of_the_row(sample, fixed, sources)
    return unfolded(
        sample.table, sources, unfold, carried, "task", "tasks", f"a task in each row, {', '.join(said)}"
    )


def picks_and_options(sample: Sample, fixed: Claims) -> tuple[list[int], Families]:
    """Return the columns of the best and any worst, and those of the options among which they pick."""
    names = sample.names
    worst = fixed.get("worst", [at for at in sample.others() if suggests("worst", names[at])][:1])
    for best in (
        fixed.get("best") or [at for at in sample.others(*worst) if suggests("chosen", names[at])][:4]
    ):
        every = _families(names, [best, *worst])
        if len(fixed.get("item", ())) > 1:
            every = {"item": {str(nth): at for nth, at in enumerate(fixed["item"], 1)}} | every
        picked = set(_labels(pl.Series(sorted(sample[best].values), dtype=pl.String)))
        for stem, own in every.items():
            first, *rest = own.values()
            by_name = (
                sample.share_naming(best, [first, *rest]) >= 0.9 and sample.share_naming(first, rest) < 0.3
            )
            if by_name or (len(picked) > 1 and picked <= own.keys()):
                alike = {x: {k: at for k, at in other.items() if k in own} for x, other in every.items()}
                alike = {x: other for x, other in alike.items() if len(other) > 1}
                naming = [x for x in alike if x == stem and by_name] or [x for x in alike if x in SIDE_STEMS]
                # Two named options are a comparison, which has more methods.
                is_game = naming or any(
                    not sample[min(x.values())].numbers and sample.are_rivals(*x.values())
                    for x in alike.values()
                    if len(x) == 2
                )
                if "best" in fixed or len(own) > 2 or not (is_game or len(alike) < 2):
                    return [best, *worst], {
                        "item" if [x] == naming[:1] else x: other for x, other in alike.items()
                    }
    return [], {}


def _families(names: list[str], picks: list[int]) -> Families:
    found: Families = defaultdict(dict)
    for at, name in enumerate(names):
        words = words_of(name) if at not in picks else ()
        for nth, word in enumerate(words):
            found["".join(words[:nth] + words[nth + 1 :])].setdefault(word, at)
    return {stem: own for stem, own in found.items() if len(own) > 1 and stem and not stem.isdigit()}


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
