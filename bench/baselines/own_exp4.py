"""jaxlearn's own Exp4, as the yardstick for MYGA, which has the same work and more."""

import functools
from typing import Any

import jax
import numpy as np

from jaxlearn import bandits


def exp4(seeds: int, horizon: int, losses: Any, advice: Any, eta: float, **_: Any) -> np.ndarray:
    """Each seed's total loss, at MYGA's learning rate."""
    return jax.device_get(_runs(seeds, horizon, losses, advice, eta))[0]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _runs(seeds: int, horizon: int, losses: Any, advice: Any, eta: Any) -> tuple[jax.Array, ...]:
    """The regret is returned too, so that its cost counts."""
    policy, env = bandits.Exp4(eta), bandits.LossTable(losses, advice)
    keys = jax.random.split(jax.random.key(0), seeds)
    runs = jax.vmap(lambda key: bandits.play(key, policy, env, horizon))(keys)
    return runs.loss, runs.regret
