"""The solvers on the host. Each returns a γ that the last oracle call found feasible."""

import jax
import numpy as np

from jaxlearn.selective import steps
from jaxlearn.selective.adversary import Adversary, on_grid
from jaxlearn.selective.program import Program

_SAME_COVERAGE = 1e-9
_MOST_AVERAGED = 64


def generate_constraints(adversary: Adversary) -> np.ndarray:
    """The optimum of the linear program, from only the rows that were found violated."""
    program, gamma = Program(adversary.size, adversary.limit), np.ones(adversary.size)
    level = list[np.ndarray]()  # the latest solutions that share one value
    while (row := adversary.violated_row(gamma)) is not None:
        _add_rows(program, adversary, gamma, row)
        # Where many vertices are optimal, their mean is feasible long before any of them is.
        if len(level) > 2:
            mean = on_grid(np.mean(level[len(level) // 3 :], axis=0))
            if (row := adversary.violated_row(mean)) is None:
                return mean
            program.add(row)
        gamma = program.solve()
        if level and gamma.mean() < level[0].mean() - _SAME_COVERAGE:
            level = []
            program.drop_slack_rows()  # only after progress, so that there is no cycle
        level = [*level[-_MOST_AVERAGED:], gamma]
    return gamma


def _add_rows(program: Program, adversary: Adversary, gamma: np.ndarray, row: np.ndarray) -> None:
    """Add ``row``. Late in a run, rescale γ to meet it and find more, since solves cost more."""
    program.add(row)
    for _ in range(adversary.calls // 8):
        gamma = on_grid(np.where(row, gamma * (adversary.limit / adversary.load), gamma))
        if (found := adversary.violated_row(gamma)) is None:
            return
        program.add(row := found)


def ascend(adversary: Adversary, method: steps.Variant, tolerance: float) -> np.ndarray:
    """The loop of `run_ascent`, around an oracle that cannot be traced."""
    with jax.enable_x64():
        dual = steps.Dual.start(adversary.size, np.float64)
    while (row := adversary.violated_row(gamma := on_grid(np.asarray(dual.gamma)))) is not None:
        with jax.enable_x64():
            dual = steps.update(dual, row, adversary.limit, tolerance, method)
    return gamma
