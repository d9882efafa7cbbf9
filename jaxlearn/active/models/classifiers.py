"""A classifier fitted on the host: the built-in logistic model, or one from scikit-learn."""

import warnings
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlearn.active.models import scores
from jaxlearn.active.models.curves import MOST_UNKNOWNS
from jaxlearn.active.models.logistic import INTERCEPT_SCALE, Examples, Logistic
from jaxlearn.core.extras import import_extra
from jaxlearn.core.sizes import as_size

_FEWEST_ROWS = 32

_refitted = jax.jit(Logistic.refitted)
_expected_errors = jax.jit(scores.expected_errors)


class Opinion(NamedTuple):
    """What a classifier says of some rows."""

    labels: np.ndarray
    margins: np.ndarray
    """By how much the likeliest label's chance leads the next one's, or NaN if it gives none."""
    uncertainty: np.ndarray


class OwnClassifier:
    """The logistic model of ``rows`` and their ``labels``, in float64.

    It starts from zero each time, so that it depends on the labels alone.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray, alpha: float) -> None:
        as_size("the fewer of labels and features", min(rows.shape), most=MOST_UNKNOWNS)
        self._classes, codes = np.unique(labels, return_inverse=True)
        # Sizes are powers of two, so that few programs are compiled.
        spare = max(_FEWEST_ROWS, 1 << (len(rows) - 1).bit_length()) - len(rows)
        padded = np.pad(_with_intercept(rows), [(0, spare), (0, 0)])
        codes = np.pad(codes.astype(np.int32), (0, spare), constant_values=-1)
        self._examples, self._alpha = Examples(padded, codes), np.float64(alpha)  # type: ignore[arg-type]
        with jax.enable_x64():
            zero = Logistic.zero(len(self._classes), self._examples.rows)
            self._model = jax.device_get(_refitted(zero, self._examples, self._alpha))
        if not self._model.converged:
            raise ValueError(
                f"the logistic model did not converge on {len(rows):,} labels; raise alpha from "
                f"{alpha:g}, or standardize the columns"
            )

    def opinion(self, rows: np.ndarray) -> Opinion:
        with jax.enable_x64():
            codes, margins, uncertainty = jax.device_get(
                _opinion(self._model, _with_intercept(rows))
            )
        return Opinion(self._classes[codes], margins, uncertainty)

    def expected_errors(
        self, pool: np.ndarray, is_unlabelled: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        fit = self._model, self._examples, self._alpha
        with jax.enable_x64():
            return np.asarray(
                _expected_errors(*fit, _with_intercept(pool), is_unlabelled, candidates)
            )


class UsersClassifier:
    """A copy of a scikit-learn ``model``, fitted to ``rows`` and their ``labels``."""

    def __init__(self, rows: np.ndarray, labels: np.ndarray, model: Any, seed: int) -> None:
        self._model = import_extra("sklearn.base", extra="sklearn").clone(model)
        # Undoing and loading replay the answers, which needs the same fit each time.
        unseeded = [
            name
            for name, value in self._model.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        self._model.set_params(**dict.fromkeys(unseeded, seed % 2**32)).fit(rows, labels)

    def opinion(self, rows: np.ndarray) -> Opinion:
        labels = np.asarray(self._model.predict(rows), int)
        if hasattr(self._model, "predict_proba"):
            margins = _lead(self._model.predict_proba(rows))
            return Opinion(labels, margins, -margins)
        values = self._model.decision_function(rows)
        lead = abs(values) if values.ndim == 1 else _lead(values)
        return Opinion(labels, np.full(len(rows), np.nan), -lead)


def require_classifier(model: Any) -> None:
    """Raise unless ``model`` can be fitted, and can say how sure it is."""
    if isinstance(model, type) or not all(hasattr(model, m) for m in ("fit", "get_params")):
        raise TypeError(
            f"model must be a scikit-learn classifier, such as LogisticRegression(); got {model!r}"
        )
    if not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
        raise TypeError(
            f"{type(model).__name__} has neither predict_proba nor decision_function, so it cannot "
            "say which rows it is unsure of"
        )


def fitted_or_none(
    rows: np.ndarray, labels: np.ndarray, model: Any, seed: int, pool: np.ndarray
) -> tuple[UsersClassifier, Opinion] | None:
    """None, with a warning, where the model needs more labels, as nearest neighbours do."""
    try:
        classifier = UsersClassifier(rows, labels, model, seed)
        opinion = classifier.opinion(pool)
        if np.isnan(opinion.uncertainty).any():
            raise ValueError("its scores are NaN")
    except ValueError as error:
        if isinstance(error, TypeError):  # scikit-learn's error for an invalid parameter is both.
            raise
        warnings.warn(
            f"{type(model).__name__} failed on {len(rows):,} labels, so it predicts nothing and "
            f"the next question is random. If it needs more to start, pass initial. {error}",
            stacklevel=1,
        )
        return None
    return classifier, opinion


@jax.jit
def _opinion(model: Logistic, rows: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    logits = model.logits(rows)
    margins = scores.margins(model, logits)
    return model.predictions(logits), margins, scores.uncertainty(model, logits)


def _with_intercept(rows: np.ndarray) -> np.ndarray:
    return np.pad(rows, [(0, 0), (0, 1)], constant_values=INTERCEPT_SCALE)


def _lead(values: np.ndarray) -> np.ndarray:
    second, first = np.partition(values, -2, axis=1)[:, -2:].T
    return first - second
