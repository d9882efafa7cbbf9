"""The leave-one-out kernels."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from jaxlearn import loo
from tests.kernels.common import (
    LABELS,
    Kernel,
    X,
)


def regression(function, family, **options):
    def call(key, h):
        noise = jax.random.uniform(key, X.shape, jnp.float32)
        return function(
            (X.astype(np.float32) + noise).astype(h.dtype), LABELS, family, h, **options
        )

    return call


def scores(key, h):
    u, folds = h * jax.random.normal(key, (24, 2), h.dtype), loo.Groups.folds(key, 24, 5)
    auc = partial(loo.metrics.auc, one_model=True)
    measures = auc, loo.metrics.squared_error, loo.metrics.deviance
    measures += loo.metrics.loss, loo.metrics.log_loss, loo.metrics.error_rate
    bound = loo.error_bound(loo.Logistic(), rows=100, features=5, lam=h)
    bound += loo.alpha_from_lambda(h, rows=100)
    families = loo.Gamma(), loo.Probit()
    bound += sum(family.deviance(u[:, 0], jnp.full(24, h)).sum() for family in families)
    return bound, [measure(u, LABELS, loo.Multinomial(2), groups=folds) for measure in measures]


def influence(X, y, family, h):
    return loo.influence(loo.estimate(X, y, family, h, coefficients=True), X, y, family)


def regression_by_key(function, family, shape=X.shape, **options):
    """The options are functions of the key and h."""

    def call(key, h):
        given = {name: option(key, h) for name, option in options.items()}
        return function(jax.random.uniform(key, shape, h.dtype), LABELS, family(h), **given)

    return call


KERNELS = {
    "fit": Kernel(regression(loo.fit, loo.Poisson())),
    "estimate": Kernel(regression(loo.estimate, loo.Logistic(), coefficients=True)),
    "exact": Kernel(regression(loo.exact, loo.Gaussian())),
    "influence": Kernel(regression(influence, loo.Poisson())),
    "metrics": Kernel(scores),
}


LARGE_KERNELS = {
    "wide elastic net with a loss of one's own": regression_by_key(
        loo.estimate,
        lambda h: loo.Custom(lambda u, y: jnp.sqrt(h + (u - y) ** 2)),
        (24, 60),
        l1_ratio=lambda key, h: h,
        refit=lambda key, h: 1,
    ),
    "multinomial path on folds": regression_by_key(
        loo.path,
        lambda h: loo.Multinomial(2),
        alphas=lambda key, h: jnp.stack([h, 2 * h]),
        groups=lambda key, h: loo.Groups.folds(key, 24, 4),
    ),
    "a smooth penalty": regression_by_key(
        loo.estimate, lambda h: loo.Binomial(), penalty=lambda key, h: lambda b: (b**2).sum()
    ),
    "leave_pair_out_auc": regression_by_key(
        loo.metrics.leave_pair_out_auc, lambda h: loo.Logistic()
    ),
    "leave_pair_out_auc on folds": regression_by_key(
        loo.metrics.leave_pair_out_auc,
        lambda h: loo.Multinomial(2),
        groups=lambda key, h: loo.Groups.folds(key, 24, 4),
    ),
    "intervals": regression_by_key(
        loo.intervals,
        lambda h: loo.Tweedie(1 + h),
        X_new=lambda key, h: jnp.full((3, 7), h),
        scaled=lambda key, h: True,
    ),
    "sets of a multinomial lasso": regression_by_key(
        loo.intervals,
        lambda h: loo.Multinomial(2),
        X_new=lambda key, h: jnp.full((3, 7), h),
        l1_ratio=lambda key, h: h,
    ),
    "standard_errors with an estimated dispersion": regression_by_key(
        loo.standard_errors, lambda h: loo.NegativeBinomial(None)
    ),
    "penalty matrices": regression_by_key(
        loo.fit, loo.Huber, penalty=lambda key, h: [h * jnp.eye(7, dtype=h.dtype)]
    ),
    "tune": regression_by_key(loo.tune, lambda h: loo.Poisson(), ties=lambda key, h: np.arange(7)),
}

NOT_KERNELS = {
    "loo": "Estimate Family Fit Intervals RandomizedEstimate Refits Spline StandardErrors Tuned"
    " TuningWarning randomized",
    "loo.metrics": "Score",
}
