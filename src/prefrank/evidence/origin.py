"""What a reader of a report should know of the file behind it, and that the evidence itself does not show."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from prefrank.core.arrays import Flags
from prefrank.core.messages import some_of, warn
from prefrank.core.stored import Stored, require
from prefrank.evidence import Choices, Comparisons, Evidence, Rankings

UNITS = ("game", "vote", "mark", "ranking", "race", "event", "choice")


@dataclass(frozen=True)
class Origin(Stored, tag="origin"):
    """``amount`` pieces of evidence, each a ``unit``. ``warnings`` are those of reading them."""

    unit: str = "game"
    amount: float | None = None
    at_home: bool = False
    """Whether the file calls the first side the home side."""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(self.unit in UNITS and all(isinstance(text, str) for text in self.warnings), "no such origin")

    def followed_by(self, later: "Origin") -> "Origin":
        """Return the origin of both lots of evidence."""
        amount = None if self.amount is None or later.amount is None else self.amount + later.amount
        return replace(self, amount=amount, warnings=tuple(dict.fromkeys(self.warnings + later.warnings)))


_of_files: WeakKeyDictionary[Evidence, Origin] = WeakKeyDictionary()
_machines: WeakKeyDictionary[Evidence, tuple[str, ...]] = WeakKeyDictionary()


def remember_origin(evidence: Evidence, *, voted: bool, warnings: list[str]) -> None:
    """Note what the headers and the reading showed. It is no part of the evidence, and changes no fit."""
    origin = replace(origin_of(evidence), warnings=tuple(dict.fromkeys(warnings)))
    if isinstance(evidence, Comparisons) and (evidence.at_home or voted):
        origin = replace(origin, unit="game" if evidence.at_home else "vote", at_home=evidence.at_home)
    _of_files[evidence] = origin


def remember_machines(evidence: Evidence, names: tuple[str, ...]) -> None:
    """Note which of a study's judges are programs."""
    _machines[evidence] = names


def machine_votes(evidence: Evidence) -> tuple[Flags, list[str]] | None:
    """Flag the votes of a study's machines, and name those, if it has votes by people too."""
    if not (machines := _machines.get(evidence)) or evidence.users is None or evidence.user is None:
        return None
    codes = evidence.users.find(machines)
    is_machine = np.isin(evidence.user, codes)
    if is_machine.all() or not is_machine.any():
        return None
    return is_machine, [name for name, code in zip(machines, codes, strict=True) if code in evidence.user]


def of_people(evidence: Evidence) -> Evidence:
    """A study's leaderboard is that of its people, so only their votes are kept."""
    if (found := machine_votes(evidence)) is None:
        return evidence
    is_machine, names = found
    warn(f"The machine votes of {some_of(names, len(names))} are not used, since people have voted too.")
    return evidence.subset(~is_machine)


def origin_of(evidence: Evidence) -> Origin:
    """Return what was noted when the evidence was read, or else what it shows itself."""
    if evidence in _of_files:
        return _of_files[evidence]
    if isinstance(evidence, Comparisons):
        is_voted = evidence.score_a is None and (evidence.users is not None or evidence.prompt is not None)
        return Origin("vote" if is_voted else "game", float(evidence.weight.sum()))
    if isinstance(evidence, Rankings):
        is_raced = evidence.users is None and evidence.orders.time is not None
        if evidence.better_marks:
            return Origin("mark", float(len(evidence)))
        lists = len(evidence.lists) if evidence.counts is None else np.sum(evidence.counts)
        return Origin("race" if is_raced else "ranking", float(lists))
    if isinstance(evidence, Choices):
        return Origin("choice", float(evidence.weight.sum()))
    return Origin("mark" if evidence.kind == "ratings" else "event", float(len(evidence)))
