"""What a lead and each effect mean as chances, worked out from the fitted model."""

import math
from typing import Any

import numpy as np

from prefrank.leaderboard.answers.scales import ELO_SLOPE, Scale
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.terms.rows import BUILT_IN_EFFECTS, DRAW, TIE

_LEADS = {"logit": 1.0, "elo": 100 / ELO_SLOPE, "share": math.log(2)}


def chance_with_a_lead(board: Leaderboard, scale: Scale) -> float | None:
    """Return the chance of a side that leads by the scale's round amount. Cycles leave no such rule."""
    if board.posterior.odds is not None:
        return None
    return float(board.posterior.ties.share(np.array([_LEADS[scale]]))[0])


def effect_rows(board: Leaderboard, level: float) -> list[dict[str, Any]]:
    """Add to each effect the chance of a tie, or of a side that has one unit of it, between equal items."""
    posterior, rows = board.posterior, board.effects(level=level).to_dicts()
    for row in rows:
        row["is_tie"] = row["name"] in (DRAW, TIE) and row["name"] not in posterior.terms.effects
        row["is_covariate"] = row["name"] not in BUILT_IN_EFFECTS
        win, tie, _ = posterior.ties.chances(np.array([0.0 if row["is_tie"] else row["estimate"]]))
        row["chance"] = float((tie if row["is_tie"] else win + tie / 2)[0])
        row["is_unclear"] = not row["is_tie"] and row["low"] is not None and row["low"] <= 0 <= row["high"]
    return rows
