"""Each row's qᵢ = zᵢᵀH⁻¹zᵢ and 1 − hᵢ = 1 − wᵢqᵢ: exactly, or from random probes.

A probe solves Hψ = ZᵀW^½ε + ridge^½η for standard normal ε and η, so that ψ has the covariance H⁻¹.
Then zᵢ·ψ has the variance qᵢ, and εᵢ − wᵢ^½·zᵢ·ψ has the variance 1 − hᵢ. Kline, Saggio and
Sølvsten (2020) estimate leverages in least squares by such squares. The two are uncorrelated, and
so independent. Over m probes, the ratio of their sums of squares is therefore qᵢ/(1 − hᵢ) times a
variable with the F(m, m) distribution, whatever the design.
"""

from typing import NamedTuple

import numpy as np

from jaxlearn.loo.sparse.hessians import Factored, MatrixFree
from jaxlearn.loo.sparse.newton import Optimum
from jaxlearn.loo.sparse.problem import Problem

ENTRIES_AT_ONCE = 2**20
BATCHES = 16  # The jackknife leaves out each batch of the probes in turn.
# CG stops once its residual's square, and a step's square in the rows, are such small shares.
_RESIDUAL, _CHANGE = 1e-2, 1e-2
_FEW_STEPS = 8
_LEAST_SQUARE = 1e-20


class Leverages(NamedTuple):
    """Shapes [batches, n]. A batch holds sums over its probes. Exact values are one batch."""

    variance: np.ndarray
    slack: np.ndarray
    probes: int | None

    def plus(self, other: "Leverages") -> "Leverages":
        assert self.probes and other.probes
        sums = self.variance + other.variance, self.slack + other.slack
        return Leverages(*sums, self.probes + other.probes)

    def of_rows(self, curvature: np.ndarray) -> np.ndarray:
        """Each hᵢ."""
        leverage = curvature * self.variance.sum(axis=0)
        return np.asarray(leverage / (leverage + self.slack.sum(axis=0)))


def exact(problem: Problem, optimum: Optimum) -> Leverages:
    assert isinstance(optimum.hessian, Factored)
    root, rows = optimum.hessian.root, len(problem.y)
    at_once = ENTRIES_AT_ONCE // len(root)
    parts = (problem.design.rows(slice(i, i + at_once)) @ root for i in range(0, rows, at_once))
    variance = np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts])
    return Leverages(variance[None], 1 - (optimum.curvature * variance)[None], None)


def vectors_at_once(problem: Problem) -> int:
    """A multiple of `BATCHES`."""
    longest = max(len(problem.y), problem.design.parameters)
    return BATCHES * max(ENTRIES_AT_ONCE // (BATCHES * longest), 1)


def probed(
    problem: Problem, optimum: Optimum, random: np.random.Generator, probes: int
) -> Leverages:
    """From so many probes, which are a multiple of `BATCHES`."""
    rows, at_once = len(problem.y), vectors_at_once(problem)
    tolerance = _CHANGE * (BATCHES / probes) ** 0.5  # It falls as the probes' own noise does.
    sums = np.zeros((2, BATCHES, rows))
    for first in range(0, probes, at_once):
        parts = _probe(problem, optimum, random, min(at_once, probes - first), tolerance)
        for total, part in zip(sums, parts, strict=True):
            total += (part**2).reshape(rows, BATCHES, -1).sum(axis=2).T
    return Leverages(sums[0], sums[1], probes)


def _probe(
    problem: Problem, optimum: Optimum, random: np.random.Generator, count: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """zᵢ·ψ and εᵢ − wᵢ^½·zᵢ·ψ, each of the shape [n, count]."""
    assert isinstance(optimum.hessian, MatrixFree)
    roots, counts = np.sqrt(optimum.curvature)[:, None], problem.weights > 0
    noise = random.standard_normal((len(roots), count))
    target = problem.design.transposed_times(roots * noise)
    target += np.sqrt(problem.ridge)[:, None] * random.standard_normal(target.shape)
    for steps, now in enumerate(optimum.hessian.iterates(target), 1):
        if now.residual.mean() > _RESIDUAL:
            continue
        # Each row is judged by its own size, since a slack near 0 needs many more digits.
        variance, slack = _row_squares(now.predictors), _row_squares(noise - roots * now.predictors)
        changes = _row_squares(now.change) * (1 / variance + optimum.curvature / slack)
        # Where convergence is slow, many small steps are still to come.
        if changes.mean(where=counts) * max(1, steps / _FEW_STEPS) ** 2 <= tolerance:
            break
    return now.predictors, noise - roots * now.predictors


def _row_squares(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix)) + _LEAST_SQUARE
