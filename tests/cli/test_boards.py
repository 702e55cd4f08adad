"""The commands around a leaderboard: judges, categories, time, forecasts and the next pairs."""

import io
import json
import re
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr

FIXTURES = "round,home_team,away_team\n7,Larkmoor,Gullstrand\n7,Newtown,Ivelwick\n"


def test_the_help_groups_every_command_by_job(run):
    text = run("--help").out
    assert "Make a leaderboard:\n  leaderboard " in text
    for name in [
        "compare",
        "judges",
        "history",
        "predict",
        "recommend",
        "similar",
        "next",
        "collect",
        "methods",
        "evaluate",
        "fit",
        "serve",
    ]:
        assert f"\n  {name} " in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.may_warn("Among the judges")
def test_judges_and_categories_are_those_of_the_library(run):
    board = pr.BradleyTerry().fit(pr.read("votes.csv", by="topic"))
    judges = run("judges votes.csv --by topic").table()
    assert judges.columns == ["judge", "votes", "agreement", "weight", "first_side", "note"]
    assert_frame_equal(judges.drop("note"), board.judges().drop("note"), check_dtypes=False)
    table = run("leaderboard votes.csv --by topic --top 2 --chance-of-top 1").table()
    assert (table.columns[0], table.columns[-1]) == ("category", "chance")
    assert table["category"].value_counts()["count"].to_list() == [2] * table["category"].n_unique()
    a, b = table["item"][:2]
    within = run("compare votes.csv --by topic --category code", a, b).table()["probability"][0]
    assert within == pytest.approx(board.compare(a, b, category="code").probability)


def test_a_saved_board_takes_newer_games_and_forecasts_fixtures(run):
    league = pl.read_csv("league.csv")
    league.filter(pl.col("date") < "2024").write_csv("old.csv")
    league.filter(pl.col("date") >= "2024").write_csv("new.csv")
    Path("fixtures.csv").write_text(FIXTURES)
    assert run("fit old.csv --method dynamic -o old.prefrank").status == 0
    assert run("leaderboard old.prefrank --new new.csv").table()["games"].sum() == 2 * len(league)
    result = run("predict old.prefrank fixtures.csv --new new.csv")
    table = result.table()
    assert table.columns == ["round", "home_team", "away_team", "win", "tie", "loss", "note"]
    assert table["win"][0] > table["loss"][0]
    assert "newcomer" in table["note"][1]
    assert '"Newtown"' in result.err
    assert run("fit old.prefrank --new new.csv -o now.prefrank").status == 0
    assert run("predict now.prefrank fixtures.csv").table().equals(table)
    assert "only later games" in run("leaderboard old.prefrank --new old.csv").err


def test_fit_adds_new_ratings_to_a_saved_ranker(run):
    assert run("fit ratings.csv --method item-mean -o old.prefrank").status == 0
    assert run("fit old.prefrank --new new-users.csv -o now.prefrank").status == 0
    assert len(pr.load("now.prefrank").users) == len(pr.load("old.prefrank").users) + 3
    assert "saved model" in run("fit ratings.csv --new new-users.csv -o other.prefrank").err


def test_history_its_plot_and_the_board_at_a_date(run):
    past = run("history league.csv --item Larkmoor --plot past.png").table()
    assert past.columns == ["item", "time", "score", "se", "low", "high"]
    assert past["item"].unique().to_list() == ["Larkmoor"]
    assert Path("past.png").read_bytes().startswith(b"\x89PNG")
    earlier = pl.read_csv("league.csv").filter(pl.col("date") <= "2022-06-30")
    assert run("leaderboard league.csv --at 2022-06-30").table()["games"].sum() == 2 * len(earlier)


def test_a_back_test_fits_80_columns_and_writes_its_forecasts(run):
    line = "evaluate league.csv --split rolling --since 2024 --method dynamic --predictions all.csv"
    table = run(line).table()
    assert len(pl.read_csv("all.csv")) == table["games"].sum()
    wide = run(
        "evaluate arena.csv --method bradley-terry --set ties=davidson --set prior=3 --format table"
    ).out
    assert max(map(len, wide.splitlines())) <= 80
    assert all(name in wide for name in ("log_loss", "left_out", "ties=davidson"))
    assert "--split rolling" in run("evaluate league.csv --predictions other.csv").err
    assert "also an input" in run("evaluate league.csv --split rolling --predictions league.csv").err


def test_next_deals_a_first_round_and_allows_for_pending_pairs(run):
    Path("entries.csv").write_text("item\n" + "".join(f"e{at}\n" for at in range(8)))
    first = run("next --items entries.csv --judges ann,bo --pairs 4").table()
    assert sorted([*first["a"], *first["b"]]) == [f"e{at}" for at in range(8)]
    assert sorted(first["judge"]) == ["ann", "ann", "bo", "bo"]
    first.select("judge", "a", "b", winner=pl.lit(None, pl.String)).write_csv("pending.csv")
    second = run("next pending.csv --items entries.csv --pairs 4").table()
    assert not set(map(frozenset, first["a", "b"].rows())) & set(map(frozenset, second["a", "b"].rows()))


