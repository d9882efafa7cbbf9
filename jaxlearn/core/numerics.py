"""Arithmetic that keeps its accuracy in float32 and on a GPU."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp


def matmul(left: jax.Array, right: jax.Array) -> jax.Array:
    """``left @ right`` at full precision; a GPU's default for float32 keeps only 10 bits."""
    # float64 is never cut, and asking for the highest makes JAX 0.12 six times slower on a CPU.
    is_double = jnp.result_type(left, right) == jnp.float64
    return jnp.matmul(left, right, precision="default" if is_double else "highest")


def transposed(matrix: jax.Array) -> jax.Array:
    """``matrix.T`` as a copy: on a CPU, a product runs at half speed if XLA folds this into it."""
    return jax.lax.optimization_barrier(matrix.T)


def segment_sum(terms: jax.Array, segments: jax.Array, count: int) -> jax.Array:
    """For each of ``count`` segments, the sum of its terms along the first axis.

    A GPU adds scattered terms in no fixed order, so there they are sorted and summed in a tree.
    """
    scattered = partial(jax.ops.segment_sum, num_segments=count)
    in_order = partial(sorted_segment_sum, count=count)
    return jax.lax.platform_dependent(terms, segments, cpu=scattered, default=in_order)


def sorted_segment_sum(terms: jax.Array, segments: jax.Array, count: int) -> jax.Array:
    """`segment_sum` with neither a scatter nor a loop, by Hillis and Steele's scan."""
    order = jnp.argsort(segments)
    segments, sums = segments[order], jnp.moveaxis(terms.at[order].get(unique_indices=True), 0, -1)
    places = jnp.arange(len(segments))
    for distance in (2**k for k in range((len(segments) - 1).bit_length())):
        is_same = (places >= distance) & (jnp.roll(segments, distance) == segments)
        sums += jnp.where(jnp.broadcast_to(is_same, sums.shape), jnp.roll(sums, distance, -1), 0)
    wanted = jnp.arange(count, dtype=segments.dtype)
    last = jnp.searchsorted(segments, wanted, side="right", method="scan_unrolled") - 1
    is_found = jnp.broadcast_to(segments[last] == wanted, (*sums.shape[:-1], count))
    return jnp.moveaxis(jnp.where(is_found, sums[..., last], 0), -1, 0)


def unit(vector: jax.Array) -> jax.Array:
    """``vector`` at length 1, however large or small it was."""
    vector = vector / abs(vector).max()
    return vector / jnp.linalg.norm(vector)


class Total(NamedTuple):
    """A compensated sum: the running total and its accumulated rounding error (two-sum)."""

    rounded: jax.Array
    error: jax.Array

    def plus(self, term: jax.Array) -> "Total":
        term = term + self.error
        rounded = self.rounded + term
        kept = rounded - self.rounded
        return Total(rounded, (self.rounded - (rounded - kept)) + (term - kept))

    def minus(self, other: "Total") -> jax.Array:
        """The difference, with the digits that two large totals would lose."""
        return (self.rounded - other.rounded) + (self.error - other.error)

    def least(self) -> "Total":
        """The least of a vector of totals."""
        rounded = self.rounded.min()
        return Total(rounded, (self.rounded - rounded + self.error).min())
