"""LinUCB, whose sides return each seed's regret; and MYGA, whose sides return its total loss."""

import math
from functools import partial
from typing import Any

import numpy as np
from workload import Baseline, Workload, on_device, similar_means, unfused

from jaxlearn import bandits
from workloads import games


def _linear(dtype: np.dtype, *, horizon: int, arms: int, features: int) -> dict[str, Any]:
    theta = np.random.default_rng(0).normal(size=(arms, features))
    theta /= np.linalg.norm(theta, axis=1, keepdims=True)
    return {"horizon": horizon, "theta": theta.astype(dtype), "noise": 0.5, "alpha": 1.0}


def _linucb(key: Any, horizon: int, theta: Any, noise: float, alpha: float) -> dict[str, Any]:
    run = bandits.play(key, bandits.LinUCB(alpha), bandits.Linear(theta, noise), horizon)
    return {"value": run.regret}


def _advised(dtype: np.dtype, *, horizon: int, arms: int, experts: int) -> dict[str, Any]:
    """The losses and the advice of the workload exp4."""
    inputs = games.WORKLOADS["exp4"].inputs(dtype, horizon=horizon, arms=arms, experts=experts)
    best = math.ceil((inputs["advice"] @ inputs["losses"].sum(axis=0)).min())
    policy = bandits.MYGA.tuned(best_loss=best, arms=arms, experts=experts)
    return inputs | {"eta": policy.eta, "gamma": policy.gamma, "thresholds": policy.thresholds}


_SAME = games.same_distribution
_EXP4 = games.WORKLOADS["exp4"]

WORKLOADS = {
    "linucb": Workload(
        "LinUCB, K={arms}, d={features}, T={horizon:,}",
        {"horizon": 2000, "arms": 10, "features": 10},
        _linear,
        _linucb,
        [
            Baseline("NumPy", "numpy_contexts:linucb", _SAME, most_seeds=512, target=15),
            Baseline("Numba", "numba_contexts:linucb", _SAME, "numba", all_cores=True, target=1),
            Baseline("MABWiser", "bandit_peers:mabwiser_linucb", _SAME, "mabwiser", most_seeds=4),
            unfused(_SAME, 512, games.ACCELERATOR_BLOCK)._replace(by_default=False),
        ],
        seeds=4096,
        dtype="float32",
        unit="rounds",
        per_seed=["horizon"],
        kind="sweep",
        accelerator={"seeds": 4 * games.ACCELERATOR_BLOCK, "block_size": games.ACCELERATOR_BLOCK},
        quick={"horizon": 300, "seeds": 64},
        section="Other sizes and policies",
    ),
    "myga": _EXP4._replace(
        title=_EXP4.title.replace("Exp4", "MYGA"),
        inputs=_advised,
        trial=partial(games.trial, bandits.MYGA),
        baselines=[
            Baseline("NumPy", "numpy_contexts:myga", _SAME, most_seeds=256),
            on_device(
                "jaxlearn's Exp4", "own_exp4:exp4", similar_means, None, 4 * games.ACCELERATOR_BLOCK
            )._replace(target=1 / 5),
        ],
        operations=None,
        section="Other sizes and policies",
    ),
}
