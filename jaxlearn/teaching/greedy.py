"""The greedy teaching set (Goldman and Kearns 1995), as a kernel."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlearn.core.checks import Flag, as_array, nan_unless, require_index, status_code
from jaxlearn.core.loops import varying_like
from jaxlearn.core.sizes import as_size
from jaxlearn.core.status import Status
from jaxlearn.hypotheses.finite import FiniteClass, distinct_rows, require_class


class GreedySet(NamedTuple):
    """The result of `greedy_set`."""

    size: jax.Array
    """The number of points, or −1 if they are not a teaching set."""
    points: jax.Array
    """Shape [budget]: the columns in the order chosen, and then −1."""
    rivals: jax.Array
    """Shape [budget + 1]: the distinct rivals left after each number of points."""
    status: jax.Array
    """A `jaxlearn.Status`; 0 means fine, and ``NOT_CONVERGED`` that the budget was too small."""


def greedy_set(cls: FiniteClass, target: ArrayLike, *, budget: int | None = None) -> GreedySet:
    """Build a teaching set greedily, under ``jit`` and ``vmap`` (Goldman and Kearns 1995).

    Each step takes the point that eliminates the most hypotheses, the lowest on ties, until only
    the target is left. `greedy_bound` bounds the size.

    Args:
        cls: The finite class. Static.
        target: The row to teach, a scalar.
        budget: The most points; by default as many as can be needed. Static.

    Returns:
        A `GreedySet`, whose ``points`` [budget] are padded with −1.

    >>> found = greedy_set(FiniteClass(np.tri(9, 8, -1)), target=3, budget=3)
    >>> found.points.tolist(), found.rivals.tolist()
    ([3, 2, -1], [8, 3, 0, 0])
    """
    require_class(cls)
    ok = require_index("target", row := as_array("target", target), len(cls))
    is_first = np.zeros(len(cls), bool)
    is_first[distinct_rows(cls.labels)] = True
    enough = most_points(int(is_first.sum()), cls.points)
    budget = as_size("budget", enough if budget is None else budget, most=10**7)
    return _greedy(cls.labels, is_first, row.astype(np.int32), ok, budget)


def most_points(hypotheses: int, points: int) -> int:
    """Room for any greedy set of a class, and at least 1."""
    return max(1, min(hypotheses - 1, points))


@partial(jax.jit, static_argnums=4)
def _greedy(
    labels: jax.Array, is_first: jax.Array, target: jax.Array, ok: Flag, budget: int
) -> GreedySet:
    differs = labels != labels[target][None]

    def take(state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        size, points, rivals, alive = state
        point = (differs & alive[:, None]).sum(axis=0, dtype=jnp.int32).argmax().astype(jnp.int32)
        alive &= ~differs[:, point]
        left = alive.sum(dtype=jnp.int32)
        return size + 1, points.at[size].set(point), rivals.at[size + 1].set(left), alive

    alive = is_first & differs.any(axis=1) & ok
    rivals = jnp.zeros(budget + 1, jnp.int32).at[0].set(alive.sum(dtype=jnp.int32))
    start = jnp.int32(0), jnp.full(budget, -1, jnp.int32), rivals, alive
    size, points, rivals, alive = jax.lax.while_loop(
        lambda state: (state[0] < budget) & state[3].any(), take, varying_like(start, (target, ok))
    )
    status = status_code(alive.any(), Status.NOT_CONVERGED)
    status = status_code(jnp.logical_not(ok), Status.INVALID_INPUT, status)
    return GreedySet(nan_unless(status == 0, size), points, nan_unless(ok, rivals), status)
