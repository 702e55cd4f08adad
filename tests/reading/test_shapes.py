"""Spellings of results, filters, folders and counted lists, each against its plain table."""

import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy.sparse import coo_array

import prefrank as pr


def outcomes(source, **options):
    return pr.read(source, **options).table().sort("b")["outcome"].to_list()


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("home,away,result", ["2-1", "1 : 1", "0–3"]),
        ("home,away,result", ["1", "X", "2"]),
        ("player,opponent,result", ["win", "draw", "loss"]),
        ("team,opponent,W_L", ["W", "T", "L"]),
        ("home,away,winner", ["home win", "Draw", "away_win"]),
        ("home,away,Endstand", ["3-1 (1-0)", "0-0", "1-2 aet"]),
        ("generator_1,generator_2,preference", ["1.0", "0", "2.0"]),
        ("home,away,away_win", ["0", "0.5", "1"]),
    ],
)
def test_a_win_a_tie_and_a_loss_in_many_spellings(file, header, cells):
    assert outcomes(file(header + "".join(f"/x,y{at},{cell}" for at, cell in enumerate(cells)))) == [
        1,
        0.5,
        0,
    ]


def test_sides_that_the_user_swaps_keep_their_own_scores(file):
    assert outcomes(file("home,away,home_goals,away_goals/x,y,3,0"), columns={"a": "away", "b": "home"}) == [
        0
    ]


def test_counts_of_wins_follow_a_team_that_played_away(file):
    games = pr.read(file("team,opponent,team_wins,opponent_wins,venue/oak,elm,5,1,home/oak,ash,4,1,away"))
    assert games.table().filter(a="ash").select("outcome", "weight").rows() == [(0, 4), (1, 1)]


def test_both_verdicts_follow_a_side_that_played_away(file):
    path = file("a,b,one,two,venue/oak,elm,oak,oak,home/oak,ash,oak,oak,away")
    games = pr.read(path, columns={"outcome": ["one", "two"], "neutral": "venue"}).table()
    assert games.select("a", "outcome").rows() == [("ash", 0), ("elm", 0), ("oak", 1), ("oak", 1)]


def test_a_forecast_is_that_of_the_first_side_even_if_it_plays_away(file):
    board = pr.BradleyTerry(advantage=False).fit(file("winner,loser" + "/oak,ash" * 9 + "/ash,oak" * 2))
    home, away = board.predict(file("team,opponent,venue/oak,ash,home/oak,ash,away"))["win"]
    assert away == pytest.approx(home)
    assert home > 0.6


def test_a_winner_stands_whatever_the_scores(file):
    assert outcomes(file("winner,loser,winner_score,loser_score/x,y,15,16/x,z,9,9")) == [1, 1]


def test_a_blank_outcome_is_an_error_and_a_blank_score_is_a_game_to_come(file):
    assert outcomes(file("home,away,result/x,y,2-1/x,z,")) == [1]
    with pytest.raises(pr.PrefrankError, match="line 3: the outcome is empty"):
        pr.read(file("home,away,result/x,y,H/x,z,"))


def test_when_most_rows_are_bad_the_reading_is_blamed_and_skipping_is_not_offered(file):
    with pytest.raises(pr.PrefrankError, match=r"(?s)^(?!.*skip-bad-rows).*probably wrong: user=user"):
        pr.read(file("user,item,rating/u,x,good/u,y,fair/u,z,3"))


def test_an_unused_column_that_could_count_games_is_named(file):
    path = file("winner,loser,tally/x,y,90/y,x,10")
    with pytest.warns(pr.PrefrankWarning, match='"tally" is not used'):
        pr.read(path)
    assert repr(pr.read(path, columns={"weight": None})) == "<2 comparisons of 2 items>"


def test_standings_get_no_hint(file):
    with pytest.raises(pr.PrefrankError, match=r"^(?!.*--wide).*standings"):
        pr.read(file("Team,Pld,W,D,L,Pts/oak,3,3,0,0,9/elm,3,1,1,1,4"))


@pytest.mark.parametrize(
    "text",
    [
        "user,item/u,x/u,y",
        "u,x/u,y",
        "u,x,1700000000/u,y,1700000900",
        "user,item,/u,x,1700000000/u,y,1700000900",
    ],
)
def test_a_user_and_an_item_are_events_and_a_timestamp_is_no_rating(file, text):
    events = pr.read(file(text))
    assert (events.kind, events.table()["item"].to_list()) == ("events", ["x", "y"])
    assert ("time" in events.table().columns) == ("17000" in text)


