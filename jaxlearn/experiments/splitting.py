"""A bracket on the splitting index of a family, or of a ball in it."""

from typing import Literal, get_args

import jax
import numpy as np
from matplotlib.figure import Figure

from jaxlearn import active, hypotheses
from jaxlearn.core.names import refuse_unused, unknown_name
from jaxlearn.experiments.experiment import Experiment
from jaxlearn.hypotheses.built_in import BuiltInFamily
from jaxlearn.report import Summary, figures
from jaxlearn.report.bounds import DOTTED
from jaxlearn.report.legends import add_legend
from jaxlearn.report.names import parameter_name
from jaxlearn.report.scales import log_x_axis
from jaxlearn.sweep.runner.options import BlockSizes

_Name = Literal["stumps", "intervals", "thresholds", "trees", "halfspaces"]

_DIM = 8


def trial(
    key: jax.Array,
    *,
    family: _Name = "stumps",
    dim: int | None = None,
    count: int | None = None,
    size: int | None = None,
    epsilon: float | None = None,
    tau: float | None = None,
    radius: float | None = None,
    search: int | None = None,
    samples: int | None = None,
    edges: int = 1024,
) -> dict[str, jax.Array]:
    """One search for a hard edge set, scored on fresh points."""
    members = _family(family, dim, count, size)
    if epsilon is None:
        epsilon = 0.01 if family in ("trees", "halfspaces") or radius is not None else 5e-4
    centre_key, index_key = jax.random.split(key)
    index = active.splitting_index(
        index_key,
        members,
        epsilon,
        epsilon / 8 if tau is None else tau,
        around=None if radius is None else members.sample(centre_key),
        radius=radius,
        search=search,
        samples=samples,
        edges=edges,
    )
    return {
        "lower": index.lower,
        "upper": index.upper,
        "witness_edges": index.witness.count,
        "status": index.status,
    }


def _family(name: str, dim: int | None, count: int | None, size: int | None) -> BuiltInFamily:
    reason = f"with family={name}"
    if name not in get_args(_Name):
        raise unknown_name("family", name, get_args(_Name))
    if name == "trees":
        refuse_unused(reason, count=count)
        return hypotheses.Trees(2 if dim is None else dim, 3 if size is None else size)
    if name == "intervals":
        refuse_unused(reason, dim=dim, size=size)
        return hypotheses.Intervals(1 if count is None else count)
    if name == "thresholds":
        refuse_unused(reason, dim=dim, count=count, size=size)
        return hypotheses.Thresholds()
    refuse_unused(reason, count=count, size=size)
    kind = hypotheses.Stumps if name == "stumps" else hypotheses.Halfspaces
    return kind(_DIM if dim is None else dim)


def draw(figure: Figure, summary: Summary) -> None:
    """Both ends of the bracket against a parameter that varies; for stumps, beside a claim."""
    axes = figure.subplots()
    choices = ("dim", "count", "size", "epsilon", "tau", "radius", "search", "samples", "edges")
    along = next((name for name in choices if name in summary.varying), "family")
    for label, cells in figures.series(summary, along).items():
        x = figures.positions(axes, summary, cells, along)
        for end, meaning in (
            ("upper", "upper bound, from a star"),
            ("lower", "proved lower bound"),
        ):
            figures.draw_points(axes, x, cells, end, ", ".join(filter(None, [meaning, label])))
    x = figures.positions(axes, summary, summary.cells, along)
    if not isinstance(x[0], str):
        log_x_axis(axes, x)
        families = {cell.params.get("family") or "stumps" for cell in summary.cells}
        if along == "dim" and "stumps" in families:
            dims = np.array([min(x) / 1.2, max(x) * 1.2])
            axes.plot(dims, 1 / (16 * dims), label="1/(16d), claimed for stumps", **DOTTED)
    if all(cell.metrics["lower"].mean > 0 for cell in summary.cells):
        axes.set_yscale("log")
    axes.set(xlabel=figures.literal(parameter_name(along)), ylabel="splitting index ρ")
    add_legend(axes)


EXPERIMENT = Experiment(
    name="splitting",
    purpose="A bracket on the splitting index of a family of classifiers",
    trial=trial,
    draw=draw,
    names={"dim": "dimension d", "epsilon": "ε", "tau": "τ"},
    parameters={
        "family": "stumps (the default), intervals, thresholds, trees or halfspaces",
        "dim": f"features: a grid of 1, 2, 4 and 8; or if family is given {_DIM}, and 2 for trees",
        "count": "intervals in a union: 1",
        "size": "leaves of a tree: 3",
        "epsilon": "the length that edges must exceed: 0.0005; for trees, halfspaces, balls 0.01",
        "radius": "keep to a ball of this radius around a random member",
        "search": "centres to search from: 4, or 0 where the hardest star is known",
        "tau": "the mass of points that must split them: epsilon/8",
        "samples": "points in each of the two samples: 512/tau",
        "edges": "the most edges in a star: 1024",
    },
    reported=("lower", "upper", "witness_edges"),
    seeds=8,
    grid={"dim": [1, 2, 4, 8]},
    replaces_grid=("family", "count"),
    block_sizes=BlockSizes(cpu=4, accelerator=64),
)
