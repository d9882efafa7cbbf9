"""Sparse matrices, and the risk from random probes."""

import jax
import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, linear_model

from jaxlearn import Status, loo
from jaxlearn.loo.sparse import problem

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")

rng, KEY = np.random.default_rng(0), jax.random.key(0)
X = sparse.random_array((400, 120), density=0.08, random_state=rng, format="csr")
X.data = rng.normal(size=X.nnz)
U = X @ rng.normal(size=120) / 4
LABELS, COUNTS = 1.0 * (rng.logistic(size=400) < 2 * U), 1.0 * rng.poisson(np.exp(U))
WEIGHTS, OFFSET = rng.integers(3, size=400), rng.normal(0, 0.2, 400)


def test_a_small_sparse_matrix_is_taken_and_a_large_one_is_sent_on():
    digits, y = datasets.load_digits(return_X_y=True)
    risk = loo.estimate(sparse.csr_matrix(digits), y, loo.Gaussian(), 100.0).risk
    assert 2 * risk == pytest.approx(
        -linear_model.RidgeCV([100.0]).fit(digits, y).best_score_, 1e-9
    )
    with pytest.raises(ValueError, match="loo.randomized keeps it sparse"):
        loo.estimate(sparse.eye_array(10**5), np.ones(10**5), loo.Gaussian())


@pytest.mark.parametrize(
    ("family", "y"),
    [
        (loo.Logistic(), LABELS),
        (loo.Poisson(), COUNTS),
        (loo.Huber(0.5), 1e3 + COUNTS),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_risk_is_the_dense_one_within_its_error_bar(family, y):
    terms = {"alpha": np.linspace(3, 9, 120), "weights": WEIGHTS, "offset": OFFSET}
    found, dense = loo.randomized(KEY, X, y, family, **terms), loo.estimate(X, y, family, **terms)
    assert abs(found.risk - dense.risk) < min(4 * found.standard_error, 0.02 * dense.risk)
    np.testing.assert_allclose(found.coef, dense.coef, atol=1e-3)  # the default tolerance


def test_few_probes_give_no_bias_and_an_error_bar_that_is_not_too_short():
    peer = linear_model.RidgeCV([0.5]).fit(X.toarray(), COUNTS)
    keys = jax.random.split(KEY, 60)
    runs = [loo.randomized(key, X, COUNTS, loo.Gaussian(), 0.5, probes=16) for key in keys]
    risks, errors = np.array([(run.risk, run.standard_error) for run in runs]).T
    exact, spread = -peer.best_score_ / 2, risks.std()
    assert abs(risks.mean() - exact) < 3 * spread / 60**0.5 and 0.8 < errors.mean() / spread < 2
    # The mean loss of the noisy predictions does have the bias.
    plain = np.mean([(run.predictions - COUNTS) ** 2 / 2 for run in runs])
    assert plain - exact > 3 * spread / 60**0.5


@pytest.mark.parametrize("shape", [(300, 20), (40, 60)])
def test_correlated_unscaled_columns_and_a_fit_that_nearly_interpolates(shape):
    random = np.random.default_rng(1)
    X = (random.normal(size=shape).cumsum(axis=1) + 100) * 10 ** random.uniform(-1, 1, shape[1])
    y = 1e-8 * (X[:, 3] / X[:, 3].std() + random.normal(size=len(X)))
    found = loo.randomized(KEY, X, y, loo.Gaussian(), 0.1, probes=512)
    exact = -linear_model.RidgeCV([0.1]).fit(X, y).best_score_ / 2
    assert abs(found.risk - exact) < 4 * found.standard_error < 0.25 * exact


def test_every_format_gives_the_same_and_the_matrix_is_not_changed():
    entries = X.tocoo()
    halves = np.tile(entries.data / 2, 2), tuple(np.tile(entries.coords, 2))
    repeated = sparse.csr_array(
        (np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), X.shape
    )
    forms = (
        X,
        X.toarray(),
        sparse.csc_matrix(X),
        X.tolil(),
        sparse.coo_array(halves, X.shape),
        repeated,
    )
    risks = [loo.randomized(KEY, form, LABELS, loo.Logistic(), probes=16).risk for form in forms]
    assert risks == pytest.approx([risks[0]] * 6, 1e-12) and repeated.nnz == 2 * X.nnz


def test_a_missing_class_and_a_lone_row_have_statuses():
    none = loo.randomized(KEY, X, 0 * LABELS, loo.Logistic())
    assert none.status == Status.NO_FIT and np.isnan([none.risk, *none.coef]).all()
    lone = loo.randomized(KEY, X, np.arange(400) == 7, loo.Logistic(), probes=16)
    assert np.flatnonzero(lone.row_status).tolist() == [7] and np.isnan(lone.risk)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": sparse.coo_array(([np.inf], ([5], [2])), (400, 3))}, r"X\[5, 2\] is inf"),
        ({"y": COUNTS}, "must be 0 or 1"),
        ({"y": LABELS[1:]}, "one for each row"),
        ({"alpha": 0}, "above 0"),
        ({"family": loo.Multinomial(2)}, "neither Multinomial"),
        ({"key": 0}, "JAX key"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        loo.randomized(**{"key": KEY, "X": X, "y": LABELS, "family": loo.Logistic()} | options)


@pytest.mark.parametrize("shape", [(50, 7), (7, 50)])
def test_products_by_strips_are_those_of_the_dense_design(shape, monkeypatch):
    monkeypatch.setattr(problem, "_LEAST_ENTRIES_FOR_STRIPS", 0)
    monkeypatch.setattr(problem, "_ROWS_A_STRIP", 3)
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, shape).astype(float)  # Whole numbers make every order of sums exact.
    design, Z = problem.Design(sparse.csr_array(X), True), np.c_[X, np.ones(len(X))]
    theta, by_row = rng.integers(9, size=(Z.shape[1], 4)) / 1, rng.integers(9, size=(len(Z), 4)) / 1
    np.testing.assert_array_equal(design.times(theta), Z @ theta)
    np.testing.assert_array_equal(design.transposed_times(by_row), Z.T @ by_row)
