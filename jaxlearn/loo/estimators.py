"""scikit-learn estimators that tune their penalty by leave-one-out, in float64."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

import jax
import numpy as np
from scipy.special import expit, log_softmax, softmax

from jaxlearn.core.extras import import_extra
from jaxlearn.loo.families import Family, Gaussian, Logistic, Poisson
from jaxlearn.loo.families.multinomial import Multinomial
from jaxlearn.loo.host.fit import Outcome, fit_and_assess
from jaxlearn.loo.host.predict import predict
from jaxlearn.loo.leave_out.jackknife import Intervals, LeftOutFits

if TYPE_CHECKING or import_extra("sklearn", extra="sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.metrics import d2_tweedie_score
    from sklearn.model_selection import check_cv
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

__all__ = ["GaussianLOO", "LogisticLOO", "PoissonLOO"]

_LEAST_PADDED = 256, 16
_AS_FLOATS = {"dtype": float, "ensure_all_finite": False}


class _LOO(BaseEstimator):
    """
    Args:
        alpha: As in `loo.fit`, or None to tune it.
        l1_ratio: As in `loo.fit`.
        fit_intercept: Whether to fit an intercept, which is not penalised.
        cv: None to leave out single rows, or the ``groups`` given to `fit`. Or else a number of
            folds, a splitter or a list of splits, which must leave out each row once.
        refit: As in `loo.estimate`.

    Attributes:
        alpha_, coef_, intercept_: The fit to all rows.
        risk_: The mean left-out loss.
        estimate_: The `loo.Estimate`, with each row's left-out predictor, leverage and status.
            `loo.influence` takes it.
    """

    def __init__(
        self,
        alpha: Any = None,
        *,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        cv: Any = None,
        refit: int = 0,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.refit = refit

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = f"{cls.__doc__}\n{_LOO.__doc__}"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit, tune if ``alpha`` is None, and estimate the left-out loss."""
        numeric = not is_classifier(self)
        with _naming_the_place(X, y):
            X, y = validate_data(self, X, y, ensure_min_samples=2, y_numeric=numeric, **_AS_FLOATS)
        self._require_finite(X)
        weights = _check_sample_weight(sample_weight, X, dtype=float, ensure_non_negative=True)
        if self.cv is not None:
            groups = _folds(
                check_cv(self.cv, y, classifier=not numeric).split(X, y, groups), len(y)
            )
        family, y = self._responses(y, weights)
        self.alpha_, est, _ = self._outcome(X, y, family, weights, groups)
        self.coef_, self.intercept_ = self._shaped(np.array(est.coef), np.array(est.intercept))
        self.estimate_, self.risk_ = est, float(est.risk)
        self._left_out = family, LeftOutFits.of(est, np.array(y, float), weights)
        if self.alpha is not None and (flagged := np.flatnonzero(est.row_status)).size:
            message = f"risk_ is NaN, as row {flagged[0]} has no left-out prediction; see estimate_"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return self

    def _responses(self, y: np.ndarray, weights: np.ndarray) -> tuple[Family, np.ndarray]:
        raise NotImplementedError

    def _shaped(self, coef: np.ndarray, intercept: np.ndarray) -> tuple[Any, Any]:
        return coef, float(intercept)

    def _outcome(self, X: Any, y: Any, family: Family, weights: Any, groups: Any) -> Outcome:
        """Small tables are padded with rows of weight 0 and columns of 0, to share one program."""
        (rows, features), more_rows, more_features = X.shape, 0, 0
        if groups is None and features + 1 < rows:
            more_rows = max(_LEAST_PADDED[0] - rows, -rows % 16)
            if self.alpha is None or (np.ndim(self.alpha) == 0 and self.alpha != 0):
                more_features = max(_LEAST_PADDED[1] - features, 0)
        X = np.pad(np.pad(X, [(0, more_rows), (0, 0)], "edge"), [(0, 0), (0, more_features)])
        outcome = fit_and_assess(
            *(X, np.pad(y, (0, more_rows), "edge"), family, self.alpha),
            names=list(getattr(self, "feature_names_in_", range(features))),
            l1_ratio=self.l1_ratio,
            intercept=self.fit_intercept,
            weights=np.pad(weights, (0, more_rows)),
            groups=groups,
            refit=self.refit,
            coefficients=True,
        )
        whole = outcome.estimate
        est = jax.tree.map(lambda field: field[:rows] if field.ndim else field, whole)
        est = est._replace(
            coef=whole.coef[:features],
            intercept=whole.intercept,
            coef_change=est.coef_change[:, :features],
        )
        return outcome._replace(estimate=est)

    def _predictor(self, X: Any) -> np.ndarray:
        return self._new_rows(X) @ self.coef_.T + self.intercept_

    def _intervals(self, X: Any, confidence: float, scaled: bool) -> Intervals:
        X = self._new_rows(X)
        if not hasattr(self, "_left_out"):
            raise ValueError("an earlier version of jaxlearn fitted this estimator; fit it again")
        return predict(*self._left_out, X, None, confidence, scaled)

    def _new_rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with _naming_the_place(X):
            X = validate_data(self, X, reset=False, **_AS_FLOATS)
        self._require_finite(X)
        return np.asarray(X)

    def _require_finite(self, X: np.ndarray) -> None:
        if not (is_finite := np.isfinite(X)).all():
            row, column = np.unravel_index(is_finite.argmin(), X.shape)
            name = getattr(self, "feature_names_in_", range(X.shape[1]))[column]
            raise ValueError(f"X has NaN or infinity in row {row}, column {name!r}")


