"""The readings that the cells allow, each as options that a user could give.

A score adds up points: about one for each header that suggests its role, and up to one and a half for how
far the items differ under the reading, since a column of noise tells no items apart. Scores only order the
offers, and say whether the first is clearly ahead. The points were set by trying the cases in the tests.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, combinations, permutations

import numpy as np

from prefrank.core.arrays import Floats, Offsets
from prefrank.reading.schema.ballots import separator_of
from prefrank.reading.schema.claims import claims_of
from prefrank.reading.schema.forms import FIXTURES, FORMS, SIDES, Claims, Request, Shape
from prefrank.reading.schema.keys import (
    MAX_COMPARED,
    numbers_the_options,
    share_of_rankings,
    tasks_of,
    varying_in_tasks,
)
from prefrank.reading.schema.matrix import matrix_columns
from prefrank.reading.schema.results import TIES, place_of, shares_in
from prefrank.reading.schema.sample import Column, Sample, number, numbered
from prefrank.reading.schema.sheets import grids_of_a_form, holds_marks, is_idle
from prefrank.reading.schema.tasks import picks_and_options
from prefrank.reading.schema.vocabulary import SUMMARIES, columns_for, is_id, squashed, suggests, words_of

_POINTS_OF_KNOWN_CHOICES = 9.0


@dataclass(frozen=True)
class Candidate:
    """``is_directed`` says that the headers show which way it runs, so that it may be taken unasked."""

    score: float
    roles: Claims = field(default_factory=dict)
    is_directed: bool = False
    shape: Shape = "long"
    outcomes: Mapping[str, str] = field(default_factory=dict)
    covariates: Sequence[str] = ()

    @property
    def subject(self) -> object:
        """What it has in common with the same reading run the other way."""
        sides = frozenset(frozenset(found) for role, found in self.roles.items() if role in SIDES)
        others = frozenset(
            at for role, found in self.roles.items() if role not in ("user", "list") for at in found
        )
        return (
            sides,
            others,
            frozenset(self.roles.get("item", ())),
            self.shape == "long",
            bool(self.covariates),
        )


def candidates(sample: Sample, fixed: Claims, request: Request) -> list[Candidate]:
    """Return the readings that agree with the roles that the user gave, best first."""
    labels = [
        at for at in sample.others() if sample[at].repeats or (not sample[at].numbers and sample.length < 9)
    ]
    labels = sorted(
        labels, key=lambda at: (not _hints(sample, [at], "user", "item", "list"), bool(sample[at].numbers))
    )
    labels = sorted({*labels[:MAX_COMPARED], *chain(*fixed.values())})
    long = list(_choices(sample, fixed, request))
    if any(each.score > _POINTS_OF_KNOWN_CHOICES - 1 for each in long):
        return sorted(long, key=lambda each: -each.score)
    long += _lists(sample, labels, request)
    found = [*_games(sample, labels, fixed, request), *long, *_events(sample, labels, request)]
    items = [at for each in long for at in each.roles.get("item", ())]
    found += _sheets(
        sample,
        is_long=any(
            sample[at].repeats and (not sample[at].numbers or is_id(sample.names[at])) for at in items
        ),
    )
    found += [Candidate(1.5, {"ranking": [at]}) for at in sample.others() if separator_of(sample[at])]
    agreeing = [
        each for each in found if all(each.roles.get(role, own) == own for role, own in fixed.items())
    ]
    return sorted(agreeing, key=lambda each: -each.score)


def _hints(sample: Sample, columns: Sequence[int], *roles: str) -> bool:
    return any(suggests(role, sample.names[at]) for at in columns for role in roles)


def _values(sample: Sample, at: int) -> Floats:
    read = {cell: place_of(cell) for cell in sample[at].values}
    return np.clip(np.array([read.get(cell) for cell in sample[at].cells], dtype=np.float64), -1e99, 1e99)


def _signal(code: Offsets, values: Floats) -> float:
    """Return the log of how much more the items' means differ than noise would make them, from 0 to 1.5."""
    known = np.abs(values) < 1e100
    code, values = code[known], values[known]
    if not len(values) or not values.var():
        return 0.0
    counts = np.bincount(code)
    between = (np.bincount(code, values - values.mean())[counts > 0] ** 2 / counts[counts > 0]).sum()
    ratio = between / max((counts > 0).sum() - 1, 1) / values.var()
    return float(np.clip(np.log(max(ratio, 1)), 0, 1.5))


