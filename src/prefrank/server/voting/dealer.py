"""Which pair a judge is shown next."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from prefrank.study.store import Judge, Listed, Settings, Study

Names = tuple[str, str]

_VOTES_FOR_AN_ENTRY = 10
_VOTES_FOR_A_MODEL = 100
_USUAL_TARGETS = 10, 200
_VOTES_OF_A_VISITOR = 20


class Dealer:
    """Hands out the planned pairs, and stands in for the plan when none of it suits a judge.

    It holds only what can be worked out again from the study. A plan names items; with prompts, the dealer
    picks two answers of theirs to one prompt.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._random = study, np.random.default_rng()
        self._plan: list[Names] = []
        self._scores: dict[str, float] = {}
        self._lately: list[set[str]] = []
        self._shown = Counter(study.pairs.showings())
        self.reload()

    def reload(self) -> None:
        """Read the entries again, and forget whatever a failed transaction may have made untrue."""
        self.entries = {entry.id: entry for entry in self._study.entries()}
        self._answers: dict[str, dict[str, int]] = {}
        self._own: dict[str, set[int]] = {}
        for entry in self.entries.values():
            if not entry.withdrawn:
                self._answers.setdefault(entry.name, {})[entry.prompt] = entry.id
                for author in _authors(entry):
                    self._own.setdefault(author, set()).add(entry.id)
        self._names = list(self._answers)
        self._position = {name: at for at, name in enumerate(self._names)}
        self._games = np.array(
            [sum(map(self._shown.__getitem__, own.values())) for own in self._answers.values()]
        )
        self._field = Counter(prompt for own in self._answers.values() for prompt in own)
        self._pair_count = sum(count * (count - 1) // 2 for count in self._field.values())
        self._seen: dict[int, set[tuple[int, int]]] = {}
        self._judge_count = sum(judge.role == "judge" and not judge.revoked for judge in self._study.judges())
        self.follow(self._plan, self._scores)

    @property
    def has_prompts(self) -> bool:
        """Whether the entries are answers to prompts."""
        return bool(next(iter(self.entries.values())).prompt)

    def dealt_lately(self) -> int:
        """Return how many pairs were dealt since the last call, which marks the start of a refit."""
        count, self._lately = len(self._lately), []
        return count

    def follow(self, plan: list[Names], scores: dict[str, float]) -> None:
        """Take a new plan, without the pairs that were dealt while it was being made."""
        meanwhile = set(map(frozenset, self._lately))
        self._plan = [pair for pair in plan if frozenset(pair) not in meanwhile]
        self._scores = scores
        self._strength = np.array([scores.get(name, 0.0) for name in self._names])

    def choose(self, judge: Judge) -> tuple[int, int] | None:
        """Return two entries that this judge has not seen together and did not write, in a random order."""
        if judge.id not in self._seen:
            self._seen[judge.id] = self._study.pairs.seen_by(judge.id)
        seen, own = self._seen[judge.id], self._own_entries(judge)
        for at, names in self._candidates():
            if pair := self._answers_of(names, seen, own):
                if at is not None:
                    del self._plan[at]
                seen.add(pair)
                self._shown.update(pair)
                self._games[[self._position[name] for name in names]] += 1
                self._lately.append(set(names))
                return pair if self._random.random() < 0.5 else (pair[1], pair[0])
        return None

    def is_fit_for(self, judge: Judge, a: int, b: int) -> bool:
        """Whether a pair that was dealt earlier may still be shown."""
        return not any(self.entries[x].withdrawn or x in self._own_entries(judge) for x in (a, b))

    def target(self, judge: Judge, settings: Settings) -> int:
        """Return how many votes are asked of a judge: the organiser's number, or an equal share of enough."""
        enough = len(self._names) * (_VOTES_FOR_A_MODEL if self.has_prompts else _VOTES_FOR_AN_ENTRY)
        share = min(max(-(-enough // max(self._judge_count, 1)), _USUAL_TARGETS[0]), _USUAL_TARGETS[1])
        own = Counter(self.entries[entry].prompt for entry in self._own_entries(judge))
        barred = sum(count * (2 * self._field[prompt] - count - 1) // 2 for prompt, count in own.items())
        wanted = settings.target or (_VOTES_OF_A_VISITOR if judge.role == "visitor" else share)
        return min(wanted, self._pair_count - barred)

    def _own_entries(self, judge: Judge) -> set[int]:
        return self._own.get(judge.name.casefold(), set())

    def _candidates(self) -> Iterator[tuple[int | None, Names]]:
        """Yield the plan, and then every pair: the least shown items first, each with its closest rivals."""
        tried: set[Names] = set()
        for at, names in enumerate(self._plan):
            if names not in tried:
                tried.add(names)
                yield at, names
        games = self._games + self._random.random(len(self._names))
        order = np.argsort(games)
        for place, first in enumerate(order):
            rivals = order[place + 1 :]
            cost = (1 + games[rivals]) * np.cosh(
                (self._strength[rivals] - self._strength[first]).clip(-9, 9) / 2
            )
            for second in rivals[np.argsort(cost * self._random.uniform(1, 1.5, len(rivals)))]:
                yield None, (self._names[first], self._names[second])

    def _answers_of(self, names: Names, seen: set[tuple[int, int]], own: set[int]) -> tuple[int, int] | None:
        """Return the least shown answers of two items to one prompt, among those that the judge may have."""
        first, second = (self._answers.get(name, {}) for name in names)
        pairs = [(a, b) if a < b else (b, a) for prompt, a in first.items() if (b := second.get(prompt))]
        allowed = [pair for pair in pairs if pair not in seen and own.isdisjoint(pair)]
        if not allowed:
            return None
        shown = np.array([self._shown[a] + self._shown[b] for a, b in allowed])
        return allowed[int((shown + self._random.random(len(shown))).argmin())]


def _authors(entry: Listed) -> set[str]:
    """An entry that is named after a judge is theirs, as in a folder of pupils' essays."""
    return {
        name.strip().casefold() for name in (entry.name, entry.authors, *re.split("[|,;]", entry.authors))
    }
