"""Which methods are evaluated, and which settings tuning tries for each."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.core.methods import Family, check_evidence, default_method, method_class
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evaluation.protocol import Protocol
from prefrank.evidence import Comparisons, Evidence, Ratings

# Multi-Rank's work grows with users times ratings. These keep a split to a few tens of seconds.
_MULTIRANK_WORK = 10**10
_MULTIRANK_WORK_WITH_LISTS = 10**9
_MOST_LOW_RANK_ITEMS = 1000


def as_methods(given: Iterable[str | Method] | str | Method | None, seed: int) -> list[Method]:
    """Turn names into methods at their defaults, and drop repeats."""
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    methods = []
    for method in [] if given is None else listed:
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
    if asked or personal:
        return asked or "personal"
    if isinstance(evidence, Ratings):
        return "leaderboard" if methods else "personal"
    if not methods and evidence.users is not None:
        note(f"Judging leaderboards. To judge a ranking for each user, use {option('family', 'personal')}.")
    return "leaderboard"


def lineup(evidence: Evidence, given: list[Method], family: Family, protocol: Protocol) -> list[Method]:
    """Return the given methods or the default ones, and the baselines that they are always shown beside."""
    for method in given:
        check_evidence(method, evidence)
    methods = given or as_methods(_default_names(evidence, family, protocol), protocol.seed)
    if family == "leaderboard":
        return methods
    pooled = [] if isinstance(evidence, Ratings) else [default_method("leaderboard", evidence.kind)]
    missing = [name for name in ["item-mean", *pooled] if all(method.name != name for method in methods)]
    return methods + as_methods(missing, protocol.seed)


def _default_names(evidence: Evidence, family: Family, protocol: Protocol) -> list[str]:
    if family == "leaderboard":
        names = [default_method(family, evidence.kind), "bradley-terry", "borda"]
        if isinstance(evidence, Comparisons) and len(evidence.items) <= _MOST_LOW_RANK_ITEMS:
            names.append("low-rank")
        return [name for name in names if isinstance(evidence, method_class(name).takes)]
    if not isinstance(evidence, Ratings):
        return ["ordinal-factors", "altsvm"]
    names = ["ordinal-factors", "altsvm", "retargeted"]
    if len(evidence.users) * len(evidence) > (
        _MULTIRANK_WORK_WITH_LISTS if protocol.top else _MULTIRANK_WORK
    ):
        note("multirank would be slow on this much evidence, so it is not evaluated. Name it to include it.")
        return names
    return [*names, "multirank"]


def changed_settings(method: Method) -> dict[str, object]:
    """Return the settings that differ from their defaults."""
    values = {name: getattr(method, name) for name in method.settings()}
    return {name: value for name, value in values.items() if value != method.settings()[name].default}


def grid_of(method: Method) -> list[Method]:
    """Return the method, and then its grid. A setting that was changed from its default is held fixed."""
    free = {name: values for name, values in method.grid.items() if name not in changed_settings(method)}
    points: list[dict[str, Any]] = [
        dict(zip(free, values, strict=True)) for values in product(*free.values())
    ]
    return list(dict.fromkeys([method, *(replace(method, **point) for point in points)]))
