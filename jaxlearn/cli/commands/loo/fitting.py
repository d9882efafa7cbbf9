"""The dense and the sparse solver, behind the three calls that an analysis makes."""

import warnings
from typing import Any

import numpy as np

from jaxlearn.cli.commands.loo import features
from jaxlearn.cli.commands.loo.inputs import Data, Request
from jaxlearn.loo import Groups, TuningWarning, metrics
from jaxlearn.loo.families.amounts import given_dispersion
from jaxlearn.loo.host import fit as dense
from jaxlearn.loo.host import sparse
from jaxlearn.loo.host.fit import Outcome
from jaxlearn.loo.leave_out.jackknife import LeftOutFits
from jaxlearn.loo.sparse.estimate import Method, SparseEstimate, theta_changes
from jaxlearn.loo.sparse.problem import Problem
from jaxlearn.loo.tuning.search import annealed_adam

_OPTIMIZER_STEPS = 100
_PROBES_TO_TUNE, _PROBES = 16, 128


class Dense:
    def __init__(self, data: Data, request: Request, groups: Groups | None) -> None:
        self.features, self._data, self._request = features.dense(data, request), data, request
        self.noise: float | None = None
        self._family = data.family
        self.options: dict[str, Any] = {
            "weights": data.weights,
            "offset": data.offset,
            "intercept": request.intercept,
            "l1_ratio": request.l1_ratio,
            "groups": groups,
        }

    def fit(self, alpha: Any, refit: int) -> Outcome:
        """``alpha`` is one number or one for each feature, before the terms' factors; or None."""
        data, terms = self._data, self._data.terms
        tuning: dict[str, Any] = {"metric": self._request.measure}
        if not terms.factor.all():
            tuning["penalty_factor"] = terms.factor
        if len(set(terms.ties[terms.factor > 0])) > 1:
            tuning |= {"ties": terms.ties, "optimizer": annealed_adam(_OPTIMIZER_STEPS)}
        given = None if alpha is None else self.penalties(alpha)
        options = self.options | {"refit": refit, "coefficients": self._request.saves}
        with warnings.catch_warnings():
            if terms.smooths:  # A straight line is a smooth term's edge, and a fair answer.
                warnings.filterwarnings("ignore", ".* edge of the range", TuningWarning)
            outcome = dense.fit_and_assess(
                self.features.X, data.y, self._family, given, data.design.names, tuning, **options
            )
        self._family = given_dispersion(self._family, outcome.estimate.dispersion)
        return outcome if alpha is None else outcome._replace(alpha=alpha)

    def auc(self, outcome: Outcome) -> metrics.Score | None:
        data, alpha = self._data, self.penalties(outcome.alpha)
        return dense.leave_pair_out_auc(self.features.X, data.y, data.family, alpha, **self.options)

    def left_out_fits(self, outcome: Outcome, rows: np.ndarray) -> LeftOutFits:
        return LeftOutFits.of(outcome.estimate, self._data.y, self._data.weights, rows)

    def penalties(self, alpha: Any) -> Any:
        factor = self._data.terms.factor
        return alpha if factor.all() else alpha * factor


class Sparse:
    """It keeps the first fit, which later ones start from. A failure raises `FitError`."""

    def __init__(self, data: Data, request: Request) -> None:
        self.features, self._request = features.sparse(data, request), request
        terms = data.terms.factor, request.intercept, data.weights, data.offset
        self._problem = Problem.of(self.features.X, data.y, data.family, *terms)
        self._factor = data.terms.factor
        self._first: SparseEstimate | None = None
        self._method = self._tuning_method = Method()
        if features.needs_probes(data):
            self._method, self._tuning_method = Method(1e-6, _PROBES), Method(1e-3, _PROBES_TO_TUNE)

    @property
    def noise(self) -> float | None:
        """The risk's standard error from random probes, if there were any."""
        return self._first.standard_error if self._first and self._method.probes else None

    def fit(self, alpha: Any, refit: int) -> Outcome:
        tuned = None
        if alpha is None:
            tuned = sparse.tune(self._problem, self._tuning_method, refit, self._request.measure)
            alpha = float(tuned.alpha)
        self._problem = self._problem.at(alpha * self._factor)
        start = self._first and self._first.optimum.theta
        found = sparse.assess(self._problem, self._method, refit, start)
        self._first = self._first or found
        return Outcome(alpha, found.estimate, tuned)

    def auc(self, outcome: Outcome) -> metrics.Score | None:
        assert self._first
        if self._method.probes:
            return None
        return sparse.leave_pair_out_auc(self._problem, self._first.optimum)

    def left_out_fits(self, outcome: Outcome, rows: np.ndarray) -> LeftOutFits:
        assert self._first
        est, count = outcome.estimate, len(self._factor)
        changes, predictions = theta_changes(self._problem, self._first.optimum, rows)
        by_row = changes[:, :count], changes[:, count:].sum(axis=1), predictions
        return LeftOutFits(est.coef, est.intercept, *by_row, self._problem.y[rows], rows >= 0)
