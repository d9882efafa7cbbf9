"""Whether the point where Newton's method stopped is a fit, and how far rounding affects it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxlearn.core.checks import status_code
from jaxlearn.core.numerics import matmul
from jaxlearn.core.status import Status
from jaxlearn.loo.linalg import row_lengths, row_sums, squared_lengths, traces
from jaxlearn.loo.solver import newton
from jaxlearn.loo.solver.implicit import Optimum, variances
from jaxlearn.loo.solver.problem import Problem
from jaxlearn.loo.solver.tolerances import Tolerances


class Solution(NamedTuple):
    """A problem's optimum, and how far to trust it."""

    optimum: Optimum
    leverage_error: jax.Array
    """How much of a leverage may be rounding."""
    steps: jax.Array
    status: jax.Array


def judge(problem: Problem, last: newton.NewtonState, intercept: bool) -> Solution:
    """The solution at Newton's ``last`` state. It has no derivative."""
    optimum = Optimum(
        theta=last.point.theta,
        u=last.point.u,
        slope=last.slope,
        curvature=last.curvature,
        factor=last.factor,
        variance=_variances(last),
    )
    tolerances = Tolerances.of(optimum.u.dtype)
    rounding, drift = _effects_of_rounding(problem, optimum)
    leverage_error = (
        jnp.finfo(rounding.dtype).eps * last.factorisation.whole_condition + rounding**2
    )
    is_determined = (
        (rounding < tolerances.design_rounding)
        & (drift < tolerances.predictor_rounding)
        & (leverage_error < tolerances.leverage_rounding)
    )
    status = status_code(~newton.converged(last), Status.NOT_CONVERGED)
    status = status_code(~is_determined, Status.SINGULAR, status)
    is_unpenalised = (problem.ridge == 0).sum() > intercept
    runs_off = (status != 0) & last.found_recession_direction & is_unpenalised
    if intercept:
        runs_off |= ~problem.resisting_rows().any(axis=1).all()
    status = status_code(runs_off, Status.NO_FIT, status)
    return Solution(optimum, leverage_error, steps=last.steps, status=status)


def separates(problem: Problem, theta: jax.Array) -> jax.Array:
    """Whether nothing is penalised, and every row's loss would fall for ever as θ grew."""
    change = matmul(theta, problem.design)
    resisted = jnp.stack([change, -change]).max(where=problem.resisting_rows(), initial=-jnp.inf)
    has_no_term = problem.linear_term is None and problem.penalty is None
    return has_no_term & (problem.ridge == 0).all() & (resisted < 0)


def _variances(last: newton.NewtonState) -> jax.Array:
    """The root is triangular, though its derivative is not. So only here may that save work."""
    if last.curvature.ndim == 1:
        return squared_lengths(last.factor.root, last.factor.preconditioner.design)
    return variances(last.factor, last.curvature)


def _effects_of_rounding(problem: Problem, optimum: Optimum) -> tuple[jax.Array, jax.Array]:
    """How far rounding the design could change its weakest direction, and move a predictor.

    The second exposes classes that only rounding keeps from being separable.
    """
    eps, (preconditioner, root) = jnp.finfo(optimum.u.dtype).eps, optimum.factor
    blocks = root.reshape(-1, len(preconditioner.basis), len(root))
    inverse_diagonal = (matmul(preconditioner.basis[None], blocks) ** 2).sum(axis=2).mean(axis=0)
    sensitivity = problem.source.sums_of_squares(inverse_diagonal)
    if problem.noise is not None:
        sensitivity += matmul(inverse_diagonal, problem.noise**2)
    rounding = eps * jnp.sqrt(
        matmul(abs(traces(optimum.curvature)), sensitivity)
        + matmul(problem.ridge, inverse_diagonal)
    )
    if problem.family.self_concordance == 0:
        return rounding, jnp.zeros_like(rounding)
    gradient_noise = eps * jnp.sqrt(matmul(row_sums(optimum.slope**2), sensitivity))
    drifts = gradient_noise * jnp.sqrt(abs(traces(optimum.variance)))
    drifts /= 1 / problem.self_concordance + row_lengths(optimum.u)
    return rounding, drifts.max(where=problem.weights > 0, initial=0)
