from statistics import NormalDist, fmean
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import prefrank as pr
from experiments.simulated.shop import simulate_shop
from prefrank.evidence import Ids
from prefrank.personal.methods.multirank import agreement, ballot, tournament
from prefrank.personal.methods.multirank.chance_kernels import scramble, wins_toss
from tests.oracles import multirank as oracle


def draw_ratings(seed, users, items, levels, density):
    rng = np.random.default_rng(seed)
    chance = density * rng.uniform(0.3, 1.7, items)
    return {
        f"u{u}": {
            f"i{i}": int(rng.integers(levels)) for i in range(items) if i == u or rng.random() < chance[i]
        }
        or {"i0": 0}
        for u in range(users)
    }


def evidence(ratings):
    rows = [(user, item, value) for user, own in ratings.items() for item, value in own.items()]
    return pr.read(pl.DataFrame(rows, schema=["user", "item", "rating"], orient="row"))


def key(name):
    return Ids(pl.Series([name])).keys[0]


def crowd_means(ratings):
    scores = {}
    for own in ratings.values():
        for item, value in own.items():
            below = sum(other < value for other in own.values()) + list(own.values()).count(value) / 2
            scores.setdefault(item, []).append(NormalDist().inv_cdf(below / len(own)))
    return {item: round(fmean(values), 12) for item, values in scores.items()}


def expected_ranking(ratings, user, mine, items, method):
    nearest = oracle.neighbours(ratings, user, mine, method)
    user_key = np.uint64(scramble(np.uint64(method.seed), key(user)))
    keys, crowd = {item: key(item) for item in items}, crowd_means(ratings)

    def crowd_place(item):
        return -crowd.get(item, 0), item

    def beats(i, j):
        if verdict := oracle.preference(ratings, mine, nearest, i, j, method):
            return verdict
        if method.undecided == "coin":
            return 1 if wins_toss(user_key, keys[i], keys[j]) else -1
        return 0 if method.aggregate == "copeland" else 1 if crowd_place(i) < crowd_place(j) else -1

    if method.aggregate == "pivot":
        order = oracle.fas_pivot(
            items, beats, lambda left: min(left, key=lambda i: scramble(user_key, keys[i]))
        )
        return [(item, len(order) - 1 - place) for place, item in enumerate(order)]
    wins = oracle.copeland(items, beats)
    return sorted(wins.items(), key=lambda row: (-row[1], crowd_place(row[0])))


def found_ranking(table, user):
    return table.filter(user=user).select("item", "score").rows()


METHODS = st.builds(
    pr.MultiRank,
    neighbors=st.integers(1, 16),
    min_overlap=st.integers(1, 5),
    weighted=st.booleans(),
    agreement=st.sampled_from(["all", "disjoint"]),
    undecided=st.sampled_from(["half", "coin"]),
    aggregate=st.sampled_from(["copeland", "pivot"]),
    seed=st.integers(0, 5),
)


@settings(max_examples=120)
@given(METHODS, st.integers(0, 10**6), st.integers(1, 30), st.booleans(), st.sampled_from([3, "all"]))
@pytest.mark.may_warn("Too little links", "Nothing is left")
def test_every_variant_equals_the_literal_algorithms(method, seed, users, include_rated, top):
    ratings = draw_ratings(seed, users, items=13, levels=5, density=0.6)
    ratings["u0"] |= {f"i{level}": level for level in range(5)}
    table = method.fit(evidence(ratings)).recommend(top=top, include_rated=include_rated)
    catalogue = sorted({item for own in ratings.values() for item in own})
    for user, mine in list(ratings.items())[:4]:
        items = [item for item in catalogue if include_rated or item not in mine]
        expected = expected_ranking(ratings, user, mine, items, method)
        assert found_ranking(table, user) == expected[: None if top == "all" else top]


@given(METHODS, st.integers(0, 10**6))
@pytest.mark.may_warn("does not mention")
def test_a_new_user_and_unseen_candidates_equal_the_literal_algorithms(method, seed):
    ratings = draw_ratings(seed, users=20, items=12, levels=5, density=0.6)
    mine = {f"i{item}": (7 * item + seed) % 11 for item in range(9)}
    items = ["i1", "i2", "i9", "i10", "i11", "h", "never seen"]
    ranker = method.fit(evidence(ratings))
    table = ranker.recommend_new(evidence({"new": mine}), candidates=items, include_rated=True)
    assert found_ranking(table, "new") == expected_ranking(ratings, "new", mine, items, method)


@pytest.mark.parametrize(
    ("users", "items", "levels", "method"),
    [
        (7, 1100, 5, pr.MultiRank(neighbors=2)),
        (6, 560, 5, pr.MultiRank(neighbors=3, weighted=True, undecided="coin", agreement="disjoint")),
        (5, 420, 10**6, pr.MultiRank(neighbors=2)),
        (5, 420, 10**6, pr.MultiRank(neighbors=2, aggregate="pivot")),
        (700, 8, 5, pr.MultiRank(neighbors=260, min_overlap=2)),
        (400, 8, 5, pr.MultiRank(neighbors=10**9, min_overlap=2)),
    ],
    ids=["three tiles", "two tiles weighted", "many levels", "many levels pivot", "large k", "unbounded k"],
)
def test_large_shapes_equal_the_literal_algorithms(users, items, levels, method):
    ratings = draw_ratings(1, users, items, levels, density=0.8 if items < 1000 else 0.3)
    assert levels == 5 or len(set(ratings["u1"].values())) > 255
    ranker = method.fit(evidence(ratings))
    catalogue = ranker.items.to_list()
    table = ranker.recommend(["u1"], top="all", include_rated=True)
    assert found_ranking(table, "u1") == expected_ranking(ratings, "u1", ratings["u1"], catalogue, method)
    short_list = catalogue[::7]
    table = ranker.recommend(["u1"], top="all", candidates=short_list, include_rated=True)
    assert found_ranking(table, "u1") == expected_ranking(ratings, "u1", ratings["u1"], short_list, method)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("include_rated", [False, True])
