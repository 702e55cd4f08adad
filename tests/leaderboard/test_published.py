"""The figures that R's BradleyTerry2 and PlackettLuce, LLMFAO and Chatbot Arena published."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import prefrank as pr

PLAIN = pr.BradleyTerry(prior="none", advantage=False)


def counts(*names):
    return dict(zip(("a", "b", "wins_a", "wins_b", "ties"), names, strict=False))


BASEBALL = counts("home.team", "away.team", "home.wins", "away.wins")


@pytest.mark.parametrize(
    ("name", "model", "columns", "method", "tolerance"),
    [
        ("baseball", "bt", BASEBALL, PLAIN, 1e-4),
        ("baseball", "bt_home", BASEBALL, pr.BradleyTerry(prior="none", advantage=True), 1e-4),
        ("citations", "bt", counts("journal1", "journal2", "win1", "win2"), PLAIN, 1e-4),
        (
            "pudding",
            "davidson",
            counts("i", "j", "w_ij", "w_ji", "t_ij"),
            replace(PLAIN, ties="davidson"),
            1e-3,
        ),
        (
            "nascar",
            "plackett",
            {"list": "race", "item": "driver", "place": "place"},
            pr.PlackettLuce(prior="none"),
            5e-3,
        ),
    ],
)
@pytest.mark.may_warn("Among the judges")
def test_textbook(data, name, model, columns, method, tolerance):
    frame = pl.read_csv(data / f"textbook/{name}.csv")
    frame = frame.filter(pl.col("driver_id") <= 83) if name == "nascar" else frame
    published = pl.read_csv(data / "textbook/published.csv").filter(dataset=name)
    published = published.filter(
        pl.col("model") == model if model == "bt" else pl.col("model").str.contains(model)
    )
    board = method.fit(pr.read(frame, columns=columns))
    found = {str(row[1]): row[2:4] for row in board.table(anchor=(published["term"][0], 0)).rows()}
    found |= {{"advantage": "at.home", "tie": "log_tie"}[row[0]]: row[1:3] for row in board.effects().rows()}
    for *_, term, estimate, se in published.rows():
        assert found[term][0] == pytest.approx(estimate, abs=tolerance)
        assert se is None or found[term][1] == pytest.approx(se, abs=tolerance)


@pytest.mark.may_warn("Among the judges")
def test_llmfao(data):
    votes = pr.read(data / "llmfao/crowd-comparisons.csv", columns={"a": "left", "b": "right"})
    published = pl.read_csv(data / "llmfao/published.csv").filter(algorithm="bradley_terry")
    both = PLAIN.fit(votes).table(scale="share").join(published, on="item")
    assert len(both) == 59
    assert (both["score"] - both["score_right"]).abs().max() < 1e-8


def test_arena(data):
    frame = pl.read_csv(data / "arena/pair_counts.csv").with_columns(
        ties=pl.col("ties") + pl.col("ties_bothbad")
    )
    votes = pr.read(frame.drop("ties_bothbad"))
    board = replace(PLAIN, intervals="robust").fit(votes)
    published = pl.read_csv(data / "arena/published.csv").rename({"model": "item"})
    both = board.table(scale="elo", anchor=("mixtral-8x7b-instruct-v0.1", 1114)).join(published, on="item")
    assert (both["score"] - both["rating"]).abs().mean() < 0.3
    ratio = (both["high"] - both["low"]) / (both["rating_q975"] - both["rating_q025"])
    assert 0.9 < ratio.median() < 1.1


@pytest.mark.parametrize("since", ["1800", "2018"])
@pytest.mark.may_warn("never meet")
def test_football(data, since):
    frame = pl.read_csv(data / "football/results.csv", infer_schema=False).filter(pl.col("date") >= since)
    board = pr.BradleyTerry().fit(pr.read(frame))
    assert {"Brazil", "Spain", "Argentina", "England"} <= set(board.table()["item"][:10])
    assert board.effects()["low"][0] > 0


@pytest.mark.may_warn("never meet", "no finite maximum", "errors rest on only", "Among the judges")
def test_preflib(data):
    for path in sorted((data / "preflib").iterdir()):
        for method in (pr.PlackettLuce(), pr.BradleyTerry()):
            board = method.fit(pr.read(path))
            assert np.isfinite(board.table()["se"].to_numpy()).all()
            assert not any("converge" in text for text in board.warnings)


CARS = [
    "price",
    "hev",
    "phev10",
    "phev20",
    "phev40",
    "bev75",
    "bev100",
    "bev150",
    "american",
    "japanese",
    "chinese",
]
CARS += ["skorean", "phevFastcharge", "bevFastcharge", "opCost", "accelTime"]


@pytest.mark.parametrize(
    ("name", "options", "log_likelihood", "estimates"),
    [
        (
            "yogurt.csv",
            {"covariates": ["price", "feat", "brand"]},
            -2656.888,
            {"price": -0.36656, "feat": 0.49144, "brand=hiland": -3.71548, "brand=yoplait": 0.73452},
        ),
        (
            "cars.csv.gz",
            {"covariates": CARS, "columns": {"weight": None}},
            -4616.952,
            {"price": -0.073878, "hev": 0.807 * 0.073878, "bev75": -16.046 * 0.073878},
        ),
        (
            "electricity.csv",
            {"covariates": ["pf", "cl", "loc", "wk", "tod", "seas"]},
            -4958.649,
            {"pf": -0.62523, "cl": -0.10830, "loc": 1.44224, "seas": -5.84003},
        ),
        (
            "best-worst-issues.csv",
            {},
            -10284.828,
            {"healthcare": 1.0632, "economy": 0.9045, "biasmedia": -1.2334},
        ),
    ],
)
def test_choices(data, name, options, log_likelihood, estimates):
    """The first two are from R's logitr, and the others from a separate fit of the same likelihood."""
    board = pr.PlackettLuce(prior="none", intervals="model").fit(pr.read(data / "surveys" / name, **options))
    found = dict(
        board.effects().select("name", "estimate").rows() + board.table().select("item", "score").rows()
    )
    assert board.log_likelihood == pytest.approx(log_likelihood, abs=1e-3)
    assert {term: found[term] for term in estimates} == pytest.approx(estimates, abs=1e-3)


def test_a_prior_on_the_brands_leaves_the_effect_of_price_and_its_worth_alone(data):
    choices = pr.read(data / "surveys/yogurt.csv", covariates=["price", "feat"])
    price, feature = pr.PlackettLuce().fit(choices).effects(price="price").iter_rows(named=True)
    assert (price["estimate"], feature["wtp"]) == pytest.approx((-0.36656, 0.49144 / 0.36656), rel=0.02)
