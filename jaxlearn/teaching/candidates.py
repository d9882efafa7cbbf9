"""Teaching a learner whose class is one of several that the teacher knows (He and Hu 2017)."""

import itertools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from jaxlearn.core.names import refuse_unused, unknown_name
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.teaching.arguments import as_labels
from jaxlearn.teaching.classroom import Interaction
from jaxlearn.teaching.exact import DEFAULT_SECONDS, TimeLimit
from jaxlearn.teaching.pools import Pool
from jaxlearn.teaching.transcript import Reason, Transcript

MOST_MERGED = 100

_Method = Literal["union", "sequential", "pair_merge"]
_Group = tuple[int, ...]


class Plan(NamedTuple):
    """Examples that identify the target in whichever candidate class the learner has.

    Attributes:
        points: The columns to teach, in order. Their number is the most that it can take.
        labels: The target's label for every column.
        groups: The indices of the classes that hold the target, as they are taught together.
        oracle_calls: The teaching sets that were solved for.
    """

    points: np.ndarray
    labels: np.ndarray
    groups: tuple[_Group, ...]
    oracle_calls: int

    def teach(self, learner: Any) -> Transcript:
        """Teach ``points`` until the learner has one hypothesis left, and check that hypothesis.

        Args:
            learner: A `FiniteClass`, or a `Learner` with a boolean attribute ``identified``.

        Returns:
            A `Transcript`. Its reason is ``EXHAUSTED`` if the learner's class is not a candidate.
        """
        cls, points = getattr(learner, "cls", learner), len(self.labels)
        if isinstance(cls, FiniteClass) and cls.points != points:
            raise ValueError(
                f"the learner's class has {cls.points:,} points, but the plan's have {points:,}"
            )
        session = Interaction(Pool(np.arange(points), self.labels), learner, seed=0)
        if not hasattr(session.learner, "identified"):
            raise TypeError("a plan needs a learner with the attribute identified")
        for point in self.points:
            if session.identified:
                break
            if not session.teach(np.array([point])):
                return session.transcript(Reason.CONTRADICTED)
        if not session.identified:
            return session.transcript(Reason.EXHAUSTED)
        return session.transcript(
            Reason.CONTRADICTED if session.mistakes().any() else Reason.IDENTIFIED
        )


def plan(
    candidates: Sequence[FiniteClass],
    labels: Any,
    *,
    method: _Method = "union",
    budget: int | None = None,
    seconds: float = DEFAULT_SECONDS,
) -> Plan:
    """Choose examples that identify the target in any of several classes (He and Hu 2017).

    Write tᵢ for the size of the target's smallest teaching set in class i. Classes that lack the
    target are dropped.

    Args:
        candidates: The finite classes, on the same X points.
        labels: Shape [X]: the target's labels.
        method: "union" teaches the target's set in the union of the classes, which is optimal in
            the worst case. "sequential" teaches its set in each class in turn, without repeats: at
            most Σ tᵢ examples. "pair_merge" first repeatedly merges the pair with the largest tᵢ +
            tⱼ − tᵢⱼ, and takes up to 100 classes.
        budget: For "pair_merge", the most solver calls on pairs. No merge loses and ties are
            accepted, so without a budget n classes end at their union after at most n² calls.
        seconds: The total time for the solver.

    Returns:
        A `Plan`, whose `Plan.teach` carries it out.

    >>> classes = [FiniteClass([[0, 0, 0], rival]) for rival in ([1, 0, 1], [0, 1, 1])]
    >>> plan(classes, [0, 0, 0]).points.tolist()
    [2]
    >>> plan(classes, [0, 0, 0], method="sequential").teach(classes[1]).taught.tolist()
    [0, 1]
    """
    if method not in get_args(_Method):
        raise unknown_name("method", method, get_args(_Method))
    if method != "pair_merge":
        refuse_unused(f"with method={method}", budget=budget)
    oracle = _Oracle(candidates, labels, seconds)
    groups: list[_Group] = [(index,) for index in oracle.holding]
    if method == "union":
        groups = [tuple(oracle.holding)]
    elif method == "pair_merge":
        groups = _merged(oracle, groups, budget)
    points = dict.fromkeys(point for group in groups for point in oracle.solve(group).tolist())
    return Plan(np.array(list(points), int), oracle.labels, tuple(groups), len(oracle.known))


def sequential_bound(
    candidates: Sequence[FiniteClass], labels: Any, *, seconds: float = DEFAULT_SECONDS
) -> int:
    """Bound the length of any `plan` (He and Hu 2017).

    Args:
        candidates: The finite classes, on the same X points.
        labels: Shape [X]: the target's labels.
        seconds: The total time for the solver.

    Returns:
        The sum of the sizes of the target's smallest teaching sets, over the classes that hold it.

    >>> sequential_bound([FiniteClass(np.eye(3, 2))] * 2, [0, 0])
    4
    """
    oracle = _Oracle(candidates, labels, seconds)
    return sum(len(oracle.solve((index,))) for index in oracle.holding)


class _Oracle:
    """The target's smallest teaching set in any union of the classes, solved for once."""

    def __init__(self, candidates: Sequence[FiniteClass], labels: Any, seconds: float) -> None:
        self._classes = [candidates] if isinstance(candidates, FiniteClass) else list(candidates)
        if not self._classes:
            raise ValueError("candidates is empty; give at least one candidate")
        for index, cls in enumerate(self._classes):
            if not isinstance(cls, FiniteClass):
                raise TypeError(
                    f"candidates[{index}] must be a FiniteClass; got {type(cls).__name__}"
                )
            if cls.points != (points := self._classes[0].points):
                raise ValueError(
                    f"candidates[{index}] has {cls.points:,} points, but the first has {points:,}"
                )
        self.labels, self._time_limit = as_labels(labels, points), TimeLimit(seconds)
        self.holding = [i for i in range(len(self._classes)) if not self._differs(i).any(1).all()]
        if not self.holding:
            raise ValueError("the target is outside every class: no row of theirs equals labels")
        self.known: dict[_Group, np.ndarray] = {}

    def solve(self, group: _Group) -> np.ndarray:
        if group not in self.known:
            self.known[group] = self._time_limit.cover(
                np.concatenate([self._differs(i) for i in group])
            )
        return self.known[group]

    def _differs(self, index: int) -> np.ndarray:
        return self._classes[index].labels != self.labels[None]


def _merged(oracle: _Oracle, groups: list[_Group], budget: int | None) -> list[_Group]:
    """Two sets together teach the union, so no merge loses, and only the budget stops it."""
    if len(groups) > MOST_MERGED:
        raise ValueError(
            f"pair_merge takes up to {MOST_MERGED} classes that hold the target; got "
            f"{len(groups):,}. method='union' is no worse, and takes any number"
        )
    calls = len(groups) ** 2 if budget is None else as_size("budget", budget, least=0, most=None)
    most_known = len(groups) + calls
    for group in groups:
        oracle.solve(group)
    while True:
        gains = {}
        for first, second in itertools.combinations(groups, 2):
            both = tuple(sorted(first + second))
            if both in oracle.known or len(oracle.known) < most_known:
                apart = len(oracle.solve(first)) + len(oracle.solve(second))
                gains[first, second, both] = apart - len(oracle.solve(both))
        if not gains:
            return groups
        first, second, both = max(gains, key=gains.__getitem__)
        groups = [both if group == first else group for group in groups if group != second]
