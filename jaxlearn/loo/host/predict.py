"""Predictions with jackknife+ intervals, for the estimators and for saved models."""

import math
import warnings
from typing import Any

import jax
import numpy as np

from jaxlearn.core.checks import as_chance
from jaxlearn.loo.families import Family
from jaxlearn.loo.leave_out.jackknife import Intervals, LeftOutFits, jackknife_plus


def predict(
    family: Family, fits: LeftOutFits, X: np.ndarray, offset: Any, confidence: Any, scaled: bool
) -> Intervals:
    """In NumPy arrays. It warns if there are too few old rows for the confidence."""
    confidence = as_chance("confidence", confidence)
    is_known = ~np.isnan(fits.predictions).reshape(len(fits.y), -1).any(axis=1)
    rows, known = np.count_nonzero(fits.counts), np.count_nonzero(is_known & fits.counts)
    if math.ceil(confidence * (rows + 1) - 1e-9) > known:
        warnings.warn(
            f"{known:,} rows with a left-out fit allow a confidence of at most {known}/{rows + 1},"
            " so no response can be ruled out",
            RuntimeWarning,
            stacklevel=3,
        )
    if offset is None:
        offset = np.zeros((len(X), *np.shape(fits.intercept)))
    with jax.enable_x64():
        fits = fits._replace(y=np.asarray(fits.y, float))
        return jax.device_get(jackknife_plus(family, fits, X, offset, confidence, bool(scaled)))
