"""Off-policy evaluation of a fixed policy, by importance weighting."""

from functools import partial
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlearn.bandits.advice import require_distributions
from jaxlearn.bandits.logged.rows import Estimate, Rows, checked_rows, pulls_of
from jaxlearn.core.checks import Flag, as_floats, inspectable, is_traced, require, require_finite
from jaxlearn.core.names import unknown_name

Method = Literal["ips", "snips", "dr"]

_NEGLIGIBLE = 1e-4  # the rounding that a distribution is allowed


def evaluate(
    arms: ArrayLike,
    losses: ArrayLike,
    logged: ArrayLike,
    target: ArrayLike,
    method: Method = "ips",
    model: ArrayLike | None = None,
) -> Estimate:
    """Estimate the mean loss of a ``target`` policy from the log of another.

    Row t has the weight w = π(a)/μ, where the log played arm a with chance μ, and the target would
    play it with chance π(a). With the loss ℓ and a model m of it, the methods are:

    - "ips", inverse propensity scoring: the mean of wℓ. It is unbiased (Horvitz and Thompson 1952).
    - "snips", its self-normalised form: Σwℓ/Σw. It has a small bias, and usually less variance
      (Swaminathan and Joachims 2015).
    - "dr", doubly robust: the mean of Σ_b π(b)m(b) + w(ℓ − m(a)). It is unbiased, and a good model
      lowers its variance (Dudík, Langford and Li 2011).

    Args:
        arms: The arms that were played, [T], from 0 to K − 1.
        losses: Their losses, [T], which may be any finite numbers. Its dtype is the result's.
        logged: The chances μ with which they were played, [T], in (0, 1].
        target: The target's distribution over the arms: [T, K], or [K] if it never changes.
        method: "ips", "snips" or "dr". Static.
        model: For "dr", each arm's predicted loss, [T, K] or [K], fitted on other rows.

    Returns:
        An `Estimate`, with ``value``, ``standard_error``, ``effective_size`` and ``status``.

    Raises:
        ValueError: If the log gives the target no support: the target would have played more than
            one round on arms that the log never shows, or it departs from a row that was logged
            with chance 1, or it plays none of the logged rows. A log holds only the played arm's
            chance, so other gaps in the support cannot be seen.

    >>> estimate = evaluate([0, 1, 0, 1], [1.0, 0.0, 0.5, 0.0], [0.5] * 4, target=[1.0, 0.0])
    >>> float(estimate.value), float(estimate.effective_size)
    (0.75, 2.0)
    """
    if method not in get_args(Method):
        raise unknown_name("method", str(method), get_args(Method))
    if method == "dr" and model is None:
        raise ValueError('method="dr" needs a model of the losses')
    if logged is None:
        raise TypeError("evaluate needs the logged chances; without them, use replay")
    losses = as_floats("losses", losses, "rows")
    target = _by_arm("target", target, losses)
    count = target.shape[1]
    rows, ok = checked_rows(arms, losses, logged, count)
    ok &= require_distributions(target, "target")
    if model is not None:
        model = _by_arm("model", model, losses, count)
        ok &= require_finite("model", model)
    ok &= _require_support(rows, target)
    estimate = _estimate(rows, target, model, ok, method)
    if not is_traced(estimate) and estimate.status:
        raise ValueError(f"the weighted losses overflow {rows.losses.dtype}; is logged too small?")
    return estimate


@partial(jax.jit, static_argnums=4)
def _estimate(rows: Rows, target: jax.Array, model: Any, ok: Flag, method: Method) -> Estimate:
    weights = _played(target, rows.arms) / rows.logged
    if method == "dr":
        residuals = rows.losses - _played(model, rows.arms)
        terms = (target * model).sum(axis=1) + weights * residuals
    elif method == "snips":  # The delta method: the ratio, plus each row's influence on it.
        ratio = (weights * rows.losses).sum() / weights.sum()
        terms = ratio + weights * (rows.losses - ratio) / weights.mean()
    else:
        terms = weights * rows.losses
    value, error = terms.mean(), terms.std(ddof=1) / len(terms) ** 0.5
    if method == "snips":  # One row is its own mean, which says nothing of the spread.
        error = jnp.where(jnp.count_nonzero(weights) > 1, error, jnp.nan)
    shares = weights / weights.sum()
    ok &= jnp.isfinite(value) & ~jnp.isinf(error)
    return Estimate._unless_invalid(ok, value, error, 1 / (shares**2).sum())


def _by_arm(name: str, values: Any, losses: Any, count: int | None = None) -> Any:
    """``values`` with shape [T, K] or [1, K]."""
    table = inspectable(as_floats(name, values, "...", dtype=losses.dtype))
    fits = table.size and table.ndim and table.shape[:-1] in ((), losses.shape)
    if not fits or count not in (None, table.shape[-1]):
        arms = count or "arms"
        raise ValueError(
            f"{name} must have shape [{len(losses)}, {arms}] or [{arms}]; got {table.shape}"
        )
    return table.reshape(-1, table.shape[-1])


def _played(table: Any, arms: Any) -> Any:
    """Each row's entry for the arm that was played."""
    table = jnp.asarray(table) if is_traced(arms) else table
    return table[np.arange(len(arms)) if len(table) > 1 else 0, arms]


def _require_support(rows: Rows, target: Any) -> Flag:
    size, chances = len(rows.arms), _played(target, rows.arms)
    unseen = target.mean(axis=0) * size * (pulls_of(rows.arms, target.shape[1]) == 0)
    if not is_traced(unseen) and unseen.sum() > 1 + _NEGLIGIBLE:
        raise ValueError(
            f"the log gives the target no support: it never plays arm {unseen.argmax()}, which the "
            f"target would play in {unseen.max():,.1f} of its {size:,} rounds"
        )
    is_covered = unseen.sum() <= 1 + _NEGLIGIBLE
    certain = "be below 1: the log gives no support to the other arms that the target plays there"
    disjoint = "be above 0: the log gives the target no support"
    return (
        (is_covered if is_traced(is_covered) else True)
        & require("logged", rows.logged, lambda p: (p < 1) | (chances >= 1 - _NEGLIGIBLE), certain)
        & require("the target's chance of any logged arm", chances.max(), lambda p: p > 0, disjoint)
    )
