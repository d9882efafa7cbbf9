"""Online ridge regression on a round's context, by rank-one updates.

A context [d] that the arms share has a model for each arm. A context [K, d] has one model for all.

The inverse of V = λI + Σ xxᵀ is kept as SSᵀ (Potter's square-root form of the Sherman-Morrison
formula). It costs the same, and unlike V⁻¹ itself, it cannot become indefinite by rounding.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxlearn.core.numerics import matmul
from jaxlearn.core.sampling import entry

_MOST_NUMBERS = 2**26


class Ridge(NamedTuple):
    coefficients: jax.Array
    """θ, [models, d]."""
    roots: jax.Array
    """Sᵀ, [models, d, d]."""

    @classmethod
    def start(cls, arms: int, context: jax.Array, ridge: Any) -> "Ridge":
        models, size = arms if context.ndim == 1 else 1, context.shape[-1]
        if models * size**2 > _MOST_NUMBERS:
            raise ValueError(
                f"{models:,} linear models of {size:,} features keep {models * size**2:,} numbers "
                f"for each seed; the limit is {_MOST_NUMBERS:,}"
            )
        root = jnp.eye(size, dtype=context.dtype) / jnp.sqrt(jnp.asarray(ridge, context.dtype))
        zeros = jnp.zeros((models, size), context.dtype)
        return cls(zeros, jnp.broadcast_to(root, (models, size, size)))

    def predictions(self, context: jax.Array) -> jax.Array:
        """xᵀθ for each arm, [K]."""
        if context.ndim == 1:
            return matmul(self.coefficients, context)
        return matmul(context, self.coefficients[0])

    def whitened(self, context: jax.Array) -> jax.Array:
        """Sᵀx for each arm, [K, d]."""
        if context.ndim == 1:
            return matmul(self.roots, context)
        return matmul(context, self.roots[0].T)

    def widths(self, context: jax.Array) -> jax.Array:
        """√(xᵀV⁻¹x) for each arm, [K]."""
        return jnp.sqrt((self.whitened(context) ** 2).sum(axis=1))

    def fitted(
        self, context: jax.Array, arm: jax.Array, loss: jax.Array, logistic: bool = False
    ) -> "Ridge":
        """The model after ``arm`` lost ``loss``.

        For the square loss this is exact. For the log loss it is one Newton step, in which V
        gains xxᵀ times the loss's curvature at the present prediction.
        """
        # Every model takes a step, of size zero unless it is the arm's. That is quicker than
        # picking one out, since the seeds of a vector play different arms.
        x = context if context.ndim == 1 else entry(context, arm)
        is_own = (jnp.arange(len(self.roots)) == arm) | (context.ndim > 1)
        predictions = matmul(self.coefficients, x)
        prediction = predictions.sum(where=is_own)
        prediction = jax.nn.sigmoid(prediction) if logistic else prediction
        curvature = prediction * (1 - prediction) if logistic else 1
        whitened = jnp.where(is_own[:, None], matmul(self.roots, x), 0)
        direction = matmul(whitened.ravel(), self.roots.reshape(-1, len(x)))
        growth = 1 + curvature * (whitened**2).sum()
        step = jnp.where(is_own, (loss - prediction) / growth, 0)[:, None] * direction[None]
        shrinkage = direction * (curvature / (growth + jnp.sqrt(growth)))
        return Ridge(
            self.coefficients + step, self.roots - whitened[..., None] * shrinkage[None, None]
        )
