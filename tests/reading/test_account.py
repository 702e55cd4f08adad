"""What the cells decide, and what is said about the rows and options that could mislead."""

import logging
from datetime import datetime

import polars as pl
import pytest

import prefrank as pr
from prefrank.reading import Reader
from prefrank.reading.builders.entries import study_entries
from prefrank.reading.builders.features import as_features
from prefrank.reading.builders.side_files import read_entries


def games(source, **options):
    return pr.read(source, **options).table().select("a", "b", "outcome", "weight").rows()


def test_the_account_has_a_line_in_words_and_the_unused_columns(file, caplog):
    with caplog.at_level(logging.INFO, "prefrank"):
        pr.read(file("home,away,result,referee/oak,elm,D,ann/oak,ash,H,bo"), unlisted="last")
    assert caplog.messages[1] == 'Line 3: "oak" beat "ash", at home. Not used: "referee".'
    assert "--unlisted has nothing to apply to" in caplog.messages[2]


def test_outcomes_say_what_the_words_mean(file):
    path = file("a,b,issue/x,y,V/x,z,d/y,z,N/z,x,?")
    expected = [("x", "y", 1, 1), ("x", "z", 0, 1), ("y", "z", 0.5, 1)]
    assert games(path, outcomes="V=a,D=b,N=tie,?=none") == expected
    assert games(path, outcomes={"V": "a", "D": "b", "N": "tie", "?": "none"}) == expected
    with pytest.raises(pr.PrefrankError, match="one of the meanings"):
        pr.read(path, outcomes="V=won")


def test_headers_in_another_language(file):
    assert games(file("Datum;Heim;Gast;Ergebnis/14.05.2025;x;y;2:1/15.05.2025;y;x;0:0")) == [
        ("x", "y", 1, 1),
        ("y", "x", 0.5, 1),
    ]
    assert games(file("pelaaja,vastustaja,winner/x,y,y/y,z,y/z,x,x")) == [
        ("x", "y", 0, 1),
        ("y", "z", 1, 1),
        ("z", "x", 0, 1),
    ]


def test_verdicts_in_words_and_margins(file):
    expected = [("x", "y", 1, 1), ("x", "z", 0, 1)]
    assert games(file("system_a,system_b,preference/x,y,A much better/x,z,Response B")) == expected
    assert games(file("home,away,diff/x,y,3/x,z,-1"), columns={"margin": "diff"}) == expected
    with pytest.raises(pr.PrefrankError, match='line 2: outcome "A is worse"'):
        pr.read(file("system_a,system_b,preference/x,y,A is worse/x,z,B"))


def test_a_third_player_is_not_dropped_to_make_two_sides(file):
    path = file("Player 1,Score 1,Player 2,Score 2,Player 3,Score 3/x,5,y,7,z,9/z,4,x,2,,")
    assert pr.read(path).table().sort("list", "place")["item"].to_list() == ["z", "y", "x", "z", "x"]
    assert pr.read(file("player1,player2,player3,winner/x,y,z,z/z,x,y,x")).kind == "choices"


def test_times_on_a_clock_are_offered_as_places_and_points_yield_to_places(file):
    path = file("Race,Runner,Zeit/a,x,59:58/a,y,1:00:03/b,x,58:01/b,y,57:59")
    with pytest.raises(pr.PrefrankError, match=r'-c place=Zeit\n.*"x" \(3598\) is ahead of "y" \(3603\)'):
        pr.read(path)
    assert repr(pr.read(file("race,driver,position,points/1,x,1,25/1,y,2,18"))) == "<1 ranking of 2 items>"


def test_each_order_of_a_pair_has_its_own_first_side(file):
    path = file("x,y,one,two/p,q,a,b")
    roles = {"a": "x", "b": "y", "outcome": ["one", "two"]}
    assert games(path, columns=roles) == [("p", "q", 1, 1), ("q", "p", 1, 1)]
    as_shown = games(file("x,y,one,two/p,q,A>B,B>A/p,r,B>A,A>B"), columns=roles)
    assert as_shown == [("p", "q", 1, 1), ("p", "r", 0, 1), ("q", "p", 0, 1), ("r", "p", 1, 1)]


def test_marks_are_added_up_and_never_in_part(file):
    roles = {"rating": ["q1", "q2"]}
    assert pr.read(file("judge,entry,q1,q2/u,x,1,2/u,y,4,4/u,z,,"), columns=roles).value.tolist() == [3, 8]
    with pytest.raises(pr.PrefrankError, match="line 3: a part of the rating is missing"):
        pr.read(file("judge,entry,q1,q2/u,x,1,2/u,y,4,"), columns=roles)


def test_marks_are_compared_within_a_criterion_of_any_name(file):
    marks = pr.read(file("judge,entry,Kriterium,score/u,x,taste,9/u,y,taste,8/u,x,look,2/u,y,look,3"))
    assert repr(marks) == "<4 marks of 2 items in 2 lists>"


def test_heats_with_other_entrants_are_not_merged(file):
    path = file("race,Lauf,athlete,place/a,1,p,1/a,1,q,2/a,2,r,1/a,2,s,2/b,1,p,2/b,1,r,1/b,2,q,1/b,2,s,2")
    assert repr(pr.read(path)) == "<4 rankings of 4 items>"


