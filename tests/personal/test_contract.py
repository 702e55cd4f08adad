"""What every personal method must do."""

import pickle
from dataclasses import FrozenInstanceError
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from experiments.simulated.shop import simulate_shop
from prefrank.core.methods import METHODS, method_class

NAMES = [name for name, entry in METHODS.items() if entry.family == "personal"]
USE_THE_SCALE = {"blind-regression", "eigenrank", "item-mean"}
FRAME = simulate_shop(users=90, items=44, ratings=1900).table()
USERS = FRAME["user"].unique().sort().to_list()

pytestmark = [pytest.mark.parametrize("name", NAMES), pytest.mark.may_warn("Too little links")]


def fit(name, frame, **options):
    return method_class(name)().fit(pr.read(frame), **options)


@cache
def fitted(name):
    return fit(name, FRAME, threads=1)


def same(first, second):
    assert_frame_equal(first, second, check_exact=True)


def frame_of(*rows):
    return pl.DataFrame(list(rows), schema=["user", "item", "rating"], orient="row")


def test_lists_are_numbered_sorted_and_hold_no_rated_item(name):
    table = fitted(name).recommend(top=5)
    assert table.columns == ["user", "rank", "item", "score"]
    assert table["user"].unique(maintain_order=True).to_list() == [
        user for user in USERS if len(FRAME.filter(user=user)) < FRAME["item"].n_unique()
    ]
    assert table.join(FRAME, on=["user", "item"]).is_empty()
    assert table["score"].is_finite().all()
    for rows in table.partition_by("user"):
        assert rows["rank"].to_list() == list(range(1, len(rows) + 1))
        assert rows["score"].is_sorted(descending=True)
        assert rows["item"].is_unique().all()


def test_a_short_list_is_the_head_of_the_full_one(name):
    same(fitted(name).recommend(top=3), fitted(name).recommend(top="all").filter(pl.col("rank") <= 3))


def test_rated_items_can_be_included(name):
    table = fitted(name).recommend(top="all", include_rated=True)
    assert len(table) == len(USERS) * FRAME["item"].n_unique()


def test_row_order_and_thread_count_change_nothing(name):
    shuffled = fit(name, FRAME.sample(fraction=1, shuffle=True, seed=1), threads=3)
    same(shuffled.recommend(threads=3), fitted(name).recommend(threads=1))


def test_a_user_is_ranked_the_same_alone_as_in_company(name):
    same(fitted(name).recommend([USERS[7]]), fitted(name).recommend().filter(user=USERS[7]))


def test_only_the_methods_that_say_so_depend_on_a_users_scale(name):
    rng = np.random.default_rng(2)
    marks = np.cumsum(rng.exponential(size=(len(USERS), 6)) ** 3 + 0.01, axis=1) - 20
    user = FRAME["user"].replace_strict(USERS, range(len(USERS))).to_numpy()
    mapped = FRAME.with_columns(rating=marks[user, FRAME["rating"].cast(int).to_numpy()])
    assert fit(name, mapped).recommend().equals(fitted(name).recommend()) == (name not in USE_THE_SCALE)


def test_held_out_ratings_are_ordered_far_better_than_by_chance(name):
    held = np.random.default_rng(3).random(len(FRAME)) < 0.25
    table = fit(name, FRAME.filter(~held)).recommend(top="all", candidates=FRAME.filter(held))
    pairs = table.join(FRAME, on=["user", "item"])
    pairs = pairs.join(pairs, on="user").filter(pl.col("rating") > pl.col("rating_right"))
    assert (pairs["rank"] < pairs["rank_right"]).mean() > 0.6


def test_a_list_for_each_user_ranks_only_those_users(name):
    wanted = pl.DataFrame({"user": [USERS[1], USERS[1], USERS[4]], "item": ["i01", "i02", "i03"]})
    table = fitted(name).recommend(candidates=wanted, include_rated=True)
    assert sorted(table.select("user", "item").rows()) == wanted.rows()


