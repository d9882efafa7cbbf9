"""The inheritance model (Ying and Zhang 2017)."""

from typing import Any

import numpy as np

from jaxlearn.core.checks import is_traced
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.teaching.eliminations import build_eliminations
from jaxlearn.teaching.monomials import Monomials
from jaxlearn.teaching.transcript import Answer, Reason, Transcript


def teach_inheritance(cls: FiniteClass | Monomials, target: Any, learner: Any) -> Transcript:
    """Teach a learner whose class is an unknown part of the teacher's, until it has the target.

    Each quiz is on the point that eliminates most of the teacher's version space, the lowest on
    ties. The learner says how many of its hypotheses are right and wrong there. The point is
    taught if any is wrong, and the teacher stops once only one is right.

    Args:
        cls: The teacher's class.
        target: A row of it, or for `Monomials` a mask.
        learner: The hypotheses that the learner holds, in the same form, the target among them.
            Inside a `FiniteClass`, it may also be another.

    Returns:
        A `Transcript`, with at most as many examples as the greedy set has.

    >>> run = teach_inheritance(FiniteClass(np.tri(9, 8, -1)), target=3, learner=[1, 3])
    >>> [(answer.right, answer.wrong) for answer in run.answers], run.taught.tolist()
    ([(2, 0), (1, 1)], [2])
    """
    if is_traced((target, learner)):
        raise TypeError("teach_inheritance runs on the host, so its arguments cannot be traced")
    eliminations = build_eliminations(cls, target, learner, None, float)
    alive, taught, answers = eliminations.held, list[int](), []
    for point, is_wrong in zip(eliminations.points.tolist(), eliminations.wrong, strict=True):
        if point < 0:  # the teacher's class has one hypothesis
            break
        right, wrong = int((alive & ~is_wrong).sum()), int((alive & is_wrong).sum())
        answers.append(Answer(len(taught), point, right, wrong))
        if wrong:
            taught.append(point)
            alive = alive & ~is_wrong
        if right == 1:
            break
    return Transcript(np.array(taught, int), tuple(answers), Reason.IDENTIFIED)
