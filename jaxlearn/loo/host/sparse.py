"""The command's ridge fits to a table of categories with many levels: tuning, and the AUC."""

import contextlib
import math
import warnings
from typing import Any

import jax
import numpy as np
from scipy import optimize

from jaxlearn.core.status import Status
from jaxlearn.loo.groups import LeftOutSets
from jaxlearn.loo.leave_out.assemble import Estimate
from jaxlearn.loo.leave_out.pairs import Schedule, play_rounds, rank_two_step
from jaxlearn.loo.metrics import Score, with_standard_error
from jaxlearn.loo.model import checked_model
from jaxlearn.loo.sparse.estimate import Method, SparseEstimate, estimate
from jaxlearn.loo.sparse.hessians import Factored
from jaxlearn.loo.sparse.leverages import ENTRIES_AT_ONCE
from jaxlearn.loo.sparse.newton import Optimum
from jaxlearn.loo.sparse.problem import FitError, Problem
from jaxlearn.loo.tuning import Tuned, TuningWarning

_WIDENINGS, _FLAT = 12, 1e-6
_DECADE = math.log(10)


def assess(problem: Problem, method: Method, refit: int, start: Any = None) -> SparseEstimate:
    """The estimate, or a `FitError` if the fit fails or any row is flagged."""
    with np.errstate(all="ignore"):
        found = estimate(problem, method, refit, start)
    if status := Status(int(found.estimate.status)):
        raise FitError(status, f"a row cannot be predicted from the others ({status.name})")
    return found


def tune(problem: Problem, method: Method, refit: int, metric: Any) -> Tuned:
    """Scan multiples of the problem's ridge by decades, and refine the two lowest valleys."""
    factor = problem.ridge[: problem.design.X.shape[1]]
    risks, fits = dict[float, float](), dict[float, np.ndarray]()

    def at(log_alpha: float) -> Estimate:
        start = fits[min(fits, key=lambda other: abs(other - log_alpha))] if fits else None
        found = assess(problem.at(math.exp(log_alpha) * factor), method, refit, start)
        fits[log_alpha] = found.optimum.theta
        return found.estimate

    def risk(log_alpha: float) -> float:
        value: Any = math.inf
        with contextlib.suppress(FitError):
            value = (est := at(log_alpha)).risk
            if metric is not None:
                value = metric(est.predictions, problem.y, problem.family, weights=problem.weights)[
                    0
                ]
        risks[log_alpha] = float(value) if np.isfinite(value) else math.inf
        return risks[log_alpha]

    low, high = np.log(_bounds(problem, factor))
    usable = list[float]()
    for point in np.linspace(high, low, 1 + math.ceil((high - low) / _DECADE)).tolist():
        usable += [point] * (risk(point) < math.inf)
        # Weak penalties take conjugate gradients many steps, so go no further past a valley.
        if method.probes and _has_passed_a_valley(list(risks.values())):
            break
    if not usable:
        raise FitError(Status.SINGULAR, "no penalty gives a risk")
    for _ in range(_WIDENINGS):  # while the risk is least at an end, and still falls there
        end, step = (0, _DECADE) if risks[usable[0]] < risks[usable[-1]] else (-1, -_DECADE)
        edge, least = usable[end], min(risks.values())
        if risks[edge] > least or not risk(edge + step) < least - _FLAT * abs(least):
            risks.pop(edge + step, None)
            break
        usable = sorted([*usable, edge + step], reverse=True)
    around = {point: usable[max(i - 1, 0) : i + 2] for i, point in enumerate(usable)}
    valleys = [point for point, near in around.items() if point == min(near, key=risks.__getitem__)]
    options = {"xatol": 0.05 if method.probes else 1e-4}
    for point in sorted(valleys, key=risks.__getitem__)[:2]:
        if len(near := around[point]) == 3:
            optimize.minimize_scalar(risk, bounds=(near[-1], near[0]), options=options)
    best = min(risks, key=risks.__getitem__)
    if best == usable[-1] > low and not method.probes:
        raise FitError(Status.SINGULAR, "the risk still falls where the fit fails")
    if edge := int(best == usable[0]) - int(best == usable[-1]):
        side, better = ("lowest", "weaker") if edge < 0 else ("highest", "stronger")
        message = f"the best alpha, {math.exp(best):.3g}, is at the {side} edge of the range"
        warnings.warn(f"{message}; a {better} penalty may be better", TuningWarning, 1)
    est = at(best)
    fields: dict[str, Any] = {
        "alpha": math.exp(best),
        "edge": edge,
        "alphas": np.exp(list(risks)),
        "risks": np.nan_to_num(list(risks.values()), posinf=np.nan),
    }
    return Tuned(**fields, risk=est.risk, status=est.status, estimate=est)


def leave_pair_out_auc(problem: Problem, optimum: Optimum) -> Score:
    """`metrics.leave_pair_out_auc`, from a fit whose Hessian is factored."""
    assert isinstance(optimum.hessian, Factored)
    design, rows, root = problem.design.rows(slice(None)), len(problem.y), optimum.hessian.root
    sets = LeftOutSets.of(None, rows)
    schedule = Schedule.of(sets, problem.family)
    partners = np.array(jax.vmap(schedule.partners)(jax.numpy.arange(schedule.rounds)))
    partners = np.vstack([partners, np.arange(rows)])  # The last row gives the variances.
    inverse, at_once = root @ root.T, ENTRIES_AT_ONCE // len(root)
    covariances = np.empty(partners.shape)
    for part in (slice(i, i + at_once) for i in range(0, rows, at_once)):
        solved = design[part] @ inverse
        covariances[:, part] = [design[js].multiply(solved).sum(1) for js in partners[:, part]]
    table, error = jax.device_put((covariances, np.finfo(float).eps))
    u, slopes, curvatures = jax.device_put((optimum.u, optimum.slope, optimum.curvature))

    def step(round_: jax.Array, partners: jax.Array) -> tuple[jax.Array, jax.Array]:
        return rank_two_step(slopes, curvatures, table[-1], table[round_], partners, error)

    terms = problem.design.intercept, problem.weights, None
    model = checked_model(np.ones((rows, 1)), problem.y, problem.family, 1, 0, None, *terms, 1)
    found = play_rounds(model, sets, u, step, jax.device_put(True))
    return Score(*jax.device_get(with_standard_error(*found.area(), problem.weights, None)))


def _has_passed_a_valley(risks: list[float]) -> bool:
    """Whether the risk has fallen markedly, and has been above its least for two decades since."""
    least = min(risks)
    return least < risks[0] - 1e-3 * abs(least) and least < min(risks[-2:])


def _bounds(problem: Problem, factor: np.ndarray) -> tuple[float, float]:
    """From an α that barely holds the weakest feature to one that all but removes every feature."""
    curvature = problem.derivatives(problem.predictor(problem.null_theta()))[1]
    energies = problem.design.moments(curvature)[1][factor > 0] / factor[factor > 0]
    energies = energies[energies > 0]
    if not (energies.size and np.isfinite(energies.sum())):
        raise FitError(Status.SINGULAR, "no feature varies")
    return 1e-8 * energies.min(), 100 * energies.sum()