def test_unseen_candidates_are_ranked_with_a_warning(name):
    with pytest.warns(pr.PrefrankWarning, match="2 candidates"):
        table = fitted(name).recommend(USERS[:2], candidates=["i01", "new", "newer"], include_rated=True)
    assert sorted(table["item"]) == ["i01", "i01", "new", "new", "newer", "newer"]
    assert table["score"].is_finite().all()


def test_an_unknown_user_is_an_error_that_points_to_new(name):
    with pytest.raises(pr.PrefrankError, match=r'"ghost".*recommend_new'):
        fitted(name).recommend(["ghost"])


def test_no_users_give_an_empty_table(name):
    assert fitted(name).recommend([]).schema == fitted(name).recommend(top=1).schema


def test_new_users_are_ranked_much_as_if_they_had_been_fitted(name):
    chosen = pl.col("user").is_in(USERS[:8])
    newcomers = FRAME.filter(chosen).with_columns(user="new " + pl.col("user"))
    ranker = fit(name, FRAME.filter(~chosen))
    table = ranker.recommend_new(pr.read(newcomers), top="all")
    assert table.join(newcomers, on=["user", "item"]).is_empty()
    own = fitted(name).recommend(USERS[:8], top="all").with_columns(user="new " + pl.col("user"))
    assert table.join(own, on=["user", "item"]).select(pl.corr("rank", "rank_right")).item() > 0.8
    first = table["user"][0]
    same(ranker.recommend_new(pr.read(newcomers.filter(user=first)), top="all"), table.filter(user=first))


def test_a_new_user_with_only_unknown_items_still_gets_a_list(name):
    with pytest.warns(pr.PrefrankWarning, match="does not know 1 item"):
        table = fitted(name).recommend_new(pr.read(frame_of(("new", "nowhere", 5))))
    assert len(table) == 10
    assert table["score"].is_finite().all()


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "x", 1)],
        [("a", "x", 1), ("a", "y", 2), ("a", "z", 3)],
        [("a", "x", 1), ("b", "x", 2), ("c", "x", 3)],
        [("a", "x", 1), ("b", "y", 2), ("c", "z", 3)],
        [(user, item, 3) for user in "abcd" for item in "wxyz" if (user, item) != ("a", "z")],
        [("a", "x", 1e9), ("a", "y", -1e9), ("b", "x", 1e-9), ("b", "z", 0.0)],
    ],
    ids=["one rating", "one user", "one item", "nothing shared", "all equal", "wild scales"],
)
@pytest.mark.may_warn("no order to learn")
def test_degenerate_data_gives_finite_scores(name, rows):
    frame = frame_of(*rows)
    table = fit(name, frame).recommend(top="all", include_rated=True)
    assert len(table) == frame["user"].n_unique() * frame["item"].n_unique()
    assert table["score"].is_finite().all()


def test_rankings_are_taken_as_each_users_levels(name):
    places = FRAME.select(list="user", item="item", place=6 - pl.col("rating"))
    ratings = FRAME.with_columns(pl.col("rating") - 6)
    same(fit(name, places).recommend(), fit(name, ratings).recommend())


@pytest.mark.may_warn("already knows")
def test_comparisons_are_learnt_or_refused_with_the_methods_that_can(name):
    games = FRAME.join(FRAME, on="user").filter(pl.col("rating") > pl.col("rating_right"))
    games = games.select("user", winner="item", loser="item_right").sort(pl.all()).sample(4000, seed=0)
    if pr.Comparisons not in method_class(name).takes:
        with pytest.raises(pr.PrefrankError, match=r"cannot use comparisons.*ordinal-factors"):
            fit(name, games)
        return
    ranker = fit(name, games)
    for table in (
        ranker.recommend(top="all", include_rated=True),
        ranker.recommend_new(pr.read(games), top="all", include_rated=True),
    ):
        ranks = games.join(table, left_on=["user", "winner"], right_on=["user", "item"])
        ranks = ranks.join(table, left_on=["user", "loser"], right_on=["user", "item"])
        assert (ranks["rank"] < ranks["rank_right"]).mean() > 0.65
    with pytest.raises(pr.PrefrankError, match="do not say who made them"):
        fit(name, games.drop("user"))


