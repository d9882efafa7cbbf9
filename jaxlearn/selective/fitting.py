"""`fit` and `risk_coverage`."""

import warnings
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from jaxlearn.core.budget import as_cap
from jaxlearn.core.checks import as_array, is_traced, require_unit_interval
from jaxlearn.core.names import refuse_unused, unknown_name
from jaxlearn.core.slack import as_slack
from jaxlearn.hypotheses.erm.halfspaces import HalfspaceOracle
from jaxlearn.selective import solvers, steps
from jaxlearn.selective.oracles import oracle_and_reference, slack_oracle_and_reference
from jaxlearn.selective.rule import Curve, Rule
from jaxlearn.selective.separation import DEFAULT_CALLS, SeparationOracle

Method = Literal["lp", "ascent", "quadratic"]

_OUT_OF_TIME = "the search for the worst halfspace ran out of time or HiGHS gave up; raise seconds="
_TOO_THIN = (
    "some points or features are so nearly parallel that the search may miss a halfspace; round "
    "near-equal points, or transform features that have outliers or are almost collinear"
)


def fit(
    cls: Any,
    labelled: Any,
    pool: Any,
    epsilon: float = 0.05,
    reference: Any = None,
    method: Method = "lp",
    *,
    tolerance: float | None = None,
    budget: int = DEFAULT_CALLS,
    seconds: float | None = None,
    slack: float | None = None,
) -> Rule:
    """Fit a rule that labels as much of a pool as it can, with at most εm expected mistakes.

    The rule predicts the reference's label at pool point i with probability γᵢ. It maximises Σγ
    over 0 ≤ γ ≤ 1, such that for every hypothesis that fits the sample, γ sums to at most εm where
    that hypothesis differs from the reference (Chaudhuri and Zhang 2013). The guarantee assumes
    that the true labels come from ``cls``; on noisy labels even a `certified` rule can exceed it.
    With ε = 0 the rule labels exactly the points on which the version space agrees.

    An oracle finds the most violated constraint (Duan and Zhou 2017). It always gives equal points
    the same label.

    | ``cls`` | oracle | ``reference`` | default reference |
    |---|---|---|---|
    | `FiniteClass` | A masked argmax | A row | Least total distance to the version space |
    | `Thresholds`, `Stumps` | Prefix sums | A hypothesis | The same |
    | `Intervals` | A dynamic programme | A hypothesis | Ends halfway, by rank, between labels |
    | `Halfspaces` | Mixed-integer programs | A normal | Widest margin, for normals in a cube |
    | A classifier | Refitting; never certified | A fitted one | Its fit to the sample |
    | An `Oracle` | Yours | Labels [m] | Its `central` |

    A scikit-learn classifier, or a pipeline's last step, must take ``sample_weight``. It is
    refitted with more weight on any labelled point that it gets wrong, and a fit that still gets
    one wrong is discarded. It tries only the labels in the sample, or 0 and 1 if there are fewer
    than two. Fix its ``random_state`` for a repeatable rule.

    For halfspaces, `certified` holds up to a margin. Features are centred if there is a constant
    column, each feature and point is scaled to size 1, and a labelling whose best margin is then
    under 10⁻⁹ is treated as unrealisable. `fit` warns and does not certify if it sees a sign of
    such a labelling: a point of the disagreement region within 10⁻⁸ of another's line but not on
    it, or a condition number over 10⁶. Far outliers can cause this.

    Args:
        cls: A `FiniteClass` with any number of labels, `Thresholds`, `Intervals`, `Stumps` or
            `Halfspaces`; a scikit-learn classifier; or an `Oracle`.
        labelled: A mapping from points to labels, or a tuple (points [n] or [n, dim], labels [n]).
            It may be empty. Labels count from 0; encode text with ``np.unique(labels,
            return_inverse=True)``.
        pool: The points to label: columns [m] of a finite class, or else an array or DataFrame [m,
            dim] in any units. For halfspaces with an intercept, add a column of ones. Points ×
            features, or × interval ends, may be at most 50,000,000.
        epsilon: The allowed risk, from 0 to 1, as a share of the whole pool.
        reference: The hypothesis whose labels are predicted. The guarantee holds for any, but
            coverage varies: in the example below it is 0.70 for the threshold 50 and 0.65 for 30.
        method: ``"lp"`` adds violated constraints and solves again with HiGHS until it reaches the
            optimum. ``"ascent"`` and ``"quadratic"``, described under `run_ascent`, are feasible
            but cover less.
        tolerance: Those two aim at a risk of ε/(1 + tolerance); by default 0.05.
        budget: The most oracle calls.
        seconds: For halfspaces, the oracle's total time; by default 60. Each call may use a quarter
            of what is left. If the last call runs out, the rule is not certified.
        slack: For noisy labels, a number c such as 1, which is a heuristic with no guarantee. A
            hypothesis with j mistakes on ``labelled`` is then kept if j − j₀ ≤ c + √c (√j + √j₀),
            where j₀ is the fewest, as in `active.Agnostic`. ε bounds the disagreement with each
            kept hypothesis, whose own mistakes are additional. ``cls`` must be finite, thresholds,
            intervals or stumps, and is enumerated in at most 50,000,000 entries. If most of a large
            class is kept, ``"lp"`` can be slow; try ``"ascent"``.

    Returns:
        The fitted `Rule`.

    Raises:
        Contradiction: If no hypothesis fits, and there is no ``slack``.
        jaxlearn.BudgetExceeded: If the budget runs out.

    >>> from jaxlearn.hypotheses import Thresholds
    >>> rule = fit(Thresholds(), {30: 0, 71: 1}, range(1, 101), epsilon=0.05)
    >>> round(rule.coverage, 6), rule.certified
    (0.7, True)
    """
    epsilons = as_array("epsilon", epsilon)
    return _rules(
        cls, labelled, pool, epsilons, reference, method, tolerance, budget, seconds, slack
    )[0]


