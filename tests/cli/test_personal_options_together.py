"""Options of personal rankings that meet in one command."""

from pathlib import Path

import polars as pl
import pytest

import prefrank as pr

pytestmark = pytest.mark.filterwarnings("ignore::prefrank.PrefrankWarning")

LOG = "user,item,event\na,x,purchase\na,y,view\nb,z,view\nb,y,purchase\nc,z,cart\nc,x,cart\nc,y,view\n"


def test_a_purchase_is_hidden_whatever_is_predicted(run):
    Path("log.csv").write_text(LOG)
    lists = run("recommend log.csv --method popular --target-event cart --user a").table()
    assert lists["item"].to_list() == ["z", "y"]
    Path("test.csv").write_text("user,item,event\na,x,cart\na,z,cart\n")
    judged = run("evaluate log.csv --test-file test.csv --method popular --target-event cart").table()
    assert judged["top10_recall"].to_list() == [1, 1]


def test_stock_covers_the_items_that_new_rows_bring(run):
    Path("log.csv").write_text(LOG)
    Path("more.csv").write_text("user,item,event\nd,w,purchase\n")
    Path("stock.csv").write_text("item,in_stock\nx,yes\ny,no\nz,yes\nw,no\n")
    run("fit log.csv --method popular -o old.prefrank")
    assert 'not even the rules use: "w"' in run("recommend old.prefrank --item-features stock.csv").err
    run("fit old.prefrank --new more.csv --item-features stock.csv -o new.prefrank")
    assert run("recommend new.prefrank --user a --filter in_stock!=no").table()["item"].to_list() == ["z"]


def test_newer_stock_replaces_the_old_whatever_the_case_of_its_header():
    ranker = pr.Popular().fit(pl.DataFrame({"user": ["a", "b", "b"], "item": ["x", "y", "z"]}))
    ranker = ranker.with_features(item_features=pl.DataFrame({"item": ["y", "z"], "stock": ["yes", "yes"]}))
    ranker = ranker.with_features(item_features=pl.DataFrame({"item": ["y"], "Stock": ["no"]}))
    assert ranker.recommend(["a"], filter={"stock": "yes"})["item"].to_list() == ["z"]
    assert ranker.recommend(["a"], filter={"Stock": "yes"})["item"].to_list() == ["z"]


def test_a_newcomer_is_asked_about_what_everybody_knows(run):
    Path("one.csv").write_text("user,item,rating\nnew,f50,5\nnew,f05,1\n")
    run("fit ratings.csv -o old.prefrank")
    run("fit old.prefrank --new one.csv -o new.prefrank")
    asked = run("next old.prefrank --new one.csv --user new --pairs 3").table()
    expected = run("next new.prefrank --user new --pairs 3").table()
    assert asked["item"].to_list() == expected["item"].to_list()
    assert asked["gain"].to_list() == pytest.approx(expected["gain"].to_list(), rel=0.02)


def test_a_newcomers_features_are_used_or_refused(run):
    people = pl.DataFrame({"user": [f"u{n:03}" for n in range(1, 200)], "age": range(1, 200)})
    ranker = pr.OrdinalFactors().fit("ratings.csv", user_features=people)

    def scores(user, described):
        rows = pl.DataFrame({"user": user, "item": ["f50", "f05"], "rating": [5, 1]})
        features = pl.DataFrame({"user": [described], "age": [190]})
        return ranker.recommend_new(rows, user_features=features)["score"].to_list()

    assert scores("u001", "u001") == scores("new", "new")
    with pytest.raises(pr.PrefrankError, match='no row for "new"'):
        scores("new", "another")
    pr.save(ranker, "films.prefrank")
    people.write_csv("people.csv")
    assert (
        "Only a refit moves the 199 users" in run("recommend films.prefrank --user-features people.csv").err
    )
    assert "Only a refit" not in run("recommend ratings.csv --user-features people.csv").err


@pytest.mark.parametrize(("time", "is_early"), [("3", True), ("2024-01-02", True), ("2030-01-01", False)])
def test_new_rows_from_the_past_are_named(run, time, is_early):
    Path("more.csv").write_text(f"user,item,time\nv001,f01,{time}\n")
    run("fit events.csv --method popular -o old.prefrank")
    said = run("fit old.prefrank --new more.csv -o new.prefrank").err
    assert ("later rows of the same user than 1 new row" in said) == is_early


@pytest.mark.parametrize(
    "options",
    [
        "votes.csv --method borda",
        "league.csv --method borda",
        "shop.csv --method popular --include-rated -c time=",
        "bikes.csv --covariate price --method plackett-luce",
    ],
)
def test_test_rows_that_were_fitted_are_named(run, options):
    source, rest = options.split(" ", 1)
    rows = pl.read_csv(source)
    rows.tail(120).write_csv("test.csv")
    rows.head(-120).write_csv("train.csv")
    assert "Every test row is also" in run(f"evaluate {source} --test-file test.csv {rest}").err
    apart = run(f"evaluate train.csv --test-file test.csv {rest}")
    assert apart.status == 0
    assert "Every test row is also" not in apart.err


def test_given_lists_are_read_as_the_evidence_is(run):
    Path("log.csv").write_text("user,item\na,чай\nb,чай\nb,мёд\n", encoding="cp1251")
    Path("test.csv").write_text("user,item\na,мёд\n", encoding="cp1251")
    Path("lists.csv").write_text("user,item\na,мёд\n,чай\n", encoding="cp1251")
    result = run(
        "evaluate log.csv --test-file test.csv --lists lists.csv --method popular --encoding cp1251 "
        "--skip-bad-rows"
    )
    assert result.table().filter(method="lists")["top10_recall"].item() == 1
    assert "fewer than 10 items for 1 judged user" in result.err
