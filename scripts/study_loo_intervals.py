"""Jackknife+ by one step and by refits: python scripts/study_loo_intervals.py FIGURE.png"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import plotting
from matplotlib.figure import Figure

from jaxlearn import loo

ROWS, NEW_ROWS, FEATURES, SEEDS, CONFIDENCE = 99, 200, 20, 400, 0.9
# Each family, and how to draw its responses from a key and the true predictors.
MODELS: dict[str, tuple[loo.Family, Any]] = {
    "Gaussian": (loo.Gaussian(), lambda key, u: u + jax.random.t(key, 3, u.shape)),
    "Poisson": (loo.Poisson(), lambda key, u: jax.random.poisson(key, jnp.exp(1 + u))),
    "Gamma": (loo.Gamma(), lambda key, u: jnp.exp(u) * jax.random.gamma(key, 3, u.shape)),
    "logistic": (loo.Logistic(), lambda key, u: jax.random.logistic(key, u.shape) < 3 * u),
}


def trial(family: loo.Family, draw: Any, refit: int, key: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The share of new rows that are covered, and the mean size of an interval or a set."""
    of_features, of_responses = jax.random.split(key)
    X = jax.random.normal(of_features, (ROWS + NEW_ROWS, FEATURES))
    y = 1.0 * draw(of_responses, 0.7 * X.sum(axis=1) / FEATURES**0.5)
    options = {"confidence": CONFIDENCE, "scaled": True, "refit": refit}
    found, new = loo.intervals(X[:ROWS], y[:ROWS], family, X[ROWS:], **options), y[ROWS:]
    if found.sets is not None:
        return (found.sets * family.class_shares(new)).sum(1).mean(), found.sets.sum(1).mean()
    return ((found.lower <= new) & (new <= found.upper)).mean(), (found.upper - found.lower).mean()


def study(figure: Figure) -> None:
    """The coverage of 90% intervals and sets, with its 95% interval over the seeds."""
    axes, keys = figure.subplots(), jax.random.split(jax.random.key(0), SEEDS)
    for style, (label, refit) in enumerate({"one step": 0, "refits": ROWS}.items()):
        points = []
        for name, model in MODELS.items():
            with jax.enable_x64():
                shares, sizes = map(np.array, jax.lax.map(partial(trial, *model, refit), keys))
            margin = 1.96 * shares.std(ddof=1) / SEEDS**0.5
            points.append((shares.mean(), margin))
            print(f"{name}, {label}: {shares.mean():.3f} ± {margin:.3f}, size {sizes.mean():.2f}")
        places = np.arange(len(MODELS)) + 0.2 * style - 0.1
        axes.errorbar(
            places, *np.transpose(points), ls="", label=label, **plotting.STYLES[style + 1]
        )
    axes.axhline(CONFIDENCE, color="gray", linestyle=":", label="asked for")
    axes.set_xticks(range(len(MODELS)), MODELS)
    axes.set(ylabel="share of new rows covered", ylim=(0.87, 0.94))
    axes.legend(frameon=False, ncols=3, loc="lower center")


if __name__ == "__main__":
    plotting.main(study)