def _measures(sample: Sample, taken: Sequence[int]) -> list[int]:
    """Return the columns that could hold marks, places or scores."""
    found = [
        at for at in sample.others(*taken) if len(sample[at].values) > 1 and not sample[at].numbers_the_rows
    ]
    found = [at for at in found if not is_id(sample.names[at]) and not sample[at].holds_times]
    found = [
        at
        for at in found
        if sample[at].numbers or (_hints(sample, [at], "place") and np.isfinite(_values(sample, at)).any())
    ]
    return sorted(sorted(found, key=lambda at: not _hints(sample, [at], "rating", "place"))[:MAX_COMPARED])


def _games(sample: Sample, labels: list[int], fixed: Claims, request: Request) -> Iterator[Candidate]:
    named = claims_of(FIXTURES, sample, {role: fixed[role] for role in "ab" if role in fixed}, request)[0]
    names = sorted({*labels, *(at for at in sample.others()[:40] if not sample[at].numbers)})
    twos = [
        two for two in combinations(names, 2) if sample.are_rivals(*two) and not sample[two[0]].holds_times
    ]
    # Any two columns of small numbers share some, so numbers must share most of theirs.
    twos = [two for two in twos if not sample[two[0]].numbers] or [
        (a, b)
        for a, b in twos
        if 2 * len(sample[a].values & sample[b].values) >= len(sample[a].values | sample[b].values)
    ]
    pool = sorted(set(chain(*twos)))
    picks = [at for at in pool if sample.share_naming(at, [other for other in pool if other != at]) > 0.9]
    if named["a"] and named["b"] and (len(named["a"]) == 1 or "a" in fixed or len(pool) > 3):
        sides = [(named["a"], named["b"], 0.01 if sample[named["a"][0]].numbers else 1.0)]
    else:
        is_numbered = bool(pool) and bool(sample[pool[0]].numbers)
        sides = [
            ([a], [b], -1.0 * is_numbered - (len(pool) > 2))
            for a, b in twos[:6]
            if len(pool) != 4 or len(twos) < 6
        ]
        if len(pool) == 4 and len(twos) == 6:
            sides = [
                ([pool[0], mate], [at for at in pool[1:] if at != mate], -1.0 * is_numbered)
                for mate in pool[1:]
            ]
    for a, b, points in sides:
        users = [
            at
            for at in labels
            if at not in a + b and request.family == "personal" and not columns_for("user", sample.names)
        ]
        for each in _results(sample, a, b, request, are_named=points > 0):
            for user in [[at] for at in users if at not in chain(*each.roles.values())][:2] or [[]]:
                yield replace(
                    each, score=each.score + points, roles=each.roles | ({"user": user} if user else {})
                )
    if len(pool) > 2 and not sample[pool[0]].numbers:
        # Later choices are left blank more often.
        options = sorted((at for at in pool if at not in picks), key=lambda at: -len(sample[at].filled))
        picks = [at for at in names if at not in options and sample.share_naming(at, options) > 0.9]
        for best, *worst in permutations(picks[:2]) if picks else ():
            yield Candidate(
                4 + _hints(sample, [best], "chosen"),
                {"item": options, "best": [best]} | ({"worst": worst} if worst else {}),
            )
        thins_out = len(sample[options[0]].filled) > len(sample[options[-1]].filled) if options else False
        for order in [options, options[::-1]][: 2 - thins_out] if len(options) > 2 else ():
            yield Candidate(1.5 + 2 * thins_out, {"item": order})
            for count in _measures(sample, pool)[:2] if sample.is_key(*options) else ():
                yield Candidate(1.2 + 2.4 * thins_out, {"item": order, "weight": [count]})


