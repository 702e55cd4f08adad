"""Features and proxies as the prior's mean."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit

import prefrank as pr
from experiments.coverage import covered
from experiments.simulated.games import simulate_games

pytestmark = pytest.mark.may_warn("no finite maximum")

RANDOM = np.random.default_rng(0)
SIZE, IS_TUNED = RANDOM.uniform(1, 70, 40), np.arange(40) % 2
TRUTH = 0.04 * SIZE + 0.8 * IS_TUNED + 0.2 * RANDOM.standard_normal(40)
VOTES = simulate_games(TRUTH, 500, seed=5)
FEATURES = pl.DataFrame(
    {"item": VOTES.items.values, "size": SIZE, "kind": np.where(IS_TUNED, "tuned", None).tolist()}
)


def squared_error(board):
    return np.mean((board.table().sort("item")["score"].to_numpy() - TRUTH + TRUTH.mean()) ** 2)


def test_features_have_weights_and_place_an_item_without_games(tmp_path):
    board = pr.BradleyTerry().fit(VOTES.subset((VOTES.a != 7) & (VOTES.b != 7)), item_features=FEATURES)
    effects = {name: ends for name, *ends in board.effects().select("name", "low", "high").rows()}
    assert 0.02 < effects["size"][0] < 0.04 < effects["size"][1]
    assert 0 < effects["kind=tuned"][0] < 0.8 < effects["kind=tuned"][1]
    assert "predicted" in board.table().filter(item="item08")["note"].item()
    assert covered(board, TRUTH).mean() > 0.9
    assert squared_error(board) < squared_error(pr.BradleyTerry().fit(VOTES)) / 2
    pr.save(board, tmp_path / "model")
    assert pr.load(tmp_path / "model").effects().equals(board.effects())


def test_integrating_the_weights_out_gives_the_joint_optimum():
    proxy = pr.Borda().fit(simulate_games(TRUTH, 3_000, seed=1))
    column = proxy.table().sort("item")["score"].to_numpy()
    column, sign = column / column.std(), 2 * VOTES.outcome - 1

    def loss(x):
        rest = x[:40] - x[40] * column - x[41]
        return rest @ rest / 0.5 + x[40] ** 2 / 2 - VOTES.weight @ log_expit(sign * (x[VOTES.a] - x[VOTES.b]))

    literal = minimize(loss, np.zeros(42), tol=1e-9).x[:40]
    found = pr.BradleyTerry(prior=0.5, advantage=False).fit(VOTES, proxy=proxy).table().sort("item")["score"]
    assert found.to_numpy() == pytest.approx(literal - literal.mean(), abs=1e-4)


def test_a_good_proxy_helps_and_a_poor_one_does_no_harm():
    alone = squared_error(pr.BradleyTerry().fit(VOTES))
    good, poor = (
        pr.BradleyTerry().fit(VOTES, proxy=simulate_games(scores, 20_000, advantage=1.5, seed=1))
        for scores in (2 * TRUTH, RANDOM.permutation(TRUTH))
    )
    assert squared_error(good) < alone / 4
    assert squared_error(poor) < 1.1 * alone
    assert good.proxy.slope == pytest.approx(0.5, abs=0.12)
    assert good.proxy.worth > 1_000 > 100 > poor.proxy.worth


def test_a_judge_can_be_the_proxy_and_whom_it_flatters_is_named():
    flattering = TRUTH + 3 * (np.arange(40) == TRUTH.argmin())
    people, machine = simulate_games(TRUTH, 3_000).table(), simulate_games(flattering, 20_000, seed=1).table()
    both = pl.concat(
        [people.with_columns(judge=pl.lit("people")), machine.with_columns(judge=pl.lit("machine"))]
    )
    board = pr.BradleyTerry().fit(both, proxy_judge="machine")
    apart = pr.BradleyTerry().fit(people, proxy=machine)
    assert board.table()["score", "se"].to_numpy() == pytest.approx(
        apart.table()["score", "se"].to_numpy(), abs=2e-3
    )
    assert board.proxy.flattered == (VOTES.items.values[int(TRUTH.argmin())],)


@pytest.mark.parametrize(
    ("method", "hints", "message"),
    [
        (pr.Borda(), {"item_features": FEATURES}, "cannot use features"),
        (pr.BradleyTerry(prior="none"), {"item_features": FEATURES}, "prior's mean"),
        (pr.BradleyTerry(), {"proxy": [("x", "y"), ("y", "x")]}, "same names in both"),
        (pr.BradleyTerry(), {"proxy_judge": "machine"}, "who judged"),
    ],
)
def test_hints_that_cannot_be_used_are_refused(method, hints, message):
    with pytest.raises(pr.PrefrankError, match=message):
        method.fit(VOTES, **hints)


@pytest.mark.parametrize("columns", [["mmlu"], ["score"], ["mmlu", "errors", "arc"]])
def test_a_table_of_benchmark_marks_is_a_proxy_whichever_way_its_columns_run(columns):
    noisy = TRUTH + 0.2 * np.random.default_rng(1).standard_normal((3, 40))
    marks = {"mmlu": 60 + 10 * noisy[0], "score": noisy[0], "errors": 9 - noisy[1], "arc": noisy[2] / 9}
    table = pl.DataFrame({"model": VOTES.items.values} | {name: marks[name] for name in columns})
    assert (
        squared_error(pr.BradleyTerry().fit(VOTES, proxy=table))
        < squared_error(pr.BradleyTerry().fit(VOTES)) / 2
    )
