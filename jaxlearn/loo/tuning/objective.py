"""The risk that is tuned, and the range of penalties over which it can change."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxlearn.core.checks import nan_unless
from jaxlearn.core.numerics import matmul
from jaxlearn.loo.api.estimate import estimator_by_alpha
from jaxlearn.loo.families.amounts import given_dispersion
from jaxlearn.loo.groups import Groups, LeftOutSets
from jaxlearn.loo.leave_out.assemble import Estimate, Options, is_saturated
from jaxlearn.loo.leave_out.existence import holds_a_class
from jaxlearn.loo.leave_out.results import mean_loss
from jaxlearn.loo.linalg import along_last, rmatvec, traces
from jaxlearn.loo.model import Coefficients, Model, with_alpha
from jaxlearn.loo.solver.least_norm import penalty_curvature
from jaxlearn.loo.solver.problem import standardised

Metric = Callable[..., Any]


class Trial(NamedTuple):
    """What one penalty gave, beside its risk."""

    estimate: Estimate
    start: Coefficients


class Objective(NamedTuple):
    risk: Callable[[jax.Array, Coefficients], tuple[jax.Array, Trial]]
    """From log α and a start. It is NaN where the estimate fails."""
    cold_start: Coefficients

    @classmethod
    def of(
        cls,
        model: Model,
        groups: Groups | None,
        options: Options,
        metric: Metric | None,
        factor: jax.Array | None,
    ) -> "Objective":
        """The model's penalties are α times ``factor``, which has one entry for each of them."""
        if factor is not None:
            model = with_alpha(model, factor)
        at, cold_start = estimator_by_alpha(model, groups, options)
        # No penalty gives a fit without a class's only row, so the other rows choose.
        is_hopeless = holds_a_class(model, LeftOutSets.of(groups, len(model.y)))
        weights = jnp.where(is_hopeless, 0, model.weights)

        def risk(log_alpha: jax.Array, start: Coefficients) -> tuple[jax.Array, Trial]:
            trial = Trial(*at(jnp.exp(log_alpha) * (1 if factor is None else factor), start))
            is_usable = ((trial.estimate.row_status == 0) | is_hopeless).all()
            if model.l1_ratio is not None:
                is_usable &= ~is_saturated(model, trial.estimate)
            value = _score(model, trial.estimate, weights, metric)
            return nan_unless(is_usable & jnp.isfinite(value), value), trial

        return cls(risk, cold_start)

    def blank(self, log_alpha: jax.Array) -> Trial:
        """A trial of the right shapes."""
        shapes = jax.eval_shape(self.risk, log_alpha, self.cold_start)[1]
        return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)


def _score(model: Model, est: Estimate, weights: jax.Array, metric: Metric | None) -> jax.Array:
    family = given_dispersion(model.users_family, est.dispersion)
    if metric is None:
        return mean_loss(dataclasses.replace(model, family=family), est.predictions, weights)
    score = metric(est.predictions, model.y, family, weights=weights)
    value = jnp.asarray(getattr(score, "value", score), weights.dtype)
    if value.ndim:
        raise TypeError(f"metric must return one number or a Score; got shape {value.shape}")
    return value


def default_bounds(model: Model, factor: jax.Array | None = None) -> jax.Array:
    """From an α that barely holds the weakest feature to one that all but removes every feature.

    Each feature's penalty is α times its ``factor``.
    """
    zero, family = jnp.zeros_like(model.alpha), given_dispersion(model.family, 1.0)
    problem, units = standardised(dataclasses.replace(model, alpha=zero, family=family))
    per_factor = 1 if factor is None else jnp.where(factor > 0, 1 / factor, 0)
    slope, curvature = problem.derivatives(problem.predictor(problem.null_theta(model.intercept)))
    features, width = problem.design[: len(units.scale)], curvature.size / slope.size
    row_curvature = abs(traces(curvature)) / width
    energies = matmul(features**2, row_curvature) * units.scale**2 * per_factor
    # Centring leaves a constant feature with rounding alone.
    varies = units.scale > 8 * jnp.finfo(zero.dtype).eps * abs(units.centre)
    energies = jnp.where((varies & (energies > 0)).any(), jnp.where(varies, energies, 0), 1)
    weakest = energies.min(where=energies > 0, initial=jnp.inf)
    low, high = 1e-8 * weakest, 100 * energies.sum()
    if model.penalty is not None:
        low, high = _bounds_of_own_penalty(model, jnp.where(energies > 0, energies, weakest))
    if model.l1_ratio is not None:
        steepest = abs(rmatvec(features, slope) * along_last(units.scale * per_factor, slope)).max()
        top = jnp.where(steepest > 0, 1.01 * steepest / model.l1_ratio, 1)
        high = jnp.where(model.l1_ratio < 1, jnp.minimum(top, high / (1 - model.l1_ratio)), top)
        low = 1e-5 * high * jnp.sqrt(weakest / energies.max())
    return jnp.stack([low, high])


def _bounds_of_own_penalty(model: Model, energies: jax.Array) -> tuple[jax.Array, jax.Array]:
    """From the penalty's strongest and weakest curvatures, relative to the losses'."""
    roots = jnp.sqrt(jnp.tile(energies, math.prod(model.family.shape)))
    values = abs(jnp.linalg.eigvalsh(penalty_curvature(model) / jnp.outer(roots, roots)))
    values = jnp.where(values.max() > 0, values, 1 / roots**2)
    is_real = values > len(values) * jnp.finfo(values.dtype).eps * values.max()
    return 1e-8 / values.max(), 100 * len(values) / values.min(where=is_real, initial=jnp.inf)
