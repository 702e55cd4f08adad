import numpy as np
import pytest
from scipy.sparse import csr_array

from prefrank.numerics.products_kernels import inner_products, item_columns
from prefrank.numerics.threads import computing
from prefrank.personal.methods.ordinal_factors import pattern, rows
from prefrank.personal.methods.ordinal_factors.priors import DrawMoments
from prefrank.personal.methods.ordinal_factors.rows import (
    CellRows,
    Regression,
    posterior_means,
    regress_grams,
)

LENGTHS = [0, 1, 17, 95, 96, 97, 512, 513, 1300, *range(12), 0]
SIZES = [2, 7, 8, 15, 16, 17, 22, 23, 24, 31, 47, 63, 119]


def problem(size):
    rng, starts = np.random.default_rng(size), np.cumsum([0, *LENGTHS])
    other, value = rng.integers(300, size=starts[-1], dtype=np.int32), rng.standard_normal(starts[-1], "f")
    root = rng.standard_normal((size, size))
    regression = Regression(1.7, root @ root.T + np.eye(size), overshoot=0.6)
    cells = starts, other, value, rng.standard_normal((300, size), "f")
    return cells, regression, rng.standard_normal((3, len(LENGTHS), size))


@pytest.mark.parametrize("size", SIZES)
def test_the_regressions_equal_the_textbook_posterior(size):
    (starts, other, value, table), regression, (prior_means, earlier, normals) = problem(size)
    means, draws, error = prior_means.copy(), earlier.copy(), 0
    found_error = CellRows(starts, other, value, table).regress(regression, means, draws, normals)
    for row in range(len(LENGTHS)):
        cells = slice(starts[row], starts[row + 1])
        design = table[other[cells]].astype(float)
        target = value[cells] - design[:, 0]
        design[:, 0] = 1
        total = regression.prior_precision + 1.7 * design.T @ design
        mean = np.linalg.solve(total, regression.prior_precision @ prior_means[row] + 1.7 * design.T @ target)
        deviation = np.linalg.solve(np.linalg.cholesky(total).T, normals[row])
        draw = mean - 0.6 * (earlier[row] - mean) + 0.8 * deviation
        assert means[row] == pytest.approx(mean, abs=2e-4)
        assert draws[row] == pytest.approx(draw, abs=2e-4)
        error += np.sum((target - design @ draw) ** 2)
    assert found_error == pytest.approx(error, rel=1e-4)
    alone = posterior_means(starts, other, value, table, 1.7, prior_means, regression.prior_precision)
    assert np.array_equal(alone, means)


@pytest.mark.parametrize("size", [7, 23])
def test_a_row_is_rounded_alike_in_any_lane_block_and_thread(size, monkeypatch):
    (starts, *cells), regression, (prior, _, _) = problem(size)
    together = posterior_means(starts, *cells, 1.7, prior, regression.prior_precision)
    monkeypatch.setattr(rows, "_CELLS_IN_A_BLOCK", 300)
    with computing(3):
        apart = posterior_means(starts[3:], *cells, 1.7, prior[3:], regression.prior_precision)
    assert np.array_equal(apart, together[3:])


def test_the_sums_of_two_sets_of_cells_give_the_regression_on_both():
    (starts, other, value, table), regression, (means, draws, normals) = problem(23)
    is_first = np.arange(len(other)) % 3 == 0
    grams = sum(
        CellRows(np.append(0, np.cumsum(keep))[starts], other[keep], value[keep], table).grams()
        for keep in (is_first, ~is_first)
    )
    expected = means.copy(), draws.copy()
    error = CellRows(starts, other, value, table).regress(regression, *expected, normals)
    assert regress_grams(grams, regression, means, draws, normals) == pytest.approx(error, rel=1e-4)
    assert draws == pytest.approx(expected[1], abs=2e-4)


@pytest.mark.parametrize("size", [23, 119])
def test_a_long_row_of_nearly_equal_predictors_is_still_fitted(size):
    rng, count = np.random.default_rng(0), 200_000
    table = (0.3 + 0.01 * rng.standard_normal((50, size))).astype("f")
    other = rng.integers(50, size=count, dtype=np.int32)
    value, design = rng.standard_normal(50, "f")[other], np.hstack((np.ones((50, 1)), table[:, 1:]))[other]
    found = posterior_means(
        np.array([0, count]), other, value, table, 1.5, np.zeros((1, size)), 10 * np.eye(size)
    )
    exact = np.linalg.solve(
        10 * np.eye(size) + 1.5 * design.T @ design, 1.5 * design.T @ (value - table[other, 0])
    )
    assert design[:500] @ found[0] == pytest.approx(design[:500] @ exact, abs=0.02)


@pytest.mark.parametrize(
    ("users", "items", "width"), [(3, 300, 600), (17, 1100, 1100), (8, 64, 60), (1, 1, 1)]
)
def test_inner_products_equal_a_matrix_product(users, items, width):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((users, 7)), rng.standard_normal((items, 7))
    found = inner_products(left, item_columns(right), width)
    assert found == pytest.approx(np.pad(left @ right.T, ((0, 0), (0, width)))[:, :width], abs=1e-5)
    assert np.array_equal(inner_products(left[-1:], item_columns(right), width), found[-1:])


@pytest.mark.parametrize("width", [5, 40, 112])
def test_the_product_with_the_pattern_equals_that_of_dense_matrices(width, monkeypatch):
    rng = np.random.default_rng(0)
    met, basis = rng.random((70, 40)) < np.linspace(0, 1, 70)[:, None], rng.standard_normal((40, width), "f")
    monkeypatch.setattr(pattern, "_USERS_IN_A_SUM", 32)
    expected = met.T @ (met @ basis / np.maximum(met.sum(axis=1, keepdims=True), 1))
    assert pattern._gram_product(csr_array(met.astype("f")), basis) == pytest.approx(expected, abs=1e-4)


def test_moments_add_up_and_rotate_as_their_draws_do():
    features, draw, rotation = np.random.default_rng(0).standard_normal((3, 6, 6))
    found = (DrawMoments.of(features[:2], draw[:2]) + DrawMoments.of(features[2:], draw[2:])).rotated(
        rotation
    )
    for name, expected in vars(DrawMoments.of(features, draw @ rotation)).items():
        assert getattr(found, name) == pytest.approx(expected)
