"""A bandit policy's regret on simulated arms, a table of losses, or a labelled table."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxlearn import bandits, tables
from jaxlearn.core.names import refuse_unused
from jaxlearn.experiments import curves, games, learners, synthetic
from jaxlearn.experiments.experiment import Experiment
from jaxlearn.sweep.runner.options import BlockSizes
from jaxlearn.sweep.spec.grid import added_after_release


@added_after_release(after="reading")
def trial(
    key: jax.Array,
    *,
    policy: learners.Name = "exp4",
    horizon: int | None = None,
    anytime: bool | None = None,
    eta: float | None = None,
    gamma: float | None = None,
    epsilon: float | None = None,
    alpha: float | None = None,
    floor: float | None = None,
    bonus: float | None = None,
    exploration: float | None = None,
    prior: float | None = None,
    overlap: float | None = None,
    radius: float | None = None,
    environment: games.Kind | None = None,
    arms: int | None = None,
    best_mean: float | None = None,
    gap: float | None = None,
    period: int | None = None,
    penalty: float | None = None,
    subset: int | None = None,
    dynamic: bool | None = None,
    losses: Path | None = None,
    rewards: Path | None = None,
    low: float | None = None,
    high: float | None = None,
    data: Path | None = None,
    target: str | None = None,
    experts: int | None = None,
    reading: Mapping[str, Any] | None = None,
    means: str | float | None = None,
    noise: float | None = None,
    features: int | None = None,
    delay: int | None = None,
    batch: int | None = None,
    restart: int | None = None,
    checkpoints: str | int | None = None,
    count_pulls: bool | None = None,
    pulls: int | None = None,
    scale: float | None = None,
    ridge: float | None = None,
    window: int | None = None,
    thresholds: int | None = None,
) -> dict[str, jax.Array]:
    """One run. `bound` is NaN where no bound of the library's holds."""
    options, table = tables.Options(**reading or {}), losses or rewards
    if data is None:
        refuse_unused("without data=TABLE", target=target)
    if data is None and environment != "experts":
        refuse_unused("without data=TABLE or environment=experts", experts=experts)
    if table is None:
        refuse_unused("without losses=TABLE or rewards=TABLE", low=low, high=high)
    if environment not in ("gaussian", "linear"):
        refuse_unused("without environment=gaussian or linear", noise=noise)
    if environment != "linear":
        refuse_unused("without environment=linear", features=features)
    if environment == "rows" and data is None:
        raise ValueError("environment=rows needs data=TABLE")
    if table is None and data is None:
        refuse_unused("without a table", **reading or {})
        if means is not None:
            refuse_unused("beside means", arms=arms, best_mean=best_mean, gap=gap)
        listed = None if means is None else _numbers("means", means, least=2)
        reason = f"with environment={environment}"
        if environment in ("gaussian", "linear", "experts"):
            refuse_unused(reason, period=period, penalty=penalty, subset=subset)
        if environment == "gaussian":
            game = synthetic.gaussian(horizon, arms, best_mean, gap, listed, noise)
        elif environment == "linear":
            refuse_unused(reason, means=means, best_mean=best_mean, gap=gap)
            game = synthetic.linear(horizon, arms, features, noise)
        elif environment == "experts":
            refuse_unused(reason, means=means, gap=gap)
            game = synthetic.voting(horizon, arms, experts, best_mean)
        else:
            shape = arms, best_mean, gap, period, penalty, subset
            game = games.simulated(environment, horizon, *shape, listed)
    else:
        refuse_unused("on a table", environment=None if environment == "rows" else environment)
        refuse_unused("on a table", arms=arms, best_mean=best_mean, means=means)
        refuse_unused("on a table", gap=gap, period=period, penalty=penalty)
        if table is not None:
            refuse_unused("beside another table", data=data, rewards=losses and rewards)
            within = 0 if low is None else low, 1 if high is None else high
            game = games.from_losses(table, options, horizon, within, losses is None, subset)
        elif target is None:
            raise ValueError("data=TABLE needs target=COLUMN, the column that holds the classes")
        elif environment == "rows" or learners.uses_context(policy):
            refuse_unused("when the features are the contexts", subset=subset, experts=experts)
            game = games.from_rows(data, options, horizon, target)
        else:
            refuse_unused("with data=TABLE", subset=subset)
            game = games.from_examples(data, options, horizon, target, experts)

    rates = {"eta": eta, "gamma": gamma, "epsilon": epsilon, "alpha": alpha, "floor": floor}
    rates |= {"bonus": bonus, "exploration": exploration, "prior": prior}
    rates |= {"overlap": overlap, "radius": radius, "pulls": pulls, "scale": scale}
    rates |= {"ridge": ridge, "window": window, "thresholds": thresholds}
    if learners.uses_context(policy) and not game.has_features:
        raise ValueError(f"policy={policy} needs features: give data=TABLE or environment=linear")
    if restart is None:
        learner = learners.learner(policy, game, anytime, rates)
    else:
        learner = learners.restarted(policy, game, anytime, rates, restart)
    run = bandits.play(
        *(key, learner, game.env, game.horizon),
        checkpoints=_checkpoints(checkpoints),
        dynamic=bool(dynamic),
        delay=0 if delay is None else delay,
        batch=1 if batch is None else batch,
        pulls=bool(count_pulls),
    )
    learners.warn_if_features_are_ignored(policy, game)
    if game.has_features:  # One grid may hold policies of both kinds.
        rival = bandits.comparator(game.env, dynamic=bool(dynamic))
        learners.say_once(f"the regret of policy={policy} is against {rival}")
    is_prompt = not delay and batch in (None, 1)
    bound = learners.bound(learner, game, run.rounds, bool(dynamic)) if is_prompt else None
    return curves.metrics(run, bound)