def _results(
    sample: Sample, a: list[int], b: list[int], request: Request, *, are_named: bool
) -> Iterator[Candidate]:
    """Yield the ways in which the other columns could say who won."""
    sides, turned, names = {"a": a, "b": b}, {"a": b, "b": a}, sample.names

    players = numbered([cell for at in a + b for cell in sample[at].cells])

    def signal(share: Floats, even: float | None = None) -> float:
        lead = share - (np.nanmean(np.append(share, 0.5)) if even is None else even)
        return _signal(players, np.concatenate([lead] * len(a) + [-lead] * len(b)))

    def affinity(side: list[int], text: str) -> bool:
        own = set(words_of(names[side[0]])) - set(words_of(names[(b if side is a else a)[0]]))
        return any(word in words_of(text) or (len(text) == 1 and word[0] == text.lower()) for word in own)

    verdicts = []
    for at in sample.others(*a, *b)[:60]:
        column, hint = (
            sample[at],
            _hints(sample, [at], "outcome", "winner") and not _hints(sample, [at], "rating"),
        )
        if (
            column.holds_times
            or (len(column.values) < 2 and sample.length > 3)
            or _hints(sample, [at], "loser")
            or columns_for("user", [names[at]])
        ):
            continue
        share, explained = shares_in(sample, a[0], b[0], at, request.outcomes)
        points, roles = 1 + 2 * hint - 1.5 * sample.is_bookkeeping(at), sides | {"outcome": [at]}
        if explained >= 0.9:
            points += (sample.share_naming(at, a + b) > 0.5) + (not column.numbers) + signal(share)
            points -= len(column.values) > 9 and bool(column.numbers)
            points -= abs(np.nanmean(np.append(share, 0.5)) - 0.5) > 0.35 and bool(column.numbers)
            verdicts += [at] * (not column.numbers)
            is_directed = bool(columns_for("outcome", [names[at]])) and not column.numbers
            yield Candidate(points, roles, is_directed)
            if are_named and column.numbers and len(column.values) < 4:
                yield Candidate(
                    points - 0.01,
                    roles,
                    outcomes={
                        x: "ab"[y > 0.5] for x in sorted(column.values) if (y := number(x) or 0) != 0.5
                    },
                )
            elif not are_named and not np.allclose(
                shares_in(sample, b[0], a[0], at, request.outcomes)[0], 1 - share, equal_nan=True
            ):
                yield Candidate(points - 1.01 * is_directed, turned | {"outcome": [at]})
            continue
        for rank, told in enumerate(_meanings_of_words(column, share)):
            own = np.array(
                [
                    {"a": 1, "b": 0, "tie": 0.5}.get(told.get(x, ""), y)
                    for x, y in zip(column.cells, share, strict=True)
                ]
            )
            agrees = sum(
                affinity(a if meaning == "a" else b, x) for x, meaning in told.items() if meaning in "ab"
            )
            yield Candidate(
                points + signal(own) + 0.3 * agrees - 0.05 * rank - 2 * (len(told) > 3), roles, outcomes=told
            )
    if len(verdicts) == 2:
        yield Candidate(3.0, sides | {"outcome": verdicts})
    measures = [at for at in _measures(sample, a + b) if sample[at].numbers and min(sample[at].numbers) >= 0]
    is_tally = len({frozenset(row) for row in sample.rows(*a, *b)}) == sample.length
    for first, second in permutations(measures, 2):
        if sample.overlap([first, second]):
            share = (1 + np.sign(_values(sample, first) - _values(sample, second))) / 2
            points = (
                1
                + signal(share)
                + 0.5 * (affinity(a, names[first]) + affinity(b, names[second]))
                + 0.1 * (first < second)
            )
            points -= 2 * sample.is_bookkeeping(first) + (
                not (sample[first].is_whole and sample[second].is_whole)
            )
            yield Candidate(points, sides | {"score_a": [first], "score_b": [second]})
            if is_tally:
                yield Candidate(points - 0.05, sides | {"wins_a": [first], "wins_b": [second]})
    points = 0.6 + signal(np.ones(sample.length), 0.5)
    for winner, loser in (
        () if any(sample.share_naming(at, a + b) > 0.5 or are_named for at in verdicts) else ((a, b), (b, a))
    ):
        initials = [{names[at][:1].lower() for at in side} for side in (winner, loser)]
        roles, hint = (
            {"winner": winner, "loser": loser},
            _hints(sample, winner, "winner", "chosen") or initials == [{"w"}, {"l"}],
        )
        yield Candidate(points + hint, roles)
        for count in measures[:1] if len(measures) == 1 and sample.is_key(*a, *b) else ():
            yield Candidate(points + hint + 0.1, roles | {"weight": [count]})


