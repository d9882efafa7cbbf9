"""The hypotheses that fit the labels best, for learners that allow for noise."""

import numpy as np

from jaxlearn.hypotheses.consistent import Listed


class FewestMistakes(Listed):
    """The rows of ``listed``, among those ``kept``, that get the fewest examples wrong."""

    def __init__(self, listed: Listed, kept: np.ndarray | None = None) -> None:
        self.table = np.asfortranarray(listed.table)  # since mistakes are counted by the column
        self.points, self.classes, self.extension = listed.points, listed.classes, listed.extension
        self._kept = np.arange(len(self.table)) if kept is None else kept

    def has_one_exact_fit(self, examples: np.ndarray) -> bool:
        """Whether just one row makes no mistake."""
        return bool((self._mistakes(examples) == 0).sum() == 1)

    def _mistakes(self, examples: np.ndarray) -> np.ndarray:
        return (self.table.T[examples[:, 0]] != examples[:, 1:]).sum(axis=0)[self._kept]

    def _fits(self, examples: np.ndarray) -> np.ndarray:
        mistakes, fits = self._mistakes(examples), np.zeros(len(self.table), bool)
        fits[self._kept] = mistakes == mistakes.min()
        return fits
