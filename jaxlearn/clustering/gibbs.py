"""The Gibbs sweep over a box's faces, as a kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlearn.clustering.boxes import MOST_AXES, contains
from jaxlearn.clustering.labels import MOST_POINTS
from jaxlearn.core.checks import (
    Flag,
    as_array,
    as_floats,
    inspectable,
    is_traced,
    nan_unless,
    require,
    require_index,
    require_key,
    require_nonnegative,
    require_shape,
    status_code,
)
from jaxlearn.core.lanes import fill_lanes, lane_count, with_lanes
from jaxlearn.core.loops import varying_like
from jaxlearn.core.sampling import threefry, to_uniform
from jaxlearn.core.sizes import as_size
from jaxlearn.core.status import Status


class Sweep(NamedTuple):
    """One box after `gibbs_sweep`."""

    box: jax.Array
    """Shape [2, d]."""
    log_weight: jax.Array
    """The natural logarithm of its weight."""
    status: jax.Array
    """A `jaxlearn.Status`; 0 means fine."""


def gibbs_sweep(
    key: jax.Array, box: ArrayLike, sizes: ArrayLike, marks: ArrayLike, factors: ArrayLike
) -> Sweep:
    """Redraw each low face of a box and then each high face, from its exact conditional.

    A box's weight is the product of the ``factors`` of the ``marks`` that it contains, and the
    sweep keeps the distribution in proportion to that. It takes O(d T log T) time for any sizes.

    Args:
        key: A JAX random key.
        box: Shape [2, d]: the least and the greatest rank that it holds on each axis. Its weight
            must exceed 0.
        sizes: Shape [d]: the number of ranks on each axis.
        marks: Shape [T, 2, d]: the bounding boxes of the sets that were split or merged.
        factors: Shape [T]: 0 for a split, 4 for a merge, and 1 for padding. They set the dtype.

    Returns:
        A `Sweep`: the new ``box`` [2, d], its ``log_weight`` and a ``status``.

    >>> marks = [[[0], [1]], [[1], [2]]]  # rank 1 may not be with rank 0 or with rank 2
    >>> low, high = gibbs_sweep(jax.random.key(0), [[1], [1]], [3], marks, [0, 0]).box
    >>> int(low[0]), int(high[0])
    (1, 1)
    """
    require_key(key)
    sizes = inspectable(as_array("sizes", sizes, "dim"))
    box = inspectable(as_array("box", box, "2", "dim"))
    marks = inspectable(as_array("marks", marks, "marks", "2", "dim"))
    factors = inspectable(as_floats("factors", factors, "marks"))
    require_shape("box", box, (2, len(sizes)), "a low and a high rank for each size")
    require_shape("marks", marks, (len(factors), 2, len(sizes)), "a box for each factor")
    as_size("the number of axes", len(sizes), most=MOST_AXES)
    ok = require_index("sizes", sizes, MOST_POINTS + 1) & require_nonnegative("factors", factors)
    ok &= _require_ranks("box", box, sizes[None])
    ok &= _require_ranks("marks", marks, sizes[None, None])
    if not is_traced((box, marks, factors)):
        held = np.where(contains(box, marks), factors, 1)
        require("factors", held, lambda x: x > 0, "exceed 0, since box contains that mark")
    ranks = (array.astype(np.int32) for array in (box, sizes, marks))
    return sweep_unchecked(jax.random.bits(key, (2,), jnp.uint32), *ranks, factors, ok)


def _require_ranks(name: str, boxes: Any, sizes: Any) -> Flag:
    ok = require_index(name, boxes, MOST_POINTS)
    ok &= require(name, boxes, lambda x: x < sizes, "be below the size of its axis")
    return ok & require(name, boxes, lambda x: x <= x[..., 1:, :], "be at most the high face")


@jax.jit
def sweep_unchecked(
    words: jax.Array,
    box: jax.Array,
    sizes: jax.Array,
    marks: jax.Array,
    factors: jax.Array,
    ok: Flag = True,
) -> Sweep:
    """`gibbs_sweep` for int32 ranks, with two random words in place of a key."""
    dim, top = len(sizes), jnp.tile(sizes - 1, 2)
    # With low faces counted from the top, a box holds a mark if each face is at least the mark's.
    faces = jnp.concatenate([top[:dim] - box[0], box[1]])
    needs = jnp.hstack([top[None, :dim] - marks[:, 0], marks[:, 1]])
    # Two marks that change no weight bound the runs. Padding joins the last, and is never visited.
    beyond, logs = top[None] + 1, jnp.pad(jnp.log(factors), 1)
    needs = jnp.vstack([0 * beyond, jnp.where(factors[:, None] == 1, beyond, needs), beyond])
    faces, log_weight_before, log_weight = _redraw_faces(words, faces, top, needs, logs)
    ok &= log_weight_before > -jnp.inf
    box = jnp.stack([top[:dim] - faces[:dim], faces[dim:]])
    box, log_weight = nan_unless(ok, (box, log_weight))
    return Sweep(box, log_weight, status_code(jnp.logical_not(ok), Status.INVALID_INPUT))


@with_lanes
def _redraw_faces(
    words: jax.Array, faces: jax.Array, top: jax.Array, needs: jax.Array, logs: jax.Array
) -> tuple[jax.Array, ...]:
    """The new faces, and the logarithm of the weight before and after."""
    inputs = words, faces, top, needs, logs
    lanes, stream = lane_count(inputs), (words[0], words[1])
    places = jnp.arange(len(logs), dtype=jnp.int32)[:, None]
    unpadded = jnp.where(needs[:, 0] <= top[:1], places, 0).max() + 1
    zero = jnp.zeros(lanes, logs.dtype)

    def over_marks(step: Callable[..., Any], start: Any) -> Any:
        return jax.lax.fori_loop(np.int32(0), unpadded, step, varying_like(start, inputs))

    def count(mark: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        """A mark's misses are the faces that fall short of it."""
        misses, level = carry
        short = (faces < needs[mark]).sum(axis=0, dtype=misses.dtype)
        return misses.at[mark].set(short), level + jnp.where(short == 0, logs[mark], 0)

    def redraw(face: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        """The weight is constant on each run of ranks between consecutive marks' faces."""
        faces, misses = carry
        old, least = faces[face], top[face] - faces[(face + len(faces) // 2) % len(faces)]
        order = jnp.argsort(needs[:, face], axis=0)
        starts = jnp.take_along_axis(needs[:, face], order, axis=0)

        def gumbel_max(run: jax.Array, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            """The Gumbel-max trick picks a run with probability proportional to its weight."""
            level, best, winner = carry
            others_hold = _at(misses, order[run]) == (old < starts[run])
            level += jnp.where(others_hold, _at(logs, order[run]), 0)
            length = jnp.maximum(starts[run + 1], least) - jnp.maximum(starts[run], least)
            uniform = to_uniform(threefry(stream, run, face)[0], logs.dtype)
            score = level + jnp.log(length.astype(logs.dtype) / -jnp.log(uniform))
            return level, jnp.maximum(best, score), jnp.where(score > best, run, winner)

        *_, winner = over_marks(gumbel_max, (zero, zero - jnp.inf, zero.astype(jnp.int32)))
        first = jnp.maximum(_at(starts, winner), least)
        length = (_at(starts, winner + 1) - first).astype(jnp.uint32)
        drawn = first + (threefry(stream, winner, face)[1] % length).astype(jnp.int32)

        def recount(mark: jax.Array, misses: jax.Array) -> jax.Array:
            need = needs[mark, face]
            return misses.at[mark].set(misses[mark] - (old < need) + (drawn < need))

        return faces.at[face].set(drawn), over_marks(recount, misses)

    misses, before = over_marks(count, (jnp.zeros((len(logs), lanes), jnp.int16), zero))
    start = varying_like(fill_lanes(faces, lanes), inputs), misses
    drawn, misses = jax.lax.fori_loop(0, len(faces), redraw, start)
    return drawn, before, jnp.where(misses == 0, logs, 0).sum(axis=0)


def _at(values: jax.Array, index: jax.Array) -> jax.Array:
    """``values[index]`` in each lane. If the lanes share the index, that is just a row."""
    return values[index[0]] if len(index) == 1 else jnp.take_along_axis(values, index[None], 0)[0]
