"""The bounds on the number of examples that each teacher needs."""

import math

from jaxlearn.core.checks import as_chance
from jaxlearn.core.sizes import as_size

DEFAULT_DELTA = 0.05


def greedy_bound(size: int, *, hypotheses: int) -> float:
    """Bound the size of `greedy_set` (Johnson 1974; Lovász 1975).

    Args:
        size: The size t of the target's smallest teaching set.
        hypotheses: The size |H| of the class.

    Returns:
        t·(1 + ln(|H| − 1)).

    >>> round(greedy_bound(2, hypotheses=101), 2)
    11.21
    """
    rivals = as_size("hypotheses", hypotheses, most=None) - 1
    return as_size("size", size, least=0, most=rivals) * (1 + math.log(max(1, rivals)))


def black_box_bound(
    size: int, *, hypotheses: int, points: int, delta: float = DEFAULT_DELTA
) -> float:
    """Bound the mean number of examples that `teach_black_box` gives a consistent learner.

    It is derived here after Dasgupta, Hsu, Poulis and Zhu (2019), for a teacher that stops doubling
    as soon as a weight crosses its threshold. For δ about 1/m it is t times two logarithms.

    Args:
        size: The size t of the target's smallest teaching set, for the class on the pool.
        hypotheses: The size |H| of the learner's class.
        points: The size m of the pool.
        delta: The teacher's δ.

    Returns:
        (2 + t·log₂ 2m)·ln(|H|/δ) + δm.

    >>> round(black_box_bound(1, hypotheses=101, points=5001, delta=0.001))
    181
    """
    points, delta = as_size("points", points, most=None), as_chance("delta", delta)
    rate = math.log(as_size("hypotheses", hypotheses, most=None)) - math.log(delta)
    doublings = as_size("size", size, least=0, most=points) * math.log2(2 * points)
    return (2 + doublings) * rate + delta * points


def pac_pool_size(
    epsilon: float,
    *,
    delta: float = DEFAULT_DELTA,
    hypotheses: int | None = None,
    vc_dim: int | None = None,
) -> int:
    """The sample size at which a consistent hypothesis has error at most ε with probability 1 − δ.

    The bounds are those of Blumer, Ehrenfeucht, Haussler and Warmuth (1987, 1989). Give exactly one
    of ``hypotheses`` and ``vc_dim``.

    Args:
        epsilon: The error ε.
        delta: The failure probability δ.
        hypotheses: The size |H| of a finite class, for ln(|H|/δ)/ε.
        vc_dim: The VC dimension d of a binary class, for max(4 log₂(2/δ), 8d log₂(13/ε))/ε.

    Returns:
        The number of independent draws, rounded up.

    >>> pac_pool_size(0.1, hypotheses=100), pac_pool_size(0.1, vc_dim=1)
    (77, 562)
    """
    epsilon, delta = as_chance("epsilon", epsilon), as_chance("delta", delta)
    if (hypotheses is None) == (vc_dim is None):
        raise ValueError("give exactly one of hypotheses and vc_dim")
    if vc_dim is None:
        draws = math.log(as_size("hypotheses", hypotheses, most=None)) - math.log(delta)
    else:
        vc_dim = as_size("vc_dim", vc_dim, least=0, most=None)
        draws = max(4 * math.log2(2 / delta), 8 * vc_dim * math.log2(13 / epsilon))
    return math.ceil(draws / epsilon)
