"""The default pool of experts for a labelled table: linear discriminants of graded strength."""

from typing import Any

import numpy as np

from jaxlearn.core.checks import as_array, require_finite, require_shape
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import MOST_CLASSES

_MOST_EXPERTS = 1000
_MOST_FEATURES_AN_EXPERT = 512
_MOST_TRAINING_ROWS_A_CLASS = 2000
_ROWS_AT_ONCE = 65_536
_SHRINKAGE = 0.05  # keeps the covariance of few rows, or of constant columns, invertible


def linear_pool(
    features: Any, labels: Any, experts: int, seed: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The played rows' classes, the experts' votes on those rows, and the number of classes."""
    experts = as_size("experts", experts, most=_MOST_EXPERTS)
    features = np.asarray(as_array("features", features, "rows", "features"), dtype=float)
    require_finite("features", features)
    classes, count = class_numbers(labels, len(features))
    generator = np.random.default_rng(seed)
    training = _training_rows(classes, count, generator)
    played = np.setdiff1d(np.arange(len(classes)), training, assume_unique=True)

    sample = features[training]
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    varies = np.ptp(sample, axis=0) > 0
    if not varies.any():
        raise ValueError("no feature varies among the rows that train the experts")
    # Features are ordered by their content, so that the order of a table's columns has no effect.
    usable = np.flatnonzero(varies)
    signatures = generator.normal(size=len(sample)) @ (sample - centre)
    usable = usable[np.argsort(signatures[usable] / spread[usable])]
    sizes = np.geomspace(min(len(usable), _MOST_FEATURES_AN_EXPERT), 1, experts).round()

    votes = np.empty((len(played), experts + count), np.int16)
    votes[:, experts:] = np.arange(count)
    for expert, size in enumerate(sizes.astype(int)):
        used = generator.choice(usable, size, replace=False)
        standard = (sample[:, used] - centre[used]) / spread[used]
        slopes, offsets = _discriminant(standard, classes[training], count)
        for start in range(0, len(played), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            standard = (features[np.ix_(played[rows], used)] - centre[used]) / spread[used]
            votes[rows, expert] = (standard @ slopes + offsets).argmax(axis=1)
    return classes[played], votes, count


def class_numbers(labels: Any, rows: int, allows_rare: bool = False) -> tuple[np.ndarray, int]:
    """Each label's place among the sorted distinct labels, and how many of those there are."""
    labels = np.asarray(labels)
    require_shape("labels", labels, (rows,), "one for each row of features")
    missing = [i for i, label in enumerate(labels.tolist()) if label is None or label != label]
    if missing:
        raise ValueError(f"labels[{missing[0]}] is missing")
    distinct, classes = np.unique(labels, return_inverse=True)
    # More classes than this are a measurement or an identifier, chosen as the target by mistake.
    most = min(MOST_CLASSES, rows // 2, max(rows // 5, 10))
    if allows_rare and (distinct.dtype.kind != "f" or (distinct % 1 == 0).all()):
        most = MOST_CLASSES
    if not 2 <= len(distinct) <= most:
        raise ValueError(
            f"the labels take {len(distinct):,} distinct values in {rows:,} rows, but must name "
            f"from 2 to {max(most, 2):,} classes, with several rows in most of them"
        )
    return classes.astype(np.int16), len(distinct)


def _training_rows(classes: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """A quarter of each class, rounded up. A class's only row is kept for play."""
    order = generator.permutation(len(classes))
    shuffled = classes[order]
    chosen = []
    for label in range(count):
        members = order[shuffled == label]
        size = min(-(-len(members) // 4), len(members) - 1, _MOST_TRAINING_ROWS_A_CLASS)
        chosen.append(members[:size])
    return np.concatenate(chosen)


def _discriminant(
    features: np.ndarray, classes: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's linear discriminant, with the pooled covariance shrunk toward the identity."""
    members = np.bincount(classes, minlength=count)
    means = np.zeros((count, features.shape[1]))
    np.add.at(means, classes, features / members[classes, None])
    residuals = features - means[classes]
    covariance = residuals.T @ residuals / len(classes) + _SHRINKAGE * np.eye(features.shape[1])
    slopes = np.linalg.solve(covariance, means.T)
    with np.errstate(divide="ignore"):  # a class with no training row is never predicted
        return slopes, np.log(members) - (means.T * slopes).sum(axis=0) / 2
