from dataclasses import replace
from itertools import combinations
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, rankdata

import prefrank as pr
from prefrank.evidence import Comparisons, Ids, Rankings, Ratings, RepeatedItemError, factorising

USERS, ITEMS = Ids.numbered(5, "u"), Ids.numbered(6, "i")
MARKS = st.dictionaries(st.tuples(st.integers(0, 4), st.integers(0, 5)), st.sampled_from([-2.5, 0, 1, 1e9]))


def ratings_of(marks):
    return Ratings.from_codes(
        USERS, ITEMS, [u for u, _ in marks], [i for _, i in marks], list(marks.values())
    )


def test_ids_are_sorted_as_text_and_found_in_either_type():
    ids, (codes,) = Ids.encode(pl.Series([10, 9, 10, 200]))
    assert (ids.values.to_list(), codes.tolist()) == ([10, 200, 9], [0, 2, 0, 1])
    assert ids.find([9, 5]).tolist() == ids.find(["9", "09"]).tolist() == [2, -1]


@given(MARKS)
def test_levels_and_normal_scores_equal_scipys_ranks(marks):
    ratings = ratings_of(marks)
    for user in range(5):
        own = ratings.user == user
        values = ratings.value[own]
        assert ratings.levels[own].tolist() == (rankdata(values, "dense") - 1).tolist()
        assert ratings.normal_scores()[own] == pytest.approx(norm.ppf((rankdata(values) - 0.5) / own.sum()))


@given(MARKS)
def test_rankings_break_into_every_pair_of_each_list(marks):
    games = Rankings(ratings_of(marks)).as_comparisons()
    expected = [
        (user, a, b, (1 + np.sign(marks[user, a] - marks[other, b])) / 2)
        for (user, a), (other, b) in combinations(sorted(marks), 2)
        if user == other
    ]
    assert list(zip(games.user, games.a, games.b, games.outcome, strict=True)) == expected


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(2, 3), st.sampled_from([0, 0.5, 1])), min_size=1))
def test_identical_games_merge_into_the_same_counts_on_both_paths(rows):
    expected = [(*row, rows.count(row)) for row in sorted(set(rows))]
    for weight in (None, np.ones(len(rows))):
        games = Comparisons.from_codes(ITEMS, *zip(*rows, strict=True), weight=weight)
        assert list(zip(games.a, games.b, games.outcome, games.weight, strict=True)) == expected


def test_a_repeated_cell_is_named():
    with pytest.raises(RepeatedItemError, match='"u2" has the item "i3"'):
        Ratings.from_codes(USERS, ITEMS, [1, 0, 1], [2, 2, 2], [1, 2, 3])


def test_evidence_is_read_only_and_refuses_an_index_out_of_range():
    ratings = ratings_of({(0, 1): 2.0})
    with pytest.raises(ValueError, match="read-only"):
        ratings.value[0] = 3
    with pytest.raises(pr.PrefrankError, match="out of range"):
        replace(ratings, item=np.array([6], dtype=np.int32))


def test_very_many_names_are_coded_like_a_few(monkeypatch):
    """Hashes cut to a few bits beyond the row's number make the sorted runs clash, as they rarely do."""
    monkeypatch.setattr(factorising, "_MIN_SORTED_ROWS", 0)
    names = "name" + pl.Series(np.random.default_rng(0).integers(30_000, size=4_000)).cast(pl.String)
    monkeypatch.setattr(pl.Series, "hash", lambda column: column.str.slice(4).cast(pl.UInt64))
    assert factorising.has_varied_text(names)
    values, code = factorising.factorised(names)
    assert values.is_unique().all()
    assert values.gather(code).to_list() == names.to_list()


@given(st.lists(st.lists(st.text(max_size=3), max_size=6), min_size=1, max_size=3))
def test_a_few_names_are_coded_like_many(columns):
    columns = [pl.Series(names, dtype=pl.String) for names in columns]
    ids, codes = Ids.encode(*columns)
    with patch("prefrank.evidence.ids._MAX_CODED_BY_DICT", -1):
        expected_ids, expected = Ids.encode(*columns)
    assert ids.values.equals(expected_ids.values, check_names=True)
    assert [code.tolist() for code in codes] == [code.tolist() for code in expected]
