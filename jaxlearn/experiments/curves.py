"""The metrics and the figure of an experiment that plays a bandit."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure

from jaxlearn import bandits
from jaxlearn.bandits.runner import DetailedRun
from jaxlearn.report import Summary, figures
from jaxlearn.report.bounds import Bound, draw_bounds
from jaxlearn.report.legends import add_legend

_LOOSE = 3.5
_POLICY_NAMES = {
    "exp3": "Exp3",
    "exp4": "Exp4",
    "green": "GREEN",
    "exp4l": "Exp4.L",
    "hedge": "Hedge",
    "exp3ix": "Exp3-IX",
    "exp3s": "Exp3.S",
    "exp4ix": "Exp4-IX",
    "exp4p": "Exp4.P",
    "tsallisinf": "Tsallis-INF",
    "epsilongreedy": "ε-greedy",
    "ucb1": "UCB1",
    "klucb": "KL-UCB",
    "thompson": "Thompson sampling",
    "myga": "MYGA",
    "tsallisinfrv": "Tsallis-INF, reduced variance",
    "explorethencommit": "Explore-then-commit",
    "gaussianucb": "Gaussian UCB",
    "gaussianthompson": "Gaussian Thompson sampling",
    "moss": "MOSS",
    "ucbv": "UCB-V",
    "ucbtuned": "UCB-Tuned",
    "slidingwindowucb": "Sliding-window UCB",
    "linucb": "LinUCB",
    "lints": "Linear Thompson sampling",
    "squarecb": "SquareCB",
    "fastcb": "FastCB",
    "contextualgreedy": "ε-greedy on a regressor",
    "modified-exp4": "Modified Exp4",
    "modified-exp4-ldim": "Modified Exp4 (Ldim)",
}
NAMES = {f"policy={value}": name for value, name in _POLICY_NAMES.items()}
NAMES |= {"eta": "η", "gamma": "γ", "epsilon": "ε", "alpha": "α"}


def metrics(run: bandits.Run | DetailedRun, bound: jax.Array | None) -> dict[str, jax.Array]:
    """The run's fields, and `bound` at its checkpoints, which is NaN where there is none."""
    fields = {name: getattr(run, name) for name in ("loss", "regret", "status", "rounds", "curve")}
    fields |= {"arm_pulls": run.pulls} if isinstance(run, DetailedRun) else {}
    return fields | {"bound": jnp.full_like(run.curve, jnp.nan) if bound is None else bound}


def draw(figure: Figure, summary: Summary, comparator: Callable[[Any], str] | None = None) -> None:
    """Regret against rounds, with each cell's bound dotted in its colour.

    ``comparator`` says from a cell's parameters what its regret is against.
    """
    axes, top, bounds = figure.subplots(), 0.0, []
    rivals = {comparator(cell.params) for cell in summary.cells} if comparator else set()
    for label, (cell,) in figures.series(summary).items():
        if comparator and len(rivals) > 1:
            label = f"{label}, against {comparator(cell.params)}"
        rounds, bound = cell.metrics["rounds"].mean, cell.metrics["bound"].mean
        line = figures.draw_band(axes, rounds, cell, "curve", label)
        bounds.append(Bound(line, bound, label))
        curve, band = cell.metrics["curve"], cell.bands.get("curve")
        highest = np.nanmax([curve.mean, curve.mean + curve.half_width, *(band or ())])
        # A loose bound would flatten every curve, so it runs off the top.
        top = max(top, highest, bound.max() if bound.max() <= _LOOSE * highest else 0)
    # A bound that is wholly out of sight is neither drawn nor named.
    draw_bounds(
        axes,
        [b if (b.values < top).any() else b._replace(values=np.nan * b.values) for b in bounds],
    )
    if top > 0:
        axes.set_ylim(min(0, axes.dataLim.y0), 1.05 * top)
    against = f" against {rivals.pop()}" if len(rivals) == 1 else ""
    axes.set(xlabel="round t", ylabel=f"regret{against}", xlim=(0, None))
    add_legend(axes)
