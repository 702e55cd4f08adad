"""How each judge voted, as a leaderboard keeps it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from prefrank.core.arrays import Codes, Floats
from prefrank.core.spelling import set_to, spelled
from prefrank.core.stored import Stored, seal
from prefrank.evidence import Ids


class Conduct(IntEnum):
    """What the evidence strongly shows of a judge. The numbers are part of the file format."""

    NONE = 0
    RANDOM = 1
    CONTRARY = 2
    FIRST_SIDE = 3
    SECOND_SIDE = 4


_FINDINGS = {
    Conduct.RANDOM: "random, being better explained by a coin than by the votes of the others",
    Conduct.CONTRARY: "contrary, mostly preferring what the others do not",
    Conduct.FIRST_SIDE: "nearly always for the first side",
    Conduct.SECOND_SIDE: "nearly always for the second side",
}


@dataclass(frozen=True, eq=False)
class Judges(Stored, tag="judges"):
    """An entry for each judge. ``agreement`` and ``first_side`` are NaN where there is nothing to count.

    ``had`` has a column for each pair that a judge voted on: the judge, and the two items.
    """

    names: Ids
    votes: Floats
    agreement: Floats
    weight: Floats
    first_side: Floats
    conduct: Codes
    harshness: Floats | None = None
    had: Codes | None = None

    def __post_init__(self) -> None:
        for name in ("votes", "agreement", "weight", "first_side"):
            seal(
                getattr(self, name), name, np.float64, (len(self.names),), finite=name in ("votes", "weight")
            )
        seal(self.conduct, "conduct", np.int32, (len(self.names),), below=len(Conduct))
        if self.harshness is not None:
            seal(self.harshness, "harshness", np.float64, (len(self.names),))
        if self.had is not None:
            seal(self.had, "had", np.int32, (3, None), below=2**31)
            seal(self.had[0], "had", np.int32, (None,), below=len(self.names))

    def warnings(self, weighted: bool, who: str) -> list[str]:
        """Name the judges who have a note. ``who`` is what to call them all."""
        findings = [
            f"the votes of {self.names.name_some(named)} look {finding}"
            for conduct, finding in _FINDINGS.items()
            if (named := np.flatnonzero(self.conduct == conduct)).size
        ]
        if not findings:
            return []
        remedy = (
            "The fit allows for that."
            if weighted
            else f"To allow for that, use {set_to('judges', 'weighted')}."
        )
        listing = spelled("prefrank judges", "the board's judges()")
        return [f"Among the {who}, {'; '.join(findings)}. {remedy} The table of {listing} has every judge."]
