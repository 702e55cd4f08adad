"""Decimal marks and thousands marks, wherever a file has numbers."""

import warnings

import polars as pl
import pytest

import prefrank as pr
from prefrank.evidence import Ids
from prefrank.reading.builders.features import as_features

EITHER = "decimal mark or a thousands mark"


def marks(*cells):
    return "judge;entry;score/" + "/".join(f"ann;e{at};{cell}" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (marks("2.400", "950"), {}),
        (marks(" 2.400", " 950"), {}),
        ("race;runner;place/1;oak;950/1;elm;1.200", {}),
        ("race;runner;place/1;oak;950/1;elm;1,200", {}),
        ("First choice;Second choice;Count/oak;elm;2.400/elm;oak;950", {}),
        ("a;b;wins_a;wins_b/oak;elm;2.400;950/elm;ash;1.800;300", {}),
        ("home;away;home_score;away_score/oak;elm;2,400;1,950/elm;ash;3;1/ash;oak;0;2", {}),
        (";oak;elm/oak;;2.400/elm;950;", {"matrix": True}),
        (";oak;elm/oak;;2,400/elm;950;", {"matrix": True}),
        ("task;price;chosen/1;2.400;0/1;950;1", {"covariates": ["price"]}),
        ("a;b;winner;fee_a;fee_b/oak;elm;a;1.200;5/elm;oak;b;950;7", {"covariates": ["fee"]}),
    ],
)
def test_a_mark_that_could_be_for_thousands_is_an_error(file, text, options):
    with pytest.raises(pr.PrefrankError, match=EITHER) as stop:
        pr.read(file(text), **options)
    assert "probably wrong" not in str(stop.value)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "56.789"], [1.234, 56.789]),
        (["4.000", "3.500"], [4, 3.5]),
        (["1.234", "950.0"], [1.234, 950]),
        (["1.234", "950", "0.25"], [1.234, 950, 0.25]),
        (["1.200.000", "950.000", "700"], [1_200_000, 950_000, 700]),
        (["1.234,5", "2.400"], [1234.5, 2400]),
    ],
)
def test_a_column_that_shows_its_marks_is_read(file, cells, values):
    with warnings.catch_warnings(action="error"):
        assert pr.read(file(marks(*cells))).value.tolist() == pytest.approx(values)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("task;price;chosen/1;2.400;0/1;2.000;1", {"covariates": ["price"]}),
        ("user;item;quantity/ann;oak;2.400/ann;elm;5/bo;oak;1.511", {}),
    ],
)
def test_decimals_that_look_like_thousands_get_a_warning(file, text, options):
    with pytest.warns(pr.PrefrankWarning, match='"2.400" is read as 2.4'):
        pr.read(file(text), **options)


def test_a_stray_point_does_not_turn_decimals_into_thousands(file):
    with pytest.raises(pr.PrefrankError, match=r'line 4: rating "1\.234\.567"'):
        pr.read(file(marks("0.5", "1.234", "1.234.567")))


def test_a_count_of_ballots_is_not_dropped_for_its_spelling(file):
    ballots = "First choice;Second choice;Count/oak;elm;{}/elm;oak;9/elm;ash;3"
    assert pr.read(file(ballots.format("2 400"))).counts.tolist() == [2400, 9, 3]
    with pytest.raises(pr.PrefrankError, match='line 2: weight "about 24"'):
        pr.read(file(ballots.format("about 24")))


def test_a_row_of_totals_below_ballots_gets_a_warning(file):
    with pytest.warns(pr.PrefrankWarning, match='"Total" is read as a name'):
        pr.read(file("First choice,Second choice,Count/oak,elm,24/elm,oak,9/Total,,33"))


def test_a_covariate_of_both_sides_may_have_decimal_commas(file):
    games = pr.read(file("a;b;winner;age_a;age_b/oak;elm;a;21,5;20/elm;oak;b;20;22,25"), covariates=["age"])
    assert sorted(games.covariates.ravel()) == [-2.25, 1.5]


def test_the_worst_option_may_have_a_typographic_minus(file):
    assert sorted(pr.read(file("task,item,chosen/1,oak,1/1,elm,0/1,ash,−1")).chosen) == [-1, 0, 1]


def test_times_may_mix_whole_seconds_and_fractions(file):
    rows = "/".join(f"1,r{at},1:{at:02}{'.5' * (at % 2)}" for at in range(40))
    assert len(pr.read(file(f"race,runner,time/{rows}"), columns={"place": "time"}).items) == 40


def test_gaps_beside_the_winners_time_are_an_error(file):
    with pytest.raises(pr.PrefrankError, match=r'line 3: "\+5.123" is a gap'):
        pr.read(file("race,driver,time/1,oak,1:31:44.742/1,elm,+5.123"), columns={"place": "time"})


def test_features_have_the_numbers_of_other_files(file):
    path = file("item;price;mass;lead;code/a;2.400;1.234,5;−0,5;007/b;950;2,125;1 200;8")
    with pytest.warns(pr.PrefrankWarning, match='price "2.400" is read as 2400'):
        cells = as_features(path, "item", Ids(pl.Series(["a", "b"]))).cells
    assert cells.rows() == [("2400", "1234.5", "-0.5", "007"), ("950", "2.125", "1200", "8")]