def _meanings_of_words(column: Column, share: Floats) -> Iterator[dict[str, str]]:
    """Yield what the few values of a column could mean, given side a's shares by the words that we know."""
    words = [word for word, _ in Counter(column.filled).most_common()]
    unknown = [word for word in words if np.isnan(share[column.cells.index(word)])] if len(words) < 8 else []
    if column.numbers and unknown:
        middle = (min(column.numbers) + max(column.numbers)) / 2
        for order in (("b", "tie", "a"), ("a", "tie", "b")):
            values = sorted((value, word) for word in words if (value := number(word)) is not None)
            yield {word: order[1 + int(np.sign(value - middle))] for value, word in values}
    elif unknown and len(unknown) < 3 and {0, 1} <= set(share):
        yield from (dict.fromkeys(unknown, meaning) for meaning in ("tie", "none"))
    elif unknown:
        words = [word for word in words if squashed(word) not in TIES or len(word) == 1]
        for tie in words[::-1] if len(words) == 3 else [""] * (len(words) == 2):
            for first, second in permutations(word for word in words if word != tie):
                yield {first: "a", second: "b"} | ({tie: "tie"} if tie else {})


def _lists(sample: Sample, labels: list[int], request: Request) -> Iterator[Candidate]:
    """Yield each owner and item that are a key together, with each column of numbers, in both directions."""
    values = {
        at: _values(sample, at)
        for at in sample.others()
        if sample[at].numbers or _hints(sample, [at], "place")
    }
    # In a small sheet, any two columns of marks are a key by chance.
    names_its_rows = sample.length < 30 and any(
        not sample[at].numbers and sample.is_key(at) for at in sample.others()
    )
    for one, item in permutations(labels, 2):
        wider = ([one, at] for at in labels if at > one and at != item and not sample.is_key(at, item))
        owner = next(
            (key for key in chain([[one]], wider) if sample.distinct(*key, item) >= 0.9 * sample.length), []
        )
        if not owner or 1.5 * sample.distinct(*owner) > sample.length or sample[item].holds_times:
            continue
        is_place = sample[item].numbers and share_of_rankings(sample.groups(owner, item)[:100]) > 0.8
        if (is_place and not _hints(sample, [item], "item")) or (
            owner[1:] and not sample.is_key(*owner, item)
        ):
            continue
        if (
            names_its_rows
            and all(sample[at].numbers and not is_id(sample.names[at]) for at in owner)
            and not _hints(sample, owner, "user", "list")
            and (sample[item].numbers or not sample[item].repeats)
        ):
            continue
        is_user = _hints(sample, owner, "user") or (request.family == "personal" and len(owner) == 1)
        is_list = _hints(sample, owner, "list", "venue", "time", "prompt") or sample[one].holds_times
        hinted = (is_list or _hints(sample, owner, "user")) + (
            _hints(sample, [item], "item") and not _hints(sample, [item], "venue")
        )
        points = (
            hinted + 0.5 * sample[one].is_in_runs + 0.5 * (not sample[item].numbers) - 0.7 * (len(owner) - 1)
        )
        points -= (
            1.5 * sample.are_rivals(one, item)
            + 0.5 * _hints(sample, [item], "user")
            + sample.is_bookkeeping(item) * (not is_id(sample.names[item]))
        )
        points -= sum(
            bool(sample[at].numbers) and _hints(sample, [at], "rating", "place") for at in (*owner, item)
        )
        measures = [at for at in _measures(sample, [*owner, item]) if not sample.is_fixed(at, owner)]
        measures = [at for at in measures if not sample.is_fixed(at, [item]) or sample.length < 30]
        code = numbered(sample.rows(*owner))
        for value in [[at] for at in measures] + _criteria(sample, measures):
            marks = np.sum([values[at] for at in value], axis=0)
            marks -= (np.bincount(code, np.nan_to_num(marks)) / np.bincount(code))[code]
            ranks = (
                len(value) == 1
                and min(sample[value[0]].numbers, default=1) <= 1
                and share_of_rankings(sample.groups(owner, value[0])[:100]) > 0.7
            )
            higher, lower = (
                len(value) == 1 and bool(columns_for(role, [sample.names[value[0]]]))
                for role in ("rating", "place")
            )
            own = points + _signal(sample[item].code, marks) + 1.5 * ranks + 0.5 * (len(value) > 1)
            own += 0.7 * (squashed(sample.names[value[0]]) in SUMMARIES) + 0.5 * _hints(
                sample, value[:1], "rating", "place"
            )
            own -= sample.is_bookkeeping(value[0]) and not lower
            role = "user" if len(owner) == 1 and (is_user or not (is_list or ranks)) else "list"
            roles, is_placed = {role: owner, "item": [item]}, bool(hinted) or ranks
            yield Candidate(
                own + 1.01 * higher - 2 * lower - 0.1 * ranks, roles | {"rating": value}, higher and is_placed
            )
            yield Candidate(own + 1.01 * lower - 0.01, roles | {"place": value}, lower and is_placed)


