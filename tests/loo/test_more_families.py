"""Gamma, Tweedie, negative binomial, probit and Huber, and every family's standard errors."""

import jax
import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from jaxlearn import Status, loo

pytestmark = pytest.mark.usefixtures("x64", "unoptimised")

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 3)) * [1, 10, 0.1] + 2
Z, U = sm.add_constant(X), 0.4 * X[:, 0]
WEIGHTS, OFFSET = rng.uniform(0.5, 2, 80), rng.normal(0, 0.02, 80)
AMOUNTS, COUNTS = rng.gamma(5, np.exp(U) / 5), rng.poisson(rng.gamma(2, np.exp(U))).astype(float)
LABELS, WILD = 1.0 * (U + rng.normal(size=80) > 0.8), U + rng.standard_t(2, 80)
links = sm.families.links
CASES = {
    "gamma": (loo.Gamma(), sm.families.Gamma(links.Log()), AMOUNTS),
    "tweedie": (loo.Tweedie(1.3), sm.families.Tweedie(var_power=1.3), AMOUNTS * LABELS),
    "negative binomial": (
        loo.NegativeBinomial(0.6),
        sm.families.NegativeBinomial(alpha=0.6),
        COUNTS,
    ),
    "probit": (loo.Probit(), sm.families.Binomial(links.Probit()), LABELS),
}
# statsmodels stops on the deviance, which leaves half the digits in the coefficients.
PEER = 1e-6


def joined(found):
    return np.append(found.intercept, found.coef)


@pytest.mark.parametrize(("family", "theirs", "y"), CASES.values(), ids=CASES)
def test_the_fit_its_errors_and_its_left_out_rows_equal_statsmodels(family, theirs, y):
    def peer(rows=slice(None)):
        return sm.GLM(y[rows], Z[rows], theirs, OFFSET[rows], var_weights=WEIGHTS[rows]).fit(
            tol=1e-14
        )

    terms, whole = {"weights": WEIGHTS, "offset": OFFSET}, peer()
    est = loo.estimate(X, y, family, 0.0, **terms)
    np.testing.assert_allclose(joined(est), whole.params, PEER, PEER)
    deviance = loo.metrics.deviance(est.fitted, y, family, weights=WEIGHTS).value
    assert deviance * WEIGHTS.sum() == pytest.approx(whole.deviance, PEER)
    errors = loo.standard_errors(X, y, family, information="expected", **terms)
    np.testing.assert_allclose(joined(errors), whole.bse, PEER)

    refits = [Z[i] @ peer(np.arange(80) != i).params + OFFSET[i] for i in range(0, 80, 4)]
    # One Newton step leaves an error of the second order in the move, which is under 0.3 here.
    error, move = (np.linalg.norm(u[::4] - np.array(refits)) for u in (est.predictions, est.fitted))
    assert error < 0.05 * move


def test_a_probit_of_separable_classes_has_no_fit():
    fit = loo.estimate(X, X[:, 0] > 2, loo.Probit(), 0.0, weights=WEIGHTS, offset=OFFSET)
    assert fit.status == Status.NO_FIT


def test_gamma_with_the_inverse_link_on_scotland():
    data, family = sm.datasets.scotland.load_pandas(), loo.Gamma("inverse")
    est = loo.estimate(data.exog, data.endog, family, 0.0)
    deviance = 32 * loo.metrics.deviance(est.fitted, data.endog, family).value
    dispersion = loo.standard_errors(data.exog, data.endog, family).dispersion
    expected = -0.0177653, 0.0873885, 0.00358428  # statsmodels', to six digits
    assert (est.intercept, deviance, dispersion) == pytest.approx(expected, 5e-6)


def test_the_negative_binomials_dispersion_and_errors_equal_statsmodels():
    family, model = loo.NegativeBinomial(None), sm.NegativeBinomial(COUNTS, Z)
    peer = model.fit(model.fit(disp=0).params, method="newton", disp=0, tol=1e-12)
    errors = loo.standard_errors(X, COUNTS, family)
    np.testing.assert_allclose(
        [*joined(errors), errors.dispersion], [*peer.bse[:-1], peer.params[-1]], PEER
    )
    log_likelihood = (
        -loo.NegativeBinomial(errors.dispersion).loss(Z @ peer.params[:-1], COUNTS).sum()
    )
    assert log_likelihood == pytest.approx(peer.llf, 1e-10)
    assert loo.standard_errors(X, 3 + LABELS, family).dispersion < 1e-5  # less than Poisson's
    assert loo.standard_errors(X, 0 * COUNTS, family).status == Status.NO_FIT


def test_the_risks_derivative_includes_the_change_in_an_estimated_dispersion():
    def risk(alpha):
        return loo.estimate(X, COUNTS, loo.NegativeBinomial(None), alpha).risk

    at = jax.jit(lambda alpha: jax.jvp(risk, (alpha,), (1.0,)))
    # Central differences err by the square of their width.
    assert float(at(30.0)[1]) == pytest.approx(float(at(30.01)[0] - at(29.99)[0]) / 0.02, 1e-5)


