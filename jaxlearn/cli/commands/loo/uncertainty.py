"""The coefficients' standard errors, and the smooth terms' curves with their bands."""

import warnings
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.special import ndtri

from jaxlearn import loo
from jaxlearn.cli.commands.loo.fitting import Dense
from jaxlearn.cli.commands.loo.inputs import Data
from jaxlearn.cli.commands.loo.terms import Smooth
from jaxlearn.core.status import Status
from jaxlearn.loo.host.fit import Outcome

_POINTS = 100
_BAND = 0.95


class Curve(NamedTuple):
    """A smooth term's part of the linear predictor, with a pointwise 95% band."""

    column: str
    alpha: float
    x: np.ndarray
    effect: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def standard_errors(
    solver: Dense, data: Data, outcome: Outcome, kind: str, is_grouped: bool
) -> loo.StandardErrors:
    """In the table's units. Random folds are no clusters, so only ``is_grouped`` rows are."""
    options = solver.options | ({} if is_grouped and kind == "sandwich" else {"groups": None})
    # The intercept in the table's units depends on the centring, which does not change the fit.
    _, _, centre, scale = solver.features
    X = solver.features.X + centre / scale
    errors = _errors(X, data, solver.penalties(outcome.alpha), kind=kind, **options)
    return errors._replace(coef=(errors.coef.T / scale).T)


def curves(solver: Dense, data: Data, outcome: Outcome) -> list[Curve]:
    def grid(smooth: Smooth) -> tuple[np.ndarray, np.ndarray]:
        x, rows = np.linspace(*smooth.spline.range, _POINTS), np.zeros((_POINTS, len(alphas)))
        rows[:, smooth.features] = smooth.spline.basis(x)
        return x, rows

    smooths, alphas = data.terms.smooths, np.broadcast_to(outcome.alpha, len(data.terms.factor))
    grids, contrasts = zip(*map(grid, smooths), strict=True)
    options = solver.options | {"groups": None, "contrasts": np.vstack(contrasts)}
    errors = _errors(solver.features.X, data, solver.penalties(alphas), kind="bayesian", **options)
    margins = np.split(ndtri((1 + _BAND) / 2) * np.asarray(errors.contrasts), len(smooths))
    found = []
    for smooth, x, rows, margin in zip(smooths, grids, contrasts, margins, strict=True):
        effect, alpha = rows @ np.asarray(outcome.estimate.coef), float(alphas[smooth.features][-1])
        found.append(Curve(smooth.column, alpha, x, effect, effect - margin, effect + margin))
    return found


def _errors(X: np.ndarray, data: Data, alpha: Any, **options: Any) -> loo.StandardErrors:
    errors = jax.device_get(loo.standard_errors(X, data.y, data.family, alpha, **options))
    if status := Status(int(errors.status)):
        warnings.warn(f"there are no standard errors: {status.name}", stacklevel=1)
    return errors
