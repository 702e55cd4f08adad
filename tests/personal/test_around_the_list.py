"""Dislikes, equal ratings, reasons, vectors and questions, for the default method on ratings."""

import logging

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from tests.personal.test_features import FILMS, RATINGS

GENRE = dict(FILMS.select("item", "genre").rows())
COMEDIES, HORRORS = ([item for item in GENRE if GENRE[item] == genre][:4] for genre in ("comedy", "horror"))

goals = pytest.mark.parametrize("goal", ["like", "next"])


@pytest.fixture(scope="module")
def ranker():
    return pr.OrdinalFactors(sweeps=20).fit(RATINGS)


def newcomer(items, ratings):
    return pl.DataFrame({"user": "new", "item": items, "rating": ratings})


def genres(table):
    return [GENRE[item] for item in table["item"]]


@goals
def test_opposite_ratings_of_the_same_items_give_opposite_lists_and_reasons(ranker, goal):
    for liked, disliked in ((COMEDIES, HORRORS), (HORRORS, COMEDIES)):
        table = ranker.recommend_new(
            newcomer(liked + disliked, [5] * 4 + [1] * 4), top=5, goal=goal, why=True
        )
        assert genres(table) == [GENRE[liked[0]]] * 5
        assert set() < set(table["because"].explode()) <= set(liked)


@goals
def test_a_newcomers_equal_ratings_count_by_their_place_on_everybodys_scale(ranker, goal, caplog):
    with caplog.at_level(logging.INFO, "prefrank"):
        fan, critic = (ranker.recommend_new(newcomer(HORRORS, stars), top=5, goal=goal) for stars in (5, 0.5))
    assert genres(fan) == ["horror"] * 5
    assert genres(critic).count("horror") <= 2
    assert "their order says nothing" in caplog.text


@goals
def test_a_rising_change_of_each_users_scale_changes_nothing(ranker, goal):
    number = pl.col("user").str.slice(1).cast(pl.Int64)
    rescaled = RATINGS.with_columns(rating=pl.col("rating") ** (1 + number % 3) - number)
    other = pr.OrdinalFactors(sweeps=20, fit_next=True).fit(rescaled, threads=3)
    assert_frame_equal(other.recommend(goal=goal), ranker.recommend(goal=goal), check_exact=True)
    first, second = (newcomer(HORRORS, marks) for marks in ([1, 2, 2, 5], [-7, 90, 90, 91]))
    assert_frame_equal(other.recommend_new(second, goal=goal), ranker.recommend_new(first, goal=goal))


@goals
def test_an_item_in_the_lowest_third_of_a_long_history_is_never_a_reason(ranker, goal):
    items = list(GENRE)[:30]
    table = ranker.recommend_new(newcomer(items, range(30)), top="all", goal=goal, why=True)
    assert set() < set(table["because"].explode().drop_nulls()) <= set(items[10:])
    # These horror films are all that could lead to the others, but they are among the least liked.
    items.sort(key=lambda item: GENRE[item] != "horror")
    table = ranker.recommend_new(newcomer(items, range(30)), top="all", goal=goal, why=True)
    assert not set(table["because"].explode()) & set(items[:10])


def test_a_new_rating_replaces_the_old_one(ranker):
    before = newcomer(COMEDIES + HORRORS, [5] * 4 + [1] * 4)
    after = before.with_columns(rating=6 - pl.col("rating"))
    later = ranker.updated(before).updated(after)
    for goal in ("like", "next"):
        twin = later.recommend_new(after.with_columns(user=pl.lit("twin")), goal=goal)
        assert_frame_equal(later.recommend(["new"], goal=goal).drop("user"), twin.drop("user"))


def test_the_products_of_the_vectors_are_the_scores(ranker):
    users, items = ranker.vectors()
    scores = ranker.recommend(top="all", include_rated=True).sort("user", "item")["score"]
    assert users.dtype == items.dtype == np.float32
    np.testing.assert_allclose((users @ items.T).ravel(), scores, atol=1e-4)
    with pytest.raises(pr.PrefrankError, match="has no vectors"):
        pr.EASE().fit(RATINGS).vectors()


def test_similar_items_share_a_genre(ranker):
    table = ranker.similar(list(GENRE), top=3).select(pl.col("item", "similar").replace_strict(GENRE))
    assert (table["item"] == table["similar"]).all()


def test_the_first_questions_for_a_new_user_span_the_genres(ranker):
    table = ranker.next_questions("nobody", 6)
    assert table.columns == ["item", "gain"]
    assert len(set(genres(table))) == 3
    assert 0 < table["gain"][-1] < table["gain"][0] < table["gain"].sum() < 1


def test_a_user_is_asked_only_about_what_they_have_not_rated(ranker):
    unrated = set(GENRE) - set(RATINGS.filter(user="u000")["item"])
    assert set(ranker.next_questions("u000", 100)["item"]) == unrated
    assert set(ranker.next_questions("u000", candidates=HORRORS)["item"]) == unrated & set(HORRORS)
    with pytest.raises(pr.PrefrankError, match="number of questions"):
        ranker.next_questions("u000", 0)


def test_a_model_of_comparisons_asks_about_new_pairs():
    games = RATINGS.join(RATINGS, on="user").filter(pl.col("rating") > pl.col("rating_right") + 1)
    games = games.select("user", winner="item", loser="item_right")
    table = pr.OrdinalFactors(sweeps=3).fit(games).next_questions("u000", 1000)
    asked = {frozenset(pair) for pair in table.select("a", "b").rows()}
    answered = {frozenset(pair) for pair in games.filter(user="u000").drop("user").rows()}
    assert table.columns == ["a", "b", "gain"]
    assert len(asked) == len(table) == 45 * 44 // 2 - len(answered)
    assert not asked & answered
