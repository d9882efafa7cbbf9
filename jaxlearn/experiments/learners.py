"""The policies of the `regret` experiment: how each is tuned for a game, and which bound holds."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp

from jaxlearn import bandits
from jaxlearn.bandits.bounds import MOST_ROUNDS
from jaxlearn.core.names import refuse_unused, unknown_name
from jaxlearn.core.output import say
from jaxlearn.core.sizes import as_size
from jaxlearn.experiments.games import Game

POLICIES: dict[str, Any] = {
    kind.__name__.lower(): kind
    for kind in (
        bandits.Exp3,
        bandits.Exp4,
        bandits.Green,
        bandits.Exp4L,
        bandits.Hedge,
        bandits.Exp3IX,
        bandits.Exp3S,
        bandits.Exp4IX,
        bandits.Exp4P,
        bandits.TsallisINF,
        bandits.EpsilonGreedy,
        bandits.UCB1,
        bandits.KLUCB,
        bandits.Thompson,
        bandits.MYGA,
        bandits.TsallisINFRV,
        bandits.ExploreThenCommit,
        bandits.GaussianUCB,
        bandits.GaussianThompson,
        bandits.MOSS,
        bandits.UCBV,
        bandits.UCBTuned,
        bandits.SlidingWindowUCB,
        bandits.LinUCB,
        bandits.LinTS,
        bandits.SquareCB,
        bandits.FastCB,
        bandits.ContextualGreedy,
    )
}
Name = Literal[*POLICIES]  # type: ignore[valid-type]
_FOLLOW_ADVICE = "exp4", "exp4l", "exp4ix", "exp4p", "hedge", "myga"


def uses_context(name: Any) -> bool:
    return getattr(POLICIES.get(name), "uses_context", False)


def warn_if_features_are_ignored(name: str, game: Game) -> None:
    """A policy learns from features as contexts, or through experts that were fitted to them."""
    if (
        game.has_features
        and not uses_context(name)
        and not (game.experts and name in _FOLLOW_ADVICE)
    ):
        say_once(
            f"warning: policy={name} ignores the features, so it can do no better than the best "
            f"single arm; {', '.join(filter(uses_context, POLICIES))} use them"
        )


@functools.cache
def say_once(message: str) -> None:
    """A trial is traced many times."""
    say(f"jaxlearn: {message}")


def learner(name: str, game: Game, anytime: bool | None, rates: dict[str, Any]) -> Any:
    """The policy, tuned for ``game``, with any given ``rates`` in place of its own."""
    if name not in POLICIES:
        raise unknown_name("policy", name, POLICIES)
    kind, reason = POLICIES[name], f"with policy={name}"
    own = {field.name for field in dataclasses.fields(kind)}
    refuse_unused(reason, **{rate: value for rate, value in rates.items() if rate not in own})
    given = {rate: value for rate, value in rates.items() if value is not None}
    if anytime and not hasattr(kind, "anytime"):
        raise ValueError(f"anytime has no effect {reason}, which has no decreasing schedule")
    if anytime and (fixed := given.keys() & {"eta", "epsilon"}):
        raise ValueError(f"anytime has no effect beside {fixed.pop()}, which replaces the schedule")
    if name == "exp4l" and game.subset == 1 and "radius" not in given:
        raise ValueError("policy=exp4l needs subset=k of 2 or more, or a radius")
    if name == "exp4l" and game.experts is None:
        raise ValueError("policy=exp4l needs experts: give subset=k or data=TABLE")
    if "radius" in given:
        given.setdefault("overlap", None)
    if "scale" in own and game.noise is not None:
        given.setdefault("scale", game.noise)
    if not hasattr(kind, "tuned") or (name in ("ucb1", "klucb") and anytime is not False):
        return kind(**given)
    facts = _facts(game) | {"horizon": game.horizon, "epsilon": given.get("epsilon", 1.0)}
    follows = name in _FOLLOW_ADVICE and game.best_expert_loss is not None
    facts["best_loss"] = jnp.maximum(game.best_expert_loss if follows else game.best_arm_loss, 1)
    facts |= {"thresholds": given["thresholds"]} if "thresholds" in given else {}
    policy = _call(kind.anytime if anytime else kind.tuned, facts)
    if "eta" in given and name.endswith("ix"):
        given.setdefault("gamma", given["eta"] / 2)
    if "eta" in given and name == "myga":
        given.setdefault("gamma", jnp.minimum(2 * given["eta"], 1))
    return dataclasses.replace(policy, **given)


def restarted(
    name: str, game: Game, anytime: bool | None, rates: dict[str, Any], every: int
) -> Any:
    """The policy, tuned for an epoch of ``every`` rounds and started afresh after each."""
    rounds = min(as_size("restart", every, most=MOST_ROUNDS), game.horizon)
    losses = {field: getattr(game, field) for field in ("best_arm_loss", "best_expert_loss")}
    losses = {k: v * rounds / game.horizon for k, v in losses.items() if v is not None}
    epoch = game._replace(horizon=rounds, **losses)
    return bandits.Restart(learner(name, epoch, anytime, rates), every)


def bound(policy: Any, game: Game, rounds: jax.Array, dynamic: bool) -> jax.Array | None:
    """A bound on the mean of the regret that is measured, if the library has one."""
    if not hasattr(policy, "bound") or game.adapts or isinstance(policy, bandits.Exp4P):
        return None  # Exp4.P's is on a quantile, and an adversary that adapts moves the best arm.
    if game.noise is not None or (game.has_features and not game.experts):
        return None
    takes, facts = inspect.signature(policy.bound).parameters, _facts(game)
    if game.experts and (dynamic or "experts" not in takes):
        return None
    if "means" in takes and game.means is None:
        return None
    if dynamic and game.switches != 0 and (game.switches is None or "switches" not in takes):
        return None
    if isinstance(policy, bandits.Green):
        share = 1 if game.means is None else rounds / game.horizon
        best_loss = jnp.minimum(game.best_arm_loss * share, rounds)
        return policy.bound(best_loss=best_loss, arms=game.arms)
    if isinstance(policy, bandits.UCB1):  # a lower exploration is a valid policy with no bound
        covered = dataclasses.replace(policy, exploration=jnp.maximum(policy.exploration, 2))
        return jnp.where(policy.exploration >= 2, covered.bound(rounds, means=game.means), jnp.nan)
    return _call(policy.bound, facts | {"horizon": rounds} | ({} if dynamic else {"switches": 0}))


def _facts(game: Game) -> dict[str, Any]:
    known = {name: getattr(game, name) for name in ("arms", "experts", "subset", "means")}
    return known | {"switches": game.switches or 0}


def _call(function: Callable[..., Any], facts: dict[str, Any]) -> Any:
    """Call a tuning or a bound with the facts that it takes."""
    takes = inspect.signature(function).parameters
    return function(**{name: value for name, value in facts.items() if name in takes})
