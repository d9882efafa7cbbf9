"""What the estimators and the command line share: tune or not, in float64, and raise on failure."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlearn.core.status import Status
from jaxlearn.loo import metrics
from jaxlearn.loo.api.estimate import estimate
from jaxlearn.loo.families import Family
from jaxlearn.loo.host.failures import why_no_fit, why_no_prediction
from jaxlearn.loo.leave_out.assemble import Estimate
from jaxlearn.loo.tuning import Tuned, TuningWarning, tune

# Where features repeat, as full sets of dummies do, this picks the smallest of the lasso's fits.
_NEARLY_LASSO = 1 - 1e-6
_SATURATED = (
    "the lasso keeps nearly as many features as there are rows, so the one-step risk can be far too"
    " low; use a stronger penalty, an L1 ratio below 1, or refit every row"
)


class Outcome(NamedTuple):
    """In NumPy arrays."""

    alpha: Any
    estimate: Estimate
    tuned: Tuned | None


def fit_and_assess(
    X: Any,
    y: Any,
    family: Family,
    alpha: Any,
    names: Sequence[Any],
    tuning: Mapping[str, Any] = {},
    **options: Any,
) -> Outcome:
    """`tune` if ``alpha`` is None, and else `estimate`. Flagged rows are the caller's to report.

    An error calls the features by their ``names``. ``tuning`` holds options for `tune` alone.
    """
    X, options = np.asarray(X, np.float64), {**options, **(tuning if alpha is None else {})}
    outcome, doubts = _attempt(X, y, family, alpha, options)
    if options.get("l1_ratio") == 1 and _has_failures(outcome):
        other = _attempt(X, y, family, alpha, options | {"l1_ratio": _NEARLY_LASSO})
        if _least_risk(outcome) > (risk := _least_risk(other[0])) + 1e-4 * abs(risk):
            outcome, doubts = other
    est, weights = outcome.estimate, options["weights"]
    if np.isnan(est.coef).any():
        status = Status(int(est.status))
        raise ValueError(why_no_fit(status, X, weights, options["intercept"], names))
    if np.isnan(outcome.alpha).any():
        if (row_status := np.asarray(est.row_status)[weights > 0]).all():
            raise ValueError(why_no_prediction(row_status, options["groups"] is not None))
        raise ValueError("alpha cannot be tuned, as too few rows have a left-out fit; give alpha")
    if est.status == Status.SATURATED:
        warnings.warn(_SATURATED, RuntimeWarning, stacklevel=3)
    for doubt in doubts:
        warnings.warn(doubt.message, stacklevel=3)
    return outcome


def leave_pair_out_auc(X: Any, y: Any, family: Family, alpha: Any, **options: Any) -> metrics.Score:
    """`metrics.leave_pair_out_auc` of the fit that `fit_and_assess` makes."""
    with jax.enable_x64():
        score = metrics.leave_pair_out_auc(X, y, family, alpha, **options)
        if options["l1_ratio"] == 1 and np.isnan(score.value):
            options["l1_ratio"] = _NEARLY_LASSO
            score = metrics.leave_pair_out_auc(X, y, family, alpha, **options)
    return metrics.Score(*jax.device_get(score))


def _attempt(
    X: np.ndarray, y: Any, family: Family, alpha: Any, options: dict[str, Any]
) -> tuple[Outcome, list[warnings.WarningMessage]]:
    with jax.enable_x64(), warnings.catch_warnings(record=True) as doubts:
        warnings.simplefilter("always", TuningWarning)
        if alpha is not None:
            est = jax.device_get(estimate(X, y, family, alpha, **options))
            return Outcome(alpha, est, None), doubts
        tuned = jax.device_get(tune(X, y, family, **options))
        return Outcome(
            tuned.alpha if tuned.alpha.ndim else float(tuned.alpha), tuned.estimate, tuned
        ), doubts


def _has_failures(outcome: Outcome) -> bool:
    if outcome.tuned is None:
        return bool(outcome.estimate.status == Status.SINGULAR)
    return bool((np.isnan(outcome.tuned.risks) & ~np.isnan(outcome.tuned.alphas)).any())


def _least_risk(outcome: Outcome) -> float:
    """Infinite if there is no fit. At a given α, any fit is as good as another."""
    if outcome.tuned is None:
        return np.inf if np.isnan(outcome.estimate.coef).any() else 0.0
    return float(np.nan_to_num(outcome.tuned.risks, nan=np.inf).min())
