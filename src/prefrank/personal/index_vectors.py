"""Vectors of users and items for an index that searches by inner product."""

from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Codes, Singles
from prefrank.core.messages import PrefrankError
from prefrank.numerics.threads import map_blocks
from prefrank.personal.lists.job import RankingJob
from prefrank.personal.model import PersonalModel
from prefrank.personal.scorer import Goal

# An index is asked for a few hundred items, of which a user's best few dozen must be part.
_ITEMS_AIMED_AT = 50


def index_vectors(model: PersonalModel, goal: Goal) -> tuple[Singles, Singles]:
    """Return the model's own vectors or, where its scores are no inner product, the nearest ones to them."""
    model.method.check_request(goal)
    everybody = np.arange(len(model.history.users), dtype=np.int32)
    job = RankingJob.of_everything(model.scorer, model.history, everybody, goal)
    if (exact := job.scorer.vectors(goal)) is not None:
        return exact[0].copy(), exact[1].copy()
    basis = job.scorer.item_basis(goal)
    if basis is None:
        raise PrefrankError(
            f"{model.method.name} has no vectors. Use ordinal-factors, sequence, altsvm or retargeted."
        )
    basis = basis / np.maximum(np.linalg.norm(basis, axis=0), 1e-20)
    left, strengths, _ = np.linalg.svd(basis, full_matrices=False)
    items = np.ascontiguousarray(left[:, strengths > 1e-3 * strengths[0]])
    job = replace(job, rules=replace(job.rules, banned=(model.history.hidden,)), top=_ITEMS_AIMED_AT + 1)

    def project(users: Codes) -> Singles:
        """Least squares on how far each of the user's best items stands above the rest."""
        lists, vectors = job.lists(users), np.zeros((len(users), items.shape[1]), dtype=np.float32)
        lead = lists.score - lists.score[np.searchsorted(lists.row, lists.row, side="right") - 1]
        np.add.at(vectors, lists.row, lead.astype(np.float32)[:, None] * items[lists.item])
        return vectors

    return np.vstack(list(map_blocks(project, job.blocks(everybody)))), items
