"""Smallest teaching sets and the teaching dimension (Goldman and Kearns 1995)."""

import functools
import time
from typing import Any

import numpy as np

from jaxlearn.core.budget import BudgetExceeded
from jaxlearn.core.checks import as_concrete, require
from jaxlearn.hypotheses.finite import FiniteClass, distinct_rows, require_class
from jaxlearn.teaching.arguments import as_target
from jaxlearn.teaching.bitsets import CHUNK_WORDS, greedy_orders, pack
from jaxlearn.teaching.covers import smallest_cover

DEFAULT_SECONDS = 60.0


class TimeLimit:
    """The time that one call may take, however many sets it solves for."""

    def __init__(self, seconds: Any) -> None:
        require("seconds", as_concrete("seconds", seconds), lambda s: s > 0, "exceed 0")
        self.seconds = float(seconds)
        self.deadline = time.monotonic() + self.seconds

    def refusal(self, quantity: str, lower: int, upper: int) -> BudgetExceeded:
        return BudgetExceeded(
            f"the solver's {self.seconds:g} seconds ran out; {quantity} is from {lower:,} to "
            f"{upper:,}. Raise seconds= to go on, or settle for greedy_set",
            lower,
            upper,
        )

    def cover(self, differs: np.ndarray) -> np.ndarray:
        """A smallest set of points that meets each non-empty row of ``differs``."""
        points, lower = smallest_cover(differs, self.deadline)
        if len(points) > lower:
            raise self.refusal("the size of a smallest teaching set", lower, len(points))
        return points


def teaching_set(cls: FiniteClass, target: int, *, seconds: float = DEFAULT_SECONDS) -> np.ndarray:
    """Find a smallest teaching set (Goldman and Kearns 1995).

    Every hypothesis other than the target differs from it on some point of the set. Repeated rows
    count once, and there may be any number of labels.

    Greedy sets, forced points and a short search settle most targets. The rest go to HiGHS, or to a
    full search if the linear relaxation is too weak. Time is checked between steps, so a table with
    thousands of both rows and columns can overrun ``seconds`` by one greedy set.

    Args:
        cls: The finite class.
        target: The row to teach.
        seconds: The time for the solver.

    Returns:
        Shape [t]: the columns of the set, in increasing order.

    Raises:
        jaxlearn.BudgetExceeded: If time runs out. It holds the bounds that were proved.

    >>> thresholds = FiniteClass(np.tri(9, 8, -1))
    >>> teaching_set(thresholds, target=3).tolist()
    [2, 3]
    """
    row = as_target(cls, target)
    return TimeLimit(seconds).cover(cls.labels != cls.labels[row][None])


def dimension(cls: FiniteClass, *, seconds: float = DEFAULT_SECONDS) -> int:
    """Compute the teaching dimension (Goldman and Kearns 1995).

    Smallest teaching sets have up to 2 points for thresholds, 4 for non-empty intervals and 2 + 2d
    for boxes in d dimensions. They have 1 for n singletons, up to n if the empty set is added, and
    n for all subsets of n points. A monomial of r of n variables needs min(r + 1, n) among the
    monotone monomials, and min(r + 2, n + 1) among all.

    Args:
        cls: The finite class.
        seconds: The total time for the solver.

    Returns:
        The size of the largest `teaching_set` of any row.

    Raises:
        jaxlearn.BudgetExceeded: If time runs out. It holds the bounds that were proved.

    >>> dimension(FiniteClass(np.eye(5))), dimension(FiniteClass(np.eye(6, 5)))
    (1, 5)
    """
    require_class(cls)
    time_limit = TimeLimit(seconds)
    table = cls.labels[distinct_rows(cls.labels)]
    table = table[:, distinct_rows(table.T)]
    uppers, lower = _greedy_sizes(table, time_limit.deadline), min(1, len(table) - 1)
    while uppers[row := uppers.argmax()] > lower:
        cover = smallest_cover(table != table[row][None], time_limit.deadline, enough=lower)
        uppers[row], lower = min(uppers[row], len(cover.points)), max(lower, cover.lower)
        is_late = uppers[row] > lower or time.monotonic() > time_limit.deadline
        if is_late and uppers.max() > lower:
            raise time_limit.refusal("the teaching dimension", lower, int(uppers.max()))
    return lower


def _greedy_sizes(table: np.ndarray, deadline: float) -> np.ndarray:
    """An upper bound for each row: the greedy set's size, or a trivial one past the deadline."""
    uppers = np.full(len(table), min(len(table) - 1, table.shape[1]))
    # Labels differ where one of their bits does, so the table is packed once for all targets.
    bits = [(table >> bit & 1).astype(bool) for bit in range(max(1, int(table.max()).bit_length()))]
    planes = [np.stack([pack(bit), pack(~bit)]) for bit in bits]

    def differing(rows: np.ndarray, points: np.ndarray, words: slice) -> np.ndarray:
        sides = (bit[rows, points].astype(int) for bit in bits)
        sets = (plane[side, points, words] for plane, side in zip(planes, sides, strict=True))
        return functools.reduce(np.bitwise_or, sets)

    firsts = _first_points(table)  # the words that these empty are never read
    all_rivals, columns = pack(np.ones((len(table), 1), bool)), np.arange(table.shape[1])
    block = max(1, CHUNK_WORDS // planes[0][0].size)
    for start in range(0, len(table), block):
        if time.monotonic() > deadline:
            break
        rows = np.arange(start, min(start + block, len(table)))
        alive = all_rivals & ~differing(rows, firsts[rows], slice(None))
        live = np.flatnonzero(alive.any(axis=0))
        words = slice(live[0], live[-1] + 1)
        sets = differing(rows[:, None], columns, words) & alive[:, None, words]
        uppers[rows] = np.minimum(uppers[rows], 1 + (greedy_orders(sets) >= 0).sum(axis=1))
    return uppers


def _first_points(table: np.ndarray) -> np.ndarray:
    """Each row's first greedy point, which is where the fewest rows share its label."""
    firsts, fewest = np.zeros(len(table), int), np.full(len(table), len(table))
    for point, column in enumerate(table.T):
        sharing = np.bincount(column)[column]
        firsts[sharing < fewest] = point
        fewest = np.minimum(fewest, sharing)
    return firsts
