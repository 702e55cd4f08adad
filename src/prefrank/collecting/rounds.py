"""Having a machine judge a study, in rounds: fit, choose pairs, and ask about each in both orders."""

import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial

from prefrank.collecting.analysis import board_of, planned
from prefrank.collecting.dealer import Dealer
from prefrank.collecting.judges import CallFailed, CommandJudge, FunctionJudge
from prefrank.collecting.wording import Comparison, last_line, verdict_of
from prefrank.core.messages import Advance, PrefrankError, counted, note, progress, quoted, silenced, warn
from prefrank.core.spelling import option
from prefrank.leaderboard.board import Leaderboard
from prefrank.study.file import StudyFile
from prefrank.study.pairs import DealtPair
from prefrank.study.store import Judge, Study
from prefrank.study.votes import counted_votes

_ATTEMPTS = 3
"""A judge that fails one call in ten then loses one comparison in a thousand."""
_MAX_FAILURES_IN_A_ROW = 6
"""Three pairs in both orders. After that the judge, or else an entry that they all share, is at fault."""
_GROWTH = 0.2
"""A round adds this share to the pairs so far, so that a study of any size needs a few dozen fits."""
_MAX_PLAN = 2_000
_SETTLED_RELIABILITY = 0.95
"""The scores then correlate at 0.97 with the truth. People may stop at 0.9, but calls cost less."""
_SETTLED_LEVEL = 0.999
"""The ranks are checked after every round, and at 95% two equal items would soon pass by chance."""
_MIN_VOTES_PER_ITEM = 16
"""Eight pairs in both orders. With fewer, the reliability is itself too unsure to act on."""


