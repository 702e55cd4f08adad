"""The learnt prior against exact integration, and the intervals that it gives on chosen pairs."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.special import log_expit

import prefrank as pr
from experiments.coverage import collected, covered
from experiments.simulated.games import simulate_games, simulate_prompts, simulate_rankings
from experiments.simulated.jury import simulate_jury
from prefrank.leaderboard.engines.static import learning

pytestmark = pytest.mark.may_warn("no finite maximum", "never meet", "Unranked")


@pytest.mark.parametrize("games", [6, 20, 60])
def test_means_and_errors_are_near_those_of_the_exact_posterior(games):
    """Importance sampling from the hierarchical prior is slow, and exact in the limit."""
    evidence, random = simulate_games(np.array([-1.5, 0, 0.5, 1]), games, seed=3), np.random.default_rng(0)
    sd = np.abs(random.standard_cauchy(600_000))
    draws = sd[sd < 12, None] * random.standard_normal((np.sum(sd < 12), 4))
    gaps = (draws[:, evidence.a] - draws[:, evidence.b]) * (2 * evidence.outcome - 1)
    weight, draws = np.exp(log_expit(gaps) @ evidence.weight), draws - draws.mean(axis=1, keepdims=True)
    mean = weight @ draws / weight.sum()
    se = np.sqrt(weight @ (draws - mean) ** 2 / weight.sum())
    table = pr.BradleyTerry(advantage=False).fit(evidence).table().sort("item")
    assert table["score"].to_numpy() == pytest.approx(mean, abs=0.2 * se.max())
    assert table["se"].to_numpy() == pytest.approx(se, rel=0.15)


def test_the_diagonal_shortcut_of_large_boards_is_near_the_full_inverse(monkeypatch):
    games = simulate_games(1.5 * np.random.default_rng(0).standard_normal(150), 900)
    full = pr.BradleyTerry().fit(games)
    monkeypatch.setattr(learning, "_MAX_INVERTED", 0)
    short = pr.BradleyTerry().fit(games)
    assert short.prior == pytest.approx(full.prior, rel=0.06)
    for column in ("score", "se"):
        assert short.table().sort("item")[column].to_numpy() == pytest.approx(
            full.table().sort("item")[column].to_numpy(), rel=0.06, abs=0.04
        )


@pytest.mark.parametrize(
    ("method", "draw"),
    [
        (pr.BradleyTerry(), lambda truth: simulate_games(truth, 2_400)),
        (pr.BradleyTerry(), lambda truth: simulate_games(truth, 2_400, ties=0.45)),
        (pr.BradleyTerry(levels=False), lambda truth: simulate_jury(truth, 300, 6, marks=None)),
        (pr.PlackettLuce(), lambda truth: simulate_rankings(truth, 400, 5)),
    ],
)
@pytest.mark.may_warn("Among the judges")
def test_the_sd_and_the_reliability_are_recovered_from_each_kind_of_evidence(method, draw):
    truth = 0.8 * np.random.default_rng(1).standard_normal(240)
    board = method.fit(draw(truth))
    assert board.prior == pytest.approx(truth.std(), rel=0.12)
    assert 0.91 < covered(board, truth).mean() < 0.985
    squared = np.corrcoef(board.table().sort("item")["score"], truth)[0, 1] ** 2
    assert board.reliability == pytest.approx(squared, abs=0.06)


def test_intervals_cover_when_next_chooses_the_pairs():
    hits = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        truth = 1.5 * random.standard_normal(60)
        hits.append(covered(collected(truth, 20, True, pr.BradleyTerry(), random), truth))
    assert 0.91 < np.mean(hits) < 0.985


def test_coin_flips_on_chosen_pairs_give_no_order(cases):
    board = pr.BradleyTerry().fit(cases / "files/coin-flips-on-chosen-pairs.csv")
    assert np.ptp(board.table()["score"].to_numpy()) < 1.5
    assert board.reliability < 0.3


@pytest.mark.may_warn("Among the judges")
def test_two_way_clustering_is_the_sum_of_two_sandwiches_less_that_of_their_intersection():
    votes = simulate_prompts(np.linspace(-1, 1, 5), 200, 300, 20_000)
    board = pr.BradleyTerry(prior="none", advantage=False).fit(votes)
    table = board.table().sort("item")
    design = np.eye(5)[votes.a] - np.eye(5)[votes.b]
    chance = 1 / (1 + np.exp(-design @ table["score"].to_numpy()))
    bread = np.linalg.pinv(design.T @ (design * (votes.weight * chance * (1 - chance))[:, None]), 1e-9)

    def meat(cluster):
        sums = np.zeros((cluster.max() + 1, 5))
        np.add.at(sums, cluster, design * (votes.weight * (votes.outcome - chance))[:, None])
        return sums.T @ sums

    literal = bread @ (meat(votes.user) + meat(votes.prompt) - meat(votes.user * 300 + votes.prompt)) @ bread
    assert table["se"].to_numpy() == pytest.approx(np.sqrt(literal.diagonal()), rel=0.025)


def test_voters_and_prompts_are_clusters_unless_that_is_switched_off():
    votes = simulate_prompts(np.linspace(-1, 1, 5), 40, 40, 4_000)
    frame = pl.DataFrame(
        {
            "judge": votes.user,
            "prompt": votes.prompt,
            "a": votes.a,
            "b": votes.b,
            "outcome": votes.outcome,
            "weight": votes.weight,
        }
    )

    def se(cluster):
        return pr.BradleyTerry().fit(pr.read(frame, columns=cluster)).table()["se"].mean()

    assert se({}) == pytest.approx(se({"cluster": ["judge", "prompt"]}))
    assert se({}) > 1.1 * se({"cluster": "judge"}) > 1.5 * se({"cluster": None})


@pytest.mark.may_warn("Among the judges", "are approximate")
def test_films_with_a_handful_of_ratings_do_not_lead(data):
    assert pr.BradleyTerry().fit(data / "ml-1m/ratings.dat").table()["games"][:10].min() > 50


@pytest.mark.may_warn("Among the judges", "rest on only", "one rater")
def test_tiny_boards_converge_and_judges_who_agree_do_not_blow_the_prior_up():
    for seed in range(30):
        random = np.random.default_rng(seed)
        truth, rows = random.choice([0.0, 1, 8]) * random.standard_normal(random.integers(3, 7)), 3 + seed
        games = simulate_games(truth, rows).table().drop("weight", strict=False)
        judged = games.with_columns(judge=random.integers(3, size=len(games)))
        board = pr.BradleyTerry(prior="learn").fit(judged if seed % 2 else games)
        assert board.converged
        assert board.prior < 9
        lists = simulate_rankings(truth, rows, 3, seed=seed)
        assert (pr.PlackettLuce if seed % 2 else pr.BradleyTerry)(prior="learn").fit(lists).converged


def test_davidsons_ties_leave_the_learnt_sd_and_the_intervals_right():
    truth = np.random.default_rng(0).standard_normal(150)
    games = simulate_games(truth, 1_500)
    gap = truth[games.a] - truth[games.b]
    tied = np.random.default_rng(1).random(len(gap)) < 1 / (1 + 2 * np.cosh(gap / 2))
    games = pr.Comparisons.from_codes(games.items, games.a, games.b, np.where(tied, 0.5, games.outcome))
    board = pr.BradleyTerry(ties="davidson").fit(games)
    assert board.prior == pytest.approx(truth.std(), rel=0.15)
    assert 0.9 < covered(board, truth).mean() < 0.99
    assert board.effects()["estimate"][-1] == pytest.approx(0, abs=0.15)


@pytest.mark.may_warn("no finite maximum", "rest on only")
def test_a_unanimous_jury_separates_the_first_from_the_last_though_the_scale_is_unknown():
    votes = [{"judge": j, "winner": a, "loser": b} for j in "xyz" for a, b in combinations("abcde", 2)]
    board = pr.BradleyTerry(prior="learn").fit(votes)
    table = board.table(chance_of_top=3)
    assert table["worst_rank"][0] < 5
    assert table["best_rank"][-1] > 1
    assert table["chance"].is_sorted(descending=True)
    forward, backward = board.compare("a", "e"), board.compare("e", "a")
    assert 0 < forward.low == pytest.approx(-backward.high)
    assert forward.more_votes is None
    assert "clearly ahead" in forward.explanation
