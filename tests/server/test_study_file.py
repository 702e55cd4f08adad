"""What one release stored opens in every later one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import polars as pl
import pytest

import prefrank as pr
from prefrank.study.file import FORMAT_VERSION, StudyFile, sqlite_uri
from tests.studies.make import PICTURE

STORED = Path(__file__).parents[1] / "studies"
every_format = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


@pytest.fixture
def stored(tmp_path):
    def copied(version=1):
        shutil.copyfile(STORED / f"v{version}.db", tmp_path / "study.db")
        return json.loads((STORED / f"v{version}.json").read_text())

    return copied


@every_format
def test_a_stored_study_reads_as_its_votes(stored, tmp_path, version):
    sent = pl.DataFrame(stored(version)["votes"], ["judge", "a", "b", "outcome", "prompt"], orient="row")
    before = (tmp_path / "study.db").read_bytes()
    votes, columns = pr.read(tmp_path / "study.db"), ["user", "a", "b", "outcome"]
    assert len(votes) == len(sent) > 10
    assert set(votes.table().select(columns).rows()) == set(pr.read(sent).table().select(columns).rows())
    assert len(set(votes.prompt)) == 3
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@every_format
def test_a_stored_study_resumes_whole(stored, launch, version):
    expected = stored(version)
    site = launch("collect study.db")
    assert {name: link[-32:] for name, link in site.links.items()} == expected["tokens"]
    for name, pair in expected["pending"].items():
        again = site[name].pair(details=True)
        assert all(again[key] == pair[key] for key in ("pair", "a", "b", "prompt", "question", "judge"))
        assert all(pair["entries"][side].items() <= again["entries"][side].items() for side in "ab")
        assert again["votes"] == sum(vote[0] == name for vote in expected["votes"])
    votes = pl.read_csv(site["organiser"].get("/api/votes.csv").content)
    assert sorted(map(list, votes.drop("time").rows())) == sorted(expected["votes"])

    newcomer, cranes = site["crowd"], []
    while (pair := newcomer.pair(details=True))["pair"]:
        cranes += [entry for entry in pair["entries"].values() if entry["text"] == "crane"]
        newcomer.vote(pair).raise_for_status()
    assert (pair["judge"], pair["votes"], len(cranes)) == ("visitor 2", 6 + 3 + 3, 3)
    assert cranes[0]["link"] == "https://example.org/"
    assert site.http.get(cranes[0]["files"][0]["url"][2:]).text == PICTURE


@every_format
@pytest.mark.may_warn("rest on only", "no finite maximum", "groups")
def test_a_machine_can_judge_a_stored_study(stored, tmp_path, version):
    stored(version)
    calls = []
    with pytest.warns(pr.PrefrankWarning, match="not the files"):
        pr.ask(judge=lambda text: calls.append(text) or "tie", study=tmp_path / "study.db")
    assert len(set(calls)) == len(calls) == 2 * (6 + 3 + 3)


@pytest.mark.parametrize(
    "line",
    [
        "leaderboard {}",
        "compare {} heron stork",
        "next {}",
        "fit {} -o board.prefrank",
        "evaluate {} --method borda",
    ],
)
def test_the_commands_take_a_study(stored, run, line):
    stored()
    result = run(line.format("study.db"))
    assert result.status == 0, result.err
    assert "from study.db (a study)" in result.err


@pytest.mark.parametrize("line", ["leaderboard study.db", "collect study.db --port 0"])
@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"PRAGMA user_version = {FORMAT_VERSION + 1}", "Upgrade prefrank"),
        ("PRAGMA application_id = 0", "study"),
        (None, "study.db"),
    ],
    ids=["newer", "foreign", "cut"],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_alone(stored, run, tmp_path, line, statement, cause):
    stored()
    path = tmp_path / "study.db"
    if statement is None:
        path.write_bytes(path.read_bytes()[:10_000])
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    before, result = path.read_bytes(), run(line)
    assert (result.status, path.read_bytes()) == (2, before)
    assert cause in result.err


@pytest.mark.parametrize("line", ["leaderboard study.db", "collect study.db --port 0"])
def test_a_locked_study_is_called_locked(stored, run, tmp_path, monkeypatch, line):
    stored()
    monkeypatch.setattr("prefrank.study.file._BUSY_TIMEOUT_SECONDS", 0)
    with closing(sqlite3.connect(tmp_path / "study.db", isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        result = run(line)
    assert result.status == 2
    assert "locked by another program" in result.err


def test_sqlite_takes_the_uri_of_any_path(stored, tmp_path):
    assert sqlite_uri(PureWindowsPath(r"C:\My votes\a#1.db")) == "file:///C:/My%20votes/a%231.db"
    assert sqlite_uri(PureWindowsPath(r"\\office\share\a.db")) == "file:////office/share/a.db"
    stored()
    path = (tmp_path / "study.db").rename(tmp_path / "50% é?#.db")
    # POSIX reads //tmp/x as /tmp/x, so a share's form of path can be opened here too.
    for form in (path, PureWindowsPath(f"/{path}")):
        with closing(sqlite3.connect(f"{sqlite_uri(form)}?mode=ro", uri=True)) as database:
            assert database.execute("SELECT count(*) FROM judges").fetchone() == (7,)


@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_read_a_study_or_its_log(tmp_path, exists):
    path = tmp_path / "study.db"
    if exists:
        path.touch(0o644)
    with closing(StudyFile(path)) as file:
        with file.prepared():
            pass
        file.database.execute("INSERT INTO settings VALUES ('blind', 1)")
        assert [each.stat().st_mode & 0o777 for each in tmp_path.glob("study*")] == [0o600] * 3


def test_entries_may_be_named_like_outcomes(study, run):
    site = study("item\ntie\nb\na\n")
    assert "no votes yet" in run("leaderboard study.db").err
    site["ann"].judge_all()
    assert run("leaderboard study.db").table()["item"].to_list() == ["a", "b", "tie"]
