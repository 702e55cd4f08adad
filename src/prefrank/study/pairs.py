"""The pairs that were dealt to judges, and what became of each."""

import sqlite3
import time
from collections import Counter
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

OUTCOMES = ("a", "b", "tie")
_VOTED = f"state IN {OUTCOMES}"


class DealtPair(NamedTuple):
    """Two entries, in the order in which one judge was shown them."""

    id: int
    judge: int
    a: int
    b: int
    state: str


class Pairs:
    """A pair is pending until its judge answers it. An answer can be undone, and that pair is then spent."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def find(self, number: int) -> DealtPair | None:
        """Return one pair."""
        return next(iter(self._where("id = ?", number)), None)

    def pending(self, judge: int) -> list[DealtPair]:
        """Return a judge's unanswered pairs, the latest first."""
        return sorted(self._where("judge = ? AND state = 'pending'", judge), reverse=True)

    def of_judge(self, judge: int) -> list[DealtPair]:
        """Return a judge's pairs, without those that were undone."""
        return self._where("judge = ? AND state != 'undone'", judge)

    def deal(self, judge: int, a: int, b: int) -> DealtPair:
        """Record that a judge is shown a pair."""
        cursor = self._run(
            "INSERT INTO pairs (judge, a, b, dealt) VALUES (?, ?, ?, ?)", (judge, a, b, time.time())
        )
        return DealtPair(cursor.lastrowid or 0, judge, a, b, "pending")

    def answer(self, pair: DealtPair, state: str) -> None:
        """Record an outcome, or a skip."""
        self._run("UPDATE pairs SET state = ?, answered = ? WHERE id = ?", (state, time.time(), pair.id))

    def undo(self, pair: DealtPair) -> None:
        """Take an answer back. The pair is dealt again under a new id, which a late copy does not have."""
        self._run("UPDATE pairs SET state = 'undone' WHERE id = ?", (pair.id,))
        self.deal(pair.judge, pair.a, pair.b)

    def last_answered(self, judge: int, withdrawn: Collection[int]) -> int | None:
        """Return the id of the pair that a judge's undo would take back, if it can be shown again."""
        # The index gives each state's latest at once.
        query = "SELECT answered, id, a, b FROM pairs WHERE judge = ? AND state = ? ORDER BY 1 DESC LIMIT 1"
        latest = [row for state in (*OUTCOMES, "skipped") for row in self._run(query, (judge, state))]
        _, number, a, b = max(latest, default=(None,) * 4)
        return None if a in withdrawn or b in withdrawn else number

    def vote_count(self, judge: int, withdrawn: Collection[int] = ()) -> int:
        """Return how many votes a judge has given, without those on the withdrawn entries."""
        query = f"SELECT count(*) FROM pairs WHERE judge = ? AND {_voted(withdrawn)}"
        return int(self._run(query, (judge,)).fetchone()[0])

    def total_votes(self) -> int:
        """Return how many votes there are, whether or not they count."""
        return int(self._run(f"SELECT count(*) FROM pairs WHERE {_VOTED}").fetchone()[0])

    def tallies(self, withdrawn: Collection[int]) -> dict[int, tuple[int, int]]:
        """Return each judge's numbers of votes that are not on withdrawn entries, and of skips."""
        query = f"SELECT judge, sum({_voted(withdrawn)}), sum(state = 'skipped') FROM pairs GROUP BY judge"
        return {judge: (votes, skips) for judge, votes, skips in self._run(query)}

    def skips(self) -> Counter[int]:
        """Return how often each entry has been skipped."""
        return Counter(chain(*self._run("SELECT a, b FROM pairs WHERE state = 'skipped'")))

    def was_dealt(self, judge: int, a: int, b: int) -> bool:
        """Say whether a judge has had two entries together, in either order."""
        query = "SELECT 1 FROM pairs WHERE judge = ? AND a = ? AND b = ? AND state != 'undone'"
        return any(self._run(query, (judge, *sides)).fetchone() for sides in ((a, b), (b, a)))

    def showings(self) -> dict[int, int]:
        """Return how often each entry has been dealt."""
        sides = "SELECT a FROM pairs UNION ALL SELECT b FROM pairs"
        return dict(self._run(f"SELECT a, count(*) FROM ({sides}) GROUP BY a"))

    def judged_entries(self) -> set[int]:
        """Return the entries that have a vote."""
        return {entry for pair in self._run(f"SELECT a, b FROM pairs WHERE {_VOTED}") for entry in pair}

    def pending_since(self, moment: float) -> list[DealtPair]:
        """Return everybody's unanswered pairs that were dealt after a moment."""
        return self._where("state = 'pending' AND dealt > ?", moment)

    def votes(self) -> list[tuple[int, int, int, str, float]]:
        """Return the judge, the two entries, the outcome and the time of every vote."""
        query = f"SELECT judge, a, b, state, answered FROM pairs WHERE {_VOTED} ORDER BY id"
        return self._run(query).fetchall()

    def _where(self, condition: str, value: float) -> list[DealtPair]:
        query = f"SELECT {', '.join(DealtPair._fields)} FROM pairs WHERE {condition}"
        return [DealtPair(*row) for row in self._run(query, (value,))]


def _voted(withdrawn: Collection[int]) -> str:
    ids = ", ".join(str(int(entry)) for entry in withdrawn)
    return f"{_VOTED} AND a NOT IN ({ids}) AND b NOT IN ({ids})" if ids else _VOTED
