"""Which `jaxlearn label --method` errs least on real tables: python scripts/study_labelling.py"""

import functools

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale
from statsmodels import datasets as surveys

from jaxlearn import active, hypotheses

SEEDS = 20
LABELS = 20, 80

METHODS = {
    "harmonic": lambda X, **common: active.Harmonic(active.neighbour_graph(scale(X)), **common),
    "s2": lambda X, **common: active.S2(active.neighbour_graph(scale(X)), **common),
    "uncertainty": functools.partial(active.Uncertainty, initial=10),
    "expected-error": functools.partial(active.ExpectedError, initial=10),
    "agnostic": lambda X, **common: active.Agnostic(hypotheses.Stumps(X.shape[1]), X, **common),
    "random rows": functools.partial(active.Uncertainty, initial=LABELS[-1]),
}


def tables() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    names = "iris", "wine", "breast_cancer", "digits"
    found = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    votes, affairs = surveys.anes96.load_pandas().data, surveys.fair.load_pandas().data
    found["anes96, vote"] = votes.drop(columns="vote").to_numpy(), votes["vote"].to_numpy()
    found["fair, any affair"] = affairs.drop(columns="affairs").to_numpy(), affairs["affairs"] > 0
    return found


def errors(method: str, X: np.ndarray, y: np.ndarray, seed: int) -> list[float]:
    """The share of rows that the command's file gets wrong, after each number of labels."""
    learner, found = METHODS[method](X, seed=seed), []
    for count in LABELS:
        active.simulate(learner, y, until=lambda one, count=count: one.labels_used >= count)
        found.append(((learner.predict() != y) & (learner.labels < 0)).mean())
    return found


if __name__ == "__main__":
    print(f"| table | {' | '.join(METHODS)} |\n{'|---' * (len(METHODS) + 1)}|")
    for name, (X, y) in tables().items():
        cells = []
        for method in METHODS:
            if method == "agnostic" and len(np.unique(y)) > 2:
                cells.append("")
                continue
            means = np.mean([errors(method, X, np.asarray(y), seed) for seed in range(SEEDS)], 0)
            cells.append(", ".join(f"{100 * mean:.1f}" for mean in means))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
