import re
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from prefrank.report import leaderboard, leaderboard_page
from prefrank.report.axis import Axis
from prefrank.report.pairs import calibration, leaders_grid, met_pairs, pair_rows

EXAMPLES = Path(__file__).parents[2] / "examples"


def words(board, **options):
    """The text that a reader sees."""
    main = leaderboard_page(board, **options).split("<main>")[1].split("</main>")[0]
    return " ".join(unescape(re.sub(r"<.*?>", " ", re.sub(r"</?bdi>", "", main))).split())


def fitted(*rows, method=None):
    frame = pl.DataFrame(rows, schema=["a", "b", "wins_a", "wins_b"], orient="row")
    return (method or pr.BradleyTerry()).fit(pr.read(frame))


def test_says_which_leaders_cannot_be_told_apart():
    close = fitted(("oak", "elm", 52, 48), ("oak", "ash", 90, 10), ("ash", "yew", 51, 49))
    assert "oak leads, but cannot yet be told apart from elm Against" in words(close)
    assert "cannot yet be told apart: ash and yew." in words(close)
    assert "oak is clearly first" in words(close, level=0.2)


def test_a_rival_far_down_the_table_is_named_if_its_interval_reaches_the_leader():
    board = fitted(("oak", "elm", 600, 400), ("oak", "new", 2, 1), method=pr.BradleyTerry(prior="none"))
    assert board.table()["item"].to_list() == ["oak", "elm", "new"]
    assert "told apart from new Against" in words(board)


def test_predicted_and_observed_rates_belong_to_the_favourite():
    board = fitted(("ash", "oak", 25, 75), ("ash", "elm", 30, 20))
    pairs = met_pairs(board)
    first = pair_rows(pairs)[0]
    assert (first["a"], first["b"], first["games"], first["observed"]) == ("oak", "ash", 100, 0.75)
    assert first["predicted"] == pytest.approx(board.probability("oak", "ash"), abs=0.005)
    oak, ash, _ = leaders_grid(board, board.table(), pairs)
    assert ash["cells"][0]["observed"] == 0.25
    assert oak["cells"][2] == {"predicted": board.probability("oak", "elm"), "observed": None, "games": 0}


def test_calibration_weighs_pairs_by_their_games():
    pairs = pl.DataFrame({"games": [1.0, 3, 2], "predicted": [0.51, 0.53, 1], "observed": [0.0, 1, 1]})
    low, high = calibration(pairs)
    assert (low["band"], low["games"], low["observed"], high["band"]) == ("50–55%", 4, 0.75, "95–100%")
    assert low["predicted"] == pytest.approx(0.525)


def test_effects_are_put_in_words():
    board = fitted(("oak", "elm", 75, 25), ("elm", "oak", 75, 25), method=pr.BradleyTerry(prior="none"))
    assert re.search(r"The first side wins 75\.0% of the time.* Method .* advantage 1\.099", words(board))


@pytest.mark.may_warn("never meet")
def test_groups_get_a_warning_and_no_chances_across_them(cases):
    board = pr.BradleyTerry().fit(pr.read(cases / "disconnected.csv"))
    text, group = words(board), board.table()["group"]
    assert all(warning in text for warning in board.warnings)
    assert "Group 2: quartz" in text
    for row, line in enumerate(leaders_grid(board, board.table(), met_pairs(board))):
        assert [cell is not None for cell in line["cells"]] == [
            g == group[row] and n != row for n, g in enumerate(group)
        ]


@pytest.mark.may_warn("Unranked")
def test_an_unranked_item_is_listed(cases):
    text = words(pr.BradleyTerry(ties="drop").fit(pr.read(cases / "ties.csv")))
    assert "dogwood unranked" in text
    assert not re.search(r"\b(None|nan)\b", text)


@pytest.mark.may_warn("go in circles")
def test_circles_and_their_absence():
    text = words(pr.LowRank().fit(pr.read(EXAMPLES / "duels.csv")))
    assert "Games of the least seen pair Ember Thorn Tide" in text
    assert "no intervals" in text
    assert "Possible ranks" not in text
    assert "No circles found" in words(fitted(("oak", "elm", 6, 4), method=pr.LowRank()))


@pytest.mark.parametrize("scale", ["logit", "elo", "share"])
@pytest.mark.parametrize("method", ["BradleyTerry", "Borda", "PlackettLuce", "OneBit"])
@pytest.mark.may_warn("errors rest on only")
def test_level_items_from_rankings_with_numbers_for_names(method, scale):
    lists = pl.DataFrame({"list": [1, 1, 2, 2], "item": [7, 8, 7, 8], "place": [1, 2, 2, 1]})
    assert "7 v 8 2 50.0% 50.0%" in words(getattr(pr, method)().fit(pr.read(lists)), scale=scale).replace(
        "8 v 7", "7 v 8"
    )


def test_a_longer_board_says_that_it_is_cut(monkeypatch):
    monkeypatch.setattr(leaderboard, "MAX_ITEMS", 2)
    assert "lists the first 2 items" in words(fitted(("oak", "elm", 6, 4), ("elm", "ash", 6, 4)))


def test_one_huge_interval_does_not_squash_the_rest():
    scores, reach = np.arange(5.0), np.array([0.1, 0.1, 0.1, 0.1, 500])
    axis = Axis.around(scores, scores - reach, scores + reach)
    assert float(axis.place(4)) - float(axis.place(0)) > 70


def test_todays_scores_are_not_judged_on_old_games():
    league = pr.read(EXAMPLES / "league.csv")
    plain, faded = (words(pr.BradleyTerry(half_life=days).fit(league)) for days in (None, 200))
    assert ("Calibration" in plain, "predictions are for today" in plain) == (True, False)
    assert ("Calibration" in faded, "predictions are for today" in faded) == (False, True)
