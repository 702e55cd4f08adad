"""``evaluate``: from evidence and methods to a table."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any, Literal

from prefrank.evaluation.judge import LOWER_IS_BETTER
from prefrank.evaluation.lineup import as_methods, family_of, grid_of, lineup
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.result import Evaluation, summarise
from prefrank.evaluation.splits import Split
from prefrank.evaluation.trials import Trial, make_judge, run_here, run_on_cluster
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.messages import PrefrankError, warn
from prefrank.methods import Family
from prefrank.numerics.threads import thread_count
from prefrank.settings import Method

_TOP_FOR_NEXT = 10


def evaluate(
    evidence: Evidence,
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

    ``methods`` are names or method objects. ``family`` says whether to judge a ranking for each user or one
    leaderboard; left out, it follows from the methods, or else is personal for ratings alone.

    ``split`` holds out the share ``test`` at random, of each user's evidence, or as the latest in time.
    ``tune`` searches each method's grid on a like split of the training part.

    ``k`` is the cutoff of NDCG and precision on held-out items. ``top`` also judges lists of that length from
    the whole catalogue, made for ``goal``. ``liked`` is the lowest rating that is a hit; left out, the upper
    half of each user's ratings are. ``client`` is a Dask client, or a scheduler's address, to run on.
    """
    if not isinstance(evidence, Evidence):
        raise PrefrankError(
            f"evaluate takes the result of prefrank.read(...), not a {type(evidence).__name__}."
        )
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
            judge_of = partial(make_judge, family=family, protocol=protocol, tuning=tuning)
            return runner(evidence, judge_of, methods, "Tuning" if tuning else "Evaluating", threads)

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
            "Name the column with -c user=NAME, or evaluate leaderboard methods."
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