def risk_coverage(
    cls: Any,
    labelled: Any,
    pool: Any,
    epsilons: ArrayLike,
    reference: Any = None,
    method: Method = "lp",
    *,
    tolerance: float | None = None,
    budget: int = DEFAULT_CALLS,
    seconds: float | None = None,
    slack: float | None = None,
) -> Curve:
    """Trace the trade-off between risk and coverage, by calling `fit` at several values of ε.

    Args:
        cls: The hypothesis class, as for `fit`.
        labelled: A mapping from points to labels, or a tuple (points, labels).
        pool: The points to label: columns [m] of a finite class, or else features [m, dim].
        epsilons: Shape [E]: the allowed risks, from 0 to 1.
        reference: The hypothesis whose labels are predicted, the same for every ε.
        method: ``"lp"``, ``"ascent"`` or ``"quadratic"``.
        tolerance: As for `fit`.
        budget: The most oracle calls for each ε.
        seconds: As for `fit`.
        slack: As for `fit`.

    Returns:
        A `Curve` with ``epsilon``, ``coverage`` and ``worst_risk`` of shape [E], and the E rules.

    >>> from jaxlearn.hypotheses import Thresholds
    >>> risk_coverage(Thresholds(), {30: 0, 71: 1}, range(1, 101), [0, 0.1]).coverage.round(6)
    array([0.6, 0.8])
    """
    epsilons = as_array("epsilons", epsilons, "values")
    rules = _rules(
        cls, labelled, pool, epsilons, reference, method, tolerance, budget, seconds, slack
    )
    columns = np.array([(rule.epsilon, rule.coverage, rule.worst_risk) for rule in rules]).T
    return Curve(columns[0], columns[1], columns[2], tuple(rules))


def _rules(
    cls: Any,
    labelled: Any,
    pool: Any,
    epsilons: Any,
    reference: Any,
    method: Method,
    tolerance: float | None,
    budget: int,
    seconds: float | None,
    slack: float | None,
) -> list[Rule]:
    if is_traced((epsilons, pool, labelled if isinstance(labelled, tuple) else None)):
        raise TypeError("fit runs on the host; under jit or vmap, use run_ascent")
    if method not in get_args(Method):
        raise unknown_name("method", method, get_args(Method))
    if method == "lp":
        refuse_unused("with method='lp'", tolerance=tolerance)
    tolerance = steps.TOLERANCE if tolerance is None else float(as_array("tolerance", tolerance))
    steps.require_tolerance(tolerance)
    require_unit_interval("epsilon", epsilons)
    calls = as_cap("budget", budget)
    if slack is None:
        oracle, labels = oracle_and_reference(cls, labelled, pool, reference, seconds)
    else:
        refuse_unused("with slack", seconds=seconds)
        oracle, labels = slack_oracle_and_reference(cls, labelled, pool, reference, as_slack(slack))
    rules = []
    for epsilon in np.ravel(np.asarray(epsilons, float)).tolist():
        separation = SeparationOracle(oracle, labels, epsilon, calls)
        if method == "lp":
            gamma = solvers.generate_constraints(separation)
        else:
            gamma = solvers.ascend(separation, method, tolerance)
        if isinstance(oracle, HalfspaceOracle) and not oracle.is_exact:
            cause = _OUT_OF_TIME if oracle.is_resolved else _TOO_THIN
            warnings.warn(f"the rule is not certified: {cause}", RuntimeWarning, stacklevel=3)
        risk = separation.load / len(labels)
        rules.append(Rule(gamma, labels, epsilon, risk, oracle.is_exact, separation.calls))
    return rules
