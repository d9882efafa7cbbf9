"""What the hypotheses that fit a pool's labels say of points outside the pool."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from jaxlearn.core.checks import as_concrete, require_finite, require_shape


class Extension(Protocol):
    """``new`` is a user's argument, and ``examples`` are as for a `Space`."""

    def agreed_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        """For each new point, the label that all fitting hypotheses give, or −1."""

    def extended(self, labelling: np.ndarray, new: Any) -> np.ndarray:
        """The new points' labels under a hypothesis that gives the pool this ``labelling``."""


def as_points(name: str, value: Any, dim: int | None = None) -> np.ndarray:
    """A copy of shape [n, dim], finite and in float64. Points on a line may have shape [n]."""
    is_flat = dim == 1 and np.ndim(value) == 1
    points = as_concrete(name, value, *["points", "dim"][: 1 if is_flat else 2]).astype(float)
    require_finite(name, points)
    points = points.reshape(len(points), -1)
    require_shape(name, points, (len(points), dim or points.shape[1]), "with the pool's columns")
    return points


class StumpPool(NamedTuple):
    """The `Extension` of stumps."""

    pool: np.ndarray

    def agreed_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        points = as_points("X_new", new, self.pool.shape[1])
        may_be_0, may_be_1 = np.zeros((2, len(points)), bool)
        for feature, sign, low, high in self._gaps(*examples.T):
            may_be_0 |= sign * points[:, feature] < high
            may_be_1 |= sign * points[:, feature] > low
        return np.where(may_be_0 & may_be_1, -1, may_be_1)

    def extended(self, labelling: np.ndarray, new: Any) -> np.ndarray:
        """By the first stump that fits, with its threshold halfway between the two classes."""
        points = as_points("X_new", new, self.pool.shape[1])
        feature, sign, low, high = self._gaps(np.arange(len(labelling)), labelling)[0]
        return (sign * points[:, feature] > low / 2 + high / 2).astype(int)

    def _gaps(self, indices: np.ndarray, labels: np.ndarray) -> list[tuple[Any, ...]]:
        """Each feature and sign that separates the labels, with the largest 0 and the least 1."""
        gaps = []
        for sign in (1, -1):
            values = sign * self.pool[indices]
            low = values[labels == 0].max(axis=0, initial=-np.inf)
            high = values[labels == 1].min(axis=0, initial=np.inf)
            gaps += [(f, sign, low[f], high[f]) for f in np.flatnonzero(low < high)]
        return gaps
