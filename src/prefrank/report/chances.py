"""What a lead and each effect mean as chances, worked out from the fitted model."""

import math
from typing import Any

import numpy as np

from prefrank.leaderboard.answers.scales import ELO_SLOPE, Scale
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.terms.rows import BUILT_IN_EFFECTS

_LEADS = {"logit": 1.0, "elo": 100 / ELO_SLOPE, "share": math.log(2)}


def chances_with_a_lead(board: Leaderboard, scale: Scale) -> list[float] | None:
    """Return the chances of a side that leads by the scale's round amount. Cycles leave no such rule."""
    if board.posterior.odds is not None:
        return None
    return [float(part[0]) for part in board.posterior.ties.chances(np.array([_LEADS[scale]]))]


def overall_effects(board: Leaderboard, level: float) -> list[dict[str, Any]]:
    """Return the effects, without those within categories."""
    return [row for row in board.effects(level=level).to_dicts() if row.get("category") is None]


def effect_rows(board: Leaderboard, level: float) -> list[dict[str, Any]]:
    """Add to each effect its ``kind``, and the ``chances`` of a side that has one unit more of it."""
    posterior, rows = board.posterior, overall_effects(board, level)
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
