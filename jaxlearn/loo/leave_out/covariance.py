"""The covariance of the coefficients, in the coordinates where the Hessian is the identity."""

import jax
import jax.numpy as jnp

from jaxlearn.core.numerics import matmul, segment_sum
from jaxlearn.loo.families import Huber
from jaxlearn.loo.groups import LeftOutSets
from jaxlearn.loo.leave_out.one_step import leverages
from jaxlearn.loo.linalg import gram
from jaxlearn.loo.model import Coefficients
from jaxlearn.loo.solver.dispersion import Profile, least_dispersion
from jaxlearn.loo.solver.solve import FittedModel


def unit_changes(fit: FittedModel) -> Coefficients:
    """The change in the coefficients for each coordinate, which takes the place of the rows."""
    optimum = fit.solution.optimum
    preconditioner, root = optimum.factor
    phi = root.T.reshape(-1, *optimum.theta.shape)
    return fit.change(matmul(jnp.moveaxis(phi, 0, -2), preconditioner.basis.T))


def covariance(
    fit: FittedModel,
    scale: jax.Array,
    sets: LeftOutSets,
    kind: str,
    is_observed: bool,
    has_free_dispersion: bool,
) -> jax.Array:
    """A⁻¹BA⁻¹, where A is the objective's curvature and B the variance of its gradient."""
    problem, optimum = fit.problem, fit.solution.optimum
    preconditioner, root = optimum.factor
    identity = jnp.eye(len(root), dtype=root.dtype)

    def whitened(curvature: jax.Array) -> jax.Array:
        return matmul(root.T, matmul(gram(preconditioner.design, curvature), root))

    information, bread = optimum.curvature, identity
    if not is_observed and not problem.family.shape:
        information = _expected_curvature(fit)
        bread += whitened(information - optimum.curvature)
    meat, slopes = whitened(information), jnp.atleast_2d(optimum.slope)
    gradients = matmul(jax.vmap(jnp.kron, in_axes=-1)(slopes, preconditioner.design), root)

    if has_free_dispersion and is_observed:  # The expected information does not couple the two.
        profile = Profile.at(fit)
        own_curvature = profile.curvature + matmul(profile.coupling, profile.coupling)
        is_inside = jnp.asarray(problem.family.dispersion) > 1.001 * least_dispersion(root.dtype)
        response = jnp.where(is_inside, profile.coupling / own_curvature, 0)
        lost = jnp.outer(profile.coupling, response)
        bread, meat = bread - lost, meat - lost
        gradients -= jnp.outer(profile.row_slopes, response)

    inverse = jnp.linalg.inv(bread)
    if kind == "bayesian":
        return scale * _slope_variance_ratio(fit, is_observed) * inverse
    if kind == "sandwich":
        gradients = segment_sum(gradients, sets.ids, sets.size)
        meat = matmul(gradients.T, gradients)
    else:
        meat *= scale * _slope_variance_ratio(fit, is_observed)
    return matmul(inverse, matmul(meat, inverse))


def _expected_curvature(fit: FittedModel) -> jax.Array:
    """Each row's weighted E l″. In a GLM l″ is linear in y, so that is its value at the mean."""
    problem, u = fit.problem, fit.solution.optimum.u
    if isinstance(problem.family, Huber):
        return problem.weights / _slope_variance_ratio(fit, is_observed=False)
    u = jnp.where(problem.weights > 0, u, u[problem.weights.argmax()])
    return problem.weights * problem.family.derivatives(u, problem.family.mean(u))[1]


def _slope_variance_ratio(fit: FittedModel, is_observed: bool) -> jax.Array | float:
    """Var l′ over φ·E l″, which is 1 for a likelihood.

    Huber's loss is none. There E l″ is the share m of small residuals, and the factor for small
    samples is that of Huber (1981), section 7.6.
    """
    problem, optimum = fit.problem, fit.solution.optimum
    if not isinstance(problem.family, Huber):
        return 1.0
    share = optimum.curvature.sum() / problem.weights.sum()
    freedom = leverages(optimum).sum() / (problem.weights > 0).sum(dtype=share.dtype)
    return (1 if is_observed else 1 + freedom * (1 - share) / share) / share
