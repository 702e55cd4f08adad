"""Each format is read as its specification says."""

import json
import logging
import uuid
from datetime import datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from scipy.sparse import bsr_array, coo_array

import prefrank as pr
from prefrank.reading.builders.entries import study_entries
from prefrank.reading.formats import records


def test_the_names_of_partitions_are_columns(tmp_path):
    for day, winner, loser in (("2024-01-05", "x", "y"), ("2024-02-06", "x", "y")):
        (folder := tmp_path / f"date={day}").mkdir()
        pl.DataFrame({"winner": [winner], "loser": [loser]}).write_parquet(folder / "part-0.parquet")
    assert pr.read(tmp_path).table()["time"].to_list() == [datetime(2024, 1, 5), datetime(2024, 2, 6)]


def test_uuids_are_ids(tmp_path):
    ids = [uuid.UUID(int=at) for at in (1, 2)]
    pq.write_table(
        pa.table({"user": ["u", "u"], "item": pa.array([x.bytes for x in ids], pa.uuid())}),
        tmp_path / "in.parquet",
    )
    assert pr.read(tmp_path / "in.parquet").table()["item"].to_list() == list(map(str, ids))


def test_sparse_entries_add_up_and_padding_is_no_rating():
    assert pr.read(coo_array(([1.0, 2.0, 4.0], ([0, 0, 0], [1, 1, 2])))).table().rows() == [
        (0, 1, 3),
        (0, 2, 4),
    ]
    assert pr.read(bsr_array(np.array([[5.0, 0], [0, 3]]), blocksize=(2, 2))).table().rows() == [
        (0, 0, 5),
        (1, 1, 3),
    ]


def test_chess_games_with_unknown_dates_and_no_players(tmp_path):
    games = [("2024.03.05", "1-0"), ("2024.??.??", "0-1"), ("19??.??.??", "1-0"), ("2024.04.01", "0-0")]
    text = "".join(
        f'[White "x"]\n[Black "y"]\n[Date "{day}"]\n[Result "{result}"]\n\n*\n\n' for day, result in games
    )
    (tmp_path / "in.pgn").write_text(text)
    with pytest.warns(pr.PrefrankWarning, match="line 15: .*no date"):
        table = pr.read(tmp_path / "in.pgn").table()
    assert table.select("outcome", "time", "weight").rows() == [
        (0, datetime(2024, 1, 1), 1),
        (1, datetime(2024, 1, 1), 1),
        (1, datetime(2024, 3, 5), 1),
    ]


@pytest.mark.parametrize(("result", "fault"), [(0, "open the workbook and save it"), ("#DIV/0!", "#DIV/0!")])
def test_a_formula_without_a_result_is_no_rating(tmp_path, result, fault):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([["user", "item", "rating"], ["u", "x", 3], ["u", "y", 4], ["u", "z"]]):
            sheet.write_row(line, 0, row)
        sheet.write_formula(3, 2, "=C2/0", value=result)
    with pytest.raises(pr.PrefrankError, match=f"row 4: .*{fault}"):
        pr.read(tmp_path / "in.xlsx")


def test_a_key_that_comes_late_is_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_RECORDS_IN_A_BLOCK", 2)
    rows = [{"winner": "x", "loser": "y"}] * 4 + [{"winner": "x", "loser": "y", "tie": True}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert pr.read(tmp_path / "in.jsonl").table().select("outcome", "weight").rows() == [(0.5, 1), (1, 4)]


def test_a_folder_counts_each_file_and_each_election_once(tmp_path, caplog):
    names = "".join(f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in enumerate("xyz", 1))
    files = {
        "1.soi": names + "2: 1,2\n1: 3\n",
        "1.toc": names + "2: 1,2,3\n1: 3,{1,2}\n",
        "info.txt": "Name: a vote",
    }
    for name, text in (files | {"copy.soi": files["1.soi"]}).items():
        (tmp_path / name).write_text(text)
    with caplog.at_level(logging.INFO, "prefrank"):
        assert repr(pr.read(tmp_path)) == "<3 rankings of 3 items>"
    assert all(f'"{name}"' in caplog.text for name in ("1.toc", "copy.soi", "info.txt"))


def test_word_documents_show_what_word_shows(cases):
    texts = {entry.name: entry.text for entry in study_entries(cases / "shapes/word")}
    assert texts == {
        "document2": "Hello",
        "hidden": "Essay.",
        "hyphen": "pages 3‑5",
        "strict": "Hello",
        "textbox": "Body.\n\nBOX",
    }
