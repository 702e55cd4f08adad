from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import kendalltau
from sklearn.metrics import accuracy_score, log_loss

import prefrank as pr
from prefrank.evaluation import game_holdout, trials
from prefrank.evaluation.lineup import grid_of
from prefrank.evaluation.splits import hold_out
from prefrank.evidence import Ids
from tests.oracles.completion_baselines import ratings_of, star_matrix

RATINGS = ratings_of(star_matrix(60, 40, seen=np.linspace(0.05, 1, 60)[:, None]))


def first_split(evidence):
    return hold_out(evidence, "random", 0.2, np.random.default_rng([0, 0]))


def rows_of(result):
    return {row["method"]: row for row in result.table().iter_rows(named=True)}


def simulated_games(count=3000):
    random = np.random.default_rng(0)
    a = random.integers(8, size=count)
    b = (a + random.integers(1, 8, count)) % 8
    return pr.Comparisons.from_codes(Ids.numbered(8, "i"), a, b, random.random(count) < expit((a - b) / 3))


@pytest.mark.may_warn("Too little links")
def test_held_out_order_is_measured_on_what_recommend_returns():
    method = pr.MultiRank(min_overlap=12)
    row = rows_of(pr.evaluate(RATINGS, method, repeats=1))["multirank"]
    train, test = first_split(RATINGS)
    held = test.subset(np.diff(train.starts)[test.user] > 0).table()
    ranked = method.fit(train).recommend(top="all", candidates=held).join(held, on=["user", "item"])
    users = [rows for rows in ranked.partition_by("user") if rows["rating"].n_unique() > 1]
    assert row["tau"] == pytest.approx(np.mean([kendalltau(u["rating"], -u["rank"])[0] for u in users]))
    assert (row["users"], row["left_out"]) == (len(users), 60 - len(users))
    assert row["tau_sd"] is None


@pytest.mark.may_warn("Too little links")
def test_top_lists_are_measured_on_what_recommend_returns():
    row = rows_of(pr.evaluate(RATINGS, "retargeted", repeats=1, top=3, liked=4))["retargeted"]
    train, test = first_split(RATINGS)
    hits = test.subset((test.value >= 4) & (np.diff(train.starts)[test.user] > 0)).table()
    lists = pr.Retargeted().fit(train).recommend(hits["user"].unique(), top=3)
    found = (
        hits.join(lists, on=["user", "item"], how="left")
        .group_by("user")
        .agg(pl.col("rank").is_not_null().mean())
    )
    assert row["top3_recall"] == pytest.approx(found["rank"].mean())
    assert row["top3_coverage"] == lists["item"].n_unique() / 40


def test_the_default_factor_models_beat_the_item_mean_which_is_always_a_row():
    result = pr.evaluate(RATINGS)
    table = result.table()
    assert set(table["method"]) == {"ordinal-factors", "altsvm", "retargeted", "multirank", "item-mean"}
    assert set(table["method"][:3]) == {"ordinal-factors", "altsvm", "retargeted"}
    assert table["tau"].is_sorted(descending=True)
    assert (table["tau_sd"] > 0).all()
    assert all(f"{table['tau'][0]:.4f} ±" in text for text in (repr(result), result._repr_html_()))


def test_a_leaderboards_metrics_match_scikit_learn():
    games = simulated_games()
    row = rows_of(pr.evaluate(games, "bradley-terry", repeats=1))["bradley-terry"]
    train, test = first_split(games)
    board = pr.BradleyTerry().fit(train)
    chance = np.array(
        [board.probability(a, b, advantage=True) for a, b in test.table().select("a", "b").rows()]
    )
    assert row["log_loss"] == pytest.approx(log_loss(test.outcome, chance, sample_weight=test.weight))
    assert row["accuracy"] == pytest.approx(
        accuracy_score(test.outcome, chance > 0.5, sample_weight=test.weight)
    )
    assert (row["games"], row["left_out"]) == (600, 0)


@pytest.mark.parametrize(
    ("evidence", "family", "methods"),
    [
        (simulated_games(), None, {"bradley-terry", "borda", "low-rank"}),
        (pr.Rankings(RATINGS), None, {"plackett-luce", "bradley-terry", "borda"}),
        (RATINGS, "leaderboard", {"bradley-terry", "borda"}),
    ],
    ids=["comparisons", "rankings", "ratings"],
)
def test_default_leaderboards_beat_a_coin(evidence, family, methods):
    table = pr.evaluate(evidence, family=family).table()
    assert set(table["method"]) == methods
    assert table["log_loss"].is_sorted()
    assert table["log_loss"].max() < np.log(2)


@pytest.mark.parametrize("aim", [10**6, 10])
def test_a_list_of_m_items_counts_as_m_minus_1_games(monkeypatch, aim):
    monkeypatch.setattr(game_holdout, "_PAIRS_AIMED_AT", aim)
    orders = ratings_of(np.array([[4.0, 3, 2, 1], [2, np.nan, 1, np.nan], [np.nan, 1, np.nan, np.nan]]))
    games = game_holdout.pairs_as_games(orders, np.random.default_rng(0))
    assert games.weight.sum() == pytest.approx(4)
    assert (games.outcome == (games.a < games.b)).all()


