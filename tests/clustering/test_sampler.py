"""The sampler and the baselines reach the target, in the number of requests that is claimed."""

import math

import numpy as np
import pytest
from scipy import stats

from jaxlearn import clustering
from jaxlearn.clustering import particles
from jaxlearn.clustering.base import State, first_fit
from tests.clustering import references
from tests.clustering.references import teach


@pytest.mark.parametrize("seed", range(24))
def test_any_legal_teacher_reaches_the_target_with_ties_and_copies(seed):
    rng = np.random.default_rng(seed)
    size, k = rng.integers(1, 25), rng.integers(1, 6)
    points = rng.integers(rng.choice([1, 2, 4, 100]), size=(size, 2))
    boxes, anything = references.touching_boxes(rng, points, k), rng.integers(k, size=size)
    for learner, target, bound in [
        (clustering.BoxSampler(points, k, seed=seed), boxes, clustering.sampler_bound),
        (clustering.BoxSampler(points, 2, absorb=False), anything, clustering.sampler_bound),
        (clustering.Closure(points), boxes, clustering.singleton_bound),
        (clustering.Singletons(points), anything, clustering.singleton_bound),
    ]:
        teach(learner, target, rng, at_once := 1 + seed % 2)
        assert at_once > 1 or learner.requests_used <= bound(points=size, clusters=len(set(target)))


@pytest.mark.parametrize("dim", [1, 10])
def test_a_single_particle_is_enough_to_end(dim, unoptimised):
    rng = np.random.default_rng(dim)
    for points in rng.integers(6, size=(4, 20, dim)):
        target = references.touching_boxes(rng, points, 3)
        teach(clustering.BoxSampler(points, 3, particles=1), target, rng)


def test_after_m_splits_only_pure_groups_are_proposed():
    points = np.random.default_rng(0).random((8, 2))
    learner = clustering.BoxSampler(points, 100)
    run = clustering.simulate(learner, np.arange(8))
    assert run.requests_used == 8 == clustering.sampler_bound(points=8, clusters=8)


def test_clusters_that_no_straight_cut_parts():
    pinwheel = np.array([[0, 0, 1], [3, 4, 1], [3, 2, 2]]).repeat(2, 0).repeat(2, 1).ravel()
    points = np.indices((6, 6)).reshape(2, -1).T + 2**60  # and that float64 cannot tell apart
    teach(clustering.BoxSampler(points, 5), pinwheel, np.random.default_rng(0))


def uniform_points(rng, size, k):
    points = rng.random((size, 2))
    return points, clustering.random_target(points, k, seed=rng.integers(100))


def mean_requests(make, teacher, size, k, seeds, problem=uniform_points):
    requests = []
    for seed in range(seeds):
        points, target = problem(np.random.default_rng(seed), size, k)
        run = clustering.simulate(make(points, k), target, teacher(points), seed=seed)
        assert references.sets_of(run.labels) == references.sets_of(target)
        requests.append(run.requests_used)
    return np.mean(requests)


def test_the_smallest_merge_needs_under_70_requests_on_separate_rectangles():
    learner, teacher = clustering.BoxSampler, clustering.SmallestMergeTeacher
    assert mean_requests(learner, teacher, 200, 4, 3, references.separate_boxes) < 70


def closure(points, k):
    return clustering.Closure(points)


def at_random(points):
    return clustering.RandomTeacher()


@pytest.mark.parametrize(
    ("make", "teacher", "size", "k", "seeds", "expected"),
    [
        (clustering.BoxSampler, at_random, 24, 3, 4, 14.5),
        (clustering.BoxSampler, clustering.SmallestMergeTeacher, 24, 3, 4, 15.7),
        (clustering.BoxSampler, clustering.SplitFirstTeacher, 24, 3, 4, 22.1),
        (clustering.BoxSampler, at_random, 200, 4, 2, 43),
        (clustering.BoxSampler, clustering.SmallestMergeTeacher, 200, 4, 3, 52),
        (clustering.BoxSampler, clustering.SplitFirstTeacher, 200, 4, 2, 86),
        (clustering.BoxSampler, at_random, 1000, 4, 2, 58),
        (clustering.BoxSampler, clustering.SmallestMergeTeacher, 1000, 4, 1, 79),
        (clustering.BoxSampler, clustering.SplitFirstTeacher, 1000, 4, 1, 124),
        (closure, at_random, 24, 3, 4, 14.4),
        (closure, clustering.SmallestMergeTeacher, 24, 3, 4, 21),
        (closure, at_random, 200, 4, 4, 40),
        (closure, clustering.SmallestMergeTeacher, 200, 4, 1, 188),
    ],
)
def test_mean_requests_are_near_a_separate_prototypes(make, teacher, size, k, seeds, expected):
    assert 1 / 2 < mean_requests(make, teacher, size, k, seeds) / expected < 4 / 3


