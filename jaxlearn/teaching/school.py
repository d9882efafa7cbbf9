"""The settings of the school model (Ying and Zhang 2017), and the chances in one of its rounds."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np

from jaxlearn.core.checks import (
    Flag,
    as_array,
    as_floats,
    nan_unless,
    require,
    require_nonnegative,
    require_open_interval,
)
from jaxlearn.core.names import unknown_name
from jaxlearn.core.nodes import pytree_node
from jaxlearn.core.sizes import as_size
from jaxlearn.teaching.eliminations import Eliminations

Answers = Literal["uniform", "evasive", "adversarial"]

_SLACK = 1e-6  # so that both dtypes take 1/0.01 for 100, and 3 × 0.1 for 0.3


@pytree_node
@dataclass(frozen=True)
class School:
    """The teacher's settings in the school model of Ying and Zhang (2017).

    R(T) and R(D) count the teacher's hypotheses that the quizzed and the taught examples eliminate.
    With L = −log₁₀ ε,

        k = (R(T) + L·R(D) + γ)/((1 + L)·|H| + γ),   α = 1 − k^η₁,   β = k^η₂.

    In each round, with probability β, the teacher tests the learner on ⌈1/ε⌉ uniform points, and
    stops if all are right. Then it quizzes the next point, and teaches it after a wrong answer, or
    with probability α after a right one. The cost is a weighted sum of tests, quizzes and examples.
    A round starts if the cost is under the budget, so the last one may overshoot.

    Attributes:
        epsilon, eta1, eta2, gamma: ε, η₁, η₂ and γ.
        budget: The cost, to six digits, at which no more rounds start.
        test_cost, quiz_cost, example_cost: The price of one of each.
        tests: False makes β zero. Static.
        swapped: Always teach after a right answer, and with chance α after a wrong one, as in the
            authors' pseudo-code. Static.
    """

    epsilon: Any = 0.01
    eta1: Any = 2.0
    eta2: Any = 2.0
    gamma: Any = 0.0
    budget: Any = math.inf
    test_cost: Any = 1.0
    quiz_cost: Any = 1.0
    example_cost: Any = 1.0
    tests: bool = field(default=True, metadata={"static": True})
    swapped: bool = field(default=False, metadata={"static": True})

    def rates(self, quizzed: Any, taught: Any, *, hypotheses: int) -> tuple[jax.Array, jax.Array]:
        """Compute the two probabilities that govern a round.

        Args:
            quizzed: R(T), the number of hypotheses that the quizzed points eliminate.
            taught: R(D), the number that the taught points eliminate.
            hypotheses: |H|, the size of the teacher's class.

        Returns:
            α, for teaching after a right answer, and β, for testing.

        >>> alpha, beta = School().rates(50, 50, hypotheses=100)
        >>> round(float(alpha), 6), round(float(beta), 6)
        (0.75, 0.25)
        """
        school, ok = checked(self)
        size, dtype = as_size("hypotheses", hypotheses, most=None), school.epsilon.dtype
        seen, told = (
            np.asarray(count / size, dtype)  # a count of monomials may be too large for an array
            if isinstance(count, int)
            else as_floats(name, count, dtype=dtype) * (1 / size)
            for name, count in (("quizzed", quizzed), ("taught", taught))
        )
        most = 1 + _SLACK
        ok &= require("quizzed/hypotheses", seen, lambda s: (s >= 0) & (s < most), "lie in [0, 1]")
        ok &= require("taught/hypotheses", told, lambda s: s >= 0, "be at least 0")
        ok &= require("(taught − quizzed)/hypotheses", told - seen, lambda s: s < _SLACK, "be ≤ 0")
        return nan_unless(ok, _rates(school, seen, told, math.log(size), jnp))


def checked(school: School, dtype: Any = None) -> tuple[School, Flag]:
    """``school`` with every number in one dtype, by default its own, and whether they are valid."""
    if not isinstance(school, School):
        raise TypeError(f"school must be a teaching.School(); got {type(school).__name__}")
    for name in ("tests", "swapped"):
        if not isinstance(flag := getattr(school, name), bool | np.bool_):
            raise TypeError(f"{name} must be True or False, and static under jit; got {flag!r}")
    given = {f.name: getattr(school, f.name) for f in dataclasses.fields(school) if not f.metadata}
    if dtype is None:
        for name, value in given.items():
            as_array(name, value)
        dtype = as_floats("school", np.zeros((), jnp.result_type(float, *given.values()))).dtype
    numbers = {name: as_floats(name, value, dtype=dtype) for name, value in given.items()}
    ok = require_open_interval("epsilon", numbers["epsilon"])
    ok &= require("budget", numbers["budget"], lambda b: b >= 0, "be at least 0")
    for name in ("eta1", "eta2"):
        ok &= require(name, numbers[name], lambda e: (e > 0) & (e < np.inf), "be finite and over 0")
    for name in ("gamma", "test_cost", "quiz_cost", "example_cost"):
        ok &= require_nonnegative(name, numbers[name])
    return dataclasses.replace(school, **numbers), ok


def require_answers(answers: str) -> None:
    """Raise unless it names a way in which the learner answers."""
    if answers not in get_args(Answers):
        raise unknown_name("answers", answers, get_args(Answers))


def cost(school: School, tests: Any, quizzes: Any, examples: Any) -> Any:
    return tests * school.test_cost + quizzes * school.quiz_cost + examples * school.example_cost


def can_afford(school: School, spent: Any) -> Any:
    """Whether another round starts."""
    return spent < school.budget * (1 - _SLACK)


def round_rates(
    school: School, eliminations: Eliminations, quizzed: Any, taught: Any, xp: Any
) -> Any:
    """α and β, from the teacher's states for the two sets of examples."""
    shares = (
        eliminations.teacher.eliminated(state, school.gamma.dtype) for state in (quizzed, taught)
    )
    return _rates(school, next(shares), next(shares), eliminations.log_hypotheses, xp)


def pass_chances(school: School, eliminations: Eliminations, xp: Any) -> Any:
    """For each of the learner's hypotheses, the chance that it passes a test."""
    inverse = 1 / school.epsilon
    is_whole = abs(inverse - xp.round(inverse)) <= _SLACK * inverse
    draws = xp.where(is_whole, xp.round(inverse), xp.ceil(inverse))
    return xp.exp(draws * xp.log1p(-eliminations.errors))


def _rates(school: School, quizzed: Any, taught: Any, log_hypotheses: Any, xp: Any) -> Any:
    """The counts come as shares of |H|. γ/|H| is kept as a logarithm, since |H| may be 2ⁿ."""
    weight, log_gamma = -xp.log10(school.epsilon), xp.log(school.gamma) - log_hypotheses
    log_k = xp.logaddexp(xp.log(quizzed + weight * taught), log_gamma)
    log_k = xp.minimum(log_k - xp.logaddexp(xp.log1p(weight), log_gamma), 0)
    return -xp.expm1(school.eta1 * log_k), xp.exp(school.eta2 * log_k) * school.tests
