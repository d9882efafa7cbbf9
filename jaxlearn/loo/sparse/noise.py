"""The risk without the bias that noisy leverages give it, and its standard error."""

from collections.abc import Callable

import numpy as np

from jaxlearn.loo.sparse.leverages import BATCHES, Leverages

Risk = Callable[[np.ndarray], float]
"""From each row's qᵢ/(1 − hᵢ) to the mean left-out loss."""

# Three give a quadratic. None is above 1, where a rare large ratio could overflow a loss.
_SCALES = np.array([0.6, 0.8, 1.0])


def odds(found: Leverages) -> np.ndarray:
    """Each row's qᵢ/(1 − hᵢ), without bias."""
    ratio: np.ndarray = found.variance.sum(axis=0) / found.slack.sum(axis=0)
    return ratio / _moments(found.probes)[1] if found.probes else ratio


def risk_and_error(risk: Risk, found: Leverages) -> tuple[float, float]:
    """The standard error is the jackknife's, over the batches of probes."""
    if found.probes is None:
        return risk(odds(found)), 0.0
    variance, slack = found.variance.sum(axis=0), found.slack.sum(axis=0)
    fewer = found.probes - found.probes // BATCHES
    without_each = [
        _extrapolated(risk, (variance - own_variance) / (slack - own_slack), fewer)
        for own_variance, own_slack in zip(found.variance, found.slack, strict=True)
    ]
    error = float(np.sqrt((BATCHES - 1) * np.var(without_each)))
    return _extrapolated(risk, variance / slack, found.probes), error


def _extrapolated(risk: Risk, ratios: np.ndarray, probes: int) -> float:
    """A sum of the risks at multiples of ``ratios``, which is unbiased if the loss is quadratic.

    Its weights c solve Σₖ cₖ·E(sₖF)ᵖ = 1 for p = 0, 1 and 2, where F has the F(m, m) distribution.
    """
    moments = _moments(probes)
    scales = _SCALES / moments[1]
    weights = np.linalg.solve(np.vander(scales, increasing=True).T, 1 / moments)
    return float(weights @ [risk(scale * ratios) for scale in scales])


def _moments(probes: int) -> np.ndarray:
    """E Fᵖ for p = 0, 1 and 2."""
    below = np.arange(len(_SCALES) - 1)
    return np.cumprod([1, *((probes + 2 * below) / (probes - 2 * below - 2))])
