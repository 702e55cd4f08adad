"""Files that a careless default gets wrong."""

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from experiments.coverage import covered, scheduled, two_leagues
from experiments.simulated.games import simulate_games, simulate_seasons
from experiments.simulated.jury import simulate_jury
from prefrank.core.methods import default_method, method_class


@pytest.fixture(scope="module")
def silent(cases):
    return cases / "silent"


def by_default(evidence):
    return method_class(default_method("leaderboard", evidence))().fit(evidence)


@pytest.mark.parametrize("name", ["short-ballots", "top-k-ballots"])
def test_names_left_off_a_ballot_tie_for_last(silent, name):
    ballots = pr.read(silent / f"{name}.csv")
    assert [board.table()["item"][0] for board in (by_default(ballots), pr.Copeland().fit(ballots))] == [
        "oak"
    ] * 2


@pytest.mark.may_warn("not settled")
def test_real_elections_lead_with_their_head_to_head_winners_or_name_them(data):
    for path, winner in zip(
        sorted((data / "ballots").iterdir()),
        ["washam", "ireland", "montroll", "quan", "gregory"],
        strict=True,
    ):
        ballots = pr.read(path)
        board = by_default(ballots)
        assert winner in (board.warnings[0] if winner == "washam" else board.table()["item"][0]).lower()
        assert winner in pr.Copeland().fit(ballots).table()["item"][0].lower()


def test_an_answer_that_is_mostly_first_is_not_ahead_for_that(silent):
    board = pr.BradleyTerry().fit(silent / "first-answer-wins.csv")
    found = board.compare("new", "old")
    assert abs(found.gap) < 0.15
    assert (found.meets("ahead"), found.meets("not-behind")) == (False, True)
    assert board.effects().filter(name="advantage")["low"].item() > 0


@pytest.mark.parametrize("kind", ["lopsided", "winner first", "higher seed first", "baseline first"])
@pytest.mark.may_warn("no finite maximum", "Unranked")
def test_the_first_side_gets_an_advantage_unless_it_tells_of_strength(kind):
    drawn = [scheduled(kind, np.random.default_rng(seed)) for seed in range(12)]
    boards = [pr.BradleyTerry().fit(games) for games, _ in drawn]
    assert {len(board.effects()) for board in boards} == {int(kind == "lopsided")}
    assert (
        np.mean([covered(board, truth).mean() for board, (_, truth) in zip(boards, drawn, strict=True)]) > 0.9
    )


def test_a_lone_judge_and_a_baseline_that_is_always_first_get_no_blame():
    games = simulate_games(np.array([-3.0, 0, 0.5, 1]), 2_000).table().filter(a="item1")
    assert pr.BradleyTerry().fit(
        games.with_columns(judge=pl.lit("machine")).pipe(pr.read, columns={"cluster": None})
    ).judges()["note"].to_list() == [""]


def test_advice_allows_for_ties_and_marks_come_with_their_means(silent):
    tied, passed = (
        pr.BradleyTerry()
        .fit(pr.read(silent / f"{name}.csv", wide=True, columns={"user": "prompt"}))
        .compare("new", "old")
        for name in ("mostly-tied", "checkpoints")
    )
    assert 100 < tied.more_votes < 1_000
    assert "67.2% and 71.2%" in passed.explanation
    assert not passed.meets("not-behind")


def test_rankings_are_clustered_by_their_prompt(silent):
    path = silent / "rankings-by-prompt.csv"
    clustered, alone = (
        by_default(pr.read(path, columns=x)).table()["se"].mean() for x in ({}, {"cluster": None})
    )
    assert clustered > 1.5 * alone


def test_dynamic_leaves_out_a_covariate_that_gives_the_result_away(silent):
    with pytest.warns(pr.PrefrankWarning, match='"winner_age" has no finite estimate'):
        assert (
            pr.Dynamic()
            .fit(pr.read(silent / "winner-age.csv", covariates=["winner_age"]))
            .effects()
            .is_empty()
        )


def test_an_unknown_category_is_noted_on_its_row(silent):
    board = pr.BradleyTerry().fit(pr.read(silent / "topics.csv", by="topic"))
    with pytest.warns(pr.PrefrankWarning, match='no category "C0"'):
        known, unknown = board.predict(silent / "topics-fixtures.csv")["note"]
    assert (known, unknown.split(",")[0]) == ("", 'unknown category "C0" (did you mean "c0"?)')


