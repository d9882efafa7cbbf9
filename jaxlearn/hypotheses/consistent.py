"""Version spaces on a pool of points: what the hypotheses that fit some labels say of the rest."""

import bisect
import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jaxlearn.core.checks import as_array, require_finite
from jaxlearn.core.names import refuse_unused
from jaxlearn.hypotheses.built_in import as_family
from jaxlearn.hypotheses.family import Family
from jaxlearn.hypotheses.finite import FiniteClass, distinct_rows
from jaxlearn.hypotheses.intervals import Intervals
from jaxlearn.hypotheses.new_points import Extension, StumpPool, as_points
from jaxlearn.hypotheses.thresholds import Thresholds


class Space(ABC):
    """Its methods take ``examples``, of shape [count, 2]: a point's index, and its label."""

    points: int
    classes: int
    extension: Extension | None = None
    """None if the points have no features."""

    @abstractmethod
    def allows(self, examples: np.ndarray) -> bool:
        """Whether some hypothesis fits."""

    @abstractmethod
    def agreed(self, examples: np.ndarray) -> np.ndarray:
        """For each point, the label that all fitting hypotheses give, or −1."""

    @abstractmethod
    def guess(self, examples: np.ndarray) -> np.ndarray:
        """The labels of one fitting hypothesis, from the middle of them."""

    @abstractmethod
    def arrays(self) -> list[np.ndarray]:
        """What tells this space from another."""

    def agreed_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        """As `agreed`, for points outside the pool."""
        return self._extension().agreed_at(examples, new)

    def guess_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        """The labels that the hypothesis of `guess` gives to points outside the pool."""
        return self._extension().extended(self.guess(examples), new)

    def _extension(self) -> Extension:
        if self.extension is None:
            raise ValueError(
                "a FiniteClass has no features, so it cannot label new rows; give the learner a "
                "family and the points"
            )
        return self.extension

    def name(self, index: int) -> str:
        return f"point {index}"

    def conflict(self, examples: np.ndarray) -> np.ndarray:
        """Of examples that are not allowed, some that are not either, and none of which can go."""
        core, rest = examples[:0], examples
        while self.allows(core):
            needed = bisect.bisect_left(
                range(len(rest)), True, key=lambda n: not self.allows(np.r_[core, rest[: n + 1]])
            )
            core, rest = np.r_[rest[[needed]], core], rest[:needed]
        return core


class Listed(Space):
    """A finite class, with each labelling once."""

    def __init__(self, cls: FiniteClass, extension: Extension | None = None) -> None:
        self.table, self.extension = cls.labels[distinct_rows(cls.labels)], extension
        self.points, self.classes = cls.points, cls.classes

    def members(self, examples: np.ndarray) -> np.ndarray:
        return self.table[self._fits(examples)]

    def allows(self, examples: np.ndarray) -> bool:
        return bool(self._fits(examples).any())

    def agreed(self, examples: np.ndarray) -> np.ndarray:
        members = self.members(examples)
        return np.where((members == members[:1]).all(axis=0), members[0], -1)

    def guess(self, examples: np.ndarray) -> np.ndarray:
        members = self.members(examples)
        return members[majority_member(members)]

    def arrays(self) -> list[np.ndarray]:
        return [self.table]

    def _fits(self, examples: np.ndarray) -> np.ndarray:
        return (self.table[:, examples[:, 0]] == examples[None, :, 1]).all(axis=1)


def majority_member(members: np.ndarray) -> int:
    """The row that agrees with the others most."""
    support = np.zeros(len(members))
    for label in np.flatnonzero(np.bincount(members.ravel())):
        gives = members == label
        support += np.einsum("hx,x->h", gives, gives.sum(axis=0))
    return int(support.argmax())