def _criteria(sample: Sample, measures: list[int]) -> list[list[int]]:
    """Return the groups of columns that could be the parts of one mark."""
    parts = [
        at for at in measures if squashed(sample.names[at]) not in SUMMARIES and not sample.is_bookkeeping(at)
    ]
    stems = [squashed(sample.names[at]).strip("0123456789") for at in parts]
    groups = [
        [at for at, own in zip(parts, stems, strict=True) if own == stem] for stem in dict.fromkeys(stems)
    ]
    groups = [group for group in groups if len(group) > 1] or [
        [at for at in parts if sample[at].repeats],
        parts,
    ]
    sizes = [[np.abs(sample[at].numbers or 0).mean() for at in group] for group in groups]
    return [
        group
        for group, size in zip(groups, sizes, strict=True)
        if len(group) > 1 and max(size) <= 3 * min(size)
    ]


def _choices(sample: Sample, fixed: Claims, request: Request) -> Iterator[Candidate]:
    _, families = picks_and_options(sample, fixed)
    if families:
        yield Candidate(_POINTS_OF_KNOWN_CHOICES, covariates=[stem for stem in families if stem != "item"])
    named = claims_of(next(form for form in FORMS if form.kind == "choices"), sample, fixed, request)[0]
    is_known = bool(named["task"] and named["chosen"])
    points = _POINTS_OF_KNOWN_CHOICES if is_known else 5.0
    for at in (
        named["chosen"]
        if is_known
        else [at for at in sample.others() if len(sample[at].values) <= 3][:MAX_COMPARED]
    ):
        if found := named if is_known else tasks_of(sample, at, fixed):
            varying, naming = varying_in_tasks(sample, found | {"chosen": [at]})
            roles = {} if is_known else {role: own for role, own in found.items() if own} | {"chosen": [at]}
            attributes = [
                sample.table.shown(own) for own in varying if not numbers_the_options(sample, found, own)
            ]
            if attributes and not request.covariates:
                yield Candidate(
                    points,
                    roles | ({"item": []} if naming and (not is_known or named["item"]) else {}),
                    covariates=attributes,
                )
            for item in (at for at in naming if not (attributes and numbers_the_options(sample, found, at))):
                yield Candidate(points - 0.1 + (not sample[item].numbers), roles | {"item": [item]})


