"""Around the list: similar items, vectors for an index, and what to ask a user."""

from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Floats, Singles
from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.core.methods import method_option
from prefrank.evidence import Comparisons, Ids
from prefrank.numerics.threads import map_blocks
from prefrank.personal.ranking.candidates import candidate_columns
from prefrank.personal.ranking.growth import of_evidence
from prefrank.personal.ranking.job import RankingJob
from prefrank.personal.ranking.merging import of_users
from prefrank.personal.ranking.questions import MOST_QUESTIONS, best_items, best_pairs
from prefrank.personal.ranking.request import Top, as_ids, check_request, find_user, list_length
from prefrank.personal.ranking.scorer import Goal

if TYPE_CHECKING:
    from prefrank.personal.ranking.ranker import Ranker

_ITEMS_THAT_A_VECTOR_AIMS_AT = 50


def similar(ranker: "Ranker", items: Any, top: Top, candidates: Any) -> pl.DataFrame:
    """Return ``item, rank, similar, score``."""
    ids, length, asked = ranker._history.items, list_length(top), as_ids(items).unique(maintain_order=True)
    if ((codes := ids.find(asked)) < 0).any():
        names = some_of(asked.filter(codes < 0), int((codes < 0).sum()))
        raise PrefrankError(
            f"The evidence has no item {names}. Give the id, and check its spelling and case."
        )
    allowed = _allowed(ids, candidates)
    lists = list(map_blocks(lambda code: most_alike(ranker, code, length, allowed), codes.tolist()))
    sizes = np.array([len(found) for found, _ in lists], dtype=np.int64)
    if (alone := codes[sizes == 0]).size and allowed.any():
        note(f"Nothing links {ids.name_some(alone)} to another item, so there is no list.")
    return pl.DataFrame(
        {
            "item": ids.take(np.repeat(codes, sizes)),
            "rank": np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 1,
            "similar": ids.take(np.concatenate([codes[:0], *(found for found, _ in lists)])),
            "score": np.concatenate([np.empty(0), *(scores for _, scores in lists)]),
        }
    )


def most_alike(
    ranker: "Ranker", item: int, top: int | None, allowed: Flags | None = None
) -> tuple[Codes, Floats]:
    """Return the items most like one, and how alike they are. There are none if nothing is known of it."""
    likeness = ranker._scorer.likeness(item, ranker._history)
    wanted = np.full(len(likeness), likeness.any()) & (True if allowed is None else allowed)
    wanted[item] = False
    others = np.flatnonzero(wanted).astype(np.int32)
    if top is not None and top < len(others):
        others = others[likeness[others] >= np.partition(likeness[others], -top)[-top]]
    best = others[np.lexsort((-ranker._history.popularity[others], -likeness[others]))[:top]]
    return best, likeness[best].astype(np.float64)


def vectors(ranker: "Ranker", goal: Goal) -> tuple[Singles, Singles]:
    """Return the model's own vectors or, where its scores are no inner product, the nearest ones to them."""
    check_request(ranker.method, goal)
    job = RankingJob.of_catalogue(
        ranker._scorer, ranker._history, np.arange(len(ranker.users), dtype=np.int32), goal
    )
    if (exact := job.scorer.vectors(goal)) is not None:
        return exact[0].copy(), exact[1].copy()
    if (basis := job.scorer.item_basis(goal)) is None:
        raise PrefrankError(
            f"{ranker.method.name} has no vectors. Use ordinal-factors, sequence, altsvm or retargeted."
        )
    basis = basis / np.maximum(np.linalg.norm(basis, axis=0), 1e-20)
    left, strengths, _ = np.linalg.svd(basis, full_matrices=False)
    items = np.ascontiguousarray(left[:, strengths > 1e-3 * strengths[0]])
    job = replace(job, include_rated=False)

    def project(users: Codes) -> Singles:
        """Least squares on how far each of the user's best items stands above the rest."""
        query = job.query(users)
        scores = job.scorer.scores(query)
        scores = np.where(query.wanted, scores, scores.min(axis=1, keepdims=True))
        place = max(0, scores.shape[1] - 1 - _ITEMS_THAT_A_VECTOR_AIMS_AT)
        lead = np.maximum(scores - np.partition(scores, place, axis=1)[:, place, None], 0)
        return np.asarray(lead.astype(np.float32) @ items)

    return np.vstack(list(map_blocks(project, job.blocks(job.users)))), items


def questions(ranker: "Ranker", user: object, count: int, candidates: Any) -> pl.DataFrame:
    """Return ``item, gain``, or ``a, b, gain`` for a model of comparisons."""
    if not isinstance(count, Integral) or isinstance(count, bool) or not 1 <= count <= MOST_QUESTIONS:
        raise PrefrankError(
            f"The number of questions must be from 1 to {MOST_QUESTIONS:,}, not {quoted(count)}."
        )
    history, items = ranker._history, ranker._history.items
    known = (history.user_counts + 0.5) / (len(history.users) + 1)
    if history.users.find([user])[0] < 0 and ranker._evidence is not None:
        note(f"The model does not know {quoted(user)}, so these are the questions for a new user.")
        nobody, features = np.array([-1], dtype=np.int32), ranker._user_features
        evidence = of_users(ranker._evidence, nobody, Ids(as_ids([user])))
        ranker = of_evidence(ranker, evidence, None if features is None else features.take(nobody))
    code = find_user(ranker._history, user)
    if (state := ranker._scorer.uncertainty(code, ranker._history)) is None:
        raise PrefrankError(
            f"{ranker.method.name} cannot tell what is worth asking a user. Use "
            f"{method_option('ordinal-factors')} or {method_option('sequence')}."
        )
    allowed, own = _allowed(items, candidates), ranker._history.items_of(code)
    if state.log_odds is None:
        allowed[own] = False
        chosen, gain = best_items(state, known, allowed, int(count))
        table = pl.DataFrame({"item": items.take(chosen), "gain": gain})
    else:
        games, asked = ranker._evidence, (own[:0], own[:0])
        if isinstance(games, Comparisons):
            asked = games.a[games.user == code], games.b[games.user == code]
        a, b, gain = best_pairs(state, known, allowed, asked, int(count))
        table = pl.DataFrame({"a": items.take(a), "b": items.take(b), "gain": gain})
    if table.is_empty():
        note(f"Nothing is left to ask {quoted(user)}.")
    return table


def _allowed(items: Ids, candidates: Any) -> Flags:
    """Flag the items of one list of candidates, or all of them."""
    if candidates is None:
        return np.ones(len(items), dtype=np.bool_)
    owners, wanted = candidate_columns(candidates)
    if owners is not None:
        raise PrefrankError("Here the candidates are one list of items. Leave out the column of users.")
    codes = items.find(wanted)
    if len(unseen := wanted.filter(codes < 0).unique(maintain_order=True)):
        warn(
            "The evidence does not mention these candidates, which are left out: "
            f"{some_of(unseen, len(unseen))}."
        )
    return np.isin(np.arange(len(items)), codes)
