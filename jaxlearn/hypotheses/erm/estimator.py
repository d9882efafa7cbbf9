"""A scikit-learn classifier as a heuristic oracle, whose answers may not be optimal."""

from typing import Any

import numpy as np

from jaxlearn.core.extras import import_extra

_MOST_REFITS = 12


class EstimatorOracle:
    """A member is a fitted copy of ``estimator`` that gets every labelled point right.

    A classifier takes no hard constraint. So it is refitted with more weight on the labelled points
    that it missed, and a copy that still misses one is thrown away.
    """

    is_exact = False

    def __init__(self, estimator: Any, points: Any, labels: np.ndarray, pool: Any) -> None:
        self._base = import_extra("sklearn.base", extra="sklearn")
        if not self._base.is_classifier(estimator):
            raise TypeError(f"cls must be a classifier; got {type(estimator).__name__}")
        self._estimator, self._keyword = estimator, _weight_keyword(estimator)
        self._labels, self._both = labels, _stacked(points, pool) if len(labels) else pool
        self._classes = np.union1d(labels, [0, 1] if len(np.unique(labels)) < 2 else labels)
        size = np.shape(pool)[0]
        self._central = self._trained(np.zeros(size, int), np.zeros(size))

    def has_member(self) -> bool:
        return self._central is not None

    def central(self) -> Any:
        """The classifier as it is trained on the labelled sample alone."""
        return self._central

    def farthest(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        classes, place = self._classes, np.searchsorted(self._classes, labels)
        targets = [classes[(place + shift) % len(classes)] for shift in range(1, len(classes))]
        tries = [(target, weights) for target in targets]
        # Pulled every way at once, a smooth loss hardly moves. So pull on each label's points too.
        tries += [(targets[0], weights * (labels == label)) for label in np.unique(labels)]
        found = [self._central, *(self._trained(*one) for one in tries)]
        members = (member for member in found if member is not None)
        return max(members, key=lambda member: weights @ (member != labels))

    def _trained(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
        count = len(self._labels)
        targets = np.r_[self._labels, targets]
        weights = np.r_[np.full(count, max(1, weights.sum() / max(count, 1))), weights]
        used = np.flatnonzero(weights)
        if len(present := np.unique(targets[used])) < 2:  # which many classifiers refuse
            return np.full(len(targets) - count, present.max(initial=0))
        rows = getattr(self._both, "iloc", self._both)[used]
        for _ in range(_MOST_REFITS):
            model = self._base.clone(self._estimator)
            model.fit(rows, targets[used], **{self._keyword: weights[used]})
            predicted = np.asarray(model.predict(self._both))
            if not len(missed := np.flatnonzero(predicted[:count] != self._labels)):
                return predicted[count:]
            weights[missed] *= 3
        return None


def _weight_keyword(estimator: Any) -> str:
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise TypeError(
            f"{type(estimator).__name__}.fit takes no sample_weight, so it is no oracle"
        )
    return "sample_weight"


def _stacked(points: Any, pool: Any) -> Any:
    """DataFrames stay DataFrames, since a pipeline may pick columns by name."""
    if hasattr(points, "iloc") and hasattr(pool, "iloc"):
        import pandas as pd

        return pd.concat([points, pool], ignore_index=True)
    return np.concatenate([points, pool])