def test_an_unknown_column_of_marks_is_not_dropped_to_make_events(file):
    path = file("user,item,Bewertung/u,x,4/u,y,2")
    with pytest.raises(pr.PrefrankError, match=r"(?s)-c rating=Bewertung\n.*-c rating=\n"):
        pr.read(path)
    assert pr.read(path, columns={"rating": None}).kind == "events"


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Sat Mar 1 2025", datetime(2025, 3, 1)),
        ("Saturday, 1st March 2025", datetime(2025, 3, 1)),
        ("March 1, 2025 at 7:30 PM", datetime(2025, 3, 1, 19, 30)),
        ("Sat, 01 Mar 2025 19:30:00 +0530", datetime(2025, 3, 1, 14)),
        ("3/14/2025 7:30:00 pm EST", datetime(2025, 3, 15, 0, 30)),
        ("Fri 14/03/2025", datetime(2025, 3, 14)),
        ("14-Mar-66", datetime(1966, 3, 14)),
        ("63072000000", datetime(1972, 1, 1)),
    ],
)
def test_dates_as_people_and_programs_write_them(cell, moment):
    assert pr.read([{"winner": "x", "loser": "y", "date": cell}]).table()["time"].to_list() == [moment]


@pytest.mark.parametrize("cell", ["Sat Mar 1", "19:30", "Fri 01/02/2025"])
def test_a_date_that_is_incomplete_or_ambiguous_is_never_guessed(cell):
    with pytest.raises(pr.PrefrankError, match="date"):
        pr.read([{"winner": "x", "loser": "y", "date": cell}], columns={"time": "date"})


def test_only_whole_numbers_written_as_floats_are_merged(file):
    assert len(pr.read(file("winner,loser/3,4.0/4,3.0/007,7")).items) == 4
    assert pr.read(file("winner,loser/3.0,3.5/3.5,4.0")).items.values.to_list() == ["3.0", "3.5", "4.0"]
    assert pr.BradleyTerry().fit(file("winner,loser/3.0,4.0/4.0,3.0")).probability("3.0", 4) == 0.5


def test_na_is_doubted_among_names_and_not_among_codes(file):
    with pytest.warns(pr.PrefrankWarning, match='"NA" is read as a name'):
        pr.read(file("winner,loser/oak,NA/elm,oak"))
    assert len(pr.read(file("winner,loser/NO,NA/NL,NO")).items) == 3


def test_pandas_keeps_its_types_without_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None; import pandas as pd, prefrank as pr\n"
        "frame = pd.DataFrame({'user': ['a', 'a'], 'item': pd.array([7, 8], 'Int64'), 'rating': [1, 2]})\n"
        "print(pr.read(frame).table().rows())"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        == "[('a', 7, 1.0), ('a', 8, 2.0)]"
    )


def test_a_frame_in_a_half_hour_zone():
    when = pd.to_datetime(["2025-03-01 19:30+05:30"])
    table = pr.read(pd.DataFrame({"winner": ["x"], "loser": ["y"], "date": when})).table()
    assert table["time"].to_list() == [datetime(2025, 3, 1, 14)]


def test_where_keeps_the_rows_that_meet_every_condition(file):
    path = file(
        "a,b,outcome,court,season/x,p,a,Clay,2023/x,q,b,Grass,2023.0/x,r,tie,Hard,2024/x,x,junk,Sand,2020"
    )
    assert outcomes(path, where=["court=Clay", "court=Hard"]) == [1, 0.5]
    assert (
        outcomes(path, where=["season=2023", "Court!=Clay"])
        == outcomes(path, where={"court": "Grass"})
        == [0]
    )
    with pytest.raises(pr.PrefrankError, match=r'No row .* "clay".* "Clay"'):
        pr.read(path, where="court=clay")


def test_a_folder_is_its_files_whatever_their_formats_and_column_orders(tmp_path):
    (tmp_path / "2023.csv").write_text("winner,loser\n1,2\n")
    pl.DataFrame({"loser": [1], "winner": [3]}).write_parquet(tmp_path / "2024.parquet")
    (tmp_path / "README.txt").write_text("Results by season")
    assert pr.read(tmp_path).table().select("a", "b").rows() == [("1", "2"), ("3", "1")]
    (tmp_path / "2025.csv").write_text("winner,loser\n1,2\n2,2\n")
    with pytest.raises(pr.PrefrankError, match=r"2025\.csv line 3"):
        pr.read(tmp_path)
    (tmp_path / "2025.csv").write_text("user,item,rating\n1,2,3\n")
    with pytest.raises(pr.PrefrankError, match="one form"):
        pr.read(tmp_path)


