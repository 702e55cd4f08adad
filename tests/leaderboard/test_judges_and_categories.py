from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit, ndtr

import prefrank as pr
from experiments.simulated.games import play, random_pairs, simulate_games, simulate_panel
from experiments.simulated.jury import simulate_jury
from prefrank.evidence import Ids

pytestmark = pytest.mark.may_warn("no finite maximum", "Among the judges", "errors rest on only")

TRUTH = 1.5 * np.random.default_rng(0).standard_normal(60)


def closeness(board):
    return np.corrcoef(board.table().sort("item")["score"], TRUTH)[0, 1]


def test_random_contrary_and_one_sided_judges_are_named_and_weighed():
    votes = simulate_panel(TRUTH, [0, -1, *[1] * 10], 90)
    votes = replace(votes, outcome=np.where(votes.user == 2, 1.0, votes.outcome))
    with pytest.warns(pr.PrefrankWarning, match='"judge01" look random.*"judge02" look contrary.*"judge03"'):
        equal = pr.BradleyTerry().fit(votes)
    table = equal.judges().sort("judge")
    assert table.columns == ["judge", "votes", "agreement", "weight", "first_side", "note"]
    assert table["note"].to_list() == ["random", "contrary", "always the first side", *[""] * 9]
    assert table["votes"].to_list() == [90] * 12
    assert table["first_side"][2] == 1
    assert table["agreement"][1] < 0.35 < 0.65 < table["agreement"][3:].min()
    weighted = pr.BradleyTerry(judges="weighted").fit(votes)
    assert weighted.judges().sort("judge")["weight"].to_numpy() == pytest.approx(
        [0, -1, 0, *[1] * 9], abs=0.4
    )
    assert closeness(weighted) > closeness(equal) + 0.02


def test_agreement_is_near_that_of_a_refit_without_the_judge():
    votes = simulate_panel(TRUTH, [0, 1, 1, 1], 300)
    found = pr.BradleyTerry().fit(votes).judges().sort("judge")["agreement"]
    for judge in (0, 1):
        own, others = votes.subset(votes.user == judge), votes.subset(votes.user != judge)
        scores = pr.BradleyTerry().fit(others).table().sort("item")["score"].to_numpy()
        literal = np.average((scores[own.a] > scores[own.b]) == (own.outcome == 1), weights=own.weight)
        assert found[judge] == pytest.approx(literal, abs=0.03)


@pytest.mark.may_warn("never meet")
def test_a_judge_whom_nobody_else_can_check_has_no_agreement():
    rows = [("ann", "p", "q"), ("bo", "p", "q"), ("cy", "x", "y"), ("cy", "x", "y")]
    table = pr.BradleyTerry().fit(pl.DataFrame(rows, ["judge", "winner", "loser"], orient="row")).judges()
    assert table.sort("judge")["agreement"].to_list() == [1, 1, None]
    assert table["first_side"].null_count() == 3


@pytest.mark.parametrize("method", [pr.BradleyTerry, pr.PlackettLuce])
def test_a_contrary_rater_of_a_jury_is_named_and_given_no_weight(method):
    marks = simulate_jury(TRUTH, 10, 30, marks=None).table()
    marks = marks.with_columns(
        rating=pl.when(pl.col("user") == "rater01").then(-pl.col("rating")).otherwise("rating")
    )
    if method is pr.PlackettLuce:
        marks = marks.select("user", "item", place=pl.col("rating").rank(descending=True).over("user"))
    equal, weighted = (method(judges=judges).fit(marks) for judges in ("equal", "weighted"))
    assert equal.judges().filter(pl.col("note") != "").select("judge", "note").rows() == [
        ("rater01", "contrary")
    ]
    assert closeness(weighted) > closeness(equal)


def test_weights_need_judges():
    with pytest.raises(pr.PrefrankError, match="who judged"):
        pr.BradleyTerry(judges="weighted").fit(simulate_games(TRUTH[:4], 50))


def by_topic(offset, count=6_000):
    random = np.random.default_rng(1)
    a, b = random_pairs(6, count, random)
    topic = random.choice(3, count, p=[0.6, 0.39, 0.01])
    strength = np.tile(np.linspace(-1, 1, 6), (3, 1))
    strength[1, 0] += offset
    outcome = play(strength[topic, a] - strength[topic, b], random)
    return pl.DataFrame(
        {"a": a, "b": b, "outcome": outcome, "topic": np.array(["art", "law", "thin"])[topic]}
    )


def test_categories_name_the_item_that_differs_and_a_thin_one_borrows_strength(tmp_path):
    games = by_topic(1.5)
    board = pr.BradleyTerry().fit(pr.read(games, by="topic"))
    table = board.table()
    assert table.columns[:3] == ["category", "rank", "item"]
    assert table["category"].to_list() == [name for name in (None, "art", "law", "thin") for _ in range(6)]
    assert table.filter(category="law", item=0)["note"].item() == "stronger here than overall"
    assert board.compare(0, 2, category="law").gap > 0 > board.compare(0, 2, category="art").gap
    alone = pr.BradleyTerry().fit(games.filter(topic="thin")).table()
    assert table.filter(category="thin")["se"].mean() < 0.8 * alone["se"].mean()
    forecast = board.predict({"a": [0, 0], "b": [2, 2], "topic": ["law", "art"]})
    assert forecast["win"][0] > 0.5 > forecast["win"][1]
    pr.save(board, tmp_path / "model")
    assert pr.load(tmp_path / "model").table().equals(table)


