"""The corrected step of `loo.estimate`, from a sparse fit."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlearn.core.status import Status
from jaxlearn.loo.leave_out.assemble import Estimate
from jaxlearn.loo.sparse import leverages, noise
from jaxlearn.loo.sparse.hessians import Factored, Hessian, MatrixFree
from jaxlearn.loo.sparse.newton import Optimum, minimise
from jaxlearn.loo.sparse.problem import Problem

_LEAST_SLACK = 1e-6  # of 1 − leverage
_HARMLESS_GAIN = 10
_PRECISION = 0.007


class Method(NamedTuple):
    """How to fit, and to find the leverages. With probes, no Hessian is formed."""

    tolerance: float = 1e-9
    probes: int | None = None
    seed: Any = 0
    most_probes: int = 0
    """The probes are doubled up to this number, while the risk is imprecise."""

    @property
    def hessian(self) -> type[Hessian]:
        return Factored if self.probes is None else MatrixFree


class SparseEstimate(NamedTuple):
    estimate: Estimate
    """In NumPy arrays, and without the changes in the coefficients."""
    standard_error: float
    """Of the risk, from the probes alone."""
    probes: int | None
    optimum: Optimum


def estimate(
    problem: Problem, method: Method, refit: int = 0, start: np.ndarray | None = None
) -> SparseEstimate:
    """Raises `FitError` if the fit to all rows fails."""
    optimum = minimise(problem, method.hessian, method.tolerance, start)
    if method.probes is None:
        found = leverages.exact(problem, optimum)
        return _assemble(problem, method, optimum, found, refit)
    random = np.random.default_rng(method.seed)
    found = leverages.probed(problem, optimum, random, method.probes)
    # The step divides the fit's error by 1 − h.
    slack = np.maximum(1 - found.of_rows(optimum.curvature), _LEAST_SLACK)
    if (gain := np.sqrt((slack**-2).mean())) > _HARMLESS_GAIN:
        optimum = minimise(problem, method.hessian, method.tolerance / gain, optimum.theta)
    while True:
        result = _assemble(problem, method, optimum, found, refit)
        assert found.probes
        if 2 * found.probes > method.most_probes or _is_precise(problem, result):
            return result
        found = found.plus(leverages.probed(problem, optimum, random, found.probes))


def _is_precise(problem: Problem, result: SparseEstimate) -> bool:
    """Whether more probes are of no use. A loss has any constant, so the deviance is the scale."""
    est, family = result.estimate, problem.family
    scale = abs(float(est.risk))
    if family.link is not None:
        deviances = family.deviance(jax.device_put(est.predictions), jax.device_put(problem.y))
        scale = np.average(np.where(problem.weights > 0, deviances, 0), weights=problem.weights) / 2
    return bool(est.status != 0 or result.standard_error <= _PRECISION * scale)


def _assemble(
    problem: Problem, method: Method, optimum: Optimum, found: leverages.Leverages, refit: int
) -> SparseEstimate:
    leverage = found.of_rows(optimum.curvature)
    row_status = _row_status(problem, leverage)
    change = np.where(row_status == 0, optimum.slope * noise.odds(found), np.nan)
    predictions, refitted = optimum.u + change, np.zeros(len(change), bool)
    refitted[np.argsort(-abs(change), kind="stable")[:refit]] = True
    refitted &= row_status == 0
    for row in np.flatnonzero(refitted).tolist():
        others = minimise(problem.without(row), method.hessian, method.tolerance, optimum.theta)
        predictions[row] = others.u[row]
    is_outside = np.isnan(problem.losses(predictions)) & (row_status == 0)
    row_status[is_outside], predictions[is_outside] = Status.OUTSIDE_DOMAIN, np.nan

    def risk(odds: np.ndarray) -> float:
        u = np.where(refitted | (row_status != 0), predictions, optimum.u + optimum.slope * odds)
        return float(problem.losses(u).sum() / problem.weights.sum())

    value, standard_error = noise.risk_and_error(risk, found)
    features = problem.design.X.shape[1]
    fields: dict[str, Any] = {
        "coef": optimum.theta[:features],
        "intercept": optimum.theta[features:].sum(),
        "predictions": predictions,
        "leverage": leverage,
        "risk": np.float64(value),
        "status": row_status[(row_status != 0).argmax()],
        "row_status": row_status,
        "fitted": optimum.u,
        "cooks_distance": _cooks_distances(problem, optimum, leverage, change),
        "refitted": refitted,
    }
    est = Estimate(**fields, coef_change=None, intercept_change=None)
    return SparseEstimate(est, standard_error, found.probes, optimum)


def theta_changes(problem: Problem, optimum: Optimum, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """For these rows, θ₋ᵢ − θ of the shape [rows, parameters], and the left-out predictors."""
    at_once = leverages.vectors_at_once(problem)
    changes, predictions = np.empty((len(rows), len(problem.ridge))), np.empty(len(rows))
    for part in (slice(i, i + at_once) for i in range(0, len(rows), at_once)):
        some = rows[part]
        solved, covariances = optimum.hessian.solve(problem.design.rows(some).T.toarray(), 1e-4)
        variance = covariances[some, np.arange(len(some))]
        loo_residual = optimum.slope[some] / (1 - optimum.curvature[some] * variance)
        changes[part] = (solved * loo_residual).T
        predictions[part] = optimum.u[some] + variance * loo_residual
    return changes, predictions


def _row_status(problem: Problem, leverage: np.ndarray) -> np.ndarray:
    status = np.where(leverage < 1 - _LEAST_SLACK, 0, Status.HIGH_LEVERAGE).astype(np.int32)
    if problem.design.intercept:
        resisting = problem.resisting_rows()
        status[resisting[resisting.sum(axis=1) == 1].any(axis=0)] = Status.NO_FIT
    return status


def _cooks_distances(
    problem: Problem, optimum: Optimum, leverage: np.ndarray, change: np.ndarray
) -> np.ndarray:
    """As `cooks.cooks_distances`."""
    family, u, counts = problem.family, jax.device_put(optimum.u), problem.weights > 0
    squared_steps, scale = optimum.slope * change / (1 - leverage), family.scale_parameter
    if family.link is not None:
        # Pearson's squared residual is g² over the expected curvature.
        expected = problem.weights * np.asarray(family.derivatives(u, family.mean(u))[1])
        if family.link != "identity":
            squared_steps *= np.where(expected > 0, optimum.curvature / expected, 1)
        if scale is None:
            scale = (optimum.slope**2 / expected)[counts].sum() / (1 - leverage[counts]).sum()
    return np.asarray(squared_steps / (leverage.sum() * scale))