def test_a_short_list_is_the_head_of_the_full_tournament(weighted, include_rated, monkeypatch):
    ranker = pr.MultiRank(neighbors=4, min_overlap=3, weighted=weighted).fit(simulate_shop(150, 1300, 30_000))
    users = ranker.users[:12]
    full = ranker.recommend(users, top="all", include_rated=include_rated)
    monkeypatch.setattr(tournament, "_LANES_PER_PLACE", 1)
    for top in (1, 10, 200):
        short = ranker.recommend(users, top=top, include_rated=include_rated)
        assert short.equals(full.filter(pl.col("rank") <= top))


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 40]))
def test_both_counts_of_clashes_agree(seed, levels):
    ratings = evidence(draw_ratings(seed, users=15, items=90, levels=levels, density=0.6))
    index, found = agreement.RaterIndex(ratings), []
    for threshold in (0, 10**9):
        with patch.object(agreement, "_CELLS_PER_RATING", threshold):
            found.append(index.neighbours(ratings, 0, self_code=0, min_overlap=1, pairs="all"))
    np.testing.assert_equal(vars(found[0]), vars(found[1]))


def test_a_unanimous_vote_at_the_largest_count_of_a_counter_does_not_overflow():
    ratings = {f"u{u}": {"a": 3, "b": 2, "x": 5, "y": 4, "z": 1} for u in range(16)} | {
        "me": {"a": 2, "b": 1}
    }
    for weighted in (False, True):
        ranker = pr.MultiRank(neighbors=16, min_overlap=2, weighted=weighted).fit(evidence(ratings))
        assert found_ranking(ranker.recommend(["me"]), "me") == [("x", 2), ("y", 1), ("z", 0)]


def test_the_coin_is_fair_and_follows_the_seed():
    keys = Ids.numbered(2001, "i").keys
    tosses = np.array([[wins_toss(np.uint64(user), keys[0], k) for k in keys[1:]] for user in (1, 2)])
    assert np.abs(tosses.mean(axis=1) - 0.5).max() < 0.04
    assert abs((tosses[0] == tosses[1]).mean() - 0.5) < 0.04
    assert all(wins_toss(np.uint64(1), k, keys[0]) != won for k, won in zip(keys[1:], tosses[0], strict=True))


def test_a_large_catalogue_is_cut_to_its_most_rated_items_with_a_warning():
    ratings = draw_ratings(3, users=30, items=14, levels=5, density=0.5)
    counts = (
        evidence(ratings).table()["item"].value_counts().sort(["count", "item"], descending=[True, False])
    )
    pool, method = counts["item"][:6].to_list(), pr.MultiRank(pool=6, min_overlap=2)
    with pytest.warns(pr.PrefrankWarning, match="Only the 6 most-rated of the 14 items"):
        table = method.fit(evidence(ratings)).recommend(["u0"], include_rated=True)
    assert found_ranking(table, "u0") == expected_ranking(ratings, "u0", ratings["u0"], pool, method)


def test_a_user_without_neighbours_gets_the_crowds_order_and_is_named():
    ratings = draw_ratings(4, users=12, items=9, levels=5, density=1) | {"loner": {"i0": 3}}
    with pytest.warns(pr.PrefrankWarning, match='1 user .* "loner"'):
        table = pr.MultiRank(min_overlap=2).fit(evidence(ratings)).recommend()
    crowd = crowd_means(ratings)
    assert table.filter(user="loner")["item"].to_list() == sorted(crowd.keys() - {"i0"}, key=crowd.get)[::-1]


@given(st.integers(0, 10**6), st.booleans())
def test_compare_lists_the_voters_of_the_literal_algorithm(seed, weighted):
    ratings = draw_ratings(seed, users=25, items=10, levels=5, density=0.7)
    method = pr.MultiRank(neighbors=5, min_overlap=3, weighted=weighted)
    mine = ratings["u0"] = {item: value for item, value in ratings["u0"].items() if item != "i3"}
    nearest = oracle.neighbours(ratings, "u0", mine, method)
    expected = [
        (other, float(agreement), overlap, oracle.sign(ratings[other]["i3"] - ratings[other]["i4"]))
        for other, agreement, overlap in nearest
        if {"i3", "i4"} <= ratings[other].keys()
    ]
    answer = method.fit(evidence(ratings)).compare("i3", "i4", user="u0")
    assert answer.reasons.select("neighbor", "agreement", "overlap", "vote").rows() == expected[:5]
    assert oracle.sign(answer.probability - 0.5) == oracle.preference(
        ratings, mine, nearest, "i3", "i4", method
    )


def test_compare_lets_the_users_own_ratings_settle_a_pair():
    answer = pr.MultiRank().fit(evidence({"u": {"a": 1, "b": 2}})).compare("a", "b", user="u")
    assert (answer.probability, answer.preferred) == (0, "b")


@pytest.mark.may_warn("Too little links")
def test_a_tournament_past_the_limit_is_refused_with_a_way_round(monkeypatch):
    monkeypatch.setattr(ballot, "MAX_ITEMS", 5)
    ratings = evidence(draw_ratings(0, users=10, items=10, levels=5, density=0.4))
    with pytest.raises(pr.PrefrankError, match="aggregate=pivot"):
        pr.MultiRank().fit(ratings).recommend()
    assert len(pr.MultiRank(aggregate="pivot").fit(ratings).recommend())
