"""The objective of a ridge fit, on a design that is used only through products."""

import dataclasses
import functools
import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array, hstack

from jaxlearn.core.nodes import jit_by_class
from jaxlearn.core.resources import usable_cores
from jaxlearn.core.status import Status
from jaxlearn.loo.families import Family

_ROWS_A_STRIP = 4096  # With 16 vectors, so many rows of a product fit in the second-level cache.
_LEAST_ENTRIES_FOR_STRIPS = 2**20


class FitError(np.linalg.LinAlgError):
    """The sparse solver has no fit to give."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class _Strips:
    """A matrix whose products with several vectors are formed a strip of rows at a time.

    A strip is stored by columns. So it reads the vectors in order, and its scattered writes stay in
    the cache. Each sum is formed within one strip, so the number of threads changes no bit.
    """

    matrix: Any

    def times(self, vectors: np.ndarray) -> np.ndarray:
        if vectors[0].size == 1 or self.matrix.nnz < _LEAST_ENTRIES_FOR_STRIPS:
            return np.asarray(self.matrix @ vectors)
        with ThreadPoolExecutor(usable_cores()) as threads:  # SciPy releases Python's lock.
            return np.concatenate(list(threads.map(lambda strip: strip @ vectors, self._strips)))

    @functools.cached_property
    def _strips(self) -> list[Any]:
        (rows, columns), by_row = self.matrix.shape, self.matrix.tocsr()
        # Each strip has an index of all the columns, which must not outweigh its entries.
        count = max(1, min(-(-rows // _ROWS_A_STRIP), self.matrix.nnz // (2 * columns)))
        edges = np.linspace(0, rows, count + 1).astype(int)
        return [by_row[start:stop].tocsc() for start, stop in itertools.pairwise(edges)]


@dataclass(frozen=True)
class Design:
    """The matrix Z = [X, 1]. Without an intercept it is X."""

    X: csr_array
    intercept: bool
    passes: Counter = field(default_factory=Counter)
    """How many passes over X have been made, by the number of vectors that each one multiplied."""

    @property
    def parameters(self) -> int:
        return int(self.X.shape[1]) + self.intercept

    def times(self, theta: np.ndarray) -> np.ndarray:
        """Zθ, for θ of the shape [parameters] or [parameters, m]."""
        self.passes[theta[0].size] += 1
        product: np.ndarray = self._forward.times(theta[: self.X.shape[1]])
        if self.intercept:
            product += theta[-1]
        return product

    def transposed_times(self, by_row: np.ndarray) -> np.ndarray:
        """Zᵀv, for v of the shape [n] or [n, m]."""
        self.passes[by_row[0].size] += 1
        parts = self._backward.times(by_row), by_row.sum(axis=0, keepdims=True)
        return np.concatenate(parts[: 1 + self.intercept])

    def moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's weighted mean, or 0 without an intercept, and its squares about that."""
        self.passes[1] += 1
        squares, means = self._squares.T @ weights, np.zeros(self.X.shape[1])
        if self.intercept:
            means = self.transposed_times(weights)[:-1] / weights.sum()
        spread = squares - means**2 * weights.sum()
        return means, np.where(spread > 1e-14 * squares, spread, 0)  # Less is only rounding.

    def rows(self, rows: Any) -> csr_array:
        """Some rows of Z."""
        X = self.X[rows]
        return hstack([X, csr_array(np.ones((X.shape[0], int(self.intercept))))], "csr")

    @functools.cached_property
    def _forward(self) -> "_Strips":
        return _Strips(self.X)

    @functools.cached_property
    def _backward(self) -> "_Strips":
        return _Strips(self.X.T)

    @functools.cached_property
    def _squares(self) -> csr_array:
        return csr_array((self.X.data**2, self.X.indices, self.X.indptr), self.X.shape)


@dataclass(frozen=True)
class Problem:
    """Minimise Σ weights·l(Zθ + offset, y) + Σ ridge·θ²/2. Its methods need JAX's float64."""

    family: Family
    design: Design
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    ridge: np.ndarray

    @classmethod
    def of(
        cls, X: Any, y: Any, family: Family, alpha: Any, intercept: bool, weights: Any, offset: Any
    ) -> "Problem":
        offset = np.zeros(len(y)) if offset is None else offset
        design, y = Design(X, bool(intercept)), np.asarray(y, float)
        return cls(family, design, y, weights, offset, np.zeros(0)).at(alpha)

    def at(self, alpha: Any) -> "Problem":
        """With this penalty: one number, or one for each feature."""
        each = np.broadcast_to(np.asarray(alpha, float), self.design.X.shape[1])
        return dataclasses.replace(self, ridge=np.pad(each, (0, int(self.design.intercept))))

    def without(self, row: int) -> "Problem":
        weights = np.where(np.arange(len(self.y)) == row, 0, self.weights)
        return dataclasses.replace(self, weights=weights)

    def predictor(self, theta: np.ndarray) -> np.ndarray:
        return self.design.times(theta) + self.offset

    def losses(self, u: np.ndarray) -> np.ndarray:
        """Each row's weighted loss. It is NaN outside the domain."""
        return self._weighted(_loss(self.family, u, self.y))

    def derivatives(self, u: np.ndarray) -> list[np.ndarray]:
        """Each row's weighted l′ and l″."""
        return list(map(self._weighted, _derivatives(self.family, u, self.y)))

    def resisting_rows(self) -> np.ndarray:
        """Shape [2, n]: the rows that keep the predictor from running off each way."""
        return np.asarray(_resists(self.family, self.y)) & (self.weights > 0)

    def null_theta(self) -> np.ndarray:
        """The fit that uses no feature, or a guess at it."""
        theta = np.zeros(self.design.parameters)
        if self.design.intercept:
            if not self.resisting_rows().any(axis=1).all():
                raise FitError(Status.NO_FIT, "a class or every count is missing")
            theta[-1] = _start(self.family, self.y, self.weights / self.weights.sum(), self.offset)
        return theta

    def _weighted(self, by_row: jax.Array) -> np.ndarray:
        return self.weights * np.where(self.weights > 0, by_row, 0)


@jit_by_class
def _loss(family: Family, u: jax.Array, y: jax.Array) -> jax.Array:
    return jax.numpy.where(family.in_domain(u, y), family.loss(u, y), np.nan)


_derivatives = jit_by_class(lambda family, u, y: family.derivatives(u, y))
_resists = jit_by_class(lambda family, y: family.resists(y))
_start = jit_by_class(lambda family, *arguments: family.start(*arguments))
