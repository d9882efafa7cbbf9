"""Learning curves of a logistic model on a table, with chosen labels and with random ones."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from jaxlearn import active, tables
from jaxlearn.active.models.scaling import Scaling
from jaxlearn.core.names import refuse_unused, unknown_name
from jaxlearn.core.sizes import as_size
from jaxlearn.experiments import files
from jaxlearn.experiments.experiment import Experiment
from jaxlearn.report import Summary, figures
from jaxlearn.report.legends import add_legend
from jaxlearn.report.scales import set_scale
from jaxlearn.sweep.runner.options import BlockSizes

_Learner = Literal["uncertainty", "expected-error", "random"]

_BUDGET = 80
_MOST_CELLS = 5_000_000  # Each seed of a block has its own shuffled copy of the table.


def trial(
    key: jax.Array,
    *,
    learner: _Learner = "uncertainty",
    data: Path | None = None,
    target: str | None = None,
    budget: int | None = None,
    held_out: int | None = None,
    alpha: float = 1.0,
    reading: Mapping[str, Any] | None = None,
) -> dict[str, jax.Array]:
    """One run. Each seed draws its own held-out rows and first labels."""
    if learner not in get_args(_Learner):
        raise unknown_name("learner", learner, get_args(_Learner))
    if data is None:
        refuse_unused("without data=TABLE", target=target, **reading or {})
        X, y = _simulated()
    elif target is None:
        raise ValueError("data=TABLE needs target=COLUMN, the column that holds the classes")
    else:
        X, y = _read(files.version(data), tables.Options(**reading or {}), target)
    aside = as_size(
        "held_out", max(1, len(y) // 4) if held_out is None else held_out, most=len(y) - 1
    )
    budget = min(_BUDGET, len(y) - aside) if budget is None else budget
    budget = as_size("budget, which is at most the pool,", budget, most=len(y) - aside)

    split_key, run_key = jax.random.split(key)
    order = jax.random.permutation(split_key, len(y))
    rows, labels = jnp.asarray(X)[order], jnp.asarray(y)[order]
    run = active.run_expected_error if learner == "expected-error" else active.run_uncertainty
    curve = run(
        *(run_key, rows[aside:], labels[aside:], budget),
        alpha=alpha,
        initial=budget if learner == "random" else 0,
        held_out=(rows[:aside], labels[:aside]),
        classes=int(y.max()) + 1,
    )
    assert curve.held_out_errors is not None
    return {
        "error": curve.errors[-1],
        "held_out_error": curve.held_out_errors[-1],
        "status": curve.status,
        "curve": curve.errors,
        "held_out_curve": curve.held_out_errors,
    }


def _simulated() -> tuple[np.ndarray, np.ndarray]:
    """Normal rows, whose labels a logistic model draws."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 10))
    return X, (rng.random(len(X)) < expit(3 * X.sum(axis=1))).astype(np.int32)


@functools.lru_cache(maxsize=4)
def _read(
    file: files.Version, options: tables.Options, target: str
) -> tuple[np.ndarray, np.ndarray]:
    features, labels = tables.read_labelled(file[0], target, options)
    as_size(f"{file[0]}: the number of cells", features.size, most=_MOST_CELLS)
    classes, codes = np.unique(labels, return_inverse=True)
    if not 2 <= len(classes) <= max(2, len(labels) // 2):
        raise ValueError(
            f"{file[0]}: {target!r} has {len(classes):,} different values in {len(labels):,} rows, "
            "so it does not hold classes"
        )
    # Each seed scales its own pool again. This keeps a large mean from using up float32's digits.
    return Scaling.of(features, True)(features), codes.astype(np.int32)


def draw(figure: Figure, summary: Summary) -> None:
    """Error against labels, on the pool and on held-out rows."""
    panels = {"curve": "error on the pool", "held_out_curve": "held-out error"}
    for axes, (metric, name) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        for label, (cell,) in figures.series(summary).items():
            labels = 1 + np.arange(len(cell.metrics[metric].mean))
            figures.draw_band(axes, labels, cell, metric, label or name)
        axes.set(xlabel="labels", ylabel=name, xlim=(0, None))
    set_scale(axes, "y", "log")
    add_legend(axes)


EXPERIMENT = Experiment(
    name="learning-curve",
    purpose="Pool and held-out error against labels, for a logistic model on a noisy table",
    trial=trial,
    draw=draw,
    names={
        "learner=uncertainty": "Uncertainty",
        "learner=expected-error": "Expected error",
        "learner=random": "Random",
        "alpha": "α",
    },
    parameters={
        "learner": "uncertainty, expected-error or random: a grid of all three",
        "data": "a table of features and classes; by default 1,000 simulated rows",
        "target": "the column of data that holds the classes",
        "budget": f"how many rows are labelled: {_BUDGET}",
        "held_out": "how many rows are kept out of the pool: a quarter",
        "alpha": "the ridge penalty: 1",
    },
    reported=("error", "held_out_error"),
    seeds=256,
    grid={"learner": list(get_args(_Learner))},
    block_sizes=BlockSizes(cpu=32, accelerator=512),
)
