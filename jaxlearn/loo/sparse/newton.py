"""Damped Newton steps on a sparse problem."""

from typing import NamedTuple

import numpy as np

from jaxlearn.core.status import Status
from jaxlearn.loo.sparse.hessians import Hessian
from jaxlearn.loo.sparse.problem import FitError, Problem

_MOST_STEPS, _MOST_HALVINGS = 200, 60
_STEP_ERROR = 0.2  # Each step is solved only so well, as the next step mends its error.
_SHORT_STEP = 0.5  # Over such a step, times the self-concordance, the quadratic model holds.
_ROUNDING = 1e-13  # of a predictor


class Optimum(NamedTuple):
    theta: np.ndarray
    u: np.ndarray
    slope: np.ndarray
    """Each row's weighted l′."""
    curvature: np.ndarray
    """Each row's weighted l″ in ``hessian``, which is from before the last, negligible step."""
    hessian: Hessian


def minimise(
    problem: Problem, kind: type[Hessian], tolerance: float, start: np.ndarray | None = None
) -> Optimum:
    """Take steps until one moves the predictors by less than ``tolerance`` of the residuals."""
    theta = problem.null_theta() if start is None else start
    u, bound = problem.predictor(theta), problem.family.self_concordance
    for _ in range(_MOST_STEPS):
        slope, curvature = problem.derivatives(u)
        if not np.isfinite(slope + curvature).all():
            break
        if not curvature.any():  # Huber's loss has none far from the fit.
            curvature = problem.weights
        hessian = kind(problem, curvature)
        gradient = problem.design.transposed_times(slope) + problem.ridge * theta
        step, change = (x[:, 0] for x in hessian.solve(-gradient[:, None], _STEP_ERROR))
        reach = abs(change).max(where=problem.weights > 0, initial=0)
        is_short = bound is not None and bound * reach <= _SHORT_STEP

        residuals = abs(slope).sum() / curvature.sum()
        move = np.sqrt(abs(gradient @ step) / curvature.sum())
        size = np.sqrt((curvature * u**2).sum(where=curvature > 0) / curvature.sum())
        if move <= tolerance * residuals + _ROUNDING * size and (is_short or bound is None):
            u = u + change
            return Optimum(theta + step, u, problem.derivatives(u)[0], curvature, hessian)
        share = 1.0 if is_short else _line_search(problem, theta, u, step, change)
        theta, u = theta + share * step, u + share * change
    raise FitError(Status.NOT_CONVERGED, "the fit did not converge")


def _line_search(
    problem: Problem, theta: np.ndarray, u: np.ndarray, step: np.ndarray, change: np.ndarray
) -> float:
    """The first of 1, 1/2, ... at which the objective is no higher. It needs no product."""

    def objective(share: float) -> float:
        penalty = problem.ridge @ (theta + share * step) ** 2 / 2
        return float(problem.losses(u + share * change).sum() + penalty)

    before = objective(0)
    for share in 0.5 ** np.arange(_MOST_HALVINGS):
        if objective(share) <= before + _ROUNDING * abs(before):
            return float(share)
    raise FitError(Status.NOT_CONVERGED, "no step lowers the objective")
