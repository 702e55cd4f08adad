"""``evaluate``: from evidence and methods to a table."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from prefrank.core.messages import PrefrankError, note, recorded_warnings, warn
from prefrank.core.methods import Family
from prefrank.core.settings import Method
from prefrank.core.spelling import columns, option
from prefrank.evaluation.lineup import as_methods, family_of, grid_of, lineup
from prefrank.evaluation.paired import LOWER_IS_BETTER
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.result import Evaluation, summarise
from prefrank.evaluation.splits import Split, first_of_the_latest
from prefrank.evaluation.trials import Runner, Trial
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Rankings, Ratings
from prefrank.evidence.origin import of_people, origin_of
from prefrank.numerics.threads import thread_count
from prefrank.reading import as_evidence
from prefrank.reading.builders.features import as_features
from prefrank.reading.builders.side_files import read_lists
from prefrank.reading.cells.dates import day_of

# The conventional top ten and 80/20 split. Three repeats show the spread at little cost.
_TOP_FOR_NEXT = 10
_TEST_SHARE, _REPEATS = 0.2, 3
_CUTOFF = 5
# If fewer of the users after a cut in time were also there before it, the log is one of short sessions.
_MIN_SHARE_WHO_RETURN = 0.1


def evaluate(
    evidence: Any,
    methods: Iterable[str | Method] | str | Method | None = None,
    *,
    family: Family | None = None,
    split: Split | None = None,
    since: object = None,
    test_file: Any = None,
    lists: Any = None,
    test: float = _TEST_SHARE,
    repeats: int = _REPEATS,
    tune: bool = False,
    k: int = _CUTOFF,
    top: int | None = None,
    goal: Literal["like", "next"] = "like",
    liked: float | None = None,
    include_rated: bool = False,
    target_event: str | None = None,
    item_features: Any = None,
    user_features: Any = None,
    seed: int = 0,
    threads: int | None = None,
    client: Any = None,
) -> Evaluation:
    """Fit each method on part of the evidence, and measure it on the rest.

    Args:
        evidence: What ``read`` returned, or anything that it reads without options.
        methods: Names or method objects. By default, those that suit the evidence.
        family: Whether to judge a ranking for each user ("personal") or one "leaderboard". Left out, it
            follows from the methods, or else is personal for ratings, events and users' choices.
        split: What is held out: a "random" share, a share of each "user", the latest in "time", each user's
            "last" event, or each user's latest share ("user-time"). "rolling" forecasts the games of each
            moment from earlier moments alone. Left out, it is "random", except that lists from a dated log
            get "time", and those from positions or short sessions get "last".
        since: The first day that a split by "time" holds out, or that a "rolling" one forecasts. Left out,
            the latest ``test`` share is.
        test_file: Your own test rows, in any form that ``evidence`` takes. All the evidence is then fitted.
        lists: Another program's lists, to judge beside ours: a path or a table of ``user, item``, in order of
            ``rank``, or else of falling ``score``, or else as they stand. It needs a repeatable split.
        test: The share that is held out.
        repeats: How many random splits are made.
        tune: Search each method's grid on the same kind of split of the training part.
        k: The cutoff of NDCG and precision on held-out items.
        top: Also judge lists of this length from the whole catalogue. Events are judged only so, 10 by
            default.
        goal: The goal that those lists are made for.
        liked: The lowest rating that is a hit. Left out, the upper half of each user's ratings are.
        include_rated: With events, let the lists hold items that the user has taken before, and count
            repeats.
        target_event: The type of event that is predicted and judged, as for ``fit``.
        item_features: A path or a table, as for ``fit``. The methods that use features get them.
        user_features: The same for users.
        seed: The seed of the splits, and of the methods that are given by name.
        threads: How many threads to use.
        client: A Dask client, or a scheduler's address, to run on.

    Returns:
        An ``Evaluation``, with a row for each method.
    """
    evidence = as_evidence(evidence, family)
    of_reading = origin_of(evidence).warnings
    with recorded_warnings() as of_machines:
        evidence = of_people(evidence)
    if not len(evidence):
        raise PrefrankError(f"There are no {evidence.kind} to evaluate on.")
    if target_event is not None or isinstance(evidence, Events):
        from prefrank.personal.event_types import with_target

        evidence = with_target(evidence, target_event)
    thread_count(threads)
    if top is None and (goal == "next" or lists is not None or isinstance(evidence, Events)):
        top = _TOP_FOR_NEXT
    if test_file is not None and (split, since) != (None, None):
        raise PrefrankError(
            f"{option('test_file')} is the split, so leave out {option('split')} and {option('since')}."
        )
    is_cut = since is not None and isinstance(evidence, Events | Ratings)
    protocol = Protocol(
        split=_checked_split(evidence, split or ("time" if is_cut else None), top is not None),
        test=test,
        repeats=repeats,
        tune=tune,
        k=k,
        top=top,
        goal=goal,
        liked=liked,
        seed=seed,
        include_rated=include_rated,
        since=None if since is None else day_of(since, option("since")),
    )
    given = as_methods(methods, seed)
    if protocol.split == "rolling" and not given and isinstance(evidence, Comparisons | Rankings):
        family = family or "leaderboard"
    family = family_of(evidence, given, family)
    evidence = _for_family(evidence, family, protocol)
    if test_file is not None:
        from prefrank.evaluation.given_rows import aligned

        with recorded_warnings() as of_test_rows:
            test_rows = of_people(as_evidence(test_file, family))
        of_machines += of_test_rows
        evidence, test_rows = aligned(evidence, _for_family(test_rows, family, protocol))
        protocol = replace(protocol, test_rows=test_rows)
    _name_unused(protocol, family == "personal" and isinstance(evidence, Ratings))
    entered = lineup(evidence, given, family, protocol)
    chosen = entered.contenders + entered.baselines
    if lists is not None:
        from prefrank.evaluation.scoring import OtherLists, coded_lists

        _check_repeatable(protocol)
        assert evidence.users is not None
        coded = coded_lists(read_lists(lists).table, evidence.users, evidence.items)
        protocol = replace(protocol, lists=coded)
        chosen.append(OtherLists(seed=seed))
    if item_features is not None or user_features is not None:
        protocol = _with_features(protocol, evidence, chosen, item_features, user_features)

    with ExitStack() as stack:
        if client is not None:
            from prefrank.cluster import connected

            client = stack.enter_context(connected(client))
        run = Runner(evidence, family, protocol, threads, client).run
        grids = [grid_of(method, evidence) if tune else [method] for method in chosen]
        points = list(dict.fromkeys(point for grid in grids if len(grid) > 1 for point in grid))
        searches = run([points] * protocol.splits, tuning=True) if points else [[]] * protocol.splits
        trials = run([[_best(grid, search) for grid in grids] for search in searches], tuning=False)

    result = summarise(trials, protocol, _units(evidence), entered, of_reading)
    for text in result.warnings:
        warn(text)
    return replace(result, warnings=(*dict.fromkeys(of_machines), *result.warnings))


def _for_family(evidence: Evidence, family: Family, protocol: Protocol) -> Evidence:
    """Check that the evidence can answer the question. A user's only list is split like their ratings."""
    if protocol.split == "rolling" and (family == "personal" or isinstance(evidence, Ratings | Choices)):
        raise PrefrankError(
            "A rolling split forecasts dated games or races with leaderboard methods. For anything else, use "
            f"{option('split', 'time')}."
        )
    if family == "personal" and isinstance(evidence, Rankings):
        if evidence.user is None or len(set(evidence.user)) == len(evidence.user):
            evidence = evidence.by_user()
    elif family == "personal" and isinstance(evidence, Comparisons) and evidence.users is None:
        raise PrefrankError(
            "These comparisons do not say who made them, so there is no user to rank for. "
            f"Name the column with {columns(user='NAME')}, or evaluate leaderboard methods."
        )
    if (protocol.top, protocol.liked) != (None, None) and not (
        family == "personal" and isinstance(evidence, Ratings | Events)
    ):
        raise PrefrankError(
            "top, goal and liked apply to personal methods on ratings or events, or on one ranking for each "
            "user. Leave them out."
        )
    if isinstance(evidence, Events) and protocol.liked is not None:
        raise PrefrankError(f"Events have no ratings, so every one is a hit. Leave out {option('liked')}.")
    if protocol.include_rated and not isinstance(evidence, Events):
        raise PrefrankError(f"Only events can repeat an item. Leave out {option('include_rated')}.")
    return evidence


