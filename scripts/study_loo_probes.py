"""The risk from probes against the dense one: python scripts/study_loo_probes.py FIGURE.png"""

import jax
import numpy as np
import plotting
from matplotlib.figure import Figure
from scipy.sparse import random_array

from jaxlearn import loo

ROWS, FEATURES, PER_ROW, KEYS = 2000, 1000, 20, 20
PROBES = [16, 64, 256]


def study(figure: Figure) -> None:
    """The relative error's mean and standard deviation over the keys."""
    rng, axes = np.random.default_rng(0), figure.subplots()
    X = random_array((ROWS, FEATURES), density=PER_ROW / FEATURES, random_state=rng, format="csr")
    X.data = rng.normal(size=X.nnz)
    u = X @ rng.normal(size=FEATURES) * 2 / PER_ROW**0.5
    responses = {
        loo.Gaussian(): u + rng.normal(size=ROWS),
        loo.Logistic(): rng.logistic(size=ROWS) < u,
    }
    keys = jax.random.split(jax.random.key(0), KEYS)
    for style, (family, y) in enumerate(responses.items()):
        with jax.enable_x64():
            dense = float(loo.estimate(X, y, family).risk)
        name, points = type(family).__name__, []
        for probes in [*PROBES, None]:
            runs = [loo.randomized(key, X, y, family, probes=probes) for key in keys]
            errors, bars = (
                100 * np.transpose([(r.risk - dense, r.standard_error) for r in runs]) / dense
            )
            points += [(errors.mean(), errors.std(ddof=1))] * (probes is not None)
            print(
                f"{name}, {probes or 'default'} probes: mean {errors.mean():.2f}%, s.d."
                f" {errors.std(ddof=1):.2f}%, worst {abs(errors).max():.2f}%,"
                f" bar {bars.mean():.2f}%"
            )
        places = np.array(PROBES) * 1.1**style
        axes.errorbar(
            places, *np.transpose(points), ls="", label=name, **plotting.STYLES[style + 1]
        )
    axes.axhline(0, color="gray", linestyle=":")
    axes.set(xscale="log", xlabel="probes", ylabel="error of the risk, %")
    axes.set_xticks(PROBES, map(str, PROBES))
    axes.set_xticks([], minor=True)
    axes.legend(frameon=False)


if __name__ == "__main__":
    plotting.main(study)
