"""The public methods of the library's families, and the way from any family to a `Family`."""

import functools
from abc import ABC, abstractmethod
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike, DTypeLike

from jaxlearn.core.checks import as_floats, nan_unless, require_finite, require_shape
from jaxlearn.hypotheses.family import Family
from jaxlearn.hypotheses.own import Own


@functools.singledispatch
def as_family(family: Any) -> Family:
    """One of the library's, or any object with ``dim``, ``sample(key)`` and ``predict(h, x)``."""
    return family if isinstance(family, Family) else Own(family)


class BuiltInFamily(ABC):
    """Classifiers with labels 0 and 1. Each subclass registers its `Family` with `as_family`."""

    dim: int

    @abstractmethod
    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> Any:
        """One random hypothesis. ``jax.vmap`` this for a stack of them."""

    def predict(self, h: Any, x: ArrayLike) -> jax.Array:
        """The label that one hypothesis gives one point [dim]; −1 if a traced input is invalid."""
        family, point = as_family(self), as_floats("x", x, "dim")
        require_shape("x", point, (self.dim,), "the family's dimension")
        h, ok = family.checked("h", h)
        label = family.is_positive(h, jnp.asarray(point)).astype(jnp.int32)
        return nan_unless(ok & require_finite("x", point), label)

    def distance(self, h: Any, g: Any) -> jax.Array:
        """The exact mass of the family's points on which ``h`` and ``g`` differ."""
        family = as_family(self)
        (h, h_ok), (g, g_ok) = family.checked("h", h), family.checked("g", g)
        return nan_unless(h_ok & g_ok, family.distance(h, g))
