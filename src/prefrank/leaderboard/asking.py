"""What to ask next, from whatever has been collected so far: nothing, pairs handed out, or votes."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from prefrank.core.methods import default_method, method_class
from prefrank.evidence import Evidence
from prefrank.leaderboard.answers.next_pairs import choose_pairs
from prefrank.leaderboard.board import Leaderboard
from prefrank.reading import Reader


def next_pairs(
    source: Any = None,
    count: int = 10,
    *,
    items: Iterable[object] | None = None,
    judges: Iterable[object] | None = None,
    top: int | None = None,
    new_items: Iterable[object] = (),
    seed: int = 0,
) -> pl.DataFrame:
    """Choose the comparisons that are most worth collecting, and deal them out.

    Args:
        source: The votes so far, as ``read`` takes or returns them; a fitted ``Leaderboard``; or None before
            the first vote. A row with no outcome yet is pending: it is allowed for, and not asked again.
        count: How many pairs, in all.
        items: The entries to pair, whether or not they have votes. By default, those of the source.
        judges: Who will judge. Each gets an equal share, and never a pair that they have had.
        top: Spend the pairs on the items that could be among this many best.
        new_items: Further items that have no votes yet.
        seed: The seed by which the sides are shuffled.

    Returns:
        The columns ``a, b, gain``, and ``judge`` if there are judges. ``gain`` is p(1 − p) times the variance
        of the gap.
    """
    votes, pending = source, None
    if not isinstance(source, Evidence | Leaderboard | None):
        votes, pending = Reader().with_pending(source)
    board = votes
    if isinstance(votes, Evidence):
        board = method_class(default_method("leaderboard", votes))().fit(votes)  # type: ignore[attr-defined]
    posterior = None if board is None else board.posterior
    return choose_pairs(
        posterior, count, pending=pending, items=items, judges=judges, top=top, new_items=new_items, seed=seed
    )
