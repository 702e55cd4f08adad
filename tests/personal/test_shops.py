"""What a shop asks of ``sequence``, on simulated logs whose habits are known."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from experiments.simulated.events import simulate_events
from prefrank.personal.methods.sequence import constants


def frame_of(rows, *columns):
    frame = pl.DataFrame(rows, ["user", "item", "day", *columns], orient="row")
    return frame.with_columns(
        time=pl.Series([date(2024, 1, 1) + timedelta(int(n)) for n in frame["day"]])
    ).drop("day")


def visit(*rows):
    return frame_of([("visitor", item, 100, event) for item, event in rows], "event")


@pytest.mark.parametrize(("telling", "idle"), [("view", "save"), ("save", "view")])
def test_which_type_leads_to_a_purchase_is_learnt_and_only_purchases_are_hidden(telling, idle):
    rng, rows = np.random.default_rng(0), []
    for user in range(300):
        for day in rng.integers(0, 98, 3):
            wanted, other = rng.choice(40, 2, replace=False)
            rows += [
                (user, wanted, day, telling),
                (user, other, day, idle),
                (user, wanted, day + 2, "purchase"),
            ]
    ranker = pr.Sequence().fit(frame_of(rows, "event"))
    for a, b in ((3, 4), (4, 3)):
        table = ranker.recommend_new(visit((a, telling), (b, idle), (5, "purchase")), top="all")
        assert table["item"][0] == a
        assert b in table["item"]
        assert 5 not in table["item"]


def test_a_dislike_counts_against_the_item_and_its_like():
    log = simulate_events(users=500, items=96, length=8, sequels=0)
    ranker, ids = pr.Sequence().fit(log.events), log.events.items.values
    first, second = (
        ranker.similar(ids[n], top=2)["similar"] for n in (0, int(np.argmax(log.genre != log.genre[0])))
    )
    liked = [(first[0], "click"), (second[0], "click")]

    def scores(*rows):
        table = ranker.recommend_new(visit(*rows), top="all", include_rated=True)
        return dict(table.select("item", "score").rows())

    first_out, second_out = scores(*liked, (first[1], "dislike")), scores(*liked, (second[1], "dislike"))
    assert first_out[first[1]] < second_out[first[1]] - 2
    assert first_out[ids[0]] < second_out[ids[0]] - 0.3
    alone = ranker.recommend_new(visit((first[1], "dislike")), top=20)["item"]
    assert not set(alone) & set(ids.filter(log.genre == log.genre[0]))


def test_a_regular_item_is_offered_when_it_is_due_and_not_just_after():
    rng = np.random.default_rng(1)
    habits = [
        (user, item, rng.integers(20)) for user in range(200) for item in rng.choice(40, 4, replace=False)
    ]
    ranker = pr.Sequence().fit(
        frame_of([(u, i, day) for u, i, phase in habits for day in range(phase, 200, 20)])
    )
    rows = [("visitor", item, last - 20 * n) for item, last in ((1, 199), (2, 181)) for n in range(6)]
    assert ranker.recommend_new(frame_of(rows), top=1, include_rated=True)["item"].item() == 2


@pytest.mark.parametrize("columns", [["user", "time"], ["user"], ["time"], []], ids=str)
def test_a_cart_is_completed_by_what_shares_its_baskets(columns):
    rng = np.random.default_rng(2)
    orders = [(f"u{order % 60}", rng.integers(15), order // 6, order) for order in range(600)]
    rows = [
        (user, f"{part} {kit}", day, order)
        for user, kit, day, order in orders
        for part in ("lamp", "bulb", "shade")
    ]
    ranker = pr.Sequence().fit(frame_of(rows, "basket").select("basket", "item", *columns))
    for again in (False, True):
        table = ranker.recommend_new(pl.DataFrame({"item": ["lamp 7"]}), top=2, include_rated=again)
        assert set(table["item"]) == {"bulb 7", "shade 7"}
    assert set(ranker.similar("lamp 7", top=2)["similar"]) == {"bulb 7", "shade 7"}
    model = ranker.scorer.model
    of_next, of_carts = model.weights[:, 0, model.utility.names.index("root of strongest companion")]
    assert of_next == 0 < of_carts


def test_an_update_admits_an_item_and_offers_it_to_those_like_its_first_buyers():
    log = simulate_events(users=500, items=96, length=8, sequels=0)
    events = log.events
    genre = log.genre[events.item[events.starts[:-1]]]
    fans, others = events.users.values.filter(genre == 0), events.users.values.filter(genre != 0)
    later = pr.Sequence().fit(events).updated([(user, "new") for user in fans[:30]])
    ranks = [
        later.recommend(users, "all").filter(item="new")["rank"].median() for users in (fans[30:], others)
    ]
    assert ranks[0] <= 5 < ranks[1]


def test_a_shortlist_keeps_the_scores_and_the_rules_and_nearly_all_of_the_best(monkeypatch):
    log = simulate_events(users=600, items=480, length=8, repeats=0.2)
    ids = log.events.items.values
    features = pl.DataFrame({"item": [*ids, "new"], "genre": [f"genre {n}" for n in (*log.genre, 0)]})
    ranker, users = pr.Sequence().fit(log.events, item_features=features), log.events.users.values[:100]
    monkeypatch.setattr(constants, "SHORTLIST", 15)
    monkeypatch.setattr(constants, "POPULAR_ITEMS", 100)
    for request in ({}, {"include_rated": True, "exclude": ids[:50], "filter": ["genre!=genre 1"]}):
        every, found = (ranker.recommend(users, top, **request) for top in ("all", 5))
        assert len(found) == 500
        assert_frame_equal(
            every.join(found, on=["user", "item"], how="semi").drop("rank"), found.drop("rank")
        )
        assert len(every.filter(pl.col("rank") <= 5).join(found, on=["user", "item"])) > 450
        assert_frame_equal(ranker.recommend(users[7:8], 5, **request), found.filter(user=users[7]))