def test_personal_choices_are_shown_beside_a_pooled_leaderboard():
    rows = rows_of(pr.evaluate(pr.Rankings(RATINGS).as_comparisons(), "altsvm", repeats=1))
    assert set(rows) == {"altsvm", "item-mean", "bradley-terry"}
    assert rows["altsvm"]["accuracy"] - 0.1 > rows["bradley-terry"]["accuracy"] > 0.6


@pytest.mark.may_warn("A split judges few")
def test_a_user_with_several_lists_is_judged_on_whole_lists():
    twice = ratings_of(np.repeat(star_matrix(20, 12), 3, axis=0))
    rankings = pr.Rankings(
        twice, users=Ids.numbered(20, "v"), user=np.repeat(np.arange(20, dtype=np.int32), 3)
    )
    rows = rows_of(pr.evaluate(rankings, "altsvm", split="user", test=0.3, repeats=1))
    assert rows["altsvm"]["accuracy"] - 0.1 > rows["plackett-luce"]["accuracy"]


def test_tuning_never_sees_the_test_part():
    protocol = {
        "split": "random",
        "test": 0.2,
        "repeats": 1,
        "tune": True,
        "k": 5,
        "top": None,
        "goal": "like",
        "liked": None,
        "seed": 0,
    }
    judge = trials.make_holdout(
        RATINGS, 0, family="personal", protocol=trials.Protocol(**protocol), tuning=True
    )
    used = {*judge._train.table().rows(), *judge._test.table().rows()}
    assert len(judge._test)
    assert used <= set(first_split(RATINGS)[0].table().rows())


def test_tuning_finds_the_better_point_and_holds_given_settings():
    assert {point.neighbors for point in grid_of(pr.MultiRank(neighbors=4))} == {4}
    # Half of the items have so few of these noisy ratings that their lucky means fill the lists.
    random = np.random.default_rng(0)
    noisy = random.normal(size=200) + 3 * random.normal(size=(400, 200))
    ratings = ratings_of(np.where(random.random(noisy.shape) < np.tile([0.01, 0.1], 100), noisy, np.nan))
    plain, tuned = (
        rows_of(pr.evaluate(ratings, "item-mean", top=10, tune=tune))["item-mean"] for tune in (False, True)
    )
    assert plain["settings"] == ""
    assert tuned["settings"].startswith("damping=")
    assert tuned["top10_ndcg"] > 1.5 * plain["top10_ndcg"]


@pytest.mark.may_warn("A split judges few")
def test_a_method_that_refuses_the_evidence_does_not_sink_the_others():
    games = pr.Comparisons.from_codes(Ids.numbered(3, "i"), [0, 1], [1, 2], [1, 1], weight=[50, 50])
    with pytest.warns(pr.PrefrankWarning, match="bradley-terry could not be fitted"):
        table = pr.evaluate(games, [pr.BradleyTerry(prior="none"), "bradley-terry"]).table()
    assert table["accuracy"].to_list() == [1, None]


@pytest.mark.may_warn("have no goal")
def test_equal_ratings_can_be_judged_only_by_what_is_picked_up():
    clicks = replace(RATINGS, value=np.ones(len(RATINGS)))
    with pytest.raises(pr.PrefrankError, match='goal="next"'):
        pr.evaluate(clicks, "item-mean")
    result = pr.evaluate(clicks, "item-mean", goal="next")
    assert list(result.metrics) == ["top10_ndcg", "top10_recall", "top10_coverage"]
    assert 'no goal "next"' in result.warnings[-1]


@pytest.mark.parametrize(
    ("evidence", "options", "message"),
    [
        (RATINGS, {"test": 20}, "between 0 and 1"),
        (RATINGS, {"repeats": 0}, "repeats must be"),
        (RATINGS, {"split": "weekly"}, "random, user or time"),
        (RATINGS, {"methods": "multirnak"}, "Did you mean multirank"),
        (RATINGS, {"methods": [pr.ItemMean]}, "A method is a name"),
        (RATINGS, {"liked": 9}, "No held-out rating reaches 9"),
        (RATINGS, {"methods": "altsvm", "family": "leaderboard"}, "makes no leaderboard"),
        (ratings_of(np.array([[1.0, 2]])), {}, "too little evidence"),
        (ratings_of(np.array([[1.0]])), {"tune": True}, "too little evidence"),
        (simulated_games(), {"methods": "altsvm"}, 'columns={"user"'),
        (simulated_games(), {"split": "user"}, 'columns={"user"'),
        (simulated_games(), {"top": 5}, "apply to personal methods"),
    ],
)
def test_bad_requests_get_a_clear_error(evidence, options, message):
    with pytest.raises(pr.PrefrankError, match=message):
        pr.evaluate(evidence, **options)


def test_a_cluster_gives_the_local_figures():
    distributed = pytest.importorskip("distributed")
    options = {"methods": ["retargeted"], "tune": True, "repeats": 2}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
    ):
        remote = pr.evaluate(RATINGS, client=cluster.scheduler_address, **options).table()
    local = pr.evaluate(RATINGS, **options).table()
    assert_frame_equal(remote.drop("seconds"), local.drop("seconds"), check_exact=True)
