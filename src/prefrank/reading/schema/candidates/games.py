"""Readings as games: two columns that share their names are two sides, and another may say who won."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations, permutations

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.reading.schema.candidates.points import Candidate, measures_in, signal, values_of
from prefrank.reading.schema.claims import claims_of
from prefrank.reading.schema.forms import FIXTURES, Claims, Request
from prefrank.reading.schema.results import TIES, shares_in
from prefrank.reading.schema.sample import Column, Sample, claimed, number, numbered
from prefrank.reading.schema.vocabulary import columns_for, squashed, words_of

_SHARES = {"a": 1.0, "b": 0.0, "tie": 0.5}


def pool_of_names(sample: Sample) -> list[int]:
    """Return the columns that draw on one pool of names, or else of numbers."""
    worded = [at for at in sample.others() if not sample[at].numbers and not sample[at].holds_times][:40]
    twos = [two for two in combinations(worded, 2) if sample.are_rivals(*two)]
    whole = [at for at in sample.others() if sample[at].is_whole][:20]
    # Any two columns of small numbers share some, so numbers must share most of theirs.
    twos = twos or [
        (a, b)
        for a, b in combinations(whole, 2)
        if 2 * len(sample[a].values & sample[b].values) >= len(sample[a].values | sample[b].values)
        if sample.are_rivals(a, b)
    ]
    return sorted(set(chain(*twos)))


def game_readings(
    sample: Sample, pool: list[int], labels: list[int], fixed: Claims, request: Request
) -> Iterator[Candidate]:
    """Yield each way of making two sides, with each way of telling who won."""
    named = claims_of(FIXTURES, sample, {role: fixed[role] for role in "ab" if role in fixed}, request)[0]
    are_named = bool(named["a"] and named["b"] and (len(named["a"]) == 1 or "a" in fixed or len(pool) > 3))
    if are_named:
        ways = [(named["a"], named["b"])]
    elif len(pool) == 4 and all(sample.are_rivals(*two) for two in combinations(pool, 2)):
        ways = [([pool[0], mate], [at for at in pool[1:] if at != mate]) for mate in pool[1:]]
    else:
        ways = [([a], [b]) for a, b in combinations(pool, 2) if sample.are_rivals(a, b)][:6]
    lacks_a_user = request.family == "personal" and not columns_for("user", sample.names)
    for a, b in ways:
        points = are_named - bool(sample[a[0]].numbers) - (not are_named and len(pool) > len(a + b))
        for each in _Sides(sample, a, b, request, are_named).readings():
            users = [at for at in labels if lacks_a_user and at not in claimed(each.roles)]
            users = [at for at in users if min(sample[at].numbers, default=0) >= 0]
            for user in [{"user": [at]} for at in users[:2]] or [{}]:
                yield replace(each, points=each.points + points, roles=each.roles | user)


class _Sides:
    """Two sides, and what the other columns could say about them."""

    def __init__(self, sample: Sample, a: list[int], b: list[int], request: Request, are_named: bool) -> None:
        self.sample, self.a, self.b, self.request, self.are_named = sample, a, b, request, are_named
        self.players = numbered([cell for at in a + b for cell in sample[at].cells])
        self.measures = [at for at in measures_in(sample) if sample[at].numbers and at not in a + b]

    def readings(self) -> Iterator[Candidate]:
        sample = self.sample
        free = [at for at in sample.others(*self.a, *self.b)[:60] if self._could_be_outcome(sample[at])]
        found = [each for at in free for each in self._by_outcome(at)]
        worded = {each.roles["outcome"][0] for each in found if not each.outcomes}
        verdicts = sorted(at for at in worded if not sample[at].numbers)
        yield from found + [Candidate(3.0, self._with(outcome=verdicts))] * (len(verdicts) == 2)
        yield from self._by_scores()
        # A column that plainly tells of results rules out that one side always holds the winner.
        names_a_winner = any(sample.share_naming(at, self.a + self.b) > 0.5 for at in verdicts)
        if not (names_a_winner or (self.are_named and (verdicts or columns_for("outcome", sample.names)))):
            yield from self._by_position()

    def _with(self, *, turned: bool = False, **roles: list[int]) -> Claims:
        return ({"a": self.b, "b": self.a} if turned else {"a": self.a, "b": self.b}) | roles

    def _signal(self, share: Floats, even: float | None = None) -> float:
        lead = share - (np.nanmean(np.append(share, 0.5)) if even is None else even)
        return signal(self.players, np.concatenate([lead] * len(self.a) + [-lead] * len(self.b)))

    def _speaks_of(self, side: str, text: str) -> bool:
        """Whether a header or a word shares something with the header of this side alone."""
        mine, theirs = (
            set(words_of(self.sample.names[own[0]])) for own in (self.a, self.b)[:: 1 if side == "a" else -1]
        )
        return any(
            x in words_of(text) or (min(len(x), len(text)) == 1 and x[0] == text[0].lower())
            for x in mine - theirs
            if text
        )

    def _could_be_outcome(self, column: Column) -> bool:
        varies = len(column.values) > 1 or self.sample.length < 4
        return varies and not (
            column.holds_times or column.suggests("loser") or columns_for("user", [column.name])
        )

    def _by_outcome(self, at: int) -> Iterator[Candidate]:
        sample, column, roles = self.sample, self.sample[at], self._with(outcome=[at])
        share, explained = shares_in(sample, self.a[0], self.b[0], at, self.request.outcomes)
        points = 1 - 1.5 * sample.is_bookkeeping(at)
        points += 2 * (column.suggests("outcome", "winner") and not column.suggests("rating"))
        if explained < 0.9:
            for rank, told in enumerate(_meanings_of_words(column, share)):
                own = np.array(
                    [_SHARES.get(told.get(x, ""), y) for x, y in zip(column.cells, share, strict=True)]
                )
                agrees = sum(self._speaks_of(side, word) for word, side in told.items() if side in ("a", "b"))
                more = self._signal(own) + 0.3 * agrees - 0.05 * rank - 2 * (len(told) > 3)
                yield Candidate(points + more, roles, outcomes=told)
            return
        by_name = sample.share_naming(at, self.a + self.b) > 0.5
        points += self._signal(share) + by_name + (not column.numbers)
        if column.numbers:
            points -= (len(column.values) > 9) + (abs(np.mean(column.numbers) - 0.5) > 0.35)
        is_directed = by_name and bool(columns_for("outcome", [column.name])) and not column.numbers
        yield Candidate(points, roles, is_directed=is_directed)
        if self.are_named and column.numbers and len(column.values) < 4:
            words = {word: share[column.cells.index(word)] for word in sorted(column.values)}
            told = {word: "b" if own > 0.5 else "a" for word, own in words.items() if own != 0.5}
            yield Candidate(points - 0.01, roles, outcomes=told)
        elif not self.are_named:
            turned = shares_in(sample, self.b[0], self.a[0], at, self.request.outcomes)[0]
            if not np.allclose(turned, 1 - share, equal_nan=True):
                yield Candidate(points - 0.01, self._with(turned=True, outcome=[at]))

    def _by_scores(self) -> Iterator[Candidate]:
        sample = self.sample
        signed = [at for at in self.measures if min(sample[at].numbers) < 0 < max(sample[at].numbers)]
        for at in signed:
            points = 0.9 + self._signal((1 + np.sign(values_of(sample[at]))) / 2)
            yield from (Candidate(points, self._with(turned=turned, margin=[at])) for turned in (False, True))
        is_tally = len({frozenset(row) for row in sample.rows(*self.a, *self.b)}) == sample.length
        for first, second in permutations([at for at in self.measures if at not in signed], 2):
            mine, theirs = sample[first], sample[second]
            if sample.overlap([first, second]):
                points = 1 + self._signal((1 + np.sign(values_of(mine) - values_of(theirs))) / 2)
                points += 0.5 * (self._speaks_of("a", mine.name) + self._speaks_of("b", theirs.name))
                points += 0.1 * ((first < second) == (self.a < self.b)) - (
                    not (mine.is_whole and theirs.is_whole)
                )
                points -= 2 * (sample.is_bookkeeping(first) or sample.is_bookkeeping(second))
                yield Candidate(points, self._with(score_a=[first], score_b=[second]))
                if is_tally:
                    yield Candidate(points - 0.05, self._with(wins_a=[first], wins_b=[second]))

    def _by_position(self) -> Iterator[Candidate]:
        sample = self.sample
        for winner, loser in ((self.a, self.b), (self.b, self.a)):
            initials = [{sample.names[at][:1].lower() for at in side} for side in (winner, loser)]
            points = 0.6 + self._signal(np.ones(sample.length), 0.5)
            points += sample[winner[0]].suggests("winner", "chosen") or initials == [{"w"}, {"l"}]
            yield Candidate(points, {"winner": winner, "loser": loser})
            if len(self.measures) == 1 and sample.is_key(*winner, *loser):
                yield Candidate(points + 0.1, {"winner": winner, "loser": loser, "weight": self.measures})


def _meanings_of_words(column: Column, share: Floats) -> Iterator[dict[str, str]]:
    """Yield what the few values of a column could mean, given side a's shares by the words that we know."""
    unknown = Counter(cell for cell, own in zip(column.cells, share, strict=True) if cell and np.isnan(own))
    if 0 < len(unknown) < 3 and {0, 1} <= set(share) and not column.numbers:
        yield from (dict.fromkeys(unknown, meaning) for meaning in ("tie", "none"))
    elif column.numbers and unknown and len(column.values) < 8:
        middle = (min(column.numbers) + max(column.numbers)) / 2
        values = sorted(
            (value, word)
            for word in column.values
            if (value := number(word)) is not None and value in column.numbers
        )
        for order in (("b", "tie", "a"), ("a", "tie", "b")):
            yield {word: order[1 + int(np.sign(value - middle))] for value, word in values}
    elif unknown:
        words = [
            x for x, _ in Counter(column.filled).most_common(9) if squashed(x) not in TIES or len(x) == 1
        ]
        for tie in words[::-1] if len(words) == 3 else [""] * (len(words) == 2):
            for first, second in permutations(word for word in words if word != tie):
                yield {first: "a", second: "b"} | ({tie: "tie"} if tie else {})
