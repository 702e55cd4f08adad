from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from experiments.simulated.games import simulate_games
from experiments.simulated.jury import simulate_jury
from prefrank.leaderboard.engines.static import intervals

GAMES = simulate_games(np.linspace(-1, 1, 30), 4000)
PLAIN = {"prior": "none", "advantage": False}


@pytest.mark.parametrize(
    ("case", "settings", "scores"),
    [
        ("two-items", {}, [0.458145, -0.458145]),
        ("undefeated", {"prior": 1}, [0.926664, 0.231536, -0.114751, -0.118406, -0.925043]),
        ("disconnected", {"prior": 1}, [0.449927, 0.448447, -0.114682, -0.335245, -0.448447]),
        ("chain", {"prior": 1}, [0.414720, 0.070234, 0.010031, -0.010031, -0.070234, -0.414720]),
        ("rare-item", {"intervals": "bootstrap", "rounds": 50}, [0.358502, -0.051231, -0.051231, -0.256040]),
        ("ties", {}, [0.388331, 0.038870, -0.116610, -0.310591]),
        ("ties", {"ties": "drop", "prior": 1000}, [0.630285, -0.151085, -0.479199, None]),
        ("first-side-wins", {"advantage": True}, [0.630285, -0.151085, -0.479199]),
        ("row-order", {}, [0.202733, -0.202733]),
    ],
)
@pytest.mark.may_warn("no finite maximum", "never meet", "Unranked", "no finite estimate")
def test_cases(cases, case, settings, scores):
    board = pr.BradleyTerry(**PLAIN | settings).fit(pr.read(cases / f"{case}.csv"))
    assert board.table()["score"].to_list() == pytest.approx(scores, abs=1e-5)
    assert any("no finite estimate" in text for text in board.warnings) == ("advantage" in settings)


@pytest.mark.parametrize(("case", "se"), [("two-items", 0.418330), ("rare-item", 1.072688)])
def test_standard_errors(cases, case, se):
    assert pr.BradleyTerry(**PLAIN).fit(pr.read(cases / f"{case}.csv")).table()["se"].max() == pytest.approx(
        se, abs=1e-5
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prior": "none"}, "summit.*trench"),
        ({"advantage": True}, "a winner and a loser"),
        ({"half_life": 9}, "time"),
    ],
)
def test_refusals(cases, settings, message):
    with pytest.raises(pr.PrefrankError, match=message):
        pr.BradleyTerry(**settings).fit(pr.read(cases / "undefeated.csv"))


@pytest.mark.may_warn("cannot be identified", "no finite estimate")
def test_effects_without_an_estimate_are_named_and_left_out():
    columns = {
        "size": GAMES.a**2.0 - GAMES.b**2.0,
        "leak": GAMES.outcome * (GAMES.a == 3),
        "fine": np.sin(GAMES.a * GAMES.b),
    }
    games = replace(GAMES, covariates=np.column_stack(list(columns.values())), covariate_names=tuple(columns))
    board = pr.BradleyTerry(ties="davidson").fit(games)
    assert board.effects()["name"].to_list() == ["advantage", "fine"]
    for words in ('"size" cannot be identified', '"leak" has no finite', "tie effect has no finite"):
        assert words in " ".join(board.warnings)


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_size_of_the_weights_moves_only_the_errors(factor):
    plain, scaled = (
        pr.BradleyTerry(prior="none").fit(GAMES.reweighted(GAMES.weight * each)).table()
        for each in (1, factor)
    )
    assert scaled["score"].to_numpy() == pytest.approx(plain["score"].to_numpy())
    assert scaled["se"].to_numpy() * factor**0.5 == pytest.approx(plain["se"].to_numpy())


@pytest.mark.may_warn("The half-life leaves")
def test_an_item_long_gone_is_marked_and_drawn_to_the_mean():
    games = replace(GAMES, time=np.where((GAMES.a == 29) | (GAMES.b == 29), 0.0, 1e6))
    board = pr.BradleyTerry(half_life=10).fit(games)
    gone = board.table().sort("item").row(29, named=True)
    assert (gone["note"], gone["score"]) == ("no recent games", pytest.approx(0, abs=1e-6))
    assert gone["se"] == pytest.approx(board.prior, rel=0.1)


