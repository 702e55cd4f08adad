"""What to ask next, from whatever has been collected so far: nothing, pairs handed out, or votes."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.core.methods import default_method, method_class
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Evidence
from prefrank.leaderboard.result.board import Leaderboard
from prefrank.leaderboard.result.next_pairs import choose_pairs
from prefrank.numerics.threads import computing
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
    evidence = votes if isinstance(votes, Evidence) else None
    return pairs_after(
        board, evidence, pending, count, items=items, judges=judges, top=top, new_items=new_items, seed=seed
    )


def pairs_after(
    board: Leaderboard | None,
    evidence: Evidence | None,
    pending: pl.DataFrame | None,
    count: int,
    **request: Any,
) -> pl.DataFrame:
    """Choose pairs given a board, the evidence behind it and the pending rows, any of which may be absent."""
    items = request.pop("items")
    if board is None and pending is None and items is None and not request["new_items"]:
        raise PrefrankError(
            f"There is nothing to pair. Give the votes so far, or the entries with {option('items')}."
        )
    judged = None
    if request["judges"] is not None and isinstance(evidence, Comparisons) and evidence.users is not None:
        judged = evidence.table().select("a", "b", judge="user").cast(pl.String)
    standings, variance = (None, 1.0) if board is None else board._for_next_pairs()
    with computing():
        return choose_pairs(standings, variance, count, only=items, pending=pending, judged=judged, **request)
