"""Readings with a row for each item of a list, a task or a user's history."""

from collections.abc import Iterator
from itertools import chain, permutations

import numpy as np

from prefrank.reading.schema.candidates.points import CLEAR_LEAD, Candidate, measures_in, signal, values_of
from prefrank.reading.schema.claims import claims_of
from prefrank.reading.schema.forms import FORMS, Claims, Request
from prefrank.reading.schema.keys import (
    MAX_COMPARED,
    numbers_the_options,
    share_of_rankings,
    tasks_of,
    varying_in_tasks,
)
from prefrank.reading.schema.sample import Column, Sample, numbered
from prefrank.reading.schema.tasks import picks_and_options
from prefrank.reading.schema.vocabulary import SUMMARIES, columns_for, is_id, squashed

_CHOICES = next(form for form in FORMS if form.kind == "choices")


def list_readings(sample: Sample, labels: list[int], request: Request) -> Iterator[Candidate]:
    """Yield each owner and item that are a key together, with each column of numbers, in both directions."""
    values = {at: values_of(sample[at]) for at in measures_in(sample)}
    for owner, item in _owners_and_items(sample, labels):
        points, is_hinted = _points_of_a_key(sample, owner, item)
        measures = [at for at in values if at != item and not sample.is_fixed(at, owner)]
        measures = [at for at in measures if sample.length < 30 or not sample.is_fixed(at, [item])]
        group = numbered(sample.rows(*owner))
        for parts in [[at] for at in measures] + _criteria(sample, measures):
            first, marks = sample[parts[0]], np.sum([values[at] for at in parts], axis=0)
            are_ranks = (
                marks[marks <= 1].size > 0 and share_of_rankings(sample.groups(owner, parts[0])[:100]) > 0.7
            )
            marks -= (np.bincount(group, np.nan_to_num(marks)) / np.bincount(group))[group]
            higher, lower = (
                len(parts) == 1 and bool(columns_for(role, [first.name])) for role in ("rating", "place")
            )
            own = points + signal(sample[item].code, marks) + 1.5 * are_ranks + 0.5 * (len(parts) > 1)
            own += 0.7 * (squashed(first.name) in SUMMARIES) + 0.5 * first.suggests("rating", "place")
            own -= sample.is_bookkeeping(parts[0]) and not lower and not first.suggests("time")
            is_user = sample[owner[0]].suggests("user") or request.family == "personal"
            is_user |= not (are_ranks or _names_lists(sample[owner[0]]))
            roles = {"user" if is_user and len(owner) == 1 else "list": owner, "item": [item]}
            is_sure, lead = is_hinted or are_ranks, 1.02 * CLEAR_LEAD
            likely_lower = 0.1 if are_ranks or first.suggests("time") else -0.01
            yield Candidate(
                own + lead * higher - 2 * lower, roles | {"rating": parts}, is_directed=higher and is_sure
            )
            yield Candidate(
                own + lead * lower + likely_lower, roles | {"place": parts}, is_directed=lower and is_sure
            )


def _names_lists(column: Column) -> bool:
    return column.suggests("list", "venue", "time", "prompt") or column.holds_times


def _is_anonymous(column: Column) -> bool:
    """Whether a column holds numbers, and its header gives no reason to take them for names."""
    return bool(column.numbers) and not is_id(column.name) and not column.suggests("user", "item", "list")


def _owners_and_items(sample: Sample, labels: list[int]) -> Iterator[tuple[list[int], int]]:
    # In a small sheet, any two columns of marks are a key by chance.
    is_sheet = sample.length < 30 and any(
        not sample[at].numbers and sample.is_key(at) for at in sample.others()
    )
    for one, item in permutations(labels, 2):
        wider = ([one, at] for at in labels if at > one and at != item and not sample.is_key(at, item))
        keys = chain([[one]] * (sample.distinct(one, item) >= 0.9 * sample.length), wider)
        owner = next((key for key in keys if key == [one] or sample.is_key(*key, item)), [])
        if not owner or 1.5 * sample.distinct(*owner) > sample.length or sample[item].holds_times:
            continue
        if is_sheet and _is_anonymous(sample[one]) and (sample[item].numbers or not sample[item].repeats):
            continue
        if not _is_anonymous(sample[item]) or share_of_rankings(sample.groups(owner, item)[:100]) < 0.8:
            yield owner, item


