"""What a teacher reports."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np


class Reason(StrEnum):
    """Why a teacher stopped.

    Attributes:
        IDENTIFIED: Success: the learner has one hypothesis left, which is the target if its class
            holds the target.
        FITTED: Success: the learner is right on the whole pool.
        BUDGET: ``budget`` examples have been taught.
        STUCK: The learner is wrong only on taught examples, and the repeats are spent. It may still
            fit the pool if given all of it.
        CONTRADICTED: None of its hypotheses fits. An example that would leave none is not taught.
        EXHAUSTED: A plan ended with several hypotheses left, so the learner's class is not a
            candidate.
    """

    IDENTIFIED = "the target is the only hypothesis that the learner has left"
    FITTED = "the learner is right on the whole pool"
    BUDGET = "the budget is spent"
    STUCK = "the learner is wrong only on examples that it has been taught"
    CONTRADICTED = "no hypothesis of the learner's fits the labels"
    EXHAUSTED = "the plan is over, so the learner's class is not among the candidates"


class Answer(NamedTuple):
    """One quiz of the learner.

    Attributes:
        examples: How many had been taught before it.
        point: The point, or None if the quiz was on the whole pool.
        right, wrong: On one point, counts of the learner's hypotheses; on the pool, of points.
    """

    examples: int
    point: int | None
    right: int
    wrong: int


class Transcript(NamedTuple):
    """What a teacher did.

    Attributes:
        taught: The indices of the points that were taught, in order, with any repeats.
        answers: An `Answer` for each quiz.
        reason: Why it stopped.
        model: For a scikit-learn learner, the copy that was fitted to ``taught``, or if they have
            one class a ``DummyClassifier`` that predicts it. It is None for other learners, and if
            those examples were too few to fit.
    """

    taught: np.ndarray
    answers: tuple[Answer, ...]
    reason: Reason
    model: Any = None

    @property
    def examples(self) -> int:
        """The number of examples taught."""
        return len(self.taught)

    @property
    def quizzes(self) -> int:
        """The number of answers that the learner gave."""
        return len(self.answers)

    @property
    def success(self) -> bool:
        """Whether the learner has identified the target or fits the pool."""
        return self.reason in (Reason.IDENTIFIED, Reason.FITTED)
