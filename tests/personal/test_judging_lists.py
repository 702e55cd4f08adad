"""Evaluating personal lists: splits in order of time, baselines, and whether a lead is real."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_rel

import prefrank as pr
from experiments.simulated.events import simulate_events
from experiments.simulated.shop import simulate_shop
from prefrank.evaluation.lineup import lineup
from prefrank.evaluation.paired import PairedSample, paired_lead
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.splits import hold_out

EVENTS = simulate_events(users=300, items=96, length=8).events


def held(split, share, **times):
    rows = [(user, f"i{at}", time) for user, own in times.items() for at, time in enumerate(own)]
    events = pr.read(pl.DataFrame(rows, schema=["user", "item", "time"], orient="row"))
    train, test = hold_out(events, split, share, np.random.default_rng(0))
    assert len(train) + len(test) == len(events)
    return sorted(test.table().select("user", "item").rows())


def test_the_last_split_holds_each_users_last_moment_and_never_their_only_one():
    found = held("last", 0.2, a=[3, 1, 2], b=[1, 7, 7], c=[5], d=[4, 4])
    assert found == [("a", "i0"), ("b", "i1"), ("b", "i2")]


def test_the_user_time_split_holds_each_users_latest_share():
    found = held("user-time", 0.4, a=[1, 2, 3, 4, 5], b=[9, 8, 7], c=[1, 2, 2, 2, 3])
    assert found == [("a", "i3"), ("a", "i4"), ("b", "i0"), ("c", "i4")]


def test_events_are_judged_beside_popular_and_ease_and_order_wins():
    result = pr.evaluate(EVENTS, split="last")
    assert result.table()["method"].to_list() == ["sequence", "ease", "popular"]
    assert result.leads()["real"].all()
    assert "the lead is real" in result.verdict


def test_the_figure_is_the_ndcg_of_the_lists_that_recommend_gives():
    train, test = hold_out(EVENTS, "last", 0.2, np.random.default_rng(0))
    hits = pr.Popular().fit(train).recommend().join(test.table(), on=["user", "item"])
    expected = (1 / np.log2(hits["rank"].to_numpy() + 1)).sum() / len(test)
    table = pr.evaluate(EVENTS, "popular", split="last").table()
    assert table.filter(method="popular")["top10_ndcg"].item() == pytest.approx(expected)


def test_a_lead_between_near_twins_is_not_called_real():
    result = pr.evaluate(EVENTS, [pr.EASE(penalty=50.0), pr.EASE(penalty=51.0)], split="last")
    assert result.leads()["real"].to_list() == [False, True]
    assert "the lead is real" not in result.verdict


def test_the_interval_over_users_is_that_of_the_paired_t_test():
    first, second = np.random.default_rng(0).random((2, 25))
    samples = [[PairedSample(values, np.ones(25), np.arange(25), "users")] for values in (first, second)]
    assert paired_lead(*samples, 0.2)[1:] == pytest.approx(ttest_rel(first, second).confidence_interval())
    # The same users, met again in more splits, are no more evidence.
    assert paired_lead(samples[0] * 3, samples[1] * 3, 0.2) == pytest.approx(paired_lead(*samples, 0.2))


@pytest.mark.may_warn("are left out")
def test_repeats_count_as_hits_only_if_asked():
    shop = simulate_events(users=200, items=96, length=10, sequels=0.1, repeats=0.7).events
    fresh, again = (pr.evaluate(shop, split="user-time", include_rated=flag) for flag in (False, True))
    assert "were repeats" in fresh.protocol
    assert again.table()["users"][0] > fresh.table()["users"][0]
    assert again.table()["method"][0] == "sequence"


def test_slow_rivals_are_left_out_by_size_but_baselines_and_named_methods_never():
    protocol = Protocol(
        split="random", test=0.2, repeats=3, tune=False, k=5, top=10, goal="like", liked=None, seed=0
    )
    small, large = simulate_shop(100, 50, 1500), simulate_shop(20_000, 2000, 300_000)

    def names(evidence, given):
        entered = lineup(evidence, given, "personal", protocol)
        return [method.name for method in entered.contenders + entered.baselines], " ".join(entered.remarks)

    baselines = ["popular", "ease", "item-mean"]
    assert names(small, []) == (["ordinal-factors", "altsvm", "retargeted", "multirank", *baselines], "")
    chosen, remark = names(large, [])
    assert chosen == ["ordinal-factors", *baselines]
    assert "left out" in remark
    assert names(large, [pr.MultiRank()])[0] == ["multirank", *baselines]


def ndcg_of(result):
    return dict(result.table().select("method", "top10_ndcg").iter_rows())


@pytest.mark.may_warn("are left out")
def test_a_date_a_test_file_and_our_own_lists_from_a_file_all_give_one_figure(tmp_path):
    frame = EVENTS.table().drop("weight")
    day = frame["time"].sort()[len(frame) * 2 // 3].date()
    train, test = frame.filter(pl.col("time") < day), frame.filter(pl.col("time") >= day)
    # With the users' own items left in, and in any order of rows, as another program might write them.
    lists = (
        pr.Popular().fit(train).recommend(top=30, include_rated=True).sample(fraction=1, shuffle=True, seed=0)
    )
    lists.write_csv(tmp_path / "lists.csv")
    by_date = ndcg_of(pr.evaluate(frame, "popular", since=day, lists=tmp_path / "lists.csv"))
    assert by_date["lists"] == by_date["popular"] > 0
    assert ndcg_of(pr.evaluate(train, "popular", test_file=test, lists=lists.drop("score"))) == by_date
    with pytest.raises(pr.PrefrankError, match="same training rows"):
        pr.evaluate(frame, "popular", lists=lists)
    with pytest.raises(pr.PrefrankError, match="leaves nothing to judge"):
        pr.evaluate(frame, "popular", since="2099-01-01")
    with pytest.warns(pr.PrefrankWarning, match="see some of the future"):
        pr.evaluate(frame, "popular", test_file=test, include_rated=True)


def test_test_ratings_that_were_fitted_are_not_judged():
    frame = simulate_shop(100, 50, 1500).table()
    train, test = frame.gather_every(2), frame.gather_every(2, 1)
    clean = pr.evaluate(train, "item-mean", test_file=test).table()["tau"]
    with pytest.warns(pr.PrefrankWarning, match="already has 750 test ratings"):
        assert pr.evaluate(train, "item-mean", test_file=frame).table()["tau"].equals(clean)


def test_short_sessions_are_judged_by_their_last_events(cases):
    result = pr.evaluate(cases / "silent/short-sessions.csv", "popular")
    assert ("each user's last" in result.protocol, result.table()["left_out"][0]) == (True, 0)
    with pytest.raises(pr.PrefrankError, match='split="last"'):
        pr.evaluate(cases / "silent/short-sessions.csv", "popular", split="time")


def test_only_the_target_is_a_hit_and_frequent_stands_beside_repeats():
    steps = [(0, "purchase"), (1, "view"), (1, "purchase"), (2, "view")]
    rows = [(f"u{n}", f"i{n + item}", event, at) for n in range(40) for at, (item, event) in enumerate(steps)]
    frame = pl.DataFrame(rows, schema=["user", "item", "event", "time"], orient="row")
    assert ndcg_of(pr.evaluate(frame, "frequent"))["frequent"] == 1
    assert "frequent" in ndcg_of(pr.evaluate(frame, "popular", include_rated=True))
