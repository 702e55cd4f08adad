"""Files in the shapes that people keep, through the command line, and the hints that they get."""

import re
import shlex
from datetime import datetime
from pathlib import Path

import pytest

import prefrank as pr

CASES = Path(__file__).parents[1] / "cases"
TREES = ["oak", "elm", "ash"]
RIGHT = {
    "files/win-matrix.csv": (
        "--matrix",
        {"Ansa": 1.329, "Borl": 0.462, "Cyd": -0.015, "Dov": -0.784, "Eno": -0.993},
    ),
    "files/rank-sheet.csv": ("--wide --places", ["Quarry", "Orchard", "Pier"]),
    "files/rank-sheet-one-gap.csv": ("--places", ["Quarry"]),
    "files/rank-matrix-zero-unranked.csv": ("--wide --places", ["pear"]),
    "files/chosen-not-chosen.csv": ("", {"s1": 1.046, "s2": 0, "s3": -1.046}),
    "files/headerless-games.csv": ("-c a=1 -c b=2 -c score_a=3 -c score_b=4", ["Ila"]),
    "files/count-named-n.csv": ("", {"A": 1.099, "B": -1.099}),
    "files/float-ids.csv": ("", {"1": 0.228, "4": 0.029, "3": -0.004, "2": -0.253}),
    "files/r-row-names.tsv": ("--wide", ["Alien"]),
    "files/pandas-index.parquet": ("--wide", ["A", "B"]),
    "files/repeat-out-of-order.csv": ("--duplicates last", ["A", "B"]),
    "files/score-in-one-cell.csv": (
        "",
        {"Marlow Vale": 1.081, "Tinsby": 0.157, "Oxcombe": -0.157, "Pellham": -1.081},
    ),
    "files/unplayed-fixture.csv": ("", {"Oxcombe": 0.583, "Tinsby": 0.157, "Pellham": -0.740}),
    "files/race-not-classified.csv": ("", ["Jon Reed"]),
    "files/ballots-by-name.csv": ("", ["Quarry"]),
    "files/preference-1-to-2.json": ("", {"heron": 0.347, "wren": -0.347}),
    "files/nested-score.json": ("", {"Marlow Vale": 0.732, "Oxcombe": -0.366, "Tinsby": -0.366}),
    "files/club.pgn": ("", {"Moss, Ila": 0.696, "Reed, Jon": 0.412, "Thorn, Kay": -1.109}),
    "files/true-false.csv": ("", ["x", "z", "y"]),
    "files/two-ballots-many-voters.soc": ("--method bradley-terry", ["a", "b", "c"]),
    "files/doubles.csv": ("-c winner=WO -c winner=WD -c loser=LO -c loser=LD", ["ila"]),
    "kept/round-robin-chess.csv": ("--matrix", [*TREES, "yew"]),
    "kept/home-and-away-grid.csv": ("--matrix", TREES),
    "kept/survey-rank-order.csv": ("--places", TREES),
    "kept/sailing-series.csv": ("--places -c item=Boat", TREES),
    "kept/cast-vote-record.csv": ("--method borda", TREES),
}
RIGHT |= {
    f"kept/{path.name}": ("", TREES)
    for path in (CASES / "kept").iterdir()
    if f"kept/{path.name}" not in RIGHT
}
SECOND_READINGS = {"files/win-matrix.csv": "--wide", "files/headerless-games.csv": "-c user=1"}
"""Where the cells allow two readings, both are offered, each with what it means."""


def order_of(result):
    return result.table()["item"].cast(str).to_list()


@pytest.mark.parametrize("name", RIGHT)
def test_each_file_gives_its_right_result(run, name):
    options, right = RIGHT[name]
    result = run(f"leaderboard cases/{name} {options}")
    assert order_of(result)[: len(right)] == list(right)
    if isinstance(right, dict):
        assert result.table()["score"].to_list() == pytest.approx(list(right.values()), abs=1e-3)


def hints_in(message):
    """Each run of options that can be typed as it stands."""
    runs = re.findall(r"(?:(?:-c \w+=(?:'[^']*'|[^\s,;]*[^\s,;.])?|--duplicates \w+|--[a-z-]+) ?)+", message)
    return [run.strip() for run in runs if not re.search("NAME|NUMBER", run)]


@pytest.mark.parametrize("name", RIGHT)
def test_following_any_hint_gives_the_right_order_or_an_error(run, name):
    waiting, followed = [""], set()
    while waiting:
        followed.add(options := waiting.pop())
        result = run(f"leaderboard cases/{name}", *shlex.split(options))
        assert result.status in (0, 2)
        if result.status == 0:
            if "--method" not in RIGHT[name][0]:
                assert order_of(result)[0] == next(iter(RIGHT[name][1])), options
        elif options.count("-") < 8:
            hints = [
                hint for hint in hints_in(result.err) if not hint.startswith(SECOND_READINGS.get(name, "?"))
            ]
            waiting += {f"{options} {hint}" for hint in hints} - followed
    assert len(followed) > 1 or not RIGHT[name][0].startswith(("--matrix", "--wide", "--places", "-c a="))


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("win-matrix.csv", 2, "--matrix if .* --wide if"),
        ("win-matrix.csv --wide", 0, "warning: .*--matrix"),
        ("rank-sheet.csv --wide", 0, "warning: .*--places"),
        ("rank-sheet-one-gap.csv --wide", 0, "warning: .*--places"),
        ("headerless-games.csv", 2, "-c score_a=3 .* -c rating=3"),
        ("nan-id.json", 2, "record 2"),
        ("weighted-judges.csv", 0, 'warning: .*"weight"'),
        ("drawn-heats.csv", 0, "note: .*9 lists.*bradley-terry"),
        ("unplayed-fixture.csv", 0, "note: Skipped 1 row"),
        ("race-not-classified.csv", 0, "note: .*tie for last: 2 rows"),
        ("ballots-by-name.csv", 0, "5 rankings"),
        ("two-ballots-many-voters.soc", 0, "16,000,000 rankings"),
        ("old-format.soc", 2, "old PrefLib format"),
        ("names-as-keys.json", 2, r'^(?!.*(--|-c )).*"score_a": 3'),
        ("doubles.csv -c winner=WO -c loser=LO", 0, 'warning: .*"WD", "LD" also names players'),
        ("form-timestamps.csv --set half_life=1", 0, "time=Timestamp"),
        ("half-hour-zone.parquet", 0, "4 ratings"),
    ],
)
def test_what_is_said(run, line, status, said):
    result = run(f"leaderboard cases/files/{line}")
    assert result.status == status
    assert re.search(said, result.err), result.err


def test_times_and_ids_come_out_as_they_were_meant():
    def column(name, role):
        return pr.read(CASES / "files" / name).table()[role].sort().to_list()

    assert [time.year for time in column("two-digit-years.csv", "time")] == [1966, 1969, 1970, 2024]
    assert column("form-timestamps.csv", "time")[0] == datetime(2024, 1, 31, 14, 4, 5)
    games = pr.read(CASES / "files/float-winner.csv").table().select("a", "b", "outcome").rows()
    assert [a if won else b for a, b, won in games] == ["0", "1", "1", "0", "1"]


def test_public_races_and_judging_studies_need_no_options(run, data):
    races = run("leaderboard", data / "races/formula1.csv.gz")
    assert "641 rankings" in races.err
    assert {"Lewis Hamilton", "Michael Schumacher"} <= set(order_of(races)[:10])
    for path in (data / "judging").iterdir():
        assert (
            "winner=candidate_chosen, loser=candidate_not_chosen, user=judge" in run("leaderboard", path).err
        )
