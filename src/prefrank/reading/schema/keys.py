"""What the cells show about which rows belong together: lists, tasks, and the time."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from prefrank.reading.schema.forms import Claims
from prefrank.reading.schema.results import PICKS, place_of, plain
from prefrank.reading.schema.sample import Sample, claimed
from prefrank.reading.schema.vocabulary import columns_for, is_id

MAX_COMPARED = 14
"""Columns are tried in twos and threes, so only this many of a wide table are."""
_MIN_TASKS = 8
"""With fewer, ordinary ratings of 0 and 1 would have one 1 in each group by chance."""


def _keys_among(columns: Sequence[int]) -> Iterator[list[int]]:
    """Yield each of these columns alone, and then each two."""
    return map(list, chain(*(combinations(columns[:MAX_COMPARED], size) for size in (1, 2))))


def missing_key(sample: Sample, owner: list[int], found: Claims, free: list[int]) -> list[int]:
    """Return the columns, such as a season or a criterion, without which lists repeat items or places."""

    def counts_up(*key: int) -> bool:
        return share_of_rankings(sample.groups([*owner, *key], found["place"][0])[:200]) > 0.7

    item = found["item"][0]
    keys = _keys_among([at for at in free if sample[at].repeats and "" not in sample[at].cells])
    if sample.distinct(*owner, item) <= 0.9 * sample.length:
        fitting = [key for key in keys if sample.distinct(*owner, *key, item) >= 0.98 * sample.length]
    elif "place" in found and not sample.is_key(*owner, *found["place"]) and not counts_up():
        fitting = [key for key in keys if sample.is_key(*owner, *key, *found["place"]) and counts_up(*key)]
    else:
        return []
    fitting = [key for key in fitting if 2 * sample.distinct(*owner, *key) <= sample.length]
    return min(fitting, key=lambda key: (len(key), sample.distinct(*owner, *key)), default=[])


def share_of_rankings(groups: Sequence[Sequence[str]]) -> float:
    """Return the share of the groups whose cells count 1, 2, 3, but for ties."""
    lists = [sorted(filter(None, map(place_of, group))) for group in groups]
    lists = [places for places in lists if len(places) > 1]
    fits = sum(
        places[0] <= 1 < places[-1] and all(x == at + 1 or x == places[at - 1] for at, x in enumerate(places))
        for places in lists
    )
    return fits / max(len(lists), 1)


def time_column(sample: Sample, found: Claims) -> list[int]:
    """The first column of dates is the time, unless it is fixed for each item or user."""
    named = found.get("time", [])
    if any(sample[at].holds_times for at in named):
        return named
    owners = [found[role] for role in ("item", "a", "b", "winner", "loser") if found.get(role)]
    owners += [found["user"]] if found.get("user") and "place" not in found and "item" in found else []
    dated = [
        at
        for at in sample.others(*claimed(found, "list"))
        if sample[at].holds_dates
        or (sample[at].holds_times and (not sample.names[at] or sample[at].suggests("time")))
        if not any(
            sample.is_fixed(at, owner) and sample.distinct(*owner) < sample.length - 2 for owner in owners
        )
    ]
    return dated[:1] or named


def tasks_of(sample: Sample, chosen: int, fixed: Claims) -> Claims:
    """Return the task and its user, if some key has exactly one pick in nearly every group of rows."""
    picks = {cell: PICKS.get(plain(cell)) for cell in set(sample[chosen].cells)}
    if None in picks.values() or 1 not in picks.values():
        return {}
    told, user = fixed.get("task", []), fixed.get("user", [])
    taken = [at for role in fixed if role in ("item", "weight") for at in fixed[role]]
    free = [at for at in sample.others(chosen, *told, *user, *taken) if sample[at].repeats]
    free.sort(key=lambda at: not (sample[at].suggests("task") or is_id(sample.names[at])))
    for key in chain([[]] if told else [], _keys_among(free)):
        if 2 * sample.distinct(*told, *key, *user) > sample.length + 2:
            continue
        groups = [[picks[cell] for cell in group] for group in sample.groups([*told, *key, *user], chosen)]
        fits = sum(len(group) > 1 and group.count(1) == 1 >= group.count(-1) for group in groups)
        if fits >= max(0.9 * len(groups), 1 if told or "chosen" in fixed else _MIN_TASKS):
            task = [*told, *key, *user]
            users = [
                at
                for at in sample.others(chosen, *told, *taken)
                if sample.is_fixed(at, task) and len(sample[at].values) < len(groups) and [at] != task
                if len(sample[at].values) > 1 or columns_for("user", [sample.names[at]])
                if sample[at].suggests("user") or at in key or _is_respondent(sample, at)
            ]
            users.sort(key=lambda at: (not sample[at].suggests("user"), not sample[at].is_in_runs))
            user = fixed.get("user", users[:1])
            return {"task": [at for at in [*told, *key] if at not in user], "user": user}
    return {}


def _is_respondent(sample: Sample, at: int) -> bool:
    return is_id(sample.names[at]) and sample[at].is_in_runs and not sample[at].suggests("prompt")


def varying_in_tasks(sample: Sample, found: Claims) -> tuple[list[int], list[int]]:
    """Return the free columns that vary within a task, and those of them that never repeat in one."""
    task = found["task"] + found.get("user", [])
    free = sample.others(*task, *found["chosen"])
    varying = [at for at in free if not sample.is_fixed(at, task) and not sample[at].numbers_the_rows]
    return varying, [
        at for at in varying if sample[at].repeats and sample.distinct(*task, at) >= 0.995 * sample.length
    ]


def item_of_tasks(sample: Sample, found: Claims, attributes: list[int]) -> list[int]:
    """Return the column that names the options. Beside attributes, a mere position in the set is no item."""
    varying, naming = (
        [at for at in each if at not in attributes] for each in varying_in_tasks(sample, found)
    )
    named = [at for at in columns_for("item", sample.names) if at in varying]
    named = [at for at in named if not (attributes and numbers_the_options(sample, found, at))]
    worded = [at for at in naming if not sample[at].numbers and not numbers_the_options(sample, found, at)]
    # In a file that is sorted by option, the first rows show no whole task, and so nothing seems to repeat.
    if attributes and sample.distinct(*found["task"], *found.get("user", [])) == sample.length:
        worded = []
    return (named or worded or (naming if len(varying) == 1 and not attributes else []))[:1]


def numbers_the_options(sample: Sample, found: Claims, at: int) -> bool:
    """Whether a column only counts 1, 2, 3 or A, B, C down each task."""
    groups = sample.groups(found["task"] + found.get("user", []), at)
    longest = max(groups, key=len, default=[])
    is_short = sample[at].is_whole or all(len(cell) == 1 for cell in longest)
    return is_short and all(group == longest[: len(group)] for group in groups)
