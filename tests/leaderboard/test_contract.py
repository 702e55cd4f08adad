"""What every leaderboard method promises."""

import numpy as np
import pytest

import prefrank as pr
from prefrank.core.methods import METHODS, method_class
from prefrank.simulate.games import simulate_games

GAMES = simulate_games(np.linspace(-2, 2, 5), 1500, ties=0.2)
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
    apart = board.method.fit(pr.read(cases / "disconnected.csv"))
    assert any("never meet" in text for text in apart.warnings)
    with pytest.raises(pr.PrefrankError, match="never meet"):
        apart.probability("alder", "quartz")


def test_next_pairs_need_intervals(board):
    if board.table()["se"].has_nulls():
        with pytest.raises(pr.PrefrankError, match="bradley-terry"):
            board.next_pairs()
    else:
        assert board.next_pairs(10).select("a", "b").n_unique() == 10
