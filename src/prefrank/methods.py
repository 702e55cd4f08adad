"""The table of methods. A method's module is imported only when the method is asked for."""

from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

from prefrank.messages import PrefrankError, quoted

if TYPE_CHECKING:
    from prefrank.settings import Method

Family = Literal["personal", "leaderboard"]


class Entry(NamedTuple):
    """Where a method's class lives."""

    module: str
    class_name: str

    @property
    def family(self) -> Family:
        """Whether the method ranks for each user, or once for everybody."""
        return "personal" if self.module.startswith("personal.") else "leaderboard"


METHODS = {
    "ordinal-factors": Entry("personal.ordinal_factors", "OrdinalFactors"),
    "multirank": Entry("personal.multirank", "MultiRank"),
    "altsvm": Entry("personal.altsvm", "AltSVM"),
    "retargeted": Entry("personal.retargeted", "Retargeted"),
    "blind-regression": Entry("personal.blind_regression", "BlindRegression"),
    "eigenrank": Entry("personal.eigenrank", "EigenRank"),
    "item-mean": Entry("personal.item_mean", "ItemMean"),
    "bradley-terry": Entry("leaderboard.bradley_terry", "BradleyTerry"),
    "plackett-luce": Entry("leaderboard.plackett_luce", "PlackettLuce"),
    "borda": Entry("leaderboard.borda", "Borda"),
    "constrained": Entry("leaderboard.constrained", "Constrained"),
    "one-bit": Entry("leaderboard.one_bit", "OneBit"),
    "low-rank": Entry("leaderboard.low_rank", "LowRank"),
}


def method_class(name: str) -> type["Method"]:
    """Return the class of the method with this name."""
    if name not in METHODS:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name.lower(), METHODS, n=1))
        raise PrefrankError(f"There is no method {quoted(name)}.{hint} Choose from: {', '.join(METHODS)}.")
    entry = METHODS[name]
    found: type[Method] = getattr(import_module(f"prefrank.{entry.module}"), entry.class_name)
    return found


def default_method(family: Family, evidence_kind: str) -> str:
    """Name the method that is used when none is given."""
    if family == "personal":
        return "ordinal-factors"
    return "plackett-luce" if evidence_kind == "rankings" else "bradley-terry"


def check_evidence(method: "Method", evidence: object) -> None:
    """Refuse evidence that the method cannot use, and name the methods that can."""
    from prefrank.evidence import Evidence

    if not isinstance(evidence, Evidence):
        raise PrefrankError(
            f"{method.name} takes the result of prefrank.read(...), not a {type(evidence).__name__}."
        )
    if not isinstance(evidence, method.takes):
        family = METHODS[method.name].family
        able = [
            name
            for name, entry in METHODS.items()
            if entry.family == family and isinstance(evidence, method_class(name).takes)
        ]
        raise PrefrankError(f"{method.name} cannot use {evidence.kind}. These can: {', '.join(able)}.")
