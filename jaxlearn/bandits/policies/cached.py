"""Exponential weights that are kept from round to round, and recomputed only where they change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxlearn.bandits.policies.totals import ExpertTotals
from jaxlearn.bandits.policies.weights import recentred
from jaxlearn.bandits.protocols import Advice, Feedback
from jaxlearn.core.nodes import pytree_node
from jaxlearn.core.sampling import entry

_SMALLEST_SUM = 2.0**-16


class _State(NamedTuple):
    totals: jax.Array
    weights: jax.Array
    """Always exp(−η·totals)."""


@pytree_node
@dataclass(frozen=True)
class CachedWeights:
    """Plays as an `ImportanceWeighted` policy with a constant η does, with less work.

    Over arms, a round takes one exponential instead of K. The least total is looked for only when
    the weights have become small. A weight is always computed from its total and never from an
    older weight. So rounding does not build up, and a weight that has underflowed can come back.
    """

    policy: Any
    takes_advice: bool = field(metadata={"static": True})

    def init(self, key: jax.Array, arms: int, advice: Advice | None, dtype: DTypeLike) -> _State:
        size = advice.experts if self.takes_advice and advice else arms
        return _State(jnp.zeros(size, dtype), jnp.ones(size, dtype))

    def weights(self, state: _State, advice: Advice | None) -> jax.Array:
        if self.takes_advice and advice:
            return advice.arm_weights(state.weights)
        weights: jax.Array = self.policy._offered(state.weights)
        return weights

    def update(self, state: _State, advice: Advice | None, feedback: Feedback) -> _State:
        arm, estimate = feedback.arm, self.policy._estimate(feedback)
        if self.takes_advice and advice:
            return self._in_range(self._state(state.totals + advice.charge(arm, estimate)))
        total, weight = self._state(entry(state.totals, arm) + estimate)
        state = _State(state.totals.at[arm].set(total), state.weights.at[arm].set(weight))
        return _unless(weight >= _SMALLEST_SUM, self._in_range, state)

    def tidy(self, state: _State, fixed_advice: Advice | None) -> _State:
        return self._state(recentred(state.totals))

    def uncached(self, state: _State) -> Any:
        """The state in the form that the policy's own methods take."""
        return ExpertTotals(state.totals) if self.takes_advice else state.totals

    def _in_range(self, state: _State) -> _State:
        return _unless(state.weights.sum() >= _SMALLEST_SUM, lambda s: self.tidy(s, None), state)

    def _state(self, totals: jax.Array) -> _State:
        return _State(totals, jnp.exp(-self.policy.eta * totals))


def _unless(is_fine: jax.Array, mend: Callable[[_State], _State], state: _State) -> _State:
    after: _State = jax.lax.cond(is_fine, lambda state: state, mend, state)
    return after
