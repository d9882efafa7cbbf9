"""Softmax regression with an L1 penalty on every class's coefficients.

Each class has its own active features, so they cannot be zeroed in the design, as they are for the
other families. They are zeroed in the Hessian's factor.
"""

import jax
import jax.numpy as jnp

from jaxlearn.core.checks import status_code
from jaxlearn.core.status import Status
from jaxlearn.loo.linalg import inverse_root
from jaxlearn.loo.solver.implicit import Optimum, differentiable, variances
from jaxlearn.loo.solver.orthant import OrthantState
from jaxlearn.loo.solver.preconditioner import HessianFactor, Preconditioner
from jaxlearn.loo.solver.problem import Problem, Units
from jaxlearn.loo.solver.tolerances import Tolerances
from jaxlearn.loo.solver.verdict import Solution


def on_active_coefficients(
    problem: Problem, units: Units, l1: jax.Array, found: OrthantState
) -> tuple[Problem, Solution]:
    """The smooth problem that holds the signs of ``found``, and its solution."""
    theta, intercept = found.theta, len(problem.ridge) > len(units.scale)
    problem = problem._replace(linear_term=l1[None] * jnp.sign(theta))
    fixed = jax.lax.stop_gradient(problem)
    u = fixed.predictor(theta)
    slope, curvature = fixed.derivatives(u)
    factor, condition = _active_factor(fixed, theta, curvature, (theta != 0) | (l1 == 0)[None])
    optimum = Optimum(theta, u, slope, curvature, factor, variances(factor, curvature))
    optimum = differentiable(problem, optimum)

    leverage_error = jnp.finfo(u.dtype).eps * condition
    status = status_code(~found.converged, Status.NOT_CONVERGED)
    is_determined = leverage_error < Tolerances.of(u.dtype).leverage_rounding
    status = status_code(~is_determined, Status.SINGULAR, status)
    if intercept:
        status = status_code(~fixed.resisting_rows().any(axis=1).all(), Status.NO_FIT, status)
        shift = units.coefficients(optimum.theta).intercept.mean()
        optimum = optimum._replace(theta=optimum.theta.at[:, -1].add(-shift), u=optimum.u - shift)
    return problem, Solution(optimum, leverage_error, found.steps, status)


def _active_factor(
    problem: Problem, theta: jax.Array, curvature: jax.Array, is_active: jax.Array
) -> tuple[HessianFactor, jax.Array]:
    """An R whose RRᵀ inverts the Hessian's active block and is 0 elsewhere, and its condition."""
    preconditioner = Preconditioner.of(problem)
    hessian = preconditioner.hessian(problem, theta, curvature)
    # Adding a number to a feature's coefficient in every class changes no probability. Where no
    # zero or ridge prevents that, a penalty on their sum does.
    is_flat = is_active.all(axis=0) & (problem.ridge == 0)
    stiffness = jnp.where(is_flat, jnp.diag(hessian).reshape(theta.shape).mean(axis=0), 0)
    hessian += jnp.kron(jnp.ones((len(theta), len(theta)), theta.dtype), jnp.diag(stiffness))
    active, identity = is_active.ravel(), jnp.eye(theta.size, dtype=theta.dtype)
    root, condition = inverse_root(jnp.where(active[:, None] & active[None], hessian, identity))
    return HessianFactor(preconditioner, jnp.where(active[:, None], root, 0)), condition
