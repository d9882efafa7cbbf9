"""The school model against a simulated learner, as a kernel."""

from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp

from jaxlearn.core.checks import Flag, nan_unless, require_key, status_code
from jaxlearn.core.loops import varying_like
from jaxlearn.core.status import Status
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.teaching.eliminations import Eliminations, build_eliminations
from jaxlearn.teaching.monomials import Monomials
from jaxlearn.teaching.school import (
    School,
    can_afford,
    checked,
    cost,
    pass_chances,
    require_answers,
    round_rates,
)


class SchoolRun(NamedTuple):
    """One seed of `run_school`."""

    success: jax.Array
    """1.0 if the target is the only hypothesis that the learner has left, and else 0.0."""
    rivals: jax.Array
    """The number of others that it has left."""
    cost: jax.Array
    tests: jax.Array
    quizzes: jax.Array
    """The quizzed points are the first so many of the sequence."""
    examples: jax.Array
    taught: jax.Array
    """The points that were taught, in order, and then −1."""
    status: jax.Array
    """A `jaxlearn.Status`; 0 means fine."""


class _State(NamedTuple):
    tests: jax.Array
    quizzes: jax.Array
    examples: jax.Array
    taught: jax.Array
    by_quizzes: jax.Array  # the teacher's two states
    by_examples: jax.Array
    alive: jax.Array
    has_passed: jax.Array


def run_school(
    key: jax.Array,
    cls: FiniteClass | Monomials,
    target: Any,
    learner: Any,
    school: School,
    *,
    answers: Literal["uniform", "evasive"] = "uniform",
    sequence: Any = None,
) -> SchoolRun:
    """One seed of the `School`, until a test is passed or the sequence or the budget runs out.

    Args:
        key: A JAX random key.
        cls: The teacher's class. Static.
        target: A row of it; or for `Monomials` a mask, which is static.
        learner: The hypotheses that the learner holds, in the same form, the target among them.
            Inside a `FiniteClass`, it may also be another.
        school: The teacher. Its numbers set the dtype.
        answers: A "uniform" learner draws one of its hypotheses for each quiz and each test. An
            "evasive" one passes every test, and gives the answer less likely to bring an example.
        sequence: Different points to quiz in order, and then any −1. By default the greedy set.

    Returns:
        A `SchoolRun`, with ``success``, the ``cost`` and the points ``taught``.

    >>> cls = FiniteClass(jnp.tri(9, 8, -1))
    >>> run = run_school(jax.random.key(0), cls, 3, [3, 7], School(tests=False))
    >>> run.success.item(), run.quizzes.item()
    (1.0, 2)
    """
    require_key(key)
    require_answers(answers)
    if answers == "adversarial":
        raise ValueError(
            "answers='adversarial' plans ahead, which only school_success can; use 'evasive'"
        )
    school, ok = checked(school)
    eliminations = build_eliminations(cls, target, learner, sequence, school.gamma.dtype)
    return _run(key, eliminations, school, ok & eliminations.ok, answers == "evasive")


@partial(jax.jit, static_argnums=4)
def _run(
    key: jax.Array, eliminations: Eliminations, school: School, ok: Flag, is_evasive: bool
) -> SchoolRun:
    dtype, teacher, passing = (
        school.gamma.dtype,
        eliminations.teacher,
        pass_chances(school, eliminations, jnp),
    )
    steps = jnp.where(ok, (eliminations.points >= 0).sum(dtype=jnp.int32), 0)

    def spent(state: _State) -> jax.Array:
        return cost(school, *(count.astype(dtype) for count in state[:3]))

    def goes_on(state: _State) -> jax.Array:
        return (state.quizzes < steps) & can_afford(school, spent(state)) & ~state.has_passed

    def one_round(state: _State) -> _State:
        step, alive = state.quizzes, state.alive
        test, passes, errs, teach = jax.random.uniform(jax.random.fold_in(key, step), (4,), dtype)
        alpha, beta = round_rates(school, eliminations, state.by_quizzes, state.by_examples, jnp)
        size, wrong = alive.sum(dtype=dtype), (alive & eliminations.wrong[step]).sum(dtype=dtype)
        if is_evasive:
            is_passed, is_wrong = True, (wrong > 0) & school.swapped
        else:
            is_passed = passes < jnp.where(alive, passing, 0).sum() / size
            is_wrong = errs < wrong / size
        has_passed = (test < beta) & is_passed
        is_taught = ~has_passed & ((is_wrong != school.swapped) | (teach < alpha))
        return _State(
            tests=state.tests + (test < beta),
            quizzes=step + ~has_passed,
            examples=state.examples + is_taught,
            taught=state.taught.at[state.examples].set(
                jnp.where(is_taught, eliminations.points[step], -1)
            ),
            by_quizzes=teacher.after(state.by_quizzes, step),
            by_examples=jnp.where(
                is_taught, teacher.after(state.by_examples, step), state.by_examples
            ),
            alive=alive & ~(is_taught & eliminations.wrong[step]),
            has_passed=has_passed,
        )

    zero, unseen, nothing = jnp.int32(0), jnp.asarray(teacher.start()), 0 * eliminations.points - 1
    start = _State(zero, zero, zero, nothing, unseen, unseen, eliminations.held, jnp.bool(False))
    end = jax.lax.while_loop(
        goes_on, one_round, varying_like(start, (key, eliminations, school, ok))
    )
    rivals = end.alive.sum(dtype=jnp.int32) - 1
    results = (rivals == 0).astype(dtype), rivals, spent(end), end.tests, end.quizzes, end.examples
    status = status_code(jnp.logical_not(ok), Status.INVALID_INPUT)
    return SchoolRun._make((*nan_unless(ok, results), end.taught, status))