@dataclass(frozen=True, eq=False)
class Line(Space):
    """Labellings of a line that go from 0 to ``last`` in at most ``changes`` changes.

    Rising thresholds have one change, and unions of t intervals 2t. No table is formed.
    """

    values: np.ndarray
    ranks: np.ndarray
    changes: int
    last: int
    points: int
    classes: int = 2

    @classmethod
    def of(cls, family: Thresholds | Intervals, points: Any) -> "Line":
        values = np.asarray(as_array("points", points, "..."))
        if not values.size or values.shape not in ((values.size,), (values.size, 1)):
            raise ValueError(f"points must have shape [n] or [n, 1]; got {values.shape}")
        require_finite("points", values)
        values, ranks = np.unique(values.ravel(), return_inverse=True)
        changes = 1 if isinstance(family, Thresholds) else 2 * family.count
        return cls(values, ranks, changes, changes % 2, len(ranks))

    def allows(self, examples: np.ndarray) -> bool:
        ranks, labels = self._marks(examples)
        changed = np.diff(labels) != 0
        return bool(changed.sum() <= self.changes and np.diff(ranks)[changed].all())

    def agreed(self, examples: np.ndarray) -> np.ndarray:
        ranks, labels = self._marks(examples)
        changed = np.diff(labels) != 0
        has_spare = changed.sum() + 2 <= self.changes
        by_rank = np.repeat(np.where(changed | has_spare, -1, labels[1:]), np.diff(ranks))
        by_rank[ranks[1:]] = labels[1:]
        return by_rank[self.ranks]

    def guess(self, examples: np.ndarray) -> np.ndarray:
        ranks, labels = self._marks(examples)
        return labels[np.searchsorted((ranks[:-1] + ranks[1:]) / 2, self.ranks)]

    def agreed_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        both = np.r_[self.values[self.ranks], as_points("X_new", new, 1)[:, 0]]
        values, ranks = np.unique(both, return_inverse=True)
        wider = replace(self, values=values, ranks=ranks, points=len(ranks))
        return wider.agreed(examples)[self.points :]

    def guess_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        return self.extended(self.guess(examples), new)

    def extended(self, labelling: np.ndarray, new: Any) -> np.ndarray:
        """Each new point gets the label of the nearest one in the pool."""
        by_rank, halves = np.empty(len(self.values), int), self.values / 2
        by_rank[self.ranks] = labelling
        return by_rank[np.searchsorted(halves[:-1] + halves[1:], as_points("X_new", new, 1)[:, 0])]

    def arrays(self) -> list[np.ndarray]:
        return [self.ranks, np.array([self.changes])]

    def name(self, index: int) -> str:
        return f"point {index} (at {self.values[self.ranks[index]]!s})"

    def middle(self, examples: np.ndarray, is_open: np.ndarray) -> int | None:
        """The open point that halves the widest gap between opposite labels, if there is one."""
        ranks, labels = self._marks(examples)
        is_free = np.zeros(len(self.values), bool)
        is_free[self.ranks[is_open]] = True
        free, gaps = np.flatnonzero(is_free), np.flatnonzero(np.diff(labels))
        starts, stops = free.searchsorted(ranks[gaps] + 1), free.searchsorted(ranks[gaps + 1])
        if not (stops > starts).any():
            return None
        rank = free[((starts + stops) // 2)[(stops - starts).argmax()]]
        return int(((self.ranks == rank) & is_open).argmax())

    def _marks(self, examples: np.ndarray) -> np.ndarray:
        """The examples' ranks and labels in order, with one more beyond each end."""
        marks = np.column_stack([self.ranks[examples[:, 0]], examples[:, 1]])
        return np.r_[[[-1, 0]], marks[marks[:, 0].argsort()], [[len(self.values), self.last]]].T


class Nested(Space):
    """The version space of the least of some nested classes that fits."""

    def __init__(self, spaces: Sequence[Space]) -> None:
        self.spaces, self.points, self.classes = spaces, spaces[-1].points, spaces[-1].classes

    @classmethod
    def of(cls, classes: Any, points: Any) -> "Nested":
        if isinstance(classes, Intervals):
            line = Line.of(classes, given_points(points))
            return cls([replace(line, changes=2 * count) for count in range(classes.count + 1)])
        refuse_unused("with finite classes", points=points)
        is_list = isinstance(classes, list | tuple) and len(classes) > 0
        if not is_list or not all(isinstance(one, FiniteClass) for one in classes):
            raise TypeError("classes must be a list of nested FiniteClass, or Intervals(count)")
        rows = [{row.tobytes() for row in one.labels} for one in classes]
        for place, (inner, outer) in enumerate(itertools.pairwise(rows)):
            if not inner <= outer:
                raise ValueError(f"classes[{place}] has a row that classes[{place + 1}] lacks")
        return cls([Listed(one) for one in classes])

    def level(self, examples: np.ndarray) -> int:
        return bisect.bisect_left(self.spaces, True, key=lambda space: space.allows(examples))

    def least(self, examples: np.ndarray) -> Space:
        return self.spaces[self.level(examples)]

    def allows(self, examples: np.ndarray) -> bool:
        return self.spaces[-1].allows(examples)

    def agreed(self, examples: np.ndarray) -> np.ndarray:
        return self.least(examples).agreed(examples)

    def guess(self, examples: np.ndarray) -> np.ndarray:
        return self.least(examples).guess(examples)

    def agreed_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        return self.least(examples).agreed_at(examples, new)

    def guess_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        return self.least(examples).guess_at(examples, new)

    def arrays(self) -> list[np.ndarray]:
        is_line = isinstance(self.spaces[0], Line)
        return [a for space in self.spaces[-1 if is_line else 0 :] for a in space.arrays()]

    def name(self, index: int) -> str:
        return self.spaces[-1].name(index)


def as_listed(cls: Any, points: Any) -> Listed:
    """A `FiniteClass`, or a family's labellings of ``points``."""
    if isinstance(cls, FiniteClass):
        refuse_unused("with a FiniteClass, whose columns are the points", points=points)
        return Listed(cls)
    if not hasattr(cls, "sample"):
        raise TypeError(f"cls must be a FiniteClass(labels) or a family; got {type(cls).__name__}")
    if needs_sampling(cls):
        raise ValueError(
            f"the labellings of {type(cls).__name__} cannot be listed, as this learner needs. Use "
            "DiameterBased(family, points), which samples them; or on noisy labels, Uncertainty"
        )
    pool = np.asarray(as_array("points", given_points(points), "..."))
    finite = FiniteClass.from_family(cls, pool := pool[:, None] if pool.ndim == 1 else pool)
    is_line = isinstance(cls, Thresholds | Intervals)
    return Listed(finite, Line.of(cls, pool) if is_line else StumpPool(pool.astype(float)))


def as_space(cls: Any, points: Any) -> Space:
    """As `as_listed`, with no table where none is needed."""
    if isinstance(cls, Thresholds | Intervals):
        return Line.of(cls, given_points(points))
    return as_listed(cls, points)


def needs_sampling(cls: Any) -> bool:
    """Whether ``cls`` is a family whose labellings cannot be listed."""
    return hasattr(cls, "sample") and type(as_family(cls)).labellings is Family.labellings


def given_points(points: Any) -> Any:
    if points is None:
        raise TypeError("a family needs points, the pool to be labelled")
    return points