def test_newer_games_name_a_misspelt_side_and_may_be_from_the_last_day(silent, cases):
    board = pr.Elo().fit(cases.parents[1] / "examples/league.csv")
    with pytest.warns(pr.PrefrankWarning, match='"Ashmarrow town" a misspelling of "Ashmarrow Town"'):
        board.updated(silent / "misspelt-team.csv")
    late = {"date": "2024-05-14", "home": "Larkmoor", "away": "Ivelwick", "home_score": 1, "away_score": 0}
    after = board.updated([late])
    assert after.table()["games"].sum() == board.table()["games"].sum() + 2
    with pytest.raises(pr.PrefrankError, match="already has"):
        after.updated([late])


@pytest.mark.may_warn("no finite maximum", "rest on only", "one rater")
def test_a_saved_model_deals_no_pair_that_a_judge_has_had(silent, tmp_path):
    path = silent / "pairs-had.csv"
    pr.save(pr.BradleyTerry().fit(path), tmp_path / "model")
    of_model, of_file = (
        pr.next_pairs(source, 3, judges=["ann"]) for source in (pr.load(tmp_path / "model"), path)
    )
    had = {frozenset(pair) for pair in pr.read(path).table().filter(user="ann").select("a", "b").rows()}
    assert of_model.equals(of_file)
    assert not had & {frozenset(pair) for pair in of_model.select("a", "b").rows()}


def test_an_idle_player_holds_no_rank_and_a_forecast_says_so():
    games = simulate_seasons(6, 900, 1, drift=0.01)[0]
    board = pr.Dynamic().fit(games.subset((games.time < 300) | ((games.a != 0) & (games.b != 0))))
    assert board.table().select("rank", "item").row(-1) == (None, "item1")
    assert board.table(active_since=0)["rank"].null_count() == 0
    assert board.predict([("item1", "item2")])["note"].item() == "item1: no recent games"


def test_dynamic_is_less_sure_of_a_gap_between_leagues_that_rarely_meet():
    board = pr.Dynamic().fit(two_leagues(0.003, np.random.default_rng(0), each=8, days=300)[0])
    assert board.compare("item01", "item16").se > 1.2 * board.compare("item01", "item02").se


@pytest.mark.may_warn("no finite maximum")
def test_ranges_of_ranks_are_those_of_literal_draws_also_on_a_large_board(monkeypatch):
    board = pr.BradleyTerry().fit(simulate_games(np.random.default_rng(0).standard_normal(60), 900))
    table = board.table()
    draws = np.random.default_rng(1).multivariate_normal(table["score"], board.covariance(), 20_000)
    literal = np.quantile(1 + (-draws).argsort(axis=1).argsort(axis=1), [0.025, 0.975], axis=0).T
    assert table["best_rank", "worst_rank"].to_numpy() == pytest.approx(literal, abs=2)
    monkeypatch.setattr("prefrank.leaderboard.answers.ranks._MAX_JOINTLY_RANKED", 10)
    assert board.table()["best_rank", "worst_rank"].to_numpy() == pytest.approx(literal, abs=3)


@pytest.mark.may_warn("Among the judges", "Unranked", "never meet", "no finite maximum")
def test_the_height_of_three_marks_counts_and_shows_who_is_harsh():
    quality = np.random.default_rng(0).standard_normal(150)
    marks = simulate_jury(quality, 300, 3)
    levelled, plain = (pr.BradleyTerry(levels=levels).fit(marks) for levels in (True, False))
    better, worse = (np.corrcoef(x.table().sort("item")["score"], quality)[0, 1] for x in (levelled, plain))
    assert better > worse + 0.01
    harshness = levelled.judges().sort("judge")["harshness"]
    assert np.corrcoef(harshness, np.bincount(marks.user, marks.value))[0, 1] < -0.8
    assert "harshness" not in plain.judges().columns


def test_many_marks_by_category_are_never_listed_as_pairs(monkeypatch):
    monkeypatch.delattr(pr.Rankings, "as_comparisons")
    marks = simulate_jury(np.linspace(-1, 1, 40), 24, 40).table()
    board = pr.BradleyTerry().fit(
        pr.read(marks.with_columns(kind=pl.col("user").str.tail(1).cast(int) % 2), by="kind")
    )
    assert len(board.table()) == 3 * 40
