"""Predictions outside the pool."""

import numpy as np
import pytest

from jaxlearn import active
from jaxlearn.hypotheses import FiniteClass, Intervals, Stumps, Thresholds


@pytest.mark.parametrize("family", [Thresholds(), Intervals(2), Stumps(3)], ids=str)
@pytest.mark.parametrize("kind", [active.CAL, active.Split, active.Agnostic])
def test_new_rows_get_what_the_hypotheses_on_all_the_rows_say(family, kind):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        both = rng.integers(12, size=(20, family.dim))  # with ties between the pool and new rows
        table = FiniteClass.from_family(family, both).labels
        truth = table[rng.integers(len(table))]
        learner = kind(family, both[:10], seed=seed, budget=seed % 6)
        active.simulate(learner, truth[:10])
        guessed = np.r_[learner.guess(), learner.guess(both[10:])]
        assert (table == guessed).all(axis=1).any()
        assert (learner.predict(both[:10]) == learner.predict()).all()
        if kind is not active.Agnostic:
            fits = table[((table[:, :10] == learner.labels) | (learner.labels < 0)).all(axis=1)]
            agreed = np.where((fits == fits[:1]).all(axis=0), fits[0], -1)
            assert (learner.predict(both[10:]) == agreed[10:]).all()


def test_a_held_out_curve_is_the_error_of_the_predictions_on_those_rows():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y, learner = X @ [1, 2] > 0, active.MarginBased(X[:200], rounds=2)
    run = active.simulate(learner, y[:200], errors_at=[0, 16], held_out=(X[200:], y[200:]))
    assert run.errors.tolist() == [1, ((X[200:] @ learner.separator > 0) != y[200:]).mean()]
    with pytest.raises(ValueError, match=r"held_out\[1\] must have shape"):
        active.simulate(learner, y[:200], held_out=(X[200:], y))


def test_a_learner_without_features_says_so():
    for learner in active.CAL(FiniteClass(np.eye(3))), active.S2([(0, 1), (1, 2), (2, 3)]):
        with pytest.raises(ValueError, match="cannot label new rows"):
            learner.predict(np.eye(3))
