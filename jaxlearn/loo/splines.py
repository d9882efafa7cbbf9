"""Smooth terms: B-splines with a penalty on second differences (Eilers and Marx 1996)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxlearn.core.checks import as_concrete, require_finite
from jaxlearn.core.sizes import as_size

_DEGREE = 3
_MOST_SPLINES = 1000


class Spline(NamedTuple):
    """The features and the penalty for a smooth curve f(x) = `basis`(x)·β, in NumPy.

    The curve is a sum of cubic B-splines on evenly spaced knots, and βᵀ·`penalty`·β is the sum of
    the squared second differences of their weights. It has the mean 0 over the x that built it, so
    it can stand beside an intercept and other curves. The first feature is a straight line, which
    is not penalised. Beyond the range of that x, the curve goes on straight.

    >>> from jaxlearn import loo
    >>> x = np.linspace(0, 6, 50)
    >>> spline = loo.Spline.of(x, size=10)
    >>> fit = loo.fit(spline.basis(x), np.sin(x), loo.Gaussian(), 1e-3, penalty=spline.penalty)
    >>> round(float((spline.basis([np.pi / 2]) @ fit.coef + fit.intercept)[0]), 1)
    1.0

    See Eilers and Marx (1996), *Flexible smoothing with B-splines and penalties*.
    """

    knots: np.ndarray
    """Shape [size + 4]."""
    transform: np.ndarray
    """Shape [size, size − 1]: the B-splines' weights are transform·β."""

    @classmethod
    def of(cls, x: ArrayLike, size: int = 20) -> "Spline":
        """The term for the values ``x``, of the shape [n], from ``size`` B-splines."""
        x, size = _checked(x), as_size("size", size, least=_DEGREE + 1, most=_MOST_SPLINES)
        if (count := len(np.unique(x))) < 3:
            raise ValueError(f"a curve needs at least 3 different values of x; got {count}")
        knots = x.min() + np.ptp(x) * np.arange(-_DEGREE, size + 1) / (size - _DEGREE)
        splines = cls(knots, np.eye(size)).basis(x)
        # The penalty sees neither a constant nor a line, so both can be taken out of each feature.
        lines = np.vander(np.linspace(-1, 1, size), 2, increasing=True)
        line = lines[:, 1] - (splines @ lines[:, 1]).mean()
        bends = np.linalg.pinv(np.diff(np.eye(size), 2, axis=0))
        bends -= lines @ np.linalg.lstsq(splines @ lines, splines @ bends)[0]
        return cls(knots, np.column_stack([line, bends]))

    @property
    def penalty(self) -> np.ndarray:
        """Shape [size − 1, size − 1]. It is diagonal: a 0 for the line, and then ones."""
        return np.diag(np.minimum(np.arange(self.transform.shape[1]), 1.0))

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest x that built it."""
        return float(self.knots[_DEGREE]), float(self.knots[-_DEGREE - 1])

    def basis(self, x: ArrayLike) -> np.ndarray:
        """Shape [m, size − 1]: the features at the values ``x``, of the shape [m]."""
        from scipy.interpolate import BSpline

        x, curves = _checked(x), BSpline(self.knots, self.transform, _DEGREE)
        inside = x.clip(*self.range)
        return np.asarray(curves(inside) + (x - inside)[:, None] * curves(inside, nu=1))


def _checked(x: ArrayLike) -> np.ndarray:
    values = as_concrete("x", x, "rows").astype(float)
    require_finite("x", values)
    return values
