"""The learner that each `--method` stands for."""

import numpy as np

from jaxlearn import active, hypotheses
from jaxlearn.cli.commands.label.pool import Pool
from jaxlearn.core.names import refuse_unused

_NEIGHBOURS = 10
_RANDOM_AT_FIRST = 10  # so that the model starts from most of the classes
_ON_A_GRAPH = {"harmonic": active.Harmonic, "s2": active.S2}
_WITH_A_MODEL = {"uncertainty": active.Uncertainty, "expected-error": active.ExpectedError}


def learner(
    method: str, pool: Pool, classes: int, neighbours: int | None, standardize: bool, seed: int
) -> active.Learner:
    """``classes`` is how many were listed, or 0."""
    if method in _ON_A_GRAPH:
        graph = active.neighbour_graph(pool.positions(standardize), neighbours or _NEIGHBOURS)
        return _ON_A_GRAPH[method](graph, seed=seed)
    refuse_unused(f"with --method {method}", **{"--neighbours": neighbours})
    features = pool.design.dense()
    if method in _WITH_A_MODEL:
        return _WITH_A_MODEL[method](features, initial=_RANDOM_AT_FIRST, seed=seed)
    if classes != 2:
        raise ValueError("--method agnostic needs exactly two classes, such as --classes yes,no")
    try:
        return active.Agnostic(hypotheses.Stumps(features.shape[1]), features, seed=seed)
    except ValueError as error:
        raise ValueError(f"--method agnostic: {error}. Use --method uncertainty") from None


def assumption(learner: active.Learner) -> str:
    """What the predictions rest on."""
    if isinstance(learner, active.Agnostic):
        return "a threshold on one column tells the classes apart"
    if isinstance(learner, active.Harmonic | active.S2):
        return "every label is right and that near rows share a label"
    return "a weighted sum of the columns tells each class from the others"


def margins(learner: active.Learner) -> np.ndarray:
    """NaN for a learner that has none."""
    return learner.margins() if hasattr(learner, "margins") else np.full(learner.points, np.nan)
