"""From a model to its minimum, by whichever methods it needs."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxlearn.core.checks import status_code
from jaxlearn.core.status import Status
from jaxlearn.loo.model import Coefficients, Model
from jaxlearn.loo.solver import newton
from jaxlearn.loo.solver.dual import Embedding, Identity, reduce_to_row_space
from jaxlearn.loo.solver.implicit import differentiable
from jaxlearn.loo.solver.least_norm import FreeDirections
from jaxlearn.loo.solver.multinomial_lasso import on_active_coefficients
from jaxlearn.loo.solver.orthant import OrthantState, estimate_self_concordance, orthant_newton
from jaxlearn.loo.solver.problem import Problem, Units, standardised
from jaxlearn.loo.solver.verdict import Solution, judge, separates


class FittedModel(NamedTuple):
    """A model's smooth problem, its solution, and the way back to the model's coefficients."""

    problem: Problem
    solution: Solution
    units: Units
    embedding: Embedding | Identity
    is_active: jax.Array | None

    @property
    def coefficients(self) -> Coefficients:
        narrow = self.units.coefficients(self.solution.optimum.theta)
        return self._sparse(self.embedding.widened(narrow))

    def change(self, theta: jax.Array) -> Coefficients:
        """The change in the coefficients that a change in θ makes."""
        return self._sparse(self.embedding.change(self.units.coefficients(theta)))

    def _sparse(self, dense: Coefficients) -> Coefficients:
        if self.is_active is None:
            return dense
        is_active = jax.lax.broadcast_to_rank(self.is_active, dense.coef.ndim)
        return dense._replace(coef=jnp.where(is_active, dense.coef, 0))


def cold_start(model: Model) -> Coefficients:
    """NaN coefficients, which ask `fit_model` to begin from the fit that uses no feature."""
    coef = jnp.full((*model.family.shape, model.X.shape[1]), jnp.nan, model.X.dtype)
    return Coefficients(coef, coef[..., 0])


def fit_model(model: Model, start: Coefficients | None = None) -> FittedModel:
    """The fit, with exact derivatives of every order. It begins at ``start``, if that is finite."""
    found = is_active = None
    if model.l1_ratio is not None and model.family.shape:
        return _fit_multinomial_lasso(model, start)
    if model.l1_ratio is not None:
        model, is_active, start, found = _on_active_set(model, start)
    linear_term = model.linear_term
    model, embedding = reduce_to_row_space(model)
    problem, units = standardised(model)
    theta = _first_theta(model, problem, units, start and embedding.projected(start))
    free = None
    if problem.penalty is not None:
        free = FreeDirections.of(model, problem, units, theta)
        problem = problem._replace(penalty=problem.penalty._replace(free_directions=free))
    if not problem.is_self_concordant:
        if found is None:
            found = orthant_newton(problem, jnp.zeros_like(theta), theta, model.max_steps)
            theta = found.theta
        problem = problem._replace(self_concordance=estimate_self_concordance(problem, theta))

    fixed, theta = jax.lax.stop_gradient((problem, theta))
    solution = judge(fixed, newton.minimise(fixed, theta, model.max_steps), model.intercept)
    solution = solution._replace(optimum=differentiable(problem, solution.optimum))
    fit = FittedModel(problem, solution, units, embedding, is_active)
    status, steps = solution.status, solution.steps
    if found is not None:
        is_lost = ~found.converged & (status != Status.NO_FIT)
        if linear_term is not None:  # Rounding may have given an active feature the wrong sign.
            is_lost |= (linear_term * fit.coefficients.coef < 0).any() & (status == 0)
        status, steps = status_code(is_lost, Status.NOT_CONVERGED, status), steps + found.steps
    if model.family.self_concordance is None:  # A probit runs off too slowly for `judge` to see it.
        status = status_code(separates(fixed, theta), Status.NO_FIT, status)
    if free is not None:
        is_ambiguous = ~free.are_harmless(model, units, fit.coefficients.coef)
        status = status_code(is_ambiguous & (status == 0), Status.SINGULAR, status)
    if model.noise is not None:  # Without a penalty, a reduced model stands for many wide fits.
        status = status_code((model.alpha == 0).all() & (status == 0), Status.SINGULAR, status)
    status = status_code(jnp.logical_not(model.ok), Status.INVALID_INPUT, status)
    return fit._replace(solution=solution._replace(status=status, steps=steps))


def _l1_and_ridge(model: Model) -> tuple[jax.Array, jax.Array]:
    assert model.l1_ratio is not None
    return model.alpha * model.l1_ratio, model.alpha * (1 - model.l1_ratio)


def _find_signs(
    model: Model, start: Coefficients | None
) -> tuple[Problem, Units, jax.Array, OrthantState]:
    """The problem without its L1 penalty, its units, that penalty in them, and the minimum."""
    l1, ridge = _l1_and_ridge(model)
    problem, units = standardised(dataclasses.replace(model, alpha=ridge))
    theta = _first_theta(model, problem, units, start)
    thresholds = jnp.pad(l1 / units.scale, (0, int(model.intercept)))
    each = jnp.broadcast_to(thresholds, theta.shape)
    return problem, units, thresholds, orthant_newton(problem, each, theta, model.max_steps)


def _fit_multinomial_lasso(model: Model, start: Coefficients | None) -> FittedModel:
    problem, units, thresholds, found = _find_signs(model, start)
    problem, solution = on_active_coefficients(problem, units, thresholds, found)
    status = status_code(jnp.logical_not(model.ok), Status.INVALID_INPUT, solution.status)
    return FittedModel(problem, solution._replace(status=status), units, Identity(), None)


def _on_active_set(
    model: Model, start: Coefficients | None
) -> tuple[Model, jax.Array, Coefficients, OrthantState]:
    """The smooth model that has the same minimum, with the other features zeroed."""
    (l1, ridge), (_, units, _, found) = _l1_and_ridge(model), _find_signs(model, start)
    start = units.coefficients(found.theta)
    is_active = (start.coef != 0) | (l1 == 0)
    smooth = dataclasses.replace(
        model,
        X=jnp.where(is_active[None], model.X, 0),
        alpha=jnp.where(is_active, ridge, 1),
        l1_ratio=None,
        linear_term=l1 * jnp.sign(start.coef),
    )
    return smooth, is_active, start, found


def _first_theta(
    model: Model, problem: Problem, units: Units, start: Coefficients | None
) -> jax.Array:
    null = jax.lax.stop_gradient(problem).null_theta(model.intercept)
    if start is None:
        return null
    theta = units.theta(jax.lax.stop_gradient(start), model.intercept)
    return jnp.where(jnp.isfinite(theta).all(), theta, null)
