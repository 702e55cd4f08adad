import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prefrank as pr
from prefrank.personal.lists import job
from prefrank.personal.lists.top_kernels import best_of_each_row


@pytest.fixture(params=[pr.MultiRank(), pr.OrdinalFactors()], ids=lambda method: method.name)
def method(request):
    return request.param


def lists(table):
    return {
        user: rows["item"].to_list() for (user,), rows in table.partition_by("user", as_dict=True).items()
    }


@pytest.mark.may_warn("Too little links")
def test_short_lists_are_not_padded(method, cases):
    found = lists(method.fit(pr.read(cases / "short-lists.csv")).recommend())
    assert found == {"u2": ["dates"], "u3": ["cocoa", "bread"]}


@pytest.mark.may_warn("Too little links")
def test_a_signed_scale_ranks_as_its_order_says(method, cases):
    assert lists(method.fit(pr.read(cases / "signed-scale.csv")).recommend(["u1"])) == {
        "u1": ["dates", "cocoa"]
    }


@pytest.mark.may_warn("Too little links", "is read as a name")
def test_ids_that_look_alike_stay_apart(method, cases):
    found = lists(method.fit(pr.read(cases / "ids.csv")).recommend())
    assert found == {"7": ["NA"], "007": ["010"], "9007199254740992": ["10"], "9007199254740993": ["NA"]}


@given(st.integers(0, 1000), st.integers(1, 30))
def test_the_top_kernel_equals_a_sort(seed, top):
    rng = np.random.default_rng(seed)
    scores, wanted = (
        rng.integers(5, size=(4, 25)).astype(float),
        rng.random((4, 25)) < [[0], [0.2], [0.7], [1]],
    )
    crowd_place = rng.permutation(25).astype(np.int32)
    expected = [
        (row, column, scores[row, column])
        for row in range(4)
        for column in [c for c in np.lexsort((crowd_place, -scores[row])) if wanted[row, c]][:top]
    ]
    no_shortlist = np.empty((0, 0), np.int32)
    assert (
        list(zip(*best_of_each_row(scores, wanted, no_shortlist, crowd_place, top), strict=True)) == expected
    )


@pytest.fixture(scope="module")
def numbered():
    frame = pl.DataFrame({"user": [1, 1, 2, 2, 3], "item": [10, 20, 20, 30, 40], "rating": [1, 2, 4, 5, 4]})
    return pr.ItemMean().fit(pr.read(frame))


def test_users_come_in_the_order_asked_and_once_each(numbered):
    assert numbered.recommend([3, "1", 3], top=1)["user"].to_list() == [3, 1]


@pytest.mark.parametrize("make", [list, np.array, pl.Series, pd.Series, lambda x: pd.DataFrame({"item": x})])
@pytest.mark.may_warn("does not mention")
def test_candidates_come_in_any_collection_and_keep_their_type(numbered, make):
    assert numbered.recommend([1], candidates=make([40, 99, 30, 30, 10]))["item"].to_list() == [30, 40, 99]


def test_candidates_may_be_in_a_pandas_index(numbered):
    wanted = pd.DataFrame({"user": [1, 3, 3], "item": [40, 10, 20]})
    expected = numbered.recommend(candidates=wanted).rows()
    assert len(expected) == 3
    for index in (["user"], ["item"], ["user", "item"]):
        assert numbered.recommend(candidates=wanted.set_index(index)).rows() == expected
    assert numbered.recommend([1], candidates=pd.Index([40, 30]))["item"].to_list() == [30, 40]


def test_a_new_user_may_bring_their_own_export(numbered):
    table = numbered.recommend_new(pl.DataFrame({"item": [10, 30], "rating": [2, 5]}))
    assert (table["user"].n_unique(), table["item"].to_list()) == (1, [40, 20])


@pytest.mark.may_warn("does not mention")
def test_an_unseen_candidate_that_is_no_number_turns_the_items_to_text(numbered):
    assert numbered.recommend([1], candidates=["30", "030"])["item"].to_list() == ["30", "030"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"top": 0}, "top must be"),
        ({"top": 2.5}, "top must be"),
        ({"goal": "next"}, "Use ordinal-factors"),
        ({"threads": 0}, "threads must be"),
        ({"unknown": "skip"}, "unknown must be"),
        ({"candidates": "file.csv"}, "must be a list"),
        ({"candidates": pl.DataFrame({"thing": [1]})}, "no item column"),
        ({"candidates": pl.DataFrame({"user": [9], "item": [10]})}, 'no user "9"'),
    ],
)
def test_a_bad_request_names_its_cause(numbered, request_, message):
    with pytest.raises(pr.PrefrankError, match=message):
        numbered.recommend(**request_)


def test_a_long_run_says_once_how_long_it_expects_to_take(monkeypatch, caplog):
    clock = iter(range(0, 1000, 6))
    monkeypatch.setattr(job, "monotonic", lambda: next(clock))
    forecast = job._Forecast(users=1020)
    with caplog.at_level(logging.INFO, "prefrank"):
        for _ in range(5):
            forecast.advance(10)
    assert caplog.messages == ["Ranking the other 1,000 users is expected to take about 10 minutes."]


def test_whole_numbers_are_the_same_ids_as_floats():
    frame = pl.DataFrame({"user": [1, 1, 2, 2], "item": [5, 6, 5, 7], "rating": [1, 2, 3, 4]})
    for fitted, asked in ((pl.Int64, pl.Float64), (pl.Float64, pl.Int64)):
        ranker = pr.ItemMean().fit(pr.read(frame.cast(fitted)))
        wanted = pl.DataFrame({"userId": [1], "movieId": [7]}).cast(asked)
        assert ranker.recommend(candidates=wanted).rows() == [(1, 1, 7, 4)]
        assert ranker.recommend(1.0).rows() == [(1, 1, 7, 4)]
    with pytest.raises(pr.PrefrankError, match="no user"):
        ranker.recommend(1.5)
    with pytest.raises(pr.PrefrankError, match="one text or number"):
        ranker.compare([5], 6, user=1)
