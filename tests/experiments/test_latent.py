from itertools import combinations, permutations

import numpy as np
import pytest

from experiments.simulated.disagreement import clear_pairs, disagreements, is_consistent, seen_disagreements
from experiments.simulated.latent import LatentWorld, simulate_latent


@pytest.mark.parametrize("liking", ["distance", "product"])
@pytest.mark.parametrize("levels", [None, 4])
def test_the_world_meets_the_papers_assumptions(liking, levels):
    world = simulate_latent(80, 60, seen=0.3, dimensions=3, liking=liking, levels=levels)
    apart = np.linalg.norm(world.user_features[:, None] - world.user_features, axis=2)
    assert (np.abs(world.liking[:, None] - world.liking).max(axis=2) <= apart / 2 + 1e-9).all()
    assert np.abs(world.liking).max() <= 0.5
    rises = np.diff(np.take_along_axis(world.expressed, np.argsort(world.liking), axis=1))
    assert (rises > 0).all() if levels is None else (rises >= 0).all()
    assert levels is None or set(world.expressed.ravel()) == {1, 2, 3, 4}
    ratings = world.ratings()
    assert len(ratings) == pytest.approx(0.3 * 80 * 60, rel=0.1)
    assert (ratings.value == world.expressed[ratings.user, ratings.item]).all()


def test_both_counts_equal_their_formulas():
    world = simulate_latent(7, 12, seen=0.6, levels=5)
    merit = np.argsort(np.random.default_rng(0).random((7, 12)))
    f, h, seen = world.liking, world.expressed, world.seen
    wrong = [
        (u, i, j)
        for u in range(7)
        for i, j in combinations(range(12), 2)
        if (h[u, i] - h[u, j]) * (merit[u, i] - merit[u, j]) < 0
    ]
    assert 0 < disagreements(world, merit, 0.2) == sum(abs(f[u, i] - f[u, j]) > 0.2 for u, i, j in wrong)
    assert 0 < seen_disagreements(world, merit) == sum(seen[u, i] and seen[u, j] for u, i, j in wrong)


def tribes(users, levels):
    """Users of three types far apart, so that consistency means one ranking for each type."""
    types = simulate_latent(3, 5, seen=1, seed=1)
    random, tribe = np.random.default_rng(0), np.arange(users) % 3
    liking = types.liking[tribe]
    expressed = (
        liking if levels is None else (liking > random.uniform(-0.5, 0.5, (levels - 1, users, 1))).sum(0)
    )
    return LatentWorld(
        types.user_features[tribe], liking, expressed, random.random(liking.shape) < 0.4
    ), tribe


def consistent_fits(world, tribe, radius):
    """Yield each consistent collection that fits what was seen, and is true for all types but the first."""
    for order in permutations(range(5)):
        merit = np.where(tribe[:, None] == 0, order, world.liking)
        if seen_disagreements(world, merit) == 0:
            assert is_consistent(world, merit, radius)
            yield merit


@pytest.mark.parametrize(("levels", "share"), [(None, 1 / 2), (5, 1 / 8)], ids=["theorem 3", "theorem 4"])
def test_with_enough_users_every_consistent_fit_has_no_disagreement(levels, share):
    slack = 0.05
    for users, holds in ((6, False), (450, True)):
        world, tribe = tribes(users, levels)
        errors = [
            disagreements(world, merit, slack) for merit in consistent_fits(world, tribe, share * slack)
        ]
        assert (max(errors) == 0) == holds


def test_fitting_what_was_seen_is_not_enough_without_consistency():
    world, _ = tribes(450, None)
    merit = np.where(world.seen, world.liking, -10 - world.liking)
    assert seen_disagreements(world, merit) == 0
    assert not is_consistent(world, merit, 0.025)
    assert disagreements(world, merit, 0.05) > 0


@pytest.mark.parametrize("levels", [None, 5])
def test_theorem_5_rankings_without_disagreement_are_consistent_on_the_clear_pairs(levels):
    slack, world = 0.1, simulate_latent(200, 10, seen=0.5, levels=levels)
    clear = np.array([clear_pairs(world, user, slack) for user in range(200)])
    clear |= clear.transpose(0, 2, 1)
    noise = np.random.default_rng(0).uniform(-slack / 2, slack / 2, world.liking.shape)

    assert disagreements(world, world.liking + noise, slack) == 0
    assert is_consistent(world, world.liking + noise, slack, over=clear)
    assert not is_consistent(world, world.liking + noise, slack)
    assert not is_consistent(world, world.liking + 10 * noise, slack, over=clear)
    assert disagreements(world, world.liking + 10 * noise, slack) > 0
