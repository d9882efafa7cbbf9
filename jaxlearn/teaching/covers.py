"""The smallest set of points that eliminates every rival: bounds first, and then a solver."""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from jaxlearn.hypotheses.finite import distinct_rows
from jaxlearn.teaching.bitsets import disjoint_rivals, greedy_orders, pack, search

QUICK_WORDS = 1 << 24  # about what it costs to start the solver
WIDEST_GAP = 2  # HiGHS is slow if a cover is more than this many times its linear relaxation

_ENTRIES_A_BATCH = 200_000
_TOLERANCE = 1e-5  # more than the solver's
_OPTIMAL, _OUT_OF_TIME = 0, 1


class Cover(NamedTuple):
    """The best set that was found, and a size that none is below."""

    points: np.ndarray
    lower: int


def smallest_cover(differs: np.ndarray, deadline: float, enough: int = 0) -> Cover:
    """For a mask [rivals, points]. It stops at the deadline, or at a set of ``enough`` points."""
    distances = differs.sum(axis=1)
    forced = np.flatnonzero(differs[distances == 1].any(axis=0))
    rivals = np.flatnonzero((distances > 0) & ~differs[:, forced].any(axis=1))
    if not len(rivals):
        return Cover(forced, len(forced))
    # Branch first on the rivals with the fewest choices, and on points that eliminate the most.
    rest = differs[rivals[np.argsort(distances[rivals], kind="stable")]]
    columns = np.array(distinct_rows(pack(rest)))
    columns = columns[np.argsort(-rest.sum(axis=0)[columns], kind="stable")]
    points, lower = _solve(rest[:, columns], deadline, enough - len(forced))
    return Cover(np.sort(np.r_[forced, columns[points]]), len(forced) + lower)


def _solve(differs: np.ndarray, deadline: float, enough: int) -> Cover:
    sets = pack(differs)

    def is_settled(cover: Cover) -> bool:
        return len(cover.points) <= max(cover.lower, enough) or time.monotonic() > deadline

    def searched(cover: Cover, words: float) -> Cover:
        while not is_settled(cover):
            smaller, is_sure = search(differs, sets, len(cover.points) - 1, words, deadline)
            if smaller is None:
                return cover._replace(lower=len(cover.points)) if is_sure else cover
            cover = cover._replace(points=smaller)
        return cover

    greedy = Cover(greedy_orders(sets[None])[0], disjoint_rivals(differs, sets))
    if is_settled(cover := searched(greedy, QUICK_WORDS)):
        return cover
    rows = _batch(differs, np.arange(len(differs)))
    relaxed = _program(differs[rows], deadline, is_whole=False).fun or 0
    cover = cover._replace(lower=max(cover.lower, _rounded_up(relaxed)))
    if len(cover.points) > WIDEST_GAP * relaxed:
        return searched(cover, math.inf)
    while not is_settled(cover):
        answer = _program(differs[rows], deadline, is_whole=True)
        cover = cover._replace(lower=max(cover.lower, _rounded_up(answer.mip_dual_bound or 0)))
        if answer.x is None:
            break
        points = np.flatnonzero(answer.x > 0.5)
        if not len(missed := np.flatnonzero(~differs[:, points].any(axis=1))):
            return cover._replace(points=min(cover.points, points, key=len))
        rows = np.r_[rows, _batch(differs, missed)]
    return cover


def _batch(differs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The first of ``rows``. The solver sees the others only if its answer misses them."""
    return rows[: 1 + np.searchsorted(differs[rows].sum(axis=1).cumsum(), _ENTRIES_A_BATCH)]


def _rounded_up(bound: float) -> int:
    return math.ceil(max(bound, 0) - _TOLERANCE)


def _program(differs: np.ndarray, deadline: float, is_whole: bool) -> Any:
    from scipy import optimize, sparse

    answer = optimize.milp(
        np.ones(differs.shape[1]),
        constraints=optimize.LinearConstraint(sparse.csr_array(differs).astype(float), lb=1),
        integrality=int(is_whole),
        bounds=optimize.Bounds(0, 1),
        options={"time_limit": max(deadline - time.monotonic(), 0.01), "mip_rel_gap": 0},
    )
    if answer.status not in (_OPTIMAL, _OUT_OF_TIME):
        raise RuntimeError(f"HiGHS failed on a set cover: {answer.message}")
    return answer
