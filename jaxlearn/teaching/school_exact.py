"""The school model's chance of success, by a recursion over its rounds."""

from typing import Any, NamedTuple

import numpy as np

from jaxlearn.core.budget import BYTES_A_STEP, DEFAULT_STEPS, Budget, BudgetExceeded
from jaxlearn.core.checks import is_traced
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.teaching.eliminations import Eliminations, build_eliminations
from jaxlearn.teaching.monomials import Monomials
from jaxlearn.teaching.school import (
    Answers,
    School,
    can_afford,
    checked,
    cost,
    pass_chances,
    require_answers,
    round_rates,
)

_STEPS_A_STATE = 2000


class _State(NamedTuple):
    """All of the past that matters. Histories that share it are worked out once."""

    by_examples: bytes
    alive: bytes
    spent: float


class _Round(NamedTuple):
    """What may follow a state, unless a test is passed."""

    alpha: float
    wrong: float  # the share of the learner's hypotheses that err in the quiz
    ways: list[tuple[float, _State, _State]]  # a chance, and the state if untaught and if taught


def school_success(
    cls: FiniteClass | Monomials,
    target: Any,
    learner: Any,
    school: School,
    *,
    answers: Answers = "uniform",
    sequence: Any = None,
    max_steps: int = DEFAULT_STEPS,
) -> float:
    """Compute the exact probability that `run_school` leaves the learner with only the target.

    The recursion's states can double in each round. The default cap allows about 50,000.

    Args:
        cls: The teacher's class.
        target: A row of it, or for `Monomials` a mask [n].
        learner: The learner's hypotheses, as for `run_school`.
        school: The teacher's settings (Ying and Zhang 2017).
        answers: "uniform" or "evasive", as for `run_school`; or "adversarial", for the learner that
            minimises this probability by answering with any hypothesis that it has left.
        sequence: Shape [steps]: distinct points to quiz in order. By default the greedy set.
        max_steps: The cap on work.

    Returns:
        The probability of success.

    Raises:
        jaxlearn.BudgetExceeded: If it needs over ``max_steps``.

    >>> cls = FiniteClass(np.tri(100, 100))
    >>> round(school_success(cls, 49, [9, 29, 49, 69, 89], School(tests=False)), 4)
    0.9167
    """
    require_answers(answers)
    if is_traced((target, learner, school, sequence)):
        raise TypeError("school_success runs on the host, so its arguments cannot be traced")
    school, steps = checked(school, float)[0], Budget(max_steps)
    eliminations = build_eliminations(cls, target, learner, sequence, float)
    with np.errstate(divide="ignore"):  # the logarithm of k = 0, or of a sure mistake
        rounds = _rounds(school, eliminations, answers, steps)
    values: dict[_State, float] = {}
    for layer in reversed(rounds):
        values = {
            state: _value(step, values, school.swapped, answers) for state, step in layer.items()
        }
    (success,) = values.values()
    return float(success)


def _rounds(
    school: School, eliminations: Eliminations, answers: str, budget: Budget
) -> list[dict[_State, _Round | float]]:
    """The states that each round can start in, with what follows or else their value."""
    teacher, steps = eliminations.teacher, int((eliminations.points >= 0).sum())
    by_quizzes = teacher.start()
    passing = (
        pass_chances(school, eliminations, np)
        if answers == "uniform"
        else 1 + 0 * eliminations.errors
    )
    # For each hypothesis, the last round that can eliminate it.
    last = np.where(eliminations.wrong[:steps], np.arange(steps)[:, None], -1).max(
        axis=0, initial=-1
    )
    price = _STEPS_A_STATE + (by_quizzes.nbytes + 2 * len(last)) // BYTES_A_STEP
    is_limited = np.isfinite(school.budget)  # if not, states that differ in cost are one

    def follow(state: _State, step: int) -> _Round | float:
        alive = np.frombuffer(state.alive, bool)
        if (size := alive.sum()) == 1:
            return 1.0
        if (alive & (last < step)).sum() > 1 or not can_afford(school, state.spent):
            return 0.0
        before = np.frombuffer(state.by_examples, by_quizzes.dtype)
        alpha, beta = round_rates(school, eliminations, by_quizzes, before, np)
        after = teacher.after(before, step).tobytes(), (alive & ~eliminations.wrong[step]).tobytes()
        ways = []
        for tests, chance in enumerate([1 - beta, beta * (1 - passing[alive].mean())]):
            if chance > 0:
                untaught, taught = (
                    float(f"{state.spent + is_limited * cost(school, tests, 1, examples):.12g}")
                    for examples in (0, 1)
                )
                ways.append((chance, state._replace(spent=untaught), _State(*after, taught)))
        return _Round(alpha, (alive & eliminations.wrong[step]).sum() / size, ways)

    rounds, states = [], [_State(by_quizzes.tobytes(), eliminations.held.tobytes(), 0.0)]
    for step in range(steps + 1):
        try:
            budget.spend(price * len(states))
        except BudgetExceeded:
            raise BudgetExceeded(
                f"the exact chance of success needs more than the budget of {budget.steps:,} "
                f"steps: round {step + 1} of {steps} has {len(states):,} states. Raise max_steps= "
                "to go on, or estimate it with run_school"
            ) from None
        rounds.append(layer := {state: follow(state, step) for state in states})
        ways = (way for r in layer.values() if isinstance(r, _Round) for way in r.ways)
        if not (states := list(dict.fromkeys(state for way in ways for state in way[1:]))):
            break
        by_quizzes = teacher.after(by_quizzes, step)
    return rounds


def _value(step: _Round | float, values: dict[_State, float], swapped: bool, answers: str) -> float:
    if not isinstance(step, _Round):
        return step
    total = 0.0
    for chance, untaught, taught in step.ways:
        sure, unsure = values[taught], step.alpha * values[taught]
        unsure += (1 - step.alpha) * values[untaught]
        if_wrong, if_right = (unsure, sure) if swapped else (sure, unsure)
        if answers == "uniform" or step.wrong == 0:
            total += chance * (step.wrong * if_wrong + (1 - step.wrong) * if_right)
        else:
            total += chance * (unsure if answers == "evasive" else min(sure, unsure))
    return total
