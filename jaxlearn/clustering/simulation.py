"""A simulated teacher's loop around a learner."""

from typing import Any, NamedTuple

import numpy as np

from jaxlearn.clustering.base import Learner, require_in_class
from jaxlearn.clustering.labels import as_clusters, pair_error
from jaxlearn.clustering.protocol import Reason
from jaxlearn.clustering.teachers import RandomTeacher, Teacher, containing_clusters
from jaxlearn.core.sizes import as_size


class Simulation(NamedTuple):
    """What `simulate` saw. The learner keeps the transcript."""

    labels: np.ndarray
    """The last proposal: the target, or the best so far if the budget ran out."""
    requests_used: int
    reason: Reason
    errors: np.ndarray
    """For each proposal, the share of the pairs of points that it wrongly joins or parts."""


def simulate(
    learner: Learner, target: Any, teacher: Teacher | None = None, *, seed: int = 0
) -> Simulation:
    """Run a learner against a simulated teacher, until it reaches the target or its budget.

    Args:
        learner: Any `Learner`. It is changed in place, and keeps the transcript.
        target: Shape [m]: a number or a string for each point. It must be in the learner's class.
        teacher: By default a `RandomTeacher`. Your own ``teacher(rng, proposal, target)`` gets two
            different clusterings [m], numbered from 0, and returns ``(c,)`` to split c or ``(a,
            b)`` to merge. Each request is checked to be valid.
        seed: The teacher's seed.

    Returns:
        A `Simulation`: the last ``labels`` [m], the ``requests_used``, the ``reason`` for stopping,
            and the pairwise ``errors`` of each proposal.

    >>> from jaxlearn.clustering import Singletons
    >>> simulate(Singletons(np.arange(5)), list("aabba")).requests_used
    3
    """
    if not isinstance(learner, Learner):
        raise TypeError(f"learner must be a clustering.Learner; got {type(learner).__name__}")
    teacher = RandomTeacher() if teacher is None else teacher
    if not callable(teacher) or isinstance(teacher, type):
        raise TypeError(f"teacher must be a function or, say, RandomTeacher(); got {teacher!r}")
    rng = np.random.default_rng([as_size("seed", seed, least=0, most=None), 1])
    names, target = as_clusters("target", target, learner.points)
    require_in_class(learner, target, names)
    errors = [pair_error(labels := learner.propose(), target)]
    while errors[-1] and learner.reason is None:
        containers = containing_clusters(labels, target)
        clusters = _legal(teacher(rng, labels, target.copy()), containers)
        if len(clusters) == 1:
            learner.split(*clusters)
        else:
            learner.merge(*clusters)
        errors.append(pair_error(labels := learner.propose(), target))
    if learner.reason is not Reason.ACCEPTED and not errors[-1]:
        learner.accept()
    elif learner.reason is Reason.ACCEPTED and errors[-1]:
        raise ValueError("this learner has accepted another clustering; start a new one")
    reason = Reason.BUDGET if errors[-1] else Reason.ACCEPTED
    return Simulation(labels, learner.requests_used, reason, np.array(errors))


def _legal(request: Any, containers: np.ndarray) -> list[int]:
    if np.shape(request) not in ((1,), (2,)):
        raise TypeError(f"a teacher must return (c,) to split or (a, b) to merge; got {request!r}")
    clusters = [
        as_size("a teacher's cluster", c, least=0, most=len(containers) - 1) for c in request
    ]
    first, last = containers[clusters[0]], containers[clusters[-1]]
    if len(clusters) == 1 and first >= 0:
        raise ValueError(f"the teacher's split({clusters[0]}) is illegal: that cluster is pure")
    if len(clusters) == 2 and not 0 <= first == last:
        raise ValueError(f"the teacher's merge{tuple(clusters)} is illegal: the union is not pure")
    return clusters
