"""A survey on the command line and behind the API."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from starlette.testclient import TestClient

import prefrank as pr
from prefrank.server.api.served import Served
from prefrank.server.api.service import service

NAMES = ["brand", "range", "frame", "price"]
OPTIONS = " ".join(f"--covariate {name}" for name in NAMES)
LINE_UP = pl.DataFrame(
    [("Town", "Arden", "city", "folding", 1400), ("Tour", "Brisk", "touring", "fixed", 2300)],
    ["product", *NAMES],
    orient="row",
)


@pytest.fixture(scope="module")
def bikes():
    return pr.read(Path(__file__).parents[2] / "examples" / "bikes.csv", covariates=NAMES)


@pytest.fixture(scope="module")
def model(bikes):
    return pr.MixedLogit().fit(bikes)


def test_the_commands_give_what_the_library_does(run, bikes, model):
    LINE_UP.write_csv("line-up.csv")
    pr.save(model, "own.prefrank")
    board = pr.PlackettLuce().fit(bikes)
    pr.save(board, "pooled.prefrank")
    for line, expected in {
        f"utilities bikes.csv {OPTIONS} --user r002": model.utilities(["r002"]),
        f"predict bikes.csv line-up.csv {OPTIONS}": model.predict(LINE_UP),
        "predict own.prefrank line-up.csv": model.predict(LINE_UP),
        "predict pooled.prefrank line-up.csv": board.predict(LINE_UP),
        f"predict bikes.csv line-up.csv {OPTIONS} --method plackett-luce": board.predict(LINE_UP),
        f"recommend bikes.csv {OPTIONS} --candidates line-up.csv": model.recommend(candidates=LINE_UP),
        "recommend own.prefrank --candidates line-up.csv --report page.html": model.recommend(
            candidates=LINE_UP
        ),
    }.items():
        assert_frame_equal(run(line).table(), expected, check_dtypes=False, abs_tol=1e-4)


def test_new_answers_are_read_with_the_fitted_attributes(run, model):
    pr.save(model, "own.prefrank")
    pl.read_csv("bikes.csv").filter(respondent="r002").with_columns(respondent=pl.lit("new")).write_csv(
        "new.csv"
    )
    expected = model.utilities(["r002"])["estimate"].to_list()
    assert run("fit own.prefrank --new new.csv -o more.prefrank").status == 0
    for line in ("utilities own.prefrank --new new.csv", "utilities more.prefrank --user new"):
        assert run(line).table()["estimate"].to_list() == pytest.approx(expected, abs=0.01)


def test_the_api_gives_shares_and_utilities(bikes, model):
    for served in (pr.PlackettLuce().fit(bikes), model):
        client = TestClient(service(Served(served), None, rate=0))
        shares = [row["share"] for row in client.post("/predict", json=LINE_UP.to_dicts()).json()["items"]]
        assert shares == pytest.approx(served.predict(LINE_UP)["share"].to_list())
    assert_frame_equal(
        pl.DataFrame(client.get("/utilities?user=r002").json()["items"]), model.utilities(["r002"])
    )
    assert client.get("/utilities?user=nobody").status_code == 404
    assert "table of products" in client.get("/recommend?user=r002").text
