"""Small inputs that the calls share."""

from typing import NamedTuple

import jax
import numpy as np

from jaxlearn import hypotheses

rng = np.random.default_rng(0)
LOSSES = rng.random((60, 3))
ADVICE = rng.dirichlet(np.ones(3), (60, 4))
X = rng.normal(size=(24, 7))
LABELS = rng.integers(2, size=24)
VOTES = rng.integers(2, size=(24, 4))
CLASS = hypotheses.FiniteClass(VOTES[:6], classes=3)
EXAMPLES = rng.integers(3, size=(2, 60))
MARKS = np.sort(rng.integers(5, size=(4, 2, 2)), axis=1)
MONOMIALS = np.array([[1, 1, 0, 1, 0], [1, 0, 0, 1, 0], [0, 1, 1, 0, 0]])


class Kernel(NamedTuple):
    """`call(key, h)` runs it with a hyperparameter h in (0, 0.3), whose dtype all inputs take."""

    call: object
    follows_dtype: bool = True


def totals(key, h):
    return jax.random.uniform(key, (4,), h.dtype)
