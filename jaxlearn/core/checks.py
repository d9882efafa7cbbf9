"""Argument checks that raise on concrete values and return a flag on traced ones."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

Flag = jax.Array | bool


def is_traced(value: Any) -> bool:
    """Whether ``value`` is, or holds, a tracer."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def inspectable(value: Any) -> Any:
    """A NumPy array if ``value`` is concrete, so that arithmetic on it stays out of any trace."""
    return jnp.asarray(value) if is_traced(value) else np.asarray(value)


def as_array(name: str, value: Any, *axes: str) -> Any:
    """``value`` as an array of real numbers with the named, non-empty axes, where it lives now.

    An axis named ``"..."`` accepts any shape.
    """
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill or remove them")
    try:
        array = value if isinstance(value, jax.Array) else inspectable(value)
        if array.dtype == object and value is not None:  # a DataFrame with columns of mixed types
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if not any(jnp.issubdtype(array.dtype, kind) for kind in (bool, jnp.integer, jnp.floating)):
        raise ValueError(f"{name} must hold real numbers; got dtype {array.dtype}")
    if axes != ("...",) and (array.ndim != len(axes) or 0 in array.shape):
        expected = f"have shape [{', '.join(axes)}]" if axes else "be one number"
        raise ValueError(f"{name} must {expected}; got shape {array.shape}")
    return array


def as_floats(name: str, value: Any, *axes: str, dtype: DTypeLike | None = None) -> Any:
    """As `as_array`, in ``dtype``, or else its own float type, or else JAX's default."""
    array = as_array(name, value, *axes)
    if dtype is None:
        is_float = jnp.issubdtype(array.dtype, jnp.floating)
        dtype = jax.dtypes.canonicalize_dtype(array.dtype if is_float else float)
        if jnp.finfo(dtype).bits < 32:
            raise TypeError(f"{name} must be float32 or float64; got {dtype}")
    if array.dtype == dtype and not getattr(array, "weak_type", False):
        return array
    with np.errstate(over="ignore"):  # what overflows is refused afterwards, as not finite
        return inspectable(array).astype(dtype)


def as_concrete(name: str, value: Any, *axes: str) -> np.ndarray:
    """As `as_array`, on the host."""
    if is_traced(value):
        raise TypeError(f"{name} is used on the host, so it cannot be traced")
    return np.asarray(as_array(name, value, *axes))


def as_chance(name: str, value: Any) -> float:
    """One number strictly between 0 and 1."""
    number = as_concrete(name, value)
    require_open_interval(name, number)
    return float(number)


def require_key(key: Any) -> None:
    """Raise for a seed, which drivers take and kernels do not."""
    if isinstance(key, int | np.integer):
        raise TypeError(f"key must be a JAX key, such as jax.random.key({key}); got {key}")


def require_shape(name: str, array: Any, shape: tuple[int, ...], reason: str) -> None:
    """Raise unless ``array`` has ``shape``."""
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, {reason}; got {array.shape}")


def require(name: str, value: Any, holds: Callable[[Any], Any], expectation: str) -> Flag:
    """Whether ``holds`` is true of every entry. A concrete entry that fails raises instead.

    ``holds`` must use operators only, so that it serves for NumPy arrays and tracers alike.
    """
    array = inspectable(value)
    with np.errstate(invalid="ignore"):
        passed = holds(array)
    if is_traced(passed):
        return jnp.all(passed)
    if np.all(passed):
        return True
    place = np.unravel_index(np.argmin(passed), np.shape(passed))
    index = f"[{', '.join(map(str, place))}]" if place else ""
    found = jax.lax.stop_gradient(array[place]) if is_traced(array) else array[place]  # in grad
    raise ValueError(f"{name}{index} is {found!s}, but must {expectation}")


def require_finite(name: str, value: Any) -> Flag:
    """`require` that no entry is NaN or infinite."""
    return require(name, value, lambda x: (x > -np.inf) & (x < np.inf), "be finite")


def require_nonnegative(name: str, value: Any) -> Flag:
    """`require` that every entry is finite and at least 0."""
    return require(name, value, lambda x: (x >= 0) & (x < np.inf), "be finite and at least 0")


def require_positive(name: str, value: Any) -> Flag:
    """`require` that every entry is finite and above 0."""
    return require(name, value, lambda x: (x > 0) & (x < np.inf), "be finite and above 0")


def require_unit_interval(name: str, value: Any) -> Flag:
    """`require` that every entry lies in [0, 1]."""
    return require(name, value, lambda x: (x >= 0) & (x <= 1), "lie in [0, 1]")


def require_open_interval(name: str, value: Any) -> Flag:
    """`require` that every entry lies in (0, 1)."""
    return require(name, value, lambda x: (x > 0) & (x < 1), "lie in (0, 1)")


def require_positive_share(name: str, value: Any) -> Flag:
    """`require` that every entry lies in (0, 1]."""
    return require(name, value, lambda x: (x > 0) & (x <= 1), "lie in (0, 1]")


def require_index(name: str, value: Any, size: int) -> Flag:
    """`require` that every entry can index an axis of length ``size``."""
    array = inspectable(value)
    if array.dtype == bool or array.dtype.itemsize < 4:  # ``size`` might wrap in a narrow type
        array = array.astype(np.int32)
    expectation = f"be a whole number from 0 to {size - 1}"
    return require(name, array, lambda x: (x >= 0) & (x < size) & (x % 1 == 0), expectation)


def nan_unless(ok: Flag, tree: Any) -> Any:
    """``tree`` where ``ok``. Elsewhere its floats are NaN and its integers −1.

    One flag for all makes the derivatives NaN too: zeros would look like convergence. Entries that
    are flagged singly have none, so that the other entries' gradients stand.
    """

    def void(leaf: jax.Array) -> jax.Array:
        if not jnp.issubdtype(leaf.dtype, jnp.floating):
            return jnp.where(ok, leaf, -1)
        if np.ndim(ok):
            return jnp.where(ok, leaf, jnp.nan)
        # The product alone would not do: XLA takes a false flag times NaN to be 0.
        nan = leaf.dtype.type(np.nan)
        return leaf * jnp.where(ok, 1, nan) + jnp.where(ok, 0, nan)

    return jax.tree.map(void, tree)


def status_code(failed: Flag, code: int, otherwise: jax.Array | int = 0) -> jax.Array:
    """``code`` where ``failed``, and ``otherwise`` elsewhere, as int32."""
    return jnp.where(failed, np.int32(code), jnp.asarray(otherwise, jnp.int32))
