"""The interaction between a teacher and any kind of learner, on a pool of points."""

from typing import Any

import numpy as np

from jaxlearn.core.contradiction import Contradiction
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.teaching.arguments import as_indices, as_labels
from jaxlearn.teaching.learners import EstimatorLearner, FiniteLearner, Learner
from jaxlearn.teaching.pools import Pool, as_pool
from jaxlearn.teaching.transcript import Answer, Reason, Transcript


class Interaction:
    """Teaches and queries a learner by index into the pool, and records the transcript.

    ``rows`` gives each pool point's index in the user's input.
    """

    def __init__(self, pool: Pool, learner: Any, seed: int, rows: np.ndarray | None = None) -> None:
        self.learner = _as_learner(learner, pool)
        self.rows = np.arange(len(pool.labels)) if rows is None else rows
        self.pool = pool if rows is None else pool.take(rows)
        if not isinstance(self.learner, Learner):
            self.learner = EstimatorLearner(learner, self.pool, seed)
        self.is_taught = np.zeros(len(self.rows), bool)
        self.taught: list[int] = []
        self._answers: list[Answer] = []

    @property
    def identified(self) -> bool:
        """Whether the learner says that it has one hypothesis left."""
        claim = getattr(self.learner, "identified", False)
        if not isinstance(claim, bool | np.bool_):
            raise TypeError(f"the learner's identified must be True or False; got {claim!r}")
        return bool(claim)

    def teach(self, indices: np.ndarray) -> bool:
        """Whether the learner took these examples."""
        if not isinstance(self.learner, EstimatorLearner):
            try:
                self.learner.teach(*self.pool.take(indices))
            except Contradiction:
                return False
        self.is_taught[indices] = True
        self.taught += indices.tolist()
        return True

    def mistakes(self) -> np.ndarray:
        """Quiz the learner on the pool. With no hypothesis, it is wrong everywhere."""
        if isinstance(self.learner, EstimatorLearner):
            predictions = self.learner.predictions(np.array(self.taught, int))
        else:
            predictions = self.learner.predict(self.pool.points)
        labels = self.pool.labels
        is_wrong = np.ones(len(labels), bool)
        if predictions is not None:
            is_wrong = _checked(predictions, labels) != labels
        wrong = int(is_wrong.sum())
        self._answers.append(Answer(len(self.taught), None, len(labels) - wrong, wrong))
        return is_wrong

    def stop_reason(self, is_wrong: np.ndarray) -> Reason | None:
        """Why to stop after a quiz with these mistakes, or None if teaching may help."""
        if not is_wrong.any():
            return Reason.IDENTIFIED if self.identified else Reason.FITTED
        return Reason.CONTRADICTED if self.identified else None

    def transcript(self, reason: Reason) -> Transcript:
        model = self.learner.model if isinstance(self.learner, EstimatorLearner) else None
        return Transcript(self.rows[self.taught], tuple(self._answers), reason, model)


def teach_everything(points: Any, labels: Any, learner: Any, *, seed: int = 0) -> Transcript:
    """Teach every point, which is optimal if the learner's class is arbitrary (He and Hu 2017).

    Args:
        points: The m points, in any form that `teach_hh` takes.
        labels: Shape [m]: the target's labels.
        learner: A `Learner`, a `FiniteClass` or a scikit-learn classifier.
        seed: The seed for a classifier whose ``random_state`` is None.

    Returns:
        A `Transcript`, with one quiz after the examples.

    >>> from jaxlearn.teaching import UnconstrainedLearner
    >>> run = teach_everything(range(3), [0, 1, 1], UnconstrainedLearner([0, 1, 1]))
    >>> run.examples, run.reason.name
    (3, 'IDENTIFIED')
    """
    session = Interaction(
        as_pool(points, labels), learner, as_size("seed", seed, least=0, most=None)
    )
    if not session.teach(session.rows):
        return session.transcript(Reason.CONTRADICTED)
    return session.transcript(session.stop_reason(session.mistakes()) or Reason.STUCK)


def _as_learner(learner: Any, pool: Pool) -> Any:
    if isinstance(learner, type):
        raise TypeError(f"learner must be an instance: {learner.__name__}(), with the brackets")
    if isinstance(learner, FiniteClass):
        learner = FiniteLearner(learner)
    if isinstance(learner, FiniteLearner):  # checked now, so that it is not left half taught
        as_indices("points (the class's columns)", pool.points, learner.cls.points)
        as_labels(pool.labels)
    elif not isinstance(learner, Learner) and not hasattr(learner, "__sklearn_tags__"):
        raise TypeError(
            "learner must be a FiniteClass, a scikit-learn classifier, or have the methods "
            f"teach(points, labels) and predict(points); got {type(learner).__name__}"
        )
    return learner


def _checked(predictions: Any, labels: np.ndarray) -> np.ndarray:
    predictions = np.asarray(predictions)
    if predictions.shape != labels.shape:
        raise ValueError(
            f"the learner's predict must return shape {labels.shape}, a label for each point; "
            f"got {predictions.shape}"
        )
    if isinstance(predictions[0], str) != isinstance(labels[0], str):
        raise TypeError(
            f"the learner predicts {predictions[0]!r}, which cannot equal labels like {labels[0]!r}"
        )
    return predictions
