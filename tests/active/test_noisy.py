"""Learners for labels that no hypothesis fits."""

import math

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from jaxlearn import Contradiction, active
from jaxlearn.hypotheses import FiniteClass, Stumps, Thresholds


def published_loop(table, target, order, slack):
    """The paper's loop, with rates and a fresh search at each point: what is asked, and kept."""
    inferred, asked = {}, []

    def fitting():
        return [h for h in table if all(h[i] == y for i, y in inferred.items())]

    for n, x in enumerate(order):
        n, least = max(n, 1), {}
        for h in fitting():
            least[h[x]] = min(least.get(h[x], 1), sum(h[i] != target[i] for i in asked) / n)
        label, *others = sorted(least, key=least.get)
        best, beta = least[label], math.sqrt(slack / n)
        # The 1e-12 keeps exact ties, which the division by n would break either way.
        if any(
            least[y] - best <= beta**2 + beta * (least[y] ** 0.5 + best**0.5) + 1e-12
            for y in others
        ):
            asked.append(x)
        else:
            inferred[x] = label
    return asked, np.array(fitting())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("slack", [0, 0.5, 1, 3])
def test_agnostic_asks_and_keeps_what_the_papers_loop_does(classes, slack):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        table = rng.integers(classes, size=(25, 80))
        target = np.where(rng.random(80) < 0.25, rng.integers(classes, size=80), table[0])
        learner = active.Agnostic(FiniteClass(table), slack=slack, seed=seed)
        active.simulate(learner, target)
        order = np.random.default_rng(seed).permutation(80)
        asked, kept = published_loop(table, target, order, slack)
        assert [answer.point for answer in learner.transcript] == asked and len(asked) < 80
        mistakes = (kept != target)[:, asked].sum(axis=1)
        assert learner.predict().tolist() in kept[mistakes == mistakes.min()].tolist()


def test_on_breast_cancer_agnostic_nears_the_best_stump_where_cal_is_verified_and_wrong():
    X, y = load_breast_cancer(return_X_y=True)
    errors = ((X[:, None] > X[None]) != y[:, None, None]).mean(axis=0)
    best = min(errors.min(), 1 - errors.max())
    stumps = FiniteClass.from_family(Stumps(30), X)
    for seed in range(8):
        run = active.simulate(learner := active.Agnostic(stumps, seed=seed), y)
        # 0.02 is the accuracy that the default slack was chosen for.
        assert best - 1e-12 <= (learner.predict() != y).mean() <= best + 0.02
        assert run.labels_used < 0.6 * len(y) and not learner.verified
    active.simulate(cal := active.CAL(stumps), y)
    assert cal.verified and (cal.predict() != y).mean() > best + 0.02


@pytest.mark.parametrize("slack", [0, 1])
def test_agnostic_is_verified_only_when_it_has_a_target_in_the_class(slack):
    x = np.arange(60)
    for seed in range(10):
        learner, truth = active.Agnostic(Thresholds(), x, slack=slack, seed=seed), x >= 6 * seed
        while (i := learner.ask()) is not None:
            assert not learner.verified or (learner.predict() == truth).all()
            learner.tell(i, truth[i])
        assert learner.verified and (learner.guess() == truth).all()


def test_labels_told_early_all_count_and_asking_changes_nothing():
    rng, x = np.random.default_rng(0), np.arange(100)
    y = (x >= 40) ^ (rng.random(100) < 0.2)
    quiet, curious = active.Agnostic(Thresholds(), x), active.Agnostic(Thresholds(), x)
    for i in np.random.default_rng(0).permutation(100)[::-1]:  # the reverse of its own order
        curious.ask()
        quiet.tell(i, y[i]), curious.tell(i, y[i])
    assert quiet.ask() is None and (quiet.predict() == curious.predict()).all()
    assert (quiet.predict() != y).sum() == min(((x >= t) != y).sum() for t in range(101))


def test_noisy_passive_predicts_by_the_fewest_mistakes_at_every_step():
    rng, x = np.random.default_rng(1), np.arange(50)
    y, table = (x >= 20) ^ (rng.random(50) < 0.2), x >= np.arange(51)[:, None]
    with pytest.raises(Contradiction, match="Agnostic"):
        active.simulate(active.Passive(Thresholds(), x), y)
    learner = active.Passive(Thresholds(), x, noisy=True)
    while (i := learner.ask()) is not None:
        learner.tell(i, y[i])
        mistakes = (table != y)[:, learner.labels >= 0].sum(axis=1)
        assert learner.predict().tolist() in table[mistakes == mistakes.min()].tolist()
        assert learner.verified == ((mistakes == 0).sum() == 1)
    assert learner.labels_used == 50 and learner.reason == active.Reason.EXHAUSTED


def test_bad_settings_are_refused(tmp_path):
    x = np.arange(9)
    for slack in -1, np.nan, np.inf, True, "much", [1, 2], None:
        with pytest.raises((TypeError, ValueError), match="slack"):
            active.Agnostic(Thresholds(), x, slack=slack)
    with pytest.raises(TypeError, match="noisy must be True or False"):
        active.Passive(Thresholds(), x, noisy=0.1)
    with pytest.raises(ValueError, match="epsilon has no effect"):
        active.Passive(Thresholds(), x, noisy=True, epsilon=0.1)
    active.Agnostic(Thresholds(), x).save(tmp_path / "saved.json")
    with pytest.raises(ValueError, match="slack=1.0, not 2.0"):
        active.Agnostic(Thresholds(), x, slack=2).load(tmp_path / "saved.json")
