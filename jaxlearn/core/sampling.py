"""Random draws addressed by a counter, and sampling from unnormalised weights."""

import itertools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

Stream = tuple[jax.Array, jax.Array]
"""Two uint32 words. Sliced from one array inside a loop, they would keep it from vectorising."""

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_MOST_IN_A_GROUP = 16
_KEY_PARITY = np.uint32(0x1BD11BDA)


@jax.jit  # so that its hundred operations are traced once
def threefry(
    stream: Stream, counter: jax.Array, purpose: jax.Array | int = 0
) -> tuple[jax.Array, jax.Array]:
    """Two random words for each ``counter`` and ``purpose`` in a ``stream``.

    This is Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw 2011), bit for bit the
    generator of ``jax.random``. JAX lowers its own to a loop on a CPU; written out, it fuses.
    """
    keys = (stream[0], stream[1], stream[0] ^ stream[1] ^ _KEY_PARITY)
    first = jnp.asarray(purpose, jnp.uint32) + keys[0]
    second = counter.astype(jnp.uint32) + keys[1]
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            first = first + second
            second = first ^ ((second << bits) | (second >> (32 - bits)))
        first = first + keys[group % 3]
        second = second + keys[(group + 1) % 3] + group
    return first, second


def as_key(words: Stream) -> jax.Array:
    """Two random words as a JAX key."""
    return jax.random.wrap_key_data(jnp.stack(words), impl="threefry2x32")


def as_words(key: jax.Array) -> Stream:
    """Two random words from a JAX key of any kind."""
    first, second = jax.random.bits(key, (2,), jnp.uint32)
    return first, second


def to_uniform(word: jax.Array, dtype: DTypeLike) -> jax.Array:
    """A random word as a number strictly between 0 and 1. Both dtypes use its leading bits."""
    bits = min(jnp.finfo(dtype).nmant, 31)
    return ((word >> (32 - bits)).astype(jnp.int32).astype(dtype) + 0.5) * 2.0**-bits


def to_normal(word: jax.Array, dtype: DTypeLike) -> jax.Array:
    """A random word as a standard normal number. In float32 it lies within ±5.3."""
    return 2**0.5 * jax.lax.erf_inv(2 * to_uniform(word, dtype) - 1)


def normals(
    stream: Stream, counter: jax.Array, shape: tuple[int, ...], dtype: DTypeLike
) -> jax.Array:
    """Independent standard normal numbers, from the purposes 0, 1, ... of one ``counter``."""
    size = math.prod(shape)
    words = threefry(stream, counter, jnp.arange(-(-size // 2), dtype=jnp.uint32))
    return to_normal(jnp.concatenate(words)[:size], dtype).reshape(shape)


def inverse_cdf(weights: jax.Array, uniform: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The index that ``uniform`` selects from a vector of weights, and its probability.

    The weights need not sum to 1. However their sums round, a weight of zero is never selected.
    """
    uniform = jnp.minimum(uniform, _just_below_one(weights))
    index, weight, total, _ = _locate(weights, lambda total: uniform * total)
    return index, weight / total


def _locate(
    weights: jax.Array, mark_of: Callable[[jax.Array], jax.Array]
) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    """With the weights end to end, the one under a mark: its index and size, the total, and how
    far into it the mark lies. The mark must be less than the total."""
    count = len(weights)
    if count > _MOST_IN_A_GROUP:  # Summing takes less work than searching, so first find the group.
        width = min(range(_MOST_IN_A_GROUP, 4, -1), key=lambda width: -count % width)
        groups = jnp.pad(weights, (0, -count % width)).reshape(-1, width)
        group, _, total, rest = _locate(groups.sum(axis=1), mark_of)
        index, weight, _, rest = _locate(
            entry(groups, group), lambda part: jnp.minimum(rest, part * _just_below_one(part))
        )
        return group * width + index, weight, total, rest
    # Unlike a parallel cumsum, adding in order gives a weight of zero two equal edges.
    edges = jnp.stack([jnp.zeros_like(weights[0]), *itertools.accumulate(jnp.unstack(weights))])
    mark = mark_of(edges[-1])
    index = (edges[1:-1] <= mark).sum(dtype=jnp.int32)
    return index, entry(weights, index), edges[-1], mark - entry(edges, index)


def _just_below_one(like: jax.Array) -> float:
    return 1 - float(jnp.finfo(jnp.result_type(like, float)).eps)


def entry(values: jax.Array, index: jax.Array) -> jax.Array:
    """``values[index]`` for an index that is not negative, which saves the test for one that is."""
    return jax.lax.dynamic_index_in_dim(values, index, keepdims=False, allow_negative_indices=False)
