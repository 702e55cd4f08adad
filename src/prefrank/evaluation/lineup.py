"""Which methods are evaluated, and which settings tuning tries for each."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, product
from typing import Any, NamedTuple

import numpy as np

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.core.methods import Family, check_evidence, default_method, method_class
from prefrank.core.settings import Method
from prefrank.core.spelling import option, spelled
from prefrank.evaluation.protocol import Protocol
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Rankings, Ratings
from prefrank.evidence.accounting import account_for

# Round budgets that keep the default evaluation short. EASE's is in items cubed, summed over its fits.
_SECONDS_FOR_RIVALS = 15
_MAX_LOW_RANK_ITEMS = 1000
_EASE_BUDGET = 2e12
_HALF_LIVES_PER_SPAN = (2, 8, 32, 128)
"""Steps of four cover slow and fast change with few fits."""


class Lineup(NamedTuple):
    """The methods that were given or chosen, the baselines beside them, and what was left out or cut down."""

    contenders: list[Method]
    baselines: list[Method]
    remarks: list[str]


def as_methods(given: Iterable[str | Method] | str | Method | None, seed: int) -> list[Method]:
    """Turn names into methods at their defaults, and drop repeats."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [] if given is None else [given]
    methods = []
    for method in given:
        if not isinstance(method, str | Method):
            raise PrefrankError(
                f'A method is a name like "multirank" or an object like MultiRank(), not {quoted(method)}.'
            )
        methods.append(method_class(method)(seed=seed) if isinstance(method, str) else method)
    return list(dict.fromkeys(methods))


def family_of(evidence: Evidence, methods: list[Method], asked: Family | None) -> Family:
    """Say whether the rankings to be judged are each user's own, or one for everybody."""
    if asked not in (None, "personal", "leaderboard"):
        raise PrefrankError(f"family must be personal or leaderboard, not {quoted(asked)}.")
    personal = [method.name for method in methods if method.family == "personal"]
    if personal and asked == "leaderboard":
        raise PrefrankError(
            f"{personal[0]} makes no leaderboard. Leave it out, or use {option('family', 'personal')}."
        )
    if isinstance(evidence, Events) and asked == "leaderboard":
        raise PrefrankError("Events have no winners, so they make no leaderboard. Judge personal methods.")
    if asked or personal or isinstance(evidence, Events):
        return asked or "personal"
    if isinstance(evidence, Ratings | Choices) and evidence.users is not None:
        return "leaderboard" if methods else "personal"
    if not methods and evidence.users is not None:
        note(f"Judging leaderboards. To judge a ranking for each user, use {option('family', 'personal')}.")
    return "leaderboard"


def lineup(evidence: Evidence, given: list[Method], family: Family, protocol: Protocol) -> Lineup:
    """Return the given methods or the default ones, and the baselines that they are always shown beside."""
    for method in given:
        check_evidence(method, evidence)
    if isinstance(evidence, Choices):
        return _of_choices(evidence, given, family, protocol.seed)
    if family == "leaderboard":
        return _of_leaderboards(evidence, given, protocol)
    remarks: list[str] = []
    methods = given or as_methods(_personal_names(evidence, protocol, remarks), protocol.seed)
    for method in given or methods[:1]:
        # The fits are silent, so this is where the user hears what a method will not use.
        if method.family == "personal":
            account_for(method, evidence)
    suits = {
        "popular": protocol.top is not None,
        "ease": protocol.top is not None,
        "item-mean": not isinstance(evidence, Events),
        "frequent": protocol.include_rated,
        default_method("leaderboard", evidence): isinstance(evidence, Comparisons | Rankings),
    }
    missing = [name for name in suits if suits[name] and all(method.name != name for method in methods)]
    return Lineup(methods, [_baseline(name, evidence, protocol, remarks) for name in missing], remarks)


def _baseline(name: str, evidence: Evidence, protocol: Protocol, remarks: list[str]) -> Method:
    """Tell a baseline what counts as a hit, as its own user would."""
    kind = method_class(name)
    settings: dict[str, Any] = {"liked": protocol.liked} if "liked" in kind.settings() else {}
    pool = int(round((_EASE_BUDGET / _fits(name, protocol)) ** (1 / 3), -2))
    if name == "ease" and pool < len(evidence.items):
        settings["pool"] = pool
        remarks.append(
            f"To save time, ease uses only the {pool:,} most popular items. Name it to give it more."
        )
    return kind(seed=protocol.seed, **settings)


def _of_choices(evidence: Choices, given: list[Method], family: Family, seed: int) -> Lineup:
    from prefrank.evaluation.task_holdout import Counts

    methods = given or as_methods(default_method(family, evidence), seed)
    pooled = default_method("leaderboard", evidence)
    missing = [pooled] * all(method.name != pooled for method in methods)
    return Lineup(methods, [*as_methods(missing, seed), Counts(seed=seed)], [])


