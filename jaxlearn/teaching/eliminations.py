"""Which hypotheses each point of a teaching sequence eliminates, for teacher and learner.

The same code runs on NumPy for concrete arguments, and on JAX for traced ones.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxlearn.core.checks import (
    Flag,
    as_array,
    inspectable,
    is_traced,
    require,
    require_index,
    require_shape,
)
from jaxlearn.hypotheses.finite import FiniteClass, distinct_rows
from jaxlearn.teaching.arguments import require_not_mask
from jaxlearn.teaching.bitsets import greedy_order
from jaxlearn.teaching.greedy import greedy_set, most_points
from jaxlearn.teaching.monomials import Monomials, as_mask


class FiniteTeacher(NamedTuple):
    """A finite class. The state of a set of examples marks the hypotheses that it eliminates."""

    wrong: Any  # [steps, hypotheses]

    def start(self) -> np.ndarray:
        return np.zeros(self.wrong.shape[1], bool)

    def after(self, state: Any, step: Any) -> Any:
        return state | self.wrong[step]

    def eliminated(self, state: Any, dtype: Any) -> Any:
        return state.sum(dtype=dtype) / len(state)


class MonomialTeacher(NamedTuple):
    """Monomials. The state of a set of examples counts its positives and its negatives."""

    kinds: Any  # [steps, 2]
    spare: Any  # the number of variables outside the target

    def start(self) -> np.ndarray:
        return np.zeros(2, np.int32)

    def after(self, state: Any, step: Any) -> Any:
        return state + self.kinds[step]

    def eliminated(self, state: Any, dtype: Any) -> Any:
        # The positive eliminates all but the sub-monomials, and each negative half of those.
        positives, negatives = state.astype(dtype)
        inside = 0.5 ** self.spare.astype(dtype)
        return positives * (1 - inside) + inside * (1 - 0.5**negatives)


class Eliminations(NamedTuple):
    """All that the inheritance and school models need. The last three are about the learner."""

    points: Any  # [steps], and then −1
    teacher: FiniteTeacher | MonomialTeacher
    log_hypotheses: Any
    ok: Flag
    held: Any  # [members]: false for a repeat
    wrong: Any  # [steps, members]
    errors: Any  # [members]: the chance of a mistake at a uniform point


def build_eliminations(
    cls: Any, target: Any, learner: Any, sequence: Any, dtype: Any
) -> Eliminations:
    """Check the arguments and reduce them. Without a ``sequence``, it is the greedy one."""
    xp = jnp if is_traced((target, learner, sequence)) else np
    if isinstance(cls, Monomials):
        return _of_monomials(cls, target, learner, sequence, dtype, xp)
    if not isinstance(cls, FiniteClass):
        raise TypeError(f"cls must be a FiniteClass or Monomials; got {type(cls).__name__}")
    row = inspectable(as_array("target", target))
    learner = _rows_in(cls, learner) if isinstance(learner, FiniteClass) else learner
    require_not_mask("learner", members := inspectable(as_array("learner", learner, "rows")))
    ok = require_index("target", row, len(cls)) & require_index("learner", members, len(cls))
    row, members, labels = row.astype(np.int32), members.astype(np.int32), xp.asarray(cls.labels)
    distinct = cls.labels[distinct_rows(cls.labels)]
    if sequence is not None:
        points, is_valid = _as_sequence(sequence, cls.points)
        ok &= is_valid
    elif is_traced(row):
        points = greedy_set(cls, row).points
    else:  # padded alike, so that a result's shape does not depend on what is traced
        order = greedy_order(distinct != cls.labels[row][None])
        points = np.full(most_points(len(distinct), cls.points), -1, np.int32)
        points[: len(order)] = order
    truth, is_real = labels[row][points, None], points[:, None] >= 0
    teacher = FiniteTeacher((xp.asarray(distinct).T[points] != truth) & is_real)
    differs = labels[members] != labels[row][None]
    ok &= _require_target(differs)
    held = _is_first(xp.asarray(_row_numbers(cls.labels))[members, None], xp)
    errors = differs.sum(axis=1, dtype=dtype) / cls.points
    log_hypotheses = np.asarray(math.log(len(distinct)), dtype)
    return Eliminations(
        points, teacher, log_hypotheses, ok, held, differs.T[points] & is_real, errors
    )


def _of_monomials(
    cls: Monomials, target: Any, learner: Any, sequence: Any, dtype: Any, xp: Any
) -> Eliminations:
    mask = as_mask(target, cls.variables)
    members = inspectable(as_array("learner", learner, "members", "n"))
    require_shape("learner", members, (len(members), cls.variables), "a mask in each row")
    ok = require_index("learner", members, 2)
    members = xp.asarray(members).astype(bool)
    ok &= _require_target(members != mask[None])
    is_outside = members[:, ~mask].any(axis=1)[None]
    wrong = xp.concatenate([is_outside[: int(not mask.all())], ~is_outside & ~members[:, mask].T])
    points = np.arange(len(wrong), dtype=np.int32)
    if sequence is not None:
        points, is_valid = _as_sequence(sequence, len(wrong))
        ok &= is_valid
    is_positive = (points == 0) & (not mask.all())
    kinds = xp.stack([is_positive, ~is_positive], axis=1).astype(np.int32)
    # A monomial of k variables is true on a share 2⁻ᵏ of the cube.
    own, shared = (0.5 ** m.sum(axis=1, dtype=dtype) for m in (members, members | mask[None]))
    return Eliminations(
        points,
        MonomialTeacher(kinds, np.asarray((~mask).sum(), np.int32)),
        np.asarray(cls.variables * math.log(2), dtype),
        ok,
        _is_first(xp.packbits(members, axis=1), xp),
        wrong[points] & (points[:, None] >= 0),
        own + 0.5 ** int(mask.sum()) - 2 * shared,
    )


def _rows_in(cls: FiniteClass, learner: FiniteClass) -> list[int]:
    if learner.points != cls.points:
        raise ValueError(
            f"the learner's class has {learner.points:,} points, but the teacher's has "
            f"{cls.points:,}"
        )
    places = {row.tobytes(): index for index, row in enumerate(cls.labels)}
    rows = [places.get(row.tobytes(), -1) for row in learner.labels]
    if -1 in rows:
        raise ValueError(f"row {rows.index(-1)} of the learner's class is outside the teacher's")
    return rows


def _as_sequence(sequence: Any, size: int) -> tuple[Any, Flag]:
    points = inspectable([-1] if np.shape(sequence) == (0,) else sequence)
    require_not_mask("sequence", points := as_array("sequence", points, "steps"))
    xp = jnp if is_traced(points) else np
    is_padding = xp.cumsum(points[::-1] != -1)[::-1] == 0
    ok = require_index("sequence", xp.where(is_padding, 0, points), size)
    points = points.astype(np.int32)
    is_new = _is_first(points[:, None], xp) | is_padding
    return points, ok & require("sequence", points, lambda _: is_new, "not repeat a point")


def _require_target(differs: Any) -> Flag:
    is_held = ~differs.any(axis=1).all()
    if not is_traced(is_held) and not is_held:
        raise ValueError("the target is outside the learner's class, but the model needs it inside")
    return is_held


def _row_numbers(table: np.ndarray) -> np.ndarray:
    """A number for each row, which equal rows share."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in table], np.int32)


def _is_first(rows: Any, xp: Any) -> Any:
    """Whether each row differs from all those before it."""
    order = np.lexsort(rows.T) if xp is np else _lexsort(rows.T)
    is_new = (rows[order][1:] != rows[order][:-1]).any(axis=1)
    return xp.concatenate([xp.ones(1, bool), is_new])[xp.argsort(order)]


def _lexsort(keys: jax.Array) -> jax.Array:
    """A key at a time, since XLA is very slow to compile a sort on a thousand keys."""

    def refine(order: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
        return order[jnp.argsort(key[order])], None

    return jax.lax.scan(refine, jnp.argsort(keys[0]), keys[1:])[0]