def test_categories_that_do_not_differ_are_pooled():
    table = pr.BradleyTerry().fit(pr.read(by_topic(0), by="topic")).table()
    assert set(table["note"]) == {""}
    assert table.group_by("item").agg(pl.col("score").std())["score"].max() < 0.06


def test_marks_and_rankings_have_categories_too():
    marks = [
        simulate_jury(sign * np.linspace(-2, 2, 6), 30, 6, marks=None)
        .table()
        .with_columns(aspect=pl.lit(name))
        for name, sign in (("look", 1), ("taste", -1))
    ]
    lists = pl.concat(marks).select(
        "item",
        "aspect",
        list=pl.col("user") + pl.col("aspect"),
        place=pl.col("rating").rank(descending=True).over("user", "aspect"),
    )
    for method, source in ((pr.BradleyTerry(), pl.concat(marks)), (pr.PlackettLuce(), lists)):
        firsts = method.fit(pr.read(source, by="aspect")).table(top=1).drop_nulls("category")
        assert firsts.select("category", "item").rows() == [("look", "entry6"), ("taste", "entry1")]


def doubles(sizes, count=3_000):
    random = np.random.default_rng(2)
    line_ups = random.random((count, 12)).argsort(axis=1)[:, :4]
    present = random.random((count, 4)) < np.array([1, sizes, 1, sizes])
    lead = ((np.linspace(0, 2, 12)[line_ups] * present) @ [1, 1, -1, -1]) + random.logistic(size=count)
    columns = {
        name: pl.Series(np.where(present[:, at], line_ups[:, at], np.nan), nan_to_null=True).cast(int)
        for at, name in enumerate(["a1", "a2", "b1", "b2"])
    }
    return pl.DataFrame(columns | {"outcome": (lead > 0) * 1.0})


def test_a_teams_strength_is_the_sum_of_its_players_as_a_general_solver_finds():
    frame = doubles(1, 300)
    sides, sign = frame.select("a1", "a2", "b1", "b2").to_numpy(), 2 * frame["outcome"].to_numpy() - 1
    literal = minimize(
        lambda x: x @ x / 2 - log_expit(sign * (x[sides] @ [1, 1, -1, -1])).sum(), np.zeros(12), tol=1e-10
    ).x
    lists = frame.with_row_index("list").unpivot(index=["list", "outcome"], value_name="item")
    lists = lists.select(
        "list",
        "item",
        team=pl.col("variable").str.head(1),
        place=1 + (pl.col("variable").str.starts_with("a") != (pl.col("outcome") == 1)).cast(int),
    )
    for method, source in (
        (pr.BradleyTerry, frame),
        (pr.PlackettLuce, frame),
        (pr.PlackettLuce, lists),
        (pr.BradleyTerry, lists),
    ):
        assert method(prior=1, advantage=False).fit(source).table().sort("item")[
            "score"
        ].to_numpy() == pytest.approx(literal, abs=1e-4)


def test_uneven_sides_learn_what_an_extra_player_is_worth():
    board = pr.BradleyTerry().fit(doubles(0.6))
    assert board.effects().select("name", "estimate").row(0) == ("extra player", pytest.approx(1, abs=0.15))
    assert board.table().sort("item")["score"].to_numpy() == pytest.approx(np.linspace(-1, 1, 12), abs=0.25)
    fixture = {"a1": [5], "a2": [6], "b1": [11], "b2": [None]}
    assert board.predict(fixture)["win"].item() == pytest.approx(0.5, abs=0.08)


def test_players_who_always_play_together_are_said_to_and_keep_wide_intervals():
    frame = doubles(1).with_columns(
        a3=pl.when((pl.col("a1") == 3) | (pl.col("a2") == 3)).then(99),
        b3=pl.when((pl.col("b1") == 3) | (pl.col("b2") == 3)).then(99),
    )
    with pytest.warns(pr.PrefrankWarning, match='cannot be told apart: "3", "99"'):
        table = pr.BradleyTerry().fit(frame).table()
    twins = table.filter(pl.col("item").is_in([3, 99]))
    assert twins["score"][0] == pytest.approx(twins["score"][1], abs=1e-6)
    assert twins["se"].min() > 3 * table["se"].median()


def test_the_chance_of_the_top_is_that_of_the_gap_for_two_and_sums_to_its_size():
    two = pr.BradleyTerry().fit([("p", "q")] * 12 + [("q", "p")] * 8)
    gap = two.compare("p", "q")
    assert two.table(chance_of_top=1)["chance"][0] == pytest.approx(ndtr(gap.gap / gap.se), abs=0.02)
    chances = pr.BradleyTerry().fit(simulate_games(TRUTH, 900)).table(chance_of_top=5)["chance"]
    assert (chances.sum(), chances[-1]) == (pytest.approx(5), 0)