def _events(sample: Sample, labels: list[int], request: Request) -> Iterator[Candidate]:
    names = [at for at in sorted({*labels, *sample.others()[:MAX_COMPARED]}) if not sample[at].holds_dates]
    names = [at for at in names if at in labels or _hints(sample, [at], "item")]
    for user, item in permutations(names, 2) if request.family != "leaderboard" else ():
        marks = [at for at in _measures(sample, [user, item]) if not sample.is_bookkeeping(at)]
        hinted = _hints(sample, [user], "user", "basket") + _hints(sample, [item], "item")
        points = (
            hinted
            + 0.5 * sample[user].is_in_runs
            + 0.3 * (not sample[item].numbers)
            - 1.5 * sample.are_rivals(user, item)
        )
        points -= 2 * (min(len(sample[user].values), len(sample[item].values)) < 4 < sample.length / 5)
        if user in labels and not sample.is_fixed(item, [user]):
            roles: Claims = {"user": [user], "item": [item]} | ({"rating": []} if marks else {})
            yield Candidate(
                points + (0.3 if request.family == "personal" else -0.2), roles, hinted == 2 and not marks
            )


def _sheets(sample: Sample, *, is_long: bool) -> Iterator[Candidate]:
    names, is_matrix = sample.names, matrix_columns(sample) is not None
    if is_matrix:
        yield Candidate(7.0, shape="matrix")
    marks = [at for at in sample.others() if holds_marks(sample[at].values) and not is_idle(sample, at)]
    marks = [at for at in marks if not columns_for("weight", [names[at]])]
    grids = grids_of_a_form(sample, marks)
    marks = [at for grid in grids.values() for at in grid] or marks
    if (
        len(marks) < 2
        or not sample.overlap(marks[bool(sample[0].numbers) and marks[0] == 0 :])
        or not sample.table.has_header
        or (is_long and not grids and not is_matrix)
    ):
        return
    keys = [at for at in sample.others(*marks) if sample.is_key(at) and not sample[at].holds_times]
    keys = [at for at in keys if not sample[at].numbers][:1] or keys[:1]
    by_row, by_column = (
        share_of_rankings(sample.rows(*marks)),
        share_of_rankings([sample[at].cells for at in marks]),
    )
    points = 1.0 + min(len(marks), 6) / 4 + 2 * bool(grids) + 3.5 * is_matrix
    says_item = (
        _hints(sample, keys, "item")
        and not _hints(sample, keys, "user")
        and squashed(names[keys[0]]) != "name"
    )
    ways: list[tuple[Claims, float, float]] = [({}, by_row, 0.02), ({"user": keys}, by_row, -0.5 * says_item)]
    if (
        keys
        and not grids
        and not is_matrix
        and not sample[keys[0]].numbers
        and not _hints(sample, keys, "user")
    ):
        ways.append(({"item": keys}, by_column * (sample.length > 2), 0.0 if says_item else -0.6))
    for roles, ranked, prior in ways:
        are_places = ranked >= 0.8 and len(marks) > 2
        yield Candidate(points + prior + 3 * are_places - 0.01 - 9 * is_matrix, roles, shape="places")
        yield Candidate(points + prior, roles, shape="wide")
