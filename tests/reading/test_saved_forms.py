"""A file as people save it gives the clean file's evidence."""

import csv
import gzip
import io
import json
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array

import prefrank as pr
from prefrank.reading.formats import delimited, sources

DAY, LATER = date(2024, 1, 2), date(2024, 3, 25)
SAMPLES = {
    "ratings": [
        ["user", "item", "rating"],
        ["007", "crème, brûlée", 4.5],
        ["007", "NA", 0.0],
        ["7", "NA", -1.25],
        ["zoë", "crème, brûlée", 3.0],
    ],
    "comparisons": [
        ["date", "home_team", "away_team", "home_score", "away_score"],
        [DAY, "Ynys Môn", "Curaçao", 2.5, 1],
        [DAY, "Curaçao", "Åland", 0, 0],
        [LATER, "Åland", "Ynys Môn", 1, 3],
    ],
    "rankings": [
        ["list", "item", "place"],
        ["r1", "café", 1],
        ["r1", "thé", 2.5],
        ["r1", "eau", 2.5],
        ["r2", "eau", 1],
        ["r2", "café", 2],
    ],
}
EXPECTED = {
    "ratings": [
        ("007", "NA", 0),
        ("007", "crème, brûlée", 4.5),
        ("7", "NA", -1.25),
        ("zoë", "crème, brûlée", 3),
    ],
    "comparisons": [
        ("Curaçao", "Åland", 0.5, DAY, 1),
        ("Ynys Môn", "Curaçao", 1, DAY, 1),
        ("Åland", "Ynys Môn", 0, LATER, 1),
    ],
    "rankings": [
        ("r1", "café", 1),
        ("r1", "eau", 2.5),
        ("r1", "thé", 2.5),
        ("r2", "café", 2),
        ("r2", "eau", 1),
    ],
}
pytestmark = pytest.mark.may_warn('"NA" is read as a name')
each_kind = pytest.mark.parametrize("kind", SAMPLES)


def found(source, **options):
    return pr.read(source, **options).table().with_columns(pl.col(pl.Datetime).dt.date()).rows()


def respelled(rows, kind, spell):
    return [[spell(cell) if isinstance(cell, kind) else cell for cell in row] for row in rows]


def text_of(rows, separator=",", end="\n"):
    if separator == "::":
        return "".join("::".join(map(str, row)) + end for row in rows)
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def workbook(rows):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
    return content.getvalue()


def parquet(rows):
    content = io.BytesIO()
    pl.DataFrame(records(rows)).write_parquet(content)
    return content.getvalue()


LAYOUTS = {
    "clean": lambda rows: rows,
    "title rows": lambda rows: [["Results, spring"], ["Exported by the club"], [], *rows],
    "blank rows": lambda rows: [*rows[:2], [], [""] * len(rows[0]), *rows[2:], [], []],
    "padded capitals": lambda rows: [[f" {name.upper()} " for name in rows[0]], *rows[1:]],
    "decimal commas": lambda rows: respelled(rows, float, lambda x: str(x).replace(".", ",")),
    **{
        spelling: lambda rows, spelling=spelling: respelled(rows, date, lambda day: day.strftime(spelling))
        for spelling in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT00:00:00Z")
    },
}
TEXT_FORMATS = {
    "csv": text_of,
    "tsv": lambda rows: text_of(rows, "\t"),
    "semicolons": lambda rows: text_of(rows, ";"),
    "colons": lambda rows: text_of(rows, "::"),
    "json": lambda rows: json.dumps(records(rows), default=str, ensure_ascii=False, indent=1),
    "jsonl": lambda rows: "\n".join(
        json.dumps(row, default=str, ensure_ascii=False) for row in records(rows)
    ),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "sample"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@each_kind
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_delimited_text_and_workbooks(saved, kind, layout):
    rows = LAYOUTS[layout](SAMPLES[kind])
    for content in (*(text_of(rows, separator) for separator in (",", ";", "\t", "|", "::")), workbook(rows)):
        assert found(saved(content)) == EXPECTED[kind]


@each_kind
@pytest.mark.parametrize("form", TEXT_FORMATS)
def test_encodings_line_ends_and_gzip(saved, kind, form):
    text = TEXT_FORMATS[form](SAMPLES[kind])
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for end in ("\n", "\r\n", "\r"):
            assert found(saved(text.replace("\n", end).encode(encoding))) == EXPECTED[kind]
    assert found(saved(gzip.compress(text.encode()))) == EXPECTED[kind]


@each_kind
def test_parquet_and_data_frames(saved, kind):
    frame = pl.DataFrame(records(SAMPLES[kind]))
    for source in (saved(parquet(SAMPLES[kind])), frame, frame.lazy(), frame.to_pandas(), frame.to_arrow()):
        assert found(source) == EXPECTED[kind]


@each_kind
def test_the_size_of_a_block_changes_nothing(saved, kind, monkeypatch):
    rows = SAMPLES[kind]
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 64)
    noted = [[*rows[0], "remark"], *([*row, "two\nlines"] for row in rows[1:])]
    assert found(saved(text_of(rows))) == found(saved(text_of(noted))) == EXPECTED[kind]


