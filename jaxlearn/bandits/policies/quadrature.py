"""The chance that each of K independent draws is the lowest, which is what Thompson sampling plays.

It is ∫ f_a Π (1 − F_b) over the other arms b. The arms' widths can differ a thousandfold, so each
arm contributes its own points to one grid, on which the midpoint rule is accurate to about 1e-4.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxlearn.core.sizes import as_size

_MOST_ARMS = 256  # The work is K² times the points of an arm.
_OFFSETS = np.sinh(np.linspace(-4, 4, 257))  # in standard deviations, dense near the mode


def lowest_normal_chances(means: jax.Array, deviations: jax.Array) -> jax.Array:
    """For normal draws with these means [K] and standard deviations [K]."""
    means = means - means.min()
    deviations = jnp.maximum(deviations, 1e-5 * means + 1e-15)  # so that the grid can resolve it
    return _chances(means, deviations, lambda shift: -((shift / deviations[:, None]) ** 2) / 2)


def lowest_beta_chances(a: jax.Array, b: jax.Array) -> jax.Array:
    """For draws from Beta(a, b), whose logits have smooth densities with the mode ln(a/b)."""
    small, total, sign = (x[:, None] for x in (jnp.minimum(a, b), a + b, jnp.where(a <= b, 1, -1)))

    def log_density(shift: jax.Array) -> jax.Array:
        return small * sign * shift - total * jnp.log1p(small * jnp.expm1(sign * shift) / total)

    return _chances(jnp.log(a / b), jnp.sqrt(1 / a + 1 / b), log_density)


def _chances(
    modes: jax.Array, widths: jax.Array, log_density: Callable[[jax.Array], jax.Array]
) -> jax.Array:
    """``log_density`` takes distances from the modes, [K, points], and need not be normalised."""
    as_size("the number of arms for marginal probabilities", len(modes), most=_MOST_ARMS)
    offsets = _OFFSETS.astype(modes.dtype)[None]
    edges = jnp.sort((modes[:, None] + widths[:, None] * offsets).ravel())[None]
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    masses = jnp.exp(log_density(middles - modes[:, None])) * jnp.diff(edges)
    masses /= masses.sum(axis=1, keepdims=True)
    above = jax.lax.cumsum(masses, axis=1, reverse=True) - masses / 2
    log_above = jnp.log(jnp.maximum(above, 1e-30))
    chances = (masses * jnp.exp(log_above.sum(axis=0, keepdims=True) - log_above)).sum(axis=1)
    return chances / chances.sum()
