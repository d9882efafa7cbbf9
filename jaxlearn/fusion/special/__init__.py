"""Elementary functions as inline arithmetic, because calls to the C library do not vectorise.

Each takes float32 or float64 elements and is within 4 ulp (units in the last place) of the true
value. Like XLA's CPU runtime, they count a subnormal number as zero.
"""

from collections.abc import Callable

from jaxlearn.fusion.emit.code import Element
from jaxlearn.fusion.special import exponential, logarithm, power, trigonometric

__all__ = ["FUNCTIONS"]

FUNCTIONS: dict[str, Callable[..., Element]] = {
    "exp": exponential.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "tanh": exponential.tanh,
    "log": logarithm.log,
    "log2": logarithm.log2,
    "log1p": logarithm.log1p,
    "pow": power.power,
    "cbrt": power.cbrt,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tan": trigonometric.tan,
    "atan2": trigonometric.atan2,
    "rem": power.fmod,
}
