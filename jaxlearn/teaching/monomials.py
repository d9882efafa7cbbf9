"""Monotone monomials, a class that is never listed."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jaxlearn.core.checks import as_concrete, require_index, require_shape
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import MOST_ENTRIES

MOST_VARIABLES = 10_000
MOST_RIVALS = 100_000


@jax.tree_util.register_static
@dataclass(frozen=True)
class Monomials:
    """The 2ⁿ conjunctions of n ``variables``, as a teacher's class.

    A hypothesis is a mask [n] of its variables, and is true at the points of {0, 1}ⁿ that have
    them all. In a transcript, a point is a row's index in the target's `teaching_set`.

    n may be up to 10,000. If the target omits many variables, the first example eliminates nearly
    the whole class. A `School` then tests in every later round and teaches only after wrong
    answers, so `teach_inheritance` suits this class better.

    Attributes:
        variables: The number of variables, n.

    >>> Monomials(4).teaching_set([1, 0, 1, 0]).astype(int).tolist()
    [[1, 0, 1, 0], [0, 0, 1, 0], [1, 0, 0, 0]]
    >>> Monomials(4).remaining([1, 0, 1, 0])
    [16, 4, 2, 1]
    """

    variables: int

    def __post_init__(self) -> None:
        size = as_size("variables", self.variables, most=MOST_VARIABLES)
        object.__setattr__(self, "variables", size)  # a NumPy integer would overflow in 2ⁿ

    def teaching_set(self, target: Any) -> np.ndarray:
        """Build a smallest teaching set for a target with r variables, in greedy order.

        First comes the positive example with only those variables, unless r = n. Each negative
        example then clears one of them.

        Args:
            target: Shape [n]: the mask of its variables.

        Returns:
            Boolean points, of shape [min(r + 1, n), n].
        """
        relevant = np.flatnonzero(mask := as_mask(target, self.variables))
        points = np.tile(mask, (len(relevant) + 1, 1))
        points[1 + np.arange(len(relevant)), relevant] = False
        return points[1:] if mask.all() else points

    def remaining(self, target: Any) -> list[int]:
        """Count the hypotheses that fit each prefix of the `teaching_set`.

        Args:
            target: Shape [n]: the mask of its variables.

        Returns:
            A count for each length of prefix, from 0.
        """
        mask = as_mask(target, self.variables)
        return [2**self.variables] * (not mask.all()) + [2**k for k in range(mask.sum(), -1, -1)]

    def random_learner(self, target: Any, rivals: int, *, seed: int = 0) -> np.ndarray:
        """Draw a learner that holds the target and some of its proper sub-monomials.

        Args:
            target: Shape [n]: the mask of its variables.
            rivals: The number of distinct sub-monomials.
            seed: The seed of the draw.

        Returns:
            Masks of shape [1 + rivals, n], the target first.
        """
        mask = as_mask(target, self.variables)
        rivals, relevant = _as_rivals(rivals, mask), int(mask.sum())
        rng = np.random.default_rng(as_size("seed", seed, least=0, most=None))
        if relevant < 63:
            codes = rng.choice(2**relevant - 1, rivals, replace=False)
            kept = codes[:, None] >> np.arange(relevant)[None] & 1
        else:  # the chance of a repeat is under 10⁻⁹
            kept = rng.integers(2, size=(rivals, relevant), dtype=bool)
        learner = np.tile(mask, (1 + rivals, 1))
        learner[1:, mask] = kept
        return learner

    def expected_quizzes(self, target: Any, rivals: int) -> float:
        """Compute the mean number of quizzes in `teach_inheritance`, for a `random_learner`.

        The j-th negative example is reached if some rival has the variables of all earlier ones.

        Args:
            target: Shape [n]: the mask of its variables.
            rivals: The number of the learner's other hypotheses.

        Returns:
            The exact expectation.

        >>> round(Monomials(100).expected_quizzes(np.arange(100) < 10, rivals=1), 4)
        2.9902
        """
        mask = as_mask(target, self.variables)
        rivals, relevant = _as_rivals(rivals, mask), int(mask.sum())
        if rivals == 0:
            return 1.0
        proper, reached = 2**relevant - 1, []
        for passed in range(min(relevant, 100)):  # the later terms are below rounding
            holders = 2 ** (relevant - passed) - 1
            # The chance that each draw in turn misses them all, in a form that cannot overflow.
            hits = (holders / proper) / (1 - np.arange(rivals) * (1 / proper))
            reached.append(1 - np.prod(1 - hits) if rivals <= proper - holders else 1.0)
        return math.fsum(reached) + (not mask.all())


def as_mask(target: Any, variables: int) -> np.ndarray:
    """A monomial as a checked boolean mask [variables]."""
    mask = as_concrete("target", target, "variables")
    require_shape("target", mask, (variables,), "a 0 or 1 for each variable")
    require_index("target", mask, 2)
    return mask.astype(bool)


def _as_rivals(rivals: int, mask: np.ndarray) -> int:
    most = min(2 ** int(mask.sum()) - 1, MOST_RIVALS, MOST_ENTRIES // len(mask))
    return as_size("rivals", rivals, least=0, most=most)
