"""A round's features: one vector that all arms share, or one vector for each arm."""

from typing import Any

from jax.typing import DTypeLike

from jaxlearn.core.checks import Flag, as_floats, require_finite


def checked_context(context: Any, arms: int, dtype: DTypeLike) -> tuple[Any, Flag]:
    """A user's context as an array of shape [d] or [K, d], and whether it is finite."""
    context = as_floats("context", context, "...", dtype=dtype)
    if context.shape[:-1] not in ((), (arms,)) or not context.ndim or not context.size:
        raise ValueError(
            f"context must have shape [features], or [{arms}, features] with a row for each arm; "
            f"got {context.shape}"
        )
    return context, require_finite("context", context)
