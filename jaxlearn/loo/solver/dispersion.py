"""The negative binomial's dispersion k, by Newton's method on the profile likelihood of log k."""

import dataclasses
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxlearn.core.loops import varying_like
from jaxlearn.core.numerics import matmul
from jaxlearn.loo.families.amounts import NegativeBinomial, lacks_dispersion
from jaxlearn.loo.linalg import rmatvec
from jaxlearn.loo.model import Coefficients, Model
from jaxlearn.loo.solver.solve import FittedModel, cold_start, fit_model

_MOST_STEPS = 60
_LONGEST_STEP = 2.0


class Profile(NamedTuple):
    """The derivatives in log k of the objective, when the coefficients are fitted at each k."""

    slope: jax.Array
    curvature: jax.Array
    coupling: jax.Array
    """The gradient's derivative in log k, in the coordinates where the Hessian is the identity."""
    row_slopes: jax.Array

    @classmethod
    def at(cls, fit: FittedModel) -> "Profile":
        problem, optimum = fit.problem, fit.solution.optimum

        def loss(log_k: jax.Array, u: jax.Array, y: jax.Array) -> jax.Array:
            return NegativeBinomial(jnp.exp(log_k)).loss(u, y)

        of_row = jax.vmap(jax.value_and_grad(jax.grad(loss), (0, 1)), (None, 0, 0))
        u = jnp.where(problem.weights > 0, optimum.u, 0)
        log_k = jnp.log(jnp.asarray(problem.family.dispersion, u.dtype))
        slopes, (curvatures, mixed) = of_row(log_k, u, problem.y)
        preconditioner, root = optimum.factor
        coupling = matmul(rmatvec(preconditioner.design, problem.weights * mixed), root)
        curvature = matmul(problem.weights, curvatures) - matmul(coupling, coupling)
        return cls(matmul(problem.weights, slopes), curvature, coupling, problem.weights * slopes)


class _Search(NamedTuple):
    log_k: jax.Array
    low: jax.Array
    high: jax.Array
    """The minimum lies between ``low`` and ``high``."""
    start: Coefficients
    is_done: jax.Array
    steps: jax.Array


def least_dispersion(dtype: Any) -> float:
    """Below it, rounding hides the likelihood's slope. It stands for Poisson's variance."""
    return float(jnp.finfo(dtype).eps) ** (1 / 3)


def with_dispersion(model: Model) -> Model:
    """``model``, with the dispersion of greatest penalised likelihood if its family lacks one."""
    if not lacks_dispersion(model.family):
        return model
    least = math.log(least_dispersion(model.X.dtype))
    tolerance = least_dispersion(model.X.dtype)  # The error after such a step is its square.

    def at(log_k: jax.Array) -> Model:
        return dataclasses.replace(model, family=NegativeBinomial(jnp.exp(log_k)))

    def step(now: _Search) -> _Search:
        fit = fit_model(at(now.log_k), now.start)
        slope, curvature, *_ = Profile.at(fit)
        low, high = jnp.where(slope < 0, now.log_k, now.low), now.high
        high = jnp.where(slope > 0, now.log_k, high)
        move = jnp.where(curvature > 0, -slope / curvature, -jnp.sign(slope) * _LONGEST_STEP)
        log_k = jnp.maximum(now.log_k + move.clip(-_LONGEST_STEP, _LONGEST_STEP), least)
        log_k = jnp.where((log_k < low) | (log_k > high), (low + high) / 2, log_k)
        fails = fit.solution.status != 0  # The fit at the final k will then say why.
        is_done = fails | (abs(log_k - now.log_k) < tolerance)
        log_k = jnp.where(fails, now.log_k, log_k)
        return _Search(log_k, low, high, fit.coefficients, is_done, now.steps + 1)

    def search(_: Any, log_k: jax.Array) -> jax.Array:
        bracket = log_k - jnp.inf, log_k + jnp.inf
        first = _Search(log_k, *bracket, cold_start(model), jnp.bool_(False), jnp.int32(0))
        last = jax.lax.while_loop(
            lambda now: ~now.is_done & (now.steps < _MOST_STEPS), step, varying_like(first, model)
        )
        return jnp.where(last.is_done, last.log_k, jnp.nan)

    def slope(log_k: jax.Array) -> jax.Array:
        return jnp.where(log_k > least, Profile.at(fit_model(at(log_k))).slope, log_k - least)

    zero = varying_like(jnp.zeros((), model.X.dtype), model)
    return at(jax.lax.custom_root(slope, zero, search, lambda f, b: b / f(jnp.ones_like(b))))
