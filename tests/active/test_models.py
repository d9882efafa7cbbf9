"""Uncertainty sampling and expected error reduction, against scikit-learn's refits."""

import jax
import numpy as np
import pytest
from scipy.special import expit
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from jaxlearn import Status, active, fusion
from jaxlearn.active.models.classifiers import OwnClassifier

CANCER = datasets.load_breast_cancer(return_X_y=True)
WINE = datasets.load_wine(return_X_y=True)
KEY = jax.random.key(0)


def design(X):
    return np.c_[scale(X), np.full(len(X), 10.0)]


def reference(rows, labels, alpha=1.0):
    one = LogisticRegression(C=1 / alpha, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    return OneVsRestClassifier(one).fit(rows, labels)


def told(learner, y, rows):
    for row in rows:
        learner.tell(row, y[row])
    return learner


@pytest.mark.parametrize(
    ("X", "y", "count"),
    [
        (*CANCER, 32),
        (*WINE, 20),
        (np.random.default_rng(0).normal(size=(60, 99)), np.arange(60) % 2, 9),
    ],
    ids=["two classes", "three classes", "wide"],
)
def test_the_model_and_its_question_are_those_of_scikit_learn(X, y, count):
    rows = np.random.default_rng(1).permutation(len(y))[:count]
    learner = told(active.Uncertainty(X, alpha=0.3), 7 * y, rows)
    chances = reference(design(X)[rows], y[rows], 0.3).predict_proba(design(X))
    margins = np.diff(np.sort(chances)[:, -2:])[:, 0]
    np.testing.assert_allclose(learner.margins(), margins, atol=1e-7)  # scikit-learn's accuracy
    assert (learner.predict(X) == 7 * chances.argmax(axis=1)).all()
    margins[rows] = np.inf
    assert learner.ask_many(5) == margins.argsort()[:5].tolist()


@pytest.mark.parametrize(("X", "y"), [CANCER, WINE], ids=["two classes", "three classes"])
def test_expected_errors_are_those_of_one_newton_step_and_follow_those_of_refits(X, y):
    rows, full = np.random.default_rng(1).permutation(len(y))[:32], design(X)
    is_unlabelled, fitted = ~np.isin(np.arange(len(y)), rows), reference(full[rows], y[rows])
    candidates, classes = np.flatnonzero(is_unlabelled)[:16], np.unique(y)
    owners = classes[-len(fitted.estimators_) :]

    def stepped(more, labels):
        def chance(coef, owner):
            A, p = full[more], expit(full[more] @ coef)
            hessian = np.eye(len(coef)) + A.T * (p * (1 - p)) @ A
            return expit(
                full @ (coef - np.linalg.solve(hessian, A.T @ (p - (labels == owner)) + coef))
            )

        p = np.array(
            [chance(m.coef_[0], c) for m, c in zip(fitted.estimators_, owners, strict=True)]
        ).T
        return np.c_[1 - p, p] if len(owners) == 1 else p / p.sum(axis=1, keepdims=True)

    def expected(after):
        def mistakes(row, label):
            chances = after(np.r_[rows, row], np.r_[y[rows], label])
            return (1 - chances.max(axis=1))[is_unlabelled & (np.arange(len(y)) != row)].sum()

        table = [[mistakes(row, label) for label in classes] for row in candidates]
        return (fitted.predict_proba(full[candidates]) * table).sum(axis=1)

    ours = OwnClassifier(scale(X)[rows], y[rows], 1.0)
    ours = ours.expected_errors(scale(X), is_unlabelled, candidates)
    np.testing.assert_allclose(ours, expected(stepped), rtol=1e-7)
    refitted = expected(lambda more, labels: reference(full[more], labels).predict_proba(full))
    # The step is an approximation: the correlations are 0.56 and 0.88, and 0 would be no use.
    assert np.corrcoef(ours, refitted)[0, 1] > 0.5


@pytest.mark.parametrize(
    ("run", "kind", "table"),
    [
        (active.run_uncertainty, active.Uncertainty, CANCER),
        (active.run_expected_error, active.ExpectedError, WINE),
    ],
)
def test_a_kernel_asks_and_errs_as_its_learner_does(run, kind, table, x64):
    X, y = (part[::2] for part in table)
    new, truth = (part[1::2] for part in table)
    curve = run(KEY, X, y, 24, max_margin=1, held_out=(new, truth))
    learner = kind(X, max_margin=1)
    for row, error, held_out_error in zip(*map(np.asarray, curve[:3]), strict=True):
        if len(np.unique(learner.labels[learner.labels >= 0])) > 1:
            assert learner.ask() == row
        learner.tell(row, y[row])
        assert error == pytest.approx((learner.predict() != y).mean())
        assert held_out_error == pytest.approx((learner.predict(new) != truth).mean())


def test_on_breast_cancer_chosen_labels_beat_random_ones_eightfold():
    def error(key, initial):
        curve = active.run_uncertainty(key, *CANCER, 80, initial=initial)
        return curve.errors[-1], curve.status

    assert fusion.explain(error, KEY, 0.0).fused
    errors, keys = jax.jit(jax.vmap(error, (0, None))), jax.random.split(KEY, 64)
    (chosen, status), (random, _) = errors(keys, 0), errors(keys, 80)
    # scikit-learn's refits give 0.004 and 0.035. The means' standard errors are 0.0002 and 0.001.
    assert chosen.mean() == pytest.approx(0.004, abs=0.001) and not status.any()
    assert random.mean() == pytest.approx(0.035, abs=0.005)
    assert errors(keys, -1)[1].tolist() == [Status.INVALID_INPUT] * 64
    assert np.isnan(errors(keys, -1)[0]).all()


@pytest.mark.parametrize(
    "model", [LinearSVC(), make_pipeline(RandomForestClassifier(5))], ids=["scores", "random"]
)
def test_a_users_classifier_learns_is_not_changed_and_replays(model):
    X, y = WINE
    learner = active.Uncertainty(X, model, budget=30)
    assert active.simulate(learner, y, errors_at=[30]).errors[0] < 0.15
    last = learner.undo()
    assert learner.ask() == last.point and not hasattr(model, "classes_")


def test_a_classifier_that_needs_more_labels_gets_random_ones_with_a_warning():
    X, y = CANCER
    with pytest.warns(UserWarning, match="KNeighborsClassifier failed on . labels"):
        active.simulate(learner := active.Uncertainty(X, KNeighborsClassifier(9), budget=30), y)
    assert (learner.predict() != y).mean() < 0.1
    active.simulate(active.Uncertainty(X, KNeighborsClassifier(9), initial=9, budget=12), y)
    with pytest.raises(ValueError, match="'C' parameter"):
        active.simulate(active.Uncertainty(X, LogisticRegression(C=-1)), y)


def test_a_class_far_from_every_boundary_is_found_by_the_random_questions():
    X, y = datasets.load_iris(return_X_y=True)
    run = jax.vmap(
        lambda key, most: active.run_uncertainty(key, X, y, 80, max_margin=most), (0, None)
    )
    keys = jax.random.split(KEY, 16)
    assert run(keys, 1.0).errors[:, -1].max() > 0.3 and run(keys, 0.8).errors[:, -1].max() < 0.02
    first = np.r_[0, 50]  # The third species lies behind the second.
    for most, classes in (1, 2), (0.8, 3):
        active.simulate(
            learner := told(active.Uncertainty(X, max_margin=most, budget=60), y, first), y
        )
        assert len(set(learner.predict())) == classes


def test_units_and_constant_columns_change_nothing():
    X, y = CANCER
    other = np.c_[X * 10.0 ** np.linspace(-250, 250, 30), np.zeros(len(X)), np.full(len(X), 0.1)]
    learners = [active.Uncertainty(table, budget=20) for table in (X, other)]
    for learner in learners:
        active.simulate(learner, y)
    assert learners[0].transcript == learners[1].transcript


def test_before_two_classes_it_predicts_what_it_has_seen():
    learner = active.ExpectedError(CANCER[0])
    assert set(learner.predict()) == set(learner.predict(CANCER[0][:3])) == {-1}
    learner.tell(0, 4)
    assert set(learner.predict()) == {4} and not learner.verified and not learner.margins().any()


def test_bad_input_is_named():
    X, y = CANCER
    holed = np.where(np.arange(30) == 2, np.nan, X)
    for call, message in [
        (lambda: active.Uncertainty(holed), r"X\[0, 2\] is nan"),
        (lambda: active.Uncertainty(X[:, 0]), "shape"),
        (lambda: active.Uncertainty(X, alpha=0), "alpha"),
        (lambda: active.Uncertainty(X, LinearSVC(), alpha=2), "alpha has no effect"),
        (lambda: active.Uncertainty(X, LinearSVC), "scikit-learn classifier"),
        (lambda: active.Uncertainty(X, LinearRegression()), "neither predict_proba"),
        (lambda: active.Uncertainty(X).predict(X[:, :5]), "X_new must have shape"),
        (lambda: active.Uncertainty(X).predict(holed), "X_new"),
        (lambda: active.run_uncertainty(KEY, X, y, 570), "budget"),
        (lambda: active.run_uncertainty(KEY, X, 2 * y - 1, 9), r"y\[0\] is -1"),
        (lambda: active.run_uncertainty(KEY, X, y[1:], 9), "y must have shape"),
        (lambda: active.run_uncertainty(KEY, X, y, 9, held_out=X), "pair"),
        (lambda: active.run_expected_error(KEY, X, y, 9, held_out=(holed, y)), r"held_out\[0\]"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
