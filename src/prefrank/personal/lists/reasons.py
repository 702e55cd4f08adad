"""Why an item is recommended: the user's own items that did most for it."""

import itertools

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.evidence.rows import run_starts
from prefrank.numerics.threads import spans
from prefrank.personal.history import History
from prefrank.personal.scorer import Goal, Scorer

MAX_REASONS = 3

# An item that did less than this share of the strongest one's work would mislead as a reason.
_SHARE_OF_THE_STRONGEST = 0.2
_CELLS_AT_ONCE = 2_000_000


def reasons(scorer: Scorer, history: History, user: Codes, item: Codes, goal: Goal) -> Codes:
    """Return the reasons for each row of some lists, the strongest first, and −1 where there are no more."""
    found = np.full((len(item), MAX_REASONS), -1, dtype=np.int32)
    edges = np.append(run_starts([user]), len(user))
    for first, end in itertools.pairwise(edges):
        code = int(user[first])
        if code >= len(history.users) or not (size := len(history.items_of(code))):
            continue
        known = first + np.flatnonzero(item[first:end] < len(history.items))
        for rows in (known[span] for span in spans(len(known), 1 + _CELLS_AT_ONCE // size)):
            own, added = scorer.contributions(code, item[rows], goal, history)
            best = np.argsort(-added, axis=0, kind="stable")[:MAX_REASONS]
            amount = np.take_along_axis(added, best, axis=0)
            counts = (amount > 0) & (amount >= _SHARE_OF_THE_STRONGEST * amount[:1])
            found[rows, : len(best)] = np.where(counts, own[best], -1).T
    return found


def as_lists(codes: Codes, items: pl.Series) -> pl.Series:
    """Return each row of reasons as a list of ids."""
    ids = items.gather(pl.Series(codes.ravel()).replace(-1, None))
    return ids.reshape((len(codes), MAX_REASONS)).arr.to_list().list.drop_nulls()
