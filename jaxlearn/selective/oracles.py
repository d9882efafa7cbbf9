"""The oracle and the reference for each kind of class that `fit` takes."""

from typing import Any, Protocol, runtime_checkable

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxlearn.core.checks import as_array, require_nonnegative, require_shape
from jaxlearn.core.names import refuse_unused
from jaxlearn.core.sizes import as_size
from jaxlearn.core.slack import is_within_slack
from jaxlearn.hypotheses import FiniteClass, Halfspaces, Intervals, Stumps, Thresholds
from jaxlearn.hypotheses.erm.estimator import EstimatorOracle
from jaxlearn.hypotheses.erm.halfspaces import MOST_DIMENSIONS, HalfspaceOracle
from jaxlearn.hypotheses.erm.oracle import PoolOracle
from jaxlearn.hypotheses.erm.table import DistinctTableOracle
from jaxlearn.hypotheses.finite import MOST_CLASSES
from jaxlearn.selective import inputs

_SECONDS = 60.0


@runtime_checkable
class Oracle(Protocol):
    """The interface for a hypothesis class of your own, to pass to `fit` as ``cls``.

    Its methods get ``labelled`` and ``pool`` exactly as they were given to `fit`, so points can be
    any objects. In this example each hypothesis accepts one word, or none.

    >>> from jaxlearn import selective
    >>> class OneWord:
    ...     is_exact = True
    ...
    ...     def central(self, rejected, pool):
    ...         return [0] * len(pool)
    ...
    ...     def farthest(self, rejected, pool, labels, weights):
    ...         members = [np.array(pool) == word for word in {*pool, ""} - rejected]
    ...         return max(members, key=lambda member: weights @ (member != labels))
    >>> words = ["yes"] * 6 + ["no"] * 3 + ["maybe"]
    >>> round(selective.fit(OneWord(), {"no"}, words, epsilon=0.2).coverage, 6)
    0.6
    """

    @property
    def is_exact(self) -> bool:
        """Whether the last answer of `farthest` is proved to be the best. It may be a constant."""

    def central(self, labelled: Any, pool: Any) -> ArrayLike | None:
        """Choose the default reference. The guarantee holds for any hypothesis that fits.

        Args:
            labelled: The labelled sample.
            pool: The m points to label.

        Returns:
            Its labels [m] on the pool, as integers from 0, or None if no hypothesis fits.
        """

    def farthest(
        self, labelled: Any, pool: Any, labels: np.ndarray, weights: np.ndarray
    ) -> ArrayLike:
        """Find the hypothesis that fits the sample and differs from ``labels`` on the most weight.

        With two classes, this is weighted empirical risk minimisation on ``1 - labels``.

        Args:
            labelled: The labelled sample.
            pool: The m points to label.
            labels: Shape [m]: the reference's labels.
            weights: Shape [m], non-negative.

        Returns:
            Its labels [m] on the pool, as integers from 0.
        """


