"""A log's columns, checked, and the result that every estimator returns."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxlearn.core.checks import (
    Flag,
    as_array,
    as_floats,
    inspectable,
    is_traced,
    nan_unless,
    require_finite,
    require_index,
    require_positive_share,
    require_shape,
    status_code,
)
from jaxlearn.core.status import Status


class Estimate(NamedTuple):
    """An estimate of a policy's mean loss in a round."""

    value: jax.Array
    standard_error: jax.Array
    """It assumes that the rows are independent. It is NaN if the estimate rests on one row."""
    effective_size: jax.Array
    """(Σw)²/Σw² for the rows' weights w: about how many rows of its own play the estimate is worth.
    If it is small, the standard error is unreliable too."""
    status: jax.Array
    """A `jaxlearn.Status`; 0 means fine."""

    @classmethod
    def _unless_invalid(cls, ok: Flag, *numbers: jax.Array) -> "Estimate":
        status = status_code(jnp.logical_not(ok), Status.INVALID_INPUT)
        return cls(*nan_unless(ok, numbers), status)  # type: ignore[call-arg]


class Rows(NamedTuple):
    """Each field has shape [T]."""

    arms: Any
    losses: Any
    logged: Any


def checked_rows(arms: Any, losses: Any, logged: Any, count: int) -> tuple[Rows, Flag]:
    """The log for ``count`` arms, and whether it is valid. ``logged`` may be None."""
    losses = as_floats("losses", losses, "rows")
    arms = inspectable(as_array("arms", arms, "rows"))
    require_shape("arms", arms, losses.shape, "one for each of losses")
    ok = require_finite("losses", losses) & require_index("arms", arms, count)
    if logged is not None:
        logged = inspectable(as_floats("logged", logged, "rows", dtype=losses.dtype))
        require_shape("logged", logged, losses.shape, "one for each of losses")
        ok &= require_positive_share("logged", logged)
    return Rows(arms.astype(np.int32), losses, logged), ok


def pulls_of(arms: Any, count: int) -> Any:
    """How often the log played each arm, on the host if it is concrete."""
    if is_traced(arms):
        return jnp.zeros(count, jnp.int32).at[arms].add(1)
    return np.bincount(arms, minlength=count)
