"""Powers and cube roots, from the logarithm and the exponential; and the exact remainder."""

import math

import numpy as np

from jaxlearn.fusion.emit.code import Element, fma, intrinsic, where
from jaxlearn.fusion.emit.memory import variable
from jaxlearn.fusion.special.exponential import exp, exp_of_double_word
from jaxlearn.fusion.special.floats import bits, two_product
from jaxlearn.fusion.special.logarithm import log, log_as_double_word, with_special_cases


def power(x: Element, y: Element) -> Element:
    """x^y, with the special cases of C99's ``pow``."""
    if y.number == 2:
        return x * x
    if y.number == -1:
        return 1 / x
    if y.number == 0.5:
        return where(x == -math.inf, math.inf, abs(intrinsic("sqrt", x)))
    size = abs(x)
    result = where((size == 1) & (abs(y) == math.inf), 1, _power_of_positive(size, y))
    is_whole = intrinsic("floor", y) == y
    is_odd = is_whole & (intrinsic("floor", y * 0.5) * 2 != y)
    result = where(is_odd, intrinsic("copysign", result, x), result)
    result = where((x < 0) & (x > -math.inf) & ~is_whole, math.nan, result)
    return where((x == 1) | (y == 0), 1, result)


def _power_of_positive(x: Element, y: Element) -> Element:
    """e^(y·log x). The product's absolute error becomes a relative one, so it needs extra bits."""
    if x.dtype == np.float32:
        return exp(y.astype(np.float64) * log(x.astype(np.float64))).astype(x.dtype)
    high, low = log_as_double_word(x)
    product, error = two_product(y, with_special_cases(x, high))
    return exp_of_double_word(product, fma(y, low, error))


def cbrt(x: Element) -> Element:
    size = abs(x)
    guess = exp(log(size) * (1 / 3))
    # The guess has lost up to ten bits, which one step of Newton's method restores.
    root = guess + fma(-guess, guess, size / guess) / (3 * guess)
    return intrinsic("copysign", where((guess == 0) | (guess == math.inf), guess, root), x)


def fmod(x: Element, y: Element) -> Element:
    """x − y·trunc(x / y), as in C. It is long division in which a digit nearly fills a float."""
    info, divisor = np.finfo(x.dtype), abs(y)
    is_defined = (abs(x) < math.inf) & (divisor >= info.tiny)
    remainder = variable(where(is_defined, abs(x), math.nan), is_defined.varying)
    with x.code.repeat() as go_on_if:
        rest = remainder.load()
        go_on_if(rest >= divisor)
        # Scale the divisor up by a power of two until the quotient is whole without rounding.
        excess = (bits(rest) - bits(divisor) - ((info.nmant - 2) << info.nmant)) & -(
            1 << info.nmant
        )
        step = (bits(divisor) + where(excess > 0, excess, 0)).view(x.dtype)
        digit = intrinsic("floor", rest / step)
        # The division may have rounded up. The sign bit tells, even if the difference underflows.
        digit = where(bits(fma(-digit, step, rest)) < 0, digit - 1, digit)
        remainder.store((), where(rest >= divisor, fma(-digit, step, rest), rest))
    return intrinsic("copysign", remainder.load(), x)
