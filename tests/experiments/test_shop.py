import numpy as np

from experiments.simulated.shop import simulate_shop


def test_the_shop_has_the_size_asked_for_and_a_long_tail():
    ratings = simulate_shop(users=2000, items=3000, ratings=60_000)
    counts = np.sort(np.bincount(ratings.item, minlength=3000))[::-1]
    assert (len(ratings), np.unique(ratings.value).tolist()) == (60_000, [1, 2, 3, 4, 5])
    assert counts[:300].sum() > counts[300:].sum()
