"""The rounds at which a run records its regret."""

from typing import Any

import numpy as np

from jaxlearn.bandits.bounds import MOST_ROUNDS
from jaxlearn.core.checks import as_concrete, require
from jaxlearn.core.sizes import as_size

_ON_A_LOG_SCALE = 50


def as_checkpoints(checkpoints: Any, horizon: int) -> tuple[int, np.ndarray | None]:
    """The most checkpoints that are evenly spaced, and any rounds that take their place."""
    if isinstance(checkpoints, str):
        if checkpoints != "log":
            raise ValueError(
                f'checkpoints must be a count, a list of rounds or "log"; got {checkpoints!r}'
            )
        return 1, np.unique(np.geomspace(1, horizon, _ON_A_LOG_SCALE).round()).astype(np.int32)
    if not isinstance(checkpoints, list | tuple | range) and not np.ndim(checkpoints):
        return as_size("checkpoints", checkpoints, most=MOST_ROUNDS), None
    rounds = as_concrete("checkpoints", checkpoints, "rounds").astype(float)
    within = f"be a whole number from 1 to the horizon, {horizon:,}"
    require("checkpoints", rounds, lambda t: (t >= 1) & (t <= horizon) & (t % 1 == 0), within)
    require("checkpoints", rounds, lambda t: np.diff(t, prepend=0) > 0, "exceed the one before")
    return 1, rounds.astype(np.int32)
