"""Cook's distance (Cook 1977; Pregibon 1981), from the one-step changes."""

import jax
import jax.numpy as jnp

from jaxlearn.loo.groups import LeftOutSets
from jaxlearn.loo.leave_out.one_step import leverages, row_steps
from jaxlearn.loo.solver.solve import FittedModel


def cooks_distances(fit: FittedModel, squared_steps: jax.Array, sets: LeftOutSets) -> jax.Array:
    """Each step's ΔβᵀHΔβ, over the degrees of freedom and the dispersion.

    For a single row that is r²h/(1 − h)², where r is Pearson's residual.
    """
    problem, optimum = fit.problem, fit.solution.optimum
    family = problem.family
    if family.link not in (None, "identity"):
        # Pearson's residual is scaled by the expected curvature, and a step by the observed one.
        # The two differ only if the link is not canonical.
        at_mean = family.derivatives(optimum.u, family.mean(optimum.u))[1]
        expected = sets.sums(jnp.where(problem.weights > 0, problem.weights * at_mean, 0))
        ratio = sets.sums(optimum.curvature) / jnp.where(expected > 0, expected, 1)
        squared_steps *= jnp.where(expected > 0, abs(ratio), 1)
    return squared_steps / (leverages(optimum).sum() * scale_parameter(fit))


def scale_parameter(fit: FittedModel) -> jax.Array | float:
    """The family's φ, or else its estimate."""
    known = fit.problem.family.scale_parameter
    return _pearson_dispersion(fit) if known is None else known


def _pearson_dispersion(fit: FittedModel) -> jax.Array:
    """The sum of the squared Pearson residuals, over the residual degrees of freedom Σ(1 − h)."""
    problem, optimum = fit.problem, fit.solution.optimum
    # Residuals and 1 − h both vanish in a wide fit, so they come from the steps, which do not.
    slope = row_steps(problem, fit.solution, corrected=False).loo_residual
    loo_residual = row_steps(problem, fit.solution, corrected=True).loo_residual
    slack = jnp.where(loo_residual != 0, slope / loo_residual, 1 - leverages(optimum))
    rise = jax.jvp(problem.family.mean, (optimum.u,), (jnp.ones_like(optimum.u),))[1]
    squares = (slope / rise) ** 2 * problem.family.variance(optimum.u) / problem.weights
    return squares.sum(where=problem.weights > 0) / slack.sum(where=problem.weights > 0)
