"""What a lead and each effect mean as chances, and the levels of a choice study on one axis."""

import math
from typing import Any

import numpy as np

from prefrank.leaderboard.answers.scales import ELO_SLOPE, Scale
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.terms.rows import BUILT_IN_EFFECTS
from prefrank.report.axis import Axis

_LEADS = {"logit": 1.0, "elo": 100 / ELO_SLOPE, "share": math.log(2)}
# A flag that is 1 in a hundredth of the options has this scale, and only a whole step makes sense.
_FLAG_SCALE = 0.1


def chances_with_a_lead(board: Leaderboard, scale: Scale) -> list[float] | None:
    """Return the chances of a side that leads by the scale's round amount. Cycles leave no such rule."""
    if board.posterior.odds is not None:
        return None
    return [float(part[0]) for part in board.posterior.ties.chances(np.array([_LEADS[scale]]))]


def effect_rows(board: Leaderboard, level: float) -> list[dict[str, Any]]:
    """Give each overall effect its ``kind``, and the ``chances`` of a side that has one unit more of it."""
    posterior = board.posterior
    rows = [row for row in board.effects(level=level).to_dicts() if row.get("category") is None]
    attributes = {name for attribute in posterior.terms.attributes for name in attribute.effect_names}
    for at, row in enumerate(rows):
        if at < len(posterior.terms.effects):
            kind = "built-in" if row["name"] in BUILT_IN_EFFECTS else "covariate"
            kind = "attribute" if row["name"] in attributes else kind
        elif at == len(posterior.terms.effects) and posterior.ties.model != "half":
            kind = "tie"
        else:
            kind = "proxy" if posterior.proxy is not None and at == len(rows) - 1 else "feature"
        gap = np.array([0.0 if kind == "tie" else row["estimate"]])
        row["kind"], row["chances"] = kind, [float(part[0]) for part in posterior.ties.chances(gap)]
        row["is_unclear"] = kind != "tie" and row["low"] is not None and row["low"] <= 0 <= row["high"]
    return rows


def drawn_attributes(board: Leaderboard, overall: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Return ``rows`` by attribute, and where ``zero`` lies. A first level is the zero of the others.

    A number's effect is drawn for a typical difference in it, since one unit may be a cent or a million.
    """
    terms = board.posterior.terms
    if not terms.attributes:
        return None
    effects = {row["name"]: row for row in overall}
    groups = []
    for attribute in terms.attributes:
        own = [effects.get(name) for name in attribute.effect_names]
        if attribute.levels:
            first: dict[str, Any] = {"label": attribute.levels[0], "estimate": 0.0, "low": None, "high": None}
            others = (
                row | {"label": name} for name, row in zip(attribute.levels[1:], own, strict=True) if row
            )
            rows = sorted([first, *others], key=lambda row: -row["estimate"])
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
