import numpy as np
import pytest
from scipy.special import expit, log_expit, log_ndtr, ndtri

import prefrank as pr
from experiments.simulated.kendall import kendall_distance
from experiments.simulated.matchups import distinct_matchups, evenly_spaced, gaps_of, random_matchups
from prefrank.evidence import Comparisons, Ids
from prefrank.leaderboard.methods.one_bit import method as one_bit


def by_name(board):
    back = np.argsort(board.table()["item"].to_numpy())
    return board.matrix()[np.ix_(back, back)]


def wins_of(games):
    wins = np.zeros((len(games.items),) * 2)
    np.add.at(wins, (games.a, games.b), games.weight * games.outcome)
    np.add.at(wins, (games.b, games.a), games.weight * (1 - games.outcome))
    return wins


def sample(seed, games, count=8):
    random = np.random.default_rng(seed)
    return random_matchups(gaps_of(random.normal(size=count)), games, random)


@pytest.mark.parametrize(
    ("games", "bound", "rank"), [(40, 1.0, 2), (40, 4.0, 1), (300, 0.6, 2), (3000, 5.0, 2)]
)
def test_is_feasible_and_as_good_as_a_general_solver_over_all_matrices(games, bound, rank):
    import cvxpy

    votes, radius = sample(games, games), bound * 8 * rank**0.5
    wins, free = wins_of(votes), cvxpy.Variable((8, 8))
    loss = cvxpy.sum(
        cvxpy.multiply(wins, cvxpy.logistic(-free)) + cvxpy.multiply(wins.T, cvxpy.logistic(free))
    )
    least = cvxpy.Problem(cvxpy.Minimize(loss / 2), [cvxpy.normNuc(free) <= radius, cvxpy.abs(free) <= bound])
    matrix = by_name(pr.OneBit(bound=bound, rank=rank).fit(votes))
    assert np.abs(matrix).max() <= bound
    assert np.linalg.norm(matrix, "nuc") <= radius * (1 + 1e-12)
    assert -np.sum(wins * log_expit(matrix)) == pytest.approx(least.solve(solver="CLARABEL"), rel=1e-4)


@pytest.mark.may_warn("link=probit", "Only the bound")
def test_probit_is_as_good_as_a_general_solver():
    import cvxpy

    votes, radius = sample(1, 60), 8 * 2**0.5
    wins = wins_of(votes)
    matrix = ndtri(expit(by_name(pr.OneBit(bound=1, link="probit").fit(votes))))
    assert np.abs(matrix).max() <= 1 + 1e-12
    assert np.linalg.norm(matrix, "nuc") == pytest.approx(radius, rel=1e-4)
    # cvxpy has no exact log Φ. Tangents bound the loss from below, so its optimum over them is a floor.
    free, floor = cvxpy.Variable((8, 8)), cvxpy.Variable((8, 8))
    limits = [cvxpy.normNuc(free) <= radius, cvxpy.abs(free) <= 1, free == -free.T]
    for point in (matrix - 0.02, matrix, matrix + 0.02):
        slope = np.exp(-(point**2) / 2 - log_ndtr(point)) / np.sqrt(2 * np.pi)
        limits.append(floor >= -log_ndtr(point) - cvxpy.multiply(slope, free - point))
    least = cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(cvxpy.multiply(wins, floor))), limits).solve("CLARABEL")
    assert -np.sum(wins * log_ndtr(matrix)) == pytest.approx(least, rel=1e-4)


def test_scores_are_row_means_and_chances_are_entries():
    board = pr.OneBit().fit(sample(2, 100))
    table, matrix = board.table(), board.matrix()
    assert table["score"].to_numpy() == pytest.approx((matrix - matrix.T).sum(axis=1) / 16)
    assert board.probability(table["item"][1], table["item"][5]) == pytest.approx(expit(matrix[1, 5]))
    assert table["se"].null_count() == 8


def test_a_loose_bound_still_fills_in_a_pair_that_never_met():
    truth = gaps_of(np.linspace(0, 2, 10))
    votes = random_matchups(truth, 1_000_000, np.random.default_rng(0))
    unseen = votes.subset((votes.a != 1) | (votes.b != 7))
    assert by_name(pr.OneBit(bound=10).fit(unseen))[1, 7] == pytest.approx(truth[1, 7], abs=0.1)


@pytest.mark.may_warn("Only the budget", "level in last place", "Only the bound")
def test_the_vector_method_ranks_better_when_few_pairs_are_seen():
    random, truth = np.random.default_rng(0), evenly_spaced(30, 150)
    assert truth.sum() == pytest.approx(150)
    distances = np.zeros(2)
    for _ in range(10):
        votes = distinct_matchups(gaps_of(truth), 0.3, random)
        assert len(votes) == votes.weight.sum() == 130
        for position, method in enumerate((pr.Constrained(budget=150), pr.OneBit(bound=truth.max()))):
            scores = method.fit(votes).table().sort("item")["score"].round(4)
            distances[position] += kendall_distance(truth, scores, tie_cost=0.5) / 10
    assert distances[0] < distances[1] < 0.2


@pytest.mark.may_warn("never meet", "one-bit assumes")
def test_groups_that_never_meet_have_no_entries_between_them(cases):
    board = pr.OneBit().fit(pr.read(cases / "disconnected.csv"))
    group = board.table()["group"].to_numpy()
    assert (np.isnan(board.matrix()) == (group[:, None] != group)).all()


@pytest.mark.may_warn("did not converge")
def test_stopping_early_is_said_and_stays_feasible(monkeypatch):
    monkeypatch.setattr(one_bit, "_MAX_STEPS", 20)
    board = pr.OneBit(bound=1, tolerance=1e-9).fit(sample(3, 200, count=20))
    assert any("did not converge" in text for text in board.warnings)
    assert np.linalg.norm(board.matrix(), "nuc") <= 20 * 2**0.5 + 1e-9


def test_too_many_items_are_refused_with_a_way_round():
    chain = Comparisons.from_codes(
        Ids.numbered(1001, "i"), np.arange(1000), np.arange(1, 1001), np.ones(1000)
    )
    with pytest.raises(pr.PrefrankError, match=r"at most 1,000 items.*bradley-terry"):
        pr.OneBit().fit(chain)


@pytest.mark.may_warn("one-bit assumes")
def test_a_schedule_that_is_far_from_random_is_said():
    votes = random_matchups(gaps_of(np.linspace(0, 3, 30)), 20_000, np.random.default_rng(0))
    schedules = {"hubs": votes.a < 4, "ladder": votes.b - votes.a < 4}
    schedules["third"] = np.random.default_rng(0).random((30, 30))[votes.a, votes.b] < 1 / 3
    said = {
        name: any("at random" in text for text in pr.OneBit().fit(votes.subset(kept)).warnings)
        for name, kept in schedules.items()
    }
    assert said == {"third": False, "hubs": True, "ladder": True}


@pytest.mark.may_warn("Only the bound", "one-bit assumes")
def test_too_few_pairs_are_said(cases):
    assert any("few rivals" in text for text in pr.OneBit().fit(pr.read(cases / "chain.csv")).warnings)
