import io
import json
from pathlib import Path

import polars as pl
import pytest

import prefrank as pr
from prefrank.core.methods import METHODS

BOARD_COLUMNS = "rank item score se low high best_rank worst_rank games group note"


def test_recommend_prints_what_the_library_returns(run):
    result = run("recommend ratings.csv --method multirank --set neighbors=5 --top 3 --threads 2")
    assert result.table().equals(pr.MultiRank(neighbors=5).fit(pr.read("ratings.csv")).recommend(top=3))
    assert "user=user, item=item, rating=rating" in result.err


def test_users_candidates_and_labels(run):
    Path("some.csv").write_text("item\nf01\nf05\nunheard\n")
    result = run(
        "recommend ratings.csv --user u001 --candidates some.csv --labels titles.csv --include-rated"
    )
    table = result.table().sort("item")
    assert table.columns == ["user", "rank", "item", "score", "label"]
    assert table["item"].to_list() == ["f01", "f05", "unheard"]
    assert table["label"].is_null().to_list() == [False, False, True]
    assert "unheard" in result.err


def test_a_saved_model_ranks_new_users_as_the_evidence_does(run):
    assert run("fit ratings.csv -o films.prefrank").status == 0
    saved, fresh = (
        run(f"recommend {s} --new new-users.csv --goal next") for s in ("films.prefrank", "ratings.csv")
    )
    assert saved.out == fresh.out
    assert set(saved.table()["user"]) == set(pl.read_csv("new-users.csv")["user"])


def test_a_leaderboard_as_json(run):
    line = "leaderboard arena.csv --covariate length --set ties=davidson --scale elo --format json"
    document = json.loads(run(line, "--anchor", "tersely-pro=1200").out)
    assert list(document) == ["items", "effects", "warnings", "reliability", "prior"]
    assert list(document["items"][0]) == BOARD_COLUMNS.split()
    assert {effect["name"] for effect in document["effects"]} == {"advantage", "length", "tie"}
    assert [row["score"] for row in document["items"] if row["item"] == "tersely-pro"] == [1200]


def test_standard_input(run, monkeypatch, cases):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((cases / "two-items.csv").read_bytes())))
    assert run("leaderboard - --set prior=none").table()["score"][0] == pytest.approx(0.458145, abs=1e-5)


def test_compare(run, cases):
    answer = json.loads(run("compare --format json", cases / "two-items.csv", "alder", "birch").out)
    assert 0.55 < answer["probability"] < 5 / 7
    line = "compare ratings.csv f01 f02 --user u001 --method multirank --set min_overlap=3 --format"
    assert {"neighbor", "agreement", "vote"} <= json.loads(run(line, "json").out)["reasons"][0].keys()
    assert "agreement" in run(line, "table").out
    assert "agreement" in run(line, "csv").table().columns


def test_next_evaluate_and_methods(run):
    pairs = run("next league.csv --pairs 4 --new-item Newtown").table()
    assert (pairs.columns, len(pairs)) == (["a", "b", "gain"], 4)
    assert "Newtown" in pairs.row(0)
    table = run("evaluate ratings.csv --method multirank --set min_overlap=3 --repeats 2").table()
    assert set(table["method"]) == {"multirank", "item-mean"}
    assert set(run("methods").table()["method"]) == set(METHODS)


@pytest.mark.parametrize("command", ["recommend", "leaderboard"])
def test_preflib_files_run_through_both_commands(run, data, command):
    paths = sorted((data / "preflib").iterdir())
    tables = [run(command, path, *["--include-rated"] * (command == "recommend")).table() for path in paths]
    assert [table["score"].is_finite().all() for table in tables] == [True] * 5


def test_football_needs_one_option(run, data):
    result = run("leaderboard --set advantage=true", data / "football/results.csv")
    assert result.table()["item"][0] == "Brazil"
    assert "Effect advantage: 0.5" in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend absent.csv", "Cannot read absent.csv"),
        ("recommend ratings.csv --user ghost --method item-mean", "--new"),
        ("recommend ratings.csv --top 0", "--top"),
        ("recommend ratings.csv --method borda", "leaderboard method"),
        ("recommend ratings.csv --method multirank --goal next", "ordinal-factors"),
        ("recommend league.csv", "-c user=NAME"),
        ("leaderboard jury.csv --method one-bit", "These can: bradley-terry"),
        ("leaderboard league.csv --set tie=half", 'no setting "tie"'),
        ("leaderboard league.csv --anchor Nowhere=0", '"Nowhere"'),
        ("leaderboard league.csv --level 95", "--level"),
        ("leaderboard league.csv -c a=host", 'no column "host"'),
        ("leaderboard league.csv --nonsense", "No such option"),
    ],
)
def test_bad_usage_exits_with_2_one_message_and_no_file(run, line, message):
    before = set(Path().iterdir())
    result = run(line, "-o", "out.csv")
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize("option", ["ratings.csv", "titles.csv", "new-users.csv"])
def test_no_input_is_ever_overwritten(run, option):
    before = Path(option).read_bytes()
    assert run("recommend ratings.csv --labels titles.csv --new new-users.csv -o", option).status == 2
    assert Path(option).read_bytes() == before


def test_new_users_may_have_ordinary_headers_where_the_source_has_not(run):
    Path("odd.csv").write_text(Path("ratings.csv").read_text().replace("user,item,rating", "who,what,much"))
    rest = "--method item-mean --new new-users.csv"
    odd = run(f"recommend odd.csv -c user=who -c item=what -c rating=much {rest}")
    assert odd.table().equals(run(f"recommend ratings.csv {rest}").table())


def test_blank_labels_and_empty_lists_are_explained(run):
    Path("all.csv").write_text("user,item,rating\nu,x,1\nu,y,2\n")
    said = run("recommend all.csv --method item-mean --labels titles.csv").err
    assert "labels are blank" in said
    assert "--include-rated" in said


def test_a_model_is_never_written_over_a_table(run):
    before = Path("jury.csv").read_bytes()
    assert run("fit league.csv -o jury.csv").status == 2
    assert Path("jury.csv").read_bytes() == before
