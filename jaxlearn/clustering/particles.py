"""The particle filter of `BoxSampler`: a sample of boxes, updated after each request.

A *mark* is the bounding box of a cluster that was split or merged. Its *factor* multiplies the
weight of every box that contains it.
"""

from typing import NamedTuple

import jax
import numpy as np

from jaxlearn.clustering.boxes import contains, inside
from jaxlearn.clustering.gibbs import sweep_unchecked

_LEAST_PADDED, _SWEEPS_ON_RESTART = 256, 5


class Particles(NamedTuple):
    """Boxes in proportion to the product of the factors of the marks that they contain."""

    boxes: np.ndarray
    """Shape [count, 2, d]. There are none once no box with a point in it has any weight."""
    sizes: np.ndarray
    marks: np.ndarray
    factors: np.ndarray

    @classmethod
    def uniform(cls, rng: np.random.Generator, sizes: np.ndarray, count: int) -> "Particles":
        """``count`` boxes drawn uniformly, on axes with ``sizes`` [d] distinct values."""
        # An interval is two different gaps, of the n + 1 that lie around n ranks.
        first = rng.integers(sizes + 1, size=(count, len(sizes)))
        second = (first + 1 + rng.integers(sizes, size=first.shape)) % (sizes + 1)
        boxes = np.stack([np.minimum(first, second), np.maximum(first, second) - 1], axis=1)
        boxes = boxes.astype(np.int32)
        return cls(boxes, sizes, boxes[:0], np.empty(0, np.float32))

    def update(
        self, rng: np.random.Generator, mark: np.ndarray, factor: float, ranks: np.ndarray
    ) -> "Particles":
        """Reweight for one more mark, resample and sweep."""
        count, marks = len(self.boxes), np.concatenate([self.marks, mark[None]])
        new = self._replace(marks=marks, factors=np.append(self.factors, np.float32(factor)))
        cumulative = np.cumsum(np.where(contains(self.boxes, mark), factor, 1.0))
        if not cumulative.any():
            return new.restart(rng, ranks)
        positions = (
            (rng.random() + np.arange(count)) * cumulative[-1] // count
        )  # systematic resampling
        chosen = np.searchsorted(cumulative, positions.clip(max=cumulative[-1] - 1), side="right")
        return new._replace(boxes=self.boxes[chosen]).sweep(rng)

    def supports(self, ranks: np.ndarray) -> np.ndarray:
        """For each point, the set of the particles that contain it, as 64-bit words."""
        words, bits = np.divmod(np.arange(len(self.boxes)), 64)
        bits, supports = np.uint64(1) << bits.astype(np.uint64), ~np.uint64(0)
        for axis, size, (lows, highs) in zip(ranks, self.sizes, self.boxes.T, strict=True):
            # Along an axis, a particle's bit flips where its interval starts and where it stops.
            flips = np.zeros((size + 1, words[-1] + 1), np.uint64)
            np.bitwise_xor.at(flips, (lows, words), bits)
            np.bitwise_xor.at(flips, (highs + 1, words), bits)
            supports = supports & np.bitwise_xor.accumulate(flips).take(axis, axis=0)
        return np.asarray(supports)

    def restart(self, rng: np.random.Generator, ranks: np.ndarray) -> "Particles":
        """From single-point boxes. One of those has no weight only if equal points were split."""
        is_alive = np.ones(ranks.shape[1], bool)
        for mark in self.marks[(self.factors == 0) & ~np.ptp(self.marks, axis=1).any(axis=1)]:
            is_alive &= ~inside(ranks, mark)
        if not is_alive.any() or not len(self.boxes):
            return self._replace(boxes=self.boxes[:0])
        corners = ranks.T[rng.choice(np.flatnonzero(is_alive), len(self.boxes))]
        particles = self._replace(boxes=np.stack([corners, corners], axis=1))
        for _ in range(_SWEEPS_ON_RESTART):
            particles = particles.sweep(rng)
        return particles

    def sweep(self, rng: np.random.Generator) -> "Particles":
        padded = _LEAST_PADDED
        while padded < len(self.marks):  # each length is compiled once
            padded *= 8
        marks = np.zeros((padded, *self.marks.shape[1:]), np.int32)
        factors = np.ones(padded, np.float32)
        marks[: len(self.marks)], factors[: len(self.marks)] = self.marks, self.factors
        words = rng.integers(2**32, size=(len(self.boxes), 2), dtype=np.uint32)
        boxes = _sweep_each(words, self.boxes, self.sizes, marks, factors)
        return self._replace(boxes=np.asarray(boxes))


@jax.jit
def _sweep_each(words: jax.Array, boxes: jax.Array, *shared: jax.Array) -> jax.Array:
    return jax.vmap(lambda own, box: sweep_unchecked(own, box, *shared).box)(words, boxes)
