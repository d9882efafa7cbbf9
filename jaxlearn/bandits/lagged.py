"""Feedback that arrives late or in batches, as a policy that holds the one being played."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxlearn.bandits import steps, traits
from jaxlearn.bandits.protocols import Advice, Feedback
from jaxlearn.core.loops import varying_like
from jaxlearn.core.nodes import pytree_node
from jaxlearn.core.sampling import as_key, entry

_MOST_PENDING_NUMBERS = 100_000_000


class LaggedState(NamedTuple):
    learning: Any
    """The state after all the feedback that has arrived."""
    acting: Any
    """With batches, that state as it was when the batch began."""
    pending: Any
    """With a delay, the advice and feedback of the last rounds, in a circular buffer."""


@pytree_node
@dataclass(frozen=True)
class Lagged:
    """Round t's feedback arrives after round t + ``delay``, and is acted on from the next batch."""

    policy: Any
    delay: int = field(metadata={"static": True})
    batch: int = field(metadata={"static": True})

    @property
    def uses_context(self) -> bool:
        return traits.uses_context(self.policy)

    def init(
        self, key: jax.Array, arms: int, advice: Advice | None, dtype: DTypeLike, *context: Any
    ) -> LaggedState:
        if getattr(self.policy, "_needs_prompt_feedback", False):
            raise TypeError(f"{type(self.policy).__name__} takes no delay and no batches")
        state = jax.tree.map(jnp.asarray, self.policy.init(key, arms, advice, dtype, *context))
        blank = steps.blank_feedback(self.policy, jnp.zeros(arms, dtype), *context)
        one_round = self._kept(advice, blank)
        size = self.delay * sum(leaf.size for leaf in jax.tree.leaves(one_round))
        if size > _MOST_PENDING_NUMBERS:
            raise ValueError(
                f"a delay of {self.delay:,} keeps {size:,} numbers pending for each seed; the "
                f"limit is {_MOST_PENDING_NUMBERS:,}"
            )
        pending = jax.tree.map(lambda x: jnp.zeros((self.delay, *x.shape), x.dtype), one_round)
        return LaggedState(
            state, state if self.batch > 1 else None, pending if self.delay else None
        )

    def weights(self, state: LaggedState, advice: Advice | None, *context: Any) -> jax.Array:
        acting = state.acting if self.batch > 1 else state.learning
        return self.policy.weights(acting, advice, *context)

    def update(self, state: LaggedState, advice: Advice | None, feedback: Feedback) -> LaggedState:
        (learning, acting, pending), t = state, feedback.t

        def either(flag: jax.Array, first: Any, second: Any) -> Any:
            inputs = state, feedback, self.policy
            return jax.lax.cond(
                flag, lambda: varying_like(first(), inputs), lambda: varying_like(second(), inputs)
            )

        def redrawn(stale: Any) -> Any:
            key = as_key(steps.spare_words(feedback.words, steps.REDRAW))
            return steps.redrawn(self.policy, stale, key)

        if self.delay:
            slot = t % self.delay
            old_advice, old = jax.tree.map(lambda rows: entry(rows, slot), pending)
            old = old._replace(t=t - self.delay)  # Unlike the stored copy, all seeds share this.
            learning = either(
                t > self.delay,
                lambda: steps.next_state(self.policy, state.learning, old_advice or advice, old),
                lambda: redrawn(state.learning),
            )
            newest = self._kept(advice, feedback)
            pending = jax.tree.map(lambda rows, row: rows.at[slot].set(row), pending, newest)
        else:
            learning = steps.next_state(self.policy, learning, advice, feedback)
        if self.batch > 1:
            acting = either(t % self.batch == 0, lambda: learning, lambda: redrawn(state.acting))
        return LaggedState(learning, acting, pending)

    def tidy(self, state: LaggedState, fixed_advice: Advice | None) -> LaggedState:
        if not hasattr(self.policy, "tidy"):
            return state
        return state._replace(learning=self.policy.tidy(state.learning, fixed_advice))

    def _kept(self, advice: Advice | None, feedback: Feedback) -> tuple[Advice | None, Feedback]:
        """What must be stored of a round."""
        context = feedback.context if self.uses_context else None
        changing = None if advice is None or advice.fixed else advice
        return changing, feedback._replace(t=None, context=context)  # type: ignore[arg-type]
