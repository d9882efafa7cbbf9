"""The learner that repairs a given clustering, and changes only the clusters that are named."""

from typing import Any

import numpy as np

from jaxlearn.clustering.base import Learner, State
from jaxlearn.clustering.boxes import as_points
from jaxlearn.clustering.labels import as_clusters
from jaxlearn.clustering.linkage import average_linkage
from jaxlearn.clustering.protocol import Request


class LocalEdits(Learner):
    """Starts from any clustering, and edits only the clusters that a request names.

    A split cuts its cluster in two where the average-linkage tree of all the points first divides
    it, and a merge unites its two clusters. These are the edits of Awasthi, Balcan and Voevodski
    (2017), "Local algorithms for interactive clustering", for a teacher who merges only clusters
    whose union is pure. From j clusters it reaches any target of k within 2m − j − k requests.

    The paper also allows merging clusters that are only mostly alike, which is not offered here.
    Its guarantees assume *stability*: any part of a target cluster is on average closer to the rest
    of that cluster than to any part of another. If the starting clusters cut the target into p
    pieces, there are then p − j splits and p − k merges. Real data are seldom stable: from k-means,
    that count would be 4 for iris and 82 for digits.

    The bound for any data is derived here. A merged cluster is pure and is never split, so there
    are at most m − j splits and then at most m − k merges. The order of the requests does not
    change their number. Clusters that a request does not name may still be renumbered. Building the
    tree takes 8m² bytes.

    Args:
        points: Shape [m, d], with m up to 10,000. Distances are Euclidean, so scale the columns.
        labels: Shape [m]: the starting clustering, as a number or a string for each point.
        budget: The most requests to take.

    >>> learner = LocalEdits([0.0, 0.1, 5.0, 5.1, 9.0], labels=[0, 0, 0, 1, 2])
    >>> learner.propose().tolist()
    [0, 0, 0, 1, 2]
    >>> learner.split(0)
    >>> learner.propose().tolist()
    [0, 0, 1, 2, 3]
    >>> learner.merge(1, 2)
    >>> learner.propose().tolist()
    [0, 0, 1, 1, 2]
    """

    def __init__(self, points: Any, labels: Any, *, budget: int | None = None) -> None:
        points = as_points(points)
        _, clusters = as_clusters("labels", labels, len(points))
        super().__init__(State(np.arange(len(points)), belief=clusters), budget)
        self._tree = average_linkage(points)

    def _cluster(self, state: State) -> np.ndarray:
        return state.belief

    def _learn(self, state: State, members: np.ndarray, request: Request) -> np.ndarray:
        clusters = state.belief
        if request.kind == "merge":
            return np.where(members, clusters[members.argmax()], clusters)
        if np.ptp(clusters[members]):  # An earlier request on this proposal has split it already.
            return clusters
        return np.where(self._tree.far_side(members), clusters.max() + 1, clusters)
