"""Split fractions of random edges. Each item of the pool has its own edges and points."""

from functools import partial
from typing import Any

import numpy as np
from workload import Baseline, Workload, on_device, pooled, same_by_seed, same_values, unfused

from jaxlearn import active, hypotheses

_POOL = 64


def _stumps(dtype: np.dtype, *, dim: int, edges: int, points: int) -> dict[str, Any]:
    """The fields have a second axis for an edge's two ends."""
    rng, shape = np.random.default_rng(0), (_POOL, 2, edges)
    return {
        "feature": rng.integers(dim, size=shape, dtype=np.int32),
        "threshold": rng.random(shape, dtype),
        "above": rng.random(shape) < 0.5,
        "points": rng.random((_POOL, points, dim), dtype),
    }


def _trees(dtype: np.dtype, *, dim: int, leaves: int, edges: int, points: int) -> dict[str, Any]:
    rng, shape = np.random.default_rng(0), (_POOL, 2, edges, leaves - 1)
    return {
        "leaf": rng.integers(np.arange(1, leaves), size=shape, dtype=np.int32),
        "feature": rng.integers(dim, size=shape, dtype=np.int32),
        "threshold": rng.random(shape, dtype),
        "label": rng.random((*shape[:-1], leaves)) < 0.5,
        "points": rng.random((_POOL, points, dim), dtype),
    }


def _trial(key: Any, points: Any, **fields: Any) -> dict[str, Any]:
    if "leaf" in fields:
        ends = hypotheses.Tree(**fields)
        family: Any = hypotheses.Trees(points.shape[-1], ends.label.shape[-1])
    else:
        family, ends = hypotheses.Stumps(points.shape[-1]), hypotheses.Stump(**fields)

    def fractions(ends: Any, points: Any) -> Any:
        left, right = (type(ends)(*(field[side] for field in ends)) for side in range(2))
        return active.split_fractions(family, left, right, points)

    return pooled(key, fractions, ends, points)


def _stump_operations(**_: int) -> int:
    """Two comparisons label an edge's ends; two Boolean operations and two sums count them."""
    return 6


def _baselines(function: str, numpy: float | None, numba: float | None) -> list[Baseline]:
    on_all = partial(Baseline, all_cores=True)
    return [
        Baseline("NumPy", f"numpy_splits:{function}", same_values, most_seeds=128, target=numpy),
        on_all("Numba", f"numba_splits:{function}", same_values, "numba", target=numba),
        unfused(same_by_seed, 512, 4096),
    ]


_SIZES = {"dim": 8, "edges": 1024, "points": 4096}
_TITLE = "d={dim}, {edges:,} edges, {points:,} points"
_COMMON: dict[str, Any] = {
    "dtype": "float32",
    "unit": "counts",
    "per_seed": ["edges", "points"],
    "kind": "sweep",
    "block_size": 64,
    # A seed's points fill much of an accelerator, and each has a result to store.
    "accelerator": {"seeds": 16_384, "block_size": 1024},
    "quick": {"edges": 16, "points": 32, "seeds": 64},
}
_PLAIN_JAX = on_device("JAX", "plain_jax:stumps", same_values, 64, 1024)

WORKLOADS = {
    "stumps": Workload(
        f"Stumps, {_TITLE}",
        *(_SIZES, _stumps, _trial, [*_baselines("stumps", 20, 2), _PLAIN_JAX], 2048),
        operations=_stump_operations,
        **_COMMON,
    ),
    "trees": Workload(
        f"Trees of {{leaves}} leaves, {_TITLE}",
        *(_SIZES | {"leaves": 4}, _trees, _trial, _baselines("trees", 40, None), 512),
        **_COMMON,
    ),
}
