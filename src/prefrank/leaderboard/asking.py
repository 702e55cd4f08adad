"""What to ask next, from whatever has been collected so far: nothing, pairs handed out, or votes."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.core.methods import default_method, method_class
from prefrank.core.spelling import option
from prefrank.evidence import Evidence
from prefrank.leaderboard.answers.next_pairs import choose_pairs
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.posterior.posterior import Posterior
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
    return pairs_after(
        board, pending, count, items=items, judges=judges, top=top, new_items=new_items, seed=seed
    )


def pairs_after(
    board: Leaderboard | None,
    pending: pl.DataFrame | None,
    count: int,
    **request: Any,
) -> pl.DataFrame:
    """Choose pairs given a board and the pending rows, either of which may be absent."""
    items = request.pop("items")
    if board is None and pending is None and items is None and not request["new_items"]:
        raise PrefrankError(
            f"There is nothing to pair. Give the votes so far, or the entries with {option('items')}."
        )
    posterior = None if board is None else board.posterior
    judged = None if posterior is None or request["judges"] is None else _pairs_had(posterior)
    with computing():
        return choose_pairs(posterior, count, only=items, pending=pending, judged=judged, **request)


def _pairs_had(posterior: Posterior) -> pl.DataFrame | None:
    """Return ``a, b, judge`` as text, for the votes so far."""
    judges, items = posterior.record.judges, posterior.items
    if judges is None or posterior.record.origin.unit not in ("game", "vote"):
        return None
    if judges.had is None:
        raise PrefrankError(
            "This model does not hold the pairs that each judge has had, so they could be dealt again. Give "
            "the file of votes, or fit it again."
        )
    judge, a, b = judges.had
    return pl.DataFrame(
        {"a": items.text.gather(a), "b": items.text.gather(b), "judge": judges.names.text.gather(judge)}
    )
