"""What the solver, the metrics and the command need to know about a loss."""

import abc
import math
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp

from jaxlearn.core import checks
from jaxlearn.core.checks import Flag, as_array, require
from jaxlearn.core.loops import varying_like
from jaxlearn.loo.families.links import LINKS, Link

_BISECTIONS = 40
_TRIAL_INTERCEPTS = 0.0, 1.0, -1.0, 1e-3, -1e-3, 1e3, -1e3, 1e9, -1e9


class UndefinedError(TypeError):
    """The family does not say enough to compute what was asked for."""


@runtime_checkable
class Family(Protocol):
    """A loss l(u, y) of a linear predictor u and a response y, with the model that it stands for.

    A subclass must define `loss`, and be a pytree. The other members have defaults, which follow
    from the loss and the link; override one where a closed form is faster or more accurate.

    >>> from dataclasses import dataclass
    >>> from jaxlearn import loo
    >>> @jax.tree_util.register_static
    ... @dataclass(frozen=True)
    ... class Gamma(loo.Family):
    ...     link = "log"
    ...     dispersion = None
    ...     responses = "above 0"
    ...
    ...     def loss(self, u, y):
    ...         return y * jnp.exp(-u) + u
    ...
    ...     def allows(self, y):
    ...         return y > 0
    >>> fit = loo.fit([[0], [0], [1], [1]], [1, 3, 5, 7], Gamma(), alpha=0.0)
    >>> round(float(Gamma().mean(fit.intercept + fit.coef[0])), 3)
    6.0
    """

    link: str | None = None
    """``"identity"``, ``"log"``, ``"inverse"``, ``"logit"``, ``"probit"`` or ``"cloglog"``."""
    domain: tuple[float, float] = (-math.inf, math.inf)
    """The open interval in which u must lie."""
    dispersion: float | None = 1.0
    """The φ for which l/φ is minus a log-likelihood, or None if it is to be estimated."""
    responses: str = "finite"
    """What `allows` asks of a response, in words that complete "y must be"."""
    classes: int = 0
    """How many classes there are, if the mean is a probability. Otherwise it is 0."""
    has_labels: bool = False
    """Whether a response names a class, so that the command reads it as text."""
    self_concordance: float | None = None
    """A bound on |l‴|/l″ for every u, if one is known. It lets the solver take cheaper steps."""
    shape: tuple[int, ...] = ()
    """The shape of one row's predictor inside the solver. Only `Multinomial` has an axis."""

    @property
    def scale_parameter(self) -> float | None:
        """φ. It is `dispersion`, except in `NegativeBinomial`, where that is another number."""
        return self.dispersion

    @abc.abstractmethod
    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        """Each row's l(u, y). It must be convex in u, with a continuous slope."""

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Each row's l′ and l″ in u, for ``u`` and ``y`` of the shape [n]."""
        return jax.vmap(jax.value_and_grad(jax.grad(self.loss)))(u, y)

    def mean(self, u: jax.Array) -> jax.Array:
        """The mean response at the predictors ``u``."""
        return self._link("mean").inverse(u)

    def variance(self, u: jax.Array) -> jax.Array:
        """The response's variance at the predictors ``u``, of the shape [n], for φ = 1."""
        mean, rise = jax.jvp(self.mean, (u,), (jnp.ones_like(u),))
        return rise**2 / self.derivatives(u, mean)[1]

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        """Twice each row's loss above that of a perfect prediction."""
        link, limits = self._link("deviance"), jnp.finfo(jnp.result_type(u))
        low, high = link.means
        perfect = link.of_mean(jnp.clip(y, low + limits.eps**2, high * (1 - limits.eps)))
        return 2 * (self.loss(u, y) - self.loss(perfect, y))

    def log_loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        """Minus the logarithm of each response's probability."""
        if not self.classes:
            raise UndefinedError(f"log_loss is not defined for {self!r}")
        mean = self.mean(u)
        return -jax.scipy.special.xlogy(y, mean) - jax.scipy.special.xlog1py(1 - y, -mean)

    def class_scores(self, u: jax.Array) -> jax.Array:
        """Shape [n, classes]: numbers that rise with each class's probability."""
        score = u - self._link("scores for its classes").of_mean(jnp.full_like(u, 0.5))
        return jnp.stack([-score, score], axis=-1)

    def class_shares(self, y: jax.Array) -> jax.Array:
        """Shape [n, classes]: how much of each row belongs to each class."""
        return jnp.stack([1 - y, y], axis=-1)

    def allows(self, y: Any) -> Any:
        """Whether each response is valid. It uses operators only, as ``y`` may be NumPy's."""
        return (y > -math.inf) & (y < math.inf)

    def check(self, y: Any) -> Flag:
        """Whether all responses are valid. A concrete one that is not raises ``ValueError``."""
        return require("y", y, lambda y: self.allows(y) & (y < math.inf), f"be {self.responses}")

    def in_domain(self, u: jax.Array, y: jax.Array) -> jax.Array:
        """Whether each row's predictor lies in `domain`, and its loss is a number there."""
        return (u > self.domain[0]) & (u < self.domain[1]) & ~jnp.isnan(self.loss(u, y))

    def resists(self, y: jax.Array) -> jax.Array:
        """Shape [2, n]: whether a row's loss ends up higher as u → +∞, and as u → −∞.

        If no row resists one of the two ways, the intercept runs off and no fit exists.
        """
        near = jnp.stack([self.loss(u, y) for u in (jnp.zeros_like(y), y, jnp.log(abs(y)))])

        def towards(way: int) -> jax.Array:
            far = jnp.full_like(y, way * jnp.finfo(y.dtype).max ** 0.25)
            falls = (way * self.derivatives(far, y)[0] <= 0) & self.in_domain(far, y)
            return ~falls | (self.loss(far, y) > jnp.nanmin(near, axis=0) + abs(near[0]) / 1000)

        return jnp.stack([towards(1), towards(-1)])

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        """The best intercept without features, or a guess at it. The rows' ``shares`` sum to 1."""

        def slope_at(intercept: jax.Array) -> jax.Array:
            u = offset + intercept
            slopes = jnp.where(self.in_domain(u, y), self.derivatives(u, y)[0], jnp.nan)
            return (shares * slopes).sum(where=shares > 0)

        # Bisect on the slope over all magnitudes, and from outside the domain go towards a point
        # that is known to be inside.
        low, high = self.domain
        trials = jnp.array([*_TRIAL_INTERCEPTS, (low + high) / 2, low + 1, high - 1], y.dtype)
        inside = trials[jnp.isfinite(jax.vmap(slope_at)(trials)).argmax()]

        def halve(_: int, bracket: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            middle, width, inside = bracket
            slope = slope_at(intercept := jnp.sinh(middle))
            way = jnp.sign(jnp.where(jnp.isfinite(slope), slope, intercept - inside))
            return (
                middle - way * width,
                width / 2,
                jnp.where(jnp.isfinite(slope), intercept, inside),
            )

        width = jnp.array(math.log(jnp.finfo(y.dtype).max) / 8, y.dtype)
        first = varying_like((jnp.zeros_like(width), width, inside), (y, shares, self))
        return jax.lax.fori_loop(0, _BISECTIONS, halve, first)[2]

    def _link(self, wanted: str) -> Link:
        if self.link is None:
            raise UndefinedError(f"{type(self).__name__} has no {wanted} until it declares a link")
        return LINKS[self.link]


def require_positive(name: str, value: Any) -> Flag:
    """`require` that a family's parameter is one number above 0."""
    return checks.require_positive(name, as_array(name, value))
