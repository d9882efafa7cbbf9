"""How fast the corrected step's error falls, by Xu (2017)."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxlearn.core.checks import as_floats, nan_unless, require, require_unit_interval
from jaxlearn.loo.families import Family, Gaussian, Logistic, Poisson


def error_bound(
    family: Family, *, rows: Any, features: Any, lam: Any, growth: Any = 0.0
) -> jax.Array:
    """The order of the largest error in a left-out coefficient vector, without constants or logs.

    It is stated for `Logistic` at p = 1 and `Poisson` at p = (d/λ)², for features of variance 1/p
    and α = `alpha_from_lambda`, in a course report that was not refereed.

    Args:
        family: `Logistic`, `Poisson`, or `Gaussian`, whose error is 0.
        rows: The number of rows n. It broadcasts with ``features`` and ``lam``.
        features: The number of features d.
        lam: The penalty λ > 0.
        growth: For `Poisson`, the power of n at which the largest count grows.

    Returns:
        The bound, in the broadcast shape.

    >>> round(float(error_bound(Poisson(), rows=100, features=5, lam=1.0)), 6)
    0.0025
    """
    if not isinstance(family, Gaussian | Logistic | Poisson):
        raise TypeError(f"no bound is stated for {family!r}")
    lam = as_floats("lam", lam, "...")
    sizes = {"rows": rows, "features": features, "lam": lam}
    sizes = {name: as_floats(name, size, "...", dtype=lam.dtype) for name, size in sizes.items()}
    growth = as_floats("growth", growth, dtype=lam.dtype)
    ok = require_unit_interval("growth", growth)
    for name, size in sizes.items():
        ok &= require(name, size, lambda x: (x > 0) & (x < jnp.inf), "be finite and above 0")
    n, d, lam = jnp.broadcast_arrays(*sizes.values())
    if isinstance(family, Gaussian):
        return nan_unless(ok, jnp.zeros_like(n))
    if isinstance(family, Poisson):
        return nan_unless(ok, (d / n) ** 2 * n ** (3 * growth) / lam**4)
    # The report's forms for d ≤ n and for d ≥ n, in one.
    aspect, excess = d / n, jnp.maximum(d / n, 1)
    bound = aspect * excess / (lam**3 * n) + aspect**2 * (excess / n) ** 1.5 / lam**5
    return nan_unless(ok, bound)
