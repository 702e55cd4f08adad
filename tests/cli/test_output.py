import csv
import errno
import os
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl
import pytest

import prefrank as pr
from prefrank.writing.files import whole_file
from prefrank.writing.tables import Output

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


def test_headers_and_categories_are_guarded_like_any_text(tmp_path):
    table = pl.DataFrame({"=1+1": pl.Series(["@x"], dtype=pl.Categorical), "\x1b[31m": [1]})
    for extension in ("csv", "tsv", "xlsx", "table"):
        Output(tmp_path / f"out.{extension}", extension, verbatim=False).table([table, table])
    for name, separator in (("out.csv", ","), ("out.tsv", "\t")):
        lines = (tmp_path / name).read_text().splitlines()
        assert [line.split(separator)[0] for line in lines] == ["'=1+1", "'@x", "'@x"]
    assert fastexcel.read_excel(tmp_path / "out.xlsx").load_sheet(0).to_polars().columns[0] == "=1+1"
    assert "\x1b" not in (tmp_path / "out.table").read_text()


def test_text_that_does_not_fit_a_cell_is_named(tmp_path):
    with pytest.warns(pr.PrefrankWarning, match="32,767"):
        Output(tmp_path / "out.xlsx", "xlsx", verbatim=False).table([pl.DataFrame({"x": ["a" * 40_000]})])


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


FULL_DISK = """
import resource, sys
from prefrank.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as stop:
        assert stop.code == 2, line
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_disk_is_one_clear_error_for_every_output(run, tmp_path):
    options = [f"-o out.{extension}" for extension in ("csv", "json", "parquet", "xlsx")]
    lines = [f"leaderboard league.csv {option}" for option in (*options, "--report out.html")]
    lines += ["fit league.csv -o out.prefrank", "leaderboard league.csv"]
    (scratch := tmp_path / "scratch").mkdir()
    with Path("/dev/full").open("wb") as full:
        command, environment = [sys.executable, "-Bc", FULL_DISK, *lines], os.environ | {"TMPDIR": scratch}
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=environment)
    errors = [line for line in result.stderr.splitlines() if not line.startswith(("note:", "warning:"))]
    assert (result.returncode, len(errors)) == (0, len(lines)), result.stderr
    assert all(line.startswith("error: Cannot write") and "Free some space" in line for line in errors)
    assert [*tmp_path.glob("*out.*"), *scratch.iterdir()] == []


@pytest.mark.may_warn("")
def test_only_its_owner_can_ever_read_a_model_that_holds_people(tmp_path, monkeypatch):
    path, savez, modes = tmp_path / "model.prefrank", np.savez, []

    def watched(file, **arrays):
        modes.append(os.fstat(file.fileno()).st_mode & 0o777)
        savez(file, **arrays)

    monkeypatch.setattr(np, "savez", watched)
    games = {"winner": list("xyz"), "loser": list("yzx")}
    for model, mode in (
        (pr.BradleyTerry().fit(games), 0o644),
        (pr.BradleyTerry().fit(games | {"judge": list("kkl")}), 0o600),
        (pr.ItemMean().fit({"user": list("kkl"), "item": list("xyx"), "rating": [1, 2, 3]}), 0o600),
    ):
        path.touch()
        path.chmod(0o644)
        pr.save(model, path)
        assert (modes.pop(), path.stat().st_mode & 0o777) == (mode, mode)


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
