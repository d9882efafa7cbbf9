"""The environments of the `regret` experiment, from its settings."""

import functools
from typing import Any, Literal, NamedTuple, get_args

import jax.numpy as jnp
import numpy as np

from jaxlearn import bandits, tables
from jaxlearn.core.checks import require_unit_interval
from jaxlearn.core.names import refuse_unused, unknown_name
from jaxlearn.core.sizes import as_size
from jaxlearn.experiments import files

Kind = Literal[
    "bernoulli", "switching", "drifting", "adaptive", "gaussian", "linear", "experts", "rows"
]

_HORIZON = 10_000
_PHASES = 4
_MOST_ARMS = 100_000
_MOST_MEANS = 100_000_000


class Game(NamedTuple):
    """An environment, and what tunings and bounds need to know of it."""

    env: Any
    horizon: int
    arms: int
    best_arm_loss: Any
    """The best arm's total loss, or its expectation, or a bound on that."""
    experts: int | None = None
    subset: int = 1
    """The arms that each expert spreads over, if all are such."""
    means: Any = None
    """The arms' mean losses, if they stay the same and there are no experts."""
    switches: int | None = None
    """How often the best arm changes, if that is known."""
    adapts: bool = False
    best_expert_loss: Any = None
    """As ``best_arm_loss``, if there are experts."""
    noise: Any = None
    """The standard deviation of unbounded losses."""
    has_features: bool = False


def simulated(
    kind: Kind | None,
    horizon: int | None,
    arms: int | None,
    best_mean: Any,
    gap: Any,
    period: int | None,
    penalty: Any,
    subset: int | None,
    given_means: np.ndarray | None = None,
) -> Game:
    """Arms that lose ``best_mean`` + ``gap``, but for one: arm 0, and then each phase the next.

    ``given_means`` take the place of those, and move along by one arm in each phase.
    """
    kind = "bernoulli" if kind is None else kind
    if kind not in get_args(Kind):
        raise unknown_name("environment", kind, get_args(Kind))
    horizon, reason = rounds_or_default(horizon), f"with environment={kind}"
    if given_means is None:
        best_mean, gap = best_and_gap(best_mean, gap)
        require_unit_interval("best_mean", best_mean)
        require_unit_interval("gap", gap)
        require_unit_interval("best_mean + gap", best_mean + gap)
        arms, worst_mean = arms_or_default(arms), best_mean + gap
        means = best_mean + gap * (np.arange(arms) > 0)
    else:
        require_unit_interval("means", means := given_means)
        arms, best_mean, worst_mean = len(means), means.min(), means.max()
    if kind == "adaptive":
        refuse_unused(reason, period=period, subset=subset)
        penalty = 0.5 if penalty is None else penalty
        env = bandits.Adaptive(means, penalty)
        return Game(env, horizon, arms, (best_mean + penalty) * horizon, adapts=True)

    refuse_unused(reason, penalty=penalty)
    advice, experts = _subsets(arms, subset)
    if kind == "bernoulli":
        refuse_unused(reason, period=period)
        steady = Game(bandits.Bernoulli(means, advice), horizon, arms, best_mean * horizon)
        if experts:
            return steady._replace(switches=0, **experts, **_best_subset(means * horizon, subset))
        return steady._replace(means=means, switches=0)

    period = as_size("period", -(-horizon // _PHASES) if period is None else period, most=None)
    phases = -(-horizon // period)
    rows = min(phases + 1, arms)
    if rows * arms > _MOST_MEANS:
        raise ValueError(f"{rows:,} phases of {arms:,} arms are too many; raise period")
    if given_means is None:
        cycle = best_mean + gap * (np.arange(arms) != np.arange(rows)[:, None])
    else:
        cycle = np.stack([np.roll(means, phase) for phase in range(rows)])
    moving = (bandits.Switching if kind == "switching" else bandits.Drifting)(cycle, period, advice)
    switches = phases - 1 if kind == "switching" else phases
    return Game(moving, horizon, arms, worst_mean * horizon, switches=switches, **experts)


def from_losses(
    path: Any,
    options: tables.Options,
    horizon: int | None,
    within: tuple[float, float],
    rewards: bool,
    subset: int | None,
) -> Game:
    """A table of values ``within`` a range, with a row a round and a column an arm."""
    low, high = map(float, within)
    if not low < high:
        raise ValueError(f"low is {low:g}, but must be below high, which is {high:g}")
    values = files.read_numbers(files.version(path), options, (low, high))
    if values.shape[1] < 2:
        raise ValueError(f"{path}: it has one column, and a bandit needs two arms or more")
    losses = bandits.to_losses(values, low, high, rewards=rewards)
    horizon, arms = len(losses) if horizon is None else horizon, losses.shape[1]
    advice, experts = _subsets(arms, subset)
    totals = losses[:horizon].sum(axis=0)
    experts |= _best_subset(totals, subset) if experts else {}
    return Game(bandits.LossTable(losses, advice), horizon, arms, totals.min(), **experts)


def from_examples(
    path: Any, options: tables.Options, horizon: int | None, target: str, experts: int | None
) -> Game:
    """A labelled table, with a pool of classifiers as its experts."""
    env = _read_pool(files.version(path), options, target, experts)
    horizon = rounds_or_default(horizon)
    error_rate = 1 - np.bincount(env.labels).max() / len(env.labels)
    least = (env.votes != env.labels[:, None]).mean(axis=0).min() * horizon
    game = Game(env, horizon, env.arms, error_rate * horizon, env.votes.shape[1])
    return game._replace(best_expert_loss=least, has_features=True)


def from_rows(path: Any, options: tables.Options, horizon: int | None, target: str) -> Game:
    """One pass over a labelled table, with its features as the contexts."""
    env = _read_rows(files.version(path), options, target)
    horizon = len(env.y) if horizon is None else horizon
    error_rate = 1 - np.bincount(env.y).max() / len(env.y)
    return Game(env, horizon, env.arms, error_rate * horizon, has_features=True)


def rounds_or_default(horizon: int | None) -> int:
    return _HORIZON if horizon is None else horizon


def arms_or_default(arms: int | None) -> int:
    return as_size("arms", 10 if arms is None else arms, least=2, most=_MOST_ARMS)


def best_and_gap(best_mean: Any, gap: Any) -> tuple[Any, Any]:
    return 0.1 if best_mean is None else best_mean, 0.2 if gap is None else gap


def _best_subset(totals: Any, subset: int | None) -> dict[str, Any]:
    """The field of a `Game` for the expert that spreads over the best arms."""
    return {"best_expert_loss": jnp.sort(totals)[:subset].mean()}


def _subsets(arms: int, subset: int | None) -> tuple[np.ndarray | None, dict[str, Any]]:
    """The advice, and the fields of a `Game` that describe it."""
    if subset is None:
        return None, {}
    advice = bandits.subset_experts(arms, as_size("subset", subset, most=arms))
    return advice, {"experts": len(advice), "subset": subset}


@functools.lru_cache(maxsize=4)
def _read_pool(
    file: files.Version, options: tables.Options, target: str, experts: int | None
) -> bandits.Classification:
    features, labels = tables.read_labelled(file[0], target, options)
    size = {} if experts is None else {"experts": experts}
    return bandits.Classification.from_table(features, labels, **size)


@functools.lru_cache(maxsize=4)
def _read_rows(file: files.Version, options: tables.Options, target: str) -> Any:
    return bandits.LabelledRows.from_table(*tables.read_labelled(file[0], target, options))
