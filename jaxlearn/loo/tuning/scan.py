"""The search for one penalty. The risk can have several minima, so it scans before it refines.

Each point gives the risk and its slope in log α. While the risk is least at an end of the range
and still falls there, the range grows by a decade. After that, the next point is the lowest on the
cubics that join neighbouring points, in whichever valley that lies.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxlearn.core.loops import varying_like
from jaxlearn.loo.model import Coefficients, Model
from jaxlearn.loo.tuning.objective import Objective, Trial

_REFINEMENTS = 10
_WIDENINGS = 12
_FLAT = 1e-6  # The range does not grow where the slope is less than this share of the risk.
_TOLERANCE = 1e-3  # in log α
_FAILURES_THAT_END_IT = 3


class Scan(NamedTuple):
    """The points tried, in order, and then NaN."""

    log_alphas: jax.Array
    risks: jax.Array
    slopes: jax.Array
    starts: Coefficients
    best: Trial
    tried: jax.Array
    last: jax.Array
    """The index of the scan's last point."""
    widenings: jax.Array
    following: jax.Array
    """The point to try next, or NaN."""


def scan(model: Model, objective: Objective, bounds: jax.Array, is_automatic: bool) -> Scan:
    """Search between the logarithms ``bounds``. An automatic range may end early, or grow."""
    # With an L1 penalty the risk jumps wherever a feature enters, so slopes say less.
    most, spacing = (48, math.log(10)) if model.l1_ratio is None else (118, math.log(10) / 10)
    low, high = bounds
    intervals = jnp.clip(jnp.ceil((high - low) / spacing), 4, most - 1).astype(jnp.int32)
    width = math.prod(model.users_family.shape)
    varying = (model.X[:1] != model.X).any(axis=0).sum() + model.intercept
    most_freedom = width * jnp.minimum((model.weights > 0).sum(), varying)

    def advance(now: Scan) -> Scan:
        distances = jnp.where(jnp.isnan(now.risks), jnp.inf, abs(now.log_alphas - now.following))
        start = jax.tree.map(lambda stack: stack[distances.argmin()], now.starts)
        risk, slope, trial = jax.jvp(
            lambda x: objective.risk(x, start), (now.following,), (jnp.ones_like(low),), True
        )
        is_best = jnp.isnan(now.risks).all() | (risk < jnp.nanmin(now.risks))
        best = jax.tree.map(lambda *pair: jnp.where(is_best, *pair), trial, now.best)
        point = now.following, risk, slope, trial.start
        log_alphas, risks, slopes, starts = jax.tree.map(
            lambda stack, new: stack.at[now.tried].set(new), tuple(now[:4]), point
        )

        # Once the penalty hardly shrinks the fit, the risk is near a parabola in α.
        is_past_all = (most_freedom - trial.estimate.leverage.sum() < 0.1) & (slope < 0)
        last_usable = jnp.where(jnp.isnan(risks), -1, jnp.arange(len(risks))).max()
        keeps_failing = (last_usable >= 0) & (now.tried - last_usable >= _FAILURES_THAT_END_IT)
        ends = (is_automatic & (is_past_all | keeps_failing)) | jnp.logical_not(model.ok)
        last, tried = jnp.where(ends, jnp.minimum(now.last, now.tried), now.last), now.tried + 1
        on_grid = high - (high - low) * tried.astype(low.dtype) / intervals.astype(low.dtype)
        beyond = _beyond_the_edge(log_alphas, risks, slopes)
        widens = is_automatic & (tried > last) & ~jnp.isnan(beyond) & (now.widenings < _WIDENINGS)
        widenings = now.widenings + widens
        following = jnp.where(widens, beyond, _lowest_between(log_alphas, risks, slopes))
        following = jnp.where(tried <= last, on_grid, following)
        return Scan(
            log_alphas=log_alphas,
            risks=risks,
            slopes=slopes,
            starts=starts,
            best=best,
            tried=tried,
            last=last,
            widenings=widenings,
            following=jnp.where(tried > last + widenings + _REFINEMENTS, jnp.nan, following),
        )

    empty = jnp.full(most + _WIDENINGS + _REFINEMENTS, jnp.nan, low.dtype)
    first = Scan(
        log_alphas=empty,
        risks=empty,
        slopes=empty,
        starts=jax.tree.map(lambda x: jax.lax.broadcast(x, empty.shape), objective.cold_start),
        best=objective.blank(high),
        tried=jnp.int32(0),
        last=intervals,
        widenings=jnp.int32(0),
        following=high,
    )
    return jax.lax.while_loop(
        lambda now: ~jnp.isnan(now.following), advance, varying_like(first, (model, bounds))
    )


def _beyond_the_edge(log_alphas: jax.Array, risks: jax.Array, slopes: jax.Array) -> jax.Array:
    """A decade past the best point, if that is the last one downhill. Otherwise it is NaN."""
    best = jnp.nanargmin(risks)
    downhill = -jnp.sign(slopes[best])
    is_last = ~((log_alphas - log_alphas[best]) * downhill > 0).any()
    still_falls = abs(slopes[best]) > _FLAT * abs(risks[best])
    return jnp.where(is_last & still_falls, log_alphas[best] + downhill * math.log(10), jnp.nan)


def _lowest_between(log_alphas: jax.Array, risks: jax.Array, slopes: jax.Array) -> jax.Array:
    """Where the joining cubics are lowest, or NaN if that is at a point already tried."""
    order = jnp.argsort(log_alphas)
    x, heights, slopes = log_alphas[order], risks[order] - jnp.nanmin(risks), slopes[order]
    widths, rise = jnp.diff(x), jnp.diff(heights)
    first, second = slopes[:-1] * widths, slopes[1:] * widths
    square, cube = 3 * rise - 2 * first - second, first + second - 2 * rise
    share = -first / (square + jnp.sqrt(square**2 - 3 * cube * first))
    lows = heights[:-1] + share * (first + share * (square + share * cube))
    is_new = jnp.minimum(share, 1 - share) * widths > _TOLERANCE
    lows = jnp.where(is_new & (lows < 0), lows, jnp.inf)
    return jnp.where(lows.min() < 0, (x[:-1] + share * widths)[lows.argmin()], jnp.nan)