@pytest.mark.parametrize("dispersion", [1e-7, 0.019, 0.021, 30.0])
def test_the_negative_binomials_loss_is_scipys_in_float32_too(dispersion):
    u, y = np.float32([-1, 0, 2, 3]), np.float32([0, 1, 9, 15])
    expected = -stats.nbinom.logpmf(
        y, 1 / dispersion, 1 / (1 + dispersion * np.exp(u, dtype=float))
    )
    # The terms reach 300, and each is rounded to 7 digits.
    np.testing.assert_allclose(loo.NegativeBinomial(dispersion).loss(u, y), expected, atol=1e-4)


def test_huber_equals_statsmodels_at_its_scale():
    model = sm.RLM(WILD, Z, sm.robust.norms.HuberT(1.345))
    peer = model.fit(tol=1e-13, conv="coefs", maxiter=500)
    family = loo.Huber(1.345 * peer.scale)
    est = loo.estimate(X, WILD, family, 0.0)
    np.testing.assert_allclose(joined(est), peer.params, PEER)
    np.testing.assert_allclose(joined(loo.standard_errors(X, WILD, family)), peer.bse, PEER)
    # The step is exact unless a residual crosses δ.
    errors = abs(est.predictions - loo.exact(X, WILD, family, 0.0).predictions)
    assert np.median(errors) < 1e-9 and errors.max() < 0.2 * abs(est.predictions - est.fitted).max()


@pytest.mark.parametrize("groups", [None, np.arange(80) // 5])
def test_the_sandwich_equals_statsmodels(groups):
    options = {"cov_type": "HC0"}
    if groups is not None:
        options = {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": False}}
    peer = sm.GLM(AMOUNTS, Z, sm.families.Gamma(links.Log())).fit(tol=1e-14, **options)
    errors = loo.standard_errors(X, AMOUNTS, loo.Gamma(), kind="sandwich", groups=groups)
    np.testing.assert_allclose(joined(errors), peer.bse, PEER)


def test_multinomial_errors_equal_statsmodels_once_the_classes_sum_to_0():
    y = np.digitize(WILD, [0, 1.5])
    covariance = np.asarray(sm.MNLogit(y, Z).fit(disp=0, tol=1e-12).cov_params()).reshape(
        2, 4, 2, 4
    )
    centring = (np.eye(3) - 1 / 3)[:, 1:]
    expected = np.sqrt(np.einsum("ka,ajbj,kb->jk", centring, covariance, centring))
    errors = loo.standard_errors(X, y, loo.Multinomial(3))
    np.testing.assert_allclose(np.vstack([errors.intercept, errors.coef]), expected, PEER)


@pytest.mark.parametrize(("kind", "features"), [("model", 3), ("model", 12), ("bayesian", 12)])
def test_a_ridges_errors_equal_the_closed_form_on_wide_data_too(kind, features):
    random = np.random.default_rng(1)
    X, y, contrasts = random.normal(size=(9, features)), WILD[:9], random.normal(size=(2, features))
    Z = sm.add_constant(X)
    inverse = np.linalg.inv(Z.T @ Z + np.diag([0] + [4] * features))
    hat = Z @ inverse @ Z.T
    variance = ((y - hat @ y) ** 2).sum() / (9 - hat.trace())
    covariance = variance * (inverse if kind == "bayesian" else inverse @ Z.T @ Z @ inverse)
    errors = loo.standard_errors(X, y, loo.Gaussian(), 4.0, kind=kind, contrasts=contrasts)
    np.testing.assert_allclose(joined(errors) ** 2, covariance.diagonal(), 1e-9)
    expected = (contrasts @ covariance[1:, 1:] @ contrasts.T).diagonal()
    np.testing.assert_allclose(errors.contrasts**2, expected, 1e-9)


def test_a_fit_without_residuals_and_a_dropped_coefficient_have_no_errors():
    assert loo.standard_errors(X[:4], WILD[:4], loo.Gaussian()).status == Status.HIGH_LEVERAGE
    errors = loo.standard_errors(X, WILD, loo.Gaussian(), 15.0, l1_ratio=1)
    assert np.isnan(errors.coef).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: loo.Gamma("identity"), "'log' or 'inverse'"),
        (lambda: loo.fit(X, LABELS, loo.Gamma()), "must be above 0"),
        (lambda: loo.fit(X, COUNTS, loo.Tweedie(2.0)), "use Gamma"),
        (lambda: loo.fit(X, COUNTS, loo.NegativeBinomial(0.0)), "dispersion is 0"),
        (lambda: loo.fit(X, COUNTS, loo.Huber(np.ones(2))), "delta must be one number"),
        (lambda: loo.metrics.loss(U, COUNTS, loo.NegativeBinomial(None)), "est.dispersion"),
        (lambda: loo.standard_errors(X, U, loo.Gaussian(), kind="sandwhich"), "sandwich"),
        (lambda: loo.standard_errors(X, U, loo.Gaussian(), groups=LABELS), "only the sandwich"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_bad_traced_parameter_gives_a_status():
    fit = jax.jit(lambda power: loo.fit(X, COUNTS, loo.Tweedie(power)))(2.5)
    assert fit.status == Status.INVALID_INPUT and np.isnan(fit.coef).all()
