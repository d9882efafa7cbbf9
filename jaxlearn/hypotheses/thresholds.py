"""Thresholds on the unit interval."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from jaxlearn.core.checks import Flag, as_floats, require_finite
from jaxlearn.hypotheses.built_in import BuiltInFamily, as_family
from jaxlearn.hypotheses.family import Ball, Family, Site, Star


@jax.tree_util.register_static
@dataclass(frozen=True)
class Thresholds(BuiltInFamily):
    """A hypothesis is a number t, and labels x as 1 where x > t.

    >>> int(Thresholds().predict(0.3, [0.5]))
    1
    """

    dim: ClassVar[int] = 1  # type: ignore[misc]

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> jax.Array:
        """A uniform threshold."""
        return as_family(self).sample(key, dtype)


@jax.tree_util.register_static
@dataclass(frozen=True)
class ThresholdFamily(Family):
    """What kernels know of `Thresholds`."""

    dim: ClassVar[int] = 1  # type: ignore[misc]

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> jax.Array:
        return jax.random.uniform(key, dtype=dtype)

    def checked(self, name: str, h: Any, *axes: str) -> tuple[jax.Array, Flag]:
        thresholds = as_floats(name, h, *axes)
        return jnp.asarray(thresholds), require_finite(name, thresholds)

    def is_positive(self, h: jax.Array, x: jax.Array) -> jax.Array:
        return x[0] > h

    def distance(self, h: jax.Array, g: jax.Array) -> jax.Array:
        return abs(h.clip(0, 1) - g.clip(0, 1))

    @property
    def moves(self) -> int:
        return 2

    def neighbour(self, h: jax.Array, move: jax.Array, scale: jax.Array, site: Site) -> jax.Array:
        return site.shifted(h, 0, move % 2 == 1, scale)

    def proved_rho(
        self, epsilon: jax.Array, tau: jax.Array, ball: Ball | None, has_own_points: bool
    ) -> ArrayLike:
        """Dasgupta's ½, under any distribution."""
        return jnp.where(tau <= epsilon, 1 / 2, 0)

    def star(self, length: jax.Array, most_edges: int, near: Any) -> Star:
        leaves = jnp.stack([0 * length, 2 * length])[:most_edges]
        return Star(length, leaves, jnp.arange(1, len(leaves) + 1, dtype=jnp.int32))

    def labellings(self, points: np.ndarray) -> tuple[int, Iterator[np.ndarray]]:
        cuts = [-np.inf, *np.unique(points)]
        return len(cuts), (points[:, 0] > cut for cut in cuts)


as_family.register(Thresholds, lambda family: ThresholdFamily())
