"""Learning curves in scikit-activeml, with the same model as jaxlearn's."""

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import MonteCarloEER, UncertaintySampling
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

_CANDIDATES = 16


def uncertainty(seeds: int, X: np.ndarray, y: np.ndarray, budget: int) -> np.ndarray:
    return np.array([_curve(X, y, budget, seed, False).mean() for seed in range(seeds)])


def expected_error(seeds: int, X: np.ndarray, y: np.ndarray, budget: int) -> np.ndarray:
    """It refits for each of as many candidates as jaxlearn scores."""
    return np.array([_curve(X, y, budget, seed, True).mean() for seed in range(seeds)])


def _curve(X: np.ndarray, y: np.ndarray, budget: int, seed: int, looks_ahead: bool) -> np.ndarray:
    """The error on the pool after each label, with one fit a label."""
    X, known = np.c_[scale(X.astype(float)), np.full(len(X), 10.0)], np.full(len(y), np.nan)
    at_random, errors = iter(np.random.default_rng(seed).permutation(len(y))), []
    logistic = LogisticRegression(fit_intercept=False, solver="liblinear")  # the quickest here
    model = SklearnClassifier(logistic, classes=[0, 1], random_state=seed)
    margin = UncertaintySampling("margin_sampling", random_state=seed)
    for _ in range(budget):
        if not (known == 0).any() or not (known == 1).any():
            row = next(at_random)
        elif looks_ahead:
            shortlist = margin.query(X, known, model, fit_clf=False, batch_size=_CANDIDATES)
            strategy = MonteCarloEER(subtract_current=False, random_state=seed)
            (row,) = strategy.query(X, known, clone(model), candidates=shortlist)
        else:
            (row,) = margin.query(X, known, model, fit_clf=False)
        known[row] = y[row]
        is_ready = (known == 0).any() and (known == 1).any()
        predicted = model.fit(X, known).predict(X) if is_ready else y[row]
        errors.append((np.isnan(known) & (predicted != y)).mean())
    return np.array(errors)