def test_compare_gives_chances_that_sum_to_one(name):
    a, b = fitted(name).recommend([USERS[3]], top="all")["item"].gather([0, -1])
    forward, backward = (fitted(name).compare(*pair, user=USERS[3]) for pair in ((a, b), (b, a)))
    assert forward.probability + backward.probability == pytest.approx(1)
    assert forward.preferred == backward.preferred == a


def test_ids_come_back_in_their_own_type(name):
    numbered = FRAME.with_columns(pl.col("user", "item").str.slice(1).cast(pl.Int16))
    table = fit(name, numbered).recommend([3])
    assert table.schema["user"] == table.schema["item"] == pl.Int16


def test_a_copy_for_a_worker_ranks_the_same(name):
    same(pickle.loads(pickle.dumps(fitted(name))).recommend(), fitted(name).recommend())


def test_a_saved_model_ranks_the_same_for_each_goal(name, tmp_path):
    pr.save(fitted(name), tmp_path / "model")
    for goal in fitted(name).method.goals:
        same(pr.load(tmp_path / "model").recommend(goal=goal), fitted(name).recommend(goal=goal))


def test_unknown_users_can_get_the_popular_list_without_changing_the_others(name):
    table = fitted(name).recommend([USERS[2], "ghost"], top=3, unknown="popular")
    same(table.head(3), fitted(name).recommend([USERS[2]], top=3))
    popular = fitted("popular").recommend([USERS[2]], top=3, include_rated=True)
    assert table.filter(user="ghost")["item"].to_list() == popular["item"].to_list()


def test_no_candidates_give_an_empty_table(name):
    table = fitted(name).recommend(candidates=[])
    assert (table.height, table.columns) == (0, ["user", "rank", "item", "score"])


def test_an_update_reaches_old_and_new_users_and_leaves_the_rest(name):
    ranker, old = fitted(name), USERS[5]
    best = ranker.recommend([old], top=1)["item"].item()
    newcomer = FRAME.filter(user=USERS[9]).with_columns(user=pl.lit("a newcomer"))
    later = ranker.updated(pl.concat([newcomer, frame_of((old, best, 1.0))], how="vertical_relaxed"))
    assert best not in later.recommend([old], top="all")["item"]
    assert len(later.users) == len(USERS) + 1
    assert len(ranker.users) == len(USERS)
    others = [user for user in USERS if user != old]
    # The lists of these methods follow popularity, which an update moves.
    settled = later if name in ("popular", "frequent", "sequence") else ranker
    assert later.recommend(others)["item"].equals(settled.recommend(others)["item"])
    visitor = newcomer.with_columns(user=pl.lit("a visitor"))
    assert later.recommend(["a newcomer"])["item"].equals(settled.recommend_new(visitor)["item"])


def test_similar_items_are_sorted_and_leave_out_the_item_itself(name):
    table = fitted(name).similar(["i03", "i01"], top=4)
    assert table.select("item", "rank").rows() == [(i, r) for i in ("i03", "i01") for r in (1, 2, 3, 4)]
    assert (table["item"] != table["similar"]).all()
    assert table["score"][:4].is_sorted(descending=True)
    assert table["score"].max() <= 1 + 1e-6


def test_reasons_are_the_users_own_items_or_are_refused(name):
    if not method_class(name).explains:
        with pytest.raises(pr.PrefrankError, match="cannot say which"):
            fitted(name).recommend(why=True)
        return
    for goal in fitted(name).method.goals:
        table = fitted(name).recommend(USERS[:12], top=3, goal=goal, why=True)
        same(table.drop("because"), fitted(name).recommend(USERS[:12], top=3, goal=goal))
        reasons = table.select("user", item="because").explode("item").drop_nulls()
        assert len(reasons) > len(table) / 2
        assert reasons.join(FRAME, on=["user", "item"], how="anti").is_empty()


def test_settings_are_frozen_and_typos_are_refused(name):
    with pytest.raises(FrozenInstanceError):
        fitted(name).method.seed = 1
    with pytest.raises(TypeError):
        method_class(name)(sead=1)
