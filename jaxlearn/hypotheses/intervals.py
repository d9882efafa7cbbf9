"""Unions of intervals on the unit interval."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from jaxlearn.core.checks import (
    Flag,
    as_floats,
    inspectable,
    require_finite,
    require_nonnegative,
    require_shape,
)
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.built_in import BuiltInFamily, as_family
from jaxlearn.hypotheses.family import Ball, Family, Site, Star, either

_MOST_INTERVALS = 10_000
_MOST_UNROLLED = 8


@jax.tree_util.register_static
@dataclass(frozen=True)
class Intervals(BuiltInFamily):
    """A hypothesis is an array [count, 2] of rows (a, b). It labels x as 1 where some a < x ≤ b.

    A row with a = b is empty, so the family holds the unions of *at most* ``count`` intervals.

    >>> int(Intervals(count=2).predict([[0.1, 0.2], [0.6, 0.9]], [0.5]))
    0
    """

    count: int = 1
    dim: ClassVar[int] = 1  # type: ignore[misc]

    def __post_init__(self) -> None:
        as_size("count", self.count, most=_MOST_INTERVALS)

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> jax.Array:
        """Disjoint intervals, whose ends are sorted uniform numbers."""
        return as_family(self).sample(key, dtype)


@jax.tree_util.register_static
@dataclass(frozen=True)
class IntervalFamily(Family):
    """What kernels know of `Intervals`."""

    count: int
    dim: ClassVar[int] = 1  # type: ignore[misc]

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> jax.Array:
        return jax.random.uniform(key, (2 * self.count,), dtype).sort().reshape(self.count, 2)

    def checked(self, name: str, h: Any, *axes: str) -> tuple[jax.Array, Flag]:
        ends = inspectable(as_floats(name, h, *axes, "count", "2"))
        require_shape(name, ends, (*ends.shape[:-2], self.count, 2), "two ends for each interval")
        ok = require_finite(name, ends)
        ok &= require_nonnegative(f"the width of {name}", ends[..., 1] - ends[..., 0])
        return jnp.asarray(ends), ok

    def is_positive(self, h: jax.Array, x: jax.Array) -> jax.Array:
        if self.count > _MOST_UNROLLED:
            return ((h[:, 0] < x[0]) & (x[0] <= h[:, 1])).any()
        # With no reduction in it, this fuses into the caller's loop over points.
        inside = ((h[i, 0] < x[0]) & (x[0] <= h[i, 1]) for i in range(self.count))
        return functools.reduce(jnp.logical_or, inside)

    def distance(self, h: jax.Array, g: jax.Array) -> jax.Array:
        cuts = jnp.concatenate([h, g]).ravel().clip(0, 1).sort()

        def covers(union: jax.Array) -> jax.Array:
            """Whether more intervals have opened than closed, in each cell between cuts."""
            opened, closed = (
                jnp.searchsorted(end.sort(), cuts[1:], method="scan_unrolled") for end in union.T
            )
            return opened > closed

        return jnp.diff(cuts).sum(where=covers(h) != covers(g))

    @property
    def moves(self) -> int:
        return 4 * self.count

    def neighbour(self, h: jax.Array, move: jax.Array, scale: jax.Array, site: Site) -> jax.Array:
        """Move an end. An empty interval goes to the anchor, or makes a hole there."""
        row, end, rises = move // 4 % self.count, move // 2 % 2, move % 2 == 1
        is_empty = h[:, 0] == h[:, 1]  # such an interval has far more to try, so half of the moves
        row = jnp.where(is_empty.any() & (move // self.moves % 2 == 1), is_empty.argmax(), row)
        moved = h.at[row, end].set(site.shifted(h[row, end], 0, rises, scale))
        moved = moved.at[row, end].set(moved[row].sort()[end])
        x, before = site.anchor[0], site.shifted(site.anchor[0], 0, jnp.bool_(False), scale)
        covers = (h[:, 0] < x) & (x <= h[:, 1])
        host = covers.argmax()
        holed = h.at[host, 1].set(before.clip(h[host, 0])).at[row].set(h[host].at[0].set(x))
        opened = either(covers.any(), holed, h.at[row].set(jnp.stack([before, x])))
        return either(is_empty[row], opened, moved)

    @property
    def prunings(self) -> int:
        return 2 * self.count

    def pruned(self, h: jax.Array, move: jax.Array, site: Site) -> jax.Array:
        """Empty an interval, and for an odd move let the next one take its place and the gap."""
        row, starts = move // 2, jnp.where(h[:, 0] < h[:, 1], h[:, 0], jnp.inf)
        later = jnp.where(starts > starts[row], starts, jnp.inf)
        joined = h.at[later.argmin(), 0].set(h[row, 0])
        return (
            either((move % 2 == 1) & (later.min() < jnp.inf), joined, h).at[row, 1].set(h[row, 0])
        )

    def proved_rho(
        self, epsilon: jax.Array, tau: jax.Array, ball: Ball | None, has_own_points: bool
    ) -> ArrayLike:
        """In a ball where each end has a stretch to itself, and so acts as a threshold."""
        if ball is None or not has_own_points:
            return 0.0
        pieces = jnp.diff(ball.around[ball.around[:, 0].argsort()].ravel().clip(0, 1))
        is_apart = (pieces >= 2 * ball.radius).all()
        return jnp.where(is_apart & (tau <= epsilon), 1 / (4 * self.count), 0)

    def exact_star(
        self, length: jax.Array, tau: jax.Array, most_edges: int
    ) -> tuple[Star, jax.Array]:
        """From an interval of mass just under τ to disjoint strips that fill the rest.

        Only the centre's points remove more than one edge, and they are too few to count. If τ is
        over the length, one edge is enough.
        """
        spacing, places = jnp.finfo(length.dtype).eps, jnp.arange(most_edges + 1, dtype=jnp.int32)
        is_single = tau > length + 2 * spacing
        centre = jnp.where(is_single, 0, jnp.minimum(tau * (1 - spacing), length))
        fitting = jnp.floor((1 - centre) / (length + 2 * spacing - centre)).clip(1, most_edges)
        size = jnp.where(is_single, 1, fitting)
        end = jnp.where(is_single, length, 1)
        cuts = centre + (end - centre) * (places.astype(size.dtype) / size).clip(max=1)
        tail = jnp.where(places[:-1] == 0, end, jnp.where(places[:-1] < size, centre, 0))

        def alone(low: jax.Array, high: jax.Array) -> jax.Array:
            return jnp.pad(jnp.stack([low, high])[None], [(0, self.count - 1), (0, 0)])

        strips = jax.vmap(alone)(cuts[:-1], cuts[1:])
        return Star(alone(0 * centre, centre), strips, size.astype(jnp.int32)[None]), tail

    def star(self, length: jax.Array, most_edges: int, near: Any) -> Star:
        """The empty set, and disjoint single intervals. One more may overlap the last."""
        cuts = jnp.arange(most_edges + 1, dtype=length.dtype) * length
        empty = jnp.zeros((self.count, 2), length.dtype)
        intervals = jnp.stack([cuts[:-1].clip(max=1 - length), cuts[1:].clip(max=1)], axis=1)
        leaves = jnp.pad(intervals[:, None], [(0, 0), (0, self.count - 1), (0, 0)])
        fitting = (cuts[1:] <= 1).sum(dtype=jnp.int32)
        return Star(
            empty, leaves, jnp.stack([0 * fitting, fitting, fitting + 1]).clip(1, most_edges)
        )

    def labellings(self, points: np.ndarray) -> tuple[int, Iterator[np.ndarray]]:
        values, ranks = np.unique(points[:, 0], return_inverse=True)
        gaps = len(values) + 1
        # Any 64 sizes already give more rows than a table may have, so the rest need no count.
        end_counts = range(0, min(2 * self.count, gaps) + 1, 2)[:64]
        return sum(math.comb(gaps, count) for count in end_counts), (
            np.searchsorted(ends, ranks, side="right") % 2 == 1
            for count in end_counts
            for ends in itertools.combinations(range(gaps), count)
        )


as_family.register(Intervals, lambda family: IntervalFamily(family.count))
