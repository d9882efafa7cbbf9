"""Set cover on the host, with the rivals that each point eliminates packed into words."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

CHUNK_WORDS = 1 << 16  # fits a core's cache


def pack(differs: np.ndarray) -> np.ndarray:
    """A mask [rivals, points] as sets [points, words]. Rival i is bit i."""
    octets = np.packbits(differs.T, axis=1, bitorder="little")
    return np.ascontiguousarray(np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)])).view("<u8")


def sizes(sets: np.ndarray) -> np.ndarray:
    """How many rivals each set holds."""
    return np.bitwise_count(sets).sum(axis=-1, dtype=np.int32)


def greedy_orders(sets: np.ndarray) -> np.ndarray:
    """The greedy points for each target of ``sets`` [targets, points, words], and then −1."""
    alive, targets = np.bitwise_or.reduce(sets, axis=1), np.arange(len(sets))
    steps = []
    while (is_open := alive.any(axis=1)).any():
        points = sizes(sets & alive[:, None]).argmax(axis=1)
        alive &= ~sets[targets, points]
        steps.append(np.where(is_open, points, -1))
    return np.array(steps, int).reshape(-1, len(sets)).T


def greedy_order(differs: np.ndarray) -> np.ndarray:
    """The greedy points for a mask [rivals, points]."""
    return greedy_orders(pack(differs)[None])[0]


def disjoint_rivals(differs: np.ndarray, sets: np.ndarray) -> int:
    """A lower bound: a number of rivals of which no point eliminates two."""
    alive, count = np.bitwise_or.reduce(sets), 0
    while alive.any():
        alive &= ~np.bitwise_or.reduce(sets[differs[_first(alive[None])[0]]])
        count += 1
    return count


class _Branches(NamedTuple):
    """Partial covers of one size, most promising first."""

    chosen: np.ndarray
    alive: np.ndarray
    allowed: np.ndarray


def search(
    differs: np.ndarray, sets: np.ndarray, size: int, words: float, deadline: float
) -> tuple[np.ndarray | None, bool]:
    """A cover of at most ``size`` points or None, and whether None proves that there is none.

    Some point must eliminate the first rival left, so it branches on those, depth first and a
    chunk at a time. It gives up after ``words`` of work.
    """
    most_gain = int(sizes(sets).max())
    cost = sets.shape[1] + len(sets) // 8 + size  # of one branch
    all_rivals = np.bitwise_or.reduce(sets)[None]
    stack = [iter([_Branches(np.zeros((1, 0), int), all_rivals, np.ones((1, len(sets)), bool))])]
    while stack:
        if (branches := next(stack[-1], None)) is None:
            stack.pop()
            continue
        if words < 0 or time.monotonic() > deadline:
            return None, False
        chosen, alive, allowed = branches
        options = differs[_first(alive)] & allowed
        parent, point = np.nonzero(options)
        words -= len(parent) * cost
        alive = alive[parent] & ~sets[point]
        left = sizes(alive)
        if len(done := np.flatnonzero(left == 0)):
            return np.r_[chosen[parent[done[0]]], point[done[0]]], True
        kept = np.flatnonzero(left <= (size - chosen.shape[1] - 1) * most_gain)
        kept = kept[np.argsort(left[kept], kind="stable")]
        chunk = max(1, CHUNK_WORDS * len(options) // (cost * max(1, len(left))))
        stack.append(_children(branches, options, parent[kept], point[kept], alive[kept], chunk))
    return None, True


def _children(
    branches: _Branches,
    options: np.ndarray,
    parents: np.ndarray,
    points: np.ndarray,
    alive: np.ndarray,
    chunk: int,
) -> Iterator[_Branches]:
    """Each parent with one more point. Lazy, since all their masks would take points² bytes."""
    for start in range(0, len(parents), chunk):
        part = slice(start, start + chunk)
        parent, point = parents[part], points[part]
        # Covers with an earlier option belong to that option's branch.
        is_earlier = options[parent] & (np.arange(options.shape[1])[None] <= point[:, None])
        chosen = np.column_stack([branches.chosen[parent], point])
        yield _Branches(chosen, alive[part], branches.allowed[parent] & ~is_earlier)


def _first(alive: np.ndarray) -> np.ndarray:
    """The lowest rival in each set."""
    place = (alive != 0).argmax(axis=1)
    word = alive[np.arange(len(alive)), place]
    return 64 * place + np.bitwise_count(~word & (word - np.uint64(1)))
