"""The VC dimension of a finite binary class (Vapnik and Chervonenkis 1971), and its witness."""

import numpy as np

from jaxlearn.core.budget import DEFAULT_STEPS, Budget, BudgetExceeded
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.hypotheses.spaces import Spaces

_STEPS_A_POINT = 3


def vc_dim(cls: FiniteClass, *, max_steps: int = DEFAULT_STEPS) -> int:
    """Compute the VC dimension of a finite binary class (Vapnik and Chervonenkis 1971).

    Args:
        cls: A class that uses at most two labels.
        max_steps: The cap on work, as for `littlestone_dim`.

    Returns:
        The size of the largest set of points that ``cls`` labels in every way.

    Raises:
        jaxlearn.BudgetExceeded: If it needs over ``max_steps``.

    >>> vc_dim(FiniteClass([[0, 0], [0, 1], [1, 1]]))
    1
    """
    return len(shattered_set(cls, max_steps=max_steps))


def shattered_set(cls: FiniteClass, *, max_steps: int = DEFAULT_STEPS) -> np.ndarray:
    """Find a largest set of points that a binary class labels in every way.

    Args:
        cls: A class that uses at most two labels.
        max_steps: The cap on work, as for `littlestone_dim`.

    Returns:
        Its columns, of shape [`vc_dim`].
    """
    spaces = Spaces(cls, Budget(max_steps))
    if len(used := np.flatnonzero(np.bincount(cls.labels.ravel()))) > 2:
        raise ValueError(
            f"the VC dimension is defined for two labels, and this class uses {len(used)}; "
            "littlestone_dim takes any number"
        )
    most = min(len(spaces.rows).bit_length() - 1, cls.points)
    best: list[int] = []
    try:
        sides = [(point, sets[0]) for point, sets in spaces.cuts()]
        while len(best) < most:
            larger = _shatter(spaces, [spaces.everything], sides, len(best) + 1)
            if larger is None:
                break
            best = larger
    except BudgetExceeded:
        raise spaces.budget.refusal("the VC dimension", "it", len(best), most) from None
    return np.array(best, int)


def _shatter(
    spaces: Spaces, cells: list[int], sides: list[tuple[int, int]], more: int
) -> list[int] | None:
    """``more`` points that each of ``cells`` labels in every way. A side is one label's set."""
    least = 1 << (more - 1)  # what half of a cell needs for the points after the next
    sizes = [cell.bit_count() for cell in cells]
    fitting, tried = [], 0
    for point, side in sides:
        for cell, size in zip(cells, sizes, strict=True):
            tried += 1
            if not least <= (cell & side).bit_count() <= size - least:
                break
        else:
            if more == 1:
                return [point]
            fitting.append((point, side))
    spaces.budget.spend(_STEPS_A_POINT * len(sides) + 2 * (tried + len(cells)) * spaces.steps_a_set)
    for index, (point, side) in enumerate(fitting[: max(0, len(fitting) - more + 1)]):
        halves = [half for cell in cells for half in (cell & side, cell & ~side)]
        halves.sort(key=int.bit_count)  # a small cell is the likeliest to rule a point out
        if (rest := _shatter(spaces, halves, fitting[index + 1 :], more - 1)) is not None:
            return [point, *rest]
    return None
