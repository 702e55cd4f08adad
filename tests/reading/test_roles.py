from datetime import datetime

import pandas as pd
import polars as pl
import pytest

import prefrank as pr


def games(source, **options):
    return pr.read(source, **options).table().select("a", "b", "outcome", "weight").rows()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("winner_name,loser_name/x,y/x,y", [("x", "y", 1, 2)]),
        ("winner,loser,weight/x,y,2.5/y,x,0", [("x", "y", 1, 2.5)]),
        (
            "left,right,winner/x,y,right/x,y,x/x,y,Draw",
            [("x", "y", 0, 1), ("x", "y", 0.5, 1), ("x", "y", 1, 1)],
        ),
        ("model_a,model_b,winner/x,y,tie (bothbad)/x,y,both_bad", [("x", "y", 0.5, 2)]),
        ("a,b,outcome/x,y,0.25/y,x,1", [("x", "y", 0.25, 1), ("y", "x", 1, 1)]),
        ("a,b,outcome/b,a,b/a,c,c/c,b,c", [("a", "c", 0, 1), ("b", "a", 1, 1), ("c", "b", 1, 1)]),
        ("HomeTeam,AwayTeam,FTR/x,y,A/y,x,D", [("x", "y", 0, 1), ("y", "x", 0.5, 1)]),
        ("visitor,home,result/x,y,A/y,x,H", [("x", "y", 1, 1), ("y", "x", 0, 1)]),
        ("White,Black,Result/x,y,0–1", [("x", "y", 0, 1)]),
        ("winner,loser,wins/x,y,3", [("x", "y", 1, 3)]),
        ("a,b,score_a,score_b/x,y,10,9", [("x", "y", 1, 1)]),
        ("a,b,wins_a,wins_b,ties,ties_bothbad/x,y,3,0,1,1", [("x", "y", 0.5, 2), ("x", "y", 1, 3)]),
    ],
)
@pytest.mark.may_warn("counts as often as")
def test_every_form_of_comparison(file, text, expected):
    assert games(file(text)) == expected


@pytest.mark.parametrize("outcome", ["2", "-1", "maybe", "z", "nan"])
def test_an_unknown_outcome_is_never_a_tie(file, outcome):
    with pytest.raises(pr.PrefrankError, match="line 3"):
        pr.read(file(f"a,b,outcome/x,y,a/x,y,{outcome}"))


@pytest.mark.parametrize(
    "text",
    [
        "userId,movieId,rating,timestamp/1,2,3,964982703",
        "Stars,Product,Reviewer/3,2,1",
        "1 2 3",
        "1::2::3::0",
    ],
)
def test_ordinary_headers_of_ratings_and_none(file, text):
    assert pr.read(file(text)).table().rows() == [("1", "2", 3)]


def test_doubt_shows_the_option_that_settles_it(file):
    path = file("user,item,stars,grade/u,x,1,2/u,y,3,1")
    with pytest.raises(pr.PrefrankError, match=r"(?s)could be rating.*-c rating=grade.*-c rating=stars"):
        pr.read(path)
    assert pr.read(path, columns={"rating": "GRADE"}).value.tolist() == [2, 1]
    assert pr.read(path, columns={"rating": 3}).value.tolist() == [1, 3]


def test_optional_roles_and_covariates(file):
    path = file("judge,a,b,outcome,neutral,prompt,length,count/j,x,y,a,TRUE,p,0.5,3")
    found = pr.read(path, columns={"cluster": "prompt", "weight": None}, covariates=["length"])
    expected = {"user": "j", "a": "x", "b": "y", "outcome": 1, "neutral": True, "cluster": 0}
    assert found.table().row(0, named=True) == expected | {"weight": 1, "length": 0.5}


def test_entrants_who_share_a_name_are_not_merged_in_silence(file):
    with pytest.warns(pr.PrefrankWarning, match='"Oak".*-c item=driver_id'):
        pr.read(file("race,place,driver_id,driver/1,1,7,Oak/1,2,8,Elm/2,1,9,Oak/2,2,8,Elm"))
    with pytest.warns(pr.PrefrankWarning, match='"Oak".*-c winner=winner_id -c loser=loser_id'):
        pr.read(file("winner_id,winner_name,loser_id,loser_name/7,Oak,8,Elm/8,Elm,9,Oak"))


