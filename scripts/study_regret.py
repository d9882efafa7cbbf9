"""MYGA, Exp4 and GREEN against the best expert's loss: python scripts/study_regret.py FIGURE.png"""

import jax
import jax.numpy as jnp
import numpy as np
import plotting
from matplotlib.figure import Figure

from jaxlearn import bandits, report, sweep

HORIZON, ARMS, EXPERTS, ROWS, SEEDS = 10_000, 5, 20, 10_000, 256
POLICIES = ["MYGA", "Exp4", "GREEN (ignores advice)"]
LOSSES = [1.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0]
RATES = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 3.0, 10.0, 30.0]
GENERATOR = np.random.default_rng(0)
LABELS, GUESSES = (GENERATOR.integers(ARMS, size=shape) for shape in (ROWS, (ROWS, EXPERTS)))


def trial(
    key: jax.Array, *, policy: str, best_loss: float, eta: float | None = None
) -> dict[str, jax.Array]:
    """Expert 0 is wrong ``best_loss`` times on average, and the others guess."""
    is_wrong = np.arange(ROWS) + 0.5 < best_loss * ROWS / HORIZON
    votes = jnp.asarray(GUESSES).at[:, 0].set((LABELS + is_wrong) % ARMS)
    myga = bandits.MYGA.tuned(best_loss=best_loss, arms=ARMS, experts=EXPERTS)
    exp4 = bandits.Exp4.tuned(horizon=HORIZON, arms=ARMS, experts=EXPERTS)
    green = bandits.Green.tuned(best_loss=HORIZON * (1 - 1 / ARMS), arms=ARMS)
    if eta is not None:
        myga = bandits.MYGA(eta, gamma=jnp.minimum(2 * eta, 1))
        exp4, green = bandits.Exp4(eta), bandits.Green(eta, green.gamma)
    learner = (myga, exp4, green)[POLICIES.index(policy)]
    run = bandits.play(key, learner, bandits.Classification(LABELS, votes, ARMS), HORIZON)
    return {"regret": run.regret, "status": run.status}


def study(figure: Figure) -> None:
    """Each policy at the rate that its regret bound asks for, and at its best rate in hindsight."""
    grid = {"policy": POLICIES, "best_loss": LOSSES}
    searched = report.summarize(
        sweep.run(trial, seeds=SEEDS, grid=grid | {"eta": RATES}), tune=["eta"]
    )
    print(report.to_text(searched))
    panels = {
        "at the rate that its guarantee needs": plotting.measure(trial, SEEDS, **grid),
        "at its best rate for this problem": searched,
    }
    for axes, (title, summary) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        for style, policy in enumerate(POLICIES):
            plotting.draw(axes, summary, "best_loss", style, policy, policy=policy)
        axes.set(xscale="log", yscale="log", xlabel="the best expert's total loss L*")
        axes.set_title(f"Each {title}", size="medium")
    figure.axes[0].set_ylabel("regret against the best expert")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )


if __name__ == "__main__":
    plotting.main(study, width=7.5)
