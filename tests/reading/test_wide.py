import pandas as pd
import pytest

import prefrank as pr

MARKS = [("7", "elm", 4), ("7", "oak", 9), ("8", "elm", 5), ("8", "oak", 6)]


def marks(source, **columns):
    table = pr.read(source, wide=True, columns=columns).table()
    return [(str(user), item, rating) for user, item, rating in table.rows()]


@pytest.mark.parametrize(
    "text",
    [
        ",oak,elm/7,9,4/8,6,5",
        "id,user,oak,elm/1,7,9,4/2,8,6,5",
        "Timestamp,Name,oak,elm/2024-01-01 10:00,7,9,4/2024-01-01 10:01,8,6,5",
        "oak,elm,Judge/9,4,7/6,5,8",
    ],
)
def test_the_raters_are_found_among_other_columns(file, text):
    assert marks(file(text)) == MARKS


def test_an_index_of_numbers_names_the_raters_unless_a_column_does():
    frame = pd.DataFrame({"oak": [9, 6], "elm": [4, 5]}, index=[7, 8])
    assert marks(frame) == marks(frame.assign(judge=[7, 8]).set_axis([0, 5])) == MARKS


def test_a_first_column_of_marks_is_never_taken_for_the_raters(file):
    frame = pd.DataFrame({"oak": [9, 6], "elm": [4, 5]})
    for source in (file("oak,elm/9,4/6,5"), frame):
        with pytest.raises(pr.PrefrankError, match="-c user=oak, or -c user= if"):
            marks(source)
        assert [row[1:] for row in marks(source, user=None)] == [row[1:] for row in MARKS]


def test_items_may_be_called_as_headers_are(file):
    assert marks(file("who,Critic,Date/ann,9,4")) == [("ann", "Critic", 9), ("ann", "Date", 4)]
    with pytest.raises(pr.PrefrankError, match="-c user=Madrid"):
        marks(file("Madrid,Rome/9,4"))


def test_a_sheet_with_a_row_for_each_item(file):
    path = file("Entry,7,8/oak,9,6/elm,4,5")
    with pytest.raises(pr.PrefrankError, match="-c item=Entry"):
        marks(path)
    assert marks(path, item="Entry") == MARKS


def test_places_are_not_turned_round_in_silence(file):
    with pytest.warns(pr.PrefrankWarning, match="If 1 is the best"):
        marks(file("judge,oak,elm,ash/u,1,2,3/v,2,3,1"))


@pytest.mark.parametrize("text", ["/7", ",/,/7", "judge,id/ann,7"])
def test_a_sheet_without_marks_is_refused(file, text):
    with pytest.raises(pr.PrefrankError):
        marks(file(text))
