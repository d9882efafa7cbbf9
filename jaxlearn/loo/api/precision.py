"""A warning for float64 input that JAX has cut to float32, in the cases where that matters."""

import warnings
from typing import Any

import jax
import numpy as np
from scipy.sparse import issparse

from jaxlearn.core.checks import as_array, is_traced
from jaxlearn.core.status import Status
from jaxlearn.loo.model import Model

_HARMLESS_ROUNDING = 1e-4  # It is a share of the column's range.
_MAY_BE_ROUNDING = Status.NOT_CONVERGED, Status.SINGULAR, Status.HIGH_LEVERAGE
_WORST_CONDITION = 1e3  # Past it, float32 can take a fit for one that runs off.


def warn_of_lost_precision(X: Any, y: Any, model: Model, status: jax.Array) -> None:
    """Warn if rounding may have caused ``status``, or has changed ``X`` or ``y`` markedly."""
    if model.X.dtype != np.float32 or jax.enable_x64.value:
        return
    X = X.toarray() if issparse(X) else X
    given = {
        name: array
        for name, value in (("X", X), ("y", y))
        if not (isinstance(value, jax.Array) or is_traced(value))
        and (array := as_array(name, value, "...")).dtype.itemsize == 8
    }
    harms = [_rounded_column(name, array) for name, array in given.items()]
    if "X" in given and not is_traced(status):
        harms.append(_doubtful_status(given["X"], np.asarray(status)))
    if harm := next(filter(None, harms), None):
        warnings.warn(
            f"64-bit input was computed in float32, as JAX does by default, and {harm}. For"
            " float64, call this inside `with jax.enable_x64():`, or set JAX_ENABLE_X64=1",
            RuntimeWarning,
            stacklevel=3,
        )


def _rounded_column(name: str, array: np.ndarray) -> str | None:
    columns = array.reshape(len(array), -1)
    low, high = columns.min(axis=0).astype(float), columns.max(axis=0).astype(float)
    allowed, largest = _HARMLESS_ROUNDING * (high - low), np.maximum(abs(low), abs(high))
    for j in np.flatnonzero((np.finfo(np.float32).eps * largest > allowed) & (allowed > 0)):
        if (error := abs(columns[:, j].astype(np.float32) - columns[:, j]).max()) > allowed[j]:
            place = f"column {j} of X" if name == "X" else name
            return f"that changes {place} by {error / (high - low)[j]:.2%} of its range"
    return None


def _doubtful_status(X: np.ndarray, statuses: np.ndarray) -> str | None:
    for status in map(Status, np.unique(statuses)):
        if status in _MAY_BE_ROUNDING or (status == Status.NO_FIT and _is_ill_conditioned(X)):
            return f"that may be the cause of the status {status.name}"
    return None


def _is_ill_conditioned(X: np.ndarray) -> bool:
    varying = X[:, np.ptp(X, axis=0) > 0]
    if not 0 < varying.shape[1] < len(X):
        return False
    return bool(np.linalg.cond((varying - varying.mean(0)) / varying.std(0)) > _WORST_CONDITION)
