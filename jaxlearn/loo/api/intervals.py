"""Predictions for new rows, with jackknife+ intervals from one fit."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlearn.core.checks import (
    Flag,
    as_floats,
    nan_unless,
    require_finite,
    require_index,
    require_open_interval,
    require_shape,
    status_code,
)
from jaxlearn.core.status import Status
from jaxlearn.loo.api.estimate import checked_options, estimate_model
from jaxlearn.loo.api.precision import warn_of_lost_precision
from jaxlearn.loo.families import Family
from jaxlearn.loo.families.amounts import given_dispersion
from jaxlearn.loo.groups import Groups, checked_groups
from jaxlearn.loo.leave_out.jackknife import Intervals, LeftOutFits, jackknife_plus
from jaxlearn.loo.model import checked_features, checked_model, checked_predictors


def intervals(
    X: ArrayLike,
    y: ArrayLike,
    family: Family,
    X_new: ArrayLike,
    alpha: ArrayLike = 1.0,
    confidence: ArrayLike = 0.9,
    *,
    scaled: bool = False,
    offset_new: ArrayLike | None = None,
    l1_ratio: ArrayLike = 0.0,
    penalty: Any = None,
    intercept: bool = True,
    weights: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    groups: ArrayLike | Groups | None = None,
    refit: int = 0,
    max_steps: int = 100,
) -> Intervals:
    """Predict new rows, each with an interval for its response or a set of likely classes.

    Let μ₋ᵢ be the mean by the fit without row i, Rᵢ = |yᵢ − μ₋ᵢ(xᵢ)| and k = ⌈confidence·(n + 1)⌉.
    The interval at x runs from the k-th largest μ₋ᵢ(x) − Rᵢ to the k-th smallest μ₋ᵢ(x) + Rᵢ,
    within the range of the family's means. A class is in the set unless, for k rows i, the fit
    without i gives yᵢ at xᵢ a greater probability than it gives that class at x.

    The fits are those of `estimate`: exact for ridge regression, and otherwise one Newton step.
    With exact fits and exchangeable rows, the coverage is at least 2·confidence − 1. Rows of weight
    0 do not count, the others count once each, and a flagged row can only widen the result.

    Args:
        X: The old rows' features, shape [n, d].
        y: Their responses, shape [n].
        family: The loss. It needs a link.
        X_new: The new rows' features, shape [m, d].
        alpha: The penalty's strength, as in `fit`.
        confidence: The share of new responses to cover, between 0 and 1.
        scaled: Whether to multiply each Rᵢ by the family's standard deviation at x over that at xᵢ.
            The intervals of counts and amounts then grow with their means. Static.
        offset_new: The new rows' offsets, shape [m] or [m, K]. It is needed if ``offset`` is given.
        l1_ratio: As in `fit`, and so are ``penalty``, ``intercept``, ``weights``, ``offset`` and
            ``max_steps``.
        groups: As in `estimate`, and so is ``refit``. With random folds the method is CV+.

    Returns:
        `Intervals`. With fewer than k rows, an interval is unbounded.

    >>> from jaxlearn import loo
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 2, 6, 5]
    >>> found = loo.intervals(X, y, loo.Gaussian(), [[2.5]], confidence=0.8)
    >>> [round(float(end[0]), 1) for end in (found.lower, found.mean, found.upper)]
    [1.1, 3.9, 6.0]

    See Barber, Candès, Ramdas and Tibshirani (2021), *Predictive inference with the jackknife+*,
    and for sets Romano, Sesia and Candès (2020), *Classification with valid and adaptive coverage*.
    """
    terms = l1_ratio, penalty, intercept, weights, offset
    model = checked_model(X, y, family, alpha, *terms, max_steps)
    if offset is not None and offset_new is None:
        raise TypeError("the fit has an offset, so give offset_new for the new rows")
    family, dtype = model.users_family, model.X.dtype
    X_new = checked_features("X_new", X_new, dtype)
    require_shape("X_new", X_new, (len(X_new), model.X.shape[1]), "with the features of X")
    offset_new, ok = _checked_offset(offset_new, len(X_new), family, dtype)
    confidence = as_floats("confidence", confidence, dtype=dtype)
    ok &= require_finite("X_new", X_new) & require_open_interval("confidence", confidence)
    if family.has_labels:
        ok &= require_index("y", model.y, family.classes)

    options = checked_options(model.alpha, refit, True, True)
    est = estimate_model(model, checked_groups(groups, len(model.y)), options)
    warn_of_lost_precision(X, y, model, est.status)
    fits = LeftOutFits.of(est, model.y, model.weights)
    family = given_dispersion(family, est.dispersion)
    found = jackknife_plus(family, fits, X_new, offset_new, confidence, bool(scaled))

    has_fit = ~jnp.isnan(est.coef).any()
    status = jnp.where(has_fit & (est.status != Status.SATURATED), 0, est.status)
    status = status_code((status == 0) & jnp.isnan(found.mean).any(), Status.OUTSIDE_DOMAIN, status)
    status = status_code(jnp.logical_not(ok), Status.INVALID_INPUT, status)
    sets = None if found.sets is None else found.sets | ~(has_fit & ok)
    mean, lower, upper = nan_unless(has_fit & ok, (found.mean, found.lower, found.upper))
    return Intervals(mean, lower, upper, sets, status)


def _checked_offset(offset: Any, rows: int, family: Family, dtype: Any) -> tuple[jax.Array, Flag]:
    if offset is None:
        offset = np.zeros((rows, family.classes) if family.shape else rows)
    offset = checked_predictors("offset_new", offset, rows, family, dtype)
    return offset, require_finite("offset_new", offset)
