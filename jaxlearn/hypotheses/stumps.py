"""Decision stumps on the unit cube."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from jaxlearn.core.checks import (
    Flag,
    as_array,
    as_floats,
    require_finite,
    require_index,
    require_shape,
)
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.built_in import BuiltInFamily, as_family
from jaxlearn.hypotheses.family import Ball, Family, Site, Star, as_word, either

_MOST_DIMENSIONS = 100_000
_STAR_SIZES = 24


class Stump(NamedTuple):
    """Labels x as 1 where ``(x[feature] > threshold) == above``."""

    feature: Any
    threshold: Any
    above: Any


@jax.tree_util.register_static
@dataclass(frozen=True)
class Stumps(BuiltInFamily):
    """Thresholds of either sign on one of ``dim`` features. A hypothesis is a `Stump`.

    >>> int(Stumps(dim=2).predict(Stump(feature=1, threshold=0.5, above=False), [0.9, 0.2]))
    1
    """

    dim: int

    def __post_init__(self) -> None:
        as_size("dim", self.dim, most=_MOST_DIMENSIONS)

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> Stump:
        """A uniform feature, threshold and sign."""
        return as_family(self).sample(key, dtype)


@jax.tree_util.register_static
@dataclass(frozen=True)
class StumpFamily(Family):
    """What kernels know of `Stumps`."""

    dim: int

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> Stump:
        feature_key, threshold_key = jax.random.split(key)
        signed_feature = jax.random.randint(feature_key, (), 0, 2 * self.dim, jnp.int32)
        threshold = jax.random.uniform(threshold_key, dtype=dtype)
        return Stump(signed_feature // 2, threshold, signed_feature % 2 == 1)

    def checked(self, name: str, h: Any, *axes: str) -> tuple[Stump, Flag]:
        if not isinstance(h, Stump):
            raise TypeError(
                f"{name} must be one Stump(feature, threshold, above), with fields of shape "
                f"[{', '.join(axes)}]; got {type(h).__name__}"
            )
        feature = as_array(f"{name}.feature", h.feature, *axes)
        threshold = as_floats(f"{name}.threshold", h.threshold, *axes)
        above = as_array(f"{name}.above", h.above, *axes)
        for field, array in (("threshold", threshold), ("above", above)):
            require_shape(f"{name}.{field}", array, feature.shape, f"like {name}.feature")
        ok = (
            require_index(f"{name}.feature", feature, self.dim)
            & require_finite(f"{name}.threshold", threshold)
            & require_index(f"{name}.above", above, 2)
        )
        stump = Stump(feature.astype(np.int32), threshold, above.astype(bool))
        return jax.tree.map(jnp.asarray, stump), ok

    def is_positive(self, h: Stump, x: jax.Array) -> jax.Array:
        value = jax.lax.dynamic_index_in_dim(
            x, h.feature, keepdims=False, allow_negative_indices=False
        )
        return (value > h.threshold) == h.above

    @property
    def cut_count(self) -> int:
        return 1

    def label_bits(self, h: Stump, exceeds: jax.Array) -> jax.Array:
        return exceeds[0] ^ as_word(~h.above)

    def distance(self, h: Stump, g: Stump) -> jax.Array:
        s, t = h.threshold.clip(0, 1), g.threshold.clip(0, 1)
        p, q = jnp.where(h.above, 1 - s, s), jnp.where(g.above, 1 - t, t)
        parallel = jnp.where(h.above == g.above, abs(s - t), jnp.minimum(p + q, 2 - p - q))
        return jnp.where(h.feature == g.feature, parallel, p * (1 - q) + q * (1 - p))

    @property
    def moves(self) -> int:
        return 2 + 2 * self.dim

    def neighbour(self, h: Stump, move: jax.Array, scale: jax.Array, site: Site) -> Stump:
        """Move the threshold, or give the anchor's label to all but a slab at one face."""
        which, rises = move % self.moves // 2, move % 2 == 1
        moved = h._replace(threshold=site.shifted(h.threshold, h.feature, rises, scale))
        feature = (which - 1).clip(0)
        face = jnp.where(rises, site.low[feature], site.high[feature])
        above = self.is_positive(h, site.anchor) == rises
        slab = Stump(feature, site.shifted(face, feature, rises, scale), above)
        return either(which == 0, moved, slab)

    @property
    def prunings(self) -> int:
        return 2

    def pruned(self, h: Stump, move: jax.Array, site: Site) -> Stump:
        return h._replace(threshold=jnp.where(move, site.low[h.feature], site.high[h.feature]))

    def proved_rho(
        self, epsilon: jax.Array, tau: jax.Array, ball: Ball | None, has_own_points: bool
    ) -> ArrayLike:
        """It holds under any distribution."""
        return jnp.where(tau <= epsilon, 1 / (2 * self.dim + 2), 0)

    def star(self, length: jax.Array, most_edges: int, near: Any) -> Star:
        """The constant 0, and a thin slab at each face of the cube.

        Slabs on different features overlap, so a star on only some features can be the harder.
        """
        faces = np.arange(min(2 * self.dim, most_edges), dtype=np.int32)
        above = faces % 2 == 1
        leaves = Stump(faces // 2, jnp.where(above, 1 - length, length), above)
        centre = Stump(np.int32(0), jnp.ones_like(length), np.True_)
        even = 2 * np.geomspace(1, len(faces) / 2, _STAR_SIZES).round()
        sizes = np.unique([1, *even.clip(1, len(faces)), len(faces)]).astype(np.int32)
        return jax.tree.map(jnp.asarray, Star(centre, leaves, sizes))  # type: ignore[arg-type]

    def labellings(self, points: np.ndarray) -> tuple[int, Iterator[np.ndarray]]:
        cuts = [np.unique(column) for column in points.T]
        return 2 * sum(map(len, cuts)), (
            (column > cut) == above
            for column, values in zip(points.T, cuts, strict=True)
            for cut in values
            for above in (True, False)
        )


as_family.register(Stumps, lambda family: StumpFamily(family.dim))
