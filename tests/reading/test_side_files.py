import pytest

import prefrank as pr
from prefrank.reading.builders.side_files import read_candidates, read_labels


def test_labels_and_candidates(file):
    assert read_labels(file("1::Up, and Away::Drama/02::Down::War")).rows() == [
        ("1", "Up, and Away"),
        ("02", "Down"),
    ]
    assert read_candidates(file("Item/007/7")).rows() == [("007",), ("7",)]
    assert read_candidates(file("Wine/Beer/Cider"))["item"].to_list() == ["Wine", "Beer", "Cider"]


@pytest.mark.parametrize(
    "text",
    [
        "genre,title,movieId/War,Down,2",
        "id,title/2,Down",
        "product_id,price,product_name/2,9.99,Down",
        "item,year,film_title/2,1999,Down",
        "product_name,product_id/Down,2",
        "movie,shown as/2,Down",
    ],
)
def test_the_columns_of_labels(file, text):
    assert read_labels(file(text)).rows() == [("2", "Down")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("item,user/2,u", {"user": "u", "item": "2"}),
        ("userId,name,movieId/u,Ann,2", {"user": "u", "item": "2"}),
        ("title,movieId/Down,2", {"item": "2"}),
        ("id,title/2,Down", {"item": "2"}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_columns_of_candidates(file, text, expected):
    assert read_candidates(file(text)).to_dicts() == [expected]


def test_doubt_in_a_side_file_is_said(file):
    with pytest.warns(pr.PrefrankWarning, match='one list for everybody, without "account"'):
        assert read_candidates(file("account,item/u,2")).rows() == [("2",)]
    with pytest.raises(pr.PrefrankError, match="could be the item"):
        read_candidates(file("song,album/1,2"))
    with pytest.raises(pr.PrefrankError, match="no column of labels"):
        read_labels(file("item,year,genre/2,1999,War"))


@pytest.mark.may_warn("bad row")
def test_bad_rows_can_be_skipped(file):
    path = file("item,label/1,Up/,Lost/2,Down")
    with pytest.raises(pr.PrefrankError, match="line 3"):
        read_labels(path)
    assert read_labels(path, skip_bad_rows=True).rows() == [("1", "Up"), ("2", "Down")]
