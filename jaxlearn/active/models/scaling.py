"""Columns in standard deviations, so that one penalty suits them all."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxlearn.core.checks import is_traced


class Scaling(NamedTuple):
    """The pool's own scaling, which new rows get too."""

    size: Any
    """Dividing by it first keeps the squares of huge or tiny columns within range."""
    mean: Any
    spread: Any

    @classmethod
    def of(cls, pool: Any, standardize: bool) -> "Scaling":
        if not isinstance(standardize, bool | np.bool_):
            raise TypeError(f"standardize must be True or False; got {standardize!r}")
        xp = jnp if is_traced(pool) else np
        pool = xp.asarray(pool)
        if not standardize:
            return cls(xp.ones_like(pool[:1]), xp.zeros_like(pool[:1]), xp.ones_like(pool[:1]))
        size = abs(pool).max(axis=0, keepdims=True)
        size = xp.where(size > 0, size, 1)
        scaled = pool / size
        spread = scaled.std(axis=0, keepdims=True)
        return cls(size, scaled.mean(axis=0, keepdims=True), xp.where(spread > 0, spread, 1))

    def __call__(self, rows: Any) -> Any:
        return (rows / self.size - self.mean) / self.spread