def _checked_split(evidence: Evidence, split: Split | None, of_lists: bool) -> Split:
    """Choose the split that suits the evidence, or warn of one that does not."""
    if isinstance(evidence, Choices) and evidence.users is not None:
        return split or "user"
    if not isinstance(evidence, Events | Ratings) or evidence.time is None:
        return split or "random"
    if not of_lists or split not in (None, "time"):
        return split or "random"
    from prefrank.personal.popularity import has_clock

    time, user = evidence.time, evidence.user
    if split is not None:
        if not has_clock(evidence) and np.ptp(time) > 0:
            warn(
                "The times look like positions in each user's history, so the latest are only those of the "
                f"longest histories. Use {option('split', 'last')} or {option('split', 'user-time')}."
            )
        return split
    if has_clock(evidence):
        is_late = time >= first_of_the_latest(time, _TEST_SHARE, None)
        if np.isin(np.unique(user[is_late]), user[~is_late]).mean() >= _MIN_SHARE_WHO_RETURN:
            return "time"
        note("Few users come back after a cut in time, so each user's own rows are split instead.")
    if not ((np.diff(time) != 0) & (np.diff(user) == 0)).any():
        return "user"
    return "last" if isinstance(evidence, Events) else "user-time"


def _name_unused(protocol: Protocol, orders_ratings: bool) -> None:
    if protocol.k != _CUTOFF and not orders_ratings:
        warn(f"{option('k')} is not used, because it applies only to each user's held-out ratings.")
    is_given = protocol.test_rows is not None or protocol.since is not None
    if protocol.test != _TEST_SHARE and (protocol.split == "last" or is_given) and not protocol.tune:
        warn(f"{option('test')} is not used, because this split holds out no share.")
    if protocol.repeats not in (1, _REPEATS) and protocol.is_by_time:
        warn(f"{option('repeats')} is not used, because this split is always the same.")


