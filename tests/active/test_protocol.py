"""What every learner promises."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from jaxlearn import Contradiction, active
from jaxlearn.hypotheses import Intervals, Stumps, Thresholds

rng = np.random.default_rng(0)
X = rng.integers(25, size=40)  # with duplicates, and in no order
PLANE = rng.normal(size=(40, 2))
PATH = [(i, i + 1) for i in range(39)]
INNER = (X > 8) & (X < 15)

LEARNERS = {
    "passive": (lambda **o: active.Passive(Thresholds(), X, **o), X > 9),
    "noisy-passive": (lambda **o: active.Passive(Thresholds(), X, noisy=True, **o), X > 9),
    "agnostic": (lambda **o: active.Agnostic(Thresholds(), X, **o), X > 9),
    "cal": (lambda **o: active.CAL(Intervals(), X, audits=3, **o), INNER),
    "bisection": (lambda **o: active.Bisection(X, **o), X > 9),
    "two-phase": (lambda **o: active.TwoPhase(X, **o), INNER),
    "split": (lambda **o: active.Split(Stumps(2), PLANE, **o), PLANE[:, 1] < 0.2),
    "diameter": (lambda **o: active.DiameterBased(Intervals(), X, **o), INNER),
    "larch": (lambda **o: active.Larch(Intervals(3), X, **o), INNER | (X > 20)),
    "searlit": (lambda **o: active.Searlit(Intervals(3), X, **o), INNER | (X > 20)),
    "margin": (lambda **o: active.MarginBased(PLANE, rounds=4, **o), PLANE @ [1, 2] > 0),
    "uncertainty": (lambda **o: active.Uncertainty(PLANE, **o), PLANE @ [1, 2] > 1),
    "expected-error": (lambda **o: active.ExpectedError(PLANE, **o), PLANE @ [1, 2] > 1),
    "s2": (lambda **o: active.S2(PATH, **o), np.arange(40) // 15),
    "harmonic": (lambda **o: active.Harmonic(PATH, **o), np.arange(40) // 15),
}
every_learner = pytest.mark.parametrize(("make", "truth"), LEARNERS.values(), ids=LEARNERS)


def state(learner):
    question = learner.ask()
    return repr(question), learner.predict().tolist(), learner.reason, learner.transcript


def answer(learner, truth):
    count = len(learner.transcript)
    active.simulate(learner, truth, until=lambda learner: len(learner.transcript) > count)


@every_learner
def test_it_learns_the_truth_and_asks_no_index_twice(make, truth):
    learner = make(seed=1)
    assert learner.reason is None and not learner.verified
    run = active.simulate(learner, truth, errors_at=[0, 99])
    asked = [entry.point for entry in learner.transcript if entry.kind == "label"]
    assert len(set(asked)) == len(asked) == run.labels_used
    assert (learner.predict() == truth).all() and run.errors[0] > run.errors[1] == 0
    assert learner.ask() is None and run.reason is learner.reason is not None


@every_learner
@pytest.mark.parametrize("repeats", [1, 3])
def test_undo_save_and_pickle_restore_each_step(make, truth, repeats, tmp_path):
    learner, states = make(repeats=repeats), []
    while learner.ask() is not None and len(states) < 24:
        states.append(state(learner))
        if len(states) == 3 and isinstance(learner.ask(), int):
            learner.skip(learner.ask())
        else:
            answer(learner, truth)
        learner.save(tmp_path / "saved.json")
        (resumed := make(repeats=repeats)).load(tmp_path / "saved.json")
        assert state(resumed) == state(learner) == state(pickle.loads(pickle.dumps(learner)))
    while states:
        learner.undo()
        assert state(learner) == states.pop()
    with pytest.raises(ValueError, match="no answer to undo"):
        learner.undo()


@every_learner
def test_the_budget_and_skipping_everything_end_it_with_a_reason(make, truth):
    assert active.simulate(make(budget=2), truth)[::2] == (2, active.Reason.BUDGET)
    learner = make()
    while (question := learner.ask()) is not None:
        if isinstance(question, active.Search):
            answer(learner, truth)
        else:
            learner.skip(question)
    assert learner.reason == active.Reason.EXHAUSTED and not learner.verified


@every_learner
@pytest.mark.parametrize("repeats", [1, 3])
def test_batches_hold_different_open_points_within_the_budget_and_change_nothing(
    make, truth, repeats
):
    learner, twin = make(budget=14, repeats=repeats), make(budget=14, repeats=repeats)
    while batch := learner.ask_many(4):
        assert batch[0] is learner.ask() and state(learner) == state(twin)
        if isinstance(batch[0], active.Search):
            assert len(batch) == 1
            answer(learner, truth), answer(twin, truth)
            continue
        assert len(set(batch)) == len(batch) <= 4 and (learner.labels[batch] < 0).all()
        for index in reversed(batch):
            learner.tell(index, truth[index]), twin.tell(index, truth[index])
    assert learner.labels_used <= 14 and learner.reason is not None
    assert active.simulate(make(), truth, batch=4, errors_at=[99]).errors[0] == 0
    with pytest.raises(ValueError, match="count"):
        learner.ask_many(0)


def test_a_batch_of_bisection_divides_the_line_evenly():
    x = np.arange(63)
    assert sorted(active.Bisection(x).ask_many(7)) == list(range(7, 63, 8))
    assert active.simulate(active.Bisection(x), x > 20, batch=7).labels_used == 14


@every_learner
def test_a_bad_answer_changes_nothing(make, truth):
    learner = make()
    learner.tell(np.int64(5), truth[5])
    before = state(learner)
    for index, label in [(40, 0), (-1, 0), (0.5, 0), (0, -1), (0, 1000), (0, np.nan), (0, "a")]:
        with pytest.raises((TypeError, ValueError), match="index|label"):
            learner.tell(index, label)
    with pytest.raises(ValueError, match="already has the label"):
        learner.tell(5, 1 - truth[5])
    assert state(learner) == before


def test_a_file_of_version_1_loads_and_other_files_are_refused(tmp_path):
    stored = Path(__file__).with_name("learner-1.json")
    (learner := active.Bisection(np.arange(15))).load(stored)
    assert learner.transcript == (("label", 7, 0), ("skip", 11, None), ("label", 12, 1))
    with pytest.raises(ValueError, match="would be lost"):
        learner.load(stored)
    record = json.loads(stored.read_text())
    for text, message in [
        (stored.read_text()[:50], "damaged"),
        ("[]", "not a saved learner"),
        (json.dumps(record | {"version": 2}), "upgrade"),
        (json.dumps(record | {"data": "0"}), "other data"),
        (json.dumps(record | {"seed": 4}), "seed=4, not 0"),
        (json.dumps(record | {"answers": [["label", 1, 1], ["label", 9, 0]]}), "cannot be used"),
        (json.dumps(record | {"answers": [["search", None, None]]}), "no searches"),
    ]:
        (tmp_path / "other.json").write_text(text)
        with pytest.raises(ValueError, match=message):
            (learner := active.Bisection(np.arange(15))).load(tmp_path / "other.json")
        assert not learner.transcript


@pytest.mark.parametrize("noise", [0, 0.05, 0.2, 0.4])
def test_the_repeats_are_the_least_that_the_binomial_tail_allows(noise):
    odd = np.arange(1, 999, 2)
    assert active.repeats_needed(noise, 50) == odd[binom.sf(odd // 2, odd, noise) <= 1e-3][0]


def test_noise_misleads_cal_silently_unless_it_repeats_or_audits():
    x = np.arange(200)

    def outcome(seed, noise=0.15, **options):
        learner = active.CAL(Thresholds(), x, seed=seed, **options)
        active.simulate(learner, x > 70, noise=noise, seed=seed)
        return (learner.predict() == (x > 70)).all()

    assert np.mean([outcome(seed) for seed in range(40)]) < 0.5
    repeats = active.repeats_needed(0.15, 20)
    assert np.mean([outcome(seed, repeats=repeats) for seed in range(40)]) >= 0.9

    learner = active.CAL(Thresholds(), x, audits=30)
    learner.tell(120, 0)
    with pytest.raises(Contradiction, match=r"point 120 \(at 120\) the label 0"):
        active.simulate(learner, x > 70)
