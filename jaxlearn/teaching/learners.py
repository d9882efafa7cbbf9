"""The learner interface, two version-space learners, and a scikit-learn adapter."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from jaxlearn.core.checks import as_concrete, require_finite, require_shape
from jaxlearn.core.contradiction import Contradiction
from jaxlearn.core.extras import import_extra
from jaxlearn.hypotheses.finite import FiniteClass, distinct_rows, require_class
from jaxlearn.teaching.arguments import as_indices, as_labels
from jaxlearn.teaching.pools import Pool


@runtime_checkable
class Learner(Protocol):
    """A learner whose class the teacher cannot see.

    One that can tell when a single hypothesis is left also has a boolean attribute ``identified``.
    """

    def teach(self, points: Any, labels: np.ndarray) -> None:
        """Add examples to the earlier ones, or raise `Contradiction` if no hypothesis fits.

        Args:
            points: n rows of the pool.
            labels: Shape [n]: their labels.
        """

    def predict(self, points: Any) -> Any:
        """Answer a query on some points.

        Args:
            points: n rows of the pool.

        Returns:
            Their labels [n], or None while the learner has no hypothesis.
        """


class FiniteLearner:
    """A consistent learner for a finite class. Its points are the class's columns.

    Args:
        cls: Its class.
        preference: A score for each row. It answers with the highest row that fits the examples,
            the first on ties. With each row's number of mistakes, it is as unhelpful as it can be.

    >>> learner = FiniteLearner(FiniteClass(np.tri(4, 3, -1)))
    >>> learner.teach([1], [1])
    >>> learner.fitting.tolist(), learner.predict([0, 1, 2]).tolist(), learner.identified
    ([2, 3], [1, 1, 0], False)
    """

    def __init__(self, cls: FiniteClass, *, preference: Any = None) -> None:
        require_class(cls)
        self.cls, order = cls, np.arange(len(cls))
        if preference is not None:
            scores = as_concrete("preference", preference, "hypotheses")
            require_shape("preference", scores, (len(cls),), "one for each row")
            require_finite("preference", scores)
            order = np.argsort(-scores.astype(float), kind="stable")
        self._rows = order[distinct_rows(cls.labels[order])]

    @property
    def fitting(self) -> np.ndarray:
        """The rows that fit the examples, the preferred first. A repeated row counts once."""
        return self._rows.copy()

    @property
    def identified(self) -> bool:
        """Whether one hypothesis is left."""
        return len(self._rows) == 1

    def teach(self, points: Any, labels: Any) -> None:
        """Keep the hypotheses that give the columns ``points`` [n] these ``labels`` [n].

        Raises:
            Contradiction: If that would leave none. The learner is then unchanged.
        """
        columns = as_indices("points", points, self.cls.points)
        labels = as_labels(labels, len(columns))
        fits = self.cls.labels[self._rows[:, None], columns[None]] == labels[None]
        if not (is_kept := fits.all(axis=1)).any():
            last = fits.argmin(axis=1).max()
            raise Contradiction(
                f"label {labels[last]} at point {columns[last]} leaves no hypothesis, so the "
                "target is outside the learner's class; these examples were not taught"
            )
        self._rows = self._rows[is_kept]

    def predict(self, points: Any) -> np.ndarray:
        """Return the labels [n] that the preferred hypothesis gives the columns ``points`` [n]."""
        return self.cls.labels[self._rows[0], as_indices("points", points, self.cls.points)]


class UnconstrainedLearner:
    """The adversary that forces a teacher to teach every point, if any class is possible.

    It predicts as the target does. While a point is untaught, its class may hold a second
    hypothesis that differs from the target only there (He and Hu 2017).

    Args:
        labels: Shape [m]: the target's labels. Points are indices into it.

    >>> learner = UnconstrainedLearner([0, 1, 1])
    >>> learner.teach([0, 2], [0, 1])
    >>> learner.identified, learner.witness().labels.tolist()
    (False, [[0, 1, 1], [0, 0, 1]])
    """

    def __init__(self, labels: Any) -> None:
        self._labels = as_labels(labels)
        self._is_taught = np.zeros(len(self._labels), bool)

    @property
    def identified(self) -> bool:
        """Whether every point has been taught."""
        return bool(self._is_taught.all())

    def teach(self, points: Any, labels: Any) -> None:
        """Mark the indices ``points`` [n] as taught. Their ``labels`` [n] must be the target's."""
        indices = as_indices("points", points, len(self._labels))
        labels = as_labels(labels, len(indices))
        if len(wrong := np.flatnonzero(self._labels[indices] != labels)):
            raise Contradiction(
                f"label {labels[wrong[0]]} at point {indices[wrong[0]]} is not the target's; "
                "these examples were not taught"
            )
        self._is_taught[indices] = True

    def predict(self, points: Any) -> np.ndarray:
        """Return the target's labels [n] at the indices ``points`` [n]."""
        return self._labels[as_indices("points", points, len(self._labels))]

    def witness(self) -> FiniteClass:
        """Return a class that explains every answer so far.

        It holds the target and, if a point is untaught, the target with that label changed.
        """
        if self.identified:
            return FiniteClass(self._labels[None])
        rival, point = self._labels.copy(), self._is_taught.argmin()
        rival[point] = rival[point] == 0
        return FiniteClass(np.stack([self._labels, rival]))


class EstimatorLearner:
    """Fits a fresh copy of ``estimator`` to all the rows of ``pool`` that it has been taught."""

    def __init__(self, estimator: Any, pool: Pool, seed: int) -> None:
        self._base = import_extra("sklearn.base", extra="sklearn")
        if not self._base.is_classifier(estimator):
            raise TypeError(f"learner must be a classifier; {type(estimator).__name__} is not")
        if import_extra("sklearn.utils", extra="sklearn").get_tags(estimator).input_tags.pairwise:
            raise ValueError(
                "the learner is fitted to some of the rows, so it cannot take a precomputed kernel "
                "or distances; give it features, and a function as its kernel or metric"
            )
        settings = estimator.get_params()
        unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
        self._estimator = self._base.clone(estimator)
        self._estimator.set_params(**dict.fromkeys(unseeded, seed % 2**32))
        self._pool, self._fits_the_pool = pool, False
        self.model: Any = None

    def predictions(self, taught: np.ndarray) -> Any:
        """Its labels for the pool after the ``taught`` rows, or None if they are too few."""
        self.model, examples = None, self._pool.take(taught)
        if len(taught) == 0:
            return None
        if (examples.labels == examples.labels[0]).all():  # most classifiers refuse one class
            self.model = import_extra("sklearn.dummy", extra="sklearn").DummyClassifier()
            return self.model.fit(*examples).predict(self._pool.points)
        try:
            self.model, predictions = self._fitted(examples)
        except (ValueError, IndexError):
            # Five neighbours need five examples. A fault that the whole pool has too is raised.
            if not self._fits_the_pool:
                self._fitted(self._pool)
                self._fits_the_pool = True
            return None
        return predictions

    def _fitted(self, examples: Pool) -> tuple[Any, Any]:
        model = self._base.clone(self._estimator)
        model.fit(examples.points, examples.labels)
        return model, model.predict(self._pool.points)
