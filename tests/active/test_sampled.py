"""Diameter-based learning from a sample of the version space."""

import dataclasses

import jax
import numpy as np
import pytest
from scipy import stats

from jaxlearn import active
from jaxlearn.hypotheses import Halfspaces, Trees
from jaxlearn.hypotheses.sampled import Sampled

rng = np.random.default_rng(0)
SPACE, PLANE = rng.normal(size=(500, 3)), rng.normal(size=(500, 2)) * [1, 1000]
CORNER = (PLANE[:, 0] > -0.3) & (PLANE[:, 1] < 400)


def assert_same_chances(members, exact):
    """Each point's share of positives is within five standard errors of 256 independent draws."""
    chances = exact.mean(axis=0)
    error = np.sqrt(chances * (1 - chances) * (1 / 256 + 1 / len(exact)))
    assert (abs(members.mean(axis=0) - chances) <= 5 * error + 2 / 256).all()
    assert (chances * (1 - chances)).max() > 0.2


def test_sampled_halfspaces_are_those_of_rejection_sampling():
    examples = np.c_[np.arange(12), SPACE[:12] @ [1, 2, -1] > 0]
    drawn = np.random.default_rng(1).normal(size=(200_000, 3))
    drawn = drawn[((drawn @ SPACE[:12].T > 0) == examples[:, 1]).all(axis=1)]
    assert_same_chances(Sampled(Halfspaces(3), SPACE, 0).members(examples), drawn @ SPACE.T > 0)


def test_sampled_trees_are_those_of_rejection_sampling():
    examples, rng = np.c_[np.arange(6), CORNER[:6]], np.random.default_rng(1)
    ranks = (stats.rankdata(PLANE, axis=0).T - 0.5) / len(PLANE)
    first, second = (ranks[rng.integers(2, size=60_000)] > rng.random((60_000, 1)) for _ in "12")
    leaves = np.where(second & (first == rng.integers(2, size=(60_000, 1))), 2, first)
    drawn = np.take_along_axis(rng.integers(2, size=(60_000, 3), dtype="i1"), leaves, 1)
    drawn = drawn[(drawn[:, :6] == examples[:, 1]).all(axis=1)]
    assert_same_chances(Sampled(Trees(2, 3), PLANE, 0).members(examples), drawn)


@pytest.mark.parametrize(
    ("family", "X", "y", "most"),
    [(Halfspaces(3), SPACE, SPACE @ [1, 2, -1] > 0, 25), (Trees(2, 3), PLANE, CORNER, 80)],
    ids=["halfspaces", "trees"],
)
def test_it_learns_with_few_labels_predicts_new_rows_and_replays(family, X, y, most):
    learner = active.DiameterBased(family, X[:400], seed=1)
    run = active.simulate(learner, y[:400], errors_at=[400], held_out=(X[400:], y[400:]))
    assert (learner.predict() == y[:400]).all() and run.errors[0] <= 0.03
    assert run.labels_used <= most and run.reason == active.Reason.ACCURATE
    assert not learner.verified and (learner.predict(X[:400]) == learner.predict()).all()
    last = learner.undo()
    assert learner.ask() == last.point


def test_labels_that_no_member_of_the_sample_fits_are_found_by_annealing():
    y, space = SPACE @ [1, 2, -1] > 0, Sampled(Halfspaces(3), SPACE, 0)
    nearest = abs(SPACE @ [1, 2, -1]).argsort()[:30]
    examples = np.c_[nearest, y[nearest]]
    assert not (space.members(examples[:0])[:, nearest] == y[nearest]).all(axis=1).any()
    assert space.mistakes(examples) == 0


def test_labels_that_nothing_fits_give_a_warning_and_no_claim_of_accuracy():
    learner = active.DiameterBased(Halfspaces(3), np.r_[SPACE, SPACE[:1]], budget=30)
    learner.tell(0, 1)
    with pytest.warns(UserWarning, match="no hypothesis was found"):
        learner.tell(500, 0)
    assert active.simulate(learner, np.r_[SPACE[:, 0] > 0, 0]).reason == active.Reason.BUDGET


def test_a_family_of_ones_own_needs_only_sample_and_predict():
    @dataclasses.dataclass(frozen=True)
    class Discs:
        dim: int = 3

        def sample(self, key):
            return 4 * jax.random.uniform(key)

        def predict(self, radius, x):
            return (x**2).sum() < radius**2

    y = np.linalg.norm(SPACE, axis=1) < 1.3
    learner = active.DiameterBased(Discs(), SPACE, audits=0)
    assert active.simulate(learner, y).labels_used < 15 and (learner.guess() != y).mean() < 0.01


@pytest.mark.parametrize("kind", [active.Passive, active.Split, active.Agnostic, active.CAL])
def test_the_other_learners_name_the_one_that_samples(kind):
    with pytest.raises(ValueError, match=r"Use DiameterBased\(family, points\)"):
        kind(Halfspaces(2), PLANE)
