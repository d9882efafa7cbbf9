"""Softmax regression, solved in the K − 1 directions that change the probabilities."""

import math
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxlearn.core.numerics import matmul
from jaxlearn.core.sizes import as_size
from jaxlearn.loo.families.base import Family

MOST_CLASSES = 200


@jax.tree_util.register_static
@dataclass(frozen=True)
class Multinomial(Family):
    """The loss logsumexp(u) − u_y, for labels 0 to ``classes`` − 1.

    Coefficients, intercepts and predictions gain a last axis of classes, and sum to 0 along it.
    With an L1 penalty only the intercepts do. Only `derivatives`, `resists` and `start` work in the
    solver's K − 1 contrasts, with rows last.

    Args:
        classes: Their number K, from 2 to 200. Static.

    >>> from jaxlearn import loo
    >>> loo.fit([[0], [1], [2], [3]], [0, 1, 1, 2], loo.Multinomial(3)).coef.shape
    (1, 3)
    """

    classes: int = field()
    has_labels = True
    self_concordance = 2.0

    def __post_init__(self) -> None:
        classes = as_size("classes", self.classes, least=2, most=MOST_CLASSES)
        object.__setattr__(self, "classes", classes)

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return (self.classes - 1,)

    @property
    def responses(self) -> str:  # type: ignore[override]
        return f"a whole number from 0 to {self.classes - 1}"

    def loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        is_label = jax.nn.one_hot(jnp.asarray(y, int), self.classes, dtype=bool)
        own = jnp.sum(u, axis=-1, where=is_label)
        return jax.nn.softplus(jax.nn.logsumexp(u, axis=-1, where=~is_label) - own)

    def derivatives(self, u: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        # Sums of differences between classes keep the digits of a row that is confidently right.
        basis = _basis(self, u.dtype)
        chances = jax.nn.softmax(matmul(basis.T, u), axis=0)
        from_label = basis[:, :, None] - basis[:, y.astype(int)][:, None]
        from_mean = basis[:, :, None] - matmul(basis, chances)[:, None]
        weighted = from_mean * chances[None]
        curvature = jnp.einsum("acn,bcn->abn", weighted, from_mean, precision="highest")
        return (from_label * chances[None]).sum(axis=1), curvature

    def mean(self, u: jax.Array) -> jax.Array:
        """The classes' probabilities."""
        return jax.nn.softmax(u)

    def variance(self, u: jax.Array) -> jax.Array:
        """The variance of each class's indicator."""
        return self.mean(u) * (1 - self.mean(u))

    def deviance(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return 2 * self.loss(u, y)

    def log_loss(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return self.loss(u, y)

    def class_scores(self, u: jax.Array) -> jax.Array:
        return jax.nn.log_softmax(u)

    def class_shares(self, y: jax.Array) -> jax.Array:
        return self.resists(y).T.astype(y.dtype)

    def allows(self, y: Any) -> Any:
        y = y * 1.0  # The number of classes might not fit in a narrow integer.
        return (y >= 0) & (y < self.classes) & (y % 1 == 0)

    def in_domain(self, u: jax.Array, y: jax.Array) -> jax.Array:
        return jnp.isfinite(u).all(axis=-1)

    def resists(self, y: jax.Array) -> jax.Array:
        """A class's own rows keep its predictor from falling."""
        return jax.nn.one_hot(y.astype(int), self.classes, dtype=bool, axis=0)

    def start(self, y: jax.Array, shares: jax.Array, offset: jax.Array) -> jax.Array:
        frequencies = matmul(self.resists(y).astype(shares.dtype), shares)
        basis = _basis(self, shares.dtype)
        return matmul(basis, jnp.log(frequencies)) - matmul(offset, shares)


@jax.tree_util.register_static
@dataclass(frozen=True)
class AllClasses(Multinomial):
    """`Multinomial` with all K predictors inside the solver, as contrasts change an L1 penalty."""

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return (self.classes,)


def to_classes(family: Family, contrasts: jax.Array) -> jax.Array:
    """The solver's [K − 1, ...] as a user's [..., K]. Other families have no such axis."""
    if not family.shape:
        return contrasts
    basis = _basis(family, contrasts.dtype)
    return matmul(jnp.moveaxis(contrasts, 0, -1), basis)


def to_contrasts(family: Family, by_class: jax.Array) -> jax.Array:
    """The inverse of `to_classes`, which drops what all classes share."""
    if not family.shape:
        return by_class
    if isinstance(family, AllClasses):
        by_class = by_class - by_class.mean(axis=-1, keepdims=True)
    return jnp.moveaxis(matmul(by_class, _basis(family, by_class.dtype).T), -1, 0)


def _basis(family: Family, dtype: DTypeLike) -> jax.Array:
    """Shape [K − 1, K]: orthonormal rows that sum to 0, so that the penalty keeps its form."""
    if isinstance(family, AllClasses):
        return jnp.eye(family.classes, dtype=dtype)
    classes, root = family.classes, math.sqrt(family.classes)
    block = jnp.eye(classes - 1, dtype=dtype) - 1 / (classes + root)
    return jnp.pad(block, [(0, 0), (0, 1)], constant_values=-1 / root)
