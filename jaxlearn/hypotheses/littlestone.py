"""The Littlestone and bandit Littlestone dimensions of a finite class, and their witnesses."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field

from jaxlearn.core.budget import DEFAULT_STEPS
from jaxlearn.hypotheses.finite import FiniteClass
from jaxlearn.hypotheses.mistake_game import MistakeGame


def littlestone_dim(cls: FiniteClass, *, max_steps: int = DEFAULT_STEPS) -> int:
    """Compute the Littlestone dimension of a finite class.

    It is Littlestone's (1988), extended to K labels by Daniely, Sabato, Ben-David and
    Shalev-Shwartz (2011).

    Args:
        cls: The finite class.
        max_steps: The cap on work. A step is about one operation on a set of hypotheses, and every
            10 bytes of memory also count as a step.

    Returns:
        The most mistakes that can be forced on a learner who is told each true label.

    Raises:
        jaxlearn.BudgetExceeded: If it needs over ``max_steps``. It holds the bounds proved so far.

    >>> littlestone_dim(FiniteClass([[0], [1], [2]]))
    1
    """
    return shattered_tree(cls, max_steps=max_steps).depth


def bandit_littlestone_dim(cls: FiniteClass, *, max_steps: int = DEFAULT_STEPS) -> int:
    """Compute the bandit Littlestone dimension BL of a finite class.

    BL(V) = max over x of 1 + min over the labels y that V uses at x of BL({f ∈ V: f(x) ≠ y}), and
    BL(∅) = −1 (Daniely, Sabato, Ben-David and Shalev-Shwartz 2011). It is at least the Littlestone
    dimension, equal to it for two labels, and less than the number of hypotheses.

    Args:
        cls: The finite class.
        max_steps: The cap on work, as for `littlestone_dim`.

    Returns:
        The most mistakes that can be forced on a learner who is told only whether it was right.

    Raises:
        jaxlearn.BudgetExceeded: If it needs over ``max_steps``. It holds the bounds proved so far.

    >>> bandit_littlestone_dim(FiniteClass([[0], [1], [2]]))
    2
    """
    return shattered_tree(cls, bandit=True, max_steps=max_steps).depth


def shattered_tree(
    cls: FiniteClass, *, bandit: bool = False, max_steps: int = DEFAULT_STEPS
) -> "ShatteredTree":
    """Find a deepest tree that a class shatters, which witnesses its Littlestone dimension.

    Args:
        cls: The finite class.
        bandit: Whether to witness the bandit Littlestone dimension instead.
        max_steps: The cap on work, as for `littlestone_dim`.

    Returns:
        The root. A node has a ``depth``, a ``point``, and a subtree ``tree[label]`` for each of its
            ``labels``. A leaf's ``hypothesis`` agrees with every label on its path, or in a bandit
            tree differs from each. Nodes are computed when visited.

    >>> tree = shattered_tree(FiniteClass([[0], [1], [2]]), bandit=True)
    >>> tree.depth, tree.point, tree.labels, tree[2][0].hypothesis
    (2, 0, (0, 1, 2), 1)
    """
    game = MistakeGame(cls, max_steps, bandit=bandit)
    everything = game.spaces.everything
    return ShatteredTree(game.dimension(everything), game, everything, cls.classes)


@dataclass(frozen=True, eq=False)
class ShatteredTree:
    """A node shows a `point`, and ``tree[label]`` is the subtree along each of its `labels`.

    A leaf's `hypothesis` agrees with every label on its path. In a bandit tree, where a node has
    all K labels, it differs from every one. Nodes are worked out as they are visited.
    """

    depth: int
    _game: MistakeGame = field(repr=False)
    _space: int = field(repr=False)
    _classes: int = field(repr=False)

    @functools.cached_property
    def point(self) -> int | None:
        """None at a leaf."""
        self._game.renew()
        return self._game.root(self._space, self.depth) if self.depth else None

    @property
    def labels(self) -> tuple[int, ...]:
        """The labels that have a subtree."""
        return tuple(self._children)

    @property
    def hypothesis(self) -> int:
        """The first row of the class that fits the path to this node."""
        return int(self._game.spaces.members(self._space)[0])

    def __iter__(self) -> Iterator[int]:
        return iter(self.labels)

    def __getitem__(self, label: int) -> "ShatteredTree":
        if (label := operator.index(label)) not in self._children:
            raise KeyError(f"this node's labels are {self.labels}; got {label!r}")
        return ShatteredTree(self.depth - 1, self._game, self._children[label], self._classes)

    @functools.cached_property
    def _children(self) -> dict[int, int]:
        if self.point is None:
            return {}
        parts = self._game.spaces.parts(self._space, self.point)
        if self._game.bandit:
            return {label: self._space ^ parts.get(label, 0) for label in range(self._classes)}
        deep = [item for item in parts.items() if self._game.reaches(item[1], self.depth - 1)]
        return dict(deep[:2])
