from functools import partial

import numpy as np
import pytest

import prefrank as pr
from experiments.simulated.games import simulate_games, simulate_votes
from experiments.simulated.jury import simulate_jury

TRUTH = np.linspace(-1.5, 1.5, 20)


@pytest.mark.parametrize(
    "draw",
    [
        partial(simulate_games, count=2_000),
        partial(simulate_games, count=2_000, ties=0.48),
        partial(simulate_votes, voters=200, votes_each=20, taste=0.7),
        partial(simulate_jury, raters=30, entries_each=8, marks=None),
    ],
)
@pytest.mark.may_warn("Among the judges")
def test_default_intervals_cover_the_truth_as_often_as_they_claim(draw):
    tables = [pr.BradleyTerry().fit(draw(TRUTH, seed=seed)).table().sort("item") for seed in range(50)]
    low, high = (np.array([table[end].to_numpy() for table in tables]) for end in ("low", "high"))
    assert 0.93 <= np.mean((low <= TRUTH) & (high >= TRUTH)) <= 0.97
