"""The interface of the ERM oracles, and helpers that run on both NumPy and JAX arrays."""

from collections.abc import Callable
from typing import Any, Protocol

import jax
import numpy as np

from jaxlearn.core.loops import varying_like

Array = Any
"""NumPy's on the host, where nothing is compiled, and JAX's in a kernel."""


class PoolOracle(Protocol):
    """A version space, whose members are represented by their labels [m] on a pool."""

    @property
    def is_exact(self) -> bool:
        """Whether the last answer of `farthest` is proved to be the best."""

    def has_member(self) -> Array:
        """Whether any member fits. If none does, the other methods mean nothing."""

    def central(self) -> Array:
        """A member from the middle of them."""

    def farthest(self, labels: Array, weights: Array) -> Array:
        """The member that differs from ``labels`` on the most weight.

        With two classes this is weighted ERM on the opposite labels.
        """


def gains(labels: Array, weights: Array) -> Array:
    """The disagreement with binary ``labels`` that is gained by labelling each point 1, not 0."""
    return weights.__array_namespace__().where(labels == 1, -weights, weights)


def prefix_sums(values: Array) -> Array:
    """Along the last axis, from 0 up to the total."""
    xp = values.__array_namespace__()
    return xp.cumulative_sum(values, axis=-1, dtype=values.dtype, include_initial=True)


def lowest(values: Array) -> Array:
    """A score below all ``values``, for a member that does not fit."""
    is_float = np.issubdtype(values.dtype, np.floating)
    return values.dtype.type(-np.inf if is_float else np.iinfo(values.dtype).min)


def repeat(times: int, step: Callable[[Any, Array], Array], start: Array, inputs: Any) -> Array:
    """``step(index, value)`` in a loop, which a trace does not unroll. It reads ``inputs``."""
    if isinstance(start, jax.Array):
        return jax.lax.fori_loop(np.int32(0), np.int32(times), step, varying_like(start, inputs))
    for index in range(times):
        start = step(index, start)
    return start