def _points_of_a_key(sample: Sample, owner: list[int], item: int) -> tuple[float, bool]:
    """Also say whether a header tells the owner from the item."""
    own, columns = sample[item], [sample[at] for at in owner]
    hints = any(x.suggests("user") or _names_lists(x) for x in columns) + (
        own.suggests("item") and not own.suggests("venue")
    )
    points = hints + 0.5 * columns[0].is_in_runs + 0.5 * (not own.numbers) - 0.7 * (len(owner) - 1)
    points -= _is_anonymous(own) + 1.5 * sample.are_rivals(owner[0], item) + 0.5 * own.suggests("user")
    points -= sum(bool(x.numbers) and x.suggests("rating", "place") for x in (*columns, own))
    return points + 0.1 * columns[0].suggests("user"), hints > 0


def _criteria(sample: Sample, measures: list[int]) -> list[list[int]]:
    """Return the groups of columns that could be the parts of one mark."""
    parts = [at for at in measures if sample[at].numbers and not sample.is_bookkeeping(at)]
    stems = {at: squashed(sample.names[at]).strip("0123456789") for at in parts}
    parts = [at for at in parts if stems[at] not in SUMMARIES]
    groups = [[at for at in parts if stems[at] == stem] for stem in dict.fromkeys(stems.values())]
    repeating = [at for at in parts if sample[at].repeats]
    groups = [group for group in groups if len(group) > 1] or [repeating, parts]
    size = {at: np.abs(sample[at].numbers).mean() for at in parts}
    sizes = [[size[at] for at in own] for own in groups]
    return [own for own, x in zip(groups, sizes, strict=True) if len(own) > 1 and max(x) <= 3 * min(x)]


def choice_readings(sample: Sample, fixed: Claims, request: Request) -> Iterator[Candidate]:
    """Yield each column that has one pick in every task, with what varies within a task."""
    if families := picks_and_options(sample, fixed)[1]:
        yield Candidate(5.0, covariates=[stem for stem in families if stem != "item"], is_settled=True)
    named = claims_of(_CHOICES, sample, fixed, request)[0]
    is_known = bool(named["task"] and named["chosen"])
    flags = [at for at in sample.others() if len(sample[at].values) <= 3]
    flags = [at for at in flags if "home" not in squashed(sample.names[at])]
    for at in named["chosen"] if is_known else flags[:MAX_COMPARED]:
        if found := named if is_known else tasks_of(sample, at, fixed):
            varying, naming = varying_in_tasks(sample, found | {"chosen": [at]})
            roles = {} if is_known else {role: own for role, own in found.items() if own} | {"chosen": [at]}
            attributes = [own for own in varying if not numbers_the_options(sample, found, own)]
            for item in (own for own in naming if own in attributes or not attributes):
                yield Candidate(
                    4.9 + (not sample[item].numbers), roles | {"item": [item]}, is_settled=is_known
                )
            if attributes not in ([], naming) and not request.covariates:
                roles |= {"item": []} if naming and (not is_known or named["item"]) else {}
                names = [sample.table.shown(own) for own in attributes]
                yield Candidate(5.0, roles, covariates=names, is_settled=is_known)


def event_readings(
    sample: Sample, labels: list[int], request: Request, *, has_sides: bool
) -> list[Candidate]:
    """Any two columns of names make events, so only the likeliest two ways are returned."""
    named = [at for at in sample.others()[:40] if sample[at].suggests("item")]
    measures, found = [at for at in measures_in(sample) if not sample.is_bookkeeping(at)], []
    for user, item in permutations([at for at in sorted({*labels, *named}) if not sample[at].holds_dates], 2):
        if user in labels and not sample.is_fixed(item, [user]) and request.family != "leaderboard":
            has_marks = any(sample[at].numbers for at in measures if at not in (user, item))
            hints = sample[user].suggests("user", "basket") + sample[item].suggests("item")
            points = hints + 0.5 * sample[user].is_in_runs + 0.3 * (not sample[item].numbers)
            points -= _is_anonymous(sample[user]) + _is_anonymous(sample[item]) + 1.5 * has_sides
            points -= 2 * (min(len(sample[user].values), len(sample[item].values)) < 4 < sample.length / 5)
            points += 0.3 if request.family == "personal" else -0.2
            roles = {"user": [user], "item": [item]} | ({"rating": list[int]()} if has_marks else {})
            found.append(Candidate(points, roles, is_directed=hints == 2 and not has_marks))
    return sorted(found, key=lambda each: -each.points)[:2]
