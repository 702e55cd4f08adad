"""What every leaderboard method promises."""

from dataclasses import replace

import numpy as np
import pytest

import prefrank as pr
from experiments.simulated.games import play, random_pairs
from prefrank.core.methods import METHODS, method_class
from prefrank.evidence import Ids

RANDOM = np.random.default_rng(0)
A, B = random_pairs(5, 1500, RANDOM)
GAMES = pr.Comparisons.from_codes(
    Ids.numbered(5, "item"), A, B, play(A - B, RANDOM, ties=0.2), time=np.arange(1500) // 5
)
COLUMNS = ["rank", "item", "score", "se", "low", "high", "best_rank", "worst_rank", "games", "group", "note"]


@pytest.fixture(
    scope="module", params=[name for name, entry in METHODS.items() if entry.family == "leaderboard"]
)
def board(request):
    return method_class(request.param)().fit(GAMES)


def test_the_table_is_centred_and_in_the_true_order(board):
    table = board.table()
    assert table.columns == COLUMNS
    assert table["item"].to_list() == ["item5", "item4", "item3", "item2", "item1"]
    assert table["score"].sum() == pytest.approx(0, abs=1e-9)
    assert board.probability("item5", "item1") == pytest.approx(1 - board.probability("item1", "item5"))
    assert board.probability("item5", "item1") > 0.5


@pytest.mark.parametrize(("scale", "value"), [("logit", -1), ("elo", 1500), ("share", 2)])
def test_an_anchor_holds_on_every_scale(board, scale, value):
    row = board.table(scale=scale, anchor=("item2", value)).row(3, named=True)
    assert row["score"] == value
    assert row["se"] in (0, None)


def test_threads_and_saving_change_nothing(board, tmp_path):
    pr.save(board.method.fit(GAMES, threads=2), tmp_path / "board.prefrank")
    assert pr.load(tmp_path / "board.prefrank").table().equals(board.table())


@pytest.mark.may_warn("never meet", "one-bit assumes")
def test_groups_that_never_meet_have_no_chance(board, cases):
    games = pr.read(cases / "disconnected.csv")
    apart = board.method.fit(replace(games, time=np.arange(len(games), dtype=float)))
    assert any("never meet" in text for text in apart.warnings)
    with pytest.raises(pr.PrefrankError, match="never meet"):
        apart.probability("alder", "quartz")


def test_next_pairs_need_intervals(board):
    if board.table()["se"].has_nulls():
        with pytest.raises(pr.PrefrankError, match="bradley-terry"):
            board.next_pairs()
    else:
        assert board.next_pairs(10).select("a", "b").n_unique() == 10


def test_forecasts_are_chances_that_favour_the_stronger_side(board):
    found = board.predict([{"a": "item5", "b": "item1"}, {"a": "item1", "b": "item5"}])
    win, tie, loss = found.select("win", "tie", "loss").to_numpy().T
    assert win + tie + loss == pytest.approx(1)
    assert min(win[0], loss[1]) > 0.6
    assert (tie > 0).all()