@pytest.mark.parametrize("evidence", [GAMES, simulate_jury(np.linspace(-1, 1, 30), 200, 8)])
@pytest.mark.may_warn("intervals are approximate")
def test_approximate_intervals_are_near_the_exact_ones_and_say_so(evidence, monkeypatch):
    exact = pr.BradleyTerry().fit(evidence).table()
    monkeypatch.setattr(intervals, "MAX_EXACT_ITEMS", 10)
    board = pr.BradleyTerry().fit(evidence)
    assert "approximate" in board.warnings[0]
    assert board.table()["se"].to_numpy() == pytest.approx(exact["se"].to_numpy(), rel=0.15)
    for column in ("best_rank", "worst_rank"):
        assert (board.table()[column] - exact[column]).abs().mean() < 1.5


@pytest.mark.may_warn("never meet")
def test_next_pairs_join_groups_first_and_bring_in_new_items(cases):
    board = pr.BradleyTerry().fit(pr.read(cases / "disconnected.csv"))
    assert len(set(board.next_pairs(1).row(0)) & {"quartz", "slate"}) == 1
    assert "yew" in board.next_pairs(2, new_items=["yew"]).select("a", "b").to_numpy()
    leaders = pr.BradleyTerry().fit(GAMES).next_pairs(5, top=3)
    assert min(*leaders["a"], *leaders["b"]) > "item15"


@pytest.mark.may_warn("Unranked", "no finite maximum", "intervals are approximate")
def test_next_pairs_are_spread_over_a_large_board():
    pairs = pr.BradleyTerry().fit(simulate_games(np.zeros(30_000), 150_000)).next_pairs(150)
    assert pairs.select("a", "b").n_unique() == 150
    assert pl.concat([pairs["a"], pairs["b"]]).unique_counts().max() <= 2


@pytest.mark.may_warn("no finite maximum")
def test_control_characters_are_inert_at_the_prompt():
    board = pr.BradleyTerry().fit(pr.read(pl.DataFrame({"winner": ["x\x1b[2Jy"], "loser": ["z"]})))
    assert "\x1b" not in repr(board)
    assert r"x\x1b[2Jy" in repr(board)


def test_an_item_with_few_games_does_not_lead_by_luck():
    kept = (GAMES.a != 29) & (GAMES.b != 29)
    kept[np.flatnonzero((GAMES.a == 29) & (GAMES.outcome == 1))[-3:]] = True
    kept[np.flatnonzero((GAMES.a == 29) & (GAMES.outcome == 0))[-1]] = True
    plain, default = (pr.BradleyTerry(**each).fit(GAMES.subset(kept)).table() for each in (PLAIN, {}))
    assert plain["item"][0] == "item30"
    assert default["item"][0] != "item30"


@pytest.mark.may_warn("are approximate")
def test_a_long_chain_is_solved_exactly():
    names = np.random.default_rng(0).permutation(19_000)
    board = pr.BradleyTerry(prior="none").fit({"a": names[:-1], "b": names[1:], "wins_a": 2, "wins_b": 1})
    table = board.table()
    assert board.converged
    assert table["item"].to_list() == names.tolist()
    assert -np.diff(table["score"]) == pytest.approx(np.log(2), abs=1e-6)


@pytest.mark.parametrize("factor", [1, 1e20])
def test_starting_from_the_records_changes_no_score(factor, monkeypatch):
    games = GAMES.reweighted(GAMES.weight * factor)
    from_zero = pr.BradleyTerry(prior="none").fit(games).table()
    monkeypatch.setattr("prefrank.leaderboard.observations.games._MAX_ROWS_FITTED_FROM_ZERO", 0)
    assert pr.BradleyTerry(prior="none").fit(games).table()["score"].to_numpy() == pytest.approx(
        from_zero["score"], abs=1e-8
    )
