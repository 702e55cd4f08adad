"""Which signals of ``sequence`` earn their place, on validation data.

Usage: python -m experiments.signals

Each log is counted once. The weights are then learnt again without one signal at a time, and the signal that
is missed least is left out for good, until every one that is left is missed.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

import prefrank as pr
from benchmarks.harness import data_folder
from prefrank.core.messages import silenced
from prefrank.evaluation.splits import hold_out
from prefrank.numerics.threads import computing, spans
from prefrank.personal.methods.sequence import learning
from prefrank.personal.methods.sequence.constants import CURRENT
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.model import ChoiceModel
from prefrank.personal.methods.sequence.weights import terms

LOGS = {
    "ml-1m/in-order.csv.gz": "last",
    "beauty/events.csv.gz": "last",
    "ml-100k/u.data": "user-time",
    "ml-1m/ratings.dat": "random",
}
USERS, RIVALS = 6000, 60
DISCOUNT = 1 / np.log2(np.arange(10) + 2)


def prepared(path, how):
    """Return a function from the signals that are kept to the validation NDCG@10, and their names."""
    train = hold_out(pr.read(data_folder() / path), how, 0.2, np.random.default_rng(0))[0]
    train, held = hold_out(train, how, 0.2, np.random.default_rng(1))
    held = held.subset(held.value >= 4) if isinstance(held, pr.Ratings) else held
    hits = csr_array((np.ones(len(held)), (held.user, held.item)), (len(held.users), len(held.items)))
    solve, problems = learning.posterior_mode, []
    learning.posterior_mode = lambda *problem: problems.append(problem) or solve(*problem)
    signals, weights = ChoiceModel(train, None, None, replace(CURRENT, queries=3000), 0).fitted().parts
    learning.posterior_mode = solve
    users = np.flatnonzero(np.diff(hits.indptr))[: USERS if how == "last" else USERS // 4].astype(np.int32)
    designs, gains = [], []
    for block in spans(len(users), 32):
        histories = Histories.of(signals.log, users[block], None)
        values = signals.of(histories)
        utility = weights.utilities(signals, values)
        utility[histories.seen[:2]] = -np.inf
        best = np.argpartition(-utility, RIVALS, axis=1)[:, :RIVALS]
        row = np.repeat(np.arange(len(best)), RIVALS)
        designs.append(terms(signals, values, row, best.ravel()).reshape(*best.shape, -1).astype(np.float32))
        gains.append(np.take_along_axis(hits[users[block]].toarray(), best, 1))
    design, gain = np.concatenate(designs), np.concatenate(gains)
    ideal = np.cumsum(DISCOUNT)[np.minimum(np.diff(hits.indptr)[users], 10) - 1]
    (choices, centre, precision), names = problems[1], list(signals.available)
    first = signals.tables.item_terms.shape[1]

    def ndcg(kept):
        keep = np.append(np.ones(first, bool), np.repeat([name in kept for name in names], 2))
        mode = solve(replace(choices, terms=choices.terms[:, keep]), centre[keep], precision[keep])
        order = np.argsort(-design[:, :, keep] @ mode.astype(np.float32), axis=1)[:, :10]
        return (np.take_along_axis(gain, order, 1) @ DISCOUNT / ideal).mean()

    return ndcg, names


def main():
    measures, names = zip(*(prepared(*log) for log in LOGS.items()), strict=True)
    kept = list(names[0])
    whole = np.array([ndcg(kept) for ndcg in measures])
    print("all", whole.round(4), flush=True)
    while len(kept) > 4:
        change = {x: np.array([ndcg(set(kept) - {x}) for ndcg in measures]) - whole for x in kept}
        for name, figures in change.items():
            print(f"  without {name:28}", figures.round(4), flush=True)
        kept.remove(least := max(kept, key=lambda name: (change[name] / whole**0.5).sum()))
        print("left out:", least, flush=True)


if __name__ == "__main__":
    with silenced(), computing(1):
        main()
