"""Axis-aligned boxes on a set of points. Only the order along each axis matters."""

from itertools import combinations, repeat
from typing import Any

import numpy as np

from jaxlearn.clustering.bitsets import as_integers, as_table, packed
from jaxlearn.clustering.labels import MOST_POINTS, largest_first
from jaxlearn.core.budget import DEFAULT_STEPS, Budget, BudgetExceeded
from jaxlearn.core.checks import as_array, require_finite
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import MOST_ENTRIES, FiniteClass

MOST_AXES = 1000
_MOST_CUTS = 10_000
_STEPS_A_SET = 10


def as_points(points: Any) -> np.ndarray:
    """Shape [m, d], in their own dtype, which keeps close values apart. [m] means one axis."""
    array = np.asarray(as_array("points", points, "..."))
    array = as_array("points", array[:, None] if array.ndim == 1 else array, "points", "dim")
    as_size("the number of points", len(array), most=MOST_POINTS)
    as_size("the number of axes", array.shape[1], most=MOST_AXES)
    as_size("the number of coordinates", array.size, most=MOST_ENTRIES)
    require_finite("points", array)
    return array


def dense_ranks(points: Any) -> np.ndarray:
    """Shape [d, m]: how many distinct values lie below each coordinate."""
    columns = as_points(points).T
    return np.array([np.unique(column, return_inverse=True)[1] for column in columns], np.int32)


def first_copies(ranks: np.ndarray) -> np.ndarray:
    """For each point, the first point that equals it."""
    copies = np.zeros(ranks.shape[1], np.int64)
    for axis in ranks:
        pairs = copies * len(axis) + axis
        _, firsts, kinds = np.unique(pairs, return_index=True, return_inverse=True)
        copies = firsts[kinds]
        if len(firsts) == len(axis):
            break
    return copies


def bounding_box(ranks: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Shape [2, d]: the least and the greatest ranks of the points in a mask."""
    chosen = ranks.compress(members, axis=1)
    return np.stack([chosen.min(axis=1), chosen.max(axis=1)])


def bounding_boxes(ranks: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shapes [d, largest label + 1]: each cluster's least and greatest ranks, or coordinates."""
    lows = np.zeros((len(ranks), labels.max() + 1), ranks.dtype)
    lows[:, labels] = ranks
    highs = lows.copy()
    for low, high, axis in zip(lows, highs, ranks, strict=True):
        np.minimum.at(low, labels, axis)
        np.maximum.at(high, labels, axis)
    return lows, highs


def inside(ranks: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The mask of the points in a box."""
    return ((ranks >= box[0][:, None]) & (ranks <= box[1][:, None])).all(axis=0)


def contains(outer: np.ndarray, inner: np.ndarray) -> np.ndarray | np.bool_:
    """Whether one box holds another, for stacks [..., 2, d] that broadcast."""
    return ((outer[..., 0, :] <= inner[..., 0, :]) & (inner[..., 1, :] <= outer[..., 1, :])).all(-1)


def list_boxes(points: Any, *, max_steps: int | float = DEFAULT_STEPS) -> FiniteClass:
    """Enumerate the sets of points that axis-aligned boxes contain, as a class for `Halving`.

    Args:
        points: Shape [m, d].
        max_steps: The cap on work. The default allows about 80 points in the plane, or 40 in three
            dimensions.

    Returns:
        A `FiniteClass` with a row of 0s and 1s for each non-empty set.

    Raises:
        BudgetExceeded: If it would take over ``max_steps``.

    >>> len(list_boxes([[i, i] for i in range(8)]))
    36
    """
    ranks, steps = dense_ranks(points), Budget(max_steps)
    size = ranks.shape[1]
    sets = {2**size - 1}
    try:
        for axis in ranks:
            values = int(axis.max()) + 1
            ends = map(min, map(int.bit_count, sets), repeat(values))
            steps.spend(sum(n * (n + 1) // 2 + values for n in ends) * (_STEPS_A_SET + size // 8))
            below = as_integers(packed(axis < np.arange(values + 1)[:, None]))
            # A slab of a set is the difference of two of its lower parts.
            parts = ({members & lower for lower in below} for members in sets)
            sets = {a ^ b for lower_parts in parts for a, b in combinations(lower_parts, 2)}
        steps.spend(len(sets) * size)
    except BudgetExceeded:
        job = f"listing the boxes on {size:,} points"
        raise steps.refusal(job, "their number", len(sets), None) from None
    return FiniteClass(as_table(sorted(sets), size))


def random_target(points: Any, k: int, *, seed: int = 0) -> np.ndarray:
    """Draw a clustering into ``k`` boxes, by repeatedly cutting a box in two.

    Each cut picks a cluster with probability proportional to its number of distinct points minus
    one, then an axis on which it varies, and then a gap on that axis.

    Args:
        points: Shape [m, d].
        k: The number of clusters.
        seed: The seed of the cuts.

    Returns:
        Shape [m]: each point's cluster number, from 0 for the largest cluster.

    >>> np.unique(random_target(np.arange(10), k=3)).tolist()
    [0, 1, 2]
    """
    ranks = dense_ranks(points)
    firsts, copies = np.unique(first_copies(ranks), return_inverse=True)
    distinct = ranks.T[firsts]
    if (k := as_size("k", k, most=_MOST_CUTS)) > len(distinct):
        raise ValueError(f"k is {k}, but there are only {len(distinct)} distinct points")
    rng = np.random.default_rng([as_size("seed", seed, least=0, most=None), 2])
    labels = np.zeros(len(distinct), int)
    for new in range(1, k):
        room = np.bincount(labels) - 1
        members = labels == rng.choice(new, p=room / room.sum())
        column = distinct[:, rng.choice(np.flatnonzero(np.ptp(distinct[members], axis=0)))]
        labels[members & (column >= rng.choice(np.unique(column[members])[1:]))] = new
    return largest_first(labels[copies])
