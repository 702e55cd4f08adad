"""The commands of a recommender, on the examples."""

import json
from pathlib import Path

import polars as pl
import pytest

import prefrank as pr

EXAMPLES = Path(__file__).parents[2] / "examples"
GENRE = dict(pl.read_csv(EXAMPLES / "films.csv").select("item", "genres").rows())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "viewers.prefrank"
    pr.save(pr.Sequence().fit(EXAMPLES / "events.csv", item_features=EXAMPLES / "films.csv"), path)
    return path


def test_events_get_sequence_by_default_and_the_lists_of_python(run, model):
    assert run("fit events.csv --item-features films.csv -o own.prefrank").status == 0
    result = run("recommend own.prefrank --user v001")
    assert "fitted by sequence" in result.err
    assert result.table()["item"].to_list() == pr.load(model).recommend(["v001"])["item"].to_list()


def test_reasons_are_a_list_in_json_and_one_cell_in_csv(run, model):
    rows = json.loads(run("recommend --user v001 --why --format json", model).out)
    table = run("recommend --user v001 --why --labels titles.csv", model).table()
    titles = dict(pl.read_csv("titles.csv").rows())
    assert set() < set(rows[0]["because"]) <= set(pl.read_csv("events.csv").filter(user="v001")["item"])
    assert table["because"][0] == "|".join(titles[item] for item in rows[0]["because"])


def test_an_unknown_user_fails_a_batch_unless_they_may_have_the_popular_list(run, model):
    refused = run("recommend --user v001 --user ghost", model)
    assert (refused.status, refused.out) == (2, "")
    assert "--unknown popular" in refused.err
    table = run("recommend --user v001 --user ghost --top 2 --unknown popular", model).table()
    assert table["user"].to_list() == ["v001", "v001", "ghost", "ghost"]


def test_empty_candidates_give_only_a_header(run, model):
    Path("none.csv").write_text("item\n")
    assert run("recommend --candidates none.csv", model)[:2] == (0, "user,rank,item,score\n")


def test_include_rated_brings_back_a_users_own_items(run, model):
    without, every = (
        set(run(f"recommend --user v001 --top all {flag}", model).table()["item"])
        for flag in ("", "--include-rated")
    )
    assert every - without == set(pl.read_csv("events.csv").filter(user="v001")["item"])


def test_a_visitors_own_export_is_ranked_without_a_refit(run, model):
    westerns = [item for item in GENRE if GENRE[item] == "western"]
    pl.DataFrame({"item": westerns[:3]}).write_csv("visit.csv")
    assert set(run("recommend --new visit.csv --top 3", model).table()["item"]) <= set(westerns[3:])


def test_a_new_film_joins_a_saved_model_and_has_similar_ones(run, model):
    table = run("similar --item-features new-films.csv --top 3 --labels titles.csv", model, "f62").table()
    assert table.columns == ["item", "rank", "similar", "score", "label"]
    assert [GENRE[item] for item in table["similar"]] == ["western"] * 3
    assert 'no item "f62"' in run("similar", model, "f62").err


def test_next_asks_one_user_about_items_that_they_have_not_taken(run, model):
    table = run("next --user v001 --pairs 4", model).table()
    assert (table.columns, len(table)) == (["item", "gain"], 4)
    assert not set(table["item"]) & set(pl.read_csv("events.csv").filter(user="v001")["item"])


@pytest.mark.parametrize("split", ["last", "user-time"])
def test_evaluate_sets_the_baselines_beside_it_and_judges_the_lead(run, split):
    result = run(f"evaluate events.csv --split {split}")
    assert result.table()["method"].to_list() == ["sequence", "ease", "popular"]
    assert "the lead is real" in result.err


def test_a_report_comes_with_the_same_table_and_has_the_warnings(run, model):
    Path("some.csv").write_text("item\nf01\nf02\nnowhere\n")
    line = "recommend --user v002 --candidates some.csv --labels titles.csv"
    assert run(f"{line} --report lists.html --title Autumn", model).out == run(line, model).out
    page = Path("lists.html").read_text("utf-8")
    assert "<title>Autumn</title>" in page
    assert "does not mention 1 candidate" in page
    assert "The Silent Abacus" in page
    assert run("recommend --report lists.html --scheduler none -o parts/", model).status == 2


def test_rules_work_with_a_method_that_uses_no_features_and_with_stock_that_is_saved_later(run, tmp_path):
    rules = "--user u001 --top all --filter genres=western"
    direct = run(f"recommend ratings.csv --method popular --item-features films.csv {rules}")
    westerns = {f"f{number:02}" for number in range(5, 61, 5)}
    assert set() < {line.split(",")[2] for line in direct.out.splitlines()[1:]} <= westerns
    run("fit ratings.csv --method popular -o plain.prefrank")
    run("fit plain.prefrank --item-features films.csv -o stocked.prefrank")
    assert run(f"recommend stocked.prefrank {rules}").out == direct.out
