"""The other policies and environments. With no baseline, their regret must meet a bound."""

from functools import partial
from typing import Any

import numpy as np
from workload import Metrics, Workload

from jaxlearn import bandits, hypotheses
from workloads import contexts
from workloads.games import ACCELERATOR_BLOCK, mean_losses


def _arms(policy: str, env: Any, dtype: np.dtype, *, horizon: int, arms: int) -> dict[str, Any]:
    exp3 = bandits.Exp3.tuned(horizon=horizon, arms=arms)
    policies = {
        "Exp3": exp3,
        "Tsallis-INF": bandits.TsallisINF.anytime(),
        "ε-greedy": bandits.EpsilonGreedy.anytime(arms=arms),
        "KL-UCB": bandits.KLUCB(),
    }
    game = {"policy": policies[policy], "env": env(mean_losses(arms).astype(dtype))}
    return game | {"horizon": horizon, "bound": float(exp3.bound(horizon, arms=arms))}


def _play(key: Any, policy: Any, env: Any, horizon: int, bound: float) -> dict[str, Any]:
    return {"value": bandits.play(key, policy, env, horizon).regret, "bound": bound}


def _thresholds(dtype: np.dtype, *, horizon: int, thresholds: int) -> dict[str, Any]:
    cuts = np.c_[: thresholds - 1]
    cls = hypotheses.FiniteClass.from_family(hypotheses.Thresholds(), cuts, classes=3)
    points = np.random.default_rng(0).integers(cls.points, size=horizon)
    env = bandits.Multiclass(cls, points, cls.labels[thresholds // 3, points])
    return {"cls": cls, "env": env, "horizon": horizon}


def _modified_exp4(key: Any, cls: Any, env: Any, horizon: int) -> dict[str, Any]:
    """The policy is built here, so that the first call includes its graph."""
    policy = bandits.ModifiedExp4.tuned(horizon=horizon, cls=cls)
    return _play(key, policy, env, horizon, policy.bound(horizon, cls=cls))


def _within_bound(ours: Metrics, **_: Any) -> None:
    regret, bound = ours["value"].mean(), ours["bound"].mean()
    assert regret < bound, f"the mean regret is {regret}, and the bound {bound}"


def _workload(policy: str, blocks: int, env: Any = bandits.Bernoulli) -> Workload:
    return Workload(
        f"{policy} on `{env.__name__}`, K={{arms}}, T={{horizon:,}}",
        *({"horizon": 10_000, "arms": 10}, partial(_arms, policy, env), _play, ()),
        *(4096, "float32", "rounds", ["horizon"], "sweep"),
        accelerator={"seeds": blocks * ACCELERATOR_BLOCK, "block_size": ACCELERATOR_BLOCK},
        quick={"horizon": 200, "thresholds": 6, "seeds": 64},
        check=_within_bound,
        figures={"mean regret": ("value", np.mean)},
        section="Other bandits",
    )


WORKLOADS = {
    "exp3-bernoulli": _workload("Exp3", 64),
    "tsallis-inf": _workload("Tsallis-INF", 16),
    "epsilon-greedy": _workload("ε-greedy", 32),
    "kl-ucb": _workload("KL-UCB", 4),
    "exp3-adaptive": _workload("Exp3", 16, bandits.Adaptive),
    "modified-exp4": _workload("Modified Exp4", 4)._replace(
        title="Modified Exp4, {thresholds} thresholds, K=3, T={horizon:,}",
        sizes={"horizon": 1000, "thresholds": 16},
        inputs=_thresholds,
        trial=_modified_exp4,
        seeds=1024,
    ),
} | contexts.WORKLOADS