class _CheckedOracle:
    """A user's `Oracle`, whose answers are checked."""

    def __init__(self, oracle: Oracle, labelled: Any, pool: Any) -> None:
        self._oracle, self._labelled, self._pool = oracle, labelled, pool
        self._central = oracle.central(labelled, pool)

    @property
    def is_exact(self) -> bool:
        if not isinstance(claim := self._oracle.is_exact, bool | np.bool_):
            raise TypeError(f"the oracle's is_exact must be True or False; got {claim!r}")
        return bool(claim)

    def has_member(self) -> bool:
        return self._central is not None

    def central(self) -> np.ndarray:
        return _pool_labels("the answer of central", self._central, self._pool)

    def farthest(self, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        answer = self._oracle.farthest(self._labelled, self._pool, labels.copy(), weights.copy())
        return _pool_labels("the answer of farthest", answer, self._pool)


def oracle_and_reference(
    cls: Any, labelled: Any, pool: Any, reference: Any, seconds: float | None
) -> tuple[PoolOracle, np.ndarray]:
    """The oracle of a version space that is not empty, and the reference's labels on the pool."""
    if not isinstance(cls, Halfspaces):
        refuse_unused("except for Halfspaces", seconds=seconds)
    oracle: PoolOracle
    if isinstance(cls, FiniteClass | Thresholds | Intervals | Stumps | Halfspaces):
        sample, _ = inputs.as_sample(cls, labelled, pool, np.float64)
        oracle = _exact_oracle(cls, sample, seconds)

        def labels_of(member: Any) -> np.ndarray:
            with jax.enable_x64():
                return inputs.reference_labels(cls, member, sample)[0]

    elif isinstance(cls, Oracle) and not isinstance(cls, type):
        inputs.require_pool_size(pool)
        oracle = _CheckedOracle(cls, labelled, pool)

        def labels_of(member: Any) -> np.ndarray:
            return _pool_labels("reference", member, pool)

    elif hasattr(cls, "get_params") and not isinstance(cls, type):
        points, labels = inputs.points_and_labels(labelled, pool)
        points, pool = _dense("labelled points", points), _dense("pool", pool)
        inputs.require_pool_size(pool)
        if len(points):
            require_shape("labelled points", points, (len(points), pool.shape[1]), "to match pool")
        labels, _ = inputs.as_labels("labels", labels, len(points), MOST_CLASSES)
        oracle = EstimatorOracle(cls, points, labels, pool)
        if not oracle.has_member():  # which does not prove the version space empty
            raise ValueError(
                f"no fit of {type(cls).__name__} got every labelled point right, even with more "
                "weight on those it missed. Correct the labels, or regularise it less"
            )

        def labels_of(member: Any) -> np.ndarray:
            if not hasattr(member, "predict"):
                raise TypeError(f"reference must be a fitted classifier; got {member!r:.40}")
            inputs.require_fit(member.predict(points) if len(labels) else labels, labels)
            return _pool_labels("the reference's labels", member.predict(pool), pool)

    else:
        raise TypeError(
            "cls must be a FiniteClass(labels), Thresholds(), Intervals(count), Stumps(dim), "
            "Halfspaces(dim), a scikit-learn classifier, or an Oracle with is_exact, central and "
            f"farthest; got {cls!r:.60}. FiniteClass.from_family lists another family"
        )
    if not oracle.has_member():
        raise inputs.empty_version_space(cls)
    return oracle, (oracle.central() if reference is None else labels_of(reference)).astype(int)


def _exact_oracle(cls: Any, sample: inputs.Sample, seconds: float | None) -> PoolOracle:
    if isinstance(cls, FiniteClass):
        fitting = inputs.fitting_rows(cls.labels, *np.unique(sample[:2], axis=1))
        return DistinctTableOracle(cls.labels, fitting, sample.pool)
    if not isinstance(cls, Halfspaces):
        return inputs.prefix_sum_oracle(cls, sample)
    as_size("the dimension of halfspaces", cls.dim, most=MOST_DIMENSIONS)
    seconds = _SECONDS if seconds is None else seconds
    require_nonnegative("seconds", as_array("seconds", seconds))
    return HalfspaceOracle(*sample, float(seconds))


def _pool_labels(name: str, labels: Any, pool: Any) -> np.ndarray:
    return inputs.as_labels(name, labels, len(pool), MOST_CLASSES)[0]


def _dense(name: str, points: Any) -> Any:
    """A DataFrame or an array. Which values it may hold is for the classifier to say."""
    table = points if hasattr(points, "iloc") else np.asarray(points)
    if table.ndim != 2 and table.shape != (0,):
        raise ValueError(f"{name} must be dense, of shape [points, features]; got {table.shape}")
    return table


def slack_oracle_and_reference(
    cls: Any, labelled: Any, pool: Any, reference: Any, slack: float
) -> tuple[PoolOracle, np.ndarray]:
    """The oracle of the members within ``slack``, and the reference's labels on the pool."""
    if not isinstance(cls, FiniteClass | Thresholds | Intervals | Stumps):
        raise TypeError(
            "with slack, cls must be a FiniteClass, Thresholds, Intervals or Stumps; got "
            f"{cls!r:.60}. FiniteClass.from_family(family, points, members) lists sampled members"
        )
    sample, _ = inputs.as_sample(cls, labelled, pool, np.float64)
    table, known, unknown = _enumerated(cls, sample)
    mistakes = (table[:, known] != sample.labels[None]).sum(axis=1)
    fewest = mistakes.min()
    oracle = DistinctTableOracle(table, is_within_slack(mistakes, fewest, slack), unknown)
    if reference is None:
        return oracle, oracle.central().astype(int)
    with jax.enable_x64():
        on_sample, on_pool, _ = inputs.member_labels(cls, reference, sample)
    if not is_within_slack(wrong := (on_sample != sample.labels).sum(), fewest, slack):
        raise ValueError(
            f"reference gets {wrong} labelled points wrong and the best member {fewest}, which is "
            f"further apart than slack={slack:g} allows"
        )
    return oracle, on_pool.astype(int)


def _enumerated(cls: Any, sample: inputs.Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A table of the members, and its columns for the labelled points and for the pool."""
    if isinstance(cls, FiniteClass):
        return cls.labels, sample.points, sample.pool
    listed = FiniteClass.from_family(cls, np.concatenate([sample.points, sample.pool]))
    known, unknown = np.split(np.arange(listed.points), [len(sample.points)])
    return listed.labels, known, unknown
