"""Two ways to solve with the Hessian H = ZᵀWZ + diag(ridge): by its factor, or by products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse import diags_array

from jaxlearn.core.status import Status
from jaxlearn.loo.sparse.problem import FitError, Problem

_WORST_CONDITION = 1e12
_MOST_CG_STEPS = 2000
_ROUNDING = 1e-28  # A residual's square that has fallen by this factor cannot fall further.


class Factored:
    """H⁻¹ = RRᵀ. It takes memory for the square of the parameters, and is exact."""

    def __init__(self, problem: Problem, curvature: np.ndarray) -> None:
        design = problem.design.rows(slice(None))
        hessian = (
            design.T @ diags_array(curvature) @ design + diags_array(problem.ridge)
        ).toarray()
        failure = FitError(Status.SINGULAR, "the fit is ill-conditioned")
        factor, is_indefinite = linalg.lapack.dpotrf(hessian)
        if is_indefinite:
            raise failure
        self.root = np.ascontiguousarray(linalg.lapack.dtrtri(factor, overwrite_c=True)[0])
        if not hessian.diagonal() @ np.einsum("ij,ij->i", self.root, self.root) < _WORST_CONDITION:
            raise failure
        self._design = problem.design

    def solve(self, target: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """x = H⁻¹·target, and Zx, for a ``target`` of the shape [parameters, m]."""
        solution = self.root @ (self.root.T @ target)
        return solution, self._design.times(solution)


class Iterate(NamedTuple):
    """One step of conjugate gradients, for each of m systems. The next step overwrites it."""

    solution: np.ndarray
    predictors: np.ndarray
    """Z times the solution."""
    change: np.ndarray
    """What this step added to ``predictors``."""
    gain: np.ndarray
    """Shape [m]: how much this step lowered the error's square, in the norm of H."""
    residual: np.ndarray
    """Shape [m]: the residual's square, relative to the first."""


class MatrixFree:
    """Conjugate gradients (Hestenes and Stiefel 1952), which take two passes over X a step.

    The preconditioner is H's diagonal once the features are centred, so that neither a feature's
    scale nor its mean costs any steps.
    """

    def __init__(self, problem: Problem, curvature: np.ndarray) -> None:
        self._problem, self._curvature = problem, curvature[:, None]
        means, squares = problem.design.moments(curvature)
        diagonal = np.append(squares, [curvature.sum()] * problem.design.intercept) + problem.ridge
        self._means, self._diagonal = means, np.where(diagonal > 0, diagonal, np.inf)[:, None]

    def solve(self, target: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """As `Factored.solve`, to a relative error of about ``tolerance`` in the norm of H."""
        total = np.zeros(target.shape[1])
        for steps, now in enumerate(self.iterates(target), 1):
            total += now.gain
            # A small residual can hide slow directions, whose gains then fall only slowly.
            has_slowed = steps * now.gain <= tolerance * total
            if ((now.residual <= tolerance**2) & has_slowed).all():
                break
        return now.solution, now.predictors

    def iterates(self, target: np.ndarray) -> Iterator[Iterate]:
        """Steps towards H⁻¹·target, until the caller has enough or only rounding is left."""
        design, ridge = self._problem.design, self._problem.ridge[:, None]
        solution, residual = np.zeros_like(target), target.copy()
        predictors = np.zeros((len(self._curvature), target.shape[1]))
        direction = self._preconditioned(residual)
        first = squared = _dots(residual, direction)
        for _ in range(_MOST_CG_STEPS):
            change = design.times(direction)
            image = design.transposed_times(self._curvature * change) + ridge * direction
            size = _ratio(squared, _dots(direction, image))
            solution += size * direction
            change *= size
            predictors += change
            residual -= size * image
            descent = self._preconditioned(residual)
            before, squared = squared, _dots(residual, descent)
            if not np.isfinite(squared).all():
                break
            yield Iterate(solution, predictors, change, size * before, _ratio(squared, first))
            if (squared <= _ROUNDING * first).all():
                return
            direction = descent + _ratio(squared, before) * direction
        raise FitError(Status.NOT_CONVERGED, "conjugate gradients did not converge")

    def _preconditioned(self, residual: np.ndarray) -> np.ndarray:
        if not self._problem.design.intercept:
            return np.asarray(residual / self._diagonal)
        result = residual - np.outer(np.append(self._means, 0), residual[-1])
        result /= self._diagonal
        result[-1] -= self._means @ result[:-1]
        return np.asarray(result)


Hessian = Factored | MatrixFree


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))
