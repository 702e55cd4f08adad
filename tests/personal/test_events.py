"""The methods for events, on simulated logs whose series, genres and trends are known."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from experiments.simulated.events import simulate_events
from prefrank.personal.popularity import has_clock

LOG = simulate_events(users=500, items=96, length=8)
FRAME = LOG.events.table().drop("weight")
ITEMS = LOG.events.items.values
SEQUEL = dict(zip(ITEMS, ITEMS.gather(LOG.sequel), strict=True))
GENRE = dict(zip(ITEMS, LOG.genre.tolist(), strict=True))


@pytest.fixture(scope="module")
def ranker():
    return pr.Sequence().fit(FRAME, threads=1)


def same(first, second):
    assert_frame_equal(first, second, check_exact=True)


def visit(*items):
    return pl.DataFrame({"user": "visitor", "item": items, "time": range(1, len(items) + 1)})


def test_the_sequel_of_the_last_item_comes_first(ranker):
    last = FRAME.sort("time").group_by("user").last().select("user", item=pl.col("item").replace(SEQUEL))
    wanted = last.join(FRAME, on=["user", "item"], how="anti")
    found = ranker.recommend(top=1).join(wanted, on=["user", "item"])
    assert len(found) > 0.9 * len(wanted)


def test_the_same_items_in_another_order_give_another_list(ranker):
    pairs = [(a, SEQUEL[SEQUEL[SEQUEL[SEQUEL[a]]]]) for a in ITEMS[:20]]
    orders = [*pairs, *(pair[::-1] for pair in pairs)]
    visits = pl.concat(visit(*pair).with_columns(user=100 + n) for n, pair in enumerate(orders))
    table = ranker.recommend_new(visits.cast({"user": pl.String}), top=1, why=True)
    found = zip(table["item"], table["because"].list.first(), orders, strict=True)
    assert sum((item, reason) == (SEQUEL[last], last) for item, reason, (_, last) in found) >= 36


def test_a_visitor_is_ranked_as_the_fitted_user_with_those_events(ranker):
    own = FRAME.filter(user="u007")
    visitor = ranker.recommend_new(own.drop("user"))
    same(visitor.drop("user"), ranker.recommend(["u007"]).drop("user"))


def test_an_update_without_times_is_the_latest_event(ranker):
    own = set(FRAME.filter(user="u007")["item"])
    item = next(item for item in ITEMS if not {item, SEQUEL[item]} & own)
    later = ranker.updated([("u007", item)])
    assert SEQUEL[item] in later.recommend(["u007"], top=2)["item"]
    assert SEQUEL[item] not in ranker.recommend(["u007"], top=2)["item"]
    with pytest.raises(pr.PrefrankError, match="only its users' events"):
        ranker.updated([("u007", item, 5)])


@pytest.mark.parametrize("method", [pr.Sequence(), pr.Popular(), pr.EASE()], ids=lambda method: method.name)
def test_row_order_threads_the_goal_and_saving_change_nothing(method, tmp_path):
    expected = method.fit(FRAME, threads=1).recommend(threads=1)
    pr.save(method.fit(FRAME.sample(fraction=1, shuffle=True, seed=0), threads=3), tmp_path / "model")
    same(pr.load(tmp_path / "model").recommend(goal="next", threads=3), expected)


def test_two_columns_are_enough_to_learn_genres():
    table = pr.Sequence().fit(FRAME.select("user", "item").rows()).recommend(top=1)
    genres = table.join(FRAME.unique("user"), on="user").select(pl.col("^item.*$").replace_strict(GENRE))
    assert (genres["item"] == genres["item_right"]).mean() > 0.9


def test_similar_items_share_a_genre(ranker):
    table = ranker.similar(ITEMS, top=3).select(pl.col("item", "similar").replace_strict(GENRE))
    assert (table["item"] == table["similar"]).mean() > 0.95
    assert ranker.similar(ITEMS[0], candidates=ITEMS[:3])["similar"].sort().to_list() == ITEMS[1:3].to_list()
    with pytest.raises(pr.PrefrankError, match='no item "nowhere"'):
        ranker.similar("nowhere")


def test_an_index_of_the_vectors_finds_the_best_item(ranker):
    users, items = ranker.vectors()
    fetched = np.argsort(-users @ items.T)[:, :20]
    best = ranker.items.search_sorted(ranker.recommend(top=1)["item"]).to_numpy()
    assert (fetched == best[:, None]).any(axis=1).mean() > 0.8


def test_items_return_only_if_asked_and_lead_only_where_users_repeat(ranker):
    shop = simulate_events(users=300, items=96, length=10, sequels=0.1, repeats=0.7).events
    regulars = pr.Sequence().fit(shop)

    def share_taken_before(model, taken, **request):
        table = model.recommend(top=1, **request)
        return len(table.join(taken, on=["user", "item"], how="semi")) / len(table)

    assert share_taken_before(regulars, shop.table()) == 0
    assert share_taken_before(regulars, shop.table(), include_rated=True) > 0.9


def changing_fashion():
    """One item is taken most in all, and another most in the last days."""
    rows = [(f"u{n}", "old", n * 0.3) for n in range(300)]
    rows += [(f"v{n}", "new", 92 + n * 0.08) for n in range(100)]
    rows += [(f"w{n}", f"other {n % 20}", n * 0.5) for n in range(200)]
    days = pl.DataFrame(rows, schema=["user", "item", "time"], orient="row")["time"]
    frame = pl.DataFrame([row[:2] for row in rows], schema=["user", "item"], orient="row")
    return frame.with_columns(time=((19_000 + days) * 86_400_000).cast(pl.Int64).cast(pl.Datetime("ms")))


@pytest.mark.parametrize(
    ("method", "leader"),
    [
        (pr.Popular(half_life=None), "old"),
        (pr.Popular(half_life=3.0), "new"),
        (pr.Sequence(), "new"),
    ],
    ids=repr,
)
def test_what_is_popular_now_leads_where_times_are_a_clock(method, leader):
    assert method.fit(changing_fashion()).recommend(["w0"], top=1)["item"].item() == leader


def test_popular_halves_a_rows_weight_with_each_half_life():
    frame = pl.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "time": ["2024-01-01", "2024-01-21"]})
    table = pr.Popular(half_life=10.0).fit(frame).recommend(["a"], include_rated=True)
    assert table["score"].to_list() == pytest.approx([0.8, 0.2])


def test_positions_are_no_clock():
    positions = pr.read(FRAME.with_columns(time=pl.col("time").rank("ordinal").over("user")))
    assert (has_clock(LOG.events), has_clock(positions)) == (True, False)
    with pytest.raises(pr.PrefrankError, match="half_life needs times"):
        pr.Popular(half_life=3.0).fit(positions)


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    events = simulate_events(users=60, items=24, length=4).events
    taken = np.zeros((60, 24))
    taken[events.user, events.item] = 1
    expected = np.empty_like(taken)
    for item in range(24):
        others = np.delete(taken, item, axis=1)
        expected[:, item] = others @ np.linalg.solve(
            others.T @ others + 5 * np.eye(23), others.T @ taken[:, item]
        )
    table = pr.EASE(penalty=5.0).fit(events).recommend(top="all", include_rated=True).sort("user", "item")
    np.testing.assert_allclose(table["score"].to_numpy().reshape(60, 24), expected, atol=1e-5)


def test_a_method_of_ratings_refuses_events_and_names_those_that_take_them():
    with pytest.raises(pr.PrefrankError, match=r"cannot use events.*[Ss]equence"):
        pr.MultiRank().fit(FRAME)
