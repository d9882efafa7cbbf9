"""What a kernel reports when it cannot raise."""

from enum import IntEnum


class Status(IntEnum):
    """The code in a result's ``status`` field. What a non-zero code affects is NaN.

    >>> Status(2).name
    'NO_FIT'
    """

    OK = 0
    INVALID_INPUT = 1
    """A traced argument holds a value that would raise ``ValueError`` if it were concrete."""
    NO_FIT = 2
    """The objective has no minimum: the classes are separable, say, or every count is zero."""
    NOT_CONVERGED = 3
    """The solver ran out of steps."""
    SINGULAR = 4
    """The minimum is not unique, or the dtype is too coarse to locate it."""
    HIGH_LEVERAGE = 5
    """A row's leverage is 1 to working precision, so the other rows do not predict it."""
    OUTSIDE_DOMAIN = 6
    """A row's left-out predictor lies where the loss is not defined."""
    SATURATED = 7
    """A lasso has nearly as many features as rows. Its results are not NaN, but unreliable."""
