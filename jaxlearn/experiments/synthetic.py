"""The `regret` experiment's simulated games other than Bernoulli arms. All seeds share each."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxlearn import bandits
from jaxlearn.core.checks import nan_unless, require_nonnegative, require_unit_interval
from jaxlearn.core.sizes import as_size
from jaxlearn.experiments.games import Game, arms_or_default, best_and_gap, rounds_or_default

_ROWS = 10_000
_MOST_EXPERTS, _MOST_FEATURES = 1000, 1000


def gaussian(
    horizon: int | None, arms: int | None, best_mean: Any, gap: Any, means: Any, noise: Any
) -> Game:
    """Normal losses, with the given ``means`` or with arm 0 better than the others by ``gap``."""
    if means is None:
        best_mean, gap = best_and_gap(best_mean, gap)
        require_nonnegative("gap", gap)
        means = best_mean + gap * (np.arange(arms_or_default(arms)) > 0)
    return _unbounded(bandits.Gaussian, means, horizon, noise)


def linear(horizon: int | None, arms: int | None, features: int | None, noise: Any) -> Game:
    """Each arm's coefficients are a random unit vector."""
    size = as_size("features", 10 if features is None else features, most=_MOST_FEATURES)
    theta = np.random.default_rng(0).normal(size=(arms_or_default(arms), size))
    theta /= np.linalg.norm(theta, axis=1, keepdims=True)
    return _unbounded(bandits.Linear, theta, horizon, noise)._replace(has_features=True)


def voting(horizon: int | None, arms: int | None, experts: int | None, best_mean: Any) -> Game:
    """One arm is right in each round. Expert 0 errs with chance ``best_mean``; the others guess."""
    horizon, arms = rounds_or_default(horizon), arms_or_default(arms)
    experts = as_size("experts", 20 if experts is None else experts, most=_MOST_EXPERTS)
    best_mean, generator = best_and_gap(best_mean, None)[0], np.random.default_rng(0)
    labels = generator.integers(arms, size=_ROWS)
    votes = generator.integers(arms, size=(_ROWS, experts))
    is_wrong = np.arange(_ROWS) + 0.5 < best_mean * _ROWS
    best = nan_unless(require_unit_interval("best_mean", best_mean), (labels + is_wrong) % arms)
    env = bandits.Classification(labels, jnp.asarray(votes).at[:, 0].set(best), arms)
    guessing = 1 - 1 / arms
    least = jnp.minimum(best_mean, guessing if experts > 1 else 1) * horizon
    return Game(env, horizon, arms, guessing * horizon, experts, best_expert_loss=least)


def _unbounded(kind: Any, by_arm: Any, horizon: int | None, noise: Any) -> Game:
    horizon, noise = rounds_or_default(horizon), 1.0 if noise is None else noise
    require_nonnegative("noise", noise)
    return Game(kind(by_arm, noise), horizon, len(by_arm), horizon, noise=noise)
