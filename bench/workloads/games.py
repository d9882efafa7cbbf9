"""The bandit policies. Every side returns each seed's total loss."""

import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from workload import Baseline, Metrics, Workload, on_device, similar_means, unfused

from jaxlearn import bandits

ACCELERATOR_BLOCK = 65_536

_BEST_MEAN, _GAP, _SUBSET = 0.1, 0.2, 3
_EXP = 16  # operations: four to reduce the range, and a polynomial of degree 6
_DRAW = 41  # half of a Threefry block of 77 operations, which has two draws, and a conversion


class OwnGreen(NamedTuple):
    """GREEN as a user would write it, with every loss observed."""

    eta: float
    gamma: float
    epsilon: float

    def init(self, key: jax.Array, arms: int, advice: Any, dtype: Any) -> jax.Array:
        return jnp.zeros(arms, dtype)

    def weights(self, totals: jax.Array, advice: Any) -> jax.Array:
        chances = jax.nn.softmax(-self.eta * totals)
        return jnp.where(chances >= self.gamma, chances, 0)

    def update(self, totals: jax.Array, advice: Any, feedback: bandits.Feedback) -> jax.Array:
        return totals.at[feedback.arm].add(feedback.loss / feedback.probability)


def mean_losses(arms: int) -> np.ndarray:
    return _BEST_MEAN + _GAP * (np.arange(arms) > 0)


def _inputs(
    kind: Any,
    dtype: np.dtype,
    *,
    horizon: int,
    arms: int,
    experts: int | None = None,
    bernoulli: bool = False,
    changing: bool = False,
) -> dict[str, Any]:
    """``losses`` is a table [T, K] of uniform numbers, or the means [K] of Bernoulli arms."""
    rng, means = np.random.default_rng(0), mean_losses(arms)
    losses = means if bernoulli else 2 * means * rng.random((horizon, arms))
    inputs, tuning = {"horizon": horizon, "losses": losses.astype(dtype)}, {"horizon": horizon}
    if kind is bandits.Exp4L:
        inputs["advice"] = bandits.subset_experts(arms, _SUBSET).astype(dtype)
        tuning |= {"experts": len(inputs["advice"]), "subset": _SUBSET}
    elif experts:
        advice = rng.dirichlet(np.full(arms, 0.3), experts).astype(dtype)
        if changing:  # Each round, the arms but the best change places.
            places = rng.permuted(np.tile(np.arange(1, arms), (horizon, 1)), axis=1)
            advice = advice[:, np.pad(places, [(0, 0), (1, 0)])].swapaxes(0, 1).copy()
        inputs["advice"], tuning["experts"] = advice, experts
    if kind in (bandits.UCB1, bandits.Thompson):
        return inputs
    if kind in (bandits.Green, OwnGreen):
        kind, tuning = bandits.Green, {"best_loss": math.ceil(_BEST_MEAN * horizon)}
    return inputs | asdict(kind.tuned(arms=arms, **tuning))


def trial(
    kind: Any, key: Any, horizon: int, losses: Any, advice: Any = None, **rates: Any
) -> dict[str, Any]:
    """The regret is returned too, so that its cost counts."""
    env = bandits.Bernoulli if losses.ndim == 1 else bandits.LossTable
    run = bandits.play(key, kind(**rates), env(losses, advice), horizon)
    return {"value": run.loss, "regret": run.regret}


def same_distribution(ours: Metrics, theirs: np.ndarray) -> None:
    """The sides draw different random numbers, so only their distributions can agree."""
    losses, theirs = ours["value"].astype(float), theirs.astype(float)
    if len(theirs) < 16:  # too few for a variance
        similar_means(ours, theirs)
        return
    error = np.sqrt(losses.var() / len(losses) + theirs.var() / len(theirs))
    np.testing.assert_allclose(losses.mean(), theirs.mean(), rtol=1e-6, atol=5 * error)
    np.testing.assert_allclose(losses.std(), theirs.std(), rtol=10 / math.sqrt(len(theirs)))


def _exp3_operations(arms: int, **_: int) -> int:
    """A draw; for each arm a running sum, a comparison with the draw and a count; the played
    arm's exponential, with six operations to scale the draw, estimate the loss and add it up.
    """
    return _DRAW + 3 * arms + _EXP + 6


def _green_operations(arms: int, **_: int) -> int:
    """Besides Exp3's, each weight is summed, compared with the threshold, and kept or dropped."""
    return _exp3_operations(arms) + 3 * arms


def _exp4_operations(arms: int, experts: int, **_: int) -> int:
    """Exp3's, but each expert has a product with its advice, an exponential and two scalings."""
    return _exp3_operations(arms) - _EXP + experts * (2 * arms + _EXP + 2)


_OPERATIONS = {"exp3": _exp3_operations, "green": _green_operations, "exp4": _exp4_operations}


