"""One update of the dual coordinate ascent, and a bound on how many there can be.

Each row a has a multiplier. Only their sum Λ, and the price q = Σ λ·a of each point, are kept.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxlearn.core.checks import (
    Flag,
    as_floats,
    nan_unless,
    require,
    require_unit_interval,
)
from jaxlearn.core.loops import varying_like
from jaxlearn.core.names import unknown_name

Variant = Literal["ascent", "quadratic"]

TOLERANCE = 0.05
_CURVATURE = 0.2


class Dual(NamedTuple):
    """The dual variables q [m] and Λ, with the primal γ [m] that they give."""

    prices: jax.Array
    total: jax.Array
    gamma: jax.Array

    @classmethod
    def start(cls, size: int, dtype: Any) -> "Dual":
        return cls(jnp.zeros(size, dtype), jnp.zeros((), dtype), jnp.ones(size, dtype))


@partial(jax.jit, static_argnames="method")
def update(dual: Dual, row: ArrayLike, limit: Any, tolerance: Any, method: Variant) -> Dual:
    """Raise a violated constraint's multiplier, and scale all down if that improves the dual."""
    response = _inverse_root if method == "ascent" else _ramp
    # Below a limit of 1, the best γ on the points in dispute only scales. So it is found at 1,
    # where the steps neither become tiny nor overflow.
    target_load, shrink = jnp.maximum(limit, 1) / (1 + tolerance), jnp.minimum(limit, 1)

    def load(step: jax.Array | int) -> jax.Array:
        return response(dual.prices + step).sum(where=row)

    if method == "ascent":
        step = 2 * (load(0) - target_load) / (response(dual.prices) ** 3).sum(where=row)
    else:
        step = _bisect(lambda step: load(step) <= target_load, (dual, row, target_load))
    prices, total = dual.prices + step * row, dual.total + step

    def is_slack(scale: jax.Array) -> jax.Array:
        return (prices * response(scale * prices)).sum() < target_load * total

    scale = _bisect(is_slack, (prices, target_load), skip=~is_slack(jnp.ones_like(total)))
    gamma = jnp.where(prices > 0, shrink * response(scale * prices), 1)
    return Dual(scale * prices, scale * total, gamma)


def _inverse_root(prices: jax.Array) -> jax.Array:
    """The γ in (0, 1] that minimises 1/γ + qγ."""
    return jnp.where(prices > 1, jax.lax.rsqrt(prices), 1)


def _ramp(prices: jax.Array) -> jax.Array:
    """The γ in [0, 1] that maximises γ − 0.1γ² − qγ."""
    return ((1 - prices) / _CURVATURE).clip(0, 1)


def _bisect(holds: Callable[[jax.Array], jax.Array], inputs: Any, skip: Flag = False) -> jax.Array:
    """The least number in (0, 1] at which a rising condition on ``inputs`` holds; or else 1."""
    one = jnp.ones((), jax.tree.leaves(inputs)[0].dtype)
    finest = jnp.where(skip, one, jnp.finfo(one.dtype).eps)

    def halve(bracket: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        high, width = bracket
        return jnp.where(holds(high - width / 2), high - width / 2, high), width / 2

    start = varying_like((one, one), inputs)
    return jax.lax.while_loop(lambda bracket: bracket[1] > finest, halve, start)[0]


def require_variant(method: str) -> None:
    if method not in get_args(Variant):
        raise unknown_name("method", method, get_args(Variant))


def require_tolerance(tolerance: Any) -> Flag:
    return require("tolerance", tolerance, lambda t: (t >= 1e-4) & (t <= 1), "lie in [0.0001, 1]")


def update_bound(
    epsilon: ArrayLike, *, method: Variant = "ascent", tolerance: ArrayLike = TOLERANCE
) -> jax.Array:
    """Bound the number of updates in `run_ascent`, for any class and pool (derived here).

    The bound is (1 + τ)³/(τε)² for ``"ascent"``: its dual can move by at most m(1 + τ)/ε in all,
    and each update moves it by at least (b − b′)²/b, where b = εm and b′ = b/(1 + τ). For
    ``"quadratic"`` these are 0.9m and (b − b′)²/(10m), which gives 9(1 + τ)²/(τε)².

    Args:
        epsilon: The allowed risk ε, of any shape.
        method: ``"ascent"`` or ``"quadratic"``.
        tolerance: The scalar τ.

    Returns:
        The bound, in the shape of ``epsilon``. There is one more oracle call than updates.

    >>> round(float(update_bound(0.1)))
    46305
    """
    require_variant(method)
    epsilon = as_floats("epsilon", epsilon, "...")
    tolerance = as_floats("tolerance", tolerance, dtype=epsilon.dtype)
    ok = require_unit_interval("epsilon", epsilon) & require_tolerance(tolerance)
    factor = 1 + tolerance if method == "ascent" else 2 / _CURVATURE - 1
    return nan_unless(ok, factor * ((1 + tolerance) / (tolerance * jnp.asarray(epsilon))) ** 2)
