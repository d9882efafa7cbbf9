"""Decision trees on the unit cube."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike, DTypeLike

from jaxlearn.core.checks import (
    Flag,
    as_array,
    as_floats,
    inspectable,
    require,
    require_finite,
    require_index,
    require_shape,
)
from jaxlearn.core.loops import varying_like
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.built_in import BuiltInFamily, as_family
from jaxlearn.hypotheses.family import Ball, Family, Site, Star, as_word, either
from jaxlearn.hypotheses.intervals import IntervalFamily
from jaxlearn.hypotheses.regrowing import Boxes, regrow
from jaxlearn.hypotheses.stumps import StumpFamily

_MOST_SIZE = 4096
_MOST_SIDES = 2**28  # a distance compares each leaf of one tree with each of the other
_MOST_UNROLLED = 8
_MOST_REGROWN = 32  # leaves; regrowing takes time in their cube
_REGROWN_FOR_A_STAR = 32


class Tree(NamedTuple):
    """A tree as the order in which it grew. At first every point is in leaf 0.

    Split i moves the points of ``leaf[i]`` that have ``x[feature[i]] > threshold[i]`` to the new
    leaf i + 1. ``label`` has an entry for each leaf, so one more than the other fields.
    """

    leaf: Any
    feature: Any
    threshold: Any
    label: Any


@jax.tree_util.register_static
@dataclass(frozen=True)
class Trees(BuiltInFamily):
    """Axis-parallel trees with at most ``size`` leaves. A hypothesis is a `Tree`.

    A threshold of 1 makes a split that no point takes.

    >>> corner = Tree(leaf=[0, 1], feature=[0, 1], threshold=[0.5, 0.5], label=[0, 0, 1])
    >>> int(Trees(dim=2, size=3).predict(corner, [0.7, 0.6]))
    1
    """

    dim: int
    size: int

    def __post_init__(self) -> None:
        size = as_size("size", self.size, least=2, most=_MOST_SIZE)
        as_size("dim", self.dim, most=min(100_000, _MOST_SIDES // size**2))

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> Tree:
        """Each split cuts a uniform leaf at a uniform place, into two of opposite labels."""
        return as_family(self).sample(key, dtype)


@jax.tree_util.register_static
@dataclass(frozen=True)
class TreeFamily(Family):
    """What kernels know of `Trees`."""

    dim: int
    size: int

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> Tree:
        leaf_key, feature_key, share_key, label_key = jax.random.split(key, 4)
        splits = jnp.arange(self.size - 1, dtype=jnp.int32)
        leaf = jax.random.randint(leaf_key, splits.shape, 0, splits + 1, jnp.int32)
        feature = jax.random.randint(feature_key, splits.shape, 0, self.dim, jnp.int32)
        shares = jax.random.uniform(share_key, splits.shape, dtype)
        low, _ = self._boxes(Tree(leaf, feature, shares, None), are_shares=True)
        label = jnp.full(self.size, jax.random.bernoulli(label_key, np.float32(0.5)))
        label = jax.lax.fori_loop(
            0, self.size - 1, lambda i, y: y.at[i + 1].set(~y[leaf[i]]), label
        )
        return Tree(leaf, feature, low[splits + 1, feature], label)

    def checked(self, name: str, h: Any, *axes: str) -> tuple[Tree, Flag]:
        if not isinstance(h, Tree):
            raise TypeError(
                f"{name} must be one Tree(leaf, feature, threshold, label); got {type(h).__name__}"
            )
        readers: tuple[Any, ...] = as_array, as_array, as_floats, as_array
        fields = zip(readers, Tree._fields, h, strict=True)
        h = Tree(*(inspectable(read(f"{name}.{f}", x, *axes, "parts")) for read, f, x in fields))
        for field, array in h._asdict().items():
            shape = (*h.leaf.shape[:-1], self.size - (field != "label"))
            require_shape(f"{name}.{field}", array, shape, f"for {self.size} leaves")
        newest = np.broadcast_to(np.arange(self.size - 1), h.leaf.shape)
        ok = (
            require_index(f"{name}.leaf", h.leaf, self.size)
            & require(f"{name}.leaf", h.leaf, lambda leaf: leaf <= newest, "exist at that split")
            & require_index(f"{name}.feature", h.feature, self.dim)
            & require_finite(f"{name}.threshold", h.threshold)
            & require_index(f"{name}.label", h.label, 2)
        )
        types = np.int32, np.int32, h.threshold.dtype, bool
        return Tree(*(jnp.asarray(x.astype(t)) for x, t in zip(h, types, strict=True))), ok

    def is_positive(self, h: Tree, x: jax.Array) -> jax.Array:
        return self._leaf_and_label(h, x)[1]

    def _leaf_and_label(self, h: Tree, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        def descend(place: tuple, split: tuple) -> tuple[tuple, None]:
            new_place, leaf, feature, threshold = split
            value = jax.lax.dynamic_index_in_dim(
                x, feature, keepdims=False, allow_negative_indices=False
            )
            return either((place[0] == leaf) & (value > threshold), new_place, place), None

        root = varying_like((jnp.int32(0), h.label[0]), (h, x))
        new_places = jnp.arange(1, self.size, dtype=jnp.int32), h.label[1:]
        return jax.lax.scan(descend, root, (new_places, *h[:3]), unroll=_MOST_UNROLLED)[0]

    @property
    def cut_count(self) -> int:
        return self.size - 1

    def label_bits(self, h: Tree, exceeds: jax.Array) -> jax.Array:
        in_leaf, labels = [as_word(True)], as_word(h.label[0])
        for split in range(self.size - 1):
            moves = [
                inside & exceeds[split] & as_word(h.leaf[split] == leaf)
                for leaf, inside in enumerate(in_leaf)
            ]
            moved = functools.reduce(jnp.bitwise_or, moves)
            in_leaf = [*map(jnp.bitwise_xor, in_leaf, moves), moved]
            labels ^= moved & (labels ^ as_word(h.label[split + 1]))
        return labels

    def _boxes(
        self, h: Tree, site: Site | None = None, are_shares: bool = False
    ) -> tuple[jax.Array, jax.Array]:
        """Each leaf's lowest and highest corner, [size, dim]."""

        def split(i: jax.Array, corners: tuple) -> tuple:
            (low, high), leaf, feature = corners, h.leaf[i], h.feature[i]
            least, most, cut = low[leaf, feature], high[leaf, feature], h.threshold[i]
            cut = least + cut * (most - least) if are_shares else cut.clip(least, most)
            low = low.at[i + 1].set(low[leaf].at[feature].set(cut))
            return low, high.at[i + 1].set(high[leaf]).at[leaf, feature].set(cut)

        ends = (0, 1) if site is None else (site.low, site.high)
        root = tuple(jnp.full((self.size, self.dim), end, h.threshold.dtype) for end in ends)
        return jax.lax.fori_loop(0, self.size - 1, split, varying_like(root, (h, site)))

    def distance(self, h: Tree, g: Tree) -> jax.Array:
        (h_low, h_high), (g_low, g_high) = self._boxes(h), self._boxes(g)
        sides = jnp.minimum(h_high[:, None], g_high[None]) - jnp.maximum(
            h_low[:, None], g_low[None]
        )
        return sides.clip(0).prod(axis=2).sum(where=h.label[:, None] != g.label[None])

    @property
    def moves(self) -> int:
        return 2 * (self.size - 1 + self.dim)

    def neighbour(self, h: Tree, move: jax.Array, scale: jax.Array, site: Site) -> Tree:
        """Move a threshold, or with spare splits flip a slab of the anchor's leaf."""
        which, rises = jnp.divmod(move % self.moves, 2)
        split, feature = which.clip(max=self.size - 2), (which - (self.size - 1)).clip(0)
        cut = site.shifted(h.threshold[split], h.feature[split], rises == 1, scale)
        moved = h._replace(threshold=h.threshold.at[split].set(cut))

        spares = _spare_splits(h, site)
        leaf, label = self._leaf_and_label(h, site.anchor)
        low, high = (corner[leaf, feature] for corner in self._boxes(h, site))
        last, width = self.size - 2, scale * (site.high - site.low)[feature]
        flipped = h._replace(label=h.label.at[leaf].set(~label))
        at_face = either(
            rises == 1,
            _cut_again(flipped, last, leaf, feature, low + width, label),
            _cut_again(h, last, leaf, feature, high - width, ~label),
        )
        strip = _with_strip(h, leaf, feature, site.anchor[feature] - width, site.anchor[feature])
        carved = either(spares > 1, strip, either(spares == 1, at_face, h))
        return either(which <= last, moved, carved)

    @property
    def prunings(self) -> int:
        return 2 * (self.size - 1)

    def pruned(self, h: Tree, move: jax.Array, site: Site) -> Tree:
        """Give one side of a split, if that is a leaf, to the other. The split becomes the last."""
        split, keeps_new = jnp.divmod(move, 2)
        splits, old, new = jnp.arange(self.size - 1, dtype=jnp.int32), h.leaf[split], split + 1
        is_possible = ~((splits > split) & (h.leaf == jnp.where(keeps_new, old, new))).any()
        leaf = jnp.where(h.leaf == new, old, h.leaf - (h.leaf > new))
        label = h.label.at[old].set(h.label[jnp.where(keeps_new, new, old)])

        def closed_up(field: jax.Array, spare: Any) -> jax.Array:
            return jnp.where(splits < split, field, jnp.roll(field, -1).at[-1].set(spare))

        fields = closed_up(leaf, 0), closed_up(h.feature, 0), closed_up(h.threshold, site.high[0])
        return either(
            is_possible, Tree(*fields, label.at[1:].set(closed_up(label[1:], label[0]))), h
        )

    @property
    def has_rewritings(self) -> bool:
        return 2 < self.size <= _MOST_REGROWN

    def rewritten(self, h: Tree, key: jax.Array, site: Site) -> Tree:
        """Its splits may come in another order, and it may have more of them to spare."""
        fields, fits = regrow(key, Boxes(*self._boxes(h, site), h.label), site)
        return either(fits, Tree(*fields), h)

    def proposal(self, h: Tree, key: jax.Array, scale: jax.Array) -> Tree:
        """Move one threshold, draw one split afresh, or flip one label.

        In the long run each field is uniform, so that trees are smaller than those of `sample`.
        """
        kind, which, leaf, feature, cut, coin = jax.random.uniform(key, (6,), scale.dtype)
        split = (which * (self.size - 1)).astype(jnp.int32)
        moved = h.threshold.at[split].set((h.threshold[split] + scale * (2 * cut - 1)) % 1)
        flipped = h.label ^ (jnp.arange(self.size) == (which * self.size).astype(jnp.int32))
        leaf, feature = (
            (leaf * (split + 1)).astype(jnp.int32),
            (feature * self.dim).astype(jnp.int32),
        )
        drawn = _cut_again(h, split, leaf, feature, cut, coin < 0.5)
        small = either(kind < 0.4, h._replace(threshold=moved), h._replace(label=flipped))
        return either(kind < 0.5, small, drawn)

    def placed(self, points: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Each column's ranks in the pool, which change nothing about a tree but its thresholds."""
        placed = np.empty_like(points)
        for feature, column in enumerate(pool.T):
            values = np.unique(column)
            ranks = (np.arange(len(values)) + 0.5) / len(values)
            placed[:, feature] = np.interp(points[:, feature], values, ranks)
        return placed

    def proved_rho(
        self, epsilon: jax.Array, tau: jax.Array, ball: Ball | None, has_own_points: bool
    ) -> ArrayLike:
        """Trees of two leaves are stumps."""
        is_stump = self.size == 2
        return (
            StumpFamily(self.dim).proved_rho(epsilon, tau, None, has_own_points)
            if is_stump
            else 0.0
        )

    def exact_star(
        self, length: jax.Array, tau: jax.Array, most_edges: int
    ) -> tuple[Star, jax.Array] | None:
        """That of single intervals, along the first feature."""
        if self.size == 2:
            return None
        (centre, leaves, sizes), tail = IntervalFamily(1).exact_star(length, tau, most_edges)

        def strip(interval: jax.Array) -> Tree:
            return _with_strip(self._constant(False, length.dtype), 0, 0, *interval[0])

        return Star(strip(centre), jax.vmap(strip)(leaves), sizes), tail

    def star(self, length: jax.Array, most_edges: int, near: Tree | None) -> Star:
        """With two leaves, the stumps' slabs. With more, strips that fill a simple tree."""
        zero = self._constant(False, length.dtype)
        label = False if near is None else self.distance(near, zero) > 0.5
        centre = self._constant(label, length.dtype)
        if self.size == 2:
            _, slabs, sizes = StumpFamily(self.dim).star(length, most_edges, None)
            labels = jnp.stack([~slabs.above, slabs.above], axis=1) ^ label
            fields = slabs.feature[:, None], slabs.threshold[:, None]
            return Star(centre, Tree(0 * fields[0], *fields, labels), sizes)
        if near is not None and self.has_rewritings:
            cube = Site(*(jnp.full(self.dim, end, length.dtype) for end in (0, 1, 0)))
            keys = jax.random.split(jax.random.key(0, impl="threefry2x32"), _REGROWN_FOR_A_STAR)
            trees = jax.vmap(self.rewritten, (None, 0, None))(near, keys, cube)
            spares = jax.vmap(_spare_splits, (0, None))(trees, cube)
            smallest = jax.tree.map(lambda field: field[spares.argmax()], trees)
            centre = either(spares.max() > 1, smallest, centre)
        return self._strips(centre, length, most_edges)

    def _constant(self, label: Any, dtype: DTypeLike) -> Tree:
        zeros = jnp.zeros(self.size - 1, jnp.int32)
        return Tree(zeros, zeros, jnp.ones(self.size - 1, dtype), jnp.full(self.size, label))

    def _strips(self, centre: Tree, length: jax.Array, most_edges: int) -> Star:
        """Disjoint strips across each leaf of a centre that has two splits to spare.

        One more, in the leaf that has most room left, may overlap the last one there.
        """
        low, high = self._boxes(centre)
        room = (high - low).prod(axis=1) / length
        counts, widths = room.astype(jnp.int32), (high - low)[:, 0] / room.clip(1)
        ends, roomiest = jnp.cumsum(counts), jnp.where(counts > 0, room % 1, -1).argmax()

        def strip(edge: jax.Array) -> Tree:
            leaf = jnp.where(edge < ends[-1], (ends <= edge).sum(), roomiest).astype(jnp.int32)
            place = (edge - ends[leaf] + counts[leaf]).astype(length.dtype)
            place = jnp.where(edge < ends[-1], place, room[leaf] - 1)
            cuts = (low[leaf, 0] + (place + k) * widths[leaf] for k in (0, 1))
            return _with_strip(centre, leaf, 0, *cuts)

        leaves = jax.vmap(strip)(jnp.arange(most_edges, dtype=jnp.int32))
        sizes = jnp.stack([0 * ends[-1], ends[-1], ends[-1] + 1]).astype(jnp.int32)
        return Star(centre, leaves, sizes.clip(1, most_edges))


def _spare_splits(h: Tree, site: Site) -> jax.Array:
    """How many of the last splits no point takes."""
    return jnp.cumprod(h.threshold[::-1] >= site.high[h.feature[::-1]]).sum(dtype=jnp.int32)


def _cut_again(h: Tree, split: Any, leaf: Any, feature: Any, threshold: Any, label: Any) -> Tree:
    """``h`` with another split in the place of a spare one."""
    parts = zip(h, (split, split, split, split + 1), (leaf, feature, threshold, label), strict=True)
    return Tree(*(field.at[place].set(value) for field, place, value in parts))


def _with_strip(h: Tree, leaf: Any, feature: Any, low: Any, high: Any) -> Tree:
    """``h`` with the other label on a strip of one leaf. It takes the last two splits."""
    last, label = len(h.leaf) - 1, h.label[leaf]
    h = _cut_again(h, max(last - 1, 0), leaf, feature, low, ~label)
    return _cut_again(h, last, last, feature, high, label)


as_family.register(Trees, lambda family: TreeFamily(family.dim, family.size))