def test_the_file_behind_standard_input_is_never_overwritten(run, monkeypatch):
    before = Path("league.csv").read_bytes()
    with Path("league.csv").open("rb") as source:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        assert run("leaderboard - -o league.csv").status == 2
    assert Path("league.csv").read_bytes() == before


def test_a_tiny_effect_keeps_its_digits(run):
    pl.read_csv("arena.csv").with_columns(pl.col("length") * 1e5).write_csv("long.csv")
    assert "e-0" in run("leaderboard long.csv --covariate length --format table").out.split("length")[-1]


def test_borda_is_not_changed_by_the_size_of_the_weights(run):
    pl.read_csv("arena.csv").with_columns(weight=1e-12).write_csv("light.csv")
    light, plain = (run(f"leaderboard {name}.csv --method borda").table() for name in ("light", "arena"))
    assert light["item"].equals(plain["item"])


def test_the_reliability_of_a_narrowed_board_is_that_of_the_items_shown(run):
    arena = pl.read_csv("arena.csv").select("model_a", "model_b", "winner")
    rare = arena.head(200).with_columns(model_a=pl.format("rare-{}", pl.int_range(pl.len())))
    pl.concat([arena, rare]).write_csv("long-tail.csv")
    result = run("leaderboard long-tail.csv --min-games 50 --report page.html")
    everybody, shown = map(float, re.findall(r"reliability is (\d\.\d+)", result.err))
    assert everybody < 0.5 < 0.9 < shown
    assert f"{shown:.2f}" in Path("page.html").read_text().split("<main>")[1].split('id="ranking"')[0]


def test_slips_are_met_with_their_remedy(run):
    assert "--scale elo" in run("leaderboard arena.csv --anchor tersely-pro=1200").err
    assert 'Did you mean "tersely-pro"?' in run("compare arena.csv 'tersely pro' dabbet-3b").err
    Path("visit.csv").write_text("user,item\nnew,f01\nnew,f02\n")
    assert 'a "rating"' in run("recommend ratings.csv --method item-mean --new visit.csv").err


def test_a_season_and_its_forecasts_come_from_the_unplayed_rows(run):
    league = pl.read_csv("league.csv")
    league.with_columns(pl.when(pl.col("date") < "2024-04").then(pl.col("^.*_score$")).name.keep()).write_csv(
        "season.csv"
    )
    assert len(run("predict season.csv").table()) == len(league.filter(pl.col("date") >= "2024-04"))
    options = "--since 2023-08-01 --chance-of-top 4 --chance-of-bottom 3 --runs 500"
    table = run(f"simulate season.csv {options} --report season.html").table()
    assert table.columns == [
        "item",
        "played",
        "points",
        "expected",
        "low",
        "high",
        "first",
        "chance",
        "chance_bottom",
    ]
    assert table["item"][0] in Path("season.html").read_text()
    assert run("fit season.csv --method dynamic -o season.prefrank").status == 0
    assert run(f"simulate season.prefrank league.csv {options}").table().equals(table)
    assert "as FIXTURES" in run("simulate league.csv --since 2023-08-01").err


def test_newer_games_and_their_unplayed_rows_can_come_from_stdin(run, monkeypatch):
    league, is_played = pl.read_csv("league.csv"), pl.col("date") < "2024-04"
    league.filter(pl.col("date") < "2024").write_csv("old.csv")
    later = league.filter(pl.col("date") >= "2024")
    later.with_columns(pl.when(is_played).then(pl.col("^.*_score$")).name.keep()).write_csv("new.csv")
    with Path("new.csv").open("rb") as source:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        table = run("predict old.csv --method elo --new -").table()
    assert len(table) == len(later.filter(~is_played))
    assert table.equals(run("predict old.csv --method elo --new new.csv").table())


@pytest.mark.parametrize(
    ("pair", "status"), [("old new --require ahead", 0), ("new old --require not-behind", 3)]
)
def test_a_requirement_sets_the_exit_status(run, pair, status):
    result = run(f"compare cases/silent/checkpoints.csv {pair} --wide -c user=prompt")
    assert (result.status, "pass rates" in result.out) == (status, True)


def test_a_proxy_is_described_in_json_and_saved_with_the_model(run):
    document = json.loads(
        run("leaderboard league.csv --proxy league.csv --where neutral=true --format json").out
    )
    assert set(document["proxy"]) >= {"slope", "residual", "worth"}
    assert run("fit league.csv --proxy league.csv --where neutral=true -o model.prefrank").status == 0
    assert "The proxy is worth" in run("leaderboard model.prefrank").err
