"""Penalties that are given as matrices."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import issparse

from jaxlearn.core.checks import Flag, as_floats, is_traced, require, require_finite
from jaxlearn.core.nodes import pytree_node
from jaxlearn.core.numerics import matmul

_ROUNDING = 1e-5  # relative to a matrix's diagonal; it allows for matrices computed in float32


@pytree_node
@dataclass(frozen=True)
class Quadratic:
    """R(β) = Σₖ strengthsₖ·βᵀSₖβ/2, summed over any classes."""

    matrices: jax.Array
    """Shape [k, d, d]."""
    strengths: Any

    def __call__(self, coef: jax.Array) -> jax.Array:
        total = (self.strengths[:, None, None] * self.matrices).sum(axis=0)
        return (coef * matmul(total, coef)).sum() / 2


def checked_matrices(penalty: Any, features: int, dtype: Any) -> tuple[Any, Flag]:
    """One matrix [d, d] or several [k, d, d], and whether all are positive semidefinite."""
    if isinstance(penalty, list | tuple):
        penalty = [matrix.toarray() if issparse(matrix) else matrix for matrix in penalty]
    elif issparse(penalty):
        penalty = penalty.toarray()
    elif not hasattr(penalty, "shape"):
        raise TypeError(f"penalty must be a function, a matrix or a list of them; got {penalty!r}")
    matrices = as_floats("penalty", penalty, "...", dtype=dtype)
    if matrices.ndim > 3 or matrices.shape[-2:] != (features, features) or not matrices.size:
        raise ValueError(
            f"each penalty matrix must have shape {(features, features)}, with a row and a column"
            f" for every feature; got {matrices.shape}"
        )
    ok, xp = require_finite("penalty", matrices), jnp if is_traced(matrices) else np
    fixed = jax.lax.stop_gradient(matrices) if is_traced(matrices) else matrices
    sizes = xp.sqrt(abs(xp.diagonal(fixed, axis1=-2, axis2=-1)))
    sizes = xp.where(sizes > 0, sizes, 1)
    unit = fixed / sizes[..., None] / sizes[..., None, :]
    asymmetry = abs(unit - unit.swapaxes(-1, -2)).max(axis=(-2, -1))
    ok &= require("the asymmetry of penalty", asymmetry, lambda gap: gap <= _ROUNDING, "be 0")
    values = xp.linalg.eigvalsh(unit)
    name, least = "the least scaled eigenvalue of penalty", values[..., 0]
    ok &= require(name, least, lambda v: v >= -_ROUNDING * values[..., -1], "be at least 0")
    return matrices, ok
