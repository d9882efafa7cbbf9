"""A version space that is known only through a sample of its members.

After a label that some members get wrong, the others are copied in their place, and each copy
takes a random walk among the hypotheses that fit. This is resample-move (Gilks and Berzuini 2001).
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxlearn.core.checks import as_floats, require_finite
from jaxlearn.core.sizes import as_size
from jaxlearn.fusion import fuse
from jaxlearn.hypotheses.built_in import as_family
from jaxlearn.hypotheses.consistent import Listed, given_points, majority_member
from jaxlearn.hypotheses.family import Family, either
from jaxlearn.hypotheses.finite import MOST_ENTRIES
from jaxlearn.hypotheses.new_points import as_points

MEMBERS = 256
_STEPS = 512  # of each walk
_FEWEST_EXAMPLES = 64
_OCTAVES = 12  # of the sizes of steps, since the version space shrinks
# Where no member fits, they are annealed: each mistake costs this much in each of some walks.
_COOLING = np.array([0.25, 0.5, 1, 1.5, 2, 3, 5, np.inf])
_ANNEALINGS = 4


class _Sample(NamedTuple):
    members: Any
    """Stacked hypotheses."""
    table: np.ndarray
    """Their labels on the pool."""
    count: int  # type: ignore[assignment]
    """How many examples they have seen."""


class Sampled(Listed):
    """The sample depends on the seed and the examples alone.

    It cannot tell that no hypothesis fits, and then has members with the fewest mistakes found.
    """

    def __init__(self, family: Any, points: Any, seed: int) -> None:
        self._family, self._seed = as_family(family), as_size("seed", seed, least=0, most=None)
        self._given = as_points("points", given_points(points), self._family.dim)
        self.points = as_size("the pool", len(self._given), most=MOST_ENTRIES // MEMBERS)
        self.classes = 2
        self._pool = self._placed("points", self._given)
        members = jax.device_get(_first_members(self._family, self._key(0)))
        self._first = self._last = _Sample(members, self._labels(members, self._pool), 0)
        self._seen = np.empty((0, 2), int)

    def members(self, examples: np.ndarray) -> np.ndarray:
        return self._sample(examples).table

    def allows(self, examples: np.ndarray) -> bool:
        return True

    def mistakes(self, examples: np.ndarray) -> int:
        """The most examples that a member gets wrong."""
        return int(_mistakes(self.members(examples), examples).max())

    def arrays(self) -> list[np.ndarray]:
        return [self._given]

    def agreed_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        table = self._at(self._sample(examples).members, new)
        return np.where((table == table[:1]).all(axis=0), table[0], -1)

    def guess_at(self, examples: np.ndarray, new: Any) -> np.ndarray:
        members, table, _ = self._sample(examples)
        best = majority_member(table)
        return self._at(jax.tree.map(lambda x: x[best, None], members), new)[0].astype(int)

    def _at(self, members: Any, new: Any) -> np.ndarray:
        points = as_points("X_new", new, self._family.dim)
        return self._labels(members, self._placed("X_new", points))

    def _placed(self, name: str, points: np.ndarray) -> np.ndarray:
        """In float32, which fills a vector with twice as many walks."""
        placed = self._family.placed(points, self._given)
        require_finite(f"{name}, in float32,", single := as_floats(name, placed, "...", dtype="f4"))
        return np.asarray(single)

    def _sample(self, examples: np.ndarray) -> _Sample:
        is_continued = np.array_equal(self._seen, examples[: len(self._seen)])
        sample = self._last if is_continued else self._first
        while sample.count < len(examples):
            sample = self._updated(sample, examples[: sample.count + 1])
        self._last, self._seen = sample, examples.copy()
        return sample

    def _updated(self, sample: _Sample, examples: np.ndarray) -> _Sample:
        count, mistakes = len(examples), _mistakes(sample.table, examples)
        if not _mistakes(sample.table, examples[-1:]).any():
            return sample._replace(count=count)
        # The examples repeat up to a power of two, so that few programs are compiled.
        size = max(_FEWEST_EXAMPLES, 1 << (count - 1).bit_length())
        indices, labels = np.resize(examples, (size, 2)).T
        data = self._pool[indices].T, labels == 1, np.arange(size) < count

        def walked(members: Any, cost: float, *purpose: int) -> Any:
            key = self._key(count, *purpose)
            return jax.device_get(_walks(self._family, key, members, *data, np.float32(cost)))

        members = trial = sample.members
        # Once the labels have been found not to fit, annealing again would only cost time.
        for attempt in range(_ANNEALINGS * (not _mistakes(sample.table, examples[:-1]).any())):
            if mistakes.min() == 0:
                break
            for stage, cost in enumerate(_COOLING):
                trial, found = walked(trial, cost, attempt, stage)
            if found.min() <= mistakes.min():
                members, mistakes = trial, found
        best = np.resize(np.flatnonzero(mistakes == mistakes.min()), MEMBERS)
        members, _ = walked(jax.tree.map(lambda x: x[best], members), np.inf)
        return _Sample(members, self._labels(members, self._pool), count)

    def _labels(self, members: Any, points: np.ndarray) -> np.ndarray:
        return np.asarray(_table(self._family, members, points.T)).astype(np.int8)

    def _key(self, *purpose: int) -> jax.Array:
        words = np.random.SeedSequence([self._seed, len(purpose), *purpose]).generate_state(2)
        return jax.random.wrap_key_data(jnp.asarray(words), impl="threefry2x32")


def _mistakes(table: np.ndarray, examples: np.ndarray) -> np.ndarray:
    return (table[:, examples[:, 0]] != examples[None, :, 1]).sum(axis=1)


@jax.jit
def _first_members(family: Family, key: jax.Array) -> Any:
    return jax.vmap(lambda key: family.sample(key, jnp.float32))(jax.random.split(key, MEMBERS))


@jax.jit
def _table(family: Family, members: Any, columns: jax.Array) -> jax.Array:
    return jax.lax.map(lambda h: family.labels(h, columns), members)


@jax.jit
def _walks(family: Family, key: jax.Array, members: Any, *rest: jax.Array) -> Any:
    one = partial(_walk, family, rest)
    return jax.vmap(one)(jax.random.split(key, MEMBERS), members)


@fuse
def _walk(family: Family, problem: tuple, key: jax.Array, h: Any) -> tuple[Any, jax.Array]:
    """Metropolis steps from ``h``, where each mistake has a cost. Also returns the mistakes."""
    columns, labels, is_counted, cost = problem

    def mistakes(h: Any) -> jax.Array:
        return ((family.labels(h, columns) != labels) & is_counted).sum(dtype=jnp.int32)

    def step(turn: jax.Array, state: tuple[Any, jax.Array]) -> tuple[Any, jax.Array]:
        move_key, lots_key = jax.random.split(jax.random.fold_in(key, turn))
        depth, chance = jax.random.uniform(lots_key, (2,), cost.dtype)
        proposal = family.proposal(state[0], move_key, jnp.exp2(-_OCTAVES * depth))
        more = (found := mistakes(proposal)) - state[1]
        is_taken = (more <= 0) | (chance < jnp.exp(-cost * more.astype(cost.dtype)))
        return either(is_taken, (proposal, found), state)

    return jax.lax.fori_loop(0, _STEPS, step, (h, mistakes(h)))
