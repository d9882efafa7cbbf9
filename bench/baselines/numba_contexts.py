"""LinUCB in Numba, with a thread for each core and Sherman-Morrison updates."""

import numpy as np
from numba import njit, prange


def linucb(seeds: int, horizon: int, theta: np.ndarray, noise: float, alpha: float) -> np.ndarray:
    """Each seed's regret."""
    return _linucb(seeds, horizon, theta, *np.array([noise, alpha], theta.dtype))


@njit(parallel=True, fastmath=True, error_model="numpy")
def _linucb(seeds: int, horizon: int, theta: np.ndarray, noise: float, alpha: float) -> np.ndarray:
    regrets = np.zeros(seeds)
    for seed in prange(seeds):
        np.random.seed(seed)  # noqa: NPY002
        regrets[seed] = _one_seed(horizon, theta, noise, alpha)
    return regrets


@njit(fastmath=True, error_model="numpy")
def _one_seed(horizon: int, theta: np.ndarray, noise: float, alpha: float) -> float:
    """All arms' inverses lie side by side, so that the main loop is long enough to vectorise."""
    (arms, size), zero, regret = theta.shape, theta.dtype.type(0), 0.0
    inverses, fits = np.zeros((size, arms * size), theta.dtype), np.zeros_like(theta)
    x, gains = np.empty(size, theta.dtype), np.empty(arms * size, theta.dtype)
    for place in range(arms * size):
        inverses[place % size, place] = 1
    for _ in range(horizon):
        length = zero
        for i in range(size):
            x[i] = np.random.standard_normal()  # noqa: NPY002
            length += x[i] * x[i]
        gains[:] = 0
        for i in range(size):
            x[i] /= np.sqrt(length)
            for place in range(arms * size):
                gains[place] += inverses[i, place] * x[i]
        arm, lowest, least, chosen = 0, zero, zero, (zero, zero, zero)
        for k in range(arms):
            mean = prediction = variance = zero
            for i in range(size):
                mean += theta[k, i] * x[i]
                prediction += fits[k, i] * x[i]
                variance += gains[k * size + i] * x[i]
            score = prediction - alpha * np.sqrt(variance)
            least = mean if k == 0 else min(least, mean)
            if k == 0 or score < lowest:
                arm, lowest, chosen = k, score, (mean, prediction, variance)
        mean, prediction, variance = chosen
        regret += mean - least
        error = mean + noise * theta.dtype.type(np.random.standard_normal()) - prediction  # noqa: NPY002
        for i in range(size):
            step = gains[arm * size + i] / (theta.dtype.type(1) + variance)
            fits[arm, i] += step * error
            for j in range(arm * size, (arm + 1) * size):
                inverses[i, j] -= step * gains[j]
    return regret