def test_the_stated_number_of_further_votes_settles_the_question():
    def after(votes):
        return (
            pr.BradleyTerry()
            .fit({"a": "p", "b": "q", "wins_a": 0.6 * votes, "wins_b": 0.4 * votes})
            .compare("p", "q")
        )

    needed = after(20).more_votes
    assert f"about {needed} more votes" in after(20).explanation
    assert after(20 + 0.7 * needed).low < 0 < after(20 + 1.3 * needed).low
    assert after(500).more_votes is None


@pytest.mark.may_warn("never meet")
def test_rank_ranges_stay_within_a_group_and_count_only_what_is_shown(cases):
    board = pr.BradleyTerry().fit(cases / "disconnected.csv")
    assert board.table().group_by("group").agg(pl.col("worst_rank").max()).sort("group")[
        "worst_rank"
    ].to_list() == [3, 2]
    large = pr.BradleyTerry().fit(simulate_games(TRUTH, 900))
    shown = large.table(min_games=33)
    assert shown["rank"].to_list() == list(range(1, len(shown) + 1))
    assert shown["worst_rank"].max() == len(shown) < 30
    assert shown["score"].equals(large.table().filter(pl.col("games") >= 33)["score"])


ENTRIES = Ids.numbered(12, "essay").values.to_list()


def unordered(pairs, *more):
    return [(*sorted(row[:2]), *row[2:]) for row in pairs.select("a", "b", *more).rows()]


def test_a_first_round_is_even_connected_and_shuffled_by_its_seed():
    pairs = pr.next_pairs(None, 24, items=ENTRIES, judges=["ann", "bo", "cy"])
    assert pairs.columns == ["a", "b", "gain", "judge"]
    assert pairs["judge"].unique_counts().to_list() == [8] * 3
    assert set(pl.concat([pairs["a"], pairs["b"]]).unique_counts()) <= {3, 4, 5}
    assert len(set(unordered(pairs))) == 24
    assert 5 < (pairs["a"] < pairs["b"]).sum() < 19
    assert pr.BradleyTerry().fit(pairs.select("a", "b").rows()).table()["group"].max() == 1
    assert pairs.equals(pr.next_pairs(None, 24, items=ENTRIES[::-1], judges=["ann", "bo", "cy"]))
    assert not pairs.equals(pr.next_pairs(None, 24, items=ENTRIES, judges=["ann", "bo", "cy"], seed=1))


@pytest.mark.may_warn("never meet", "comes from one")
def test_pending_pairs_are_not_asked_again_and_no_judge_sees_a_pair_twice():
    first = pr.next_pairs(None, 5, items=ENTRIES[:4], judges=["ann", "bo"])
    for sheet in (first, first.with_columns(outcome=pl.Series([1, 0, None, None, None]))):
        assert not set(unordered(pr.next_pairs(sheet, 1))) & set(unordered(sheet[2:]))
        rest = pr.next_pairs(sheet, 20, judges=["ann", "bo"])
        assert len(rest) == len(set(unordered(rest, "judge")) - set(unordered(first, "judge"))) == 7


def test_a_newcomer_among_well_known_items_gets_the_pairs():
    pairs = pr.BradleyTerry().fit(simulate_games(TRUTH, 300_000)).next_pairs(40, new_items=["new"])
    assert sum("new" in pair for pair in unordered(pairs)) == 40


@pytest.mark.parametrize("kinds", [2, 6])
def test_one_item_that_differs_is_named_and_chance_differences_are_not(kinds):
    named = {0.0: [], 1.3: []}
    for seed in range(8):
        random = np.random.default_rng(seed)
        (a, b), kind = random_pairs(10, 2_000, random), random.integers(kinds, size=2_000)
        for offset, found in named.items():
            strength = np.tile(np.linspace(-1, 1, 10), (kinds, 1))
            strength[0, 3] += offset
            games = {
                "a": a,
                "b": b,
                "outcome": play(strength[kind, a] - strength[kind, b], random),
                "kind": kind,
            }
            table = pr.BradleyTerry(advantage=False).fit(pr.read(games, by="kind")).table()
            found += table.filter(note="stronger here than overall").select("category", "item").rows()
    assert len(named[0.0]) <= 1
    assert named[1.3].count((0, 3)) >= 6


def test_sound_judges_who_often_tie_are_not_called_random_under_davidson():
    games = simulate_games(np.random.default_rng(0).standard_normal(30), 6000, ties=0.7).table()
    votes = games[np.repeat(np.arange(len(games)), games["weight"].cast(int))].drop("weight")
    votes = votes.sample(fraction=1, shuffle=True, seed=0).with_columns(judge=pl.int_range(pl.len()) % 40)
    judges = pr.BradleyTerry(ties="davidson").fit(votes).judges()
    assert judges["note"].unique().to_list() == [""]
