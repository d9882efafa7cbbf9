"""How much each row's label is worth to a logistic model. The highest score is asked for."""

import jax
import jax.numpy as jnp

from jaxlearn.active.models.logistic import Examples, Logistic, solve_hessian
from jaxlearn.core.numerics import matmul


def uncertainty(model: Logistic, logits: jax.Array) -> jax.Array:
    """For each row, minus the lead of its likeliest class over the next.

    With two classes the lead is measured in logits, which put the rows in the same order.
    """
    return -abs(logits[0]) if len(logits) == 1 else -margins(model, logits)


def margins(model: Logistic, logits: jax.Array) -> jax.Array:
    """For each row, the chance of its likeliest class minus that of the next."""
    chances = jnp.exp(model.log_chances(logits))
    is_first = jnp.arange(len(chances))[:, None] == chances.argmax(axis=0)[None]
    return chances.max(axis=0) - jnp.where(is_first, -jnp.inf, chances).max(axis=0)


def most_uncertain(scores: jax.Array, is_open: jax.Array, count: int) -> jax.Array:
    """The ``count`` open rows of highest score. If fewer are open, the best is repeated."""

    def take_best(left: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        best = left.argmax()
        return left.at[best].set(-jnp.inf), jnp.where(left[best] > -jnp.inf, best, scores.argmax())

    scores = jnp.where(is_open, scores, -jnp.inf)
    return jax.lax.scan(take_best, scores, length=count)[1].astype(jnp.int32)


def expected_errors(
    model: Logistic,
    examples: Examples,
    alpha: jax.Array,
    pool: jax.Array,
    is_unlabelled: jax.Array,
    candidates: jax.Array,
) -> jax.Array:
    """For each candidate, the mistakes that the model expects to make once it has that label.

    A label y for the row x moves the coefficients by one Newton step, which is
    H⁻¹x (y − p)/(1 + p(1 − p) xᵀH⁻¹x). No model is refitted.

    Args:
        pool: Shape [n, features].
        is_unlabelled: Shape [n]. Mistakes are counted on these rows, but for the candidate.
        candidates: Indices into the pool.
    """
    logits, rows = model.logits(pool), pool[candidates]
    directions = jax.lax.map(lambda c: solve_hessian(examples.rows, c, alpha, rows.T), model.coef)
    answers = model.targets(jnp.arange(len(model.is_seen), dtype=jnp.int32)).T

    def of_candidate(one: tuple[jax.Array, jax.Array]) -> jax.Array:
        index, direction = one
        own, influence = logits[:, index], matmul(direction, pool.T)
        p = jax.nn.sigmoid(own)
        shrinkage = 1 + p * (1 - p) * influence[:, index]
        is_counted = is_unlabelled & (jnp.arange(len(pool)) != index)

        def mistakes(answer: jax.Array) -> jax.Array:
            moved = logits + influence * ((answer - p) / shrinkage)[:, None]
            return _chance_of_error(model, moved).sum(where=is_counted)

        chances = jnp.exp(model.log_chances(own[:, None]))[:, 0]
        return (chances * jax.lax.map(mistakes, answers)).sum()

    return jax.lax.map(of_candidate, (candidates, jnp.moveaxis(directions, 2, 0)))


def _chance_of_error(model: Logistic, logits: jax.Array) -> jax.Array:
    if len(logits) == 1:
        return jax.nn.sigmoid(-abs(logits[0]))
    # A model that rejects every class leaves them equally likely.
    chances = jax.nn.sigmoid(logits) + jnp.finfo(logits.dtype).tiny
    chances = jnp.where(model.is_seen[:, None], chances, 0)
    return 1 - chances.max(axis=0) / chances.sum(axis=0)
