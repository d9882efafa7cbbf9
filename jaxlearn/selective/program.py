"""The linear program on the rows that have been found so far, kept small between solves."""

from typing import Any

import numpy as np

from jaxlearn.selective.separation import BITS, round_down

_MOST_IDLE_SOLVES = 2
_TOLERANCE = 1e-7  # that of HiGHS


class RestrictedProgram:
    """Maximise Σγ over [0, 1]^size, such that γ sums to at most ``limit`` on every row."""

    def __init__(self, size: int, limit: float) -> None:
        self._size, self._limit, self._gamma = size, limit, np.ones(size)
        self._idle: dict[bytes, int] = {}  # for each row's indices, the solves since it was tight

    def add(self, row: np.ndarray) -> None:
        self._idle[np.flatnonzero(row).astype(np.int32).tobytes()] = 0

    def drop_slack_rows(self) -> None:
        self._idle = {row: idle for row, idle in self._idle.items() if idle <= _MOST_IDLE_SOLVES}

    def solve(self) -> np.ndarray:
        """An optimum, rounded so that it meets every row exactly."""
        matrix, first, cell_of, sizes = self._cells()
        is_constrained = matrix.sum(axis=0) > 0
        # Below a limit of 1 the optimum only scales, and HiGHS's tolerance would swamp it.
        rhs, scale = max(self._limit, 1), min(self._limit, 1)
        totals = _optimum(matrix, sizes * is_constrained, rhs, self._gamma[first] > 0)
        for row, is_slack in zip(self._idle, matrix @ totals < rhs - _TOLERANCE, strict=True):
            self._idle[row] = self._idle[row] + 1 if is_slack else 0
        shares = round_down((totals * scale / sizes + 2.0 ** -(BITS + 8)).clip(0, 1))
        while (load := (matrix @ (shares * sizes)).max()) > self._limit:
            shares = round_down(shares * np.nextafter(self._limit / load, 0))
        self._gamma = np.where(is_constrained, shares, 1)[cell_of]
        return self._gamma

    def _cells(self) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
        """Points that lie in the same rows form a cell, which is one variable: their total γ."""
        from scipy import sparse

        rows = [np.frombuffer(row, np.int32) for row in self._idle]
        names, count = np.zeros(self._size, int), 1
        for row in rows:
            old, new = np.unique_inverse(names[row])
            names[row], count = count + new, count + len(old)
        _, first, cell_of, sizes = np.unique_all(names)
        ends = np.cumsum([0, *map(len, rows)])
        entries = np.ones(ends[-1], bool), np.concatenate(rows), ends
        matrix = sparse.csr_array(entries, (len(rows), self._size)).tocsc()[:, first]
        return matrix.astype(float), first, cell_of, sizes


def _optimum(matrix: Any, upper: np.ndarray, rhs: float, is_used: np.ndarray) -> np.ndarray:
    """Solve by column generation, since most variables are 0 at the optimum."""
    from scipy import optimize

    rows, cells = matrix.shape
    is_used |= cells <= 2 * rows + 50 or not is_used.any()
    while True:
        used = np.flatnonzero(is_used)
        answer = optimize.linprog(
            -np.ones(len(used)),
            matrix[:, used],
            np.full(rows, rhs),
            bounds=np.c_[np.zeros(len(used)), upper[used]],
            options={"presolve": False},
        )
        if not answer.success:
            raise RuntimeError(f"HiGHS failed on a program of {rows:,} rows: {answer.message}")
        reduced_costs = np.where(
            is_used | (upper == 0), -np.inf, 1 + answer.ineqlin.marginals @ matrix
        )
        if reduced_costs.max() <= _TOLERANCE / 100:
            return np.bincount(used, answer.x, cells)
        is_used[np.argsort(-reduced_costs)[: 2 * rows + 50]] = True