@pytest.mark.parametrize("other", ["de l'orme-oak", "De l’Orme-Oak", "De  l'Orme-Oak", "De l'Orme–Oak\u200b"])
def test_names_that_look_alike_are_not_kept_apart_in_silence(file, other):
    with pytest.warns(pr.PrefrankWarning, match="De l'Orme-Oak.*spell them alike"):
        games = pr.read(file(f"winner,loser/De l'Orme-Oak,Elm/Elm,{other}"))
    assert len(games.items) == 3


@pytest.mark.filterwarnings("error")
def test_a_no_break_space_in_a_file_is_a_space(file):
    games = pr.read(file("winner,loser/Red Oak,Elm/Elm,Red\xa0Oak"))
    assert games.items.values.to_list() == ["Elm", "Red Oak"]


def test_ids_from_a_frame_keep_their_type():
    frame = pl.DataFrame(
        {"winner": [1, 2], "loser": [2, 10]}, schema=dict.fromkeys(["winner", "loser"], pl.UInt8)
    )
    assert pr.read(frame).table()["a"].dtype == pl.UInt8


@pytest.mark.may_warn("bad row")
def test_a_frame_with_late_numbers_and_gaps_among_its_names():
    names = pd.Series(["oak"] * 100 + [7, 8, None, None], dtype=object)
    frame = pd.DataFrame({"winner": names, "loser": "elm"})
    whole = pr.read(frame, skip_bad_rows=True).table()
    assert pr.read(frame.astype("string"), skip_bad_rows=True).table().equals(whole)
    assert whole["a"].to_list() == ["7", "8", "oak"]
    with pytest.raises(pr.PrefrankError, match="row index 102"):
        pr.read(frame)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("item_0,item_1,choice/x,y,1/y,x,0", "swap the sides"),
        ("judge,entry,order,total/j,x,1,5/j,y,2,7", "running order"),
        ("race,driver,position/1,x,1/1,y,0", "line 3: a place below 1"),
        ("ballot,candidate,rank,count/1,x,1,90/1,y,2,90", "Each list counts as often"),
        ("0,1,2/5,6,3/5,7,4", "If it is a header"),
        ("0,1,2/5,6,3/,,/5,7,4", "If it is a header"),
        ("# ALTERNATIVE NAME 1: x/# ALTERNATIVE NAME 2: y/# ALTERNATIVE NAME 3: z/1: 1,2", 'has "z"'),
    ],
)
def test_a_reading_that_may_not_be_meant_is_a_warning(file, text, warning):
    with pytest.warns(pr.PrefrankWarning, match=warning):
        pr.read(file(text), columns={"a": 1, "b": 2} if text.startswith("item_0") else None)


def test_an_unknown_spelling_of_many_outcomes_is_no_typo(file):
    with pytest.raises(pr.PrefrankError, match="would bias the scores"):
        pr.read(file("home,away,result/x,y,H" + "/x,y,Heim" * 4))


def test_the_numbers_that_pandas_gives_columns_are_no_rating(file):
    for source in (file("0,1,2/u,x,5"), pd.DataFrame([["u", "x", 5]])):
        assert pr.read(source).table().rows() == [("u", "x", 5)]


@pytest.mark.parametrize(
    ("cell", "dates", "hour"),
    [
        ("20210804", None, 0),
        ("4082021", "day-first", 0),
        ("08042021", "month-first", 0),
        ("2021080415", None, 15),
        ("202108041500", None, 15),
        ("20210804150000", None, 15),
        ("1628089200", None, 15),
        ("21-08-04", "year-first", 0),
    ],
)
def test_dates_in_few_characters(file, cell, dates, hour):
    path = file(f"winner,loser,date/x,y,{cell}")
    assert pr.read(path, dates=dates).table()["time"].to_list() == [datetime(2021, 8, 4, hour)]
    if dates:
        with pytest.raises(pr.PrefrankError, match=f"--dates {dates}"):
            pr.read(path, columns={"time": "date"})


def test_a_column_of_an_unusable_type_is_named():
    frame = pd.DataFrame({"winner": ["x"], "loser": ["y"], "date": [pd.Period("2020Q1")]})
    with pytest.warns(pr.PrefrankWarning, match='column "date" is not used'):
        pr.read(frame)
