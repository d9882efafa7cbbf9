"""A class of hypotheses given by its table of labels."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxlearn.core.checks import (
    as_array,
    is_traced,
    require,
    require_finite,
    require_index,
    require_shape,
)
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.built_in import as_family
from jaxlearn.hypotheses.family import stack_size

MOST_CLASSES = 1000
MOST_ENTRIES = 50_000_000


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False, init=False)
class FiniteClass:
    """H hypotheses on X points. A hypothesis is a row's index, and a point is a column's.

    It lives on the host, and is static under ``jit``. Repeated rows keep their indices.

    Attributes:
        labels: Shape [H, X], of integers from 0. It is a read-only copy.
        classes: The number of labels K: by default one more than the largest, and at least 2.

    >>> cls = FiniteClass([[0, 0], [0, 2], [1, 2]])
    >>> len(cls), cls.points, cls.classes
    (3, 2, 3)
    """

    labels: np.ndarray
    classes: int

    def __init__(self, labels: Any, classes: int | None = None) -> None:
        if is_traced(labels):
            raise TypeError("a FiniteClass is built on the host, so its labels cannot be traced")
        table = np.asarray(as_array("labels", labels, "hypotheses", "points"))
        _require_room(*table.shape)
        if classes is not None:
            classes = as_size("classes", classes, least=2, most=MOST_CLASSES)
        require("labels", table, lambda y: y != -1, "count from 0, so recode −1")
        require_index("labels", table, classes or MOST_CLASSES)
        table = table.astype(np.int16, order="C")
        table.flags.writeable = False
        object.__setattr__(self, "labels", table)
        object.__setattr__(self, "classes", classes or max(2, int(table.max()) + 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return FiniteClass, (self.labels, self.classes)  # so that a copy is read-only too

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def points(self) -> int:
        """The number of points, X."""
        return self.labels.shape[1]

    @classmethod
    def from_family(
        cls, family: Any, points: Any, hypotheses: Any = None, *, classes: int | None = None
    ) -> "FiniteClass":
        """Every distinct way in which ``family`` labels ``points`` [X, dim].

        With stacked ``hypotheses``, it has a row for each of those instead.

        >>> from jaxlearn.hypotheses import Thresholds
        >>> FiniteClass.from_family(Thresholds(), [[0.2], [0.7]]).labels.tolist()
        [[1, 1], [0, 1], [0, 0]]
        """
        family = as_family(family)
        points = np.asarray(as_array("points", points, "points", "dim"), float)
        require_shape("points", points, (len(points), family.dim), "the family's dimension")
        require_finite("points", points)
        if hypotheses is None:
            count, rows = family.labellings(points)
            _require_room(count, len(points))
            table = np.fromiter(rows, np.dtype((bool, len(points))), count)
            return cls(table[distinct_rows(table)], classes)
        with jax.ensure_compile_time_eval(), jax.enable_x64():  # float32 would merge near points
            stack, _ = family.checked("hypotheses", hypotheses, "hypotheses")
            _require_room(stack_size(stack), len(points))
            label = jax.vmap(jax.vmap(family.is_positive, (None, 0)), (0, None))
            return cls(jax.jit(label)(stack, jnp.asarray(points)), classes)


def distinct_rows(table: np.ndarray) -> list[int]:
    """The index of the first of each set of equal rows, in order."""
    first: dict[bytes, int] = {}
    for index, row in enumerate(table):
        first.setdefault(row.tobytes(), index)
    return list(first.values())


def require_class(cls: Any) -> None:
    """Raise unless ``cls`` is a `FiniteClass`."""
    if not isinstance(cls, FiniteClass):
        raise TypeError(f"cls must be a hypotheses.FiniteClass(labels); got {type(cls).__name__}")


def _require_room(hypotheses: int, points: int) -> None:
    if hypotheses * points > MOST_ENTRIES:
        size = f"{hypotheses:,}" if hypotheses < 10**15 else "over 10^15"
        raise ValueError(
            f"a table of {size} hypotheses on {points:,} points is too large; "
            f"the limit is {MOST_ENTRIES:,} entries"
        )
