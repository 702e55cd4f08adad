"""Choices: a row for each option of a task, which says whether it was picked."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import columns, option
from prefrank.evidence import Choices
from prefrank.reading.builders.groups import (
    as_fields,
    combined,
    describing_ids,
    kept_ids,
    owners,
    shared,
    weight_of,
)
from prefrank.reading.cells.labels import Labels
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.forms import MisreadError
from prefrank.reading.schema.numbers import Numbers
from prefrank.reading.schema.results import PICKS, plain
from prefrank.reading.schema.sample import MISSING_WORDS

MAX_LEVELS = 500
"""Each level is a dense column. Text with more is a name, and belongs in the role of the item."""
_TRUTHS = {"true": "1", "True": "1", "TRUE": "1", "false": "0", "False": "0", "FALSE": "0"}


def choices_from(rows: Rows) -> Choices:
    """Build choices. A fault in one row spoils its whole task, since the rest would be another set."""
    if not rows.has("item") and not rows.roles.covariates:
        raise MisreadError(
            f"{rows.name} holds choices, and does not say what the options are.",
            f"Name their column with {columns(item='NAME')}, or each of their attributes with "
            f"{option('covariate', 'NAME')}.",
        )
    described = describing_ids(rows)
    # Surveys often number each respondent's tasks from 1.
    _, task = combined([*filter(None, [described.get("user")]), owners(rows, "task")])
    # The rows that name no task, which are faulty, make one together.
    task = task + 1
    items = owners(rows, "item") if rows.has("item") else None
    labels = rows.labels("chosen")
    words = map(plain, labels.values.cast(pl.String).fill_null("").str.replace("^−", "-"))
    told = {} if rows.roles.shape else rows.request.outcomes
    chosen = np.array([PICKS.get(told.get(word, word), np.nan) for word in words])[labels.code]
    rows.flag_cells(np.isnan(chosen), "chosen", labels, "is not 1, 0 or -1")
    attributes = {name: attribute_of(rows, name, nth) for nth, name in enumerate(rows.roles.covariates)}
    weight = weight_of(rows)
    if weight is not None:
        rows.leave_out(weight == 0, "a weight of 0")
    _check_tasks(rows, task, chosen, None if items is None or attributes else items[1])
    keep = rows.standing()
    rows.settle()
    task, chosen = task[keep], chosen[keep]
    fields = as_fields(rows, described, task, "task")
    fields |= {role: fields[role][task] for role in described}
    if weight is not None:
        fields["weight"] = shared(rows, "weight", task, weight[keep], "task")[task]
    if items is not None:
        fields["items"], fields["item"] = kept_ids(rows, items)
    cells = {name: column.filter(keep) for name, column in attributes.items()}
    names = fields["items"].text.gather(fields["item"]) if items else None
    _put_in_words(rows, task, chosen, names, cells)
    return Choices.from_codes(task, chosen, attributes=cells, **fields)


def _put_in_words(
    rows: Rows, task: Codes, chosen: Floats, names: pl.Series | None, cells: dict[str, pl.Series]
) -> None:
    def called(row: int) -> str:
        if names is not None:
            return quoted(names[row])
        own = {name: x[row] for name, x in cells.items() if x[row]}
        said = [f"{name} {quoted(plain(x) if isinstance(x, float) else x)}" for name, x in own.items()]
        return f"the option with {', '.join(said[:3]) or 'no attributes'}"

    own = np.flatnonzero(task == task[0]).tolist()
    best, worst = ([row for row in own if chosen[row] == pick] for pick in (1, -1))
    words = f"{called(best[0])} was picked from {len(own)} options"
    rows.put_in_words(words + "".join(f", and {called(row)} was the worst" for row in worst), best[0])


def attribute_of(rows: Rows, name: str, nth: int, *, is_text: bool | None = None) -> pl.Series:
    """Return an attribute as numbers if most of its values are, and otherwise as text. A blank is null."""
    labels = rows.labels("attribute", nth)
    text = labels.values.cast(pl.String)
    # "None" is a level of many an attribute.
    is_blank = text.str.to_lowercase().is_in(MISSING_WORDS - {"none"}).fill_null(True)
    numbers = labels.values if labels.values.dtype.is_numeric() else text.replace(_TRUTHS)
    column = Numbers.of(numbers)
    values, unreadable, doubtful = column.parsed()
    if is_text is None:
        # One odd cell among many numbers is a slip, but 1, 2 and "3 or more" are levels.
        is_text = bool(unreadable[labels.code].mean() > 0.02) if len(labels.code) else False
    if is_text:
        if len(text) > MAX_LEVELS:
            raise PrefrankError(
                f"The attribute {quoted(name)} has over {MAX_LEVELS} levels. If it names the options, pass "
                f"{columns(item=name)}."
            )
        return text.set(is_blank, None).gather(labels.code)
    cells, wrong = Labels(text, labels.code), unreadable | np.isinf(values)
    rows.flag_cells(wrong[labels.code], name, cells, "is not a plain number")
    if not rows.flag_doubtful(doubtful[labels.code], name, cells):
        column.warn_of_points(rows.name, name)
    return pl.Series(values[labels.code], nan_to_null=True)


def _check_tasks(rows: Rows, task: Codes, chosen: Floats, item: Codes | None) -> None:
    if not len(task):
        return

    def in_its_task(flags: np.ndarray) -> Floats:
        return np.bincount(task, flags).astype(np.float64)[task]

    rows.spoil(in_its_task(rows.faulty()) > 0)
    picks, first = in_its_task(chosen == 1), np.zeros(len(task), dtype=np.bool_)
    first[np.unique(task, return_index=True)[1]] = True
    faults = {
        "the task has no pick": picks == 0,
        "the task has more than one pick": picks > 1,
        "the task has more than one worst option": in_its_task(chosen == -1) > 1,
        "the task has only one option": np.bincount(task)[task] == 1,
    }
    if item is not None:
        twice = pl.Series(task.astype(np.int64) * (int(item.max()) + 2) + item).is_duplicated().to_numpy()
        faults["the task shows one item twice"] = in_its_task(twice) > 0
    for fault, wrong in faults.items():
        rows.flag(wrong & first, fault)
        rows.spoil(wrong)