class _Regressor(RegressorMixin):
    _intervals: Callable[..., Intervals]

    def predict_interval(
        self, X: Any, confidence: float = 0.9, *, scaled: bool = False
    ) -> np.ndarray:
        """Shape [m, 2]: the ends of each new row's jackknife+ interval, as in `loo.intervals`."""
        found: Any = self._intervals(X, confidence, scaled)
        return np.column_stack([found.lower, found.upper])


class GaussianLOO(_Regressor, _LOO):
    """Ridge, lasso or elastic-net regression."""

    def _responses(self, y: np.ndarray, weights: np.ndarray) -> tuple[Family, np.ndarray]:
        return Gaussian(), y

    def predict(self, X: Any) -> np.ndarray:
        return self._predictor(X)


class PoissonLOO(_Regressor, _LOO):
    """Poisson regression. For exposures, fit count/exposure with the exposure as its weight."""

    def _responses(self, y: np.ndarray, weights: np.ndarray) -> tuple[Family, np.ndarray]:
        return Poisson(), y

    def predict(self, X: Any) -> np.ndarray:
        return np.exp(self._predictor(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the deviance that is explained, as for ``PoissonRegressor``."""
        return d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class LogisticLOO(ClassifierMixin, _LOO):
    """Logistic regression, which is multinomial with more than two classes.

    >>> model = LogisticLOO(alpha=1.0).fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> model.predict([[2.5]]).tolist()
    ['yes']
    """

    def _responses(self, y: np.ndarray, weights: np.ndarray) -> tuple[Family, np.ndarray]:
        check_classification_targets(y)
        self.classes_ = np.unique(y[weights > 0])
        if (count := len(self.classes_)) < 2:
            raise ValueError(
                f"at least two classes must have weights above zero; got {count} class"
            )
        codes = np.searchsorted(self.classes_, y).clip(max=count - 1)
        return Logistic() if count == 2 else Multinomial(count), codes

    def _shaped(self, coef: np.ndarray, intercept: np.ndarray) -> tuple[Any, Any]:
        return np.atleast_2d(coef.T), np.atleast_1d(intercept)

    def decision_function(self, X: Any) -> np.ndarray:
        u = self._predictor(X)
        return u[:, 0] if len(self.classes_) == 2 else u

    def predict_proba(self, X: Any) -> np.ndarray:
        u = self.decision_function(X)
        return np.column_stack([expit(-u), expit(u)]) if u.ndim == 1 else softmax(u, axis=1)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        u = self.decision_function(X)
        return log_softmax(np.column_stack([0 * u, u]) if u.ndim == 1 else u, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_set(self, X: Any, confidence: float = 0.9) -> np.ndarray:
        """Shape [m, K]: which of ``classes_`` are in each row's set, as in `loo.intervals`."""
        return np.array(self._intervals(X, confidence, False).sets)


@contextlib.contextmanager
def _naming_the_place(X: Any, y: Any = ()) -> Iterator[None]:
    """scikit-learn's messages on text in X, and on a missing y, do not say where it is."""
    import pandas as pd

    try:
        yield
    except ValueError as error:
        if "convert string" in str(error):
            for name, cells in pd.DataFrame(X).items():
                if (is_text := pd.to_numeric(cells, errors="coerce").isna() & cells.notna()).any():
                    raise ValueError(
                        f"{error}, in row {is_text.argmax()}, column {name!r}"
                    ) from None
        elif "contains" in str(error):
            cells = np.asarray(y, object).ravel()
            if (is_missing := pd.isna(cells) | pd.Series(cells).isin([np.inf, -np.inf])).any():
                raise ValueError(f"{error} See row {is_missing.argmax()} of y") from None
        raise


def _folds(splits: Any, rows: int) -> np.ndarray:
    folds, times_out = np.zeros(rows, int), np.zeros(rows, int)
    is_whole = True
    for fold, (train, test) in enumerate(splits):
        folds[test], times_out[test] = fold, times_out[test] + 1
        is_whole &= len(train) + len(test) == rows
    if not is_whole or (times_out != 1).any():
        raise ValueError("cv must leave out each row once, and train on all the others")
    return folds
