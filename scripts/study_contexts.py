"""Contextual policies on three real tables: python scripts/study_contexts.py FIGURE.png"""

import jax
import plotting
from matplotlib.figure import Figure
from sklearn import datasets

from jaxlearn import bandits, report, sweep

SEEDS = 32
TABLES = {
    name: bandits.LabelledRows.from_table(*load(return_X_y=True))
    for name, load in {
        "wine": datasets.load_wine,
        "breast cancer": datasets.load_breast_cancer,
        "digits": datasets.load_digits,
    }.items()
}
# Each policy's exploration, as a multiple of its default.
POLICIES = {
    "LinUCB": lambda times: bandits.LinUCB(alpha=0.5 * times),
    "LinTS": lambda times: bandits.LinTS(scale=0.25 * times),
    "SquareCB": lambda times: bandits.SquareCB(bandits.Decay(10 / times, power=-0.5)),
    "FastCB": lambda times: bandits.FastCB(bandits.Decay(10 / times, power=-0.5)),
    "ε-greedy": lambda times: bandits.ContextualGreedy(epsilon=0.05 * times),
}


def trial(key: jax.Array, *, table: str, policy: str, times: float) -> dict[str, jax.Array]:
    run = bandits.play(key, POLICIES[policy](times), TABLES[table])
    return {"error": run.loss / run.rounds[-1], "status": run.status}


def study(figure: Figure) -> None:
    """The share of mistakes in one pass, tuned on the even seeds and measured on the odd ones."""
    grid = {"table": list(TABLES), "policy": list(POLICIES), "times": [1 / 64, 1 / 8, 1.0, 8.0]}
    results = sweep.run(trial, seeds=SEEDS, grid=grid, block_size=SEEDS)
    summary = report.summarize(results, tune=["times"])
    print(report.to_text(summary))
    errors = {(c.params["table"], c.params["policy"]): c.metrics["error"] for c in summary.cells}
    figure.set_figheight(2.4)
    for axes, (name, env) in zip(figure.subplots(1, 3, sharey=True), TABLES.items(), strict=True):
        means, half_widths, _ = zip(*(errors[name, policy] for policy in POLICIES), strict=True)
        axes.barh(list(POLICIES), means, xerr=half_widths, color=plotting.STYLES[0]["color"])
        axes.set_title(f"{name}\n{len(env.y):,} rows, {env.arms} classes", size="medium")
        axes.set(xlabel="share of mistakes", ylim=(len(POLICIES) - 0.4, -0.6))


if __name__ == "__main__":
    plotting.main(study, width=7.5)
