"""A table's features as the matrix to fit: dense, or sparse if they are mostly levels."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.sparse import diags_array

from jaxlearn.cli.commands.loo.inputs import Data, Request
from jaxlearn.loo.families.amounts import lacks_dispersion
from jaxlearn.loo.model import MOST_PARAMETERS

_BYTES_OF_JAX = 4e8
_LEAST_SPARSE_ENTRIES = 2**23  # A smaller dense design takes less than 1 GB to fit.
_MOST_DENSITY = 1 / 8
_MOST_DENSE_RANK = 4096  # The dense solver reduces wide data to its rows, which pays up to here.


class Features(NamedTuple):
    X: Any
    deviations: np.ndarray
    """Each feature's standard deviation, under the weights."""
    centre: np.ndarray
    """What was subtracted from each feature of the table, before it was divided by ``scale``."""
    scale: np.ndarray


def suits_sparse_fit(data: Data, request: Request) -> bool:
    """Whether the design is large and sparse, and the fit is a ridge that leaves out rows."""
    rows, width, y = len(data.y), len(data.design.names), data.y[data.weights > 0]
    return bool(
        rows * width >= _LEAST_SPARSE_ENTRIES
        and len(data.design.blocks) / _MOST_DENSITY <= width
        and (width <= len(y) / 2 or min(width, len(y)) > _MOST_DENSE_RANK)
        and not (data.terms.smooths or request.standard_errors)
        and (request.l1_ratio, request.groups, request.folds) == (0, None, None)
        and request.alpha != 0
        and not data.family.shape
        and not lacks_dispersion(data.family)
        # Without the only row of a class, or the only count, there is no fit.
        and (data.family.resists(jax.numpy.asarray(y)).sum(axis=1) > 1).all()
    )


def needs_probes(data: Data) -> bool:
    """Whether a sparse fit has too many features to hold its Hessian."""
    return len(data.design.names) > MOST_PARAMETERS


def dense(data: Data, request: Request) -> Features:
    rows, features = len(data.y), len(data.design.names)
    rank, predictors = min(rows, features), math.prod(data.family.shape)
    # The solver holds copies of the design, of its reduction to full rank, and of the Hessian.
    entries = 4 * rows * features + (4 + predictors) * rows * rank + 11 * (predictors * rank) ** 2
    entries += 3 * request.saves * rows * features * predictors
    data.design.require_memory(_BYTES_OF_JAX + 8 * entries)
    X = data.design.dense()
    means = np.average(X, axis=0, weights=data.weights)
    deviations = np.sqrt(np.average((X - means) ** 2, axis=0, weights=data.weights))
    deviations = np.where(np.ptp(X[data.weights > 0], axis=0) > 0, deviations, 0)
    centre, scale = np.zeros_like(deviations), np.ones_like(deviations)
    if request.standardize:
        centre, scale = means * request.intercept, np.where(deviations > 0, deviations, 1)
        scale[data.terms.ties > 0] = 1  # A spline's features are in the units of its penalty.
        X = (X - centre) / scale
    return Features(X, deviations, centre, scale)


def sparse(data: Data, request: Request) -> Features:
    design, shares = data.design, data.weights / data.weights.sum()
    rows, features = len(shares), len(design.names)
    of_leverages = 1600 * (rows + features) if needs_probes(data) else 32 * features**2
    design.require_memory(64 * rows * len(design.blocks) + of_leverages)
    blocks, deviations, centre = [], [], []
    for block in design.blocks:
        if block.width == 1 and (block.feature == 0).all():
            mean, varies = shares @ block.value, np.ptp(block.value[shares > 0]) > 0
            deviations.append(varies * math.sqrt(shares @ (block.value - mean) ** 2))
            centre.append(mean * request.intercept)  # Categories stay uncentred, and so sparse.
            block = block._replace(value=block.value - centre[-1])
        else:
            sums = np.bincount(block.feature + 1, data.weights, block.width + 1)
            of_level = sums / sums.sum()
            deviations += np.sqrt(of_level * (1 - of_level))[1:].tolist()
            centre += [0.0] * block.width
        blocks.append(block)
    spread = np.array(deviations)
    scale = np.where(request.standardize & (spread > 0), spread, 1)
    X = design._replace(blocks=blocks).sparse() @ diags_array(1 / scale)
    return Features(X, spread, np.array(centre), scale)
