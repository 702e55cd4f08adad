"""Evaluating personal lists: splits in order of time, baselines, and whether a lead is real."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_rel

import prefrank as pr
from experiments.simulated.events import simulate_events
from experiments.simulated.shop import simulate_shop
from prefrank.evaluation.lineup import lineup
from prefrank.evaluation.paired import Sample, paired_lead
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
    samples = [[Sample(values, np.ones(25), np.arange(25), "users")] for values in (first, second)]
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