def test_the_sweep_is_compiled_again_only_when_the_marks_outgrow_their_padding(monkeypatch):
    shapes = set()

    def record(words, boxes, *shared):
        shapes.add(tuple((array.shape, array.dtype) for array in (words, boxes, *shared)))
        return boxes

    monkeypatch.setattr(particles, "_sweep_each", record)
    for size in 150, 300:
        learner = clustering.BoxSampler(np.arange(size), 1, absorb=False)
        learner.propose()
        for _ in range(size):
            learner.merge(0, 1)
        assert len(shapes) == size // 150


def test_the_particles_follow_the_weights_and_say_which_points_they_hold():
    rng, sizes = np.random.default_rng(0), np.array([4, 3], np.int32)
    boxes, ranks = references.all_boxes(sizes), np.indices(sizes).reshape(2, -1)
    marks, factors = boxes[[59, 7, 25, 30]].astype(np.int32), [4, 4, 0, 4]
    marks[2] = [[0, 0], [2, 1]]
    counts = np.zeros((2, len(boxes)))
    for _ in range(20):
        first = last = particles.Particles.uniform(rng, sizes, 256)
        for mark, factor in zip(marks, factors, strict=True):
            last = last.update(rng, mark, factor, ranks)
        counts += [(p.boxes[:, None] == boxes).all(axis=(2, 3)).sum(axis=0) for p in (first, last)]
    assert stats.chisquare(counts[0]).pvalue > 1e-3
    weights = references.box_weights(boxes, marks, factors)
    assert abs(counts[1] / counts[1].sum() - weights / weights.sum()).sum() / 2 < 0.06
    holds = ((last.boxes[:, :1] <= ranks.T) & (last.boxes[:, 1:] >= ranks.T)).all(axis=2)
    bits = np.unpackbits(last.supports(ranks).view(np.uint8), axis=1, bitorder="little")
    assert (bits == holds.T).all()


class ExactShares(clustering.Learner):
    """The sampler's rule, with every concept's weight listed."""

    def __init__(self, table, k):
        self.table, self.alpha = table, math.log(2) / (2 * k)
        super().__init__(State(np.arange(table.shape[1]), np.ones(len(table))), None)

    def _cluster(self, state):
        shares = state.belief / state.belief.sum()
        return np.array(first_fit(self.table.T, lambda held: shares[held].sum(), self.alpha))

    def _learn(self, state, members, request):
        factor = 4 if request.kind == "merge" else 0
        return state.belief * np.where(self.table[:, members].all(axis=1), factor, 1)


@pytest.mark.parametrize(("k", "clusters"), [(1, 1), (2, 2), (3, 2)])
def test_exact_shares_keep_within_the_weighted_bound(k, clusters):
    points = np.arange(70)[:, None]
    table, target = references.box_table(points), points[:, 0] * clusters // 70
    assert clustering.BoxSampler(points, k).hypotheses == len(table)
    bound = clustering.weighted_bound(hypotheses=len(table), k=k, clusters=clusters)
    run = clustering.simulate(ExactShares(table, k), target, clustering.SplitFirstTeacher(points))
    assert run.requests_used <= bound < clustering.singleton_bound(points=70, clusters=clusters)


def test_the_bounds_count_the_targets_clusters_and_not_the_k_that_was_expected():
    points = np.arange(2)[:, None]
    for learner in ExactShares(references.box_table(points), 4), clustering.BoxSampler(points, 4):
        assert clustering.simulate(learner, [0, 1]).requests_used == 1  # 2m − k would be 0
    assert clustering.weighted_bound(hypotheses=3, k=4, clusters=2) >= 1 > 2 * 4 * math.log2(3 / 4)
    assert clustering.sampler_bound(points=2, clusters=2) >= 1
