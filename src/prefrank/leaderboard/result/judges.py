"""How each judge voted, as a leaderboard keeps it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.spelling import set_to, spelled
from prefrank.core.stored import Stored, seal
from prefrank.evidence import Ids
from prefrank.leaderboard.inference.judges import Conduct
from prefrank.leaderboard.result.scales import whole_if_possible

_NOTES = {
    Conduct.NONE: "",
    Conduct.RANDOM: "random",
    Conduct.CONTRARY: "contrary",
    Conduct.FIRST_SIDE: "always the first side",
    Conduct.SECOND_SIDE: "always the second side",
}
_FINDINGS = {
    Conduct.RANDOM: "random, being better explained by a coin than by the votes of the others",
    Conduct.CONTRARY: "contrary, mostly preferring what the others do not",
    Conduct.FIRST_SIDE: "nearly always for the first side",
    Conduct.SECOND_SIDE: "nearly always for the second side",
}


@dataclass(frozen=True, eq=False)
class Judges(Stored, tag="judges"):
    """A row for each judge. ``agreement`` and ``first_side`` are NaN where there is nothing to count."""

    names: Ids
    votes: Floats
    agreement: Floats
    weight: Floats
    first_side: Floats
    conduct: Codes

    def __post_init__(self) -> None:
        for name in ("votes", "agreement", "weight", "first_side"):
            seal(
                getattr(self, name), name, np.float64, (len(self.names),), finite=name in ("votes", "weight")
            )
        seal(self.conduct, "conduct", np.int32, (len(self.names),), below=len(Conduct))

    def table(self) -> pl.DataFrame:
        """Return the judges who voted, those with the least weight first."""
        table = pl.DataFrame(
            {
                "judge": self.names.values,
                "votes": whole_if_possible(self.votes),
                "agreement": pl.Series(self.agreement, nan_to_null=True),
                "weight": self.weight,
                "first_side": pl.Series(self.first_side, nan_to_null=True),
                "note": pl.Series([_NOTES[conduct] for conduct in Conduct]).gather(self.conduct),
            }
        )
        return table.filter(pl.col("votes") > 0).sort(pl.col("weight").round(9), maintain_order=True)

    def warnings(self, weighted: bool, who: str) -> list[str]:
        """Name the judges who have a note. ``who`` is what to call them all."""
        findings = [
            f"the votes of {self.names.name_some(named)} look {finding}"
            for conduct, finding in _FINDINGS.items()
            if (named := np.flatnonzero(self.conduct == conduct)).size
        ]
        remedy = (
            "The fit allows for that."
            if weighted
            else f"To allow for that, use {set_to('judges', 'weighted')}."
        )
        listing = spelled("prefrank judges", "the board's judges()")
        return (
            [f"Among the {who}, {'; '.join(findings)}. {remedy} The table of {listing} has every judge."]
            if findings
            else []
        )
