"""Tuning a logistic regression's penalty, and fits on wide, tall and sparse data."""

from functools import partial
from typing import Any

import jax
import numpy as np
from baselines.numpy_regression import newton
from measure import timed
from scipy.sparse import csr_array
from scipy.special import expit
from workload import Baseline, Metrics, Workload, same_by_seed

from jaxlearn import loo
from workloads.regressions import features_and_predictor

_HELD_OUT = 20_000


def _inputs(badly_scaled: bool, held_out: int, seed: int, *, rows: int, features: int) -> Any:
    rng = np.random.default_rng(seed)
    X, u = features_and_predictor(rng, rows + held_out, features, badly_scaled)
    y = (rng.random(len(u)) < expit(1.5 * u)).astype(float)
    return {"X": X[:rows], "y": y[:rows]} | ({"test": (X[rows:], y[rows:])} if held_out else {})


def _estimate(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    return {"value": float(loo.estimate(X, y, loo.Logistic(), 1.0).risk), "alpha": 1.0}


def _tune(X: np.ndarray, y: np.ndarray, test: Any = None) -> dict[str, float]:
    """The value is the loss on ``test``, or without it the leave-one-out risk."""
    seconds, tuned = timed(lambda: jax.block_until_ready(loo.tune(X, y, loo.Logistic())))
    value = tuned.risk
    if test:
        u = test[0] @ np.asarray(tuned.estimate.coef) + float(tuned.estimate.intercept)
        value = np.mean(np.logaddexp(0, u) - test[1] * u)
    return {"seconds": seconds, "value": float(value), "alpha": float(tuned.alpha)}


def _sparse_inputs(seed: int, *, rows: int, features: int, per_row: int) -> dict[str, Any]:
    """Standard normal entries in random columns. The true predictor has the variance 4."""
    rng = np.random.default_rng(seed)
    columns = rng.integers(features, size=rows * per_row, dtype=np.int32)
    starts = np.arange(rows + 1, dtype=np.int32) * per_row
    X = csr_array((rng.normal(size=rows * per_row), columns, starts), (rows, features))
    X.sum_duplicates()
    u = X @ rng.normal(size=features) * 2 / per_row**0.5
    return {"X": X, "y": (rng.random(rows) < expit(u)).astype(float)}


def _randomized(X: csr_array, y: np.ndarray) -> dict[str, float]:
    found = loo.randomized(jax.random.key(0), X, y, loo.Logistic(), 1.0)
    return {"value": found.risk, "error": found.standard_error, "products": found.products}


def _sparse(rows: int, per_row: int, **fields: Any) -> Workload:
    return Workload(
        "`randomized`, {rows:,} × {features:,}, {per_row} non-zeros a row",
        {"rows": rows, "features": 50_000, "per_row": per_row},
        *(_sparse_inputs, _randomized),
        quick={"rows": 2000, "features": 200, "per_row": 10},
        figures={name: (name, np.mean) for name in ("error", "products")},
        section="Leave-one-out",
        **fields,
    )


def _same_risk_as_numpy(ours: Metrics, X: np.ndarray, y: np.ndarray) -> None:
    (risk,) = newton(1, X[None], y[None], "Logistic", ours["alpha"])
    np.testing.assert_allclose(ours["value"], risk, rtol=1e-8)


def _peer(solver: str, function: str, tolerance: float) -> Baseline:
    check = partial(same_by_seed, rtol=tolerance)
    return Baseline(f"scikit-learn, {solver}", f"tuning_peers:{function}", check, "sklearn")


def _both_kinds(
    name: str, trial: Any, rows: int, features: int, held_out: int = 0, **fields: Any
) -> dict[str, Workload]:
    """On standard columns, and on badly scaled ones."""
    title = f"`{trial.__name__.strip('_')}`, {{rows:,}} × {{features:,}}"
    return {
        name + "-scaled" * scaled: Workload(
            title + ", badly scaled" * scaled,
            {"rows": rows, "features": features},
            *(partial(_inputs, scaled, held_out), trial),
            quick={
                "rows": rows // 5 if rows <= 1000 else 300,
                "features": features // 20,
                "seeds": 2,
            },
            section="Leave-one-out",
            **fields,
        )
        for scaled in (False, True)
    }


# Two ways to choose a penalty give similar losses, and not equal ones.
_CROSS_VALIDATION = _peer("L-BFGS", "lbfgs", 0.1), _peer("Newton", "newton_cholesky", 0.1)
# Each fold trains on four fifths of the rows, and so has a higher loss.
_FIVE_FOLDS = _peer("5 folds", "five_folds", 0.15)._replace(target=1)

WORKLOADS = (
    _both_kinds(
        *("tuning", _tune, 1000, 100, _HELD_OUT),
        baselines=_CROSS_VALIDATION,
        seeds=3,
        figures={"held-out loss": ("value", np.mean)},
    )
    | _both_kinds("wide", _estimate, 200, 5000, baselines=[_peer("L-BFGS", "wide", 1.1e-3)])
    | _both_kinds("tall", _estimate, 100_000, 100, check=_same_risk_as_numpy)
    | _both_kinds("tall-tuning", _tune, 100_000, 100, check=_same_risk_as_numpy, most_repeats=1)
    | {
        "sparse": _sparse(100_000, 50, baselines=[_FIVE_FOLDS]),
        "sparse-denser": _sparse(100_000, 500, most_repeats=1),
        "sparse-longer": _sparse(1_000_000, 50, most_repeats=1),
    }
)
