"""What each training row does to new points (Koh and Liang 2017)."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlearn.core.checks import nan_unless, require_finite, require_shape
from jaxlearn.loo.families import Family
from jaxlearn.loo.leave_out.assemble import Estimate
from jaxlearn.loo.model import (
    checked_family,
    checked_features,
    checked_predictors,
    checked_responses,
)


def influence(
    est: Estimate,
    X: ArrayLike,
    y: ArrayLike | None = None,
    family: Family | None = None,
    *,
    offset: ArrayLike | None = None,
) -> jax.Array:
    """Shape [n, m]: how leaving out each training row changes the predictor at m new points ``X``.

    That change is x·(β₋ᵢ − β) + b₋ᵢ − b. With ``y`` and ``family``, the result is the change in
    the new points' loss, which is positive where the row helps.

    Args:
        est: From `estimate` with ``coefficients=True``, or an estimator's ``estimate_``.
        X: The new points, shape [m, d].
        y: Their responses, shape [m].
        family: The loss that was fitted.
        offset: Their offsets, shape [m], or [m, K] with K classes.

    Returns:
        Shape [n, m]. A change in the predictors of K classes has the shape [n, m, K].

    >>> from jaxlearn import loo
    >>> est = loo.estimate([[0], [1], [2], [3]], [1, 3, 2, 6], loo.Gaussian(), coefficients=True)
    >>> int(abs(loo.influence(est, [[4]])[:, 0]).argmax())
    3

    See Koh and Liang (2017), *Understanding black-box predictions via influence functions*.
    """
    if not isinstance(est, Estimate) or est.coef_change is None or est.intercept_change is None:
        raise TypeError("est must come from estimate(..., coefficients=True), or an estimator")
    if est.risk.ndim:
        raise ValueError("est holds several fits; choose one, or use jax.vmap")
    if (y is None) != (family is None) or (y is None and offset is not None):
        raise TypeError(
            "give both y and family for a change in loss, or none of them and no offset"
        )
    # An estimator's arrays are float64, which may be switched off here.
    X = checked_features("X", X, jnp.result_type(est.coef))
    require_shape("X", X, (len(X), len(est.coef)), "with the features that were fitted")
    ok = require_finite("X", X)
    change = jnp.einsum("md,nd...->nm...", X, est.coef_change, precision="highest")
    change += est.intercept_change[:, None]
    if family is None:
        return nan_unless(ok, change)

    y, family = checked_responses(y, X.dtype), checked_family(family, X.dtype)
    u = jnp.matmul(X, est.coef, precision="highest") + est.intercept[None]
    u = checked_predictors("est", u, len(X), family)
    require_shape("y", y, (len(X),), "one for each point")
    offset = np.zeros(u.shape) if offset is None else offset
    offset = checked_predictors("offset", offset, len(X), family, X.dtype)
    ok &= family.check(y) & require_finite("offset", offset)
    u += offset
    losses = jax.vmap(lambda change: family.loss(u + change, y) - family.loss(u, y))(change)
    return nan_unless(ok, losses)