def test_the_numbered_ballots_of_two_files_stay_apart(tmp_path):
    for name, order in (("north.csv", "oak,elm,ash"), ("south.csv", "elm,oak,ash")):
        (tmp_path / name).write_text(f"first,second,third\n{order}\n")
    assert repr(pr.read(tmp_path)) == "<2 rankings of 3 items>"


@pytest.mark.may_warn("counts as often as")
@pytest.mark.parametrize(
    "method",
    [pr.PlackettLuce(), pr.PlackettLuce(intervals="robust"), pr.BradleyTerry(), pr.Borda(), pr.Constrained()],
)
def test_a_counted_list_is_that_many_lists(method):
    ballots = [("xyz", 7), ("yzx", 4), ("zx", 5), ("yx", 1)]

    def rows(copy, order):
        return [{"list": f"{order}{copy}", "item": item, "place": at + 1} for at, item in enumerate(order)]

    counted = [row | {"count": count} for order, count in ballots for row in rows(0, order)]
    repeated = [row for order, count in ballots for copy in range(count) for row in rows(copy, order)]
    first, second = (
        method.fit(pr.read(each, unlisted="absent")).table()["score", "low", "games"].to_numpy()
        for each in (counted, repeated)
    )
    assert first == pytest.approx(second, nan_ok=True)


def test_a_weight_that_differs_within_a_list_is_not_a_count(file):
    with pytest.warns(pr.PrefrankWarning, match="not one number"):
        assert repr(pr.read(file("race,horse,place,weight/1,x,1,57/1,y,2,54"))) == "<1 ranking of 2 items>"


def test_those_who_did_not_finish_tie_for_last_and_those_who_did_not_start_are_left_out(file):
    table = pr.read(file("race,driver,pos/1,p,1st/1,q,T2/1,r,DNF/1,s,DQ/1,t,DNS")).table()
    assert table.select("item", "place").rows() == [("p", 1), ("q", 2), ("r", 3), ("s", 3)]


@pytest.mark.may_warn("name the same items")
def test_a_matrix_from_numpy_scipy_and_pandas():
    wins = np.array([[0, 3, 1], [1, 0, 2], [0, 1, 0]])
    expected = [("0", "1", 3), ("0", "2", 1), ("1", "0", 1), ("1", "2", 2), ("2", "1", 1)]
    for source in (
        wins,
        coo_array(wins),
        coo_array(wins).tocsr().todense(),
        np.matrix(wins),
        pd.DataFrame(wins),
    ):
        assert pr.read(source, matrix=True).table().select("a", "b", "weight").rows() == expected
    assert len(pr.read(np.matrix(wins), wide=True)) == 9


def test_a_crosstable_counts_a_draw_and_a_mirrored_score_once(file):
    assert outcomes(file(",x,y/x,*,½/y,½,*"), matrix=True) == [0.5]
    assert outcomes(file(",x,y,z/x,,3-1,0-2/y,1-3,,/z,2-0,,"), matrix=True) == [1, 0]


def test_the_row_names_of_r_are_not_the_winners(file):
    assert pr.read(file('"winner" "loser"/"1" "x" "y"/"2" "y" "z"')).table()["a"].to_list() == ["x", "y"]


def test_a_hidden_sheet_is_not_preferred_to_a_visible_one(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "club.xlsx") as book:
        for winner in ("stale", "fresh"):
            sheet = book.add_worksheet(winner)
            sheet.write_row(0, 0, ["winner", "loser"])
            sheet.write_row(1, 0, [winner, "other"])
        sheet.activate()
        book.get_worksheet_by_name("stale").hide()
    assert pr.read(tmp_path / "club.xlsx").table()["a"].to_list() == ["fresh"]


@pytest.mark.parametrize(
    "header",
    [
        "winner1_name,winner2_name,loser1_name,loser2_name,x",
        "a1,a2,b1,b2,result",
        "team1_player1,team1_player2,team2_player1,team2_player2,result",
        "red_offense,red_defense,blue_offense,blue_defense,result",
    ],
)
def test_the_players_of_teams_are_recognised(file, header):
    games = pr.read(file(f"{header}/q,p,r,s,1/p,q,s,,1"))
    assert games.table().select("a", "b", "outcome").rows() == [("p + q", "r + s", 1), ("p + q", "s", 1)]


def test_a_team_column_counts_only_where_its_members_share_a_place(file):
    crews = pr.read(file("race,team,athlete,place/1,A,p,1/1,A,q,1/1,B,r,2/1,B,s,2"))
    assert crews.table()["item"].to_list() == ["p + q", "r + s"]
    assert len(pr.read(file("race,team,driver,place/1,A,p,1/1,A,q,3/1,B,r,2/1,B,s,4")).items) == 4
