"""The interface and bookkeeping that all clustering learners share.

A request makes a new state and changes no old one, so an error leaves the learner as it was. A
state depends only on the seed and the transcript, so `undo` can rebuild old ones by replay.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxlearn.clustering.labels import MOST_POINTS, largest_first
from jaxlearn.clustering.protocol import Reason, Request
from jaxlearn.core.budget import BudgetExceeded
from jaxlearn.core.contradiction import Contradiction
from jaxlearn.core.sizes import as_size

_STATES_KEPT = 8


class State(NamedTuple):
    """All that the requests so far have taught."""

    groups: np.ndarray
    """For each point, the first point of its known-pure group."""
    belief: Any = None
    """What else the learner keeps."""
    splits: tuple[tuple[int, np.ndarray], ...] = ()
    """Each split's place in the transcript, and a point from each of its cluster's groups."""
    shown: tuple[int, np.ndarray] | None = None
    """The last proposal, after the number of requests that came before it."""


class Learner(ABC):
    """The base of all learners that find a clustering from split and merge requests.

    The model is that of Balcan and Blum (2008). An invalid request, such as splitting one point,
    raises ``ValueError``. One that conflicts with earlier requests raises `jaxlearn.Contradiction`,
    and one beyond the budget `jaxlearn.BudgetExceeded`. None of these changes the learner. A
    learner can be pickled, but only for the same version of jaxlearn.

    Attributes:
        points: The number of points, m.
    """

    def __init__(self, start: State, budget: int | None) -> None:
        self.points = as_size("the number of points", len(start.groups), most=MOST_POINTS)
        self.budget = budget
        self._start, self._states = start, [start]
        self._requests: list[Request] = []

    def propose(self) -> np.ndarray:
        """Propose a clustering, which stays the same until the next request.

        It obeys every request so far, but may be further from the target than the one before. When
        the budget is spent, it is the final result.

        Returns:
            Shape [m]: each point's cluster number, from 0 for the largest cluster.
        """
        state, made = self._states[-1], self.requests_used
        if state.shown is None or state.shown[0] < made:
            state = state._replace(shown=(made, largest_first(self._cluster(state))))
            self._states[-1] = state
        return self._last_proposal()[1].copy()

    def split(self, cluster: int) -> None:
        """Say that a cluster of the last proposal holds points that do not belong together.

        Args:
            cluster: Its number in the last proposal.
        """
        self._record("split", cluster)

    def merge(self, a: int, b: int) -> None:
        """Say that all the points in two clusters of the last proposal belong together.

        Args:
            a: One cluster's number in the last proposal.
            b: The other's.
        """
        self._record("merge", a, b)

    def accept(self) -> None:
        """Say that the last proposal is right. This costs none of the budget."""
        self._record("accept")

    def undo(self) -> Request:
        """Take back the last request, and restore the proposal that it was about.

        This is immediate for the last 7 requests. Further back, it replays the transcript.

        Returns:
            The request that was taken back.
        """
        if not self._requests:
            raise ValueError("there is no request to undo")
        # The state before the last request holds the proposal that the request was about.
        self._states = self._states[:-1] or self._replayed()[:-1]
        return self._requests.pop()

    @property
    def budget(self) -> int | None:
        """The most splits and merges to take, if there is a limit. Raise it to go on."""
        return self._budget

    @budget.setter
    def budget(self, budget: int | None) -> None:
        self._budget = None if budget is None else as_size("budget", budget, least=0, most=None)

    @property
    def reason(self) -> Reason | None:
        """Why it takes no more splits or merges, if it does not."""
        if self._is_accepted():
            return Reason.ACCEPTED
        is_spent = self._budget is not None and self.requests_used >= self._budget
        return Reason.BUDGET if is_spent else None

    @property
    def transcript(self) -> tuple[Request, ...]:
        """Every request so far, in order."""
        return tuple(self._requests)

    @property
    def requests_used(self) -> int:
        """How many splits and merges there have been."""
        return len(self._requests) - self._is_accepted()

    @property
    def groups(self) -> np.ndarray:
        """Shape [m]: a number that two points share if they are known to belong together."""
        return self.propose() if self._is_accepted() else largest_first(self._states[-1].groups)

    @abstractmethod
    def _cluster(self, state: State) -> np.ndarray:
        """The proposal, numbered in any way from 0. It keeps each group whole."""

    def _implied(self, groups: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The mask of all that must belong with ``members``, a pure union of groups."""
        return members

    def _learn(self, state: State, members: np.ndarray, request: Request) -> Any:
        """The belief after a request about these points. To refuse the request, raise."""
        return state.belief

    def _require_in_class(self, target: np.ndarray, names: np.ndarray) -> None:  # noqa: B027
        """Raise unless this learner can reach ``target``, whose labels index ``names``."""

    def _other_cause(self) -> str:
        """The end of a contradiction's message: any cause other than a mistaken request."""
        return ""

    def _contradiction(self, request: Request, cause: str) -> Contradiction:
        return Contradiction(
            f"{request} {cause}. If an earlier request was a slip, undo it{self._other_cause()}"
        )

    def _is_accepted(self) -> bool:
        return bool(self._requests) and self._requests[-1].kind == "accept"

    def _last_proposal(self) -> tuple[int, np.ndarray]:
        if (shown := self._states[-1].shown) is None:
            raise ValueError("there is no proposal to answer yet; call propose() first")
        return shown

    def _record(self, kind: Literal["split", "merge", "accept"], *clusters: int) -> None:
        state, (proposal, labels) = self._states[-1], self._last_proposal()
        if self.reason is Reason.ACCEPTED:
            raise ValueError("the proposal is already accepted; undo() that to go on")
        name, last = "a cluster of the last proposal", int(labels.max())
        clusters = tuple(as_size(name, cluster, least=0, most=last) for cluster in clusters)
        request = Request(kind, clusters, proposal)
        if kind == "accept":
            if proposal < self.requests_used:
                raise Contradiction(
                    f"accept() contradicts {self._requests[-1]} on the same proposal; call "
                    "propose() for the next one"
                )
        elif self.reason is Reason.BUDGET:
            raise BudgetExceeded(
                f"the budget of {self._budget:,} requests is spent; propose() gives the best "
                "clustering so far, or raise learner.budget to go on"
            )
        else:
            members = (labels == clusters[0]) | (labels == clusters[-1])
            state = (self._split if kind == "split" else self._merged)(state, members, request)
        self._states = [*self._states, state][-_STATES_KEPT:]
        self._requests.append(request)

    def _split(self, state: State, members: np.ndarray, request: Request) -> State:
        if members.sum() == 1:
            raise ValueError(f"{request} is illegal: that cluster is a single point")
        firsts = np.unique(state.groups[members])
        if len(firsts) == 1:
            raise self._contradiction(request, "parts points that are known to belong together")
        splits = (*state.splits, (len(self._requests), firsts))
        return state._replace(belief=self._learn(state, members, request), splits=splits)

    def _merged(self, state: State, members: np.ndarray, request: Request) -> State:
        if len(set(request.clusters)) == 1:
            raise ValueError(f"{request} is illegal: it needs two different clusters")
        members = self._implied(state.groups, whole_groups(state.groups, members))
        for place, firsts in state.splits:
            if members[firsts[0]] and members[firsts].all():
                earlier = f"transcript[{place}], {self._requests[place]}"
                raise self._contradiction(request, f"joins all the points of {earlier}")
        groups = np.where(members, members.argmax(), state.groups)
        return state._replace(belief=self._learn(state, members, request), groups=groups)

    def _replayed(self) -> list[State]:
        """The last few states, from the transcript."""
        replica: Learner = copy.copy(self)
        Learner.__init__(replica, self._start, budget=None)
        for request in self._requests:
            if request.proposal == replica.requests_used:
                replica.propose()
            replica._record(request.kind, *request.clusters)
        return replica._states


def require_in_class(learner: Learner, target: np.ndarray, names: np.ndarray) -> None:
    """Raise unless ``learner`` can reach ``target`` [m], whose labels index ``names``."""
    learner._require_in_class(target, names)  # noqa: SLF001, RUF100


def whole_groups(groups: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The mask of the points whose group has a point among ``members``."""
    is_touched = np.zeros(len(groups), bool)
    is_touched[groups[members]] = True
    return is_touched[groups]


def first_fit(supports: Iterable[Any], weigh: Callable[[Any], Any], least: float) -> list[int]:
    """Put each item into the first bucket whose support then still weighs at least ``least``.

    An item's support is the set of concepts that contain it, and a bucket's is the intersection
    of its items'. Supports only shrink, so the union of any two buckets weighs less than ``least``.

    >>> first_fit([0b0111, 0b1100, 0b0110], int.bit_count, least=2)
    [0, 1, 0]
    """
    buckets: list[Any] = []
    places = []
    for support in supports:
        for place, bucket in enumerate(buckets):
            if weigh(bucket & support) >= least:
                buckets[place] = bucket & support
                break
        else:
            place = len(buckets)
            buckets.append(support)
        places.append(place)
    return places
