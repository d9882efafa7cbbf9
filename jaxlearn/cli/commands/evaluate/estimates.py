"""Each target's estimates, as a table and as JSON."""

import json
import re
import warnings
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlearn import bandits
from jaxlearn.bandits.envs.labelled import with_unit_scale
from jaxlearn.cli.arguments.names import matching_name
from jaxlearn.cli.commands.evaluate.inputs import Log, Request
from jaxlearn.core.output import aligned, plain, printable
from jaxlearn.experiments import learners
from jaxlearn.experiments.games import Game
from jaxlearn.report.labels import rounded

_FEW_ROWS = 30
_STANDARD_ERRORS = 5


class Row(NamedTuple):
    target: str
    method: str
    value: float
    standard_error: float
    effective_size: float


def estimate(log: Log, request: Request, seed: int) -> list[Row]:
    """The log's own mean, and then each target's by each method that applies."""
    size = len(log.outcomes)
    error = log.outcomes.std(ddof=1) / size**0.5
    rows = [Row("the log itself", "mean", log.outcomes.mean(), error, size)]
    policies = [matching_name("policy", typed, learners.POLICIES) for typed in request.policies]
    with jax.enable_x64():
        for name in [*log.targets, *policies]:
            try:
                rows += (
                    _weighted(log, name)
                    if name in log.targets
                    else [_replayed(log, request, name, seed)]
                )
            except (TypeError, ValueError) as refusal:
                raise ValueError(f"{name}: {_with_arm_names(str(refusal), log.names)}") from None
    if few := dict.fromkeys(row.target for row in rows[1:] if row.effective_size < _FEW_ROWS):
        warnings.warn(
            f"the effective size is under {_FEW_ROWS} for {printable(', '.join(few))}, so the "
            "standard errors there are unreliable",
            stacklevel=1,
        )
    return rows


def to_text(log: Log, request: Request, rows: list[Row]) -> str:
    dropped = f" ({log.left_out:,} more dropped)" if log.left_out else ""
    kind, better = ("reward", "higher") if request.is_reward else ("loss", "lower")
    table: list[tuple[Any, ...]] = [("target", "method", f"mean {kind}", "effective size")]
    table += [
        (
            row.target,
            row.method,
            rounded(row.value, row.standard_error),
            f"{row.effective_size:,.0f}",
        )
        for row in rows
    ]
    heading = f"{len(log.arms):,} rows{dropped}, {len(log.names):,} arms"
    return "\n".join(
        [heading, "", *aligned(table), "", f"± one standard error; {better} is better."]
    )


def to_json(log: Log, request: Request, rows: list[Row]) -> str:
    record = {"rows": len(log.arms), "dropped": log.left_out, "arms": log.names}
    record |= {"outcome": "reward" if request.is_reward else "loss", "estimates": rows}
    return json.dumps(plain(record), allow_nan=False)


def _weighted(log: Log, name: str) -> list[Row]:
    """The estimates are linear in the outcome, so rewards need no conversion."""
    methods: Any = ["ips", "snips"] + ["dr"] * (log.model is not None)
    logged: Any = log.logged
    target = log.targets[name]()
    found = [
        bandits.evaluate(log.arms, log.outcomes, logged, target, m, log.model) for m in methods
    ]
    weight = bandits.evaluate(log.arms, np.ones(len(log.arms)), logged, target)
    if abs(weight.value - 1) > _STANDARD_ERRORS * weight.standard_error + 0.01:
        warnings.warn(
            f"the weights for {printable(name)} average {weight.value:.3g}, where 1 is expected: "
            "the logged chances are wrong, or the log rarely or never does what this target does",
            stacklevel=1,
        )
    return [Row(name, m, *map(float, each[:3])) for m, each in zip(methods, found, strict=True)]


def _replayed(log: Log, request: Request, name: str, seed: int) -> Row:
    """The policy is tuned for the number of rows that it can expect to keep."""
    arms, contexts = int(log.arms.max()) + 1, None
    if name in ("exp4l", "hedge"):
        raise ValueError("it needs more than a log holds")
    if learners.uses_context(name):
        if log.features is None:
            raise ValueError("it needs at least one --feature COLUMN")
        contexts = with_unit_scale(log.features)
    elif log.features is not None:
        warnings.warn(f"{name} ignores the features", stacklevel=1)
    horizon = max(2, round(len(log.arms) * (1 / arms if log.logged is None else log.logged.min())))
    is_bounded = log.outcomes.min() >= 0 and log.outcomes.max() <= 1
    game = Game(None, horizon, arms, horizon, noise=None if is_bounded else log.outcomes.std())
    policy = learners.learner(name, game, None, {})
    if policy.needs_unit_losses and not is_bounded:
        raise ValueError(
            f"it needs column {request.outcome!r} to lie in [0, 1], and that goes from "
            f"{log.outcomes.min():g} to {log.outcomes.max():g}; rescale it, or try gaussianucb"
        )
    losses = 1 - log.outcomes if request.is_reward else log.outcomes
    found = bandits.replay(
        jax.random.key(seed), policy, log.arms, losses, log.logged, contexts=contexts
    )
    value, error, size = map(float, found[:3])
    return Row(name, "replay", 1 - value if request.is_reward else value, error, size)


def _with_arm_names(message: str, names: list[str]) -> str:
    """The library knows the arms by their numbers, and the rows by theirs from 0."""
    message = re.sub(r"plays arm (\d+)", lambda m: f"plays arm {names[int(m[1])]!r}", message)
    return re.sub(r"logged\[(\d+)\]", lambda m: f"the chance in data row {int(m[1]) + 1}", message)
