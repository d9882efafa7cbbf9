"""The separation oracle of the host solvers: the most violated constraint for a given γ."""

import numpy as np

from jaxlearn.core.budget import BudgetExceeded
from jaxlearn.hypotheses.erm.oracle import PoolOracle

DEFAULT_CALLS = 20_000
BITS = 32


def round_down(gamma: np.ndarray) -> np.ndarray:
    """``gamma`` rounded down to multiples of 2⁻³², whose sums are exact in float64 in any order."""
    return np.floor(gamma * 2.0**BITS) * 2.0**-BITS


class SeparationOracle:
    """Finds violated constraints, and counts the oracle's calls against a budget.

    A constraint is a·γ ≤ ``limit``, where the mask a marks a hypothesis's disagreement with the
    reference and ``limit`` is εm. ``load`` is a·γ for the last one found.
    """

    def __init__(self, oracle: PoolOracle, labels: np.ndarray, epsilon: float, budget: int) -> None:
        self._oracle, self._labels, self._budget = oracle, labels, budget
        self.size, self.limit = len(labels), epsilon * len(labels)
        if self.limit / self.size > epsilon:  # εm was rounded up
            self.limit = float(np.nextafter(self.limit, 0))
        self.calls, self.load = 0, 0.0
        self._seen: list[np.ndarray] = []

    def violated_row(self, gamma: np.ndarray) -> np.ndarray | None:
        """Where the worst member differs from the reference, or None if ``gamma`` is feasible."""
        if self.calls == self._budget:
            raise BudgetExceeded(
                f"the budget of {self._budget:,} oracle calls was spent before the solver had "
                "finished; raise budget=. The default method usually needs the fewest calls"
            )
        self.calls += 1
        row = self._oracle.farthest(self._labels, gamma) != self._labels
        if not self._oracle.is_exact and gamma[row].sum() <= self.limit:
            # Such an oracle may fail to find again a member that it has found before.
            row = max([row, *self._seen], key=lambda row: gamma[row].sum())
        elif not self._oracle.is_exact:
            self._seen.append(row)
        self.load = float(gamma[row].sum())
        return row if self.load > self.limit else None
