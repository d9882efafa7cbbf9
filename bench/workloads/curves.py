"""Learning curves of a logistic model on the breast cancer table."""

from functools import partial
from typing import Any

import numpy as np
from workload import Baseline, Workload, similar_means

from jaxlearn import active


def _table(dtype: np.dtype, *, budget: int) -> dict[str, Any]:
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    return {"X": X.astype(dtype), "y": y, "budget": budget}


def _trial(run: Any, key: Any, X: Any, y: Any, budget: int) -> dict[str, Any]:
    curve = run(key, X, y, budget)
    return {"value": curve.errors.mean(), "last": curve.errors[-1], "status": curve.status}


def _curves(title: str, run: Any, function: str, peer_seeds: int) -> Workload:
    peer = Baseline("scikit-activeml", f"activeml:{function}", similar_means, "skactiveml")
    return Workload(
        f"{title}, {{budget}} labels of 569 rows",
        *({"budget": 80}, _table, partial(_trial, run)),
        [peer._replace(most_seeds=peer_seeds, target=30)],
        seeds=1000,
        dtype="float32",
        unit="curves",
        kind="sweep",
        block_size=64,
        accelerator={"seeds": 16_384, "block_size": 8192},
        quick={"budget": 40, "seeds": 16},
        figures={"last error": ("last", np.mean)},
        section="Learning curves",
        needs="sklearn",
    )


WORKLOADS = {
    "uncertainty": _curves("Uncertainty sampling", active.run_uncertainty, "uncertainty", 16),
    "expected-error": _curves("Expected error", active.run_expected_error, "expected_error", 2),
}
