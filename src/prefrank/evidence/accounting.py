"""The one check that sets what the evidence has against what a method honours."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from prefrank.core.aspects import Aspect
from prefrank.core.messages import PrefrankError, note, warn
from prefrank.core.methods import check_evidence, methods_for
from prefrank.core.settings import Method
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Rankings


class Treatment(NamedTuple):
    """What happens when a method does not honour an aspect, in each family, and how a message says it."""

    leaderboard: Literal["refuse", "warn", "note"]
    personal: Literal["refuse", "warn", "note"]
    subject: str


# An aspect is refused where the answer without it would be to another question. It gets a warning where
# the answer may be worse for it, and a note where most files have it and few answers need it.
TREATMENTS: dict[Aspect, Treatment] = {
    "teams": Treatment("warn", "refuse", "the players within teams"),
    "ties": Treatment("note", "note", "ties"),
    "weights": Treatment("warn", "warn", "the weights"),
    "judges": Treatment("note", "note", "the judges"),
    "clusters": Treatment("note", "note", "the clusters or prompts"),
    "categories": Treatment("refuse", "refuse", "categories"),
    "covariates": Treatment("warn", "warn", "covariates"),
    "features": Treatment("refuse", "refuse", "features or a proxy"),
    "time": Treatment("note", "note", "the times"),
    "margins": Treatment("note", "note", "the margins of victory"),
    "neutral ground": Treatment("note", "note", "the flag for neutral ground"),
    "unlisted items": Treatment("warn", "note", "the last place of unlisted items"),
    "event types": Treatment("warn", "warn", "the types of event"),
    "baskets": Treatment("note", "note", "the baskets"),
}


def aspects_of(evidence: Evidence) -> list[Aspect]:
    """Return what the evidence has beside who beat, rated or took what."""
    rows = evidence.orders if isinstance(evidence, Rankings) else evidence

    def has(*names: str) -> bool:
        return any(getattr(part, name, None) is not None for part in (evidence, rows) for name in names)

    weight = evidence.counts if isinstance(evidence, Rankings) else getattr(evidence, "weight", None)
    found: dict[Aspect, object] = {
        "teams": has("roster"),
        "ties": isinstance(evidence, Comparisons) and (evidence.outcome == 0.5).any(),
        "weights": weight is not None and np.any(weight != 1),
        "judges": not isinstance(evidence, Events) and evidence.users is not None,
        "clusters": has("cluster", "prompt"),
        "categories": has("category"),
        "covariates": isinstance(evidence, Comparisons | Choices) and evidence.covariate_names,
        "time": has("time"),
        "margins": has("score_a"),
        "neutral ground": has("neutral"),
        "unlisted items": isinstance(evidence, Rankings) and evidence.unlisted == "last",
        "event types": has("type"),
        "baskets": has("basket"),
    }
    return [aspect for aspect, is_there in found.items() if is_there]


def account_for(
    method: Method, evidence: Evidence, also: Collection[Aspect] = (), used: Collection[Aspect] = ()
) -> None:
    """Refuse or name all that the method will not use.

    ``also`` is what came apart from the evidence, and ``used`` what only these settings honour.
    """
    check_evidence(method, evidence)
    unused = [aspect for aspect in (*aspects_of(evidence), *also) if aspect not in {*method.honours, *used}]

    def treated(how: str) -> dict[Aspect, str]:
        return {x: TREATMENTS[x].subject for x in unused if getattr(TREATMENTS[x], method.family) == how}

    for aspect, subject in treated("refuse").items():
        raise PrefrankError(f"{method.name} cannot use {subject}. {_remedy(method, evidence, aspect)}")
    for aspect, subject in treated("warn").items():
        warn(f"{method.name} does not use {subject}. {_remedy(method, evidence, aspect)}")
    if noted := treated("note"):
        note(f"{method.name} does not use {' or '.join(noted.values())}.")
    settings = method.settings()
    facts = {evidence.kind, *(f"{name}={getattr(method, name)}" for name in settings)}
    for name, setting in settings.items():
        if getattr(method, name) != setting.default and setting.needs and facts.isdisjoint(setting.needs):
            note(f"{method.name} does not use the setting {name}, which needs {' or '.join(setting.needs)}.")


def _remedy(method: Method, evidence: Evidence, aspect: Aspect) -> str:
    able = [peer.name for peer in methods_for(method.family, evidence) if aspect in peer.honours]
    return f"These methods do: {', '.join(able)}." if able else f"No {method.family} method does."
