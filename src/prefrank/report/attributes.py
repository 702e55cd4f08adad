"""The attributes of a choice study, with each level's effect placed on one axis."""

from typing import Any

import numpy as np

from prefrank.leaderboard.board import Leaderboard
from prefrank.report.axis import Axis
from prefrank.report.chances import overall_effects

_FLAG_SCALE = 0.1
"""A flag that is 1 in a hundredth of the options has this scale, and only a whole step makes sense."""


def drawn_attributes(board: Leaderboard, level: float) -> dict[str, Any] | None:
    """Return ``rows`` by attribute, and where ``zero`` lies. A first level is the zero of the others.

    A number's effect is drawn for a typical difference in it, since one unit may be a cent or a million.
    """
    terms = board.posterior.terms
    if not terms.attributes:
        return None
    effects = {row["name"]: row for row in overall_effects(board, level)}
    groups = []
    for attribute in terms.attributes:
        own = [effects.get(name) for name in attribute.effect_names]
        if attribute.levels:
            first: dict[str, Any] = {"label": attribute.levels[0], "estimate": 0.0, "low": None, "high": None}
            rows = [
                first,
                *(row | {"label": name} for name, row in zip(attribute.levels[1:], own, strict=True) if row),
            ]
            rows.sort(key=lambda row: -row["estimate"])
        elif own[0]:
            typical = terms.scales[terms.effects.index(attribute.name)]
            step = 1 if _FLAG_SCALE <= typical <= 1 else float(f"{typical:.1g}")
            scaled = {key: own[0][key] and step * own[0][key] for key in ("estimate", "low", "high")}
            rows = [scaled | {"label": f"{step:,g} more"}]
        else:
            continue
        groups.append((attribute.name, rows))
    every = [row for _, rows in groups for row in rows]
    ends = np.array([0.0, *(row[key] or row["estimate"] for row in every for key in ("low", "high"))])
    axis = Axis.around(ends, ends, ends)
    for row in every:
        row["mark"] = axis.mark(row["low"], row["estimate"], row["high"])
    return {"groups": groups, "zero": axis.place(0)}
