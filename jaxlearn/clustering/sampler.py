"""The learner for boxes, which samples single concepts in place of listing partitions."""

import math
from typing import Any

import numpy as np

from jaxlearn.clustering.base import State, first_fit
from jaxlearn.clustering.baselines import BoxLearner
from jaxlearn.clustering.bitsets import as_integers
from jaxlearn.clustering.boxes import bounding_box, dense_ranks
from jaxlearn.clustering.labels import MOST_POINTS, largest_first
from jaxlearn.clustering.particles import Particles
from jaxlearn.clustering.protocol import Request
from jaxlearn.core.sizes import as_size

_FACTORS = {"split": 0.0, "merge": 4.0}
_MOST_PARTICLES = 4096


class BoxSampler(BoxLearner):
    """A learner for box-shaped clusters, which samples weighted boxes with a particle filter.

    A cluster is a box if its bounding box holds no point of another cluster; boxes may touch or
    cross. A box has weight 0 if it contains a set that was split, and otherwise 4 to the power of
    the merged sets that it contains. Each group of points goes to the first cluster for which the
    boxes that contain it keep a share α = ln 2/(2k) of the weight. The idea of sampling single
    concepts is Vodrahalli's (2017).

    After each request the particles are reweighted, resampled and given one `gibbs_sweep`. That is
    compiled once for each d and number of particles, and again after 256 and 2,048 requests. The
    learner reaches the target within `sampler_bound` requests; exact shares would give
    `weighted_bound`. Against a random teacher, `Closure` was observed to do as well.

    Args:
        points: Shape [m, d]. Only the order along each axis matters.
        k: The expected number of clusters. A wrong value costs requests, but not correctness.
        seed: The seed of its random choices.
        particles: The number of sampled boxes, up to 4,096.
        absorb: Whether to assume that the clusters are boxes. If so, equal points start together,
            and a merge takes in every group with a point in its bounding box. If not, it can reach
            any target.
        budget: The most requests to take.
    """

    def __init__(
        self,
        points: Any,
        k: int,
        *,
        seed: int = 0,
        particles: int = 256,
        absorb: bool = True,
        budget: int | None = None,
    ) -> None:
        count = as_size("particles", particles, most=_MOST_PARTICLES)
        self._least = math.ceil(count * math.log(2) / (2 * as_size("k", k, most=MOST_POINTS)))
        self._seed = as_size("seed", seed, least=0, most=None)
        ranks = dense_ranks(points)
        start = Particles.uniform(self._rng(0), ranks.max(axis=1) + 1, count)
        super().__init__(ranks, absorb, start, budget)

    @property
    def hypotheses(self) -> int:
        """How many boxes it samples from: an interval of ranks on each axis."""
        return math.prod(n * (n + 1) // 2 for n in self._start.belief.sizes.tolist())

    def _rng(self, marks: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(0, marks)))

    def _cluster(self, state: State) -> np.ndarray:
        if len(state.splits) >= self.points or not len(state.belief.boxes):
            return state.groups  # then only merges are left, so it ends
        groups = largest_first(state.groups)
        sizes, by_group = np.bincount(groups), np.argsort(groups, kind="stable")
        supports = state.belief.supports(self._ranks.take(by_group, axis=1))
        supports = np.bitwise_and.reduceat(supports, np.cumsum(sizes) - sizes)
        can_join = np.bitwise_count(supports).sum(axis=1) >= self._least
        places = first_fit(as_integers(supports[can_join]), int.bit_count, self._least)
        clusters = np.arange(len(sizes))
        clusters[can_join] = len(sizes) + np.array(places, int)
        return clusters[groups]

    def _learn(self, state: State, members: np.ndarray, request: Request) -> Particles:
        rng, mark = self._rng(len(state.belief.marks) + 1), bounding_box(self._ranks, members)
        return state.belief.update(rng, mark, _FACTORS[request.kind], self._ranks)
