from dataclasses import replace

import numpy as np
import pytest

import prefrank as pr
from prefrank.evaluation.splits import hold_out
from prefrank.evidence import Ids
from tests.oracles.completion_baselines import ratings_of, star_matrix

RATINGS = ratings_of(star_matrix(40, 30, seen=np.linspace(0.02, 1, 40)[:, None]))
ITEMS = Ids.numbered(6, "i")


def split(evidence, how, share=0.25):
    return hold_out(evidence, how, share, np.random.default_rng(0))


def test_a_random_split_deals_out_every_rating_once():
    train, test = split(RATINGS, "random")
    assert len(test) == round(len(RATINGS) / 4)
    assert sorted(train.table().rows() + test.table().rows()) == sorted(RATINGS.table().rows())


def test_a_split_by_user_takes_each_users_share_and_never_their_last_rating():
    sizes = np.diff(RATINGS.starts)
    assert np.abs(np.diff(split(RATINGS, "user")[1].starts) - sizes / 4).max() <= 0.5
    assert (np.diff(split(RATINGS, "user", 0.99)[0].starts) == sizes.clip(max=1)).all()


def test_a_split_by_time_never_divides_a_moment():
    train, test = split(replace(RATINGS, time=np.arange(len(RATINGS)) % 8.0), "time")
    assert (train.time.max(), test.time.min()) == (5, 6)


@pytest.mark.parametrize(
    ("time", "message"), [(None, 'columns={"time"'), (np.zeros(len(RATINGS)), "same time")]
)
def test_a_split_by_time_needs_times_that_differ(time, message):
    with pytest.raises(pr.PrefrankError, match=message):
        split(replace(RATINGS, time=time), "time")


def test_counts_are_split_game_by_game():
    games = pr.Comparisons.from_codes(ITEMS, [0, 0], [1, 1], [1, 0], weight=[3000, 1000])
    train, test = split(games, "random")
    assert test.weight.sum() == 1000
    assert (train.weight + test.weight == games.weight).all()
    np.testing.assert_allclose(test.weight, games.weight / 4, rtol=0.15)


@pytest.mark.parametrize("how", ["random", "user", "time"])
def test_a_repeated_question_stays_with_its_original_even_with_sides_swapped(how):
    random = np.random.default_rng(0)
    a, user = random.integers(6, size=(2, 200))
    b, users = (a + random.integers(1, 6, 200)) % 6, Ids.numbered(6, "u")
    games = pr.Comparisons.from_codes(
        ITEMS, a, b, np.ones(200), users=users, user=user, time=random.random(200)
    )
    fitted, held = (
        {(u, frozenset(pair)) for u, *pair in zip(p.user, p.a, p.b, strict=True)} for p in split(games, how)
    )
    assert len(held) > 10
    assert not fitted & held


def test_lists_and_clusters_move_whole():
    rankings = pr.Rankings(RATINGS)
    train, test = split(rankings, "random")
    assert len(test)
    assert not set(train.orders.user) & set(test.orders.user)
    train, test = split(replace(rankings.as_comparisons(), users=None, user=None), "random")
    assert len(test)
    assert not set(train.cluster) & set(test.cluster)
