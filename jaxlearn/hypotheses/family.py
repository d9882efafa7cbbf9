"""The interface between kernels and a parametric family."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from jaxlearn.core.checks import Flag
from jaxlearn.core.sampling import threefry, to_uniform


class Star(NamedTuple):
    """Edges from a centre to neighbours, which differ from it on regions that overlap little."""

    centre: Any
    leaves: Any
    """Stacked hypotheses."""
    sizes: jax.Array
    """For each candidate edge set, in rising order, how many of the first leaves it has."""


class Ball(NamedTuple):
    """The hypotheses within ``radius`` of the one that it is ``around``."""

    around: Any
    radius: jax.Array


class Site(NamedTuple):
    """Where a hypothesis is to change: the box that holds the points, and one of them."""

    low: jax.Array
    high: jax.Array
    anchor: jax.Array

    def shifted(self, cut: jax.Array, feature: Any, rises: jax.Array, scale: Any) -> jax.Array:
        """A threshold, moved by a share ``scale`` of the box's side."""
        low, high = self.low[feature], self.high[feature]
        return cut.clip(low, high) + jnp.where(rises, scale, -scale) * (high - low)


class Family(ABC):
    """What kernels know of a family of classifiers with labels 0 and 1. It checks no argument.

    `as_family` makes one from a public family or from a user's. A hypothesis is a pytree of arrays.
    Unless a family says otherwise, its points are uniform on [0, 1]^dim.
    """

    dim: int
    has_distance = True

    @abstractmethod
    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> Any:
        """One random hypothesis. ``jax.vmap`` this for a stack of them."""

    @abstractmethod
    def checked(self, name: str, h: Any, *axes: str) -> tuple[Any, Flag]:
        """Hypotheses stacked along ``axes`` as arrays, and whether they are valid."""

    @abstractmethod
    def is_positive(self, h: Any, x: jax.Array) -> jax.Array:
        """The label of one point [dim]."""

    def labels(self, h: Any, columns: jax.Array) -> jax.Array:
        """`is_positive` of points [dim, P]."""
        return jax.vmap(self.is_positive, in_axes=(None, 1))(h, columns)

    @property
    def cut_count(self) -> int:
        """If a label depends only on comparisons ``x[feature] > threshold``, their number."""
        return 0

    def cuts(self, h: Any) -> tuple[jax.Array, jax.Array]:
        """The features and thresholds of those comparisons."""
        return h.feature, h.threshold

    def label_bits(self, h: Any, exceeds: jax.Array) -> jax.Array:
        """A uint32 with a bit for each of 32 points' labels, from one for each comparison."""
        raise TypeError(f"{type(self).__name__} is not made of comparisons")

    @abstractmethod
    def distance(self, h: Any, g: Any) -> jax.Array:
        """The mass of its points on which two hypotheses differ, if it `has_distance`."""

    def points(self, key: jax.Array, count: int, dtype: DTypeLike) -> jax.Array:
        """Shape [dim, count]."""
        stream = jax.random.bits(key, (2,), jnp.uint32)
        counters = jnp.arange(self.dim * count, dtype=jnp.uint32).reshape(self.dim, count)
        return to_uniform(threefry((stream[0], stream[1]), counters)[0], dtype)

    @property
    @abstractmethod
    def moves(self) -> int:
        """In how many ways `neighbour` can change a hypothesis at a site."""

    @abstractmethod
    def neighbour(self, h: Any, move: jax.Array, scale: jax.Array, site: Site) -> Any:
        """A member that differs from ``h`` on a region that grows with ``scale``, up to 1.

        ``move`` is any natural number. If a member near ``h`` changes the anchor's label, some
        move does.
        """

    @property
    def prunings(self) -> int:
        """In how many ways `pruned` can simplify a hypothesis."""
        return 0

    def pruned(self, h: Any, move: jax.Array, site: Site) -> Any:
        """``h`` without one of its parts, which is then free for a `neighbour` to use."""
        return h

    @property
    def has_rewritings(self) -> bool:
        """Whether `rewritten` can give a function other neighbours."""
        return False

    def rewritten(self, h: Any, key: jax.Array, site: Site) -> Any:
        """A random member that gives the same labels as ``h``."""
        return h

    def proposal(self, h: Any, key: jax.Array, scale: jax.Array) -> Any:
        """A random step from ``h``, in a walk that in the long run is spread over the family.

        Under that spread it is as likely as its reverse. ``scale``, up to 1, may limit its length.
        """
        return self.sample(key, scale.dtype)

    def placed(self, points: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """``points`` [n, dim] in coordinates in which the members of `sample` divide the pool."""
        return points

    def proved_rho(
        self, epsilon: jax.Array, tau: jax.Array, ball: Ball | None, has_own_points: bool
    ) -> ArrayLike:
        """A ρ for which it is (ρ, ε, τ)-splittable, by a proof in docs/splitting-proofs.md."""
        return 0.0

    def exact_star(
        self, length: jax.Array, tau: jax.Array, most_edges: int
    ) -> tuple[Star, jax.Array] | None:
        """A hard star of one size, and at c the exact mass that removes over c of its edges."""
        return None

    def star(self, length: jax.Array, most_edges: int, near: Any) -> Star | None:
        """A hard star with edges of about ``length``, if one is known. ``near`` may be None."""
        return None

    def labellings(self, points: np.ndarray) -> tuple[int, Iterator[np.ndarray]]:
        """A count, and that many rows that hold every way of labelling ``points`` [X, dim]."""
        raise ValueError(
            "this family's labellings cannot be listed; pass hypotheses, such as "
            "jax.vmap(family.sample)(keys)"
        )


def stack_size(stack: Any) -> int:
    """How many hypotheses are stacked."""
    return len(jax.tree.leaves(stack)[0])


def random_moves(key: jax.Array, shape: tuple[int, ...] = ()) -> jax.Array:
    """Numbers that each choose one of the ways in which a family makes a neighbour."""
    return jax.random.randint(key, shape, 0, 2**30, jnp.int32)


def as_word(flag: Any) -> jax.Array:
    """``flag`` in each of 32 bits."""
    return jnp.where(flag, ~np.uint32(0), np.uint32(0))


def either(condition: Any, h: Any, g: Any) -> Any:
    """The hypothesis ``h`` if ``condition`` holds, and otherwise ``g``."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), h, g)


def in_dtype(h: Any, dtype: DTypeLike) -> Any:
    """``h`` with its floats in ``dtype``."""
    return jax.tree.map(
        lambda x: x.astype(dtype) if jnp.issubdtype(x.dtype, jnp.floating) else x, h
    )
