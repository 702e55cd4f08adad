"""The mixed logit, and what only it can answer."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import log_softmax, softmax

import prefrank as pr
from experiments.simulated.surveys import simulate_best_worst, simulate_conjoint
from prefrank.evidence import Ids
from prefrank.personal.choices import as_choices, coded_like
from prefrank.personal.methods.mixed_logit.picks import pick_blocks

ROLES = {role: role for role in ("user", "task", "chosen")}
BEST_WORST = simulate_best_worst(users=60, items=6, tasks=6)
ANSWERS = BEST_WORST.choices.table().drop("weight")
PRODUCTS = pl.DataFrame(
    {"product": ["x", "y", "z"], "size": ["big", "small", "big"], "price": [10.0, 10.0, 30.0]}
)


def conjoint(users=60):
    """Everybody likes a low price. The even users like what is big, and the odd ones what is small."""
    random, row = np.random.default_rng(0), np.arange(users * 8 * 3)
    is_big, price = random.random(len(row)) < 0.5, random.choice([10.0, 20, 30], len(row))
    utility = is_big * np.where(row // 24 % 2, -2, 2) - price / 10 + random.gumbel(size=len(row))
    chosen = np.eye(3, dtype=int)[utility.reshape(-1, 3).argmax(axis=1)].ravel()
    size = np.where(is_big, "big", "small")
    return pl.DataFrame({"user": row // 24, "task": row // 3, "chosen": chosen, "size": size, "price": price})


def read(frame, **roles):
    if "item" in frame.columns:
        roles["item"] = "item"
    return pr.read(frame, columns=ROLES | roles, covariates=[x for x in ("size", "price") if x in frame])


def fit(frame, threads=1, **roles):
    return pr.MixedLogit().fit(read(frame, **roles), threads=threads)


@cache
def of_products():
    return fit(conjoint())


@cache
def of_items():
    return fit(ANSWERS)


def literal_log_likelihood(frame, scores):
    total = 0.0
    for task in frame.partition_by("task"):
        utility = scores[task["item"].str.slice(1).cast(int).to_numpy() - 1]
        chosen = task["chosen"].to_numpy()
        total += log_softmax(utility, axis=0)[chosen == 1].sum(axis=0)
        total += log_softmax(-utility[chosen < 1], axis=0)[chosen[chosen < 1] == -1].sum(axis=0)
    return total


def test_the_slope_and_curvature_are_those_of_the_literal_likelihood():
    # The sets differ in size, and some have no worst.
    frame = ANSWERS.filter(user="r01").filter((pl.col("chosen") == 1) | (pl.int_range(pl.len()) % 3 > 0))
    choices = coded_like(read(frame), BEST_WORST.choices.items, ())
    (block,) = pick_blocks(choices, choices.weight, np.eye(6), 1)
    at, steps = np.random.default_rng(0).normal(size=(6, 1)), 1e-4 * np.eye(6)

    def slope(point):
        return (
            literal_log_likelihood(frame, point + steps) - literal_log_likelihood(frame, point - steps)
        ) / 2e-4

    found = block.slope_and_curvature(at[None])
    np.testing.assert_allclose(found[0][0], slope(at), atol=1e-6)
    bends = [(slope(at - step[:, None]) - slope(at + step[:, None])) / 2e-4 for step in steps]
    np.testing.assert_allclose(found[1][0], bends, atol=1e-5)


def test_a_users_weights_and_shares_are_those_of_the_exact_posterior():
    model, random = of_items(), np.random.default_rng(0)
    population = model.scorer.population
    scores = model.scorer.basis @ (
        population.mean[:, None] + population.root @ random.normal(size=(6, 100_000))
    )
    weight = softmax(literal_log_likelihood(ANSWERS.filter(user="r07"), scores))
    found, mean = model.utilities(["r07"]), scores @ weight
    np.testing.assert_allclose(found["estimate"], mean, atol=0.06)
    np.testing.assert_allclose(found["se"], np.sqrt(scores**2 @ weight - mean**2), rtol=0.1)
    shares = model.predict({"user": ["r07"] * 3, "item": ["i1", "i2", "i3"]})["share"]
    np.testing.assert_allclose(shares, softmax(scores[:3], axis=0) @ weight, atol=0.015)


@pytest.mark.parametrize("simulate", [simulate_conjoint, simulate_best_worst])
def test_intervals_cover_the_true_weights(simulate):
    choices, truth = simulate(users=150)
    found = pr.MixedLogit().fit(choices).utilities()
    assert found.columns == ["user", "term", "estimate", "se"]
    assert 0.91 < ((found["estimate"] - truth.ravel()).abs() < 1.96 * found["se"]).mean() < 0.98
    assert np.corrcoef(found["estimate"], truth.ravel())[0, 1] > 0.8


def test_units_baselines_row_order_and_threads_change_nothing():
    shuffled = conjoint().sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(fit(shuffled, threads=3).utilities(), of_products().utilities(), check_exact=True)
    recoded = [pl.col("price") * 1000 + 1e6, pl.col("size").replace("big", "vast")]
    shares = fit(shuffled.with_columns(recoded)).predict(PRODUCTS.with_columns(recoded))["share"]
    np.testing.assert_allclose(shares, of_products().predict(PRODUCTS)["share"], atol=0.003)


def test_the_populations_shares_are_the_mean_of_the_users():
    everybody = of_products().predict(PRODUCTS)
    assert everybody.columns == [*PRODUCTS.columns, "share"]
    each = of_products().predict(PRODUCTS.join(of_products().users.to_frame(), how="cross"))
    means = each.group_by("product").agg(pl.col("share").mean()).sort("product")
    np.testing.assert_allclose(everybody["share"], means["share"], atol=0.003)
    assert (
        each.filter(product="y", user=1)["share"].item()
        > 0.6
        > 0.3
        > each.filter(product="y", user=0)["share"].item()
    )


def test_a_twin_takes_most_from_its_twin_unless_tastes_are_pooled():
    twins = PRODUCTS[[0, 1, 0]]
    for model, least, most in (
        (of_products(), 0.38, 0.5),
        (pr.PlackettLuce().fit(read(conjoint())), 0.28, 0.37),
    ):
        assert least < model.predict(twins)["share"][1] < most


def test_tasks_are_line_ups_of_their_own_in_any_order():
    table = pl.concat([PRODUCTS.with_columns(task=1), PRODUCTS[:2].with_columns(task=2)])[[0, 3, 1, 4, 2]]
    for model in (of_products(), pr.PlackettLuce().fit(read(conjoint()))):
        found = model.predict(table)
        for task, alone in ((1, PRODUCTS), (2, PRODUCTS[:2])):
            np.testing.assert_allclose(found.filter(task=task)["share"], model.predict(alone)["share"])


def test_a_board_gives_the_shares_of_a_segment():
    frame = conjoint().with_columns(
        group=pl.when(pl.col("user") % 2 == 0).then(pl.lit("even")).otherwise(pl.lit("odd"))
    )
    board = pr.PlackettLuce().fit(pr.read(frame, columns=ROLES, covariates=["size", "price"], by="group"))
    small = [board.predict(PRODUCTS.with_columns(group=pl.lit(name)))["share"][1] for name in ("even", "odd")]
    assert small[0] < 0.2 < 0.8 < small[1]


def test_a_surveys_weights_move_the_shares_but_make_nobody_surer():
    weighted = fit(conjoint().with_columns(w=1 + 8 * (pl.col("user") % 2)), weight="w")
    assert weighted.predict(PRODUCTS)["share"][1] > 0.7
    same = fit(conjoint().with_columns(w=1000), weight="w")
    assert_frame_equal(same.utilities(), of_products().utilities())


def test_products_are_ranked_under_the_rules():
    lists = of_products().recommend([0, 1], candidates=PRODUCTS)
    assert lists.group_by("user", maintain_order=True).first()["item"].to_list() == ["x", "y"]
    assert of_products().recommend([1], candidates=PRODUCTS, filter={"size": "big"})["item"].to_list() == [
        "x",
        "z",
    ]
    assert of_products().recommend([1], top=1, candidates=PRODUCTS.drop("product"))["item"].item() == 2


def test_a_surveys_lists_hold_the_items_that_were_asked_about():
    lists, weights = of_items().recommend(top="all"), of_items().utilities()
    assert lists.sort("user", "item")["score"].to_list() == pytest.approx(weights["estimate"].to_list())
    chance = of_items().predict({"user": ["r07"] * 2, "item": ["i1", "i2"]})["share"][0]
    assert of_items().compare("i1", "i2", user="r07").probability == pytest.approx(chance, abs=0.005)


@pytest.mark.may_warn("already knows")
@pytest.mark.parametrize(("model", "frame"), [(of_items, ANSWERS), (of_products, conjoint())])
def test_newer_answers_place_users_as_the_fit_did(model, frame, tmp_path):
    pr.save(model(), tmp_path / "model")
    saved, user = pr.load(tmp_path / "model"), frame["user"][0]
    assert_frame_equal(saved.utilities(), model().utilities(), check_exact=True)
    own = frame.filter(user=user)
    is_early = pl.col("task") < own["task"].min() + 3
    later = saved.for_new_users(read(own.filter(is_early))).updated(read(own.filter(~is_early)))
    assert_frame_equal(later.utilities(), saved.utilities([user]), abs_tol=0.02)
    again = saved.updated(read(own))
    assert (again.utilities([user])["se"] < saved.utilities([user])["se"]).all()
    assert_frame_equal(again.utilities(saved.users[1:]), saved.utilities(saved.users[1:]))


def test_newer_answers_are_coded_by_the_fitted_levels():
    rows = [("small", 1), ("tiny", 0), ("small", 1), ("big", 0)]
    frame = pl.DataFrame(rows, ["size", "chosen"], orient="row").with_columns(
        user=99, task=pl.int_range(4) // 2, price=10.0
    )
    with pytest.warns(pr.PrefrankWarning, match='1 level of size.*"tiny"'):
        found = of_products().for_new_users(read(frame)).utilities()
    assert_frame_equal(found, of_products().for_new_users(read(frame[2:])).utilities())
    assert found["estimate"][0] > 0.5


def test_a_blank_option_is_none_and_has_a_weight_of_its_own():
    offers = conjoint()
    declines = pl.col("task") % 4 == 0
    nothing = offers.select("user", "task").unique().with_columns(chosen=declines.cast(pl.Int64))
    frame = pl.concat([offers.with_columns(chosen=pl.col("chosen") * ~declines), nothing], how="diagonal")
    line_up, model = frame.drop("user").sort("task"), fit(frame)
    assert model.utilities([0])["term"].to_list() == ["size=small", "price", "none"]
    for fitted in (model, pr.PlackettLuce().fit(read(frame))):
        shares = fitted.predict(line_up).filter(pl.col("price").is_null())["share"]
        assert shares.mean() == pytest.approx(0.25, abs=0.02)
    placed = model.for_new_users(read(frame.filter(user=0).with_columns(user=99))).utilities()
    np.testing.assert_allclose(placed["estimate"], model.utilities([0])["estimate"], atol=0.02)
    with pytest.raises(pr.PrefrankError, match='had no "none" option'):
        of_products().predict(line_up)


def test_one_persons_answers_need_no_user():
    own = conjoint().filter(user=0).drop("user")
    assert of_products().for_new_users(own).utilities()["user"].to_list() == ["new"] * 2


def test_a_line_ups_items_are_found_by_their_names():
    table = pl.DataFrame({"product": ["x", "y"], "topic": ["i1", "i2"]})
    expected = of_items().predict({"item": ["i1", "i2"]})["share"]
    assert of_items().predict(table)["share"].equals(expected)
    twice = table.with_columns(other=pl.lit("i3"))
    assert of_items().predict(twice, columns={"item": "topic"})["share"].equals(expected)
    with pytest.raises(pr.PrefrankError, match="one column of the model's items"):
        of_items().predict(twice)
    with pytest.raises(pr.PrefrankError, match='no item "i9"'):
        of_items().predict({"topic": ["i1", "i9"]})


def test_a_column_that_may_number_the_line_ups_is_named():
    with pytest.warns(pr.PrefrankWarning, match='"obsID", which is not used'):
        of_items().predict({"obsID": [1, 1, 2, 2], "item": ["i1", "i2", "i3", "i4"]})


def test_a_report_ranks_products_and_claims_to_hide_nothing():
    page = pr.report.recommendations_page(
        of_products(), [0], candidates=PRODUCTS.with_columns(product="bike " + pl.col("product"))
    )
    assert "bike x" in page
    assert "leaves out" not in page


def test_a_users_questions_are_pairs_that_tell_something():
    questions = of_items().next_questions("r07", 3)
    assert questions.columns == ["a", "b", "gain"]
    assert (questions["gain"] > 0.01).all()


def test_a_segment_is_no_item_in_a_file_sorted_by_option():
    frame = conjoint(1000).with_columns(group=pl.format("group {}", pl.col("user") % 2))
    assert read(frame.sort(pl.int_range(pl.len()) % 3, "task")).item is None


def test_a_list_is_a_pick_of_each_item_over_those_below():
    lists = pr.read({"list": [1] * 4, "item": list("abcd"), "place": [1, 2, 2, 3]})
    tasks = as_choices(lists).table().sort("chosen", "item", descending=[True, False])
    assert sorted(tasks.group_by("task").agg(pl.col("item").str.join())["item"]) == ["abcd", "bd", "cd"]


def test_comparisons_bring_their_counts_and_covariates():
    random, count = np.random.default_rng(0), 2000
    a, x, user = random.integers(3, size=count), random.choice([-1.0, 1], count), np.arange(count) % 10
    outcome = random.random(count) < 1 / (1 + np.exp(-x * np.where(user < 5, 2, -2)))
    games = pr.Comparisons.from_codes(
        Ids.numbered(3, "i"),
        a,
        (a + 1) % 3,
        outcome,
        users=Ids.numbered(10, "u"),
        user=user,
        covariates={"x": x},
    )
    found = pr.MixedLogit().fit(games).utilities().filter(term="x")
    np.testing.assert_allclose(found["estimate"], [2] * 5 + [-2] * 5, atol=0.6)
    assert found["se"].max() < 0.3


def test_an_attribute_that_never_varies_within_a_task_is_named():
    with pytest.warns(pr.PrefrankWarning, match='cannot tell the weights of "price"'):
        assert fit(conjoint(10).with_columns(price=pl.col("task") / 7)).utilities()["se"].is_finite().all()


@pytest.mark.parametrize(
    ("ask", "error"),
    [
        (lambda: of_products().recommend(), "Give a table of products"),
        (lambda: of_products().compare("x", "y", user=0), "Give a table of products"),
        (lambda: of_products().utilities(["ghost"]), 'no user "ghost"'),
        (lambda: of_products().predict(PRODUCTS.with_columns(user=777)), 'no user "?777'),
        (lambda: of_products().predict(PRODUCTS.with_columns(size=pl.lit("huge"))), 'no size "huge"'),
        (lambda: of_products().recommend(candidates=PRODUCTS.with_columns(product=1)), "share the name"),
        (lambda: of_products().predict(PRODUCTS.with_columns(user=pl.int_range(3))), "only one option"),
        (lambda: of_products().updated(read(ANSWERS)), "described as when fitted"),
        (lambda: pr.MixedLogit().fit(replace(read(ANSWERS), users=None, user=None)), "who made them"),
        (lambda: pr.MixedLogit().fit(simulate_best_worst(users=3, items=201).choices), "limit is 200"),
        (lambda: pr.ItemMean().fit([("u", "a", 1), ("u", "b", 2)]).utilities(), "has no utilities"),
    ],
)
def test_what_cannot_be_answered_is_refused(ask, error):
    with pytest.raises(pr.PrefrankError, match=error):
        ask()


@pytest.mark.may_warn("few tasks")
def test_evaluate_holds_out_tasks_beside_the_pooled_model_and_counts():
    table = pr.evaluate(read(conjoint()), repeats=1).table()
    assert table["method"].to_list() == ["mixed-logit", "counts", "plackett-luce"]
    assert table["tasks"].to_list() == [120] * 3
    nameless = pr.evaluate(replace(read(ANSWERS), users=None, user=None), repeats=1).table()
    assert set(nameless["method"]) == {"plackett-luce", "counts"}


@pytest.mark.may_warn("few tasks")
def test_evaluate_judges_a_test_file_by_the_shares_that_predict_gives():
    is_held = (pl.col("task") % 8 == 0) | (pl.col("user") == 7)
    train, test = conjoint().filter(~is_held), conjoint().filter(is_held)
    row = pr.evaluate(read(train), test_file=read(test)).table().filter(method="plackett-luce")
    shares = pr.PlackettLuce().fit(read(train)).predict(test.drop("user"))
    assert row["log_loss"].item() == pytest.approx(-shares.filter(chosen=1)["share"].log().mean())
