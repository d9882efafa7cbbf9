"""The coordinate ascent with its oracle, as one kernel."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlearn.core.budget import as_cap
from jaxlearn.core.checks import (
    Flag,
    as_floats,
    is_traced,
    nan_unless,
    require_unit_interval,
    status_code,
)
from jaxlearn.core.loops import varying_like
from jaxlearn.core.nodes import pytree_node
from jaxlearn.core.sizes import as_size
from jaxlearn.core.status import Status
from jaxlearn.hypotheses import FiniteClass, Intervals, Stumps, Thresholds
from jaxlearn.hypotheses.erm.oracle import PoolOracle
from jaxlearn.hypotheses.erm.table import TableOracle
from jaxlearn.hypotheses.finite import MOST_ENTRIES
from jaxlearn.selective import inputs, steps
from jaxlearn.selective.separation import BITS, DEFAULT_CALLS

_MOST_INTERVALS = 16  # their ends are unrolled


class AscentRun(NamedTuple):
    """The result of `run_ascent`. The fields mean what they do in a `Rule`."""

    gamma: jax.Array
    labels: jax.Array
    coverage: jax.Array
    worst_risk: jax.Array
    oracle_calls: jax.Array
    status: jax.Array
    """A `jaxlearn.Status`; 0 means fine, and NOT_CONVERGED that the budget ran out."""


def run_ascent(
    cls: FiniteClass | Thresholds | Intervals | Stumps,
    labelled: Any,
    pool: ArrayLike,
    epsilon: ArrayLike = 0.05,
    reference: Any = None,
    method: steps.Variant = "ascent",
    *,
    tolerance: ArrayLike = steps.TOLERANCE,
    budget: int = DEFAULT_CALLS,
) -> AscentRun:
    """Fit a selective classifier by dual coordinate ascent, under ``jit`` and ``vmap``.

    This is the method of Duan and Zhou (2017), modified to keep γ ≤ 1 and to terminate. Let b = εm
    and b′ = b/(1 + τ). Start from prices q = 0 on the pool and a total multiplier Λ = 0, and
    repeat:

    1. Set γ = G(q). Let a mark where the oracle's hypothesis differs from the reference. If a·γ ≤
       b, stop.
    2. Add δa to q, and δ to Λ.
    3. If q·G(q) < b′Λ, multiply q and Λ by the s that makes q·G(sq) = b′Λ.

    ``"ascent"`` minimises Σ 1/γ, which spreads γ evenly: G(q) = max(q, 1)^−½ and δ = 2(a·γ −
    b′)/(a·γ³). ``"quadratic"`` maximises Σ (γ − γ²/10): G(q) is 5(1 − q) clipped to [0, 1], and δ
    solves a·G(q + δa) = b′. If b < 1, the steps are those for b = 1, and γ is multiplied by b
    wherever q > 0.

    The dtype is that of the pool, or for a finite class that of ``epsilon``. In float32 the oracle
    adds integers, so γ is still exactly feasible, at a cost of at most m/2²⁹ in coverage. A feature
    value that rounds onto a labelled point would hide hypotheses, and is refused. Under ``jit``
    that cannot be detected, so enable x64 for features such as timestamps.

    Args:
        cls: A `FiniteClass` with hypotheses × points up to 50,000,000, `Thresholds`, up to 16
            `Intervals`, or `Stumps`. Static.
        labelled: A mapping from points to labels, or a tuple (points [n] or [n, dim], labels [n]).
        pool: Columns [m] of a finite class, or else features [m, dim].
        epsilon: The allowed risk ε, a scalar from 0 to 1.
        reference: The hypothesis whose labels are predicted; by default a central one.
        method: ``"ascent"`` or ``"quadratic"``. Static.
        tolerance: The scalar τ, from 0.0001 to 1.
        budget: The most oracle calls. Static.

    Returns:
        An `AscentRun`, with ``gamma`` and ``labels`` of shape [m]. Its status is ``INVALID_INPUT``
            if no hypothesis fits a traced sample, and ``NOT_CONVERGED`` if the budget ran out.

    >>> cls = FiniteClass(np.tri(9, 8, -1))
    >>> run_ascent(cls, {2: 1, 5: 0}, np.arange(8), epsilon=0.0).gamma.tolist()
    [1.0, 1.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0]
    """
    if not isinstance(cls, FiniteClass | Thresholds | Intervals | Stumps):
        raise TypeError(
            "cls must be a FiniteClass, Thresholds, Intervals or Stumps, and fit takes the others; "
            f"got {type(cls).__name__}"
        )
    steps.require_variant(method)
    budget = min(as_cap("budget", budget), 2**31 - 1)
    leading = ("epsilon", epsilon) if isinstance(cls, FiniteClass) else ("pool", pool)
    dtype = as_floats(*leading, "...").dtype
    epsilon = as_floats("epsilon", epsilon, dtype=dtype)
    tolerance = as_floats("tolerance", tolerance, dtype=dtype)
    sample, ok = inputs.as_sample(cls, labelled, pool, dtype)
    ok &= require_unit_interval("epsilon", epsilon) & steps.require_tolerance(tolerance)
    if isinstance(cls, FiniteClass):
        entries = len(cls) * max(len(sample.pool), len(sample.points))
        as_size("in a kernel, hypotheses × points", entries, most=MOST_ENTRIES)
    elif isinstance(cls, Intervals):
        as_size("in a kernel, the count of intervals", cls.count, most=_MOST_INTERVALS)
    labels = None
    if reference is not None:
        labels, fits = inputs.reference_labels(cls, reference, sample)
        ok &= fits
    # A table goes in as an array, so that classes of one shape share a program.
    members = _Table(cls.labels, cls.classes) if isinstance(cls, FiniteClass) else cls
    run = _run(members, sample, labels, epsilon, tolerance, ok, method, budget)
    if not is_traced(run) and run.status == Status.INVALID_INPUT:
        raise inputs.empty_version_space(cls)
    return run


@pytree_node
@dataclass(frozen=True)
class _Table:
    labels: Any
    classes: int = field(metadata={"static": True})


def _oracle(members: Any, sample: inputs.Sample, dtype: Any) -> PoolOracle:
    if not isinstance(members, _Table):
        return inputs.prefix_sum_oracle(members, sample)
    fitting = inputs.fitting_rows(members.labels, sample.points, sample.labels)
    counts = jnp.ones(len(sample.pool), dtype)
    return TableOracle(members.labels[:, sample.pool], fitting, counts, members.classes)


@partial(jax.jit, static_argnums=(6, 7))
def _run(
    members: Any,
    sample: inputs.Sample,
    reference: jax.Array | None,
    epsilon: jax.Array,
    tolerance: jax.Array,
    ok: Flag,
    method: steps.Variant,
    budget: int,
) -> AscentRun:
    size, dtype = len(sample.pool), epsilon.dtype
    oracle = _oracle(members, sample, dtype)
    ok &= oracle.has_member()
    labels = (oracle.central() if reference is None else reference).astype(jnp.int32)
    # The oracle adds whole units of γ, so that no rounding can hide a violated row.
    whole, bits = (jnp.int64, BITS) if dtype == np.float64 else (jnp.int32, 30 - size.bit_length())
    limit = (epsilon * size * (1 - 2 * jnp.finfo(dtype).eps) * 2.0**bits).astype(whole)

    def units(dual: steps.Dual) -> jax.Array:
        return (dual.gamma * 2.0**bits).astype(whole)

    def ask(state: tuple) -> tuple:
        dual, _, calls = state
        row = oracle.farthest(labels, units(dual)) != labels
        load = units(dual).sum(where=row, dtype=whole)
        moved = steps.update(dual, row, epsilon * size, tolerance, method)
        return jax.tree.map(partial(jnp.where, load > limit), moved, dual), load, calls + 1

    start = steps.Dual.start(size, dtype), limit + 1, jnp.int32(0)
    dual, load, calls = jax.lax.while_loop(
        lambda state: ok & (state[1] > limit) & (state[2] < budget),
        ask,
        varying_like(start, (members, sample, labels, epsilon, tolerance, ok)),
    )
    gamma, risk = (count.astype(dtype) * 2.0**-bits for count in (units(dual), load))
    status = status_code(~ok, Status.INVALID_INPUT, status_code(load > limit, Status.NOT_CONVERGED))
    run = nan_unless(
        status == 0, AscentRun(gamma, labels, gamma.mean(), risk / size, calls, status)
    )
    return run._replace(oracle_calls=nan_unless(ok, calls), status=status)