@dataclass
class Rounds:
    """One run of one machine judge. All that a later run needs is in the study."""

    file: StudyFile
    judge: Judge
    machine: CommandJudge | FunctionJudge
    template: str
    budget: int | None
    parallel: int
    seed: int
    _attempts: Counter[int] = field(default_factory=Counter)
    _failed_in_a_row: list[DealtPair] = field(default_factory=list)
    _last_failure: str = ""

    def __post_init__(self) -> None:
        self._study = Study(self.file.database)
        self._entries = {entry.id: entry for entry in self._study.entries()}
        self._calls = self._study.calls(self.judge.id)
        self._budget = self.budget or 2 * Dealer(self._study).enough_votes

    def run(self) -> None:
        """Ask until the budget is spent, the order is settled or no pair is left, and say which."""
        if self._calls:
            note(f"{quoted(self.judge.name)} has had {counted(self._calls, 'call')}, which are not repeated.")
        with ThreadPoolExecutor(self.parallel) as pool, progress("Asking the judge", self._budget) as advance:
            advance(self._calls)
            try:
                ending = None
                while ending is None:
                    self._ask_pending(pool, advance)
                    ending = self._deal_a_round()
            finally:
                self.machine.stop()
        self._sum_up(ending)

    def _deal_a_round(self) -> str | None:
        """Record the next pairs as pending, or return why there are none."""
        with silenced():
            votes = counted_votes(self._study).filter(judge=self.judge.name)
            board = board_of(votes)
        names = sorted(
            {entry.name for entry in self._entries.values() if not entry.withdrawn} - self._unreadable()
        )
        if board is not None and _is_settled(board, len(names), len(votes), "prompt" in votes.columns):
            return "the order is settled"
        if self._budget - self._calls < 2:
            return f"the budget is spent; {option('budget', 2 * self._budget)} would go on"
        dealt = len(self._study.pairs.of_judge(self.judge.id)) // 2
        count = max(len(names) // 2 if dealt else len(names), int(_GROWTH * dealt), self.parallel)
        count, seed = min(count, _MAX_PLAN, (self._budget - self._calls) // 2), self.seed + dealt
        dealer = Dealer(self._study, seed, only=set(names))
        with silenced():
            # The dealer passes over the pairs that this judge has had, so the plan needs some to spare.
            dealer.follow(*planned(board, names, min(3 * count, _MAX_PLAN), seed))
        with self._saved():
            for _ in range(count):
                if (pair := dealer.new_pair(self.judge)) is None:
                    break
                self._study.pairs.deal(pair.judge, pair.b, pair.a)
        return None if self._pending() else "every pair has been judged in both orders"

    def _pending(self) -> list[DealtPair]:
        pairs = self._study.pairs.pending(self.judge.id)[::-1]
        return [p for p in pairs if not (self._entries[p.a].withdrawn or self._entries[p.b].withdrawn)]

    def _ask_pending(self, pool: ThreadPoolExecutor, advance: Advance) -> None:
        waiting, running = deque(self._pending()), dict[Future[str], DealtPair]()

        def record(pair: DealtPair, reply: Callable[[], str]) -> None:
            if not self._record(pair, reply):
                waiting.appendleft(pair)
            advance(1)

        while running or (waiting and self._calls < self._budget):
            if waiting and len(running) < min(self.parallel, self._budget - self._calls):
                pair = waiting.popleft()
                call = partial(self.machine.reply, self._comparison(pair), self.template)
                if self.parallel == 1:
                    # In the caller's own thread, Ctrl-C reaches a function at once.
                    record(pair, call)
                else:
                    running[pool.submit(copy_context().run, call)] = pair
            else:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    record(running.pop(future), future.result)

    def _comparison(self, pair: DealtPair) -> Comparison:
        def text_of(entry: int) -> str:
            content, listed = self._study.content(entry), self._entries[entry]
            text = "\n\n".join(filter(None, (content["text"], content["link"])))
            return text if text or listed.prompt else listed.name

        question = self._study.settings().question
        return Comparison(question, self._entries[pair.a].prompt, text_of(pair.a), text_of(pair.b))

    def _record(self, pair: DealtPair, reply: Callable[[], str]) -> bool:
        """Count a call, and keep its vote if it has one. Return whether the pair is done with."""
        try:
            text = reply()
            if (verdict := verdict_of(text)) is None:
                raise CallFailed(f"its last line, {quoted(last_line(text))}, is not just A, B or tie")
        except CallFailed as failure:
            verdict, self._last_failure = None, str(failure)
        self._calls += 1
        self._attempts[pair.id] += 1
        is_done = verdict is not None or self._attempts[pair.id] == _ATTEMPTS
        with self._saved():
            self._study.count_call(self.judge.id)
            if is_done:
                self._study.pairs.answer(pair, verdict or "skipped")
        if is_done:
            self._failed_in_a_row = [] if verdict else [*self._failed_in_a_row, pair]
            self._stop_if_broken()
        return is_done

    def _stop_if_broken(self) -> None:
        failed = self._failed_in_a_row
        if len(failed) < _MAX_FAILURES_IN_A_ROW or set.intersection(*({pair.a, pair.b} for pair in failed)):
            return
        # The entries are not to blame, so the next run tries these again.
        with self._saved():
            for pair in failed:
                self._study.pairs.undo(pair)
        raise PrefrankError(
            f"The judge failed on {len(failed)} comparisons in a row. The last time, {self._last_failure}. "
            "Put that right and run this again, which keeps any votes so far."
        )

    def _unreadable(self) -> set[str]:
        """Return the items on which the judge has failed often, and has never voted."""
        failures, voted = Counter[str](), set[str]()
        for pair in self._study.pairs.of_judge(self.judge.id):
            names = [self._entries[entry].name for entry in (pair.a, pair.b)]
            (failures if pair.state == "skipped" else voted).update(names * (pair.state != "pending"))
        return {name for name, count in failures.items() if count >= _MAX_FAILURES_IN_A_ROW} - voted

    def _sum_up(self, ending: str) -> None:
        states = Counter(pair.state for pair in self._study.pairs.of_judge(self.judge.id))
        votes = states["a"] + states["b"] + states["tie"]
        cause = f" The last time, {self._last_failure}." * bool(self._last_failure)
        if not votes:
            raise PrefrankError(f"The judge gave no vote in {counted(self._calls, 'call')}.{cause}")
        note(f"Stopped with {counted(votes, 'vote')} from {counted(self._calls, 'call')}: {ending}.")
        if failures := self._calls - votes:
            warn(
                f"{counted(failures, 'call')} failed or could not be read, and gave no vote. "
                f"{counted(states['skipped'], 'comparison')} got none in {_ATTEMPTS} tries.{cause}"
            )
        if votes > 1 and votes in (states["a"], states["b"]):
            side = "A" if states["a"] else "B"
            warn(f"The judge always chose {side}, whichever entry that was, so its votes rank nothing.")

    @contextmanager
    def _saved(self) -> Iterator[None]:
        try:
            with self.file.database:
                self.file.database.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.Error as error:
            raise PrefrankError(
                f"Cannot write to {self.file.path}: {error}. Put that right and run this again to go on."
            ) from error


def _is_settled(board: Leaderboard, item_count: int, votes: int, has_prompts: bool) -> bool:
    table = board.table(level=_SETTLED_LEVEL)
    is_whole = len(table) >= item_count and table["group"].n_unique() <= 1
    if not is_whole or 2 * votes < _MIN_VOTES_PER_ITEM * item_count:
        return False
    # A few models can have a high reliability while the two that matter are still level.
    is_reliable = not has_prompts and (board.reliability or 0) >= _SETTLED_RELIABILITY
    return is_reliable or bool((table["best_rank"] == table["worst_rank"]).all())
