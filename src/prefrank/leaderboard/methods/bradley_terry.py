"""Bradley-Terry, the default leaderboard."""

from dataclasses import dataclass
from typing import Literal

from prefrank.core.messages import PrefrankError
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import set_to
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.methods.static import StaticMethod
from prefrank.leaderboard.observations.likelihood import Observations
from prefrank.leaderboard.observations.listed_pairs import ListedPairs
from prefrank.leaderboard.observations.marks import levelled
from prefrank.leaderboard.terms.rows import TIE


@documented
@dataclass(frozen=True, kw_only=True)
class BradleyTerry(StaticMethod):
    """The log-odds that a beats b are x_a − x_b, plus any advantage and covariates.

    Objective: the summed log-loss, plus ½·Σ (x/SD)² when there is a prior (Bradley and Terry 1952; ties by
    Davidson 1970). Identical rows are one weighted row, and Newton's method takes a few passes over them,
    with conjugate gradients beyond 400 items. Exact intervals are cubic in the items, so beyond 2,000 they
    are approximate and linear.

    Ratings and rankings enter as the pairs within each person's own list, so that a rater's scale cancels.
    A list of m items counts as m − 1 games, costs O(m), and is one cluster for the errors. Where each rater
    marks only a few items, the height of the marks counts too.
    """

    name = "bradley-terry"
    takes = (Comparisons, Ratings, Rankings)

    ties: Literal["half", "davidson", "drop"] = setting(
        "half", "A tie is half a win for each side, an outcome of its own (Davidson's model), or left out."
    )
    levels: bool = setting(
        True, "Use how high each rater's marks are, as far as the data supports it.", needs=("ratings",)
    )

    def observations(self, evidence: Evidence) -> Observations:
        drops_ties = self.ties == "drop"
        if isinstance(evidence, Comparisons):
            games = evidence.subset(evidence.outcome != 0.5) if drops_ties else evidence
            if len(evidence) and not len(games):
                raise PrefrankError(
                    f"No comparisons are left, since every one is a tie. Use {set_to('ties', 'half')}."
                )
            return self.games(games, (TIE,) * (self.ties == "davidson"))
        if self.ties == "davidson":
            raise PrefrankError(
                f"ties=davidson is for comparisons. In {evidence.kind}, how often two items tie depends on "
                f"each person's scale: use {set_to('ties', 'half')} or {set_to('ties', 'drop')}."
            )
        marks = (
            levelled(evidence, drops_ties, self.half_life) if self.levels and self.prior != "none" else None
        )
        return marks or ListedPairs(evidence, drops_ties, self.half_life)
