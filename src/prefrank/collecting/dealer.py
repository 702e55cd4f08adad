"""Which pair a judge is shown next."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from prefrank.study.pairs import DealtPair
from prefrank.study.store import Judge, Settings, Study

Names = tuple[str, str]

_VOTES_PER_ENTRY = 10
_VOTES_PER_MODEL = 100
"""Ten votes an entry usually give a reliability near 0.8. Models lie closer together, and vary by prompt."""
_USUAL_TARGETS = 10, 200
_VOTES_PER_VISITOR = 20
"""Round numbers for what one person can be asked to do. The organiser can set another target."""


class Dealer:
    """Hands out the planned pairs, and chooses a pair itself when none of those suits a judge.

    It holds only what can be worked out again from the study. A plan names items; with prompts, the dealer
    picks two answers of theirs to one prompt. ``only`` names the items that may be dealt, if not all.
    """

    def __init__(self, study: Study, seed: int | None = None, only: set[str] | None = None) -> None:
        self._study, self._random, self._only = study, np.random.default_rng(seed), only
        self._plan: list[Names] = []
        self._scores: dict[str, float] = {}
        self._lately: list[frozenset[str]] = []
        self._shown = Counter(study.pairs.showings())
        self.reload()

    def reload(self) -> None:
        """Read the entries and the judges again."""
        self.entries = {entry.id: entry for entry in self._study.entries()}
        self.withdrawn = {entry.id for entry in self.entries.values() if entry.withdrawn}
        self._answers: dict[str, dict[str, int]] = {}
        self._own: dict[str, set[int]] = {}
        for entry in self.entries.values():
            if not entry.withdrawn and (self._only is None or entry.name in self._only):
                self._answers.setdefault(entry.name, {})[entry.prompt] = entry.id
                for author in entry.owners():
                    self._own.setdefault(author, set()).add(entry.id)
        self._names = list(self._answers)
        self._position = {name: at for at, name in enumerate(self._names)}
        self._games = np.array(
            [sum(map(self._shown.__getitem__, own.values())) for own in self._answers.values()]
        )
        self._field = Counter(prompt for own in self._answers.values() for prompt in own)
        self._pair_count = sum(count * (count - 1) // 2 for count in self._field.values())
        self._judge_count = sum(judge.role == "judge" and not judge.revoked for judge in self._study.judges())
        self.follow(self._plan, self._scores)

    @property
    def has_prompts(self) -> bool:
        """Whether the entries are answers to prompts."""
        return bool(next(iter(self.entries.values())).prompt)

    @property
    def enough_votes(self) -> int:
        """How many votes a study of this size usually needs."""
        return len(self._names) * (_VOTES_PER_MODEL if self.has_prompts else _VOTES_PER_ENTRY)

    def dealt_lately(self) -> int:
        """Return how many pairs were dealt since the last call, which marks the start of a refit."""
        count, self._lately = len(self._lately), []
        return count

    def follow(self, plan: list[Names], scores: dict[str, float]) -> None:
        """Take a new plan, without the pairs that were dealt while it was being made."""
        meanwhile = set(self._lately)
        self._plan, self._scores = [pair for pair in plan if frozenset(pair) not in meanwhile], scores
        self._strength = np.array([self._scores.get(name, 0.0) for name in self._names])

    def pending(self, judge: Judge) -> DealtPair | None:
        """Return the latest of a judge's unanswered pairs that may still be shown."""
        own = self._own_entries(judge)
        for pair in self._study.pairs.pending(judge.id):
            if not any(self.entries[entry].withdrawn or entry in own for entry in (pair.a, pair.b)):
                return pair
        return None

    def deal(self, judge: Judge) -> DealtPair | None:
        """Return a judge's pending pair, or else a new one."""
        return self.pending(judge) or self.new_pair(judge)

    def new_pair(self, judge: Judge) -> DealtPair | None:
        """Record a pair for a judge, with its sides shuffled, if any is left."""
        for at, names in self._candidates():
            if sides := self._answers_of(names, judge):
                if at is not None:
                    del self._plan[at]
                self._shown.update(sides)
                self._games[[self._position[name] for name in names]] += 1
                self._lately.append(frozenset(names))
                a, b = sides if self._random.random() < 0.5 else sides[::-1]
                return self._study.pairs.deal(judge.id, a, b)
        return None

    def target(self, judge: Judge, settings: Settings) -> int:
        """Return how many votes are asked of a judge: the organiser's number, or an equal share of enough."""
        share = -(-self.enough_votes // max(self._judge_count, 1))
        share = min(max(share, _USUAL_TARGETS[0]), _USUAL_TARGETS[1])
        own = Counter(self.entries[entry].prompt for entry in self._own_entries(judge))
        barred = sum(count * (2 * self._field[prompt] - count - 1) // 2 for prompt, count in own.items())
        wanted = settings.target or (_VOTES_PER_VISITOR if judge.role == "visitor" else share)
        return min(wanted, self._pair_count - barred)

    def _own_entries(self, judge: Judge) -> set[int]:
        return set() if judge.role == "machine" else self._own.get(judge.name.casefold(), set())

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
            gaps = (self._strength[rivals] - self._strength[first]).clip(-9, 9)
            cost = (1 + games[rivals]) * np.cosh(gaps / 2)
            for second in rivals[np.argsort(cost * self._random.uniform(1, 1.5, len(rivals)))]:
                yield None, (self._names[first], self._names[second])

    def _answers_of(self, names: Names, judge: Judge) -> tuple[int, int] | None:
        """Return two items' least shown answers to one prompt, that a judge neither wrote nor has had."""
        first, second = (self._answers.get(name, {}) for name in names)
        pairs = [(a, second[prompt]) for prompt, a in first.items() if prompt in second]
        pairs.sort(key=lambda pair: self._shown[pair[0]] + self._shown[pair[1]] + self._random.random())
        allowed = filter(self._own_entries(judge).isdisjoint, pairs)
        return next((pair for pair in allowed if not self._study.pairs.was_dealt(judge.id, *pair)), None)
