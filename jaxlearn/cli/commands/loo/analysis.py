"""The fit to a table, its scores, and how far to trust them."""

import contextlib
import warnings
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxlearn.cli.commands.loo import features, fitting, model_file, uncertainty
from jaxlearn.cli.commands.loo.inputs import Data, Request
from jaxlearn.core.sizes import as_size
from jaxlearn.loo import Family, Groups, StandardErrors, metrics
from jaxlearn.loo.families.amounts import given_dispersion
from jaxlearn.loo.families.base import UndefinedError
from jaxlearn.loo.host.failures import why_no_prediction
from jaxlearn.loo.host.fit import Outcome
from jaxlearn.loo.model import MOST_PARAMETERS
from jaxlearn.loo.sparse.problem import FitError

CHECKED_ROWS = 10
_CHANGE_THAT_MATTERS = 0.02  # of the deviance


class Analysis(NamedTuple):
    request: Request
    data: Data
    outcome: Outcome
    coef: np.ndarray
    """In the table's own units, as is the intercept."""
    intercept: np.ndarray
    deviations: np.ndarray
    sets: np.ndarray
    """Rows with one number are left out together."""
    fitted: np.ndarray
    """Each row's mean response, or its classes' probabilities."""
    left_out: np.ndarray
    losses: np.ndarray
    scores: dict[str, metrics.Score]
    """Over the rows that are not flagged."""
    checked_risk: float | None
    """The first score, with the worst rows refitted."""
    noise: float | None
    """The risk's standard error from random probes, if they gave the leverages."""
    errors: StandardErrors | None
    curves: list[uncertainty.Curve]
    model: model_file.SavedModel | None

    @property
    def alpha(self) -> float:
        """That of the penalised features outside smooth terms, or else of the first such term."""
        terms = self.data.terms
        first = np.where(terms.factor > 0, terms.ties, np.inf).argmin()
        return float(np.broadcast_to(self.outcome.alpha, terms.ties.shape)[first])

    def most_influential(self, count: int) -> np.ndarray:
        """Flagged rows come first. Of a group, it is the row whose prediction moves most."""
        est = self.outcome.estimate
        moves = abs(np.nan_to_num(est.predictions) - np.nan_to_num(est.fitted))
        moves = moves.reshape(len(self.sets), -1).max(axis=1)
        order = np.lexsort([-moves, -np.nan_to_num(est.cooks_distance, nan=np.inf)])
        return order[np.sort(np.unique(self.sets[order], return_index=True)[1])][:count]


def analyse(data: Data, request: Request) -> Analysis:
    if not data.weights.any():
        raise ValueError("every weight is 0")
    groups = None if data.groups is None else Groups.from_labels(data.groups)
    if request.folds is not None:
        count = as_size("--folds", request.folds, least=2, most=len(data.y))
        groups = Groups.folds(jax.random.key(0, impl="threefry2x32"), len(data.y), count)
    with jax.enable_x64():
        if features.suits_sparse_fit(data, request):
            try:
                return _analyse(data, request, groups, fitting.Sparse(data, request))
            except FitError as error:
                # The dense solver copes with worse conditioning, and says why a fit fails.
                if min(len(data.y), len(data.design.names)) > MOST_PARAMETERS:
                    raise ValueError(f"{error}; try a stronger penalty") from None
        return _analyse(data, request, groups, fitting.Dense(data, request, groups))


def _analyse(
    data: Data, request: Request, groups: Groups | None, solver: fitting.Dense | fitting.Sparse
) -> Analysis:
    _, deviations, centre, scale = solver.features
    outcome = solver.fit(request.alpha, request.refit)
    family = given_dispersion(data.family, outcome.estimate.dispersion)
    est = outcome.estimate
    weights = data.weights * (est.row_status == 0)
    if not weights.any():
        row_status = np.asarray(est.row_status)[data.weights > 0]
        raise ValueError(why_no_prediction(row_status, groups is not None))

    def score(measure: Any, predictions: Any) -> metrics.Score:
        return jax.device_get(measure(predictions, data.y, family, weights=weights, groups=groups))

    def risk(est: Any) -> metrics.Score:
        found = score(metrics.loss, est.predictions)
        return found if solver.noise is None else found._replace(value=est.risk)

    scores = {"risk": risk(est)}
    for measure in _measures(family):
        if measure is metrics.auc:
            scores |= {"auc": auc} if (auc := solver.auc(outcome)) else {}
        else:
            with contextlib.suppress(UndefinedError):
                scores[measure.__name__] = score(measure, est.predictions)
    checked = None
    if not est.refitted.all() and (family.self_concordance != 0 or request.l1_ratio):
        again = solver.fit(outcome.alpha, more := request.refit + CHECKED_ROWS).estimate
        refitted, checked = again.predictions, float(risk(again).value)
        change = abs(checked - scores["risk"].value)
        if not 2 * change <= _CHANGE_THAT_MATTERS * score(metrics.deviance, refitted).value:
            warnings.warn(
                f"the one-step risk is unreliable here: exact refits move it to {checked:.4g};"
                f" pass --refit {3 * more}, or more",
                stacklevel=1,
            )
    predictions, coef = jax.device_put(est.predictions), np.asarray(est.coef.T / scale).T
    losses = np.asarray(family.loss(predictions, jax.numpy.asarray(data.y)))
    errors, curves, model = None, [], None
    if isinstance(solver, fitting.Dense):
        if kind := request.standard_errors:
            errors = uncertainty.standard_errors(solver, data, outcome, kind, bool(request.groups))
        if data.terms.smooths:
            curves = uncertainty.curves(solver, data, outcome)
    if request.saves:
        model = model_file.SavedModel(
            family_name=request.family,
            family=family,
            target=request.target,
            classes=data.classes,
            columns=data.terms.columns,
            width=data.design.unnamed_width,
            offset=request.offset,
            exposure=request.exposure,
            splines={smooth.column: smooth.spline for smooth in data.terms.smooths},
            centre=centre,
            scale=scale,
            fits=solver.left_out_fits(outcome, model_file.rows_to_keep(data.weights, coef.size)),
        )
    return Analysis(
        request=request,
        data=data,
        outcome=outcome,
        coef=coef,
        intercept=np.asarray(est.intercept) - centre @ coef,
        deviations=deviations,
        sets=np.arange(len(data.y)) if groups is None else np.asarray(groups.ids),
        fitted=np.asarray(family.mean(jax.device_put(est.fitted))),
        left_out=np.asarray(family.mean(predictions)),
        losses=np.where(data.is_unexposed, 0, losses),
        scores=scores,
        checked_risk=checked,
        noise=solver.noise,
        errors=errors,
        curves=curves,
        model=model,
    )


def _measures(family: Family) -> list[Any]:
    """The scores to show beside the risk. One that only repeats another is left out."""
    measures: list[Any] = []
    if not family.has_labels and family.self_concordance != 0:
        measures.append(metrics.deviance)
    measures += [metrics.error_rate, metrics.auc] if family.classes else [metrics.log_loss]
    return [*measures, metrics.squared_error]
