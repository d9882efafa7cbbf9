"""scikit-learn in place of tuning by leave-one-out, and on more features than rows."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from measure import timed
from scipy.linalg import cholesky, solve_triangular
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score


def _cross_validated(solver: str, X: np.ndarray, y: np.ndarray, test: tuple) -> dict[str, float]:
    """30 penalties and 5 folds, chosen by log loss, with scikit-learn's other defaults."""
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegressionCV(Cs=30, cv=5, scoring="neg_log_loss", solver=solver)
        seconds, _ = timed(model.fit, X, y)
    return {"seconds": seconds, "value": log_loss(test[1], model.predict_proba(test[0]))}


lbfgs, newton_cholesky = (partial(_cross_validated, name) for name in ("lbfgs", "newton-cholesky"))


def five_folds(X: Any, y: np.ndarray) -> dict[str, float]:
    """The cross-validated log loss at a penalty of 1, with scikit-learn's defaults."""
    with warnings.catch_warnings(action="ignore"):
        scores = cross_val_score(LogisticRegression(), X, y, cv=5, scoring="neg_log_loss")
    return {"value": -scores.mean()}


def wide(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Timed at the loosest tolerance that puts its risk within 0.1% of a full fit's."""
    exact = _wide_risk(X, y, 1e-12)
    for tolerance in 10.0 ** -np.arange(4, 13):
        seconds, risk = timed(_wide_risk, X, y, tolerance)
        if abs(risk / exact - 1) < 1e-3:
            break
    return {"seconds": seconds, "value": risk}


def _wide_risk(X: np.ndarray, y: np.ndarray, tolerance: float) -> float:
    """scikit-learn's L-BFGS fit at a penalty of 1, and the corrected risk by the n × n dual."""
    model = LogisticRegression(tol=tolerance, max_iter=100_000).fit(X, y)
    u = model.decision_function(X)
    mean = expit(u)
    curvature = mean * expit(-u)
    root = np.sqrt(curvature)
    inner = np.eye(len(y)) + root[:, None] * (X @ X.T) * root
    factor = cholesky(inner, lower=True, check_finite=False)
    inverse = solve_triangular(factor, np.eye(len(y)), lower=True, check_finite=False)
    constant = inverse @ root  # the intercept takes this direction out of the residuals
    slack = (inverse**2).sum(axis=0) - (constant @ inverse) ** 2 / (constant @ constant)
    left_out = u + (mean - y) / curvature * (1 - slack) / slack
    return float((np.logaddexp(0, left_out) - y * left_out).mean())