def test_a_day_and_month_that_could_be_swapped_are_never_guessed(saved):
    path = saved("date,winner,loser\n01/02/2024,x,y\n03/04/2024,y,x\n")
    with pytest.warns(pr.PrefrankWarning, match=r"line 2.*day or the month first.*--dates"):
        assert pr.read(path).time is None
    with pytest.raises(pr.PrefrankError, match="--dates"):
        pr.read(path, columns={"time": "date"})
    assert found(path, dates="day-first")[0][3] == date(2024, 2, 1)
    assert found(path, dates="month-first")[0][3] == date(2024, 1, 2)


def test_a_comma_that_could_mark_thousands_is_never_guessed(saved):
    with pytest.raises(pr.PrefrankError, match="decimal mark or a thousands mark"):
        pr.read(saved('user,item,rating\nu,x,"1,234"\nu,y,900\n'))


def test_a_stray_comma_is_an_error_on_its_line(saved):
    with pytest.raises(pr.PrefrankError, match="line 3: the row has 4 cells"):
        pr.read(saved("user,item,rating\nu,x,1\nu,salt, pepper,2\nu,z,3\n"))


def test_a_wide_sheet_with_blanks(saved):
    rows = [["judge", "pie", "tart"], ["j1", 4, ""], ["j2", 0, 2.5]]
    expected = [("j1", "pie", 4), ("j2", "pie", 0), ("j2", "tart", 2.5)]
    frame = pd.DataFrame({"pie": [4, 0], "tart": [np.nan, 2.5]}, index=["j1", "j2"])
    assert found(saved(text_of(rows)), wide=True) == found(saved(workbook(rows)), wide=True) == expected
    assert found(frame, wide=True) == expected
    with pytest.raises(pr.PrefrankError, match="--wide"):
        pr.read(saved(text_of(rows)))


def test_a_stored_zero_of_a_sparse_matrix_is_a_rating():
    assert found(coo_array(([0.0, 5.0], ([0, 2], [1, 1])))) == [(0, 1, 0), (2, 1, 5)]


def test_preflib_counts_ties_and_partial_lists(saved):
    names = "".join(f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in enumerate("xyz", 1))
    assert found(saved(names + "2: 3,1\n1: {1,2},3\n")) == [
        *((voter, item, place) for voter in ("voter1", "voter2") for item, place in (("x", 2), ("z", 1))),
        *(("voter3", item, place) for item, place in (("x", 1), ("y", 1), ("z", 3))),
    ]


def test_input_past_a_limit_is_refused_with_the_limit(saved, monkeypatch):
    with pytest.raises(pr.PrefrankError, match="over the limit of"):
        pr.read(saved(f"user,item,rating\nu,{'x' * 200_000},1\n"))
    with pytest.raises(pr.PrefrankError, match="the limit is 1,000,000,000,000,000"):
        pr.read(saved("# NUMBER ALTERNATIVES: 2\n9999999999999999: 1,2\n"))
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(pr.PrefrankError, match="unpacks to more than 1 MiB"):
        pr.read(saved(gzip.compress(b"0" * 2**21)))


@settings(max_examples=150)
@given(
    st.sampled_from(sorted(SAMPLES)),
    st.sampled_from([*TEXT_FORMATS.values(), parquet]),
    st.integers(0, 10**6),
)
@pytest.mark.filterwarnings("ignore::prefrank.PrefrankWarning")
def test_damaged_files_end_in_evidence_or_one_of_our_errors(saved, kind, form, seed):
    rng, content = np.random.default_rng(seed), form(SAMPLES[kind])
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.integers(1, 5)):
        at = rng.integers(len(content) + 1)
        noise = [b"", b'"', b",", b"\n", b"\0", b"-", b"e999", b"{", rng.bytes(2)][rng.integers(9)]
        content[at : at + rng.choice([0, 1, 2, 9, 999])] = noise
    with suppress(pr.PrefrankError):
        assert len(pr.read(saved(bytes(content))).table())


@given(st.sampled_from([workbook, lambda rows: gzip.compress(text_of(rows).encode())]), st.integers(0, 10**6))
def test_damaged_archives_end_in_evidence_or_one_of_our_errors(saved, form, seed):
    rng, content = np.random.default_rng(seed), bytearray(form(SAMPLES["ratings"]))
    content[rng.integers(len(content))] ^= 1 << rng.integers(8)
    with suppress(pr.PrefrankError):
        assert found(saved(bytes(content))) == EXPECTED["ratings"]


@pytest.mark.parametrize("storage", ["python", "pyarrow"])
@pytest.mark.may_warn("Skipped")
def test_a_long_pandas_frame_of_few_names_gives_the_games_that_a_count_does(storage):
    rng = np.random.default_rng(0)
    games = pl.DataFrame(
        {
            "a": rng.choice(["oak", "ash", "élm"], 70_000),
            "b": rng.choice(["yew", "fir", "box"], 70_000),
            "winner": rng.choice(["a", "b", "tie"], 70_000),
        }
    )
    frame = games.to_pandas().astype(pd.StringDtype(storage))
    frame.loc[69_998, "a"] = None
    with pytest.raises(pr.PrefrankError, match="empty"):
        pr.read(frame)
    counted = (
        games.filter(pl.int_range(pl.len()) != 69_998)
        .group_by("a", "b", outcome=pl.col("winner").replace_strict({"a": 1.0, "b": 0.0, "tie": 0.5}))
        .len()
    )
    assert sorted(pr.read(frame, skip_bad_rows=True).table().rows()) == sorted(counted.rows())
