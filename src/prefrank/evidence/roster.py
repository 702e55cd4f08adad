"""Who plays in each team."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Offsets
from prefrank.core.stored import Stored, seal, seal_starts
from prefrank.evidence.ids import Ids
from prefrank.numerics.groups import group_starts


@dataclass(frozen=True, eq=False)
class Roster(Stored, tag="roster"):
    """The players of team ``t`` are ``member[starts[t]:starts[t + 1]]``.

    In evidence that has a roster, the items are the teams. A method that knows nothing of rosters therefore
    ranks each line-up as a whole.
    """

    players: Ids
    starts: Offsets
    member: Codes

    def __post_init__(self) -> None:
        seal(self.member, "member", np.int32, (None,), below=len(self.players))
        seal_starts(self.starts, "starts", len(self.starts) - 1, len(self.member))

    @classmethod
    def of_sides(cls, players: Ids, side: Codes | Offsets, player: Codes) -> tuple[Self, Ids, Codes]:
        """Return the roster, the teams' names and the team of each side. Sides are numbered from 0."""
        rows = pl.DataFrame({"side": side, "player": player}).sort("side", "player")
        sides = rows.group_by("side", maintain_order=True).agg("player")
        teams = sides.select("player").unique().sort("player").with_row_index("team")
        named = teams.explode("player").with_columns(name=players.text.gather(teams["player"].explode()))
        names = named.group_by("team", maintain_order=True).agg(pl.col("name").str.join(" + "))["name"]
        if names.n_unique() < len(names):
            names = names + " #" + teams["team"].cast(pl.String)
        ids, (code,) = Ids.encode(names)
        owner = code[named["team"].to_numpy()]
        member = named["player"].to_numpy()[np.argsort(owner, kind="stable")].astype(np.int32)
        team_of_side = sides.join(teams, on="player", maintain_order="left")["team"].to_numpy()
        return cls(players, group_starts(owner, len(ids)), member), ids, code[team_of_side]

    def matrix(self) -> csr_array:
        """Return the 0/1 matrix of teams by players."""
        shape = len(self.starts) - 1, len(self.players)
        return csr_array((np.ones(len(self.member)), self.member, self.starts), shape)
