"""Trace a trial for one seed, with as many numeric parameters traced as is safe."""

import contextlib
import itertools
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlearn.sweep.spec.cells import is_number
from jaxlearn.sweep.spec.grid import Trial
from jaxlearn.sweep.spec.keys import GENERATOR
from jaxlearn.sweep.spec.outcome import named_metrics

_CACHE_KEY: Any = jax.make_user_context(None)
_NUMBERS = itertools.count()


def without_earlier_traces() -> contextlib.AbstractContextManager[None]:
    """A context in which JAX traces every function anew, and so reads its globals as they are now.

    Unlike ``jax.clear_caches``, it leaves the caller's compiled functions alone.
    """
    context: contextlib.AbstractContextManager[None] = _CACHE_KEY(next(_NUMBERS))
    return context


class Trace(NamedTuple):
    """A closed jaxpr of `numbers` and a key, and the shapes of what it returns."""

    numbers: dict[str, int | float]
    closed: Any
    metrics: dict[str, jax.ShapeDtypeStruct]


def can_trace(value: Any) -> bool:
    """Whether this is a float, or an integer that float32 holds exactly."""
    return is_number(value) and (isinstance(value, float) or abs(value) <= 2**24)


def trace_most(trial: Trial, arguments: dict[str, Any]) -> Trace:
    """Trace every number that can be: a size, or a number that Python tests, must stay fixed."""

    def attempt(names: list[str]) -> Trace | None:
        try:
            trace = _trace(trial, arguments, names)
        except Exception:  # A fault of the trial's own comes again below, with nothing traced.
            return None
        jaxpr = trace.closed.jaxpr
        inputs = zip(trace.numbers.values(), jaxpr.invars, strict=False)
        is_safe = all(isinstance(x, float) or _only_made_float(v, jaxpr) for x, v in inputs)
        return trace if is_safe else None

    names = [name for name, value in arguments.items() if can_trace(value)]
    if names and (whole := attempt(names)):
        return whole
    best = _trace(trial, arguments, [])
    for name in names:
        if len(best.numbers) + 1 < len(names):
            best = attempt([*best.numbers, name]) or best
    return best


def _trace(trial: Trial, arguments: dict[str, Any], names: list[str]) -> Trace:
    metric_names: list[str] = []

    def one_seed(numbers: list[Any], key: jax.Array) -> list[jax.Array]:
        traced = dict(zip(names, numbers, strict=True))
        metrics = _as_metrics(trial(key, **arguments | traced))
        metric_names.extend(metrics)
        return list(metrics.values())

    numbers = {name: arguments[name] for name in names}
    trace = jax.make_jaxpr(one_seed, return_shape=True)
    closed, shapes = trace(list(numbers.values()), jax.random.key(0, impl=GENERATOR))
    return Trace(numbers, closed, dict(zip(metric_names, shapes, strict=True)))


def _as_metrics(result: Any) -> dict[str, jax.Array]:
    metrics = {}
    for name, value in named_metrics(result):
        if not isinstance(value, jax.Array | np.ndarray | np.number | np.bool_ | int | float):
            raise TypeError(f"metric {name!r} must be an array, not {type(value).__name__}")
        array = jax.numpy.asarray(value)
        if jax.dtypes.issubdtype(array.dtype, np.floating):
            array = array.astype(np.float64 if array.dtype == np.float64 else np.float32)
        elif not any(jax.dtypes.issubdtype(array.dtype, kind) for kind in (np.integer, np.bool_)):
            raise TypeError(f"metric {name!r} must hold real numbers, not {array.dtype}")
        metrics[name] = array
    return metrics


def _only_made_float(variable: Any, jaxpr: Any) -> bool:
    """Whether an integer is only ever converted. JAX's integers wrap, and its 2**-3 is 0."""
    for equation in jaxpr.eqns:
        for place in (i for i, used in enumerate(equation.invars) if used is variable):
            if equation.primitive.name == "jit":
                inner = equation.params["jaxpr"].jaxpr
                if not _only_made_float(inner.invars[place], inner):
                    return False
            elif not jax.dtypes.issubdtype(equation.params.get("new_dtype", int), np.floating):
                return False
    return all(result is not variable for result in jaxpr.outvars)
