"""Halfspaces through the origin."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from jaxlearn.core.checks import Flag, as_floats, inspectable, require, require_shape
from jaxlearn.core.numerics import matmul, unit
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.built_in import BuiltInFamily, as_family
from jaxlearn.hypotheses.family import Ball, Family, Site, Star

_MOST_DIMENSIONS = 100_000
_CAPS = 2 ** np.arange(-6, 6, 1 / 8)  # as multiples of an edge's angle
_ROUNDING = 1e-4  # far more than float32 loses in the bound, as a share of it


@jax.tree_util.register_static
@dataclass(frozen=True)
class Halfspaces(BuiltInFamily):
    """A hypothesis is a vector w, and labels x as 1 where w·x > 0.

    The family's points are uniform on the unit sphere, so a distance is an angle over π.

    >>> float(Halfspaces(dim=2).distance([1, 0], [0, 3]))
    0.5
    """

    dim: int

    def __post_init__(self) -> None:
        as_size("dim", self.dim, least=2, most=_MOST_DIMENSIONS)

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> jax.Array:
        """A uniform unit vector."""
        return as_family(self).sample(key, dtype)


@jax.tree_util.register_static
@dataclass(frozen=True)
class HalfspaceFamily(Family):
    """What kernels know of `Halfspaces`."""

    dim: int

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> jax.Array:
        return unit(jax.random.normal(key, (self.dim,), dtype))

    def checked(self, name: str, h: Any, *axes: str) -> tuple[jax.Array, Flag]:
        w = inspectable(as_floats(name, h, *axes, "dim"))
        require_shape(name, w, (*w.shape[:-1], self.dim), "the family's dimension")
        size, expectation = abs(w).max(axis=-1), "be finite and above 0"
        ok = require(f"the size of {name}", size, lambda s: (s > 0) & (s < jnp.inf), expectation)
        return jnp.asarray(w), ok

    def is_positive(self, h: jax.Array, x: jax.Array) -> jax.Array:
        return matmul(h, x) > 0

    def distance(self, h: jax.Array, g: jax.Array) -> jax.Array:
        # The arccosine of a product would lose small angles.
        u, v = unit(h), unit(g)
        return jnp.arctan2(jnp.linalg.norm(u - v), jnp.linalg.norm(u + v)) * (2 / jnp.pi)

    def points(self, key: jax.Array, count: int, dtype: DTypeLike) -> jax.Array:
        normal = jax.scipy.special.ndtri(super().points(key, count, dtype))
        return normal / jnp.linalg.norm(normal, axis=0, keepdims=True)

    @property
    def moves(self) -> int:
        return 1

    def neighbour(self, h: jax.Array, move: jax.Array, scale: jax.Array, site: Site) -> jax.Array:
        """Turn the boundary straight towards the anchor."""
        w = unit(h)
        height = matmul(w, site.anchor)
        aside = site.anchor - height * w
        aside = jnp.where(aside.any(), unit(aside), 0) * jnp.where(height > 0, -1, 1)
        return jnp.cos(jnp.pi * scale) * w + jnp.sin(jnp.pi * scale) * aside

    def proposal(self, h: jax.Array, key: jax.Array, scale: jax.Array) -> jax.Array:
        return unit(h + scale * jax.random.normal(key, h.shape, h.dtype))

    def placed(self, points: np.ndarray, pool: np.ndarray) -> np.ndarray:
        return points / abs(points).max(axis=1, keepdims=True).clip(np.finfo(float).tiny)

    def proved_rho(
        self, epsilon: jax.Array, tau: jax.Array, ball: Ball | None, has_own_points: bool
    ) -> ArrayLike:
        """From the bound ⅓ on a circle, averaged over random planes."""
        if not has_own_points:
            return 0.0
        if self.dim == 2:
            return jnp.where(tau <= epsilon, 1 / 3, 0)
        angle = jnp.pi * epsilon
        caps = jnp.minimum(angle * _CAPS.astype(epsilon.dtype), jnp.pi)
        means = mean_capped_angle(angle, caps) * (1 - _ROUNDING)
        return ((means - jnp.pi * tau) / caps).max().clip(0) / 3

    def star(self, length: jax.Array, most_edges: int, near: Any) -> Star:
        """Two opposite turns, which differ from the centre on disjoint wedges."""
        axes = jnp.arange(self.dim)
        w = (axes == 0).astype(length.dtype) if near is None else unit(near)
        axis = (axes == abs(w).argmin()).astype(length.dtype)
        aside = unit(axis - matmul(axis, w) * w)
        angle = jnp.pi * (length + 2 * jnp.finfo(length.dtype).eps)
        turns = [jnp.cos(angle) * w + sign * jnp.sin(angle) * aside for sign in (1, -1)]
        leaves = jnp.stack(turns)[:most_edges]
        return Star(w, leaves, jnp.arange(1, len(leaves) + 1, dtype=jnp.int32))


def mean_capped_angle(angle: jax.Array, cap: jax.Array) -> jax.Array:
    """E[min(φ, cap)], where φ is what a Gaussian map to the plane makes of the ``angle``."""
    # This is arccos(cos(angle)·cos(cap)), without the loss of digits at small angles.
    sine_squared = jnp.sin(angle / 2) ** 2 + jnp.cos(angle) * jnp.sin(cap / 2) ** 2
    third = 2 * jnp.arcsin(jnp.sqrt(sine_squared.clip(0, 1)))
    return cap - (cap**2 + (third - angle) * (2 * jnp.pi - angle - third)) / (2 * jnp.pi)


as_family.register(Halfspaces, lambda family: HalfspaceFamily(family.dim))