def _workload(
    title: str,
    kind: Any,
    loop: str,
    target: float | None,
    *others: Baseline,
    inputs: Callable[..., Any] = _inputs,
    blocks: int | None = None,
    **sizes: int,
) -> Workload:
    """``blocks`` is their number on an accelerator, where a turn should take about a second."""
    has_experts = loop.startswith("exp4")
    most_seeds = 1024 if has_experts else 256 if loop == "thompson" else None
    numpy = Baseline(
        "NumPy", f"numpy_bandits:{loop}", same_distribution, most_seeds=most_seeds, target=target
    )
    on_xla = 512 if has_experts else 1024, ACCELERATOR_BLOCK * (1 if has_experts else 4)
    baselines = [numpy, *others, unfused(same_distribution, *on_xla)]
    is_plain = kind in (bandits.Exp3, bandits.Green, bandits.Exp4) and inputs is _inputs
    if is_plain:
        baselines.insert(-1, on_device("JAX", f"plain_jax:{loop}", same_distribution, *on_xla))
    seeds = ACCELERATOR_BLOCK * (blocks or (4 if has_experts else 64))
    return Workload(
        title + ", K={arms}" + ", N={experts:,}" * ("experts" in sizes) + ", T={horizon:,}",
        {"horizon": 10_000, "arms": 10} | sizes,
        partial(inputs, kind),
        partial(trial, kind),
        baselines,
        seeds=2048 if has_experts else 4096,
        dtype="float32",
        unit="rounds",
        per_seed=["horizon"],
        kind="sweep",
        accelerator={"seeds": seeds, "block_size": ACCELERATOR_BLOCK},
        quick={"horizon": 1000, "experts": 20, "seeds": 64},
        operations=_OPERATIONS[loop] if is_plain else None,
    )


def _numba(loop: str) -> Baseline:
    function = f"numba_bandits:{loop}"
    return Baseline("Numba", function, same_distribution, "numba", all_cores=True, target=1)


def _numpy_green(target: float) -> Baseline:
    """A common yardstick, as NumPy is far slower at some policies than at others."""
    return Baseline(
        "NumPy, playing GREEN", "numpy_bandits:tuned_green", similar_means, target=target
    )


_PEERS = (
    Baseline("river", "bandit_peers:river_exp3", similar_means, "river", most_seeds=4),
    Baseline("Vowpal Wabbit", "bandit_peers:wabbit", similar_means, "vowpalwabbit", most_seeds=4),
)
_BERNOULLI, _CHANGING = partial(_inputs, bernoulli=True), partial(_inputs, changing=True)
_GREEN = "GREEN", bandits.Green, "green", 20, _numba("green")
_EXP4 = _workload("Exp4", bandits.Exp4, "exp4", 10, _numba("exp4"), experts=100)
_MANY_EXPERTS = _EXP4.resized(seeds=512, experts=10_000, horizon=1000)

WORKLOADS = {
    "exp3": _workload("Exp3", bandits.Exp3, "exp3", 20, _numba("exp3"), *_PEERS),
    "green": _workload(*_GREEN),
    "exp4": _EXP4,
    "green-vmap": _workload(
        "GREEN by plain jit(vmap)", bandits.Green, "green", 16, _numba("green")
    )._replace(kind="vmap"),
    "green-own": _workload("GREEN as a user's policy", OwnGreen, "green", 14, _numba("green")),
    "ucb1": _workload(
        "UCB1 on Bernoulli arms",
        *(bandits.UCB1, "ucb1", None, _numpy_green(8)),
        inputs=_BERNOULLI,
        blocks=32,
    ),
    "thompson": _workload(
        "Thompson on Bernoulli arms",
        *(bandits.Thompson, "thompson", None, _numpy_green(1.2)),
        inputs=_BERNOULLI,
        blocks=4,
    ),
    "green-bernoulli": _workload(
        "GREEN on Bernoulli arms",
        *(bandits.Green, "green", None, _numba("green")),
        inputs=_BERNOULLI,
    ),
    "green-100": _workload(*_GREEN, blocks=16).resized(seeds=1024, arms=100, horizon=5000),
    "exp4-bernoulli": _workload(
        "Exp4 on Bernoulli arms",
        *(bandits.Exp4, "exp4", None, _numba("exp4")),
        inputs=_BERNOULLI,
        experts=100,
    ),
    "exp4-changing": _workload(
        "Exp4 on changing advice",
        *(bandits.Exp4, "exp4", None, _numba("exp4")),
        inputs=_CHANGING,
        experts=100,
        horizon=5000,
    ),
    "exp4-10000": _MANY_EXPERTS._replace(
        baselines=[
            b._replace(most_seeds=64, accelerator_seeds=b.accelerator_seeds and 4096)
            for b in _MANY_EXPERTS.baselines
        ],
        accelerator={"seeds": 32_768, "block_size": 16_384},
    ),
    # On a table, all of Hedge's seeds could share their weights.
    "hedge": _workload(
        "Hedge on Bernoulli arms", bandits.Hedge, "hedge", 3, inputs=_BERNOULLI, blocks=16
    ),
    "exp3-ix": _workload("Exp3-IX", bandits.Exp3IX, "exp3", 3),
    "exp3-s": _workload("Exp3.S", bandits.Exp3S, "exp3s", 3),
    "exp4-ix": _workload("Exp4-IX", bandits.Exp4IX, "exp4", 3, experts=100),
    "exp4-p": _workload("Exp4.P", bandits.Exp4P, "exp4p", 3, experts=100),
    "exp4-l": _workload("Exp4.L on 3-subsets", bandits.Exp4L, "exp4l", 3),
}
