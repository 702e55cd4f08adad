"""The table of methods. A method's module is imported only when the method is asked for."""

from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import spelled

if TYPE_CHECKING:
    from prefrank.core.settings import Method
    from prefrank.evidence import Evidence

Family = Literal["personal", "leaderboard"]


class MethodEntry(NamedTuple):
    """Whether a method ranks for each user or once for everybody, and where its class lives."""

    family: Family
    module: str
    class_name: str


METHODS = {
    "ordinal-factors": MethodEntry("personal", "personal.methods.ordinal_factors.method", "OrdinalFactors"),
    "sequence": MethodEntry("personal", "personal.methods.sequence.method", "Sequence"),
    "mixed-logit": MethodEntry("personal", "personal.methods.mixed_logit.method", "MixedLogit"),
    "multirank": MethodEntry("personal", "personal.methods.multirank.method", "MultiRank"),
    "altsvm": MethodEntry("personal", "personal.methods.altsvm", "AltSVM"),
    "retargeted": MethodEntry("personal", "personal.methods.retargeted", "Retargeted"),
    "blind-regression": MethodEntry(
        "personal", "personal.methods.blind_regression.method", "BlindRegression"
    ),
    "eigenrank": MethodEntry("personal", "personal.methods.eigenrank.method", "EigenRank"),
    "item-mean": MethodEntry("personal", "personal.methods.item_mean", "ItemMean"),
    "popular": MethodEntry("personal", "personal.methods.popular", "Popular"),
    "frequent": MethodEntry("personal", "personal.methods.popular", "Frequent"),
    "ease": MethodEntry("personal", "personal.methods.ease", "EASE"),
    "bradley-terry": MethodEntry("leaderboard", "leaderboard.methods.bradley_terry", "BradleyTerry"),
    "plackett-luce": MethodEntry("leaderboard", "leaderboard.methods.plackett_luce", "PlackettLuce"),
    "dynamic": MethodEntry("leaderboard", "leaderboard.methods.dynamic", "Dynamic"),
    "elo": MethodEntry("leaderboard", "leaderboard.methods.elo", "Elo"),
    "borda": MethodEntry("leaderboard", "leaderboard.methods.borda", "Borda"),
    "copeland": MethodEntry("leaderboard", "leaderboard.methods.copeland", "Copeland"),
    "constrained": MethodEntry("leaderboard", "leaderboard.methods.constrained", "Constrained"),
    "one-bit": MethodEntry("leaderboard", "leaderboard.methods.one_bit.method", "OneBit"),
    "low-rank": MethodEntry("leaderboard", "leaderboard.methods.low_rank.method", "LowRank"),
}


def method_class(name: str) -> type["Method"]:
    """Return the class of the method with this name."""
    if name not in METHODS:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name.lower(), METHODS, n=1))
        raise PrefrankError(f"There is no method {quoted(name)}.{hint} Choose from: {', '.join(METHODS)}.")
    entry = METHODS[name]
    found: type[Method] = getattr(import_module(f"prefrank.{entry.module}"), entry.class_name)
    return found


def method_option(name: str) -> str:
    """Spell the choice of a method for a remedy: ``--method low-rank`` or ``LowRank``."""
    return spelled(f"--method {name}", METHODS[name].class_name)


def default_method(family: Family, evidence: "Evidence") -> str:
    """Name the method that is used when none is given."""
    if family == "personal":
        return {"events": "sequence", "choices": "mixed-logit"}.get(evidence.kind, "ordinal-factors")
    # Ballots and marks are full of ties, which say more as drawn pairs than as picks.
    has_many_ties = getattr(evidence, "unlisted", "") == "last" or getattr(evidence, "better_marks", None)
    return (
        "plackett-luce" if evidence.kind in ("rankings", "choices") and not has_many_ties else "bradley-terry"
    )


def methods_for(family: Family, evidence: "Evidence") -> list[type["Method"]]:
    """Return the methods of a family that can use this kind of evidence."""
    classes = (method_class(name) for name, entry in METHODS.items() if entry.family == family)
    return [each for each in classes if isinstance(evidence, each.takes)]


def check_evidence(method: "Method", evidence: "Evidence") -> None:
    """Refuse evidence that the method cannot use, and name the methods that can."""
    if not isinstance(evidence, method.takes):
        able = [each.name for each in methods_for(method.family, evidence)]
        remedy = f"These can: {', '.join(able)}." if able else f"No {method.family} method can."
        raise PrefrankError(f"{method.name} cannot use {evidence.kind}. {remedy}")
