"""LinUCB and MYGA as a careful NumPy user would write them, vectorised over seeds."""

import numpy as np

from baselines.numpy_bandits import Seeds, in_batches

_ENTRIES = 256_000  # of the inverses in a batch of seeds, so that they stay in a cache


def linucb(seeds: int, horizon: int, theta: np.ndarray, noise: float, alpha: float) -> np.ndarray:
    """Each seed's regret. The inverses are updated by the Sherman-Morrison formula."""
    size = max(1, _ENTRIES // (theta.size * theta.shape[1]))
    batches = (range(seeds)[i : i + size] for i in range(0, seeds, size))
    return np.concatenate([_linucb(batch, horizon, theta, noise, alpha) for batch in batches])


def _linucb(
    seeds: range, horizon: int, theta: np.ndarray, noise: float, alpha: float
) -> np.ndarray:
    rng, count, (arms, size) = np.random.default_rng(seeds.start), len(seeds), theta.shape
    inverses = np.tile(np.eye(size, dtype=theta.dtype), (count, arms, 1, 1))
    fits, each, regret = (
        np.zeros((count, arms, size), theta.dtype),
        np.arange(count),
        np.zeros(count),
    )
    for _ in range(horizon):
        x = rng.standard_normal((count, size), theta.dtype)
        x /= np.sqrt(np.einsum("sd,sd->s", x, x))[:, None]
        # One product a seed, for all its arms.
        gains = (inverses.reshape(count, -1, size) @ x[..., None]).reshape(count, arms, size)
        variances, predictions = (gains @ x[..., None])[..., 0], (fits @ x[..., None])[..., 0]
        arm = (predictions - alpha * np.sqrt(variances)).argmin(axis=1)
        means = x @ theta.T
        mean, gain = means[each, arm], gains[each, arm]
        regret += mean - means.min(axis=1)
        error = mean + noise * rng.standard_normal(count, theta.dtype) - predictions[each, arm]
        step = gain / (1 + variances[each, arm])[:, None]
        fits[each, arm] += step * error[:, None]
        inverses[each, arm] -= step[:, :, None] * gain[:, None, :]
    return regret


@in_batches
def myga(run: Seeds, advice: np.ndarray, eta: float, gamma: float, thresholds: int) -> None:
    """Seeds lie on the last axis, and the real experts' estimates are kept for each arm."""
    dtype = run.totals.dtype
    levels = np.linspace(min(gamma, 0.5), 0.5, thresholds + 1, dtype=dtype)[1:, None]
    auxiliaries = np.zeros((thresholds, len(run.each)), dtype)
    upward = np.tri(thresholds, dtype=dtype).T
    for row in run.rows:
        experts = advice @ run.totals
        least = np.minimum(experts.min(axis=0), auxiliaries.min(axis=0))
        mass, others = (
            advice.T @ np.exp(eta * (least - experts)),
            np.exp(eta * (least - auxiliaries)),
        )
        real = mass.sum(axis=0)
        is_major = ((mass[:, None] > mass) * mass[:, None]).sum(axis=0) < real / 2
        majority = mass * is_major
        mass -= majority
        majority /= majority.sum(axis=0)
        is_cut = mass <= np.maximum.accumulate(levels * (real + upward @ others))[:, None]
        q = mass / (real + np.einsum("mks,ms->ks", is_cut, others))
        kept = q * (q > gamma)
        arm, probability = run.sample(kept + (1 - kept.sum(axis=0)) * majority)
        estimate, share = run.pay(row, arm) / probability, majority[arm, run.each]
        run.totals[arm, run.each] += estimate
        slopes = -share * q
        slopes[arm, run.each] += q[arm, run.each]
        auxiliaries += (share + np.einsum("mks,ks->ms", ~is_cut, slopes)) * estimate
