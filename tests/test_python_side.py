"""What a Python user expects of a library: plain inputs, help, messages in Python's terms, and fork."""

import inspect
import io
import os
import re
import subprocess
import sys
from collections import namedtuple
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prefrank as pr
from experiments.simulated.games import simulate_games

PAIRS = [("oak", "elm"), ("oak", "elm"), ("elm", "oak"), ("elm", "ash"), ("ash", "oak")]
TEXT = "winner,loser\n" + "".join(f"{a},{b}\n" for a, b in PAIRS)
RECORDS = [{"winner": a, "loser": b} for a, b in PAIRS]
Game = namedtuple("Game", "loser winner")


@pytest.mark.parametrize(
    "make",
    [
        lambda: PAIRS,
        lambda: iter(PAIRS),
        lambda: RECORDS,
        lambda: [Game(b, a) for a, b in PAIRS],
        lambda: pd.DataFrame(RECORDS),
        lambda: pd.DataFrame(RECORDS).to_dict(),
        lambda: pl.DataFrame(RECORDS).to_dict(as_series=False),
        lambda: io.StringIO(TEXT),
        lambda: io.BytesIO(TEXT.encode("utf-16")),
    ],
)
def test_fit_takes_plain_python_objects_as_it_takes_a_path(make, tmp_path):
    (tmp_path / "games.csv").write_text(TEXT)
    assert pr.BradleyTerry().fit(make()).table().equals(pr.BradleyTerry().fit(tmp_path / "games.csv").table())


def test_rows_of_three_are_ratings_and_keep_their_types():
    ranker = pr.ItemMean().fit([(1, 10, 5), (1, 11, 2.5), (2, 11, 1), (2, 12, None)])
    assert ranker.recommend([2]).select("user", "item").rows() == [(2, 10)]


@pytest.mark.parametrize(
    ("source", "message"),
    [([], "empty"), ([("a", "b"), ("a",)], "Row 1"), (["a"], "Row 0"), ({"a": [1], "b": [1, 2]}, "length")],
)
def test_a_malformed_collection_names_its_fault(source, message):
    with pytest.raises(pr.PrefrankError, match=message):
        pr.read(source)


def public_callables():
    for thing in (*(getattr(pr, name) for name in pr.__all__), *map(vars(pr.report).get, pr.report.__all__)):
        if inspect.isfunction(thing) or hasattr(thing, "fit"):
            yield thing
        if hasattr(thing, "fit"):
            yield thing.fit
        elif thing in (pr.Ranker, pr.Leaderboard, pr.Evaluation):
            yield from (m for name, m in inspect.getmembers(thing, inspect.isfunction) if name[0] != "_")


@pytest.mark.parametrize("thing", list(dict.fromkeys(public_callables())))
def test_help_explains_every_parameter_and_the_result(thing):
    text, signature = inspect.getdoc(thing), inspect.signature(thing)
    names = [item.name for item in fields(thing)] if is_dataclass(thing) else signature.parameters
    assert [name for name in names if name != "self" and not re.search(rf"^ +\**{name}: ", text, re.M)] == []
    assert signature.return_annotation is None or "Return" in text


def test_the_version_and_the_reports_need_no_further_import():
    script = "import prefrank as pr; print(pr.__version__, pr.report.leaderboard_page.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        pr.__version__,
        "leaderboard_page",
    ]


def test_a_board_exposes_its_covariance_likelihood_and_convergence():
    games = simulate_games(np.linspace(-1, 1, 5), 400)
    board = pr.BradleyTerry(prior="none", advantage=False).fit(games)
    table, covariance = board.table(), board.covariance()
    assert np.sqrt(covariance.diagonal()) == pytest.approx(table["se"].to_numpy())
    gap = board.compare(table["item"][0], table["item"][1])
    assert covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1] == pytest.approx(gap.se**2)
    rows = games.table().rows()
    literal = -sum(
        n * np.log1p(np.exp(board.compare(*((b, a) if won else (a, b))).gap)) for a, b, won, n in rows
    )
    assert board.log_likelihood == pytest.approx(literal)
    assert board.converged is True
    assert pr.Borda().fit(games).log_likelihood < board.log_likelihood
    assert board.head_to_head()["games"].sum() == 400


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.parametrize(
    ("parent", "outcome"),
    [
        ("import prefrank as pr; pr.BradleyTerry", "works"),
        (f"import prefrank as pr; pr.BradleyTerry().fit({PAIRS})", "spawn"),
        ("import polars as pl; pl.DataFrame({'a': [2, 1], 'b': 1}).sort('b', 'a')", "spawn"),
    ],
)
def test_a_forked_child_works_or_names_the_remedy(parent, outcome):
    script = f"""{parent}
import os
if not os.fork():
    import prefrank as pr
    try:
        pr.BradleyTerry().fit({PAIRS}).table()
        print("works", flush=True)
    except pr.PrefrankError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()"""
    assert outcome in subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)


@pytest.mark.may_warn("Skipped 1 bad row")
@pytest.mark.parametrize("storage", ["string[python]", "string[pyarrow]", "large_string[pyarrow]", object])
def test_every_way_that_pandas_holds_text_gives_the_same_games(storage):
    pytest.importorskip("pyarrow")
    pairs = [("ash", "élan"), ("élan", "cy"), (None, "ash"), ("cy", "ash"), ("ash", "élan")]
    frame = pd.DataFrame(pairs, columns=["winner", "loser"]).astype(storage)
    in_pieces = pd.concat([frame[:1], frame[1:3], frame[3:]], ignore_index=True)
    assert pr.read(in_pieces, skip_bad_rows=True).table().equals(pr.read(pairs[:2] + pairs[3:]).table())
    with pytest.raises(pr.PrefrankError, match=r"row index 2: .* is empty"):
        pr.read(in_pieces)
    for empty in (frame[:0], frame[2:3]):
        with pytest.raises(pr.PrefrankError):
            pr.read(empty)
