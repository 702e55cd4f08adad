import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prefrank as pr
from prefrank.evidence import Comparisons, Ids, Rankings, Ratings


def scores(evidence):
    return pr.Borda().fit(evidence).table().sort("item")["score"].to_numpy()


def test_a_score_is_the_log_odds_of_the_record():
    games = Comparisons.from_codes(Ids.numbered(3, "i"), [0, 1, 2], [1, 2, 0], [1, 0.5, 0], weight=[3, 2, 1])
    expected = np.log([4.5 / 0.5, 1.5 / 4.5, 1.5 / 2.5])
    assert scores(games) == pytest.approx(expected - expected.mean())


@pytest.mark.may_warn("not settled")
@given(st.lists(st.lists(st.integers(0, 3), min_size=5, max_size=5), min_size=1, max_size=6))
def test_lists_count_as_their_pairs_whatever_the_raters_scales(rows):
    marks = np.array([[1, 2, 3, 4, 5], *rows])
    user, item = np.nonzero(marks)
    users, items = Ids.numbered(len(marks), "u"), Ids.numbered(5, "i")
    rankings = Rankings(Ratings.from_codes(users, items, user, item, marks[user, item]))
    ratings = Ratings.from_codes(users, items, user, item, marks[user, item] ** (user + 1.0) - 7 * user)
    assert scores(rankings) == pytest.approx(scores(rankings.as_comparisons()))
    assert scores(ratings) == pytest.approx(scores(rankings))


@pytest.mark.may_warn("not settled")
def test_complete_rankings_come_out_in_the_order_of_their_mean_place():
    places = np.random.default_rng(0).random((15, 6)).argsort(axis=1)
    user, item = np.indices(places.shape).reshape(2, -1)
    rankings = Rankings(
        Ratings.from_codes(Ids.numbered(15, "u"), Ids.numbered(6, "i"), user, item, -1 - places.ravel())
    )
    assert (np.diff(places.sum(axis=0)[np.argsort(-scores(rankings))]) >= 0).all()
