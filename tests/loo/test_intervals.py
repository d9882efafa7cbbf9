"""Jackknife+ intervals and sets, against the definition on scikit-learn's refits."""

import jax
import numpy as np
import pytest
from sklearn import datasets, linear_model

from jaxlearn import Status, loo
from jaxlearn.loo.estimators import GaussianLOO, LogisticLOO
from tests.loo.references import synthetic

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")


def refits(peer, X, y, method):
    """Shape [29, rows, ...]: the predictions of the fit without each of the first 29 rows."""
    others = (np.delete(np.arange(29), row) for row in range(29))
    return np.array([getattr(peer.fit(X[rows], y[rows]), method)(X) for rows in others])


def ends(means, y, rank, spread=np.ones_like):
    own = means.diagonal()
    margins = (abs(y[:29] - own) / spread(own))[:, None] * spread(means[:, 29:])
    return np.sort(means[:, 29:] - margins, 0)[-rank], np.sort(means[:, 29:] + margins, 0)[rank - 1]


def test_the_published_method_on_diabetes():
    X, y = datasets.load_diabetes(return_X_y=True)
    found = loo.intervals(X[:342], y[:342], loo.Gaussian(), X[342:], alpha=1.0, confidence=0.9)
    expected = pytest.approx([72.014391, 260.223902], abs=1e-6)  # by 342 refits, to six decimals
    assert [found.lower[0], found.upper[0]] == expected
    assert GaussianLOO(1.0).fit(X[:342], y[:342]).predict_interval(X[342:])[0] == expected


@pytest.mark.parametrize(("confidence", "rank"), [(0.9, 27), (0.1, 3), (0.7, 21), (0.95, 29)])
def test_a_ridges_intervals_are_exact_and_rows_of_weight_0_do_not_count(confidence, rank):
    X, y, _, _ = synthetic(loo.Gaussian(), seed=rank)
    found = loo.intervals(X, y, loo.Gaussian(), X[29:], 2.0, confidence, weights=np.arange(40) < 29)
    expected = ends(refits(linear_model.Ridge(2.0), X, y, "predict"), y, rank)
    np.testing.assert_allclose([found.lower, found.upper], expected, 1e-9)


def test_too_few_rows_give_unbounded_intervals_and_a_failed_fit_gives_nan():
    X, y, _, _ = synthetic(loo.Gaussian())
    found = loo.intervals(X, y, loo.Gaussian(), X[29:], 2.0, 0.99)
    assert found.status == 0 and (found.upper == np.inf).all() and (found.lower == -np.inf).all()
    call = jax.jit(lambda alpha, level: loo.intervals(X * 0, y, loo.Gaussian(), X, alpha, level))
    for found, status in (
        (call(0.0, 0.9), Status.SINGULAR),
        (call(1.0, 1.5), Status.INVALID_INPUT),
    ):
        assert found.status == status and np.isnan([found.mean, found.lower, found.upper]).all()


@pytest.mark.parametrize("scaled", [False, True])
def test_a_poisson_fit_with_every_row_refitted(scaled):
    X, y, _, _ = synthetic(loo.Poisson())
    found = loo.intervals(X[:29], y[:29], loo.Poisson(), X[29:], 5.0, 0.8, refit=29, scaled=scaled)
    peer = linear_model.PoissonRegressor(alpha=5 / 28, solver="newton-cholesky", tol=1e-12)
    expected = ends(refits(peer, X, y, "predict"), y, 24, np.sqrt if scaled else np.ones_like)
    np.testing.assert_allclose([found.lower, found.upper], np.maximum(expected, 0), 1e-6)


def test_sets_of_classes():
    X, y, _, _ = synthetic(loo.Multinomial(3))
    peer = linear_model.LogisticRegression(C=0.2, solver="newton-cg", tol=1e-12)
    chances = refits(peer, X, y, "predict_proba")
    own = chances[np.arange(29), np.arange(29), y[:29]]
    expected = (own[:, None, None] > chances[:, 29:]).sum(axis=0) < 21
    found = loo.intervals(X[:29], y[:29], loo.Multinomial(3), X[29:], 5.0, 0.7, refit=29)
    assert (found.sets == expected).all() and 0 < expected.mean() < 1 and found.lower is None


def test_one_step_sets_cover_over_seeds():
    def covered(key):
        X, noise = (jax.random.normal(k, (110, 4)) for k in jax.random.split(key))
        y = (X[:, 0] + noise[:, 0] > 0).astype(int)
        found = loo.intervals(X[:60], y[:60], loo.Logistic(), X[60:], confidence=0.8)
        return found.sets[np.arange(50), y[60:]].mean()

    shares = jax.lax.map(covered, jax.random.split(jax.random.key(0), 200))
    # The rank is 49 of 61, and the mean of 200 seeds has the standard error 0.005.
    assert shares.mean() == pytest.approx(49 / 61, abs=0.02)


def test_an_estimators_sets_follow_its_classes():
    X, y, _, _ = synthetic(loo.Logistic())
    model = LogisticLOO(alpha=5.0).fit(X, np.where(y, "no", "yes"))
    expected = loo.intervals(X, 1 - y, loo.Logistic(), X, 5.0, 0.6).sets
    assert (model.predict_set(X, 0.6) == expected).all() and not expected.all()
    with pytest.warns(RuntimeWarning, match="at most 40/41"):
        assert model.predict_set(X, 0.99).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X_new": np.ones((2, 3))}, "with the features of X"),
        ({"X_new": np.full((2, 7), np.nan)}, r"X_new\[0, 0\] is nan"),
        ({"confidence": 90}, "confidence is 90"),
        ({"offset": np.zeros(40)}, "give offset_new"),
        ({"family": loo.Custom(lambda u, y: (u - y) ** 2)}, "declares a link"),
    ],
)
def test_bad_input_is_named(options, message):
    X, y, _, _ = synthetic(loo.Gaussian())
    with pytest.raises((ValueError, TypeError), match=message):
        loo.intervals(X, y, **{"family": loo.Gaussian(), "X_new": X} | options)
