"""``evaluate``: from evidence and methods to a table."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any, Literal

from prefrank.core.messages import PrefrankError, warn
from prefrank.core.methods import Family
from prefrank.core.settings import Method
from prefrank.core.spelling import columns
from prefrank.evaluation.holdout import LOWER_IS_BETTER
from prefrank.evaluation.lineup import as_methods, family_of, grid_of, lineup
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.result import Evaluation, summarise
from prefrank.evaluation.splits import Split
from prefrank.evaluation.trials import Trial, make_holdout, run_here, run_on_cluster
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.numerics.threads import thread_count
from prefrank.reading import as_evidence

_TOP_FOR_NEXT = 10


def evaluate(
    evidence: Any,
    methods: Iterable[str | Method] | str | Method | None = None,
    *,
    family: Family | None = None,
    split: Split = "random",
    test: float = 0.2,
    repeats: int = 3,
    tune: bool = False,
    k: int = 5,
    top: int | None = None,
    goal: Literal["like", "next"] = "like",
    liked: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    client: Any = None,
) -> Evaluation:
    """Fit each method on part of the evidence, and measure it on the rest.

    Args:
        evidence: What ``read`` returned, or anything that it reads without options.
        methods: Names or method objects. By default, those that suit the evidence.
        family: Whether to judge a ranking for each user ("personal") or one "leaderboard". Left out, it
            follows from the methods, or else is personal for ratings alone.
        split: What is held out: a "random" share, a share of each "user", or the latest in "time".
        test: The share that is held out.
        repeats: How many random splits are made.
        tune: Search each method's grid on a like split of the training part.
        k: The cutoff of NDCG and precision on held-out items.
        top: Also judge lists of this length from the whole catalogue.
        goal: The goal that those lists are made for.
        liked: The lowest rating that is a hit. Left out, the upper half of each user's ratings are.
        seed: The seed of the splits, and of the methods that are given by name.
        threads: How many threads to use.
        client: A Dask client, or a scheduler's address, to run on.

    Returns:
        An ``Evaluation``, with a row for each method.
    """
    evidence = as_evidence(evidence, family)
    if not len(evidence):
        raise PrefrankError(f"There are no {evidence.kind} to evaluate on.")
    thread_count(threads)
    top = _TOP_FOR_NEXT if top is None and goal == "next" else top
    protocol = Protocol(
        split=split, test=test, repeats=repeats, tune=tune, k=k, top=top, goal=goal, liked=liked, seed=seed
    )
    given = as_methods(methods, seed)
    family = family_of(evidence, given, family)
    evidence = _for_family(evidence, family, protocol)
    chosen = lineup(evidence, given, family, protocol)

    with ExitStack() as stack:
        runner: Callable[..., list[list[Trial]]] = run_here
        if client is not None:
            from prefrank.cluster import connected

            runner = partial(run_on_cluster, stack.enter_context(connected(client)))

        def run(methods: list[list[Method]], tuning: bool) -> list[list[Trial]]:
            holdout_of = partial(make_holdout, family=family, protocol=protocol, tuning=tuning)
            return runner(evidence, holdout_of, methods, "Tuning" if tuning else "Evaluating", threads)

        grids = [grid_of(method) if tune else [method] for method in chosen]
        points = list(dict.fromkeys(point for grid in grids if len(grid) > 1 for point in grid))
        searches = run([points] * protocol.splits, True) if points else [[]] * protocol.splits
        trials = run([[_best(grid, search) for grid in grids] for search in searches], False)

    result = summarise(trials, protocol, _units(evidence))
    for text in result.warnings:
        warn(text)
    return result


def _for_family(evidence: Evidence, family: Family, protocol: Protocol) -> Evidence:
    """Check that the evidence can answer the question. A user's only list is split like their ratings."""
    if family == "personal" and isinstance(evidence, Rankings):
        if evidence.user is None or len(set(evidence.user)) == len(evidence.user):
            evidence = evidence.by_user()
    elif family == "personal" and isinstance(evidence, Comparisons) and evidence.users is None:
        raise PrefrankError(
            "These comparisons do not say who made them, so there is no user to rank for. "
            f"Name the column with {columns(user='NAME')}, or evaluate leaderboard methods."
        )
    if (protocol.top, protocol.liked) != (None, None) and not (
        family == "personal" and isinstance(evidence, Ratings)
    ):
        raise PrefrankError(
            "top, goal and liked apply to personal methods on ratings, or on one ranking for each user. "
            "Leave them out."
        )
    return evidence


def _best(grid: list[Method], search: list[Trial]) -> Method:
    """Return the point that did best on validation data. Of equals, the method as it was given."""
    fitted = {trial.method: trial for trial in search if trial.error is None}

    def merit(point: Method) -> float:
        metric = next(iter(fitted[point].metrics))
        return fitted[point].values[metric] * (-1 if metric in LOWER_IS_BETTER else 1)

    return max((point for point in grid if point in fitted), key=merit, default=grid[0])


def _units(evidence: Evidence) -> str:
    if not isinstance(evidence, Comparisons):
        return evidence.kind
    if evidence.users is not None:
        return "questions (one user's games about one pair)"
    return "games" if evidence.cluster is None else "clusters of games"
