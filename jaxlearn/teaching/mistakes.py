"""Teachers that see only the learner's mistakes on a pool."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxlearn.core.checks import as_chance
from jaxlearn.core.names import refuse_unused
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.teaching.bounds import DEFAULT_DELTA, pac_pool_size
from jaxlearn.teaching.classroom import Interaction
from jaxlearn.teaching.learners import FiniteLearner
from jaxlearn.teaching.pools import as_pool
from jaxlearn.teaching.transcript import Reason, Transcript

DEFAULT_REPEATS = 100


def teach_hh(
    points: Any,
    labels: Any,
    learner: Any,
    *,
    seed: int = 0,
    budget: int | None = None,
    repeats: int = DEFAULT_REPEATS,
    pool_size: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    vc_dim: int | None = None,
) -> Transcript:
    """Teach a uniformly random mistake, until the learner makes none (He and Hu 2017).

    A classifier is cloned and refitted in each round. With too few examples to fit, it counts as
    wrong everywhere. While it has seen one class, a ``DummyClassifier`` stands in for it.
    Precomputed kernels are refused.

    Args:
        points: The m points, as an array, list, DataFrame or sparse matrix with a row for each. For
            a finite class, its columns [m].
        labels: Shape [m]: the target's labels, as numbers or text.
        learner: A `Learner`, which is taught in place; or a `FiniteClass` or a scikit-learn
            classifier, which is left unchanged. A class answers with its first row that fits.
        seed: The seed of the teacher, and of a classifier whose ``random_state`` is None.
        budget: The most examples.
        repeats: The most examples that repeat an earlier one. Logistic regression or an SVC can be
            wrong on a taught example, which is taught again once no other mistake is left. Repeats
            count as examples.
        pool_size: If given, the pool is this many draws from ``points``, with replacement. Without
            this or ``epsilon``, the pool is ``points``.
        epsilon: If given, the pool is `pac_pool_size` draws, for this error.
        delta: The probability that this error is exceeded; by default 0.05.
        vc_dim: The VC dimension of a binary learner. ``epsilon`` needs it unless the class is
            finite.

    Returns:
        A `Transcript`. For a classifier, its ``model`` is the last fit.

    >>> cls = FiniteClass(np.tri(101, 100, -1))
    >>> run = teach_hh(range(100), cls.labels[60], cls)
    >>> run.success, run.taught[-1].item()
    (True, 59)
    """
    pool, rng = as_pool(points, labels), _generator(seed)
    if pool_size is not None:
        refuse_unused("beside pool_size", epsilon=epsilon, delta=delta, vc_dim=vc_dim)
    elif epsilon is None:
        refuse_unused("without epsilon", delta=delta, vc_dim=vc_dim)
    else:
        hypotheses = _hypotheses(learner) if vc_dim is None else None
        if hypotheses is None and vc_dim is None:
            raise ValueError("epsilon needs vc_dim, since the learner's class is not known")
        if vc_dim is not None and (classes := len(set(pool.labels.tolist()))) > 2:
            raise ValueError(
                f"vc_dim bounds the pool for two labels, but there are {classes:,}; give pool_size"
            )
        delta = DEFAULT_DELTA if delta is None else delta
        pool_size = pac_pool_size(epsilon, delta=delta, vc_dim=vc_dim, hypotheses=hypotheses)
    copies, rows = np.ones(len(pool.labels), int), None
    if pool_size is not None:
        name = "pool_size" if epsilon is None else "the pool size that epsilon needs"
        copies = rng.multinomial(as_size(name, pool_size, most=10**18), copies / len(copies))
        copies = copies[rows := np.flatnonzero(copies)]

    def choose(mistakes: np.ndarray) -> np.ndarray:
        ends = copies[mistakes].cumsum()
        return mistakes[[np.searchsorted(ends, rng.integers(ends[-1]), side="right")]]

    return _teach_mistakes(Interaction(pool, learner, seed, rows), choose, budget, repeats)


def teach_black_box(
    points: Any,
    labels: Any,
    learner: Any,
    *,
    seed: int = 0,
    budget: int | None = None,
    repeats: int = DEFAULT_REPEATS,
    delta: float = DEFAULT_DELTA,
    hypotheses: int | None = None,
) -> Transcript:
    """Teach the learner's recurring mistakes (after Dasgupta, Hsu, Poulis and Zhu 2019).

    Each of the m points starts at weight 1/m, and has an exponential threshold of rate ln(|H|/δ).
    In each round the weights of the mistakes double until some cross their thresholds, and those
    points are taught. `black_box_bound` bounds the mean number of examples.

    Args:
        points: The m points, in any form that `teach_hh` takes.
        labels: Shape [m]: the target's labels.
        learner: A `Learner`, a `FiniteClass` or a scikit-learn classifier, as for `teach_hh`.
        seed: The seed of the teacher, and of a classifier whose ``random_state`` is None.
        budget: The most examples.
        repeats: The most examples that repeat an earlier one.
        delta: The failure probability δ in the bound.
        hypotheses: The size |H| of the learner's class. By default that of a finite class, or else
            m. It affects the number of examples, but not correctness.

    Returns:
        A `Transcript`.

    >>> cls = FiniteClass(np.tri(101, 100, -1))
    >>> 59 in teach_black_box(range(100), cls.labels[60], cls).taught
    True
    """
    rng, session = _generator(seed), Interaction(as_pool(points, labels), learner, seed)
    size = len(session.rows)
    hypotheses = (_hypotheses(learner) or size) if hypotheses is None else hypotheses
    rate = math.log(as_size("hypotheses", hypotheses, most=None))
    rate -= math.log(as_chance("delta", delta))
    thresholds = rng.exponential(1 / rate, size)
    doublings_left = np.ceil(np.log2(np.maximum(thresholds * size, 2))).astype(int)

    def choose(mistakes: np.ndarray) -> np.ndarray:
        doublings_left[mistakes] -= doublings_left[mistakes].min()
        return rng.permutation(mistakes[doublings_left[mistakes] == 0])  # a budget may cut it

    return _teach_mistakes(session, choose, budget, repeats)


def _teach_mistakes(
    session: Interaction,
    choose: Callable[[np.ndarray], np.ndarray],
    budget: int | None,
    repeats: int,
) -> Transcript:
    """Each round teaches a new point or spends a repeat, so it ends whatever the learner does."""
    repeats = as_size("repeats", repeats, least=0, most=None)
    most = len(session.rows) + repeats if budget is None else budget
    most = as_size("budget", most, least=0, most=None)
    while (reason := session.stop_reason(is_wrong := session.mistakes())) is None:
        is_new = is_wrong & ~session.is_taught
        if not is_new.any() and repeats == 0:
            return session.transcript(Reason.STUCK)
        if (left := most - len(session.taught)) == 0:
            return session.transcript(Reason.BUDGET)
        if is_new.any():
            examples = choose(np.flatnonzero(is_new))[:left]
        else:
            examples = choose(np.flatnonzero(is_wrong))[: min(left, repeats)]
            repeats -= len(examples)
        if not session.teach(examples):
            return session.transcript(Reason.CONTRADICTED)
    return session.transcript(reason)


def _generator(seed: int) -> np.random.Generator:
    # Not the stream of default_rng(seed), from which the caller may have drawn the data.
    return np.random.default_rng([as_size("seed", seed, least=0, most=None), 7])


def _hypotheses(learner: Any) -> int | None:
    learner = FiniteLearner(learner) if isinstance(learner, FiniteClass) else learner
    return len(learner.fitting) if isinstance(learner, FiniteLearner) else None
