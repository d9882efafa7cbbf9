"""Learners that propose only what is certain, and so are never asked to split."""

from typing import Any

import numpy as np

from jaxlearn.clustering.base import Learner, State, whole_groups
from jaxlearn.clustering.boxes import as_points, bounding_box, dense_ranks, first_copies, inside

_FOR_OTHER_SHAPES = "BoxSampler(..., absorb=False) finds clusters of any shape"


class Singletons(Learner):
    """Starts from single points and merges as told: m − k requests, for any target.

    Args:
        points: Shape [m, d]. Only their number matters.
        budget: The most requests to take.

    >>> learner = Singletons([0.1, 0.2, 0.3])
    >>> learner.propose().tolist()
    [0, 1, 2]
    >>> learner.merge(0, 2)
    >>> learner.propose().tolist()
    [0, 1, 0]
    """

    def __init__(self, points: Any, *, budget: int | None = None) -> None:
        super().__init__(State(np.arange(len(as_points(points)))), budget)

    def _cluster(self, state: State) -> np.ndarray:
        return state.groups


class BoxLearner(Learner):
    """A learner whose target clusters, if ``absorb`` is true, are axis-aligned boxes."""

    def __init__(self, ranks: np.ndarray, absorb: bool, belief: Any, budget: int | None) -> None:
        if not isinstance(absorb, bool | np.bool_):
            raise TypeError(f"absorb must be True or False; got {absorb!r}")
        self._ranks, self._absorb = ranks, absorb
        # No box parts equal points.
        groups = first_copies(ranks) if absorb else np.arange(ranks.shape[1])
        super().__init__(State(groups, belief), budget)

    def _implied(self, groups: np.ndarray, members: np.ndarray) -> np.ndarray:
        while self._absorb:
            enclosed = inside(self._ranks, bounding_box(self._ranks, members))
            if np.array_equal(enclosed, members):
                break
            members = whole_groups(groups, enclosed)
        return members

    def _require_in_class(self, target: np.ndarray, names: np.ndarray) -> None:
        for cluster, name in enumerate(names.tolist() if self._absorb else []):
            members = target == cluster
            outsiders = inside(self._ranks, bounding_box(self._ranks, members)) & ~members
            if outsiders.any():
                raise ValueError(
                    f"the target is outside the class: cluster {name!r} is not a box, since point "
                    f"{outsiders.argmax()} lies in its bounding box. {_FOR_OTHER_SHAPES}"
                )

    def _other_cause(self) -> str:
        if not self._absorb:
            return ""
        return (
            ". Otherwise the target is outside the class: a cluster's bounding box holds a point "
            f"of another. {_FOR_OTHER_SHAPES}"
        )


class Closure(BoxLearner):
    """`Singletons` for boxes: a merge also absorbs each group with a point in its bounding box.

    Args:
        points: Shape [m, d].
        budget: The most requests to take.

    >>> learner = Closure([0.1, 0.2, 0.3])
    >>> _ = learner.propose()
    >>> learner.merge(0, 2)
    >>> learner.propose().tolist()
    [0, 0, 0]
    """

    def __init__(self, points: Any, *, budget: int | None = None) -> None:
        super().__init__(dense_ranks(points), True, None, budget)

    def _cluster(self, state: State) -> np.ndarray:
        return state.groups