def _check_repeatable(protocol: Protocol) -> None:
    if protocol.test_rows is None and protocol.since is None and protocol.split != "last":
        raise PrefrankError(
            f"{option('lists')} must come from the same training rows as ours, so say which those are with "
            f"{option('since', 'DATE')}, {option('test_file', 'FILE')} or {option('split', 'last')}."
        )


def _with_features(
    protocol: Protocol, evidence: Evidence, methods: list[Method], items: Any, users: Any
) -> Protocol:
    """Read the features once, for the evidence's own ids alone, so that all methods rank the same items."""
    from prefrank.personal.features.encoding import Encoded

    if not any(method.family == "personal" and "features" in method.honours for method in methods):
        raise PrefrankError(
            "Only ordinal-factors and sequence are evaluated with features. Add one, or leave them out."
        )
    tables: dict[str, Any] = {}
    for noun, source, ids in (("item", items, evidence.items), ("user", users, evidence.users)):
        if source is not None and ids is not None:
            table = as_features(source, noun, ids)
            # The fits are silent, so this is where the user hears how the columns are read.
            Encoded.learnt(table, ids, noun)
            tables[f"{noun}_features"] = table.subset(ids.find(table.ids.values) >= 0)
    return replace(protocol, **tables)


def _best(grid: list[Method], search: list[Trial]) -> Method:
    """Return the point that did best on validation data. Of equals, the method as it was given."""
    fitted = {trial.method: (next(iter(trial.metrics)), trial.measures) for trial in search if trial.measures}

    def merit(point: Method) -> float:
        metric, measures = fitted[point]
        return measures.values[metric] * (-1 if metric in LOWER_IS_BETTER else 1)

    return max((point for point in grid if point in fitted), key=merit, default=grid[0])


def _units(evidence: Evidence) -> str:
    if not isinstance(evidence, Comparisons):
        return "tasks" if isinstance(evidence, Choices) else evidence.kind
    if evidence.users is not None:
        return "questions (one user's games about one pair)"
    return "games" if evidence.cluster is None else "clusters of games"
