"""The exact learner, for any finite class of concepts."""

from collections import defaultdict

import numpy as np

from jaxlearn.clustering.base import Learner, State, first_fit
from jaxlearn.clustering.bitsets import as_integers, packed
from jaxlearn.clustering.protocol import Request
from jaxlearn.core.budget import DEFAULT_STEPS, Budget, BudgetExceeded
from jaxlearn.core.checks import as_array, require, require_positive_share
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import FiniteClass, distinct_rows, require_class

_STEPS_A_TEST, _STEPS_A_REMAINDER = 3, 40

Level = dict[int, list[int]]
"""For each set of points that is left to cover, the concepts that can take its first point."""


class Halving(Learner):
    """Lists every partition into at most k concepts; each request then deletes half of them.

    This is the algorithm of Balcan and Blum (2008), with Awasthi and Zadeh's (2010) α = ½.
    `halving_bound` limits its requests.

    Args:
        cls: Each row is a concept: the set of the points that it labels 1.
        k: The most clusters in the target.
        alpha: A cluster is proposed if this share of the partitions keeps it together.
        budget: The most requests to take.
        max_steps: The most work to spend on listing the partitions.

    Raises:
        BudgetExceeded: If ``max_steps`` is too few.

    >>> from jaxlearn.clustering import list_boxes
    >>> Halving(list_boxes(np.arange(8)), k=3).partitions_left
    29
    """

    def __init__(
        self,
        cls: FiniteClass,
        k: int,
        *,
        alpha: float = 0.5,
        budget: int | None = None,
        max_steps: int | float = DEFAULT_STEPS,
    ) -> None:
        require_class(cls)
        require("cls.labels", cls.labels, lambda y: y <= 1, "be 0 or 1, since a concept is a set")
        require_positive_share("alpha", as_array("alpha", alpha))
        self._k, self._alpha = as_size("k", k, most=None), float(alpha)
        table = cls.labels[cls.labels.any(axis=1)].astype(bool)
        self._concepts = table[distinct_rows(table)]
        super().__init__(State(np.arange(cls.points), self._version_space(max_steps)), budget)

    @property
    def partitions_left(self) -> int:
        """The size of the version space."""
        return len(self._states[-1].belief)

    def _version_space(self, max_steps: int | float) -> np.ndarray:
        size = self._concepts.shape[1]
        wanted = f"{size:,} points into at most {self._k:,} of {len(self._concepts):,} concepts"
        work = Budget(max_steps)
        try:
            partitions = list_partitions(self._concepts, self._k, work)
        except BudgetExceeded:
            raise BudgetExceeded(
                f"listing the partitions of {wanted} needs more than the budget of {work.steps:,} "
                "steps. Raise max_steps= to go on; for boxes, BoxSampler lists none"
            ) from None
        if not len(partitions):
            is_covered = self._concepts.any(axis=0)
            cause = "" if is_covered.all() else f", as point {is_covered.argmin()} is in none"
            raise ValueError(f"the version space is empty: no partition divides {wanted}{cause}")
        return partitions

    def _cluster(self, state: State) -> np.ndarray:
        # A partition has at most one concept around a set, so their uses count the partitions.
        uses = np.bincount(state.belief.ravel(), minlength=len(self._concepts) + 1)[:-1]
        supports = np.ascontiguousarray(self._concepts[uses > 0].T)
        return np.array(first_fit(supports, uses[uses > 0].dot, self._alpha * len(state.belief)))

    def _learn(self, state: State, members: np.ndarray, request: Request) -> np.ndarray:
        is_around = np.append(self._concepts[:, members].all(axis=1), False)
        fits = is_around[state.belief].any(axis=1) == (request.kind == "merge")
        if not fits.any():
            raise self._contradiction(request, "would leave the version space empty")
        return state.belief[fits]

    def _require_in_class(self, target: np.ndarray, names: np.ndarray) -> None:
        outside = "the target is outside the class"
        if len(names) > self._k:
            raise ValueError(f"{outside}: it has {len(names):,} clusters, and k is {self._k:,}")
        for cluster, name in enumerate(names.tolist()):
            if not (self._concepts == (target == cluster)).all(axis=1).any():
                raise ValueError(f"{outside}: cluster {name!r} is not a row of cls")

    def _other_cause(self) -> str:
        return (
            ". Otherwise the target is outside the class: it is not a partition into at most "
            f"{self._k:,} of the concepts"
        )


def list_partitions(concepts: np.ndarray, k: int, budget: Budget) -> np.ndarray:
    """Shape [partitions, at most k]: rows of ``concepts``, and then ``len(concepts)`` for none.

    The concepts are distinct, non-empty boolean rows. Each stage is charged to the budget first.
    """
    sets, everything = as_integers(packed(concepts)), 2 ** concepts.shape[1] - 1
    rows = {members: row for row, members in enumerate(sets)}
    levels = _levels(rows, everything, k, budget)

    counts = {0: 1}
    for width, level in enumerate(reversed(levels), 1):
        counts = {0: 1} | {
            rest: sum(counts.get(rest ^ members, 0) for members in choices)
            for rest, choices in level.items()
        }
        budget.spend(sum(counts.values()) * width)

    tables = {0: np.empty((1, 0), np.int32)}
    for width, level in enumerate(reversed(levels), 1):
        tails, tables = tables, {0: np.full((1, width), len(sets), np.int32)}
        for rest, choices in level.items():
            if choices := [members for members in choices if rest ^ members in tails]:
                parts = [tails[rest ^ members] for members in choices]
                heads = np.repeat([rows[members] for members in choices], list(map(len, parts)))
                tables[rest] = np.column_stack([heads.astype(np.int32), np.concatenate(parts)])
    return tables.get(everything, np.empty((0, 1), np.int32))


def _levels(rows: dict[int, int], everything: int, k: int, budget: Budget) -> list[Level]:
    """Covering the first free point each time finds each partition once."""
    starting_at = defaultdict(list)
    for members in rows:
        starting_at[_first(members)].append(members)
    length = everything.bit_length() // 256  # longer integers cost more
    levels, remainders = list[Level](), {everything}
    while remainders and len(levels) < k - 1:
        tests = sum(len(starting_at[_first(rest)]) for rest in remainders)
        budget.spend(tests * (_STEPS_A_TEST + length))
        level: Level = {}
        for rest in remainders:
            level[rest] = [part for part in starting_at[_first(rest)] if part & rest == part]
            if len(levels) == k - 2:  # what is left must be the last concept
                level[rest] = [part for part in level[rest] if part == rest or rest ^ part in rows]
            budget.spend(len(level[rest]) * (_STEPS_A_REMAINDER + 4 * length))
        levels.append(level)
        remainders = {rest ^ part for rest, choices in level.items() for part in choices} - {0}
    return [*levels, {rest: [rest] for rest in remainders if rest in rows}]


def _first(members: int) -> int:
    return (members & -members).bit_length()
