"""Simulated teachers.

A teacher takes a NumPy generator, a proposal and a different target, both numbered from 0. It
returns ``(c,)`` to split c, or ``(a, b)`` to merge a and b.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxlearn.clustering.boxes import bounding_boxes, dense_ranks
from jaxlearn.core.checks import require_shape

Clusters = tuple[int, ...]
Teacher = Callable[[np.random.Generator, np.ndarray, np.ndarray], Clusters]


class RandomTeacher:
    """A simulated teacher who picks uniformly among all valid splits and merges."""

    def __call__(
        self, rng: np.random.Generator, labels: np.ndarray, target: np.ndarray
    ) -> Clusters:
        containers = containing_clusters(labels, target)
        counts = np.bincount(containers + 1)
        requests = np.append(counts[0], counts[1:] * (counts[1:] - 1) // 2)
        container = rng.choice(len(requests), p=requests / requests.sum()) - 1
        chosen = rng.choice(
            np.flatnonzero(containers == container), 1 if container < 0 else 2, replace=False
        )
        return tuple(chosen.tolist())


class SmallestMergeTeacher:
    """A simulated teacher who makes the smallest valid merge, or else a random split.

    Args:
        points: Shape [m, d]. The smallest merge is the one whose bounding box has the least volume
            in ranks. With None, for a class with no geometry, it has the fewest points.
    """

    def __init__(self, points: Any) -> None:
        self._ranks = None if points is None else dense_ranks(points)

    def __call__(
        self, rng: np.random.Generator, labels: np.ndarray, target: np.ndarray
    ) -> Clusters:
        containers = containing_clusters(labels, target)
        return self._merge(rng, labels, containers) or _any_split(rng, containers)

    def _merge(
        self, rng: np.random.Generator, labels: np.ndarray, containers: np.ndarray
    ) -> Clusters:
        pure = rng.permutation(np.flatnonzero(containers >= 0))  # which breaks ties
        if self._ranks is None:
            return _fewest_points(pure, containers, np.bincount(labels))
        require_shape("the target", labels, self._ranks.shape[1:], "a label for each point")
        return _least_volume(pure, containers, *bounding_boxes(self._ranks, labels))


class SplitFirstTeacher(SmallestMergeTeacher):
    """A simulated teacher who makes a random split if one is valid, or else the smallest merge.

    Args:
        points: Shape [m, d], or None, as for `SmallestMergeTeacher`.
    """

    def __call__(
        self, rng: np.random.Generator, labels: np.ndarray, target: np.ndarray
    ) -> Clusters:
        containers = containing_clusters(labels, target)
        return _any_split(rng, containers) or self._merge(rng, labels, containers)


def containing_clusters(labels: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each proposed cluster, the target's cluster that holds all of it, or −1."""
    containers = np.empty(labels.max() + 1, int)
    containers[labels] = target
    containers[labels[containers[labels] != target]] = -1
    return containers


def _any_split(rng: np.random.Generator, containers: np.ndarray) -> Clusters:
    impure = np.flatnonzero(containers < 0)
    return (int(rng.choice(impure)),) if len(impure) else ()


def _fewest_points(pure: np.ndarray, containers: np.ndarray, sizes: np.ndarray) -> Clusters:
    pure = pure[np.lexsort((sizes[pure], containers[pure]))]
    pairs = np.column_stack([pure[:-1], pure[1:]])[containers[pure[:-1]] == containers[pure[1:]]]
    return tuple(pairs[sizes[pairs].sum(axis=1).argmin()].tolist()) if len(pairs) else ()


def _least_volume(
    pure: np.ndarray, containers: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> Clusters:
    """Pair each cluster with ever later ones along the first axis, until that gap is too wide."""
    pure = pure[np.lexsort((lows[0, pure], containers[pure]))]
    containers, lows, highs = containers[pure], lows.take(pure, axis=1), highs.take(pure, axis=1)
    sections = np.log(highs[1:] - lows[1:] + 1).sum(axis=0)
    least, best, a = np.inf, Clusters(), np.arange(len(pure))
    for offset in range(1, len(pure)):
        a = a[a + offset < len(pure)]
        a = a[containers[a] == containers[a + offset]]
        a = a[np.log(lows[0, a + offset] - lows[0, a] + 1) + sections[a] < least]
        if not len(a):
            break
        b = a + offset
        sides = np.maximum(highs[:, a], highs[:, b]) - np.minimum(lows[:, a], lows[:, b]) + 1
        volumes = np.log(sides).sum(axis=0)
        if volumes[smallest := volumes.argmin()] < least:
            least, best = volumes[smallest], (int(pure[a[smallest]]), int(pure[b[smallest]]))
    return best
