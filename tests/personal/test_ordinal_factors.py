import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit

import prefrank as pr
from experiments.simulated.shop import simulate_shop
from prefrank.evidence import ratings
from prefrank.personal.methods.ordinal_factors import item_model
from prefrank.personal.methods.ordinal_factors.cells import cells_of
from prefrank.personal.methods.ordinal_factors.constants import LOG_ODDS_PER_UNIT


@pytest.fixture(scope="module")
def shop():
    frame = simulate_shop(users=900, items=300, ratings=50_000, seed=1).table()
    held = np.random.default_rng(0).random(len(frame)) < 0.25
    lucky = pl.DataFrame({"user": ["u001", "u002"], "item": "lucky", "rating": 6.0})
    train = pl.concat([frame.filter(~held), lucky])
    return train, frame.filter(held), pr.OrdinalFactors().fit(pr.read(train))


def ordered_pairs(ranker, test):
    table = ranker.recommend(top="all", candidates=test).join(test, on=["user", "item"])
    return table.join(table, on="user").filter(pl.col("rating") > pl.col("rating_right"))


def accuracy(ranker, test):
    pairs = ordered_pairs(ranker, test)
    return (pairs["rank"] < pairs["rank_right"]).mean()


def test_latent_values_climb_to_the_mode_that_a_general_solver_finds():
    rows = [("x", "y", 1, 3), ("y", "z", 0.5, 2), ("z", "x", 0.8, 1), ("w", "x", 1, 5000)]
    frame = pl.DataFrame(rows, schema=["a", "b", "outcome", "weight"], orient="row", strict=False)
    games = pr.read(frame.with_columns(user=pl.lit("u")))
    cells, items = cells_of(games), np.array([[0.3, 1], [0.1, -1], [-0.2, 0], [0.5, 2]])
    for _ in range(300):
        cells.follow_games(np.array([[0.1, 0.2]]), items, 3.0, LOG_ODDS_PER_UNIT, np.zeros(4))

    def loss(value):
        odds = LOG_ODDS_PER_UNIT * (value[games.a] - value[games.b])
        fit = games.weight @ (games.outcome * log_expit(odds) + (1 - games.outcome) * log_expit(-odds))
        return 1.5 * np.sum((value - 0.1 - items @ [1, 0.2]) ** 2) - fit

    assert cells.value == pytest.approx(minimize(loss, np.zeros(4), tol=1e-10).x, abs=1e-3)


@pytest.mark.may_warn("Too little links")
def test_it_orders_held_out_ratings_better_than_the_item_mean_and_multirank(shop):
    train, test, ranker = shop
    rivals = [accuracy(method.fit(pr.read(train)), test) for method in (pr.ItemMean(), pr.MultiRank())]
    assert accuracy(ranker, test) > max(rivals) + 0.03


def test_the_blocks_that_bound_the_memory_of_a_large_fit_change_nothing(shop, monkeypatch):
    def lists():
        ranker = pr.OrdinalFactors(sweeps=3).fit(pr.read(shop[0]))
        return ranker.recommend(["stranger", *ranker.users], unknown="popular")

    whole = lists()
    monkeypatch.setattr(ratings, "_MAX_ROWS_AT_ONCE", 100)
    monkeypatch.setattr(ratings, "_ROWS_IN_A_BLOCK", 70)
    monkeypatch.setattr(item_model, "_USERS_AT_ONCE", 101)
    assert lists().equals(whole)


@pytest.mark.may_warn("already knows")
def test_a_fitted_user_given_as_new_gets_the_same_list(shop):
    train, _, ranker = shop
    assert ranker.recommend_new(pr.read(train.filter(user="u005"))).equals(ranker.recommend(["u005"]))


def test_an_item_with_two_lucky_ratings_does_not_lead_the_lists(shop):
    train, _, ranker = shop
    assert (pr.ItemMean().fit(pr.read(train)).recommend(top=1)["item"] == "lucky").mean() > 0.99
    assert (ranker.recommend(top=1)["item"] == "lucky").mean() < 0.01


@pytest.mark.may_warn("does not mention")
def test_an_unknown_candidate_stands_above_what_a_user_dislikes(shop):
    ranker = shop[2]
    lists = ranker.recommend(top="all", candidates=[*ranker.items, "unknown"], include_rated=True)
    assert 0.5 < lists.filter(item="unknown")["rank"].mean() / len(ranker.items) < 0.85


def test_chances_are_calibrated_on_held_out_pairs(shop):
    _, test, ranker = shop
    pairs = ordered_pairs(ranker, test).sort("user", "item", "item_right").sample(1200, seed=0)
    rows = pairs.select("user", "item", "item_right").rows()
    chance = np.array([ranker.compare(a, b, user=user).probability for user, a, b in rows])
    confidence, was_right = np.maximum(chance, 1 - chance), chance > 0.5
    for part in (confidence < 0.8, confidence >= 0.8):
        assert was_right[part].mean() == pytest.approx(confidence[part].mean(), abs=0.05)


def test_the_pulls_of_a_users_items_and_their_prior_add_up_to_the_gap(shop):
    ranker = shop[2]
    (_, _, a, first), (_, _, b, second) = ranker.recommend(["u009"], top="all")[[0, 50]].rows()
    history, scorer = ranker.history, ranker.scorer
    user_posterior = scorer.user_posterior(history.users.code("u009"), history)
    codes = history.items.code(a), history.items.code(b)
    difference = scorer.item_model.items[codes[0]] - scorer.item_model.items[codes[1]]
    from_prior = difference[0] + difference[1:] @ user_posterior.prior_mean[1:]
    from_prior -= scorer.item_model.doubt_penalty[codes[0]] - scorer.item_model.doubt_penalty[codes[1]]
    contributions = user_posterior.contributions(*codes)
    assert from_prior + contributions.sum() == pytest.approx(first - second, abs=1e-4)
    assert abs(ranker.compare(a, b, user="u009").reasons["pull"][0]) == pytest.approx(
        np.abs(contributions).max()
    )


def test_the_goal_next_finds_more_of_what_users_go_on_to_like(shop):
    _, test, ranker = shop
    liked = test.filter(pl.col("rating") >= 4)
    hits = {
        goal: len(ranker.recommend(goal=goal).join(liked, on=["user", "item"])) for goal in ("like", "next")
    }
    assert hits["next"] > 1.5 * hits["like"]


def test_users_whose_ratings_are_all_equal_do_not_pull_items_together():
    keen = [(f"keen{u}", item, -place) for u in range(15) for place, item in enumerate("abcd")]
    flat = [(f"flat{u}", item, 5) for u in range(300) for item in "abcd"]
    frame = pl.DataFrame(keen + flat, schema=["user", "item", "rating"], orient="row")
    table = pr.OrdinalFactors().fit(pr.read(frame)).recommend(["flat0"], include_rated=True)
    assert table["item"].to_list() == list("abcd")
    assert table["score"][0] - table["score"][3] > 1.5


def test_two_camps_are_told_apart_in_a_tiny_file():
    camps = {"up": "abcdef", "down": "fedcba"}
    rows = [
        (f"{camp}{u}", item, -place)
        for camp, order in camps.items()
        for u in range(8)
        for place, item in enumerate(order)
        if u or item not in "af"
    ]
    ranker = pr.OrdinalFactors().fit(
        pr.read(pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row"))
    )
    assert ranker.recommend(["up0", "down0"], top=1)["item"].to_list() == ["a", "f"]
