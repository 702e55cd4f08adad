import csv
import errno
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import fastexcel
import polars as pl
import pytest

from prefrank.writing.files import whole_file

NAMES = ["=1+1", "@cmd", "-5", "007", "[bold]x[/bold]", "\x1b[31mred", "two\nlines"]
PREFRANK = [sys.executable, "-m", "prefrank"]


@pytest.fixture
def odd(run):
    with Path("odd.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("winner", "loser"), *pairwise(NAMES)])
    return "leaderboard odd.csv"


def test_every_file_format_holds_the_same_table(run, odd):
    readers = {
        "csv": lambda path: pl.read_csv(path),
        "tsv": lambda path: pl.read_csv(path, separator="\t"),
        "json": lambda path: pl.read_json(path)["items"][0].struct.unnest(),
        "parquet": pl.read_parquet,
        "xlsx": lambda path: fastexcel.read_excel(path).load_sheet(0).to_polars(),
    }
    scores = run(odd).table()["score"].to_list()
    for extension, read in readers.items():
        assert run(f"{odd} --verbatim -o out.{extension}").out == ""
        table = read(f"out.{extension}")
        assert table["item"].to_list() == NAMES
        assert table["score"].to_list() == pytest.approx(scores)


def test_formulas_are_guarded_with_a_note(run, odd):
    result = run(odd)
    assert result.table()["item"].to_list() == ["'=1+1", "'@cmd", *NAMES[2:]]
    assert "--verbatim" in result.err


def test_markup_and_control_characters_are_inert(run, odd):
    result = run(f"{odd} --format table")
    assert "\x1b" not in result.out + result.err
    assert "[bold]x[/bold]" in result.out
    assert len(result.out.splitlines()) == 1 + len(NAMES)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")

    def write():
        with whole_file(path) as draft:
            draft.write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(ValueError, match="No space left"):
        write()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


def long_output():
    Path("many.csv").write_text("user,item,rating\n" + "".join(f"u{n},i{n},{n % 5}\n" for n in range(3000)))
    command = [*PREFRANK, "recommend", "many.csv", "--method", "item-mean", "--top", "all"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline() == b"user,rank,item,score\n"
    return process


def test_a_closed_pipe_ends_quietly(run):
    with long_output() as process:
        process.stdout.close()
        assert all(line.startswith(b"note:") for line in process.stderr)
    assert process.returncode == 141


def test_ctrl_c_ends_quietly(run):
    with long_output() as process:
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    assert all(line.startswith(b"note:") for line in err.splitlines() if line)
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("line", "heavy"),
    [("--help", "numpy"), ("leaderboard league.csv", "numba"), ("leaderboard league.csv", "scipy.linalg")],
)
def test_heavy_modules_are_not_imported_without_need(run, line, heavy):
    command = [sys.executable, "-X", "importtime", *PREFRANK[1:], *line.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in imported
    assert heavy not in imported


@pytest.mark.parametrize(("width", "column"), [(80, " ranks "), (120, " worst_rank ")])
def test_a_leaderboard_and_its_notes_fit_the_terminal(run, monkeypatch, width, column):
    monkeypatch.setenv("COLUMNS", str(width))
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    shown = run("leaderboard league.csv")
    assert column in shown.out
    assert max(map(len, (shown.out + shown.err).splitlines())) <= width
