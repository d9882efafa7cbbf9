"""The solvers on the host. Each returns a γ that the last oracle call found feasible."""

import jax
import numpy as np

from jaxlearn.selective import steps
from jaxlearn.selective.program import RestrictedProgram
from jaxlearn.selective.separation import SeparationOracle, round_down

_SAME_COVERAGE = 1e-9
_MOST_AVERAGED = 64


def generate_constraints(separation: SeparationOracle) -> np.ndarray:
    """The optimum of the linear program, from only the rows that were found violated."""
    program, gamma = RestrictedProgram(separation.size, separation.limit), np.ones(separation.size)
    plateau = list[np.ndarray]()  # the latest solutions that share one value
    while (row := separation.violated_row(gamma)) is not None:
        _add_rows(program, separation, gamma, row)
        # Where many vertices are optimal, their mean is feasible long before any of them is.
        if len(plateau) > 2:
            mean = round_down(np.mean(plateau[len(plateau) // 3 :], axis=0))
            if (row := separation.violated_row(mean)) is None:
                return mean
            program.add(row)
        gamma = program.solve()
        if plateau and gamma.mean() < plateau[0].mean() - _SAME_COVERAGE:
            plateau = []
            program.drop_slack_rows()  # only after progress, so that there is no cycle
        plateau = [*plateau[-_MOST_AVERAGED:], gamma]
    return gamma


def _add_rows(
    program: RestrictedProgram, separation: SeparationOracle, gamma: np.ndarray, row: np.ndarray
) -> None:
    """Add ``row``. Late in a run, rescale γ to meet it and find more, since solves cost more."""
    program.add(row)
    for _ in range(separation.calls // 8):
        gamma = round_down(np.where(row, gamma * (separation.limit / separation.load), gamma))
        if (found := separation.violated_row(gamma)) is None:
            return
        program.add(row := found)


def ascend(separation: SeparationOracle, method: steps.Variant, tolerance: float) -> np.ndarray:
    """The loop of `run_ascent`, around an oracle that cannot be traced."""
    with jax.enable_x64():
        dual = steps.Dual.start(separation.size, np.float64)
    while (row := separation.violated_row(gamma := round_down(np.asarray(dual.gamma)))) is not None:
        with jax.enable_x64():
            dual = steps.update(dual, row, separation.limit, tolerance, method)
    return gamma
