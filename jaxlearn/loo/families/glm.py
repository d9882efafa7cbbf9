"""The Gaussian, binomial and Poisson families."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln, log_ndtr, ndtri, xlog1py, xlogy
from jax.scipy.stats import norm

from jaxlearn.loo.families.base import Family


def capped_exp(u: jax.Array) -> jax.Array:
    """eᵘ, kept finite. A row of weight zero may have any u, and 0 × ∞ is NaN."""
    return jnp.exp(jnp.minimum(u, math.log(jnp.finfo(jnp.result_type(u)).max) - 1))


@jax.tree_util.register_static
@dataclass(frozen=True)
class Gaussian(Family):
    """The loss (u − y)²/2, for least squares. With a ridge penalty, its corrected step is exact.

    >>> from jaxlearn import loo
    >>> round(float(loo.fit([[0], [1], [2]], [1, 3, 5], loo.Gaussian(), alpha=0.0).coef[0]), 3)
    2.0
    """

    link = "identity"
    dispersion = None
    self_concordance = 0.0

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return (u - y) ** 2 / 2

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        return u - y, jnp.ones_like(u)

    def resists(self, y: jax.Array) -> jax.Array:
        return jnp.ones((2, len(y)), bool)

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        return (shares * (y - offset)).sum()


@jax.tree_util.register_static
@dataclass(frozen=True)
class Binomial(Family):
    """The loss log(1 + eᵘ) − yu, for the share y of a row's trials that succeeded.

    Pass the numbers of trials as ``weights``. A row is left out with all its trials.

    >>> from jaxlearn import loo
    >>> dose, deaths, animals = [[0], [1], [2]], jnp.array([1, 5, 18]), jnp.array([10, 10, 20])
    >>> fit = loo.fit(dose, deaths / animals, loo.Binomial(), alpha=0.0, weights=animals)
    >>> round(float(fit.coef[0]), 3)
    2.197
    """

    link = "logit"
    responses = "a share from 0 to 1: successes over trials, with the trials as weights"
    classes = 2
    self_concordance = 1.0

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return y * jax.nn.softplus(-u) + (1 - y) * jax.nn.softplus(u)

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        # Neither chance is taken from 1, which would lose the digits of a confident row.
        odds = jnp.exp(jnp.where(u < 0, u, -u))
        likelier = 1 / (1 + odds)
        one, zero = (jnp.where(is_it, odds * likelier, likelier) for is_it in (u < 0, u >= 0))
        return (1 - y) * one - y * zero, one * zero

    def variance(self, u: jax.Array) -> jax.Array:
        return self.derivatives(u, u)[1]

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return 2 * (self.loss(u, y) + xlogy(y, y) + xlog1py(1 - y, -y))

    def log_loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        """The mean over a row's trials, each of which is a success or a failure."""
        return self.loss(u, y)

    def allows(self, y: Any) -> Any:
        return (y >= 0) & (y <= 1)

    def resists(self, y: jax.Array) -> jax.Array:
        return jnp.stack([y < 1, y > 0])

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        odds = (shares * y).sum() / (shares * (1 - y)).sum()
        return jnp.log(odds) - (shares * offset).sum()


@jax.tree_util.register_static
@dataclass(frozen=True)
class Logistic(Binomial):
    """The loss log(1 + eᵘ) − yu, for labels 0 and 1. The predictor u is the log-odds of a 1.

    >>> float(Logistic().mean(jnp.array(0.0)))
    0.5
    """

    responses = "0 or 1 for logistic regression; for shares, use Binomial"
    has_labels = True

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return jax.nn.softplus((1 - 2 * y) * u)

    def allows(self, y: Any) -> Any:
        return (y == 0) | (y == 1)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Probit(Binomial):
    """The loss −y·log Φ(u) − (1 − y)·log Φ(−u), where Φ is the normal distribution function.

    The responses are labels 0 and 1, or shares of successes as in `Binomial`.

    >>> from jaxlearn import loo
    >>> fit = loo.fit([[0], [1]], [0.5, 0.975], loo.Probit(), alpha=0.0, weights=[40, 40])
    >>> round(float(fit.coef[0]), 2)
    1.96

    See Bliss (1934), *The method of probits*.
    """

    link = "probit"
    has_labels = True
    self_concordance = None  # type: ignore[assignment]

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return -y * log_ndtr(u) - (1 - y) * log_ndtr(-u)

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        both, shares = jnp.stack([u, -u]), jnp.stack([y, 1 - y])
        mills = jnp.exp(norm.logpdf(both) - log_ndtr(both))  # the inverse Mills ratio
        slopes = shares * mills
        return slopes[1] - slopes[0], (slopes * (mills + both)).sum(axis=0)

    def in_domain(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return jnp.isfinite(u)

    def variance(self, u: jax.Array) -> jax.Array:
        return self.mean(u) * self.mean(-u)

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        return ndtri((shares * y).sum()) - (shares * offset).sum()


@jax.tree_util.register_static
@dataclass(frozen=True)
class Poisson(Family):
    """The loss eᵘ − yu, for counts or rates y ≥ 0. It omits log y!, and so can be negative.

    >>> from jaxlearn import loo
    >>> fit = loo.fit([[0], [0], [1], [1]], [1, 3, 5, 7], loo.Poisson(), alpha=0.0)
    >>> round(float(jnp.exp(fit.coef[0])), 3)
    3.0
    """

    link = "log"
    responses = "a count or a rate, finite and at least 0"
    self_concordance = 1.0

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return jnp.exp(u) - y * u

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        mean = capped_exp(u)
        return mean - y, mean

    def variance(self, u: jax.Array) -> jax.Array:
        return self.mean(u)

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        # In the ratio of mean to count, large counts do not cancel.
        excess = u - xlogy(y > 0, y)
        return 2 * jnp.where(y > 0, y * (jnp.expm1(excess) - excess), jnp.exp(u))

    def log_loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return self.loss(u, y) + gammaln(y + 1)

    def allows(self, y: Any) -> Any:
        return y >= 0

    def resists(self, y: jax.Array) -> jax.Array:
        return jnp.stack([jnp.ones_like(y, bool), y > 0])

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        return jnp.log((shares * y).sum()) - jax.nn.logsumexp(offset, b=shares)