def test_places_that_conflict_get_the_right_item_and_not_duplicates(file):
    rows = [
        f"{race},{team},{team}{nth},{2 * (team == 'y') + nth}"
        for race in range(4)
        for team in "xy"
        for nth in (1, 2)
    ]
    with pytest.raises(pr.PrefrankError, match=r"(?s)^(?!.*--duplicates).*-c item=pilote -c place=place"):
        pr.read(file("race,team,pilote,place/" + "/".join(rows)))


def test_a_blank_type_of_event_is_a_bad_row(file):
    with pytest.raises(pr.PrefrankError, match=r"line 3: .*is empty.*-c event="):
        pr.read(file("user,item,event/u,x,dislike/u,y,/v,x,like"))


def test_undated_games_that_mirror_each_other_by_chance_all_count(file):
    assert repr(pr.read(file("team,opponent,result/x,y,W/y,x,L/x,z,W"))) == "<3 comparisons of 3 items>"


def test_a_missing_key_is_found_beyond_the_first_rows():
    rows = [
        (season, race, driver, driver + 1) for season in (1, 2) for race in range(250) for driver in range(10)
    ]
    assert (
        repr(pr.read(pl.DataFrame(rows, ["season", "round", "driver", "position"], orient="row")))
        == "<500 rankings of 10 items>"
    )


def test_games_in_the_logs_of_both_teams_count_once_at_their_venue(file):
    log = "Date,Venue,Team,Opponent,Result/2024-01-06,Away,x,y,W/2024-01-13,Home,x,y,W"
    log += "/2024-01-06,Home,y,x,L/2024-01-13,Away,y,x,L"
    assert games(file(log)) == [("x", "y", 1, 1), ("y", "x", 0, 1)]


def test_a_lone_column_of_dates_is_the_time_unless_it_belongs_to_the_item(file):
    def times(*days):
        rows = zip("uuuvvv", "xyzxyz", days, strict=True)
        return pr.read(file("user,item,when/" + "/".join(f"{u},{i},2024-01-0{d}" for u, i, d in rows))).time

    assert times(1, 2, 3, 4, 5, 6) is not None
    assert times(1, 2, 3, 1, 2, 3) is None


def test_a_mistyped_year_is_named(file):
    rows = [f"x,y,2024-03-{day}" for day in range(10, 25)]
    with pytest.warns(pr.PrefrankWarning, match="line 5: the time 2042-03-13 is years away"):
        pr.read(file("winner,loser,date/" + "/".join(rows).replace("2024-03-13", "2042-03-13")))


def test_a_date_cuts_in_the_zone_of_the_file():
    text = pl.DataFrame(
        {"winner": ["x", "y"], "loser": "z", "date": ["2024-03-01T20:30-05:00", "2024-03-02T09:00-05:00"]}
    )
    typed = text.with_columns(
        pl.col("date").str.to_datetime("%Y-%m-%dT%H:%M%:z").dt.convert_time_zone("America/New_York")
    )
    for source in (text, typed):
        assert pr.read(source, at="2024-03-01").table()["time"].to_list() == [datetime(2024, 3, 2, 1, 30)]
    assert len(pr.read(text, at="2024-03-02T13:00Z")) == 1


def test_guarded_names_are_read_back(file):
    assert games(file("a,b,winner/'@ann,'=1+1,'@ann/'tis,x,x")) == [
        ("'tis", "x", 0, 1),
        ("@ann", "=1+1", 1, 1),
    ]


def test_duplicates_settle_a_judges_verdicts_and_are_refused_for_games(file):
    path = file("judge,winner,loser/u,x,y/u,y,x/v,x,y")
    assert games(path, duplicates="last") == [("y", "x", 1, 1), ("x", "y", 1, 1)]
    assert [row[3] for row in games(path, duplicates="mean")] == [0.5, 0.5, 1]
    with pytest.raises(pr.PrefrankError, match="every row is another game"):
        pr.read(file("winner,loser/x,y"), duplicates="last")


def test_a_covariate_may_be_two_columns_or_the_length_of_two_texts(file):
    path = file("model_a,model_b,winner,response_a,response_b,age_a,age_b/x,y,a,abcdef,ab,3,5")
    assert pr.read(path, covariates=["length", "age"]).covariates.tolist() == [[0.5, -2]]
    path = file("chosen_model,rejected_model,chosen,rejected/x,y,a,abc")
    assert pr.read(path, columns={"winner": 1, "loser": 2}, covariates=["length"]).covariates.tolist() == [
        [-0.5]
    ]


def test_rows_without_a_result_or_after_a_date_are_fixtures(file):
    path = file("date,home,away,home_goals,away_goals/2024-01-06,x,y,2,1/2024-01-13,y,z,0,0/2024-01-20,z,x,,")
    played, (fixtures, own, *_) = Reader().with_unplayed(path)
    assert (played.score_a.tolist(), own["date"].to_list(), fixtures.time.tolist()) == (
        [2, 0],
        ["2024-01-20"],
        [19742],
    )
    assert Reader(at="2024-01-06").with_unplayed(path)[1][1]["home"].to_list() == ["y", "z"]


def test_side_files_skip_titles(cases, file):
    path = cases / "shapes/entries-with-title.csv"
    assert (
        read_entries(str(path)).to_list()
        == [entry.name for entry in study_entries(path)]
        == ["oak", "elm", "ash"]
    )
    known = pr.read(file("user,item/u,f01/u,f02")).items
    assert len(as_features(cases / "shapes/features-with-title.csv", "item", known).ids) == 60
    assert read_entries(file("sep=;/item;text/Red Oak;tall")).to_list() == ["Red Oak"]
