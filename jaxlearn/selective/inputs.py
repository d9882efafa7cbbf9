"""A user's labelled sample, pool and reference, checked, as the driver and the kernel take them."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxlearn.core.checks import (
    Flag,
    as_array,
    as_floats,
    inspectable,
    is_traced,
    require,
    require_finite,
    require_index,
    require_shape,
)
from jaxlearn.core.contradiction import Contradiction
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses import FiniteClass, Intervals, Thresholds
from jaxlearn.hypotheses.built_in import as_family
from jaxlearn.hypotheses.erm.cuts import CutOracle
from jaxlearn.hypotheses.erm.oracle import Array, PoolOracle
from jaxlearn.hypotheses.erm.unions import UnionOracle
from jaxlearn.hypotheses.finite import MOST_ENTRIES

MOST_POINTS = 1_000_000


class Sample(NamedTuple):
    """A point is a column of a finite class, or else a row of features."""

    points: Array
    labels: Array
    pool: Array


def points_and_labels(labelled: Any, pool: Any) -> tuple[Any, Any]:
    """The points and the labels of a mapping or of a pair."""
    if hasattr(labelled, "items") and not hasattr(labelled, "columns"):
        pairs = list(labelled.items())
        return [point for point, _ in pairs], [label for _, label in pairs]
    if isinstance(labelled, list | tuple) and not labelled:
        return [], []
    if not isinstance(labelled, tuple) or len(labelled) != 2:
        raise TypeError(
            "labelled must map each point to its label, or be a tuple (points, labels); got "
            f"{type(labelled).__name__}"
        )
    names = [list(getattr(table, "columns", [])) for table in (labelled[0], pool)]
    if all(names) and names[0] != names[1]:
        raise ValueError(f"the labelled points have columns {names[0]}, but pool has {names[1]}")
    return labelled


def as_labels(name: str, labels: Any, size: int, classes: int) -> tuple[Array, Flag]:
    """``size`` labels as integers, and whether they are valid."""
    if not is_traced(labels) and _has_text(labels):
        raise ValueError(
            f"{name} must be whole numbers from 0, not text; encode all labels at once, as in "
            "names, codes = np.unique(labels, return_inverse=True)"
        )
    labels = inspectable(as_array(name, labels, "..."))
    require_shape(name, labels, (size,), "one for each point")
    ok = require(name, labels, lambda y: 1.0 * y != -1, "count from 0, so recode −1")
    ok &= require_index(name, labels, classes)
    return labels.astype(np.int32), ok


def _has_text(labels: Any) -> bool:
    if getattr(getattr(labels, "dtype", None), "kind", "O") in "biuf":
        return False
    return any(isinstance(label, str | bytes) for label in np.asarray(labels, object).flat)


def require_pool_size(pool: Any) -> None:
    as_size("the number of pool points", len(pool), most=MOST_POINTS)


def as_sample(cls: Any, labelled: Any, pool: Any, dtype: Any) -> tuple[Sample, Flag]:
    """For a `FiniteClass` or a family, with features in ``dtype``; and whether it is valid."""
    points, labels = points_and_labels(labelled, pool)
    given = [
        inspectable(as_array(name, value, "..."))
        for name, value in (("labelled points", points), ("pool", pool))
    ]
    pool, pool_ok = _as_points(cls, "pool", given[1], dtype)
    require_pool_size(pool)
    points, points_ok = _as_points(cls, "labelled points", given[0], dtype)
    labels, labels_ok = as_labels("labels", labels, len(points), getattr(cls, "classes", 2))
    if not isinstance(cls, FiniteClass):
        size = len(pool) + len(points)
        width = min(2 * cls.count, size) if isinstance(cls, Intervals) else cls.dim
        as_size("points × features or interval ends", size * width, most=MOST_ENTRIES)
        is_rounded = given[1].dtype != dtype and given[1].dtype.itemsize >= pool.dtype.itemsize
        if is_rounded and len(points) and not is_traced(given):
            _require_distinct_after_rounding(
                np.concatenate([x.reshape(-1, cls.dim) for x in given]), points
            )
    return Sample(points, labels, pool), pool_ok & points_ok & labels_ok


def _require_distinct_after_rounding(given: np.ndarray, points: np.ndarray) -> None:
    """A value that rounds onto a labelled point takes its label, which hides members that fit."""
    for feature, (values, known) in enumerate(zip(given.T, points.T, strict=True)):
        distinct = np.unique(values[np.isin(values.astype(known.dtype), known)])
        if len(merged := np.flatnonzero(np.diff(distinct.astype(known.dtype)) == 0)):
            low, high = distinct[merged[0] :][:2]
            wider = ", or use float64" if known.dtype == np.float32 else ""
            raise ValueError(
                f"feature {feature} has the values {low} and {high}, which in {known.dtype} both "
                f"equal a labelled point's; subtract an offset{wider}"
            )


def _as_points(cls: Any, name: str, points: Array, dtype: Any) -> tuple[Array, Flag]:
    if isinstance(cls, FiniteClass):
        if points.ndim != 1 or (points.dtype == bool and points.size):
            raise ValueError(
                f"{name} must list columns of the class by index; got {points.dtype} of shape "
                f"{points.shape}"
            )
        ok = require_index(name, points, cls.points)
        return points.astype(np.int32), ok
    if points.ndim == 1 and (cls.dim == 1 or not points.size):
        points = points.reshape(len(points), cls.dim)
    if points.ndim != 2 or points.shape[1] != cls.dim:
        raise ValueError(f"{name} must have shape [points, {cls.dim}]; got {points.shape}")
    points = as_floats(name, points, "...", dtype=dtype)
    return points, require_finite(name, points)


def fitting_rows(table: Array, columns: Array, labels: Array) -> Array:
    """Which rows of a finite class fit."""
    return (table[:, columns] == labels[None]).all(axis=1)


def prefix_sum_oracle(family: Any, sample: Sample) -> PoolOracle:
    """The oracle of thresholds, intervals or stumps."""
    points, labels, pool = sample
    if isinstance(family, Intervals):
        return UnionOracle(points[:, 0], labels, pool[:, 0], family.count)
    return CutOracle(points, labels, pool, may_fall=not isinstance(family, Thresholds))


def reference_labels(cls: Any, reference: Any, sample: Sample) -> tuple[Array, Flag]:
    """The labels that a row or a hypothesis gives the pool, and whether it is valid and fits."""
    on_sample, on_pool, ok = member_labels(cls, reference, sample)
    return on_pool, ok & require_fit(on_sample, sample.labels)


def member_labels(cls: Any, reference: Any, sample: Sample) -> tuple[Array, Array, Flag]:
    """The reference's labels on the labelled points and on the pool, and whether it is valid."""
    if isinstance(cls, FiniteClass):
        ok = require_index("reference", row := as_array("reference", reference), len(cls))
        table = jnp.asarray(cls.labels) if is_traced((row, sample)) else cls.labels
        labels = table[inspectable(row).astype(np.int32)]
        on_sample, on_pool = labels[sample.points], labels[sample.pool]
    else:
        family = as_family(cls)
        h, ok = family.checked("reference", reference)
        on_sample, on_pool = (
            inspectable(family.labels(h, jnp.asarray(points.T)))
            for points in (sample.points, sample.pool)
        )
    return on_sample, on_pool.astype(np.int32), ok


def require_fit(predicted: Array, labels: Array) -> Flag:
    """`require` that the reference's labels on the labelled sample are right."""
    fits = predicted == labels
    if is_traced(fits):
        return fits.all()
    if not fits.all():
        place = fits.argmin()
        raise ValueError(
            f"reference must fit the labelled sample, but gives {int(predicted[place])} to example "
            f"{place}, whose label is {labels[place]}"
        )
    return True


def empty_version_space(cls: Any) -> Contradiction:
    """The error for an empty version space."""
    return Contradiction(
        f"the version space is empty: no member of {type(cls).__name__} was found that fits every "
        "labelled point. Correct the labels, use a larger class, or give fit a slack for noise"
    )
