"""Families for amounts and counts whose variance grows faster than their mean."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln, xlogy

from jaxlearn.core.checks import Flag, as_array, require
from jaxlearn.core.nodes import pytree_node
from jaxlearn.loo.families.base import Family, require_positive
from jaxlearn.loo.families.glm import Poisson, capped_exp

_LARGE_SIZE = 50


@jax.tree_util.register_static
@dataclass(frozen=True)
class Gamma(Family):
    """Amounts y > 0 with the mean μ and the variance φμ². The loss is y/μ + log μ.

    Args:
        link: ``"log"`` for μ = eᵘ, or ``"inverse"`` for μ = 1/u, which needs u > 0.

    >>> from jaxlearn import loo
    >>> fit = loo.fit([[0], [0], [1], [1]], [1, 3, 5, 7], loo.Gamma(), alpha=0.0)
    >>> round(float(jnp.exp(fit.coef[0])), 3)
    3.0

    See McCullagh and Nelder (1989), *Generalized Linear Models*, chapter 8.
    """

    link: str = "log"
    dispersion = None
    responses = "above 0"

    def __post_init__(self) -> None:
        if self.link not in ("log", "inverse"):  # With the others, the loss is not convex.
            raise ValueError(f"Gamma's link must be 'log' or 'inverse'; got {self.link!r}")

    @property
    def domain(self) -> tuple[float, float]:  # type: ignore[override]
        return (-math.inf if self.link == "log" else 0.0), math.inf

    @property
    def self_concordance(self) -> float | None:  # type: ignore[override]
        return 1.0 if self.link == "log" else None

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return y * capped_exp(-u) + u if self.link == "log" else y * u - jnp.log(u)

    def variance(self, u: jax.Array) -> jax.Array:
        return self.mean(u) ** 2

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        ratio = y / self.mean(u)
        return 2 * (ratio - 1 - jnp.log(ratio))

    def allows(self, y: Any) -> Any:
        return y > 0

    def resists(self, y: jax.Array) -> jax.Array:
        return jnp.ones((2, len(y)), bool)

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        if self.link == "log":
            return jax.nn.logsumexp(-offset, b=shares * y)
        return 1 / (shares * y).sum() - offset.min(where=shares > 0, initial=jnp.inf)


@pytree_node
@dataclass(frozen=True)
class Tweedie(Family):
    """Amounts y ≥ 0 that are often exactly 0, with the mean μ = eᵘ and the variance φμᵖ.

    The loss is μ²⁻ᵖ/(2 − p) − yμ¹⁻ᵖ/(1 − p).

    Args:
        power: The number p, between 1 and 2. Its limits are `Poisson` and `Gamma`.

    >>> from jaxlearn import loo
    >>> fit = loo.fit([[0], [0], [1], [1]], [0, 4, 0, 12], loo.Tweedie(1.5), alpha=0.0)
    >>> round(float(jnp.exp(fit.coef[0])), 3)
    3.0

    See Jørgensen (1987), *Exponential dispersion models*.
    """

    power: Any = 1.5
    link = "log"
    dispersion = None
    responses = "finite and at least 0"
    self_concordance = 1.0

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        p = jnp.asarray(self.power, u.dtype)
        return capped_exp((2 - p) * u) / (2 - p) - y * capped_exp((1 - p) * u) / (1 - p)

    def variance(self, u: jax.Array) -> jax.Array:
        return jnp.exp(jnp.asarray(self.power, u.dtype) * u)

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        p = jnp.asarray(self.power, u.dtype)
        return 2 * (self.loss(u, y) + y ** (2 - p) / ((1 - p) * (2 - p)))

    def allows(self, y: Any) -> Any:
        return y >= 0

    def check(self, y: Any) -> Flag:
        expectation = "lie between 1 and 2; for 1 use Poisson, and for 2 use Gamma"
        power = as_array("power", self.power)
        return super().check(y) & require("power", power, lambda p: (p > 1) & (p < 2), expectation)

    def resists(self, y: jax.Array) -> jax.Array:
        return Poisson().resists(y)

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        return Poisson().start(y, shares, offset)


@pytree_node
@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Counts with the mean μ = eᵘ and the variance μ + kμ². The loss is minus the log-probability.

    Args:
        dispersion: The number k > 0, which statsmodels calls alpha and R calls 1/theta. With None,
            each fit estimates it by maximum likelihood, and `Estimate.dispersion` reports it.
            Leaving out a row does not estimate it again.

    >>> from jaxlearn import loo
    >>> X, y = [[0], [0], [0], [1], [1], [1]], [0, 1, 8, 2, 5, 20]
    >>> round(float(loo.estimate(X, y, loo.NegativeBinomial(None), alpha=0.0).dispersion), 1)
    1.0

    See Lawless (1987), *Negative binomial and mixed Poisson regression*.
    """

    dispersion: Any = 1.0
    link = "log"
    responses = "a count, finite and at least 0"
    self_concordance = 1.0

    @property
    def scale_parameter(self) -> float:
        return 1.0

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        size = self._size(u)
        log_odds = u - jnp.log(size)
        constant = gammaln(y + 1) - _log_rising_factorial(size, y)
        return y * jax.nn.softplus(-log_odds) + size * jax.nn.softplus(log_odds) + constant

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        size = self._size(u)
        one, zero = jax.nn.sigmoid(u - jnp.log(size)), jax.nn.sigmoid(jnp.log(size) - u)
        return size * one - y * zero, (y + size) * one * zero

    def variance(self, u: jax.Array) -> jax.Array:
        return self.mean(u) * (1 + self.mean(u) / self._size(u))

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        size, mean = self._size(u), self.mean(u)
        return 2 * (xlogy(y, y) - y * u - (y + size) * jnp.log1p((y - mean) / (mean + size)))

    def log_loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return self.loss(u, y)

    def allows(self, y: Any) -> Any:
        return y >= 0

    def check(self, y: Any) -> Flag:
        is_valid = self.dispersion is None or require_positive("dispersion", self.dispersion)
        return super().check(y) & is_valid

    def resists(self, y: jax.Array) -> jax.Array:
        return Poisson().resists(y)

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        return Poisson().start(y, shares, offset)

    def _size(self, u: jax.Array) -> jax.Array:
        if self.dispersion is None:
            raise ValueError(
                "the dispersion must be a number here: pass NegativeBinomial(est.dispersion), with"
                " est from loo.estimate"
            )
        return 1 / jnp.asarray(self.dispersion, jnp.result_type(u, float))


def _log_rising_factorial(size: jax.Array, y: jax.Array) -> jax.Array:
    """log Γ(size + y) − log Γ(size). For a large size they cancel, so it uses Stirling's series."""

    def series(x: jax.Array) -> jax.Array:
        return (1 / 12 - (1 / 360 - 1 / (1260 * x**2)) / x**2) / x

    large = jnp.maximum(size, _LARGE_SIZE - 1)
    stirling = (large - 0.5) * jnp.log1p(y / large) + y * (jnp.log(large + y) - 1)
    stirling += series(large + y) - series(large)
    return jnp.where(size < _LARGE_SIZE, gammaln(size + y) - gammaln(size), stirling)


def lacks_dispersion(family: Family) -> bool:
    """Whether the loss itself depends on a dispersion that is still to be estimated."""
    return isinstance(family, NegativeBinomial) and family.dispersion is None


def given_dispersion(family: Family, dispersion: Any) -> Family:
    """``family``, with this dispersion if it lacks one."""
    return NegativeBinomial(dispersion) if lacks_dispersion(family) else family
