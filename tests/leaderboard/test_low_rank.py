from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.special import expit

import prefrank as pr
from experiments import cycles as experiment
from experiments.simulated.matchups import gaps_of, random_matchups, with_cycle
from prefrank.evidence import Comparisons, Ids
from prefrank.numerics import skew_factors


@pytest.fixture(scope="module")
def circular():
    truth = with_cycle(gaps_of(np.linspace(1, -1, 10)), (3, 5, 4), 1.5)
    return truth, random_matchups(truth, 10_000, np.random.default_rng(0))


@pytest.mark.parametrize("link", ["logistic", "probit"])
@pytest.mark.may_warn("go in circles", "link=probit")
def test_names_a_planted_circle_and_closes_most_of_the_gap(circular, link):
    truth, votes = circular
    board = pr.LowRank(link=link).fit(votes)
    [circle] = board.circles().to_dicts()
    assert (circle["a"], circle["b"], circle["c"]) == ("item04", "item06", "item05")
    assert circle["b_over_c"] == pytest.approx(board.probability("item06", "item05"))
    assert circle["b_over_c"] == pytest.approx(expit(truth[5, 4]), abs=0.06)
    assert 150 < circle["fewest_games"] < 260
    assert '"item04" > "item06" > "item05" > "item04"' in board.warnings[-1]
    plain, ours, best = (
        experiment.expected_loss(truth, matrix)
        for matrix in (experiment.by_name(pr.BradleyTerry().fit(votes)), experiment.by_name(board), truth)
    )
    assert plain - ours > 0.8 * (plain - best)


@pytest.mark.may_warn("go in circles")
def test_scores_are_mean_gaps_without_intervals(circular):
    board = pr.LowRank(rank=2, penalty=3).fit(circular[1])
    assert board.table()["score"].to_numpy() == pytest.approx(board.matrix().mean(axis=1))
    assert board.table()["low"].null_count() == 10
    assert "rank 2, penalty 3)" in board.warnings[0]


@pytest.mark.may_warn("go in circles")
def test_rock_paper_scissors():
    items = Ids.numbered(3, "hand")
    board = pr.LowRank().fit(Comparisons.from_codes(items, [0, 1, 2], [1, 2, 0], [1, 1, 1], weight=[30] * 3))
    assert board.circles().row(0)[:3] == ("hand1", "hand2", "hand3")
    assert board.probability("hand3", "hand1") > 0.9
    assert board.table()["score"].abs().max() < 1e-3


@pytest.mark.may_warn("go in circles")
def test_the_strongest_circles_are_those_of_a_search_over_all_triples():
    truth = 2 * np.sin(gaps_of(np.random.default_rng(1).uniform(0, 2 * np.pi, 12)))
    board = pr.LowRank(rank=1, penalty=2).fit(random_matchups(truth, 50_000, np.random.default_rng(0)))
    chance = expit(board.matrix())
    weakest = [min(chance[a, b], chance[b, c], chance[c, a]) for a, b, c in permutations(range(12), 3)]
    found = board.circles().select("a_over_b", "b_over_c", "c_over_a").min_horizontal()
    assert found.to_list() == pytest.approx(sorted(weakest, reverse=True)[:30:3])


def test_finds_none_in_transitive_data():
    random = np.random.default_rng(0)
    assert sum(any(experiment.transitive(10, 2000, False, random)) for _ in range(40)) <= 2


def test_without_circles_it_is_bradley_terry_and_says_so(caplog):
    votes = random_matchups(gaps_of(np.linspace(0, 2, 8)), 2000, np.random.default_rng(0))
    with caplog.at_level("INFO", "prefrank"):
        board = pr.LowRank().fit(votes)
    assert "No circles found" in caplog.text
    assert board.matrix() == pytest.approx(
        pr.BradleyTerry(prior="none", advantage=False).fit(votes).matrix(), abs=1e-5
    )


@pytest.mark.may_warn("go in circles")
def test_votes_repeated_within_a_cluster_are_no_evidence_of_circles():
    once = random_matchups(np.zeros((8, 8)), 60, np.random.default_rng(0))
    repeated = once.reweighted(50 * once.weight)
    assert len(pr.LowRank().fit(repeated).circles())
    clustered = replace(repeated, cluster=np.arange(len(once), dtype=np.int32))
    assert pr.LowRank().fit(clustered).circles().is_empty()


@pytest.mark.may_warn("match-ups depart", "did not converge")
def test_stopping_early_is_said(circular, monkeypatch):
    monkeypatch.setattr(skew_factors, "_MAX_STEPS", 1)
    assert any("did not converge" in text for text in pr.LowRank(rank=1).fit(circular[1]).warnings)


@pytest.mark.may_warn("match-ups depart")
def test_beats_bradley_terry_on_held_out_arena_votes(data):
    saved, _ = experiment.arena(data, seed=0)
    assert saved > 20
