"""Huber's loss, for regression that a few wild responses cannot move far."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from jaxlearn.core.checks import Flag
from jaxlearn.core.nodes import pytree_node
from jaxlearn.loo.families.base import Family, require_positive


@pytree_node
@dataclass(frozen=True)
class Huber(Family):
    """The loss r²/2 for residuals r = u − y up to δ in size, and δ|r| − δ²/2 beyond.

    Args:
        delta: The number δ > 0, in the units of y. A usual choice is 1.345 times the standard
            deviation of the errors that are not outliers.

    >>> from jaxlearn import loo
    >>> fit = loo.fit([[0], [1], [2], [3], [4]], [0, 1, 2, 3, 400], loo.Huber(1.0), alpha=0.0)
    >>> round(float(fit.coef[0]), 2)
    1.5

    See Huber (1964), *Robust estimation of a location parameter*.
    """

    delta: Any = 1.0
    link = "identity"
    dispersion = None

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        slope = self.derivatives(u, y)[0]
        return slope * (u - y - slope / 2)

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        delta = jnp.asarray(self.delta, u.dtype)
        return jnp.clip(u - y, -delta, delta), (abs(u - y) <= delta).astype(u.dtype)

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return 2 * self.loss(u, y)

    def check(self, y: Any) -> Flag:
        return super().check(y) & require_positive("delta", self.delta)

    def resists(self, y: jax.Array) -> jax.Array:
        return jnp.ones((2, len(y)), bool)
