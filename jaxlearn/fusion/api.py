"""`fuse` and `explain`."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

import jax
import numpy as np
from jax.extend.core import jaxpr_as_fun

from jaxlearn.core.nodes import jit_by_class
from jaxlearn.fusion import gpu_check, settings
from jaxlearn.fusion.graph.nodes import Unsupported
from jaxlearn.fusion.kernel import Layout
from jaxlearn.fusion.primitive import fused_p
from jaxlearn.fusion.program import Program, pruned

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SEEDS_EXPLAINED = 1024


class Explanation(NamedTuple):
    """Whether a function can be fused, as `explain` reports it."""

    fused: bool
    """Whether the function runs as native code."""
    reason: str
    """Why it runs on XLA instead. It is empty if the function is fused."""


def fuse(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """``function``, such that under ``jax.vmap`` it runs as one native loop over the seeds.

    Each lane of a CPU's vectors, or each thread of an NVIDIA GPU, runs one seed from start to
    end. This pays for a function with a long loop of small steps, such as a simulation. What
    cannot be compiled so runs on XLA, with the same meaning, and `explain` says why.

    Nested ``vmap``s become one loop over all their combinations, and work that is the same for
    every seed is not repeated in each lane. These operations are compiled:

    - ``scan``, ``fori_loop``, ``while_loop``, ``cond`` and ``switch``, and inner calls of ``jit``,
      ``vmap`` and ``grad``;
    - gathers, ``.at[]`` updates, static and dynamic slices, padding and reshaping;
    - sums, products, extremes and their indices, cumulative sums, ``top_k`` and sorts;
    - matrix products, Cholesky and LU factorisations, and triangular solves;
    - the elementary functions, to within 4 units in the last place; ``erf`` and its inverse; and
      the gamma, beta and zeta functions;
    - Threefry keys, and the samplers of ``jax.random`` that are built from the above.

    Division by zero, wide shifts, and casts and indices out of range behave as on XLA. NaNs,
    infinities and signs are the same, but subnormal numbers may count as zero.
    ``lax.platform_dependent`` takes the CPU's branch on a GPU too. Compiled code stays in memory
    until the process ends. A sweep gives each block one thread, since its blocks fill the cores.

    On a GPU, work that all seeds share may get a separate launch. A launch takes at most 2 GiB of
    scratch memory, unless its results are larger; if the seeds need more, each thread runs several
    in turn. Devices other than CPUs and NVIDIA GPUs use XLA.

    Args:
        function: A pure JAX function for one seed, with pytrees as its arguments and result.
            Arrays and Python floats are traced, as by ``jax.jit``. Any other leaf, such as a
            Python integer that gives a size, is static.

    Returns:
        A function with the same arguments and results. Its integers and random bits equal those
        of ``function``, and its floats agree to rounding.

    >>> import jax.numpy as jnp
    >>> from jaxlearn import fusion
    >>> @fusion.fuse
    ... def steps_to_leave(key, radius):
    ...     def step(walk):
    ...         steps, place = walk
    ...         return steps + 1, place + jax.random.rademacher(jax.random.fold_in(key, steps), ())
    ...
    ...     return jax.lax.while_loop(lambda walk: abs(walk[1]) < radius, step, (0, 0))[0]
    >>> keys = jax.random.split(jax.random.key(0), 10_000)
    >>> steps = jax.vmap(lambda key: steps_to_leave(key, 10))(keys)
    >>> round(float(steps.mean()), -1)  # A random walk needs radius² steps on average.
    100.0
    """

    def traced(static: _Static, arrays: Any) -> Any:
        jaxpr, operands, structure = _trace(function, static, arrays)
        try:
            params = {"program": Program(jaxpr), "layout": Layout((), ((),) * len(operands))}
        except Unsupported:
            return structure.unflatten(jaxpr_as_fun(jaxpr)(*operands))
        return structure.unflatten(fused_p.bind(*operands, **params))

    traced.__name__ = getattr(function, "__name__", "fused")
    jitted = jit_by_class(traced, static_argnums=(0,))

    @functools.wraps(function)
    def fused(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not settings.is_enabled():
            return function(*args, **kwargs)
        result: Result = jitted(*_separate((args, kwargs)))
        return result

    return fused


def explain(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Explanation:
    """Whether `fuse` would run ``function`` as native code here, and if not, why.

    It does not run ``function``.

    Args:
        function: A function for one seed. It may be fused already, or call one that is.
        args: Its arguments for one seed.
        kwargs: Its keyword arguments.

    Returns:
        An `Explanation`, with ``fused`` and the ``reason`` if it is false.

    >>> import jax.numpy as jnp
    >>> from jaxlearn import fusion
    >>> fusion.explain(jnp.cumsum, jnp.ones(5)).fused
    True
    >>> fusion.explain(jnp.linalg.eigvalsh, jnp.eye(5)).reason
    'it uses eigh, which fusion cannot compile'
    """
    if not settings.is_enabled():
        return Explanation(False, "fusion is disabled")
    jaxpr, operands, _ = _trace(function, *_separate((args, kwargs)))
    platform = jax.export.default_export_platform()
    try:
        Program(jaxpr).kernel(Layout((_SEEDS_EXPLAINED,), ((0,),) * len(operands)), platform)
        gpu_check.require_passed(platform)
    except Unsupported as refusal:
        return Explanation(False, str(refusal))
    return Explanation(True, "")


_Static = tuple[Any, tuple[tuple[int, type, Any], ...]]
"""The arguments' structure, and the place, type and value of each leaf that is not traced."""


def _separate(arguments: Any) -> tuple[_Static, Any]:
    leaves, structure = jax.tree.flatten(arguments)
    kinds = jax.Array | np.ndarray | np.generic | float | complex
    static = tuple((k, type(x), x) for k, x in enumerate(leaves) if not isinstance(x, kinds))
    return (structure, static), [x for x in leaves if isinstance(x, kinds)]


def _trace(function: Callable[..., Any], static: _Static, arrays: Any) -> tuple[Any, list, Any]:
    """The function's jaxpr, its operands, and the structure of its result."""

    def of_arrays(*arrays: jax.Array) -> Any:
        leaves = list(arrays)
        for place, _, leaf in static[1]:
            leaves.insert(place, leaf)
        args, kwargs = static[0].unflatten(leaves)
        return function(*args, **kwargs)

    closed, shapes = jax.make_jaxpr(of_arrays, return_shape=True)(*arrays)
    if any(isinstance(constant, jax.core.Tracer) for constant in closed.consts):
        # An outer vmap or grad traces what the function closes over, so that must be an operand.
        evaluate = functools.partial(jax.core.eval_jaxpr, closed.jaxpr)
        closed, arrays = jax.make_jaxpr(evaluate)(closed.consts, *arrays), [*closed.consts, *arrays]
    jaxpr, used = pruned(closed, [True] * len(closed.out_avals))
    return jaxpr, list(itertools.compress(arrays, used)), jax.tree.structure(shapes)
