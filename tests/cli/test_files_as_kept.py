"""Files in the shapes that people keep, through the command line, and the hints that they get."""

import re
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
TREES_IN_ORDER = [*TREES, "yew"]
SHAPES = {
    "rating-id-taken-for-rating.csv": "",
    "black-white-letters.csv": "--outcomes",
    "crew-members-dropped.csv": "",
    "points-per-player.csv": "-c rating=Stack",
    "fewest-is-best-sheet.csv": "--places",
    "judge-marks-per-question.jsonl": "",
    "two-verdicts-swapped.jsonl": "",
    "season-and-round.csv": "",
    "long-file-hinted-wide.csv": "",
    "rubric-columns.csv": "-c rating=q1 -c rating=q2 -c rating=q3",
    "same-player-twice.csv": "",
    "sides-in-one-cell.csv": "",
    "ranking-in-one-cell.csv": "",
    "side-a-won-column.csv": "",
}
"""Each file needs no option, or else an offer with these words."""


def order_of(result):
    return result.table()["item"].cast(str).to_list()


@pytest.mark.parametrize("name", RIGHT)
def test_each_file_gives_its_right_result(run, name):
    options, right = RIGHT[name]
    options += " --set prior=none --set advantage=false" * isinstance(right, dict)
    result = run(f"leaderboard cases/{name} {options}")
    assert order_of(result)[: len(right)] == list(right)
    if isinstance(right, dict):
        assert result.table()["score"].to_list() == pytest.approx(list(right.values()), abs=1e-3)


def offers_in(message):
    return re.findall(r"^  (-.*)$", message, re.MULTILINE)


@pytest.mark.parametrize(
    "name", [name for name in RIGHT if re.match("--matrix|--wide|--places|-c", RIGHT[name][0])]
)
def test_a_file_that_needs_an_option_is_offered_it(run, name):
    result, leader = run(f"leaderboard cases/{name}"), next(iter(RIGHT[name][1]))
    assert result.status == 2
    assert any(
        order_of(run(f"leaderboard cases/{name} {offer}"))[0] == leader for offer in offers_in(result.err)[:3]
    )


@pytest.mark.parametrize(("name", "words"), SHAPES.items())
def test_each_shape_is_right_at_once_or_by_an_offer(run, name, words):
    result = run(f"leaderboard cases/shapes/{name}")
    offers = [offer for offer in offers_in(result.err) if words in offer]
    assert result.status == (2 if words else 0)
    orders = (
        (order_of(run(f"leaderboard cases/shapes/{name} {offer}")) for offer in offers)
        if words
        else [order_of(result)]
    )
    assert any(order in (TREES, TREES_IN_ORDER) for order in orders)


@pytest.mark.parametrize(
    ("line", "items"),
    [
        ("shapes/session-log.csv --user s0 --top 1", ["i4"]),
        ("shapes/shop-log.csv --user 1000 --top 1", ["scones"]),
        ("shapes/typed-headers.inter --user 0 --top 2", ["0", "7"]),
    ],
)
def test_logs_need_no_options(run, line, items):
    assert order_of(run(f"recommend cases/{line}")) == items


def test_recommend_is_offered_only_readings_with_users(run):
    Path("in.csv").write_text("x,y,z\n" + "oak,elm,ann\nelm,ash,ann\nash,oak,bo\noak,elm,bo\n" * 3)
    offers = offers_in(run("recommend in.csv").err)
    assert offers
    assert all("-c user=" in offer for offer in offers)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("win-matrix.csv", 2, "(?s)--matrix\n.* beat .*--wide\n"),
        ("win-matrix.csv --wide", 0, "warning: .*--matrix"),
        ("rank-sheet.csv --wide", 0, "warning: .*--places"),
        ("rank-sheet-one-gap.csv --wide", 0, "warning: .*--places"),
        ("headerless-games.csv", 2, "-c a=1 -c b=2 -c score_a=3 -c score_b=4"),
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
        ("../shapes/each-game-twice.csv", 2, 'each game twice.* only "Opponent" has "Ash", "Oak Utd"'),
        ("../shapes/one-is-best.csv", 0, "higher is better. If lower is better, use -c place=score"),
        ("../shapes/judge-marks-per-question.jsonl", 0, "warning: .*-1 is the only negative"),
        ("../shapes/ballots-with-shares.csv", 0, r'(?s)20 rankings.*Not used: "Race", "1st Place\(%\)"'),
        ("../shapes/same-player-twice.csv", 0, "80 comparisons of 4 players"),
        ("../shapes/season-and-round.csv -c list=round", 2, "^(?!.*--duplicates).*Add -c list=season"),
        ("../shapes/stray-quotes.tsv", 0, "5 ratings"),
        ("../shapes/tags-in-comment.pgn", 0, "3 comparisons"),
        ("../shapes/comment-lines.pgn", 0, "3 comparisons"),
        ("unplayed-fixture.csv", 0, r'note: Line \d: ".*" beat ".*" by \d to \d, (at home|away)'),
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