def comparator(params: Mapping[str, Any]) -> str:
    """The `bandits.comparator` of a stored cell."""
    kind = params.get("environment")
    if (
        params.get("dynamic")
        or kind in ("linear", "rows")
        or learners.uses_context(params.get("policy"))
    ):
        return "each round's best arm"
    has_experts = kind == "experts" or params.get("data") or params.get("subset")
    return "the best expert" if has_experts else "the best arm"


def _checkpoints(given: Any) -> Any:
    if given is None or isinstance(given, int):
        return 50 if given is None else given
    is_log = isinstance(given, str) and given.casefold() == "log"
    return "log" if is_log else _numbers("checkpoints", given, least=1)


def _numbers(name: str, given: Any, least: int) -> np.ndarray:
    """A list, or text such as "0.1,0.2" or "[0.1, 0.2]"."""
    cells = given.strip("[]() ").split(",") if isinstance(given, str) else given
    try:
        numbers = np.array(cells, dtype=float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim != 1 or len(numbers) < least:
        raise ValueError(
            f"{name} must be {least} or more numbers with commas between; got {given!r}"
        )
    return numbers


EXPERIMENT = Experiment(
    name="regret",
    purpose="A bandit policy's regret on simulated arms, a table of losses, or a labelled table",
    trial=trial,
    draw=partial(curves.draw, comparator=comparator),
    names=curves.NAMES,
    parameters={
        "policy": f"{', '.join(learners.POLICIES)}; exp4, the default, is exp3 with no experts",
        "horizon": "rounds: 10000, or all of a table of losses or of rows",
        "anytime": "true for the policy's decreasing schedule, in place of tuning from the horizon",
        "eta": "the learning rate: tuned from the horizon, or (green, myga) from the best loss",
        "gamma": "the clipping threshold of green and myga, exp3s's exploration, or the IX bias"
        " (eta/2): tuned; the weight of a gap in squarecb and fastcb: 10 sqrt(t)",
        "epsilon": "green's chance of observing a loss: 1; epsilongreedy's of exploring: tuned;"
        " contextualgreedy's: 0.05",
        "alpha": "the weight that exp3s shares among the arms: 1/horizon; linucb's width: 0.5",
        "floor": "exp4p's least chance of an arm: tuned",
        "bonus": "the weight of exp4p's confidence bonus: tuned for a confidence of 95%",
        "exploration": "the factor of ln t: 2 for ucb1, 1 for klucb, ucbv and ucbtuned, 0.6 for"
        " slidingwindowucb",
        "prior": "thompson's prior is Beta(prior, prior): 1",
        "overlap": "the arms that exp4l's experts must share with the leader: subset - 1",
        "radius": "in place of overlap, exp4l's largest distance from the leader, from 0 to 2",
        "environment": "simulated arms: bernoulli (the default), switching, drifting, adaptive,"
        " gaussian, linear or experts; with data, rows makes one pass with the rows as contexts",
        "arms": "simulated arms: 10",
        "best_mean": "the best simulated arm's mean loss, or the best simulated expert's: 0.1",
        "gap": "how much more the other simulated arms lose: 0.2",
        "period": "the rounds until the next arm is best, if switching or drifting: horizon/4",
        "penalty": "what an adaptive arm loses besides, if it is always played: 0.5",
        "subset": "if given, an expert for each set of this many arms",
        "dynamic": "true for regret against each round's best arm",
        "losses": "a table of losses, with a row a round and a column an arm",
        "rewards": "such a table of rewards",
        "low": "the least value that the table may hold: 0",
        "high": "the most: 1; regret is in units of high - low",
        "data": "a table of features and classes, played as a contextual bandit",
        "target": "the column of data that holds the classes",
        "experts": "linear classifiers in the pool for data: 32; or simulated experts: 20",
        "means": "in place of arms, best_mean and gap, each arm's mean loss, as in 0.1,0.3,0.5",
        "noise": "the standard deviation of gaussian and linear losses: 1",
        "features": "the length of a linear environment's context: 10",
        "delay": "the rounds by which feedback is late: 0",
        "batch": "the rounds for which the policy acts on the same feedback: 1",
        "restart": "if given, the policy is tuned for so many rounds, and then starts afresh",
        "checkpoints": "the curve's rounds: how many (50), a list such as 1,10,100, or log",
        "count_pulls": "true for the metric arm_pulls, how often each arm was played",
        "pulls": "explorethencommit's pulls of each arm: (horizon/arms)^(2/3)",
        "scale": "the standard deviation that gaussianucb, gaussianthompson, moss and lints assume:"
        " noise, if the losses have one",
        "ridge": "the penalty of a contextual policy's regression: 1, or 1/16 for fastcb",
        "window": "slidingwindowucb's rounds: tuned from the number of switches",
        "thresholds": "myga's auxiliary experts: 64",
    },
    reported=("regret", "loss"),
    seeds=2048,
    block_sizes=BlockSizes(accelerator=65_536),
)
