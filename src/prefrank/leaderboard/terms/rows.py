"""Rows of evidence as the terms see them: who takes part, in which category, and with which covariates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import spelled
from prefrank.evidence import Comparisons, Ids
from prefrank.evidence.roster import Roster
from prefrank.leaderboard.terms.design import ItemDesign

ADVANTAGE, EXTRA_PLAYER, TIE, DRAW = "advantage", "extra player", "tie", "draw"
BUILT_IN_EFFECTS = ADVANTAGE, EXTRA_PLAYER, TIE, DRAW


@dataclass(frozen=True, eq=False)
class TermRows:
    """A row is a game of side ``a`` against side ``b`` or, without ``b``, one entry of a list or a set.

    A side is one of ``sides``, which is a team if there is a ``roster``. An option that has only attributes
    has no side at all. ``has_first_side`` flags the games in which side a was at home or was shown first.
    """

    count: int
    sides: Ids
    a: Codes | None
    b: Codes | None = None
    roster: Roster | None = None
    categories: Ids | None = None
    category: Codes | None = None
    covariates: Mapping[str, Floats] = field(default_factory=dict)
    has_first_side: Flags | bool = False
    time: Floats | None = None

    @classmethod
    def of_games(cls, games: Comparisons) -> Self:
        """Return a row for each comparison."""
        return cls(
            len(games),
            games.items,
            games.a,
            games.b,
            games.roster,
            games.categories,
            games.category,
            dict(zip(games.covariate_names, games.covariates.T, strict=True)),
            games.sided and (True if games.neutral is None else ~games.neutral),
            games.time,
        )

    @property
    def players(self) -> Ids:
        """Whoever gets a score: the members of the teams, or else the sides themselves."""
        return self.sides if self.roster is None else self.roster.players

    def members(self) -> csr_array:
        """Return the matrix of rows by players, with +1 for those of side a and −1 for those of side b."""
        if self.a is None:
            return csr_array((self.count, 0))
        first = self._members_of(self.a)
        return first if self.b is None else first - self._members_of(self.b)

    def column(self, effect: str) -> Floats:
        """Return what an effect is multiplied by in each row."""
        if effect in self.covariates:
            return self.covariates[effect]
        if effect == ADVANTAGE:
            return np.full(self.count, self.has_first_side, dtype=np.float64)
        if effect == EXTRA_PLAYER:
            return np.asarray(self.members().sum(axis=1), dtype=np.float64)
        raise PrefrankError(
            f"These comparisons lack the covariate {quoted(effect)}. Add "
            f"{spelled(f'--covariate {effect}', 'it to covariates')}."
        )

    def _members_of(self, side: Codes) -> csr_array:
        if self.roster is None:
            return ItemDesign(side, len(self.sides)).sparse()
        return self.roster.matrix()[side]