def _of_leaderboards(evidence: Evidence, given: list[Method], protocol: Protocol) -> Lineup:
    if protocol.split == "rolling":
        methods = given or as_methods(["dynamic", default_method("leaderboard", evidence)], protocol.seed)
        has_tuned_elo = any(each.name == "elo" and "k" not in changed_settings(each) for each in methods)
        return Lineup(methods, [] if has_tuned_elo else as_methods("elo", protocol.seed), [])
    methods, remarks = given or as_methods(_leaderboard_names(evidence), protocol.seed), []
    if any(method.name in ("dynamic", "elo") for method in methods):
        remarks.append(
            f"A method that follows time is judged here by its last scores. To judge its forecasts, use "
            f"{option('split', 'rolling')}."
        )
    elif getattr(evidence, "time", None) is not None:
        remarks.append(f"To judge forecasts of games to come, use {option('split', 'rolling')}.")
    return Lineup(methods, [], remarks)


def _leaderboard_names(evidence: Evidence) -> list[str]:
    names = [default_method("leaderboard", evidence), "bradley-terry", "borda"]
    if isinstance(evidence, Comparisons) and len(evidence.items) <= _MAX_LOW_RANK_ITEMS:
        names.append("low-rank")
    return [name for name in names if isinstance(evidence, method_class(name).takes)]


def _personal_names(evidence: Evidence, protocol: Protocol, remarks: list[str]) -> list[str]:
    """Return the default method, and then as many of its rivals as the time allows, the cheapest first."""
    rivals = ["altsvm"]
    if isinstance(evidence, Events):
        rivals = []
    elif isinstance(evidence, Ratings):
        rivals = ["sequence"] if protocol.goal == "next" else ["altsvm", "retargeted", "multirank"]
    with_lists = protocol.top is not None
    costs = {name: _estimated_seconds(name, evidence, with_lists) * _fits(name, protocol) for name in rivals}
    # Someone who asks for tuning or many splits expects to wait for them.
    allowed = _SECONDS_FOR_RIVALS * max(1, protocol.splits / 3) * (5 if protocol.tune else 1)
    cheapest = sorted(rivals, key=costs.__getitem__)
    totals = accumulate(costs[name] for name in cheapest)
    slow = [name for name, total in zip(cheapest, totals, strict=True) if total > allowed]
    if slow:
        remarks.append(
            f"These would be slow on this much evidence, and are left out: {', '.join(slow)}. To include "
            f"one, name it with {spelled('--method', 'methods')}."
        )
    return [default_method("personal", evidence), *(name for name in rivals if name not in slow)]


def _estimated_seconds(name: str, evidence: Evidence, with_lists: bool) -> float:
    """Estimate one fit and its measuring, on one ordinary core.

    It goes by the sizes and not by a clock, so that the same evidence always gets the same methods.
    """
    rows, users, items = float(len(evidence)), len(evidence.users or ()), len(evidence.items)
    if isinstance(evidence, Rankings):
        rows = _sum_of_squares(np.diff(evidence.orders.starts)) / 2
    lists = users * items * with_lists
    if name == "multirank":
        assert isinstance(evidence, Ratings)
        raters, lengths = np.bincount(evidence.item), np.diff(evidence.starts)
        votes = 4e-9 * users * rows * (1 + with_lists * min(items, 5000) / 1000)
        return 3e-8 * _sum_of_squares(raters) + votes + 1e-8 * _sum_of_squares(lengths)
    if name == "sequence":
        return 1.5e-5 * rows + 4e-4 * items + 5e-8 * (lists + min(users, 3000) * items)
    of_a_row = 1e-5 if isinstance(evidence, Comparisons) else 3e-5
    return of_a_row * rows + 2e-4 * (users + items) + 3e-9 * lists


def _sum_of_squares(counts: Offsets) -> float:
    return float(np.square(counts, dtype=np.float64).sum())


def _fits(name: str, protocol: Protocol) -> int:
    return protocol.splits * (1 + protocol.tune * len(grid_of(method_class(name)())))


def changed_settings(method: Method) -> dict[str, object]:
    """Return the settings that differ from their defaults."""
    values = {name: getattr(method, name) for name in method.settings()}
    return {name: value for name, value in values.items() if value != method.settings()[name].default}


def grid_of(method: Method, evidence: Evidence | None = None) -> list[Method]:
    """Return the method, and then its grid. A setting that was changed from its default is held fixed."""
    grid = dict(method.grid)
    if evidence is not None and method.family == "leaderboard" and getattr(method, "half_life", 0) is None:
        # The half-lives worth trying depend on the span of the evidence, so no method's own grid has them.
        time = evidence.orders.time if isinstance(evidence, Rankings) else evidence.time
        if time is not None and (span := np.ptp(time)) > 0:
            days = (float(f"{span / count:.2g}") for count in _HALF_LIVES_PER_SPAN)
            grid = {"half_life": (None, *days), **grid}
    free = {name: values for name, values in grid.items() if name not in changed_settings(method)}
    points: list[Any] = [dict(zip(free, values, strict=True)) for values in product(*free.values())]
    return list(dict.fromkeys([method, *(replace(method, **point) for point in points)]))
