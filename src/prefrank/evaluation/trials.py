"""Fitting and measuring many methods on many splits, here or on a Dask cluster."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from prefrank.core.messages import (
    Advance,
    PrefrankError,
    import_extra,
    note,
    progress,
    progress_display,
    recorded_warnings,
    silenced,
)
from prefrank.core.methods import Family
from prefrank.core.settings import Method
from prefrank.evaluation.game_holdout import GameHoldout
from prefrank.evaluation.holdout import Holdout, Measures, too_little
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.rolling import rolling_holdout
from prefrank.evaluation.splits import cut_at, hold_out
from prefrank.evidence import Choices, Events, Evidence, Ratings
from prefrank.numerics.threads import computing

_SECONDS_BETWEEN_NOTES = 5
_OF_UNUSED_INPUT = re.compile("does not use|was left out")

HoldoutOf = Callable[[Evidence, int], Holdout]
"""Makes the holdout of a numbered split of the evidence."""


@dataclass(frozen=True)
class Trial:
    """One method on one split. A method that refused the evidence has an ``error`` and no ``measures``."""

    method: Method
    measures: Measures | None
    seconds: float
    error: str | None
    metrics: Mapping[str, str]
    counts: Mapping[str, float]
    remarks: str
    unused: tuple[str, ...]
    """A leaderboard fit's warnings about input that it did not use."""


def make_holdout(
    evidence: Evidence, number: int, *, family: Family, protocol: Protocol, tuning: bool
) -> Holdout:
    """Make a numbered split or, for tuning, split its training part again and never see the test part."""
    if protocol.split == "rolling":
        return rolling_holdout(evidence, protocol, tuning)
    random = np.random.default_rng([protocol.seed, number])
    train: Any = evidence
    test: Any
    for is_outer in (True, False) if tuning else (True,):
        if is_outer and protocol.test_rows is not None:
            test = protocol.test_rows
        elif is_outer and protocol.since is not None:
            train, test = cut_at(train, protocol.since)
        else:
            train, test = hold_out(_to_split(train, protocol), protocol.split, protocol.test, random)
        if not len(test):
            raise too_little("nothing is held out")
    if isinstance(train, Choices):
        from prefrank.evaluation.task_holdout import TaskHoldout

        return TaskHoldout(train, test)
    if family == "leaderboard":
        return GameHoldout(train, test, random)

    # Imported here so that judging leaderboards never loads Numba.
    from prefrank.evaluation.personal_holdouts import EventHoldout, PairHoldout, RatingHoldout

    if isinstance(train, Ratings):
        return RatingHoldout(train, test, protocol)
    if isinstance(train, Events):
        return EventHoldout(train, test, protocol)
    return PairHoldout(train, test, protocol)


def _to_split(evidence: Evidence, protocol: Protocol) -> Evidence:
    """A user's last event is the last of the type that is predicted, so any after that are dropped."""
    if protocol.split != "last" or not isinstance(evidence, Events) or evidence.time is None:
        return evidence
    from prefrank.personal.event_types import roles_of_rows

    is_target, last = roles_of_rows(evidence).is_target, np.full(len(evidence.users), -np.inf)
    np.maximum.at(last, evidence.user[is_target], evidence.time[is_target])
    return evidence.subset(evidence.time <= np.where(np.isinf(last), np.inf, last)[evidence.user])


def run_trial(holdout: Holdout, *, method: Method, threads: int | None) -> Trial:
    """Fit and measure one method, quietly."""
    measures, error, start = None, None, time.perf_counter()
    with silenced(), computing(threads), recorded_warnings() as warnings:
        try:
            measures = holdout.measure(method)
        except PrefrankError as refusal:
            error = str(refusal)
    seconds, described = time.perf_counter() - start, (holdout.metrics, holdout.counts, holdout.remarks)
    # Its other warnings are about one training part, and would say little of the whole evidence.
    unused = [text for text in warnings if method.family == "leaderboard" and _OF_UNUSED_INPUT.search(text)]
    return Trial(method, measures, seconds, error, *described, tuple(unused))


@contextmanager
def _counting(label: str, total: int) -> Iterator[Advance]:
    """Show a bar on a terminal. Elsewhere, as in a log, say now and then how far a long run has got."""
    done, said = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, said
        move_bar(amount)
        done += amount
        is_due = done < total and time.monotonic() - said > _SECONDS_BETWEEN_NOTES
        if is_due and progress_display.get() is None:
            said = time.monotonic()
            note(f"{label}: {done:,} of {total:,} fits are done.")

    with progress(label, total) as move_bar:
        yield advance


@dataclass(frozen=True)
class Runner:
    """Runs the trials of an evaluation, on the cluster of ``client`` if there is one."""

    evidence: Evidence
    family: Family
    protocol: Protocol
    threads: int | None
    client: Any

    def run(self, methods: list[list[Method]], *, tuning: bool) -> list[list[Trial]]:
        """Try each split's own methods on it."""
        holdout_of = partial(make_holdout, family=self.family, protocol=self.protocol, tuning=tuning)
        run_all = self._here if self.client is None else self._on_cluster
        with _counting("Tuning" if tuning else "Evaluating", sum(map(len, methods))) as advance:
            trials = iter(run_all(holdout_of, methods, advance))
        return [[next(trials) for _ in of_split] for of_split in methods]

    def _here(self, holdout_of: HoldoutOf, methods: list[list[Method]], advance: Advance) -> list[Trial]:
        """Hold one split in memory at a time."""
        trials = []
        for number, of_split in enumerate(methods):
            holdout = holdout_of(self.evidence, number)
            for method in of_split:
                trials.append(run_trial(holdout, method=method, threads=self.threads))
                advance(1)
        return trials

    def _on_cluster(
        self, holdout_of: HoldoutOf, methods: list[list[Method]], advance: Advance
    ) -> list[Trial]:
        """Make each trial a task. The evidence is part of the graph, so it outlives a worker that is lost."""
        dask, distributed = (import_extra(name, "cluster", "A cluster") for name in ("dask", "distributed"))
        # Dask takes a dataclass apart unless it is told not to, or meets it inside a partial.
        client, shared = self.client, dask.delayed(self.evidence, traverse=False)
        holdouts = [dask.delayed(holdout_of)(shared, number) for number in range(len(methods))]
        tasks = [
            dask.delayed(partial(run_trial, method=method, threads=self.threads or 1))(holdout)
            for holdout, of_split in zip(holdouts, methods, strict=True)
            for method in of_split
        ]
        futures = client.compute(tasks)
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                future.result()
                advance(1)
            return list(client.gather(futures))
        finally:
            if client.status == "running":
                client.cancel(futures)
